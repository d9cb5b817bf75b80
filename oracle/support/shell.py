"""Commands for people to paste into a shell."""

import shlex
from collections.abc import Iterable


def quoted(word: str) -> str:
    """A path such as root['id'] is hard to read in single quotes, so it gets double ones where those are as safe."""
    return f'"{word}"' if "'" in word and not set(word) & set('"$`\\!') else shlex.quote(word)


def command(words: Iterable[str]) -> str:
    return " ".join(map(quoted, words))

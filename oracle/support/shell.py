"""Commands to paste into a POSIX shell. Each is one line of visible characters, which any report can show."""

import os
import re
import shlex
from collections.abc import Callable, Iterable

from oracle.support.characters import INLINE_COMMAND, is_invisible

_NAMED_ESCAPES = {"\\": r"\\", "\n": r"\n", "\r": r"\r", "\t": r"\t"}
_QUOTING = r"""'[^']*'|"\$\(|\)"|"(?:\\.|[^"\\])*"|\\."""


def quoted(word: str) -> str:
    """One word of a command. Invisible characters are written as escapes, which printf turns back."""
    if _is_plain(word):
        # A path such as root['id'] is hard to read in single quotes, so it gets double ones where those are as safe.
        return f'"{word}"' if "'" in word and not set(word) & set('"$`\\!') else shlex.quote(word)
    # $(...) drops newlines at the end. Only these need $'...', which older shells lack.
    body = word.rstrip("\n")
    newlines = r"\n" * (len(word) - len(body))
    start = quoted(body) if _is_plain(body) else f'"$({printing(os.fsencode(body))})"'
    return f"{start}$'{newlines}'" if newlines else start


def command(words: Iterable[str]) -> str:
    return " ".join(map(quoted, words))


def printing(data: bytes) -> str:
    """A command that writes exactly these bytes to its stdout."""
    text = data.decode(errors="surrogateescape")
    if _is_plain(text):
        return f"printf %s {quoted(text)}"
    escaped = INLINE_COMMAND.sub(r"#\\0043", "".join(map(_escaped, text)))
    return f"printf %b {shlex.quote(escaped)}"


def with_variables(line: str, pattern: str, name_of: Callable[[str], str]) -> str:
    """The line with a variable for each match of `pattern`, whatever quotes it stands in.

    The shell refuses to run it until the variables are set.
    """

    def replace(piece: re.Match[str]) -> str:
        template = {"'": "'\"%s\"'", '"': "%s"}.get(piece[0][0], '"%s"')
        text = re.sub(pattern, lambda found: template % f"${{{name_of(found[0])}:?}}", piece[0])
        return text.removeprefix("''").removesuffix("''") if text != piece[0] else text

    return re.sub(f"{_QUOTING}|{pattern}", replace, line)


def _is_plain(text: str) -> bool:
    return not (any(map(is_invisible, set(text))) or INLINE_COMMAND.search(text))


def _escaped(character: str) -> str:
    if character in _NAMED_ESCAPES or not is_invisible(character):
        return _NAMED_ESCAPES.get(character, character)
    return "".join(f"\\0{byte:03o}" for byte in character.encode(errors="surrogateescape"))

"""Untrusted text, made safe to print."""

import re

from oracle.support.characters import INLINE_COMMAND, is_invisible

UNUSUAL = re.compile(r"[^ -~\n\t]")
# GitHub Actions obeys `::name::` after any indentation.
_LEADING_COMMAND = re.compile(r"^([ \t]*):(?=:)", re.MULTILINE)


def spelled(character: str) -> str:
    """A character as a Python string literal would escape it."""
    return character.encode("unicode_escape").decode()


def spell_invisible(text: str) -> str:
    """`text` with each invisible character spelled out, other than newlines and tabs."""
    return UNUSUAL.sub(lambda match: spelled(match[0]) if is_invisible(match[0]) else match[0], text)


def defuse(text: str, colon: str, hash: str) -> str:
    """`text` with one character of each CI log command replaced by the given spelling of it."""
    return INLINE_COMMAND.sub(lambda _: "#" + hash, _LEADING_COMMAND.sub(lambda match: match[1] + colon, text))


def visible(text: str) -> str:
    """`text` with nothing that a terminal or a CI log would obey, hide or fail to encode. Newlines and tabs stay."""
    return defuse(spell_invisible(text), r"\x3a", r"\x23")


def one_line(text: str, limit: int | None = None) -> str:
    """Like `visible`, on a single line, and cut where it is longer than `limit`."""
    return visible(clip(text, limit).replace("\n", r"\n").replace("\t", r"\t"))


def clip(text: str, limit: int | None) -> str:
    """The start of a long text, with a word on how much is missing."""
    # The slack keeps the notice from being longer than what it replaces.
    if limit is None or len(text) <= limit + 30:
        return text
    return f"{text[:limit]}... ({len(text) - limit:,} more characters)"

"""Finds the stretches of a text that `--mask` hides."""

import heapq
import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from attrs import frozen

from oracle.errors import OracleError
from oracle.values.node import ATOM, Frozen, Node

OPEN, CLOSE = "\N{SINGLE LEFT-POINTING ANGLE QUOTATION MARK}", "\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}"

_HEX = "[0-9a-fA-F]"
_CLOCK = r"(?:[01]\d|2[0-3]):[0-5]\d"
_UNIT = r"(?:[nuµμm]?s|secs?|mins?|(?:nano|micro|milli)?seconds?|minutes?|hours?)"
_TEMPORARY = r"(?:/private)?(?:/var)?/tmp|(?:/private)?/var/folders/[\w+-]+/[\w+-]+/T"
NAMED = {
    "uuid": rf"(?<!{_HEX}){_HEX}{{8}}(?:-{_HEX}{{4}}){{3}}-{_HEX}{{12}}(?!{_HEX})",
    "timestamp": (
        rf"(?<!\d)\d{{4}}-\d\d-\d\d[T ]{_CLOCK}(?::[0-6]\d(?:\.\d+|,\d{{3}}(?= ))?)?(?:Z|[+-]\d\d:?\d\d)?"
        rf"|\b[A-Z][a-z]{{2}}, \d\d [A-Z][a-z]{{2}} \d{{4}} {_CLOCK}:[0-6]\d (?:GMT|[+-]\d{{4}})"
    ),
    "duration": rf"(?<![\w.])(?:\d+h)?(?:\d+m)?\d+(?:\.\d+)?(?:e-\d+)? ?{_UNIT}\b",
    "address": rf"\b0x{_HEX}{{6,16}}\b",
    # Only the name that was made up goes: an extension, and what lies below a temporary folder, still count.
    "tmp": r"(?<![\w.-])(?:{folders})/(?:pytest-of-[^/\s]+/pytest-\d+(?:/popen-gw\d+)?|(?:tmp\.)?[\w-]+)",
}
_NUMBERED = ("uuid", "address")
_TEXT_ATOMS = ("UUID", "datetime", "Timestamp", "PosixPath", "PurePosixPath", "PureWindowsPath")


@frozen(eq=False)
class Mask:
    name: str
    """The rule as its flag."""
    label: str
    """What stands in the place of a match."""
    pattern: re.Pattern[str]

    @property
    def numbered(self) -> bool:
        """Whether it still counts which of its matches are the same."""
        return self.name == f"--mask {self.label}" and self.label in _NUMBERED


class Hidden(NamedTuple):
    mask: Mask
    text: str


def read_mask(text: str) -> Mask:
    """Read the flag's value: one of the names, or else a regular expression."""
    source = NAMED.get(text, text)
    if text == "tmp":
        chosen = os.environ.get("TMPDIR", "").rstrip("/")
        source = source.replace("{folders}", f"{re.escape(chosen)}|{_TEMPORARY}" if chosen else _TEMPORARY)
    try:
        return Mask(f"--mask {text}", text if text in NAMED else f"/{text}/", re.compile(source))
    except (re.error, OverflowError) as error:
        hint = f"give a regular expression, or one of {', '.join(NAMED)}"
        raise OracleError(f"bad mask: {error}", hint=hint) from None


def split(text: str, masks: Sequence[Mask]) -> Iterator[str | Hidden]:
    """Cut a text into what stays and what is hidden. Of matches that overlap, the first and longest counts."""
    matches = [_matches(text, mask, place) for place, mask in enumerate(masks)]
    done = 0
    for start, negated_end, place in matches[0] if len(matches) == 1 else heapq.merge(*matches):
        if start >= done:
            yield text[done:start]
            done = -negated_end
            yield Hidden(masks[place], text[start:done])
    yield text[done:]


def _matches(text: str, mask: Mask, place: int) -> Iterator[tuple[int, int, int]]:
    return ((found.start(), -found.end(), place) for found in mask.pattern.finditer(text) if found[0])


def maskable_text(value: Frozen) -> str | None:
    """The text that masks look at in a value. None where it has none of its own."""
    if type(value) is Node and value.kind == ATOM and value.type in _TEXT_ATOMS:
        value = value.content
    if isinstance(value, bytes | bytearray):
        return value.decode(errors="surrogateescape")
    return value if isinstance(value, str) else None


def wholly_masked(value: Frozen, masks: Sequence[Mask]) -> bool:
    """Whether the masks hide all of a value, but for blanks between their matches."""
    if not masks or not (text := maskable_text(value)) or text.isspace():
        return False
    return not any(isinstance(piece, str) and piece.strip() for piece in split(text, masks))

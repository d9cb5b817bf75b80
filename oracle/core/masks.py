"""Finds the stretches of a text that `--mask` hides."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from attrs import frozen

from oracle.errors import OracleError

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


@frozen(cache_hash=True)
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


def split(text: str, masks: Sequence[Mask]) -> list[str | Hidden]:
    """Cut a text into what stays and what is hidden. Of matches that overlap, the first and longest counts."""
    spans = [(found.span(), mask) for mask in masks for found in mask.pattern.finditer(text) if found[0]]
    pieces: list[str | Hidden] = []
    done = 0
    for (start, end), mask in sorted(spans, key=lambda span: (span[0][0], -span[0][1])):
        if start >= done:
            pieces += [text[done:start], Hidden(mask, text[start:end])]
            done = end
    return [*pieces, text[done:]]


def wholly_masked(masked: str | bytes | bytearray, masks: Sequence[Mask]) -> bool:
    """Whether a text that has been masked holds nothing but the masks' labels, and blanks between them."""
    text = masked if isinstance(masked, str) else masked.decode(errors="replace")
    labels = "|".join(re.escape(mask.label) for mask in masks)
    return re.fullmatch(rf"\s*(?:{OPEN}(?:{labels})(?: \d+)?{CLOSE}\s*)+", text) is not None

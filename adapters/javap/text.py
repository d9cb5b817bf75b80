"""Pieces of javap's output. Whatever does not read for certain raises `NotUnderstood`."""

from __future__ import annotations

import re
import struct

_TYPE_ARGUMENTS = re.compile(r"<[^<>]*>")
_ESCAPE = re.compile(r"\\(u[0-9a-f]{4}|.)")
_ESCAPED = {"b": "\b", "t": "\t", "n": "\n", "f": "\f", "r": "\r", '"': '"', "'": "'", "\\": "\\"}
_ATTRIBUTE = re.compile(r"^(\w+):(.*\n(?: .*\n|\n)*)", re.MULTILINE)
# An attribute that javap does not know, or finds malformed, is a hex dump, indented as if part of the one before.
_DUMP = re.compile(r"^  (\S.*): length = 0x\w+.*\n(?:   [0-9A-F ]+\n)*", re.MULTILINE)


class NotUnderstood(Exception):
    """javap printed something that this parser has no sure reading of."""


class Attributes:
    """The text of each attribute, from the colon after its name, as if that name stood at the margin."""

    def __init__(self, printed: str, *, indent: int) -> None:
        if indent:
            printed = ("\n" + printed).replace("\n" + " " * indent, "\n")
        self._dumped = set(_DUMP.findall(printed)) if ": length = 0x" in printed else set()
        found = _ATTRIBUTE.findall(_DUMP.sub("", printed) if self._dumped else printed)
        self._texts = dict(found)
        self._repeated = {name for name, text in found if self._texts[name] != text}

    def get(self, name: str) -> str | None:
        if name in self._dumped or name in self._repeated:
            raise NotUnderstood(f"the {name} attribute is malformed, misplaced or repeated")
        text = self._texts.get(name)
        return None if text is None else text.rstrip("\n") + "\n"

    def rows(self, name: str, pattern: str, *, heading: str = "") -> list[re.Match[str]]:
        """The rows of an attribute, which must be all that it holds."""
        text = self.get(name)
        return [] if text is None else rows(text[whole(heading + r"\n", text, prefix=True).end() :], pattern)


def whole(pattern: str, text: str, *, prefix: bool = False) -> re.Match[str]:
    found = re.match(pattern, text) if prefix else re.fullmatch(pattern, text)
    if found is None:
        raise NotUnderstood(f"unexpected text: {text[:200]!r}")
    return found


def rows(text: str, pattern: str) -> list[re.Match[str]]:
    """Matches of `pattern` that follow each other to the end of `text`."""
    found, position, match = [], 0, re.compile(pattern).match
    while position < len(text):
        row = match(text, position)
        if row is None:
            raise NotUnderstood(f"unexpected text: {text[position : position + 200]!r}")
        found.append(row)
        position = row.end()
    return found


def erased(text: str) -> str:
    """`text` without its type arguments and type parameters."""
    while "<" in text and (shorter := _TYPE_ARGUMENTS.sub("", text)) != text:
        text = shorter
    return text


def unescape(text: str) -> str:
    """Undo the Java escapes with which javap prints a constant."""
    if "\\" not in text:
        return text
    try:
        units = _ESCAPE.sub(lambda found: _ESCAPED.get(found[1]) or chr(int(found[1][1:], 16)), text)
    except ValueError:
        raise NotUnderstood(f"unknown escape in {text!r}") from None
    return units.encode("utf-16-be", "surrogatepass").decode("utf-16-be", "surrogatepass")


def number(text: str) -> int | float:
    """javap ends a long with l, a double with d, and a float with f."""
    try:
        if text[-1] == "f":
            # Its few digits name a 32-bit float, and as a double they would be another number.
            return float(struct.unpack("f", struct.pack("f", float(text[:-1])))[0])
        return float(text[:-1]) if text[-1] == "d" else int(text.removesuffix("l"))
    except (ValueError, IndexError, OverflowError):
        raise NotUnderstood(f"not a number: {text!r}") from None


def class_name(text: str) -> str:
    """javap quotes a name that is no Java identifier."""
    return unescape(text[1:-1] if text[0] == text[-1] == '"' else text)

"""Pieces of javap's output. Whatever does not read for certain raises `NotUnderstood`."""

import re
import struct

_ESCAPES = {code: f"\\u{code:04x}" for code in (*range(0x20), *range(0x7F, 0xA0))}
_ESCAPES |= {ord(plain): f"\\{letter}" for plain, letter in zip("\b\t\n\f\r\"'\\", "btnfr\"'\\", strict=True)}
_NAME_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t"})


class NotUnderstood(Exception):
    """javap printed something that this parser has no sure reading of."""


def whole(pattern: str, text: str, *, prefix: bool = False) -> re.Match[str]:
    """The match of `pattern` with all of `text`, or with its start."""
    found = re.match(pattern, text) if prefix else re.fullmatch(pattern, text)
    if found is None:
        raise NotUnderstood(f"unexpected text: {text[:200]!r}")
    return found


def rows(text: str, pattern: str, count: int | None = None) -> list[re.Match[str]]:
    """Matches of `pattern` that follow each other to the end of `text`, and are `count` in number."""
    found, position, match = [], 0, re.compile(pattern).match
    while position < len(text):
        row = match(text, position)
        if row is None:
            raise NotUnderstood(f"unexpected text: {text[position : position + 200]!r}")
        found.append(row)
        position = row.end()
    if count not in (None, len(found)):
        raise NotUnderstood(f"expected {count} rows in {text[:200]!r}")
    return found


def escaped(text: str) -> str:
    """A string constant as javap prints it."""
    return text.translate(_ESCAPES)


def one_line(text: str) -> str:
    """What javap prints without escapes, after Disassembler.java has replaced its line breaks."""
    return text.replace("\n", ".\\n")


def confirm(printed: str, *expected: str) -> None:
    """Check that javap printed one of these, spaces and layout aside."""
    squeezed = [text.replace(" ", "").replace("\n", "") for text in (printed, *expected)]
    if squeezed[0] not in squeezed[1:]:
        raise NotUnderstood(f"expected {expected[0][:200]!r}, found {printed[:200]!r}")


def confirmed_name(printed: str, name: str) -> str:
    """`name`, of a class, module or package. In most places javap quotes one that is no Java identifier."""
    if printed != name:
        confirm(printed, one_line(name), f'"{name.translate(_NAME_ESCAPES)}"')
    return name


def confirmed_string(printed: str, string: str) -> str:
    """`string`, after checking that it is what javap printed."""
    confirm(printed, escaped(string))
    return string


def joined_surrogates(text: str) -> str:
    """The text with each pair of surrogates as the one character that it stands for."""
    return text.encode("utf-16-be", "surrogatepass").decode("utf-16-be", "surrogatepass")


def number(text: str) -> int | float:
    """javap ends a long with l, a double with d, and a float with f."""
    try:
        if text[-1] == "f":
            # Its few digits name a 32-bit float, and as a double they would be another number.
            return float(struct.unpack("f", struct.pack("f", float(text[:-1])))[0])
        return float(text[:-1]) if text[-1] == "d" else int(text.removesuffix("l"))
    except (ValueError, IndexError, OverflowError):
        raise NotUnderstood(f"not a number: {text!r}") from None

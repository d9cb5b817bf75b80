"""Edits of text by character, by token and by structure. Bytes come here as Latin-1."""

import re
from collections.abc import Callable, Sequence
from random import Random

_TOKEN = re.compile(r"""[^\W\d]+|\d+|\s+|.""", re.DOTALL)
_DIGITS = re.compile(r"\d+", re.ASCII)
_VALUE = re.compile(r""""(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[\w.+:-]+""")
_BRACKET = re.compile(r"[][(){}<>]")
_PRINTABLE = [chr(code) for code in range(32, 127)]
# Each is white space, a digit, a line end or a letter to one part of a library and not to another.
_ODD = "\0\t\n\r\x0b\x0c\x1b\x1f\x7f\x80\x85\xa0\xb2\xdf\xe9\xff\u0130\u0663\u2028\ufeff\uffff\U0001f600"
_NUMBERS = [
    *("0", "00", "1", "-0", "-1", "+1", "0.0", "1.", ".5", "1e1", "1E-1", "1e999", "1_0", "0x1F", "nan", "inf"),
    *(str(edge + step) for edge in (12, 24, 31, 60, 100) for step in (-1, 0, 1)),
    *(str((1 << bits) + step) for bits in (7, 8, 16, 31, 32, 53, 63, 64) for step in (-1, 0, 1)),
]
_ESCAPES = ("\\", "\\\\", '\\"', "\\n", "\\0", "\\x41", "\\u0000", "\\u00e9", "\\ud800", "\\U0001F600", "%20", "\r\n")
_UNWRITTEN = re.compile(r"[\0-\x08]")
_FIELDS_IN_TEXT, _FIELDS_IN_DATA = 0.1, 0.7
"""How often bytes are edited as the fields of a binary format, by whether they hold any that text seldom does."""


class TextMutator:
    """Makes small random edits to a text, using words that the sides look for and parts of other inputs."""

    def __init__(self, random: Random, words: Sequence[str], donors: Sequence[str], *, binary: bool = False) -> None:
        """`words` are the sides' constants, and `donors` other inputs to take parts from."""
        self._random = random
        self._words = words
        self._donors = donors
        self._binary = binary
        self._edits: list[Callable[[str], str]] = [
            *[self._put] * 5,
            *[self.cut] * 2,
            *[self._replace_token] * 2,
            *(self._extend, self._nudge, self._repeat, self._renumber, self._splice, self._graft, self._nest),
            *(self._join, self._line),
        ]
        self._field_edits = (*[self._set_field] * 4, self._pad, self._pad, self._add_field, self._copy_part)

    def mutate(self, text: str) -> str:
        if self._binary and self._random.random() < (_FIELDS_IN_TEXT, _FIELDS_IN_DATA)[bool(_UNWRITTEN.search(text))]:
            return self._random.choice(self._field_edits)(text)
        return self._random.choice(self._edits)(text) if text else self._piece(text)

    def cut(self, text: str) -> str:
        start, stop = self._random.choice((self._span, self._span, self._token, self._unit, self._end))(text)
        return text[:start] + text[stop:]

    def _piece(self, text: str) -> str:
        random = self._random
        roll = random.random()
        if roll < 0.35 and self._words:
            piece = random.choice(self._words)
        elif roll < 0.5 and (source := self._donor(text)):
            piece = source[slice(*self._token(source))]
        elif roll < 0.6:
            piece = random.choice(_NUMBERS if roll < 0.56 else _ESCAPES)
        elif roll < 0.7 and self._binary:
            piece = chr(random.randrange(256)) if roll < 0.66 else random.choice(_ODD).encode().decode("latin-1")
        else:
            piece = random.choice(_ODD if roll < 0.7 else _PRINTABLE)
        return piece

    def _donor(self, text: str) -> str:
        return self._random.choice((text, *self._donors))

    def _span(self, text: str) -> tuple[int, int]:
        start = self._random.randrange(len(text) or 1)
        return start, start + self._random.randint(1, self._random.choice((1, 2, 4, 16, len(text) or 1)))

    def _end(self, text: str) -> tuple[int, int]:
        at = self._random.randint(0, len(text))
        return self._random.choice(((0, at), (at, len(text))))

    def _match(self, pattern: re.Pattern[str], text: str) -> tuple[int, int]:
        """A match near a random place. Only that part is scanned, so an edit costs the same in a file of any size."""
        at = self._random.randrange(len(text) or 1)
        matches = list(pattern.finditer(text, max(at - 64, 0), at + 64))
        return self._random.choice(matches).span() if matches else (at, at)

    def _token(self, text: str) -> tuple[int, int]:
        return self._match(_TOKEN, text)

    def _unit(self, text: str) -> tuple[int, int]:
        """A quoted string, a bare value, or brackets with what is in them."""
        if self._random.random() < 0.6:
            return self._match(_VALUE, text)
        start, depth = self._match(_BRACKET, text)[0], 0
        for bracket in _BRACKET.finditer(text, start, start + 2000):
            depth += 1 if bracket[0] in "[({<" else -1
            if depth <= 0:
                return (start, bracket.end()) if depth == 0 else self._match(_VALUE, text)
        return start, start

    def _put(self, text: str) -> str:
        at, piece = self._random.randint(0, len(text)), self._piece(text)
        return text[:at] + piece + text[at + self._random.choice((0, 0, 1, len(piece))) :]

    def _extend(self, text: str) -> str:
        return text + self._piece(text)

    def _nudge(self, text: str) -> str:
        at = self._random.randrange(len(text))
        code = ord(text[at])
        code = self._random.choice((code + 1, code - 1, code ^ 32, code ^ 1 << self._random.randrange(8)))
        return text[:at] + chr(code % (256 if self._binary else 0xD800)) + text[at + 1 :]

    def _replace_token(self, text: str) -> str:
        start, stop = self._random.choice((self._token, self._unit))(text)
        return text[:start] + self._piece(text) + text[stop:]

    def _repeat(self, text: str) -> str:
        start, stop = self._random.choice((self._span, self._token, self._unit))(text)
        part = text[start:stop]
        return text[:start] + part * self._random.choice((1, 1, 2, 4, 64 // (len(part) or 1))) + text[start:]

    def _renumber(self, text: str) -> str:
        start, stop = self._match(_DIGITS, text)
        old = int(text[start:stop] or 0)
        near = str(abs(old + self._random.randint(-9, 9))).zfill(stop - start)
        return text[:start] + self._random.choice((near, self._random.choice(_NUMBERS))) + text[stop:]

    def _splice(self, text: str) -> str:
        donor = self._donor(text)
        at, (start, stop) = self._random.randint(0, len(text)), self._span(donor)
        return text[:at] + (donor[start:] if self._random.random() < 0.5 else donor[start:stop] + text[at:])

    def _join(self, text: str) -> str:
        """Put another input before, after or inside this one, since what one part leaves behind may upset the next."""
        random = self._random
        at = random.choice((0, len(text), len(text), self._unit(text)[1]))
        between = random.choice(("", "", "\n", " ", self._piece(text)))
        donor = self._donor(text)
        return text[:at] + (between + donor if at else donor + between) + text[at:]

    def _graft(self, text: str) -> str:
        donor, (start, stop) = self._donor(text), self._unit(text)
        return text[:start] + donor[slice(*self._unit(donor))] + text[stop:]

    def _nest(self, text: str) -> str:
        (start, stop), times = self._unit(text), self._random.choice((1, 1, 1, 2, 8))
        opening, closing = self._random.choice(("[]", "{}", "()", '""', "''"))
        return text[:start] + opening * times + text[start:stop] + closing * times + text[stop:]

    def _field(self) -> str:
        """A number as a binary format holds it: most often a small count, or one at the edge of its width."""
        random = self._random
        width = random.choice((1, 1, 1, 1, 2, 2, 4, 8))
        bit = 1 << random.randrange(8 * width - 2, 8 * width + 1)
        number = random.choice((0, 1, 1, random.randint(2, 5), random.getrandbits(8), bit - random.randrange(2)))
        return (number % (1 << 8 * width)).to_bytes(width, random.choice(("big", "little"))).decode("latin-1")

    def _set_field(self, text: str) -> str:
        """Leave all else at its offset."""
        at, field = self._random.randrange(len(text) or 1), self._field()
        return text[:at] + field + text[at + len(field) :]

    def _add_field(self, text: str) -> str:
        """Insert a number, or some bytes after their length."""
        at, piece = self._random.randint(0, len(text)), self._piece(text)[:255]
        return text[:at] + self._random.choice((self._field(), chr(len(piece)) + piece)) + text[at:]

    def _pad(self, text: str) -> str:
        """Zeros are what most formats read as nothing more: an empty name, no flags, the end of a list."""
        random = self._random
        at, zeros = random.choice((len(text), random.randint(0, len(text)))), "\0" * (1 << random.randrange(6))
        return text[:at] + zeros + text[at + random.choice((0, len(zeros))) :]

    def _copy_part(self, text: str) -> str:
        """Take some bytes from the same offset of another input."""
        start, stop = self._span(donor := self._donor(text))
        return text[:start] + donor[start:stop] + text[stop:]

    def _line(self, text: str) -> str:
        """Drop a line, keep only one, or bring one in."""
        lines, roll = text.splitlines(keepends=True), self._random.random()
        at = self._random.randrange(len(lines))
        if roll < 0.2:
            return lines[at]
        if roll < 0.4:
            del lines[at]
        else:
            lines.insert(at, self._random.choice(self._donor(text).split("\n")) + "\n")
        return "".join(lines)

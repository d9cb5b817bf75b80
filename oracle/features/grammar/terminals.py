"""Makes texts that a terminal's regular expression matches.

Hypothesis's `from_regex` takes longer over one token than a whole sentence may take here, and mostly gives characters
that no one would type. So this follows the expression as Python parsed it, and checks each text with the expression.
"""

import re
import string
from collections.abc import Callable, Iterable, Sequence
from random import Random
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any

_PLAIN = "a01A " + string.ascii_lowercase[1:] + string.digits[2:] + string.ascii_uppercase[1:] + string.punctuation
_AWKWARD = "\t\n\r\f\v\x00\x1f\x7f\x85\xa0éßİǅΩЖ\u0301\u0663\u2028\ufeff\uffff中\U0001f600\U00010400"
_AWKWARD_SHARE = 0.06
_EDGES = [
    str(sign * (1 << bits) + step) for bits in (7, 8, 31, 32, 53, 63, 64) for sign in (1, -1) for step in (-1, 0, 1)
]
_NUMBERS = ("-0", "-0.0", "0.1", "0.5", "1.0", "2.5", "1e16", "1e17", "1e308", "1e999", "5e-324", "1e-999", "1E2")
_NOTABLE_SHARE = 0.1
_MORE_REPEATS = (0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 3, 3, 5, 8, 20)
_ATTEMPTS = 30
_BACK_REFERENCE = re.compile(r"\\[1-9]|\(\?P=|\(\?\(")
_CATEGORIES = {"DIGIT": r"\d", "NOT_DIGIT": r"\D", "SPACE": r"\s", "NOT_SPACE": r"\S", "WORD": r"\w", "NOT_WORD": r"\W"}

Groups = dict[int, str]
Writer = Callable[[Random | None, Groups], str]
"""Writes a part of a text. Without chance, it writes the simplest."""


class Terminal:
    """The texts of one terminal. `simplest` is None where none could be found."""

    def __init__(self, pattern: str, literal: str | None = None) -> None:
        self._pattern = pattern
        self.literal = literal
        """Its text, where it has only one."""
        parsed = _parser.parse(pattern)
        self._write = _sequence(parsed, parsed.state.flags)
        if not _BACK_REFERENCE.search(pattern):
            _unnest(parsed)
        self.regex: re.Pattern[str] = _compiler.compile(parsed)
        self._notable: list[list[str]] = []
        self.favour([*_EDGES, *_NUMBERS])
        self.simplest = literal if literal is not None else self._simplest()

    def __reduce__(self) -> tuple[object, ...]:
        return Terminal, (self._pattern, self.literal)

    def favour(self, texts: Iterable[str]) -> None:
        """Now and then draw one of these, where it matches."""
        if fitting := list(filter(self.matches, texts)):
            self._notable.append(fitting)

    def matches(self, text: str) -> bool:
        """Whether a lexer would take all of the text. A lazy expression may match it whole, and yet stop earlier."""
        found = self.regex.match(text)
        return found is not None and found.end() == len(text)

    def draw(self, random: Random) -> str:
        if self._notable and random.random() < _NOTABLE_SHARE:
            return random.choice(random.choice(self._notable))
        for _ in range(_ATTEMPTS):
            if self.matches(text := self._write(random, {})):
                return text
        return self.simplest or ""

    def _simplest(self) -> str | None:
        if self.matches(text := self._write(None, {})):
            return text
        random = Random(0)
        return min(filter(self.matches, (self._write(random, {}) for _ in range(2000))), key=len, default=None)


def _unnest(items: Any, *, repeated: bool = False) -> None:
    """Turn (x+|y)* into (x|y)*, which has the same texts. The first takes ages to refuse one, as shrinking offers."""
    whole = repeated and len(items) == 1
    for place, (code, argument) in enumerate(items):
        if str(code) == "MAX_REPEAT":
            least, most, inside = argument
            endless = most == _parser.MAXREPEAT and least <= 1
            _unnest(inside, repeated=endless)
            if whole and endless:
                items[place] = code, (least, 1, inside)
        elif str(code) in ("SUBPATTERN", "BRANCH"):
            for inside in argument[1] if str(code) == "BRANCH" else argument[3:]:
                _unnest(inside, repeated=whole)


def _sequence(items: Iterable[tuple[Any, Any]], flags: int) -> Writer:
    parts = [_part(str(code), argument, flags) for code, argument in items]
    return parts[0] if len(parts) == 1 else lambda random, groups: "".join([part(random, groups) for part in parts])


def _part(code: str, argument: Any, flags: int) -> Writer:
    match code:
        case "LITERAL" if flags & re.IGNORECASE:
            letter = chr(argument)
            return _one_of([letter, letter, letter, letter.swapcase()[0]], [])
        case "LITERAL":
            return lambda random, groups: chr(argument)
        case "NOT_LITERAL":
            return _set([("NEGATE", None), ("LITERAL", argument)])
        case "ANY":
            return _set([("RANGE", (0, 0x10FFFF))] if flags & re.DOTALL else [("NEGATE", None), ("LITERAL", ord("\n"))])
        case "IN":
            return _set([(str(kind), item) for kind, item in argument])
        case "BRANCH":
            return _branch([_sequence(branch, flags) for branch in argument[1]])
        case "SUBPATTERN":
            number, added, removed, items = argument
            return _group(number, _sequence(items, (flags | added) & ~removed))
        case "ATOMIC_GROUP":
            return _sequence(argument, flags)
        case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
            return _repeat(argument[0], argument[1], _sequence(argument[2], flags))
        case "GROUPREF":
            return lambda random, groups: groups.get(argument, "")
        case "GROUPREF_EXISTS":
            yes, no = (_sequence(items or (), flags) for items in argument[1:])
            return lambda random, groups: (yes if argument[0] in groups else no)(random, groups)
    return lambda random, groups: ""  # An anchor or a lookaround only forbids, and the finished text is checked.


def _set(items: list[tuple[str, Any]]) -> Writer:
    spans = [(item, item) if kind == "LITERAL" else item for kind, item in items if kind in ("LITERAL", "RANGE")]
    classes = [_CATEGORIES[str(item).removeprefix("CATEGORY_")] for kind, item in items if kind == "CATEGORY"]
    ranges = [f"\\U{low:08x}-\\U{high:08x}" for low, high in spans]
    fits = re.compile(f"[{'^' * (items[0][0] == 'NEGATE')}{''.join(classes + ranges)}]").match
    # The edges of each range and their neighbours, and a spread of what lies between.
    codes = {
        code for low, high in spans for code in (low - 1, high, high + 1, *range(low, high, 1 + (high - low) // 32))
    }
    others = [chr(code) for code in sorted(codes) if 0 <= code < 0xD800 or 0xE000 <= code < 0x110000]
    awkward = [each for each in dict.fromkeys([*_AWKWARD, *others]) if fits(each) and each not in _PLAIN]
    return _one_of(list(filter(fits, _PLAIN)) or awkward or [""], awkward)


def _one_of(usual: Sequence[str], awkward: Sequence[str]) -> Writer:
    def write(random: Random | None, groups: Groups) -> str:
        if random is None:
            return usual[0]
        pool = awkward if awkward and random.random() < _AWKWARD_SHARE else usual
        return pool[int(len(pool) * random.random() ** 1.5)]  # leans to the first, so that texts have letters in common

    return write


def _branch(branches: Sequence[Writer]) -> Writer:
    shortest = min(branches, key=lambda branch: len(branch(None, {})))
    return lambda random, groups: (random.choice(branches) if random else shortest)(random, groups)


def _group(number: int | None, inside: Writer) -> Writer:
    def write(random: Random | None, groups: Groups) -> str:
        text = groups[number or 0] = inside(random, groups)
        return text

    return inside if number is None else write


def _repeat(least: int, most: int, item: Writer) -> Writer:
    def write(random: Random | None, groups: Groups) -> str:
        if random is None:
            times = least
        elif most - least < len(_MORE_REPEATS):
            times = least + int((most - least + 1) * random.random())
        else:
            times = min(most, least + random.choice(_MORE_REPEATS))
        return "".join([item(random, groups) for _ in range(times)])

    return write

"""Applies `--mask` to all the texts in an outcome."""

import zlib
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from types import NoneType
from typing import Any

from oracle.core.masks import CLOSE, OPEN, Hidden, Mask, maskable_text, split
from oracle.core.members import kept_apart, mapped, members
from oracle.core.paths import Step
from oracle.core.places import Place
from oracle.core.sketches import Amount, exact_key, sketch
from oracle.values.fingerprint import fingerprint
from oracle.values.node import ATOM, Frozen, Node

_NO_TEXT = frozenset({int, float, bool, NoneType})
_MOST_ROUNDS = 6


class Masking:
    """Hides what the masks match, and numbers the ids that appear more than once.

    The numbers must not depend on an order that does not count, such as a dict's. So ids are first told apart by where
    they appear, and items in any order are then visited in the order of what is known about them. Two ids never get
    one number, so the order can make equal values differ, but never the reverse.
    """

    def __init__(self, parts: Sequence[tuple[Frozen, Place]], masks: Sequence[Mask]) -> None:
        self._parts, self._masks = [part for part in parts if not part[1].ignore], masks
        self._pieces: dict[str, list[str | Hidden]] = {}
        self._labels: dict[Hidden, str] = {}
        found: list[Hidden] = []
        for value, place in self._parts:
            self._collect(value, place, found)
        self.seen = Counter(found)
        self._repeated = [hidden for hidden, times in self.seen.items() if times > 1 and hidden.mask.numbered]
        if len(self._repeated) > 1:
            self._tell_apart()
        self._open = set(self._repeated)
        for value, place in self._parts:
            self._number(value, place)
        self.values = [value if place.ignore else self._masked(value, place) for value, place in parts]

    def _split(self, value: Frozen) -> list[str | Hidden]:
        """What stays and what is hidden, by turns."""
        if (text := value if type(value) is str else maskable_text(value)) is None:
            return []
        if (pieces := self._pieces.get(text)) is None:
            pieces = self._pieces[text] = list(split(text, self._masks))
        return pieces

    def _collect(self, value: Frozen, place: Place, found: list[Any]) -> None:
        """Add all that is hidden in a value to `found`."""
        if type(value) in (dict, list) and not place.ruled:  # most are, and their members need no places of their own
            items: Any = chain.from_iterable(value.items()) if type(value) is dict else value
            for item in items:
                if type(item) is str:
                    found += (self._pieces.get(item) or self._split(item))[1::2]
                elif type(item) not in _NO_TEXT:
                    self._collect(item, place, found)
            return
        found += self._split(value)[1::2]
        for step, item, inner in members(value, place):
            if not inner.ignore:
                if step and step[0] == "key" and not self._is_untouched(step[1]):
                    self._collect(step[1], place.exact, found)
                if not self._is_untouched(item):
                    self._collect(item, inner, found)

    def _is_untouched(self, value: Frozen) -> bool:
        """A quick look that most values pass: masking changes nothing of it."""
        if type(value) is not str:
            return type(value) in _NO_TEXT
        return len(self._pieces.get(value) or self._split(value)) == 1 and OPEN not in value

    def _masked(self, value: Frozen, place: Place) -> Frozen:
        if type(value) is list and not place.ruled:
            return [item if type(item) in _NO_TEXT else self._masked(item, place) for item in value]
        if type(value) is dict and not place.ruled and all(map(self._is_untouched, value)):
            return {key: item if type(item) in _NO_TEXT else self._masked(item, place) for key, item in value.items()}
        if self._is_untouched(value):
            return value
        if pieces := self._split(value):
            # A bracket of the text's own is doubled, so that no text can pass for one that was masked.
            text = "".join([self._label(x) if isinstance(x, Hidden) else x.replace(OPEN, OPEN * 2) for x in pieces])
            if type(value) is Node:
                return Node(ATOM, value.type, text, value.attrs)
            return type(value)(text.encode(errors="surrogateescape")) if isinstance(value, bytes | bytearray) else text
        masked = mapped(value, place, self._masked)
        if isinstance(masked, dict) and not all(map(self._is_untouched, masked)):
            keys = [key if place.below(("key", key)).ignore else self._masked(key, place.exact) for key in masked]
            return dict(zip(kept_apart(keys), masked.values(), strict=True))
        return masked

    def _label(self, hidden: Hidden) -> str:
        return f"{OPEN}{hidden.mask.label}{self._labels.get(hidden, '')}{CLOSE}"

    def _shown(self, step: Step | None, item: Frozen, place: Place) -> tuple[str, str, list[Amount]]:
        """A member as it looks with the labels so far."""
        name = exact_key(self._masked(step[1], place.exact), place.exact) if step and step[0] != "index" else ""
        return name, *sketch(self._masked(item, place), place)

    def _tell_apart(self) -> None:
        """Label each repeated id by its surroundings, again and again, as colour refinement does for a graph."""
        self._labels = dict.fromkeys(self._repeated, " 0")
        for _ in range(_MOST_ROUNDS):
            places: dict[Hidden, list[int]] = {hidden: [] for hidden in self._repeated}
            for position, (value, place) in enumerate(self._parts):
                self._surroundings(value, place, position, places)
            signs = {hidden: f" {_digest(self._labels[hidden], sorted(found))}" for hidden, found in places.items()}
            kinds, before = len(set(signs.values())), len(set(self._labels.values()))
            self._labels = signs
            if kinds in (before, len(signs)):
                return

    def _surroundings(self, value: Frozen, place: Place, path: int, places: dict[Hidden, list[int]]) -> None:
        for position, piece in enumerate(self._split(value)):
            if isinstance(piece, Hidden) and piece in places:
                places[piece].append(_digest(path, position))
        for step, item, inner in members(value, place):
            if not inner.ignore:
                here = step if _in_fixed_order(value, place) or self._is_plain_key(step) else None
                below = _digest(path, here or self._shown(step, item, inner)[:2]) if step else path
                if step and step[0] == "key":
                    self._surroundings(step[1], place.exact, _digest(below), places)
                self._surroundings(item, inner, below, places)

    def _is_plain_key(self, step: Step | None) -> bool:
        return step is not None and type(step[1]) is str and len(self._split(step[1])) == 1

    def _number(self, value: Frozen, place: Place) -> None:
        for piece in self._split(value):
            if isinstance(piece, Hidden) and piece in self._open:
                self._open.remove(piece)
                self._labels[piece] = f" {len(self._repeated) - len(self._open)}"
        inside = [member for member in members(value, place) if not member[2].ignore] if self._open else []
        if not _in_fixed_order(value, place):
            plain = all(self._is_plain_key(step) for step, _, _ in inside)
            inside.sort(key=lambda member: (fingerprint(member[0]),) if plain else self._shown(*member))
        for step, item, inner in inside:
            if step and step[0] == "key":
                self._number(step[1], place.exact)
            self._number(item, inner)


def _in_fixed_order(value: Frozen, place: Place) -> bool:
    return isinstance(value, list | tuple) and not (place.unordered or place.key)


def _digest(*parts: object) -> int:
    return zlib.crc32(repr(parts).encode())

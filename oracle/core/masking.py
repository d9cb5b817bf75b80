"""Applies `--mask` to all the texts in an outcome."""

import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from types import NoneType

from oracle.core.masks import CLOSE, OPEN, Hidden, Mask, split
from oracle.core.members import kept_apart, mapped, members
from oracle.core.paths import Step
from oracle.core.places import Place
from oracle.core.sketches import Amount, exact_key, sketch
from oracle.values.fingerprint import fingerprint
from oracle.values.node import ATOM, Frozen, Node

_TEXT_ATOMS = ("UUID", "datetime", "Timestamp", "PosixPath", "PurePosixPath", "PureWindowsPath")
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
        self.seen = Counter(hidden for value, place in self._parts for hidden in self._hidden_in(value, place))
        self._repeated = [hidden for hidden, times in self.seen.items() if times > 1 and hidden.mask.numbered]
        if len(self._repeated) > 1:
            self._tell_apart()
        self._open = set(self._repeated)
        for value, place in self._parts:
            self._number(value, place)
        self.values = [value if place.ignore else self._masked(value, place) for value, place in parts]

    def _split(self, value: Frozen) -> list[str | Hidden]:
        if type(value) is Node and value.kind == ATOM and value.type in _TEXT_ATOMS:
            value = value.content
        if not isinstance(value, str | bytes | bytearray):
            return []
        text = value if isinstance(value, str) else value.decode(errors="surrogateescape")
        if text not in self._pieces:
            self._pieces[text] = split(text, self._masks)
        return self._pieces[text]

    def _hidden_in(self, value: Frozen, place: Place) -> Iterator[Hidden]:
        yield from (piece for piece in self._split(value) if isinstance(piece, Hidden))
        for step, item, inner in members(value, place):
            if not inner.ignore:
                if step and step[0] == "key" and not self._is_untouched(step[1]):
                    yield from self._hidden_in(step[1], place.exact)
                if not self._is_untouched(item):
                    yield from self._hidden_in(item, inner)

    def _is_untouched(self, value: Frozen) -> bool:
        """A quick look that most values pass: masking changes nothing of it."""
        if type(value) is not str:
            return type(value) in (int, float, bool, NoneType)
        return len(self._pieces.get(value) or self._split(value)) == 1 and OPEN not in value

    def _masked(self, value: Frozen, place: Place) -> Frozen:
        if self._is_untouched(value):
            return value
        if pieces := self._split(value):
            # A bracket of the text's own is doubled, so that no text can pass for one that was masked.
            text = "".join(self._label(x) if isinstance(x, Hidden) else x.replace(OPEN, OPEN * 2) for x in pieces)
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

"""Mutates a value by its structure. Each part keeps its type, so the sides get the kind of input that they expect."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from random import Random
from typing import Any

from oracle.features.search.operands import as_text, follow, substitutions
from oracle.features.search.text import TextMutator
from oracle.worker.copies import InputFile
from oracle.worker.search.recorder import Hint

Place = tuple[Any, Callable[[object], object]]
"""A part of a value, and the way to build the whole again with something else there."""

_LEAVES = (str, bytes, int, float)
_MOST_PLACES = 2000
_DEEPEST = 30
_EDGES = [
    sign * (1 << bits) + step for bits in (0, 7, 8, 16, 31, 32, 53, 63, 64) for sign in (1, -1) for step in (-1, 0)
]
_FLOATS = (0.0, -0.0, 0.1, 0.5, 1e16, 1e308, 5e-324, math.inf, -math.inf, math.nan)


def places(value: object) -> list[Place]:
    """The whole comes first."""
    return list(islice(_places(value, lambda whole: whole, 0), _MOST_PLACES))


def _places(value: Any, build: Callable[[Any], Any], depth: int) -> Iterator[Place]:
    yield value, build
    kind = type(value)
    if depth > _DEEPEST or kind in _LEAVES:
        return
    if kind in (list, tuple):
        keys: Any = range(len(value))
    elif kind is InputFile:
        keys = ["content"]
    else:
        keys = value if kind is dict else () if callable(value) else getattr(value, "__dict__", ())
    for key in keys:
        part = value[key] if kind in (list, tuple, dict) else vars(value)[key]
        yield from _places(part, lambda new, key=key: build(_with(value, key, new)), depth + 1)  # type: ignore[misc]


def _with(holder: Any, key: Any, part: Any) -> Any:
    if type(holder) is tuple:
        return (*holder[:key], part, *holder[key + 1 :])
    changed = copy.copy(holder)
    if changed is not holder:  # the member of an enum is its own copy
        (changed if type(holder) in (list, dict) else vars(changed))[key] = part
    return changed


class Mutator:
    """Changes one part of a value, at random or as a comparison in a side suggests."""

    def __init__(
        self, random: Random, words: Sequence[object], donors: Sequence[object], hints: Sequence[Hint]
    ) -> None:
        self._random = random
        self._hints = hints
        self._numbers = [word for word in words if isinstance(word, int | float)]
        self._parts: dict[type, list[Any]] = {}
        for donor in donors:
            for part, _ in places(donor):
                self._parts.setdefault(type(part), []).append(part)
        self._texts = {
            kind: TextMutator(
                random,
                [as_text(word, binary=binary) if isinstance(word, str | bytes) else str(word) for word in words],
                [as_text(donor, binary=binary) for donor in self._parts.get(kind, ())],
                binary=binary,
            )
            for kind, binary in ((str, False), (bytes, True))
        }

    def hinted(self, parts: Sequence[Place]) -> object:
        """The value changed by one hint, or None where none that was tried applies."""
        random = self._random
        for _ in range(4 if self._hints else 0):
            seen, wanted = self._hints[-1 - int(len(self._hints) * random.random() ** 3)]
            holders = {
                (one, other): [place for place in parts if _holds(place[0], one)]
                for one, other in ((seen, wanted), (wanted, seen))
            }
            directions = [pair for pair in holders if holders[pair]]
            pair = random.choice(directions if directions and random.random() < 0.8 else list(holders))
            leaves = [place for place in parts if type(place[0]) in _LEAVES]
            if not leaves:
                break
            leaf, build = random.choice(holders[pair] if holders[pair] and random.random() < 0.8 else leaves)
            if (changed := follow(leaf, *pair, random)) is not None:
                return build(changed)
        return None

    def swept(self, parts: Sequence[Place], hints: Sequence[Hint]) -> Iterator[object]:
        """Every plain way to follow these hints. Chance would take long to try each."""
        for seen, wanted in hints:
            for pair in ((seen, wanted), (wanted, seen)):
                for leaf, build in parts:
                    yield from map(build, substitutions(leaf, *pair, self._random))

    def edited(self, parts: Sequence[Place]) -> object:
        """The value with one of these parts changed."""
        random = self._random
        part, build = random.choice(parts)
        kind = type(part)
        if len(parts) > 1 and kind in self._parts and random.random() < 0.1:
            return build(copy.deepcopy(random.choice(self._parts[kind])))
        if kind in (str, bytes, bytearray):
            for _ in range(random.choice((1, 1, 1, 2, 2, 4))):
                text = self._texts[str if kind is str else bytes].mutate(
                    part if kind is str else part.decode("latin-1")
                )
                part = text if isinstance(part, str) else type(part)(text, "latin-1")
        elif kind is bool:
            part = not part
        elif kind in (int, float):
            part = self._number(part)
        elif kind is list:
            part = self._list(part)
        elif kind is dict:
            part = self._dict(part)
        return build(part)

    def cut(self, parts: Sequence[Place]) -> object:
        """The value with something taken out of one of these parts, if that part has anything to lose."""
        part, build = self._random.choice(parts)
        if type(part) is str:
            part = self._texts[str].cut(part)
        elif type(part) is bytes:
            part = self._texts[bytes].cut(part.decode("latin-1")).encode("latin-1")
        elif type(part) in (list, dict) and part:
            part = part.copy()
            del part[self._random.choice([*part] if type(part) is dict else range(len(part)))]
        return build(part)

    def _number(self, old: float) -> float:
        random = self._random
        step = random.choice((1, -1)) * random.randint(1, 1 << random.choice((0, 3, 8, 16, 32)))
        notable = random.choice(random.choice((self._numbers or _EDGES, _FLOATS if type(old) is float else _EDGES)))
        other = random.choice(self._parts.get(type(old), [0]))
        with suppress(OverflowError, ValueError):
            return type(old)(random.choice((old + step, old + step, notable, notable, -old, old * 2, old // 2, other)))
        return old

    def _list(self, old: list[object]) -> list[object]:
        random, items = self._random, list(old)
        at, roll = random.randint(0, len(items)), random.random()
        # An item of another list is most likely at home where its siblings have its type.
        donors = [each for each in self._parts.get(list, ()) if each and (not old or type(each[0]) is type(old[0]))]
        if roll < 0.3:
            del items[at - 1 : at or None]
        elif roll < 0.4:
            random.shuffle(items)
        elif source := random.choice((old, *donors)):
            items[at:at] = [copy.deepcopy(random.choice(source)) for _ in range(random.choice((1, 1, 2, 8)))]
        return items

    def _dict(self, old: dict[object, object]) -> dict[object, object]:
        random, items = self._random, dict(old)
        donor, roll = random.choice((old, *self._parts.get(dict, ()))), random.random()
        if roll < 0.3 and items:
            del items[random.choice(list(items))]
        elif donor:
            key, value = random.choice(list(donor.items()))
            if roll < 0.7 and type(key) is str:
                asked = [word for hint in self._hints for word in hint if type(word) is str]
                key = random.choice(asked) if asked and roll < 0.55 else self._texts[str].mutate(key)
            items[key] = copy.deepcopy(value)
        return items


def _holds(leaf: Any, operand: Any) -> bool:
    if type(leaf) in (str, bytes):
        return type(operand) is type(leaf) and operand in leaf
    return type(leaf) in (int, float) and isinstance(operand, int | float) and leaf == operand

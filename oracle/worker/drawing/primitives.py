"""Where a draw's numbers, strings and bytes come from: Hypothesis's distributions, and a pool of notable values."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from random import Random
from typing import Any

from hypothesis.internal.conjecture.choice import choice_constraints_key, choice_permitted
from hypothesis.internal.conjecture.data import ConjectureData
from hypothesis.internal.conjecture.providers import COLLECTION_DEFAULT_MAX_SIZE as _ANY_SIZE
from hypothesis.internal.conjecture.providers import GLOBAL_CONSTANTS, HypothesisProvider
from hypothesis.internal.conjecture.utils import _calc_p_continue
from hypothesis.internal.intervalsets import IntervalSet

from oracle.worker.drawing.language import Choice

KINDS = {bool: "boolean", int: "integer", float: "float", str: "string", bytes: "bytes"}
_MOST_CONSTRAINTS = 1000
_SIMPLE_CHARACTERS = 256
_RARE = 0.2
"""The share of characters that come from beyond the simplest of an alphabet."""


class Constants:
    """Notable values. Hypothesis would add those of every module imported so far, and a seed would mean little."""

    def __init__(self, own: Iterable[Choice]) -> None:
        self.own = list(own)
        self._fitting: dict[Any, list[list[Any]]] = {}

    def pick(self, kind: Any, constraints: Any, random: Random) -> Any:
        key = kind, choice_constraints_key(kind, constraints)
        if key not in self._fitting:
            if len(self._fitting) > _MOST_CONSTRAINTS:
                self._fitting.clear()
            own = [one for one in self.own if KINDS[type(one)] == kind and permitted(one, constraints)]
            self._fitting[key] = [pool for pool in (_hypothesis_constants(key, constraints), own) if pool]
        pools_that_fit = self._fitting[key]
        return random.choice(random.choice(pools_that_fit)) if pools_that_fit else None


_fitting_constants: dict[Any, list[Any]] = {}


def _hypothesis_constants(key: tuple[Any, Any], constraints: Any) -> list[Any]:
    """Those of Hypothesis's own notable values that fit. They are the same for every strategy, and slow to sift."""
    if key not in _fitting_constants:
        if len(_fitting_constants) > _MOST_CONSTRAINTS:
            _fitting_constants.clear()
        _fitting_constants[key] = [one for one in GLOBAL_CONSTANTS.set_for_type(key[0]) if permitted(one, constraints)]
    return _fitting_constants[key]


def permitted(choice: Choice, constraints: Any) -> bool:
    if not isinstance(choice, str):
        return choice_permitted(choice, constraints)
    # Hypothesis looks up every character, which is most of the cost of replaying a long string.
    sized = constraints["min_size"] <= len(choice) <= constraints["max_size"]
    if not (sized and choice):
        return bool(sized)
    alphabet = constraints["intervals"]
    low, high = alphabet.intervals[0] if alphabet.intervals else (0, -1)
    return low <= ord(min(choice)) <= ord(max(choice)) <= high or all(ord(each) in alphabet for each in set(choice))


class Provider(HypothesisProvider):
    """Hypothesis's own distributions, with a fixed pool of constants."""

    def __init__(self, data: ConjectureData, constants: Constants) -> None:
        super().__init__(data)
        assert self._random is not None
        self._constants, self._chance = constants, self._random

    def _maybe_draw_constant(self, choice_type: Any, constraints: Any, *, p: float = 0.05) -> Any:
        return None if self._chance.random() > p else self._constants.pick(choice_type, constraints, self._chance)

    # Hypothesis keeps a record of each character as if it were an item of a list, which takes most of the time. These
    # two ask the generator for the same numbers as Hypothesis does, so a seed gives the same values.

    def draw_string(self, intervals: IntervalSet, *, min_size: int = 0, max_size: int = _ANY_SIZE) -> str:
        if not (size := len(intervals)):
            return ""
        constraints = {"intervals": intervals, "min_size": min_size, "max_size": max_size}
        if (constant := self._maybe_draw_constant("string", constraints)) is not None:
            return str(constant)
        chance, simple, characters = self._chance, min(size, _SIMPLE_CHARACTERS), []
        for _ in self._items(min_size, max_size):
            is_rare = size > simple and chance.random() < _RARE
            place = chance.randrange(simple, size) if is_rare else chance.randrange(simple)
            characters.append(intervals.char_in_shrink_order(place))
        return "".join(characters)

    def draw_bytes(self, min_size: int = 0, max_size: int = _ANY_SIZE) -> bytes:
        if (constant := self._maybe_draw_constant("bytes", {"min_size": min_size, "max_size": max_size})) is not None:
            return bytes(constant)
        return bytes(self._chance.getrandbits(8) for _ in self._items(min_size, max_size))

    def _items(self, least: int, most: int) -> Iterator[int]:
        """Goes on once for each item. Beyond the least, it tosses a coin before each."""
        yield from range(least)
        one_more = _calc_p_continue(min(max(least, 5), (most - least) / 2), most - least)
        for count in range(least, most):
            if self._chance.random() >= one_more:
                return
            yield count

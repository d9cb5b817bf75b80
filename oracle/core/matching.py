"""Pairs up the items of two collections whose order does not count. It finds as many pairs as there can be."""

import sys
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from oracle.core.boxes import Point, Points, inside
from oracle.core.numbers import Number
from oracle.core.sketches import Sketch
from oracle.core.tolerance import reach

_LARGEST = sys.float_info.max / 4


class Pairing(NamedTuple):
    """Positions in the two collections."""

    pairs: list[tuple[int, int]]
    extra: list[int]
    """Those on the left that have no partner."""
    missing: list[int]
    """Those on the right that have none."""


def pair_equal(left: Iterable[Hashable], right: Iterable[Hashable]) -> Pairing:
    """Pair equal keys, the first with the first."""
    waiting: dict[Hashable, list[int]] = defaultdict(list)
    for position, key in reversed(list(enumerate(right))):
        waiting[key].append(position)
    pairs, extra = [], []
    for position, key in enumerate(left):
        if partners := waiting.get(key):
            pairs.append((position, partners.pop()))
        else:
            extra.append(position)
    return Pairing(pairs, extra, sorted(position for positions in waiting.values() for position in positions))


def pair_in_order_of_size(left: Sequence[Sketch], right: Sequence[Sketch]) -> Pairing:
    """A first guess, which on most data is right: among items of one shape, the smallest with the smallest.

    Pairs whose amounts are too far apart are left out. Those that remain have still to be compared.
    """
    if not any(each.amounts for each in left):
        return pair_equal([each.shape for each in left], [each.shape for each in right])
    ours, theirs = ([_point(each) for each in side] for side in (left, right))
    rising, other = (sorted(range(len(side)), key=side.__getitem__) for side in (ours, theirs))
    ranked = pair_equal((left[i].shape for i in rising), (right[j].shape for j in other))
    guess = Pairing([], [rising[i] for i in ranked.extra], [other[j] for j in ranked.missing])
    for i, j in ((rising[i], other[j]) for i, j in ranked.pairs):
        if ours[i] == theirs[j] or inside(theirs[j], *_box(left[i])):
            guess.pairs.append((i, j))
        else:
            guess.extra.append(i)
            guess.missing.append(j)
    return guess


def completed(
    start: Pairing, left: Sequence[Sketch], right: Sequence[Sketch], agree: Callable[[int, int], bool]
) -> Pairing:
    """Grow a pairing of items that agree until no other pairing has more pairs. Its pairs may be taken apart."""
    open_shapes = {left[i].shape for i in start.extra} & {right[j].shape for j in start.missing}
    if not open_shapes:
        return Pairing(start.pairs, sorted(start.extra), sorted(start.missing))
    partner = {j: i for i, j in start.pairs}
    seeking, offered = defaultdict[str, list[int]](list), defaultdict[str, list[int]](list)
    for i in start.extra:
        seeking[left[i].shape].append(i)
    for j in (*start.missing, *partner):
        if right[j].shape in open_shapes:
            offered[right[j].shape].append(j)
    for shape, positions in offered.items():
        _Search(left, right, positions, partner, agree).pair(seeking[shape])
    paired = set(partner.values())
    extra, missing = [i for i in start.extra if i not in paired], [j for j in start.missing if j not in partner]
    return Pairing([(i, j) for j, i in partner.items()], sorted(extra), sorted(missing))


class _Search:
    """A search for augmenting paths from many items at once, among the items of one shape.

    The pairs that agree are never listed, since there may be as many as the square of the items. A tree gives the
    partners in question, and each is taken out of it once it has been visited.
    """

    def __init__(
        self,
        left: Sequence[Sketch],
        right: Sequence[Sketch],
        offered: list[int],
        partner: dict[int, int],
        agree: Callable[[int, int], bool],
    ) -> None:
        self._left, self._offered, self._partner, self._agree = left, offered, partner, cache(agree)
        self._points = [_point(right[j]) for j in offered]
        low, high = _box(right[offered[len(offered) // 2]])
        self._scales = [min(max(top - bottom, 1e-300), _LARGEST) for bottom, top in zip(low, high, strict=True)]
        self._free = Points(self._points, self._scales)
        for position, j in enumerate(offered):
            if j not in partner:
                self._free.add(position)
        self._asked_for_free: set[int] = set()

    def pair(self, seeking: list[int]) -> None:
        seeking = [i for i in seeking if not self._takes_a_free_one(i)]
        if not seeking:
            return
        taken = Points(self._points, self._scales)
        while seeking and any(j not in self._partner for j in self._offered):
            for position, j in enumerate(self._offered):
                if j in self._partner:
                    taken.add(position)
            before, seeking = seeking, self._make_room(seeking, taken)
            if len(seeking) == len(before):
                return

    def _partners(self, i: int, among: Points) -> Iterator[int]:
        for position in among.within(*_box(self._left[i])):
            if self._agree(i, self._offered[position]):
                among.remove(position)
                yield self._offered[position]

    def _takes_a_free_one(self, i: int) -> bool:
        if i in self._asked_for_free:  # an item that is taken never becomes free again
            return False
        if (j := next(self._partners(i, self._free), None)) is None:
            self._asked_for_free.add(i)
            return False
        self._partner[j] = i
        return True

    def _make_room(self, seeking: list[int], taken: Points) -> list[int]:
        """Grow a tree of takeovers from each item, all in turns, until it reaches a free one. Return those left."""
        left = dict.fromkeys(seeking)
        wanted_by: dict[int, int] = {}
        holds: dict[int, int] = {}
        turns = deque((i, i, self._partners(i, taken)) for i in seeking)
        while turns:
            root, i, partners = turn = turns.popleft()
            if root not in left or (j := next(partners, None)) is None:
                continue
            holder = self._partner[j]
            wanted_by[j], holds[holder] = i, j
            if self._takes_a_free_one(holder):
                del left[root]
                while holder != root:
                    j = holds[holder]
                    holder = self._partner[j] = wanted_by[j]
            else:
                turns += (root, holder, self._partners(holder, taken)), turn
        return list(left)


def _point(sketch: Sketch) -> Point:
    return tuple([_bounded(amount.value) for amount in sketch.amounts])


def _bounded(value: Number) -> float:
    return _LARGEST if value > _LARGEST else -_LARGEST if value < -_LARGEST else float(value)


def _box(sketch: Sketch) -> tuple[Point, Point]:
    """The corners of a box that holds every item that could agree with this one."""
    low, high = [], []
    for value, relative, absolute in sketch.amounts:
        middle = _bounded(value)
        distance = reach(middle, relative, absolute)
        low.append(middle - distance)
        high.append(middle + distance)
    return tuple(low), tuple(high)

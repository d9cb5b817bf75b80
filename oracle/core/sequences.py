"""Compares two lists item by item, in their order."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from oracle.core.differences import (
    ABSENT,
    DUPLICATE_KEY,
    LAST_DIGITS,
    NO_KEY,
    NOWHERE,
    ORDER,
    UNCOMPARABLE,
    Difference,
    Trail,
    path_of,
)
from oracle.core.matching import pair_equal
from oracle.core.places import Place
from oracle.core.records import fields_of
from oracle.core.sketches import exact_key, item_steps
from oracle.values.node import SCALARS, Frozen

if TYPE_CHECKING:
    from oracle.core.walk import Walk

WIDE = 8
"""With more members than this, a container is worth a shortcut."""
# From this length on, numbers are worth handing to numpy, which a run with lists alone has to import first.
_LONG_LIST = 500
_BATCH = 1_024


def compare_in_order(
    walk: "Walk", a: Sequence[Frozen], b: Sequence[Frozen], trail: Trail, place: Place, names: Sequence[str] = ()
) -> None:
    """`names` are those of a named tuple's fields."""
    if len(a) != len(b) and place.plain and not names and not place.item.ignore:
        walk.give_up_if_trying()
        _unequal_lengths(walk, a, b, trail, place)
        return
    if len(a) == len(b) > WIDE and type(a[0]) not in SCALARS and not names and place.uniform:
        if all_agree(walk, a, b, place.item):
            return
        walk.give_up_if_trying()
    _one_by_one(walk, a, b, trail, place, names)


def all_agree(walk: "Walk", a: Sequence[Frozen], b: Sequence[Frozen], place: Place) -> bool:
    """Try many pairs at once. The rules of `place` apply to each."""
    return walk.tried(lambda trial: _by_columns(trial, a, b, place))


def disagreeing(walk: "Walk", a: Sequence[Frozen], b: Sequence[Frozen], place: Place) -> Iterator[int]:
    """The positions at which two lists of one length disagree. The rules of `place` apply to each pair."""
    for start in range(0, len(a), _BATCH):
        ours, theirs = a[start : start + _BATCH], b[start : start + _BATCH]
        if len(ours) <= WIDE or not all_agree(walk, ours, theirs, place):
            pairs = enumerate(zip(ours, theirs, strict=True), start)
            yield from (at for at, (x, y) in pairs if not (walk.identical(x, y, place) or walk.agrees(x, y, place)))


def _by_columns(walk: "Walk", a: Sequence[Frozen], b: Sequence[Frozen], place: Place) -> None:
    if walk.ignores(a, b, place):
        return
    if len(a) > WIDE and (fields := fields_of(a, b, place)) is not None:
        for step, ours, theirs in fields:
            _by_columns(walk, ours, theirs, place.below(step))
    elif not walk.identical(a, b, place):
        for index in _worth_a_look(walk, a, b, place)[0]:
            if not walk.identical(a[index], b[index], place):
                walk.values(a[index], b[index], NOWHERE, place)


def _worth_a_look(walk: "Walk", a: Sequence[Frozen], b: Sequence[Frozen], place: Place) -> tuple[Sequence[int], bool]:
    """The indexes at which two lists may differ, and whether they may hold the same items in another order."""
    if len(a) == len(b) >= _LONG_LIST and type(a[0]) in (int, float, bool) and not place.ignore:
        from oracle.core.columns import sift_lists

        if sifted := sift_lists(a, b, place, single=walk.single_precision):
            return walk.accept(sifted), sifted.shuffled
    return range(max(len(a), len(b))), True


def _one_by_one(
    walk: "Walk", a: Sequence[Frozen], b: Sequence[Frozen], trail: Trail, place: Place, names: Sequence[str]
) -> None:
    found = walk.record.found
    before, wide, length = len(found), len(a) > WIDE, len(a) if len(a) == len(b) else None
    indexes: Sequence[int] = range(max(len(a), len(b)))
    shuffled = True
    if wide and place.plain and not names:
        indexes, shuffled = _worth_a_look(walk, a, b, place.item)
    stray = ABSENT
    for index in indexes:
        x, y = a[index] if index < len(a) else ABSENT, b[index] if index < len(b) else ABSENT
        if not ((wide or type(x) in SCALARS) and walk.identical(x, y, place)):
            walk.member(x, y, trail, place, *item_steps(place, index, length, names))
            stray = x if stray is ABSENT and len(found) > before else stray
    if len(found) > before + 1 and not names and shuffled and _reordered(walk, a, b, place, found[before:], stray):
        found[before:] = [Difference(path_of(trail), ORDER, a, b)]


def _reordered(
    walk: "Walk", a: Sequence[Frozen], b: Sequence[Frozen], place: Place, found: list[Difference], stray: Frozen
) -> bool:
    """Whether the lists hold the same items. `stray` is the first item of `a` that is out of place."""
    if len(a) != len(b) or any(each.change in (UNCOMPARABLE, LAST_DIGITS, DUPLICATE_KEY, NO_KEY) for each in found):
        return False
    if not place.ruled and not place.loose_types and walk.quick.lacks(b, stray):
        return False  # the usual case, seen without a key for every item
    ours, theirs = (sorted([exact_key(item, place.item) for item in side]) for side in (a, b))
    return ours == theirs


def _unequal_lengths(walk: "Walk", a: Sequence[Frozen], b: Sequence[Frozen], trail: Trail, place: Place) -> None:
    # One item too many would shift all that follow, so items that both sides have are set aside first.
    left, right = ([exact_key(item, place.item) for item in side] for side in (a, b))
    _, extra, missing = pair_equal(left, right)
    for i, j in zip(extra, missing, strict=False):
        walk.member(a[i], b[j], trail, place, ("index", i))
    for i in extra[len(missing) :]:
        walk.member(a[i], ABSENT, trail, place, ("index", i))
    for j in missing[len(extra) :]:
        walk.member(ABSENT, b[j], trail, place, ("index", j))
    # Their order is a difference of its own, or a known extra item would cover for it.
    odd = {*(left[i] for i in extra), *(right[j] for j in missing)}
    if [key for key in left if key not in odd] != [key for key in right if key not in odd]:
        walk.report(trail, ORDER, a, b)

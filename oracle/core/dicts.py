"""Compares two dicts member by member."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from oracle.core.differences import ABSENT, Trail
from oracle.core.matching import pair_equal
from oracle.core.paths import ANY
from oracle.core.places import Place
from oracle.core.sequences import WIDE, all_agree
from oracle.core.shortcuts import all_exact
from oracle.core.sketches import exact_key
from oracle.values.node import SCALARS, Frozen

if TYPE_CHECKING:
    from oracle.core.walk import Walk

Members = Mapping[Frozen, Frozen]

_LONG = 20


def compare_dicts(walk: "Walk", a: Members, b: Members, trail: Trail, place: Place) -> None:
    if len(a) >= _LONG and not place.names_members and all_exact(a, b) and a.keys() == b.keys():
        if all_agree(walk, [*a.values()], [*map(b.get, a)], place.below(("key", ANY))):
            return
        walk.give_up_if_trying()
    if {*map(type, a), *map(type, b)} <= {str}:
        members = [(key, a.get(key, ABSENT), b.get(key, ABSENT)) for key in {**a, **b}]
    else:
        members = _paired_members(walk, a, b, trail, place)
    wide = len(members) > WIDE
    for key, x, y in members:
        if not ((wide or type(x) in SCALARS) and walk.identical(x, y, place)):
            walk.member(x, y, trail, place, ("key", key))


def keys_in_one_order(a: Members, b: Members, place: Place) -> bool:
    """Whether the keys that both have come in the same order."""
    partners = [j for _, j in pair_equal(*([exact_key(key, place.exact) for key in side] for side in (a, b))).pairs]
    return partners == sorted(partners)


def _paired_members(
    walk: "Walk", a: Members, b: Members, trail: Trail, place: Place
) -> list[tuple[Frozen, Frozen, Frozen]]:
    left, right = ([(exact_key(key, place.exact), key, item) for key, item in side.items()] for side in (a, b))
    if any(len({name for name, _, _ in side}) < len(side) for side in (left, right)):
        # Keys such as NaN can repeat, and then only their values tell which is which.
        for side in (left, right):
            side.sort(key=lambda member: exact_key(member[2], place.below(("key", member[1]))))
    pairs, extra, missing = pair_equal(*([name for name, _, _ in side] for side in (left, right)))
    for i, j in pairs:
        walk.values(left[i][1], right[j][1], trail, place.exact)
    return [
        *[(left[i][1], left[i][2], right[j][2]) for i, j in pairs],
        *[(left[i][1], left[i][2], ABSENT) for i in extra],
        *[(right[j][1], ABSENT, right[j][2]) for j in missing],
    ]

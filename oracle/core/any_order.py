"""Compares two collections whose items may come in any order."""

from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import TYPE_CHECKING

from oracle.core.differences import ABSENT, EXTRA, KEPT_ALIKE, MISSING, Difference, Trail
from oracle.core.likeliest import likeliest_pairs
from oracle.core.matching import Pairing, completed, pair_in_order_of_size
from oracle.core.paths import ANY, Step
from oracle.core.places import Place
from oracle.core.sequences import disagreeing
from oracle.core.shortcuts import exact_members
from oracle.core.sketches import exact_key, sketches_to_match
from oracle.values.node import Frozen

if TYPE_CHECKING:
    from oracle.core.walk import Walk

_ITEM: Step = ("index", ANY)


def compare_sets(walk: "Walk", a: frozenset[Frozen], b: frozenset[Frozen], trail: Trail, place: Place) -> None:
    if not (place.ruled or place.loose_types or place.tolerance):
        shared = exact_members(a) & exact_members(b)
        a, b = a - shared, b - shared
    ours, theirs = (sorted(side, key=lambda item: exact_key(item, place.item)) for side in (a, b))
    compare_bags(walk, ours, theirs, trail, place)


def compare_unordered(walk: "Walk", a: Sequence[Frozen], b: Sequence[Frozen], trail: Trail, place: Place) -> None:
    """Two lists under `--unordered`, which gets the credit if their order as it stands would not do."""
    assert place.unordered
    if walk.first_only and place.recurs and place.in_order.uniform:
        # Trying both ways at every level of a deep value would double the work at each.
        if any(i != j for i, j in compare_bags(walk, a, b, trail, place)):
            walk.used.add(place.unordered.name)
    elif not walk.agrees(a, b, place.in_order):
        walk.used.add(place.unordered.name)
        if place.item.checks_keys or not walk.quick.same_items(a, b):
            compare_bags(walk, a, b, trail, place)


def compare_bags(
    walk: "Walk", a: Sequence[Frozen], b: Sequence[Frozen], trail: Trail, place: Place
) -> list[tuple[int, int]]:
    """Report the items that have no partner, and return the positions of those that have."""
    if walk.ignores(a, b, place.item):
        return []
    if len(a) != len(b):
        walk.give_up_if_trying()
    pairs, extra, missing = match_items(walk, a, b, place.item)
    if extra or missing:
        walk.give_up_if_trying()
        report_unmatched(walk, [a[i] for i in extra], [b[j] for j in missing], trail, place)
    return pairs


def match_items(walk: "Walk", a: Sequence[Frozen], b: Sequence[Frozen], place: Place) -> Pairing:
    """Pair as many items as can be, so that each pair agrees under the rules of `place`, which is the items' own."""
    left, right = sketches_to_match(a, place), sketches_to_match(b, place)
    guess, extra, missing = pair_in_order_of_size(left, right)
    wrong = set(disagreeing(walk, [a[i] for i, _ in guess], [b[j] for _, j in guess], place))
    pairs = [pair for position, pair in enumerate(guess) if position not in wrong]
    hopeless: list[int] = []
    for i, j in (guess[position] for position in wrong):
        # What does not agree with itself, as an opaque value does not, would be tried against every other item.
        (extra if walk.agrees(a[i], a[i], place) else hopeless).append(i)
        missing.append(j)
    best = completed(Pairing(pairs, extra, missing), left, right, lambda i, j: walk.agrees(a[i], b[j], place))
    return best._replace(extra=sorted(best.extra + hopeless))


def report_unmatched(
    walk: "Walk", extra: Sequence[Frozen], missing: Sequence[Frozen], trail: Trail, place: Place
) -> None:
    """Report items without a partner, each extra one with how it differs from the missing one that is most like it."""
    if len(extra) == len(missing) == 1:
        walk.member(extra[0], missing[0], trail, place, _ITEM)
        return
    likely = likeliest_pairs(extra[:KEPT_ALIKE], missing, place.item) if extra and missing else {}
    within = {i: walk.differences(extra[i], missing[j], (trail, _ITEM), place.item) for i, j in likely.items()}
    explained: dict[int, tuple[Difference, ...]] = dict.fromkeys(likely.values(), ())
    added = [(EXTRA, item, ABSENT, within.get(i)) for i, item in enumerate(extra)]
    lost = [(MISSING, ABSENT, item, explained.get(j)) for j, item in enumerate(missing)]
    # Taken in turns, so that the first few differences show both what is extra and what is missing.
    for change, x, y, likeliest in filter(None, chain.from_iterable(zip_longest(added, lost))):
        walk.report((trail, _ITEM), change, x, y, likeliest)

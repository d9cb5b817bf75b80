"""Our own equality on frozen values. It gives the verdict, and says where two values differ."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from attrs import frozen

from oracle.core.differences import Difference
from oracle.core.places import Place
from oracle.core.rules import STRICT, Rules
from oracle.core.sketches import Sketch, sketch
from oracle.support.collecting import without_collecting
from oracle.values.node import Frozen, headroom

if TYPE_CHECKING:
    from oracle.core.walk import Walk


class Pair(NamedTuple):
    """One part of two outcomes, such as their values or the files that they wrote."""

    subject: Frozen
    reference: Frozen
    start: str = "root"
    """The word that its paths start with."""
    main_part: str | None = None
    """Where it holds a body or a stdout beside a status: that key."""


@frozen
class Comparing:
    differences: tuple[Difference, ...]
    excused_by: frozenset[str]
    """The rules without which there would be more differences."""
    rounding: tuple[tuple[str, float], ...] = ()
    """The largest error in last digits, by the flag that would allow it."""
    rest: int = 0
    """A checksum of the differences that were too many to keep."""


def compare_values(subject: Frozen, reference: Frozen, rules: Rules = STRICT, *, start: str = "root") -> Comparing:
    return compare_parts([Pair(subject, reference, start)], rules)[0]


def compare_parts(pairs: Sequence[Pair], rules: Rules) -> list[Comparing]:
    """Compare each pair. They are given together so that a masked id has one number in all."""
    compared = []
    with headroom(), without_collecting():
        pairs, excused_by = _rewritten(pairs, rules)
        for pair in pairs:
            _walk(walk := _new_walk(), pair, rules)
            found, rounding = tuple(walk.record.found), tuple(sorted(walk.rounding.items()))
            compared.append(Comparing(found, excused_by | walk.used, rounding, walk.record.rest))
    return compared


def differ(a: Frozen, b: Frozen, rules: Rules = STRICT, *, start: str = "root") -> bool:
    """Whether `compare_values` would find anything. It stops at the first difference."""
    return parts_differ([Pair(a, b, start)], rules)


def parts_differ(pairs: Sequence[Pair], rules: Rules) -> bool:
    with headroom(), without_collecting():
        pairs, _ = _rewritten(pairs, rules)
        return not all(_new_walk().tried(partial(_walk, pair=pair, rules=rules)) for pair in pairs)


def as_compared(parts: Sequence[tuple[Frozen, Place]], rules: Rules, *, masked: bool = True) -> list[Frozen]:
    """The parts of one outcome with their texts parsed and masked. Call it under `headroom`."""
    if not rules.rewrites:
        return [value for value, _ in parts]
    from oracle.core.rewriting import rewrite

    return rewrite(parts, rules.masks if masked else ()).values


def sketch_parts(parts: Mapping[str, Frozen], rules: Rules, main_part: str | None = None) -> dict[str, Sketch]:
    """What the rules leave of each part of one outcome, by the start of its paths. Call it under `headroom`."""
    places = {start: rules.at(start, main_part) for start in parts}
    values = as_compared([(value, places[start]) for start, value in parts.items()], rules)
    return {start: sketch(value, places[start]) for start, value in zip(parts, values, strict=True)}


def _new_walk() -> Walk:
    from oracle.core.walk import Walk  # a run whose answers are all equal bytes never comes here

    return Walk()


def _walk(walk: Walk, pair: Pair, rules: Rules) -> None:
    walk.part(pair.subject, pair.reference, (None, ("start", pair.start)), rules.at(pair.start, pair.main_part))


def _rewritten(pairs: Sequence[Pair], rules: Rules) -> tuple[Sequence[Pair], frozenset[str]]:
    """The pairs with their texts parsed and masked, and the rules that took a difference away in that."""
    if not rules.rewrites:
        return pairs, frozenset()
    from oracle.core.rewriting import rewrite

    places = [rules.at(pair.start, pair.main_part) for pair in pairs]
    ours = rewrite([(pair.subject, place) for pair, place in zip(pairs, places, strict=True)], rules.masks)
    theirs = rewrite([(pair.reference, place) for pair, place in zip(pairs, places, strict=True)], rules.masks)
    used = [rule for rule, texts in ours.taken_out.items() if Counter(texts) != Counter(theirs.taken_out[rule])]
    both = zip(ours.values, theirs.values, pairs, strict=True)
    return [Pair(a, b, pair.start, pair.main_part) for a, b, pair in both], frozenset(used)

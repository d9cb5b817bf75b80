"""Turns two long lists of like records into columns, most of which then compare whole, at the speed of C."""

from collections.abc import Sequence
from itertools import chain
from operator import attrgetter, itemgetter
from typing import Any

from oracle.core.numbers import number
from oracle.core.paths import ANY, Step
from oracle.core.rules import Live, applying
from oracle.core.values.node import OBJECT, Node

Field = tuple[Step, list[Any], list[Any]]
"""One step down, with what each side's records hold there."""


def alike_for_all_items(live: Live) -> bool:
    """Whether these rules treat a list's items in order, and every one the same."""
    steps = [rule.pattern.steps[matched] for rule, matched in live if matched < len(rule.pattern.steps)]
    return not applying(live, "unordered") and all(wanted is ANY for _, wanted in steps)


def fields_of(a: Sequence[Any], b: Sequence[Any], live: Live) -> list[Field] | None:
    """None unless the records of both sides, pair by pair, have the same structure one step down."""
    kinds = {*map(type, a), *map(type, b)}
    if kinds == {dict}:
        return _members("key", a, b)
    if kinds == {Node} and a[0].kind == OBJECT and number(a[0]) is None:
        plain = {(node.kind, node.type, node.content is None) for node in chain(a, b)} == {(OBJECT, a[0].type, True)}
        return _members("attr", *(list(map(attrgetter("attrs"), side)) for side in (a, b))) if plain else None
    if kinds in ({list}, {tuple}) and alike_for_all_items(live) and list(map(len, a)) == list(map(len, b)):
        return [(("index", ANY), list(chain.from_iterable(a)), list(chain.from_iterable(b)))]
    return None


def _members(step: Any, a: Sequence[dict[Any, Any]], b: Sequence[dict[Any, Any]]) -> list[Field] | None:
    names = a[0].keys()
    if {*map(len, a), *map(len, b)} != {len(names)} or any(type(name) is not str for name in names):
        return None
    try:
        return [((step, name), list(map(itemgetter(name), a)), list(map(itemgetter(name), b))) for name in names]
    except KeyError:
        return None

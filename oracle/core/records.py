"""Turns lists of like records into columns, which compare at the speed of C, and data frames into rows."""

from collections.abc import Sequence
from itertools import chain
from operator import attrgetter, itemgetter
from typing import Any

from oracle.core.numbers import number
from oracle.core.paths import ANY, Step, StepKind
from oracle.core.places import Place, keeps_books
from oracle.values.node import ARRAY, OBJECT, Frozen, Node, elements
from oracle.values.render import render

Field = tuple[Step, list[Frozen], list[Frozen]]
"""One step down, with what each side's records hold there."""


def fields_of(a: Sequence[Any], b: Sequence[Any], place: Place) -> list[Field] | None:
    """None unless the records of both sides, pair by pair, have the same structure one step down."""
    kinds = {*map(type, a), *map(type, b)}
    if kinds == {dict}:
        return _members("key", a, b)
    if kinds == {Node} and a[0].kind == OBJECT and number(a[0]) is None and not keeps_books(a[0]):
        plain = {(node.kind, node.type, node.content is None) for node in chain(a, b)} == {(OBJECT, a[0].type, True)}
        return _members("attr", *(list(map(attrgetter("attrs"), side)) for side in (a, b))) if plain else None
    if kinds in ({list}, {tuple}) and place.uniform and list(map(len, a)) == list(map(len, b)):
        return [(("index", ANY), list(chain.from_iterable(a)), list(chain.from_iterable(b)))]
    return None


def _members(step: StepKind, a: Sequence[dict[Any, Any]], b: Sequence[dict[Any, Any]]) -> list[Field] | None:
    names = a[0].keys()
    if {*map(len, a), *map(len, b)} != {len(names)} or any(type(name) is not str for name in names):
        return None
    try:
        return [((step, name), list(map(itemgetter(name), a)), list(map(itemgetter(name), b))) for name in names]
    except KeyError:
        return None


def unordered_rows(a: Node, b: Node, place: Place) -> tuple[list[Any], list[Any]] | None:
    """Of two frames or series: the rows made of the columns that may be in any order, where there are several."""
    ours, theirs = _unordered_columns(a, place), _unordered_columns(b, place)
    if not ours or ours.keys() != theirs.keys():
        return None
    labels = [_row_labels(side) for side in (a, b)]
    if None not in labels and not place.below(("attr", "index")).ignore:
        # Labels that only count the rows belong to no row in particular.
        counted = all(side == list(range(len(side or ()))) for side in labels)
        if not counted:
            ours["(index)"], theirs["(index)"] = labels
    if len(ours) < 2:
        return None
    left, right = (
        [dict(zip(side, row, strict=True)) for row in zip(*side.values(), strict=False)]
        for side in (ours, {name: theirs[name] for name in ours})
    )
    return left, right


def _unordered_columns(table: Node, place: Place) -> dict[Any, Any]:
    columns: list[tuple[Any, Any, Place]]
    if "columns" in table.attrs and type(table.content) is dict:
        columns = [(name, cells, place.below(("key", name))) for name, cells in table.content.items()]
    elif "columns" in table.attrs and type(table.content) is list:
        columns = [(index, cells, place.below(("index", index))) for index, cells in enumerate(table.content)]
    else:
        columns = [("(value)", table.content, place)]
    return {
        name if type(name) in (str, int) else render(name): elements(cells)
        for name, cells, rules in columns
        if _is_array(cells) and rules.unordered and not rules.ignore
    }


def _row_labels(table: Node) -> list[Any] | None:
    index = table.attrs.get("index")
    return elements(index.content) if type(index) is Node and _is_array(index.content) else None


def _is_array(value: Any) -> bool:
    return type(value) is Node and value.kind == ARRAY

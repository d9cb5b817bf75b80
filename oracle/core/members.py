"""Goes through what one frozen value holds, with the rules at each place."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from oracle.core.paths import Step
from oracle.core.places import Place, keeps_books
from oracle.core.sketches import field_names, item_steps
from oracle.core.tables.view import as_rows, csv_of, frame_of, place_of_rows, with_rows
from oracle.values.node import ARRAY, ATOM, CYCLE, IMAGE, OBJECT, OPAQUE, Frozen, Node


def members(value: Frozen, place: Place) -> Iterator[tuple[Step | None, Frozen, Place]]:
    """What a value holds, each with the step to it and its place. A node's content lies no step away."""
    if isinstance(value, dict):
        yield from ((("key", key), item, place.below(("key", key))) for key, item in value.items())
    elif type(value) is list and (table := csv_of(value, place)):
        yield from _items(value, place_of_rows(list(table.columns.values()), place))
    elif isinstance(value, list | tuple | set | frozenset):
        yield from _items(list(value), place, ordered=isinstance(value, list | tuple))
    elif type(value) is Node and place.tables and (table := frame_of(value)):
        columns = table.with_labels()
        yield None, as_rows(columns, [column.cells for column in columns]), place_of_rows(columns, place)
        for name in sorted(value.attrs.keys() - {"columns", "index"}):
            yield ("attr", name), value.attrs[name], place.attribute(value, name)
    elif type(value) is Node and value.kind not in (ATOM, IMAGE, OPAQUE, CYCLE):
        if names := field_names(value):
            yield from _items(value.content, place.content(value), names=names)
        elif value.content is not None and not (value.kind == ARRAY and type(value.content) is bytes):
            yield None, value.content, place
        for name, item in value.attrs.items() if not keeps_books(value) else ():
            if name != "_fields":
                yield ("attr", name), item, place.attribute(value, name)


def _items(
    items: Sequence[Frozen], place: Place, *, ordered: bool = True, names: Sequence[str] = ()
) -> Iterator[tuple[Step, Frozen, Place]]:
    alike = not ordered or place.unordered or place.key or (place.uniform and not names)
    for index, item in enumerate(items):
        yield ("index", index), item, place.item if alike else place.below(*item_steps(place, index, len(items), names))


def mapped(value: Frozen, place: Place, change: Callable[[Frozen, Place], Frozen]) -> Frozen:
    """A copy of the value with each member changed, but for those that are ignored."""
    changed = [(step, item if inner.ignore else change(item, inner)) for step, item, inner in members(value, place)]
    if not changed:
        return value
    if type(value) is Node:
        content: Any = next((item for step, item in changed if step is None), value.content)
        if field_names(value):
            content = tuple(item for step, item in changed if step and step[0] == "index")
        attrs = {step[1]: item for step, item in changed if step and step[0] == "attr"}
        if place.tables and (table := frame_of(value)):
            value = with_rows(value, table.with_labels(), content)
            content = value.content
        return Node(value.kind, value.type, content, {**value.attrs, **attrs})
    items = [item for _, item in changed]
    if isinstance(value, dict):
        return dict(zip(value, items, strict=True))
    if isinstance(value, set | frozenset):
        return type(value)(kept_apart(items))
    return tuple(items) if isinstance(value, tuple) else items


def kept_apart(keys: list[Frozen]) -> list[Frozen]:
    """Keys or members of a set that have become equal must stay as many as they were, and nodes never merge."""
    counts = Counter(keys)
    return [key if counts[key] == 1 else Node(OBJECT, "masked", key) for key in keys]

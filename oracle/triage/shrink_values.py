"""Shrinks a frozen input by its structure. Each part keeps its type, so the sides see the kind of input they expect."""

import math
from collections.abc import Callable
from typing import Any

from oracle.core.tables.view import frame_of, series_of
from oracle.triage.shrink_text import Shrinker, shrink_text, without_chunks
from oracle.values.fingerprint import fingerprint
from oracle.values.node import OBJECT, SUBCLASS, Frozen, Node, children

Build = Callable[[Frozen], Frozen]
"""Puts a part back into the whole input."""

_MAX_DEPTH = 40


def shrink_value(value: Frozen, *, fixed_top: bool = False) -> Shrinker[Frozen, Frozen]:
    """Shrink an input until nothing more helps. With `fixed_top` it is a call's arguments, which must all stay."""
    while True:
        smaller = yield from _shrink(value, lambda whole: whole, 0, fixed_top)
        if type(value) in (str, bytes) or smaller is value:
            return smaller
        value = smaller


def _shrink(value: Frozen, build: Build, depth: int, fixed: bool = False) -> Shrinker[Frozen, Frozen]:
    """Returns `value` itself where nothing smaller fails."""
    smaller: Frozen
    if isinstance(value, str):
        smaller = yield from shrink_text(value, build)
    elif isinstance(value, (bytes, bytearray)):
        kind = type(value)
        text = yield from shrink_text(value.decode(errors="surrogateescape"), lambda t: build(kind(_encode(t))))
        smaller = kind(_encode(text))
    elif isinstance(value, bool):
        smaller = False if value and (yield build(False)) else value
    elif isinstance(value, int):
        smaller = yield from _integer(value, build)
    elif isinstance(value, float):
        return (yield from _float(value, build))
    elif depth > _MAX_DEPTH:
        return value
    elif isinstance(value, Node):
        return (yield from _node(value, build, depth))
    else:
        return value if value is None else (yield from _container(value, build, depth, fixed))
    return value if smaller == value else smaller


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _integer(value: int, build: Build) -> Shrinker[Frozen, int]:
    for small in range(min(abs(value), 4)):
        if (yield build(small)):
            return small
    if value < 0 and (yield build(-value)):
        value = -value
    sign, low, high = (-1 if value < 0 else 1), 0, abs(value)
    while high - low > 1:
        # Halve the number of digits first, or a huge number would use up the budget.
        middle = 1 << (low.bit_length() + high.bit_length()) // 2 if high > 16 * (low + 1) else (low + high) // 2
        low, high = (low, middle) if (yield build(sign * middle)) else (middle, high)
    return sign * high


def _float(value: float, build: Build) -> Shrinker[Frozen, float]:
    rounded = [float(f"{value:.{digits}g}") for digits in (1, 2, 4, 8)] if math.isfinite(value) else []
    for candidate in (0.0, 1.0, -1.0, 0.5, 0.1, *rounded):
        if repr(candidate) == repr(value):
            break
        if (yield build(candidate)):
            return candidate
    return value


def _container(value: Any, build: Build, depth: int, fixed: bool) -> Shrinker[Frozen, Frozen]:
    kind = type(value)
    if not fixed and (inner := (yield from _hoisted(value, build))) is not value:
        return inner
    items = (
        list(value.items())
        if kind is dict
        else sorted(value, key=fingerprint)
        if kind in (set, frozenset)
        else list(value)
    )
    original = list(items)
    if items and not fixed and kind is not tuple:
        items = [] if (yield build(kind())) else (yield from without_chunks(items, lambda kept: build(kind(kept))))

    def put(index: int, item: Frozen) -> Frozen:
        return build(kind([*items[:index], item, *items[index + 1 :]]))

    for index, item in enumerate(items):
        if kind is not dict:
            items[index] = yield from _shrink(item, lambda part, i=index: put(i, part), depth + 1)  # type: ignore[misc]
            continue
        key = item[0]
        if (
            type(key) is str
            and len(key) > 1
            and not fixed
            and "a" not in dict(items)
            and (yield put(index, ("a", item[1])))
        ):
            key = "a"
        part = yield from _shrink(item[1], lambda part, i=index, k=key: put(i, (k, part)), depth + 1)  # type: ignore[misc]
        items[index] = item if key is item[0] and part is item[1] else (key, part)
    unchanged = len(items) == len(original) and all(new is old for new, old in zip(items, original, strict=True))
    smaller: Frozen = value if unchanged else kind(items)
    return smaller


def _hoisted(value: Frozen, build: Build) -> Shrinker[Frozen, Frozen]:
    """A part of the value in place of the whole, where both are of one type or both JSON containers."""
    family = (list, dict) if type(value) in (list, dict) else (type(value),)
    for child in [child for child in children(value) if type(child) in family and child][:8]:
        if (yield build(child)):
            return child
    return value


def _node(node: Node, build: Build, depth: int) -> Shrinker[Frozen, Frozen]:
    if table := frame_of(node) or series_of(node):
        from oracle.triage.shrink_tables import shrink_table

        return (yield from shrink_table(node, table.length, build, lambda cell, put: _shrink(cell, put, depth + 1)))
    if node.kind not in (OBJECT, SUBCLASS) or node.attrs.keys() & {"name", "value"} == {"name", "value"}:
        return node
    if node.content is not None and (node.attrs or node.kind == OBJECT):
        return node  # its parts may depend on each other in ways that cannot be seen

    def rebuilt(part: Any) -> Node:
        content, attrs = (None, part) if node.content is None else (part, None)
        return Node(node.kind, node.type, content, attrs, node.home)

    whole = node.attrs if node.content is None else node.content
    part = yield from _shrink(whole, lambda part: build(rebuilt(part)), depth + 1, node.content is None)
    return node if part is whole else rebuilt(part)

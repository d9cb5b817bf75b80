"""Tells whether a strategy runs any code but Hypothesis's own. One that does not can neither crash nor hang."""

from __future__ import annotations

import gc
from types import FunctionType

from hypothesis.strategies._internal.lazy import LazyStrategy

from oracle.worker.drawing.primitives import KINDS

_MOST_PARTS = 1000
_DATA_MODULES = ("builtins", "_thread", "datetime", "decimal", "fractions", "re")


class Makeup:
    """What a strategy is made of just now. Two are equal where the very same objects hold each other alike."""

    def __init__(self, parts: list[list[object]]) -> None:
        self._parts = parts  # while they live, no other object has their ids
        self._ids = tuple(tuple(map(id, inner)) for inner in parts)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Makeup) and self._ids == other._ids

    def __hash__(self) -> int:
        return hash(self._ids)


def makeup_of(strategy: object) -> Makeup | None:
    """None unless the strategy is made of nothing but Hypothesis's own functions and plain data."""
    parts, seen, held = [strategy], {id(strategy)}, [[strategy]]
    for part in parts:
        inner = _parts_of(part)
        if inner is None or len(parts) > _MOST_PARTS:
            return None
        parts += [each for each in inner if id(each) not in seen and type(each) not in KINDS]
        seen.update(map(id, inner))
        held.append(inner)
    return Makeup(held)


def _parts_of(part: object) -> list[object] | None:
    """What a part of a strategy holds, or None where the part is other code than Hypothesis's."""
    kind = type(part)
    if type(part) is LazyStrategy:  # the rest of it is made from these
        state = vars(part)
        return [part.function, state["_LazyStrategy__args"], state["_LazyStrategy__kwargs"], part._transformations]
    if type(part) is FunctionType:
        is_ours = str(part.__globals__.get("__name__")).startswith("hypothesis.")
        return [part.__closure__, part.__defaults__] if is_ours else None
    if issubclass(kind, type):
        return [] if part in (*KINDS, list, tuple, set, frozenset, dict) else None
    if isinstance(part, dict) and kind.__module__ == "builtins":  # the collector leaves out keys that are text
        return [each for item in part.items() for each in item]
    if kind in (bytearray, memoryview):  # it could change without a part of it changing
        return None
    if kind.__module__.startswith("hypothesis.") or (kind.__module__ in _DATA_MODULES and not callable(part)):
        return [each for each in gc.get_referents(part) if each is not kind]
    return None

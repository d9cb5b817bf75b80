"""Tells the objects that a value stores, which have an end, from those that its properties may make without end."""

from __future__ import annotations

import gc
from types import FunctionType, ModuleType

from oracle.values.node import SCALARS


class Stored:
    """All that some values hold, in public or in private."""

    def __init__(self) -> None:
        self._held: dict[int, object] = {}
        self._reached: set[int] = set()

    def add(self, value: object) -> None:
        waiting = [value]
        for each in waiting:
            if id(each) not in self._held and not isinstance(each, (type, ModuleType, FunctionType)):
                self._held[id(each)] = each
                waiting += (part for part in gc.get_referents(each) if type(part) not in SCALARS)

    def shows_more(self, value: object) -> bool:
        """Whether an object is a stored one, or a new one that wraps a stored part which none has wrapped before."""
        parts = {*map(id, gc.get_referents(value, getattr(value, "__dict__", None)))} & self._held.keys()
        wraps_more = not parts <= self._reached
        self._reached |= parts
        return wraps_more or id(value) in self._held

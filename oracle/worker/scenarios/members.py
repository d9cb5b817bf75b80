"""Which members of a class are steps. It runs in workers: the standard library of Python 3.9 only."""

from __future__ import annotations

import functools
import inspect
from itertools import chain
from typing import Any

from oracle.worker.wrappers import Wrapper, innermost

PROPERTIES = (property, functools.cached_property)
_PROTOCOL = ("__getitem__", "__setitem__", "__delitem__", "__contains__", "__len__", "__iter__")


def class_of(maker: object) -> type | None:
    """The class whose objects `maker` makes, where it is that class or a partial of it."""
    cls = maker.func if isinstance(maker, functools.partial) else maker
    return cls if isinstance(cls, type) else None


def members(cls: type) -> dict[str, Any]:
    """Properties and methods, in the order of their definition. Those of a standard base class are not under test."""
    own = [
        base for base in cls.__mro__ if base.__module__.partition(".")[0] not in ("builtins", "collections", "typing")
    ]
    names = (name for name in chain(*map(vars, own)) if not name.startswith("_") or name in _PROTOCOL)
    return {name: member for name in names if _is_step(member := inspect.getattr_static(cls, name))}


def _is_step(member: object) -> bool:
    if isinstance(member, (staticmethod, classmethod)):
        return False
    # A decorator such as functools.cache leaves no plain function.
    return isinstance(member, PROPERTIES) or (callable(member) and inspect.isfunction(inspect.unwrap(member)))


class Listing(Wrapper):
    """Answers any case with the names of the scenario's steps."""

    def run(self, input: object, /) -> list[str]:
        scenario: Any = innermost(self.inner)
        cls = class_of(scenario.maker)
        return list(members(cls)) if cls else []

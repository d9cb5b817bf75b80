"""Finds the live objects that a side can reach: its closure, its attributes, and the globals that its code names."""

import gc
import logging
import sys
from collections import deque
from collections.abc import Iterator, MutableMapping
from contextlib import suppress
from functools import cache
from itertools import islice
from types import CellType, CodeType, FrameType, FunctionType, ModuleType
from typing import NamedTuple

from oracle.runner.launch import Launch
from oracle.values.node import SCALARS
from oracle.worker.identity import is_library

# Their objects lead to everything in the process, whatever the side does.
_CLOSED = ("_pytest", "pluggy", "xdist", "execnet", "coverage", "hypothesis", "weakref", "_weakrefset")


class Reached(NamedTuple):
    value: object
    own: bool
    """Whether the user's code holds it, and not the inside of a library's object."""


def reachable(launch: Launch, limit: int) -> Iterator[Reached]:
    """The nearest objects, up to about `limit`."""
    roots = [launch.target, *launch.args, *launch.options.values(), *(arg for _, args in launch.wrap for arg in args)]
    if isinstance(launch.target, str):
        module, _, name = launch.target.partition(":")
        roots.append(vars(sys.modules[module]).get(name.partition(".")[0]) if module in sys.modules else None)
    queue = deque(Reached(root, True) for root in roots)
    seen = {id(root) for root in roots}
    while queue:
        yield (reached := queue.popleft())
        for part, own in islice(_parts(*reached), limit) if len(seen) < limit else ():
            if type(part) not in SCALARS and id(part) not in seen:
                seen.add(id(part))
                queue.append(Reached(part, own))
                if type(reached.value) is FunctionType and part is reached.value.__globals__:
                    yield queue.pop()  # the function may assign a global, but it reads only those that it names


def _parts(value: object, own: bool) -> Iterator[tuple[object, bool]]:
    kind = type(value)
    if type(value) is FunctionType:
        own = _is_own(value.__globals__.get("__name__"))
        parts: list[object] = [*(value.__closure__ or ()), value.__defaults__, value.__kwdefaults__]
        parts.append(vars(value).get("mock"))
        if own:
            parts += [value.__globals__, vars(value), *_named_by(value)]
    elif issubclass(kind, type):
        own = _is_own(vars(value).get("__module__"))
        parts = [*vars(value).values(), *value.__bases__] if own else []  # type: ignore[attr-defined]
    elif issubclass(kind, ModuleType | FrameType | CodeType | logging.Logger) or _package(kind) in _CLOSED:
        parts = []
    else:
        is_plain = _package(kind) in ("builtins", "functools", "types") or issubclass(kind, CellType | MutableMapping)
        own = _is_own(kind.__module__) or (own and is_plain)
        if own and kind.__dictoffset__:
            with suppress(Exception):  # a proxy may have a `__dict__` of its own making
                object.__getattribute__(value, "__dict__")  # Python makes it only on demand, and it is state to keep
        parts = gc.get_referents(value)
        if kind.__name__ == "_lru_cache_wrapper":
            parts = [vars(value).get("__wrapped__")]
    return ((part, own) for part in parts)


def _named_by(function: FunctionType) -> list[object]:
    """The globals that a function names, and what it names in the user's modules or mocks in others."""
    names = list(dict.fromkeys(_names(function.__code__)))
    found = [function.__globals__.get(name, sys.modules.get(name)) for name in names]
    modules = set()
    for module in found:  # it grows, since `a.b.c` leads through two modules
        if type(module) is ModuleType and module not in modules:
            modules.add(module)
            members = [vars(module).get(name) for name in names]
            found += members if _is_own(module.__name__) else filter(_is_mock_or_module, members)
    return found


def _is_mock_or_module(value: object) -> bool:
    made_by_autospec = type(value) is FunctionType and "mock" in vars(value)
    return made_by_autospec or type(value) is ModuleType or type(value).__module__ == "unittest.mock"


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _package(kind: type) -> str:
    return str(kind.__module__).partition(".")[0]


@cache
def _is_own(module: object) -> bool:
    name = str(module)
    return name.partition(".")[0] not in ("builtins", "oracle", "None") and not is_library(sys.modules.get(name))

"""The literals in the code under test. A branch on `x == 86400` is only ever taken by an input that holds 86400."""

from __future__ import annotations

import functools
import linecache
import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import TYPE_CHECKING, Any

import oracle

if TYPE_CHECKING:
    Literal = int | float | str | bytes

_LONGEST_WORD = 20  # anything longer is a message or a docstring
_MOST_OBJECTS = 2000
_PLAIN = (int, float, str, bytes)


def literals_of(sides: Iterable[object]) -> list[Literal]:
    """The literals in the user's code that these sides can reach by name, sorted.

    Only source code counts. What else was imported, and what a variable holds just now, would make a seed mean one
    thing when a test runs alone and another in the whole suite.
    """
    found: set[tuple[str, Literal]] = set()
    queue = list(sides)
    seen = {id(side) for side in queue}
    for holder in queue:
        if isinstance(holder, FunctionType) and is_users(holder.__code__.co_filename):
            found.update((type(value).__name__, value) for value in _literals(holder) if _is_notable(value))
        for named in _reachable(holder):
            if id(named) not in seen and len(queue) < _MOST_OBJECTS:
                seen.add(id(named))
                queue.append(named)
    return [value for _, value in sorted(found)]


def _is_notable(value: Literal) -> bool:
    # Small numbers come up anyway.
    return abs(value) >= 10 or value % 1 > 0 if isinstance(value, int | float) else 0 < len(value) <= _LONGEST_WORD


@functools.cache
def is_users(file: str) -> bool:
    libraries = (sysconfig.get_path("stdlib") + os.sep, os.path.dirname(oracle.__file__) + os.sep, "<frozen")
    return not file.startswith(libraries) and "site-packages" not in file and "dist-packages" not in file


def _reachable(holder: object) -> list[object]:
    """The functions and classes that `holder` may call. No property or `__getattr__` of the user's is run."""
    found: list[object]
    if isinstance(holder, FunctionType):
        found = list(_enclosed(holder))
        if is_users(holder.__code__.co_filename):
            found += [value for _, value in _globals(holder)]
    elif isinstance(holder, type):
        own = (cls for cls in holder.__mro__ if is_users(_file(sys.modules.get(cls.__module__))))
        found = [member for cls in own for member in vars(cls).values()]
    elif isinstance(holder, MethodType):
        found = [holder.__func__, type(holder.__self__)]
    elif isinstance(holder, functools.partial):
        found = [holder.func]
    else:
        found = [type(holder), *getattr(holder, "__dict__", {}).values()]
    plain = (value.__func__ if type(value) in (staticmethod, classmethod) else value for value in found)  # type: ignore[attr-defined]
    return [
        value for value in plain if isinstance(value, FunctionType | MethodType | type | functools.partial | _Cached)
    ]


_Cached = type(is_users)


def _enclosed(function: FunctionType) -> Iterator[object]:
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:
            continue  # The variable has no value yet.


def _globals(function: FunctionType) -> Iterator[tuple[str, object]]:
    """What a function names in its module, and in the user's modules that it names, each with its module's file."""
    names = [name for code in _nested(function.__code__) for name in code.co_names]
    spaces = [function.__globals__]
    for space in spaces:
        for value in (space[name] for name in names if name in space):
            if not isinstance(value, ModuleType):
                yield space.get("__file__") or "", value
            elif is_users(_file(value)) and not any(vars(value) is known for known in spaces):
                spaces.append(vars(value))


def _file(module: ModuleType | None) -> str:
    return (module and vars(module).get("__file__")) or "<frozen>"


def _literals(function: FunctionType) -> Iterator[Literal]:
    for code in _nested(function.__code__):
        yield from _flat(code.co_consts)
    # `LIMIT = 86400` counts. A process id, or a key from the environment, is not in the source and does not.
    for file, value in _globals(function):
        yield from (item for item in _flat([value]) if item in _written_in(file))


@functools.cache
def _written_in(file: str) -> frozenset[Literal]:
    try:
        return frozenset(_flat(compile("".join(linecache.getlines(file)), file, "exec", dont_inherit=True).co_consts))
    except (SyntaxError, ValueError):
        return frozenset()


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _flat(values: Iterable[Any]) -> Iterator[Literal]:
    for value in values:
        if type(value) in _PLAIN:
            yield value
        elif type(value) in (tuple, frozenset):
            yield from _flat(value)

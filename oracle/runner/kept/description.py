"""Lists all that a self-contained side can read. Two processes with equal lists would run it alike.

Such a side is made of Python functions, classes and data, and of the standard modules that only compute. Whatever is
not known here to be harmless makes a side not self-contained.
"""

import copyreg
import gc
import inspect
import marshal
import sys
import types
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import _lru_cache_wrapper, cached_property, lru_cache
from itertools import chain
from opcode import opmap
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from oracle.runner.kept.standard import LEADS_OUTSIDE, only_computes

_MOST_PARTS = 3000
"""Listing more would take as long as a fork does."""
_ATOMS = frozenset({type(None), type(...), bool, int, float, complex, str, bytes, CodeType})
_VALUES = (tuple, frozenset)
"""Nothing can change them, so it does not matter which of them are one object."""
_SHELLS = (types.CellType, types.MethodType, types.MappingProxyType, classmethod, staticmethod, property)
_DESCRIPTORS = (
    types.ClassMethodDescriptorType,
    types.GetSetDescriptorType,
    types.MemberDescriptorType,
    types.MethodDescriptorType,
    types.WrapperDescriptorType,
)
_BOOKKEEPING = ("__annotations__", "__slotnames__", "_abc_impl")
_IN_EVERY_MODULE = {"__annotations__", "__builtins__"}
_LOOKS_UP_ANY_NAME = frozenset({"getattr", "hasattr", "vars", "dir", "attrgetter", "methodcaller", "__dict__"})
_UNLISTED_OPERATIONS = frozenset(opmap[name] for name in ("IMPORT_NAME", "STORE_GLOBAL", "DELETE_GLOBAL"))
_NEEDS_A_LOOP = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_IMMUTABLE_TYPE = 1 << 8
"""The flag of a class that is written in C."""


class _NotSelfContained(Exception):
    pass


def describe(roots: Iterable[object]) -> bytes | None:
    """The code and the state that these objects lead to. None where they are not self-contained."""
    try:
        # Version 2 does not say which equal strings are one object.
        return marshal.dumps(list(_Walk().entries(roots)), 2)
    except Exception:  # also from a metaclass that answers in its own way
        return None


class _Walk:
    def __init__(self) -> None:
        self._names = {"__getattr__"}
        """The names in the code so far. A module that is passed around may be asked for any of them."""
        self._asked: dict[ModuleType, set[str]] = {}

    def entries(self, roots: Iterable[object]) -> Iterator[object]:
        """Each atom as it is, each other object as its number of parts, and one that came before as its number."""
        queue: list[Any] = list(roots)
        numbers: dict[int, int] = {}
        for place, value in enumerate(queue, 1):
            if (kind := type(value)) in _ATOMS:
                yield value
            elif id(value) in numbers:
                yield (numbers[id(value)],)
            else:
                if kind not in _VALUES:
                    numbers[id(value)] = len(numbers)
                before = len(queue)
                for part in self._parts(value):
                    queue.append(part)
                    _require(len(queue) <= _MOST_PARTS)
                yield [kind.__name__, len(queue) - before]
            if place == len(queue):
                queue += self._members_named()

    def _parts(self, value: Any) -> Iterable[object]:
        kind = type(value)
        if kind in (tuple, list, set, frozenset, dict):
            return _content(value, kind)
        if kind is ModuleType:
            self._asked[value] = set()
            return [value.__name__]
        if name := _standard_name(value):
            return name
        if kind is FunctionType:
            return self._function(value)
        if issubclass(kind, type):
            return _class(value)
        if kind in _SHELLS:
            return gc.get_referents(value)
        if kind in _DESCRIPTORS:
            is_field = kind is types.MemberDescriptorType or value.__name__ in ("__dict__", "__weakref__")
            _require(value.__name__ not in LEADS_OUTSIDE and (is_field or _standard_name(value.__objclass__)))
            return value.__name__, value.__objclass__
        if kind is types.BuiltinFunctionType:
            _require(value.__name__ not in LEADS_OUTSIDE and _has_only_standard_native_methods(value.__self__))
            return value.__name__, value.__self__
        if kind is _lru_cache_wrapper:
            _require(not value.cache_info().currsize)
            return value.cache_info().maxsize, value.__wrapped__
        if kind is cached_property:  # it holds a lock too
            return value.func, value.attrname
        return _instance(value)

    def _function(self, function: FunctionType) -> Iterator[object]:
        yield from (function.__code__, function.__qualname__, function.__name__, function.__module__, function.__doc__)
        yield from (function.__closure__, function.__defaults__, function.__kwdefaults__, vars(function))
        if only_computes(function.__globals__.get("__name__")):  # as for a decorator's wrapper
            return
        code = _read(function.__code__)
        _require(code.is_contained)
        self._names.update(code.names)
        for name in code.names:
            if name in function.__globals__:
                yield from (name, function.__globals__[name])

    def _members_named(self) -> list[object]:
        found: list[object] = []
        for module, asked in self._asked.items():
            _require(self._names.isdisjoint(_LOOKS_UP_ANY_NAME) or _may_give_any_member(module))
            for name in sorted(vars(module).keys() & self._names - asked):
                found += name, vars(module)[name]
            asked |= self._names
        return found


def _require(condition: object) -> None:
    if not condition:
        raise _NotSelfContained


def _may_give_any_member(module: ModuleType) -> bool:
    return only_computes(module.__name__) and LEADS_OUTSIDE.isdisjoint(vars(module).keys() - _IN_EVERY_MODULE)


def _has_only_standard_native_methods(owner: object) -> bool:
    """An object's class is described in its turn. A function of a module, or of nothing, would not be."""
    if type(owner) is ModuleType:
        return only_computes(owner.__name__)
    return bool(_standard_name(owner)) if issubclass(type(owner), type) else owner is not None


class _Code(NamedTuple):
    names: tuple[str, ...]
    is_contained: bool


@lru_cache(maxsize=4096)
def _read(code: CodeType) -> _Code:
    inner = [_read(constant) for constant in code.co_consts if type(constant) is CodeType]
    is_contained = (
        all(each.is_contained for each in inner)
        and LEADS_OUTSIDE.isdisjoint(code.co_names)
        and _UNLISTED_OPERATIONS.isdisjoint(code.co_code[::2])
        and not code.co_flags & _NEEDS_A_LOOP
    )
    return _Code(tuple(dict.fromkeys(chain(code.co_names, *(each.names for each in inner)))), is_contained)


def _standard_name(value: Any) -> tuple[str, str] | None:
    """The module and name of a standard function or class, which `StandardState` watches."""
    kind = type(value)
    if kind in (FunctionType, types.BuiltinFunctionType, _lru_cache_wrapper):
        module, name = getattr(value, "__module__", None), getattr(value, "__qualname__", "")
    elif issubclass(kind, type):
        module, name = type.__getattribute__(value, "__module__"), type.__getattribute__(value, "__qualname__")
    else:
        return None
    if module and only_computes(module) and name not in LEADS_OUTSIDE:
        is_native_class = issubclass(kind, type) and _is_native(value)
        # A replacement can borrow the name, with functools.wraps.
        is_own = kind is not FunctionType or only_computes(value.__globals__.get("__name__"))
        if is_native_class or (is_own and vars(sys.modules[module]).get(name) is value):
            return module, name
    return None


def _is_native(kind: type) -> bool:
    return bool(type.__getattribute__(kind, "__flags__") & _IMMUTABLE_TYPE)


def _class(kind: type) -> Iterator[object]:
    members = type.__getattribute__(kind, "__dict__")
    home = sys.modules.get(members.get("__module__"))
    # Any other class would be sent as a copy, which lacks what other objects know of it.
    _require(home and home.__name__ != "__main__" and "<" not in kind.__qualname__)
    _require(not _is_native(kind) and kind not in copyreg.dispatch_table)
    yield from (type(kind), kind.__qualname__, kind.__bases__)
    for name, member in members.items():
        if name not in _BOOKKEEPING:
            yield from (name, member)


def _instance(value: Any) -> Iterator[object]:
    kind = type(value)
    yield kind
    base = next(filter(_is_native, kind.__mro__))
    if kind.__dictoffset__:
        _require(type(inspect.getattr_static(kind, "__dict__")) in _DESCRIPTORS or base is kind)
        yield object.__getattribute__(value, "__dict__")
    for owner in kind.__mro__[: kind.__mro__.index(base)]:
        for name, slot in vars(owner).items():
            if type(slot) is types.MemberDescriptorType:
                with suppress(AttributeError):
                    yield name, slot.__get__(value)
    if base in _ATOMS:
        yield base.__repr__(value)  # type: ignore[call-arg]
    elif base in (tuple, list, set, frozenset, dict):
        yield from _content(value, base)
    elif base is not object:
        _require(base is kind and only_computes(kind.__module__))
        yield from _pickled_parts(value)


def _content(value: Any, kind: Any) -> Iterator[object]:
    return chain.from_iterable(dict.items(value)) if kind is dict else kind.__iter__(value)


def _pickled_parts(value: Any) -> Iterator[object]:
    """The state of a standard object that is written in C."""
    _require(not hasattr(value, "__next__"))
    reduce = copyreg.dispatch_table.get(type(value))
    reduced = reduce(value) if reduce else value.__reduce_ex__(4)
    if isinstance(reduced, str):
        yield reduced
    else:
        # A Python function that rebuilds it says no more than its class does.
        yield from reduced[type(reduced[0]) is FunctionType : 3]
        yield from chain.from_iterable(filter(None, reduced[3:5]))

"""Where a class keeps its instances' state, so that freezing knows when it has seen all of it."""

from __future__ import annotations

import functools
import struct
import sys
from operator import is_
from types import MemberDescriptorType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_POINTER = struct.calcsize("P")
_EMPTY = object()


def _slots(cls: type) -> dict[str, MemberDescriptorType]:
    if "__slots__" not in vars(cls):
        return {}
    return {name: slot for name, slot in vars(cls).items() if type(slot) is MemberDescriptorType}


def hides_state(cls: type) -> bool:
    """Whether `cls` adds room to its base that slots, a __dict__ and weak references do not account for."""
    base = cls.__base__
    if base is None:
        return False
    pointers = len(_slots(cls))
    pointers += cls.__weakrefoffset__ > 0 and not base.__weakrefoffset__
    trailing_dict = cls.__dictoffset__ < 0 and cls.__itemsize__ > 0 and sys.version_info < (3, 12)
    pointers += (cls.__dictoffset__ > 0 or trailing_dict) and not base.__dictoffset__
    return cls.__itemsize__ != base.__itemsize__ or cls.__basicsize__ > base.__basicsize__ + pointers * _POINTER


class Attributes:
    """Reads the state that Python code can see, past any property, __getattr__ or __getstate__."""

    def __init__(self, cls: type, below: type) -> None:
        own = [base for base in cls.__mro__ if base not in below.__mro__]
        self._slots = [item for base in reversed(own) for item in _slots(base).items()]
        self._has_dict = bool(cls.__dictoffset__) and (bool(own) or below is object)
        self._declared = declared_fields(cls)
        members = {name: member for base in reversed(own) for name, member in vars(base).items()}
        self._caches = {name for name, member in members.items() if isinstance(member, functools.cached_property)}

    def of(self, value: object) -> dict[str, object]:
        state = {}
        for name, slot in self._slots:
            try:
                state[name] = slot.__get__(value)
            except AttributeError:
                continue
        if self._has_dict:
            state.update(object.__getattribute__(value, "__dict__"))
        if self._declared is None:
            return state
        # A record is its declared fields. A public attribute beside them is still output; a private one is a cache.
        missing = {name: getattr(value, name) for name in self._declared - state.keys() if hasattr(value, name)}
        return missing | {
            name: item
            for name, item in state.items()
            if name in self._declared or not (name.startswith("_") or name in self._caches)
        }


class Snapshot:
    """An object's attributes, and the members of the lists, dicts and sets among them, to be put back later."""

    def __init__(self, value: object) -> None:
        self._value = value
        cls: type = type(value)
        self._slots = [(slot, _in_slot(slot, value)) for slot in all_slots(cls)]
        state = object.__getattribute__(value, "__dict__") if cls.__dictoffset__ else {}
        held: list[Any] = [state, *state.values(), *[item for _, item in self._slots]]
        self._containers = [(item, item.copy()) for item in held if type(item) in (dict, list, set)]

    def restore(self) -> None:
        for slot, item in self._slots:
            if _in_slot(slot, self._value) is item:
                continue
            if item is _EMPTY:
                slot.__delete__(self._value)
            else:
                slot.__set__(self._value, item)
        for container, saved in self._containers:
            if not _same_members(container, saved):
                container.clear()
                (container.extend if type(container) is list else container.update)(saved)


@functools.lru_cache(maxsize=4096)
def all_slots(cls: type) -> list[MemberDescriptorType]:
    return [slot for base in cls.__mro__ for slot in _slots(base).values()]


def _in_slot(slot: MemberDescriptorType, value: object) -> object:
    try:
        return slot.__get__(value)
    except AttributeError:
        return _EMPTY


def _same_members(now: Any, saved: Any) -> bool:
    if type(now) is set:
        return bool(now == saved)
    same_values = type(now) is list or all(map(is_, now.values(), saved.values()))
    return len(now) == len(saved) and same_values and all(map(is_, now, saved))


def declared_fields(cls: type) -> set[str] | None:
    if "__dataclass_fields__" in vars(cls):
        import dataclasses

        return {field.name for field in dataclasses.fields(cls)}
    if "__attrs_attrs__" in vars(cls):
        return {field.name for field in vars(cls)["__attrs_attrs__"]}
    return None

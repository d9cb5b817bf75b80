"""Freezes an output: what it stores, and what else a caller can read from it."""

from __future__ import annotations

import enum
import functools
import io
import sys
import warnings
import weakref
from collections import defaultdict
from collections.abc import Iterator
from types import FunctionType

from oracle.values import library_outputs
from oracle.values.error_state import state_of
from oracle.values.fingerprint import fingerprint
from oracle.values.freeze import Freezer, read_by_iterating
from oracle.values.layout import Attributes, Snapshot, declared_fields
from oracle.values.members import Members, is_settled
from oracle.values.node import ATOM, CYCLE, OBJECT, OPAQUE, SCALARS, Frozen, Node
from oracle.values.versions import Exact, Revised, amend

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_PROPERTY_DEPTH = 2  # properties can make new objects without end, as a path's parent does
_LONG_CONSTANT = 400  # characters; every instance would repeat a longer class attribute
_FRAMES_A_LEVEL = 12


class OutputFreezer(Freezer):
    """`yielded`, where it is set to a list, receives the items of a value that is an iterator."""

    def __init__(self, **limits: Any) -> None:
        super().__init__(**limits)
        self.yielded: list[object] | None = None
        self._reading: list[type] = []  # the classes whose properties led to the part being frozen
        self._snapshots: dict[int, Snapshot] = {}
        self._silence: warnings.catch_warnings[None] | None = None
        self._constants: dict[type, dict[str, Frozen]] = {}
        self._recursion_limit = sys.getrecursionlimit()

    def whole(self, value: object) -> Any:
        try:
            return super().whole(value)
        finally:
            self._undo_reads()

    def stored(self, value: object) -> Any:
        """The value as `Freezer` sees it."""
        return Freezer(max_depth=self._max_depth, consume=False).whole(value)

    def column(self, value: object) -> Node:
        return library_outputs.column(self, value)

    def _undo_reads(self) -> None:
        """A property may fill a cache or move a counter, in an object that the side goes on using."""
        while self._snapshots:
            self._snapshots.popitem()[1].restore()
        silence, self._silence = self._silence, None
        if silence:
            silence.__exit__(None, None, None)

    def _silence_warnings(self) -> None:
        """It is not the side that reads a deprecated property. This lasts until the reads are undone."""
        if not self._silence:
            self._silence = warnings.catch_warnings()
            self._silence.__enter__()
            warnings.simplefilter("ignore")

    def _object(self, value: object) -> Any:
        cls: type = type(value)
        handler, members = _plan(cls)
        if members is None:
            return handler(self, value) if handler else super()._object(value)
        if id(value) in self._snapshots and not self._reading:
            self._snapshots[id(value)].restore()
        node = handler(self, value) if handler else super()._object(value)
        if type(node) is not Node or node.kind in (OPAQUE, CYCLE):
            return node
        if members.constants:
            amend(node, {name: item for name, item in self._constants_of(cls).items() if name not in node.attrs})
        if members.properties or members.private_caches:
            self._silence_warnings()
            self._add_properties(value, node, members)
        return node

    def as_stored(self, value: object) -> Node:
        """What `Freezer` makes of this object, though with its parts frozen as outputs."""
        node: Node = super()._object(value)
        return node

    def _add_properties(self, value: object, node: Node, members: Members) -> None:
        cls = type(value)
        if cls in self._reading or len(self._reading) >= _PROPERTY_DEPTH:
            # Its properties are not read, so nothing that they could be computed from may be left out.
            cached = {*members.private_caches, *[name for name in members.properties if _is_cached(cls, name)]}
            state = getattr(value, "__dict__", {}) if declared_fields(cls) is not None else {}
            hidden = {name: state[name] for name in state.keys() - node.attrs.keys() - cached}
            amend(node, self.attributes(hidden), sorted(cached & node.attrs.keys()))
            return
        if id(value) not in self._snapshots:
            self._snapshots[id(value)] = Snapshot(value)
        self._reading.append(cls)
        try:
            held = getattr(value, "__dict__", {})
            links = {id(item): name for name, item in held.items() if type(item) is cls and name in node.attrs}
            unread = [name for name in members.properties if name not in node.attrs]
            read = {name: self._read(getattr, value, name, links=links) for name in unread}
            # A private cache says nothing, unless it holds something other than what would be computed.
            caches = [
                name
                for name, compute in members.private_caches.items()
                if name in node.attrs and fingerprint(self._read(compute, value)) == fingerprint(node.attrs[name])
            ]
        finally:
            self._reading.pop()
        amend(node, read, caches)

    def _read(self, getter: Callable[..., Any], *args: object, links: dict[int, str] | None = None) -> Any:
        """Freeze a call's result. `links` names attributes by their id, so that no link repeats the rest of a chain."""
        raised_limit = sys.getrecursionlimit()
        try:
            # Under the limit that freezing runs with, a property that calls itself would overflow the C stack.
            sys.setrecursionlimit(min(raised_limit, self._recursion_limit + _FRAMES_A_LEVEL * len(self._path)))
            result = getter(*args)
        except MemoryError:
            raise
        except (Exception, SystemExit) as error:
            self._end(node := Node(OBJECT, "error"), error)
            return node
        finally:
            sys.setrecursionlimit(raised_limit)
        if type(result) in SCALARS:
            return result
        if links and id(result) in links:
            return Node(ATOM, "attribute", links[id(result)])
        if type(result) is FunctionType and "<" in result.__qualname__:
            return Node(ATOM, "function", "not called")  # a method in all but name
        if type(result).__name__ == "coroutine":
            result.close()
            return Node(ATOM, "coroutine", "not awaited")
        if not self._consume and isinstance(result, Iterator):
            return Node(ATOM, "iterator", "not read")
        return self(result)

    def _end(self, node: Node, error: BaseException) -> None:
        super()._end(node, error)
        if state := state_of(error, messages=self._messages):
            amend(node, {"raises_with": self.attributes(state)})

    def _constants_of(self, cls: type) -> dict[str, Frozen]:
        """The class attributes that are data. One that is a lock or a connection is the class's machinery."""
        if cls not in self._constants:
            found = self._constants[cls] = {}
            for name in _members(cls).constants:
                freezer = Freezer(max_depth=self._max_depth, consume=False)
                frozen = freezer.whole(getattr(cls, name, None))
                if freezer.faithful:
                    found[name] = _shortened(frozen)
        return self._constants[cls]

    def _class(self, cls: Any) -> Node:
        node = self.as_stored(cls)
        if is_settled(cls):
            return node
        described = {
            "bases": [base.__name__ for base in cls.__bases__ if base is not object],
            "members": [(name, member.value) for name, member in cls.__members__.items()]
            if issubclass(cls, enum.Enum)
            else None,
            "fields": getattr(cls, "_fields", None) if issubclass(cls, tuple) else None,
            "defaults": _field_defaults(cls),
            "annotations": _annotations(cls),
        }
        definition = self.attributes({name: part for name, part in described.items() if part})
        return amend(node, self._constants_of(cls) | ({"class": definition} if definition else {}))

    def _default_dict(self, value: defaultdict[object, object]) -> Node:
        node = self.as_stored(value)
        factory = value.default_factory
        if not isinstance(factory, (type, FunctionType)):  # calling a method would change its object
            return amend(node, {"default_factory": getattr(factory, "__qualname__", type(factory).__name__)})
        if type(value) in self._reading:
            return node
        self._reading.append(type(value))
        try:
            return amend(node, {"default": self._read(factory)})
        finally:
            self._reading.pop()

    def _exact(self, value: Exact) -> Node:
        rounded = None if type(value.rounded) is tuple else self.stored(value.rounded)
        return Node(ATOM, type(value).__name__, str(value), version_1=rounded)

    def _weak_reference(self, value: weakref.ref[object]) -> Node:
        return Node(OBJECT, "weakref", self(value()))

    def _enum_member(self, value: object) -> Node:
        node = self.as_stored(value)
        return amend(node, self.attributes({k: v for k, v in _public_state(value).items() if k not in node.attrs}))

    def _iterator(self, value: object) -> Node:
        at_first = _public_state(value)
        node = self.iterator(value)
        if node.kind == OPAQUE:
            return node
        # Its functions and files are how it makes the items, which have been compared.
        state = {k: v for k, v in _public_state(value).items() if not callable(v) and not isinstance(v, io.IOBase)}
        changed = {k: v for k, v in at_first.items() if _scalar(v) not in (None, _scalar(state.get(k)))}
        if changed:
            state["before_iterating"] = changed
        return amend(node, self.attributes({k: v for k, v in state.items() if k not in node.attrs}))

    def _items_of(self, iterator: Iterator[object], node: Node) -> Iterator[object]:
        kept = self.yielded if len(self._path) == 1 else None
        iterator = iter(iterator)
        while True:
            if not self._reading:
                self._undo_reads()
            try:
                item = next(iterator)
            except StopIteration as stop:
                if stop.value is not None:
                    amend(node, {"returns": self(stop.value)})
                return
            if kept is not None:
                kept.append(item)
            yield item


_members: Callable[[type], Members] = functools.lru_cache(maxsize=4096)(Members)


@functools.lru_cache(maxsize=4096)
def _plan(cls: type) -> tuple[Callable[[OutputFreezer, Any], Any] | None, Members | None]:
    """The handler that takes the place of `Freezer`'s, and the members to add. Each is None where there is none."""
    if issubclass(cls, type):
        return OutputFreezer._class, None
    if cls is Revised:
        return lambda freeze, value: Node(OBJECT, "digest", dict(value), version_1=value.earlier), None
    if issubclass(cls, Exact):
        return OutputFreezer._exact, None
    handler = library_outputs.handler_for(cls)
    if issubclass(cls, enum.Enum):
        handler = OutputFreezer._enum_member
    elif issubclass(cls, defaultdict):
        handler = OutputFreezer._default_dict
    elif cls is weakref.ref:
        handler = OutputFreezer._weak_reference
    elif read_by_iterating(cls):
        handler = OutputFreezer._iterator
    members = _members(cls)
    return handler, members if members.properties or members.constants or members.private_caches else None


def computes_nothing(cls: type) -> bool:
    """Whether an instance is frozen without reading a property, so that none of its own code runs."""
    members = _plan(cls)[1]
    return members is None or not (members.properties or members.private_caches)


def has_handler(cls: type) -> bool:
    """Whether an instance is frozen in a way of its own as an output. A pydantic model's way only renames."""
    return _plan(cls)[0] not in (None, library_outputs.model)


@functools.lru_cache(maxsize=4096)
def _attributes(cls: type) -> Attributes:
    return Attributes(cls, object)


def _public_state(value: object) -> dict[str, object]:
    cls: type = type(value)
    return {name: item for name, item in _attributes(cls).of(value).items() if not name.startswith("_")}


def _scalar(value: Any) -> str | None:
    return fingerprint(value) if type(value) in SCALARS else None


def _is_cached(cls: type, name: str) -> bool:
    return isinstance(getattr(cls, name, None), functools.cached_property)


def _annotations(cls: type) -> list[tuple[str, str]]:
    """The public fields that a class declares, each with its type as it would be written, less any module."""
    import re

    declared = {name: hint for base in cls.__mro__[::-1] if not is_settled(base) for name, hint in _hints(base).items()}
    return [
        (name, re.sub(r"[\w<>]+\.(?=[\w<])", "", hint.__name__ if type(hint) is type else str(hint)))
        for name, hint in declared.items()
        if not name.startswith("_")
    ]


def _field_defaults(cls: type) -> dict[str, object]:
    """Those of a named tuple or a pydantic model. A dataclass keeps its own as class attributes."""
    if issubclass(cls, tuple):
        return getattr(cls, "_field_defaults", {})
    fields = cls.model_fields if hasattr(cls, "__pydantic_validator__") and hasattr(cls, "model_fields") else {}
    return {name: field.default for name, field in fields.items() if type(field.default) in SCALARS}


def _hints(cls: type) -> dict[str, object]:
    hints = getattr(cls, "__annotations__", {})
    return hints if type(hints) is dict else {}


def _shortened(frozen: Frozen) -> Frozen:
    text = fingerprint(frozen)
    if len(text) <= _LONG_CONSTANT:
        return frozen
    from hashlib import sha256

    return Node(ATOM, "sha256", sha256(text.encode("ascii", "backslashreplace")).hexdigest())

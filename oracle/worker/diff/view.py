"""Freezes a value as its caller can see it: by public attributes and protocols, and never by private state."""

from __future__ import annotations

import io
import re
import sys
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from contextlib import suppress
from enum import Enum
from functools import lru_cache
from itertools import count
from types import ModuleType
from typing import Any, cast

from oracle.values.error_state import state_of
from oracle.values.freeze import Freezer, has_own_form
from oracle.values.library_outputs import handler_for
from oracle.values.messages import message_of, without_addresses
from oracle.values.node import ATOM, CYCLE, OBJECT, OPAQUE, Frozen, Node
from oracle.values.output import OutputFreezer
from oracle.worker.diff.names import Names, public_class
from oracle.worker.diff.stored import Stored

MOST_ITEMS = 1_000
"""How far an iterator is read at first, since it may be endless."""
CALL_MODULE = "__main__"
"""The module of the classes and functions that a call defines itself."""
ITERATOR, ASYNCHRONOUS = "iterator", "asynchronous iterator"
RAISES = "raises"
"""The attribute that names the error with which an iterator ended, or which a property raised."""
ERROR, RETURN_VALUE = "error()", "return_value()"
"""The attributes that hold the state of the error with which an iterator ended, and what a generator returned."""
INSIDE = "inside()"
"""The attribute that holds the members of a deep object. It counts only where both versions have it, since whether it
is there depends on what each one stores."""
NAME = "__name__"
"""The attribute by which a function is known, where callers can import it."""
TRUTH = "bool()"
"""The attribute of an object that is not true. It is never just new, since every object has a truth."""
CATCHES = "except "
"""Before the name of a class, it makes the attribute which says that the class catches an error."""

_MOST_INNER_ITEMS, _MOST_DEEP_OBJECTS = 50, 200
# Properties can make new objects without end, as a path's parent does, and many repeat all that lies below them.
_DEPTH, _DEPTH_WITHOUT_TEXT = 2, 5
"""An object inside so many others is deep: unless it is stored, it is seen only by its `repr` and `str`. The second
count is for one that has neither."""
_PROTOCOLS: dict[str, Callable[[Any], object]] = {"len": len, "str": str, "repr": repr}
_SCALAR_BASES: dict[type, Callable[[Any], Frozen]] = {
    str: str.__str__,
    int: int.__int__,
    float: float.__float__,
    bytes: lambda value: bytes(memoryview(value)),
}
_WORDING = ("args", "message", "msg")
_FUNCTION = re.compile(r"<(?:function|bound method|built-in method|generator object) [\w.<>]+")


class Viewer(Freezer):
    """A protocol's result is an attribute named as the call, such as "len()". An object's items are its content."""

    def __init__(
        self,
        names: Names,
        places: Mapping[str, str],
        *,
        messages: bool,
        run: Callable[..., Any] = lambda f, *args: f(*args),
        items: int | None = None,
    ) -> None:
        """`places` gives the text that stands for each folder whose path differs between the sides.

        `run` makes each call that may enter the package, such as that of a property. `items` is how far to read
        an iterator, where that is further than at first.
        """
        super().__init__(messages=messages)
        self._names, self._places, self._run = names, places, run
        packages = "|".join(map(re.escape, names.packages))
        self._module = re.compile(rf"\b({packages})(?:\.\w+)*(?=\.\w)")
        self._depth = self._iterator_depth = 0
        self._in_error = False
        self._items = items
        self.left_unread = False
        """True once an iterator may have had more items than were read, or a value more deep objects."""
        self._stored, self._outermost = Stored(), list[object]()
        self._opened: dict[int, object] = {}
        self._deep_objects = 0
        self._in_key = False

    def __call__(self, value: Any) -> Any:
        cls = type(value)
        if cls is int or cls is bool or value is None:
            return value
        if cls is str:
            return self.text(value, prose="<" in value and ("<class '" in value or " at 0x" in value))
        if cls not in (list, tuple, set, frozenset, dict):
            return super().__call__(value)
        if id(value) in self._path:
            return Node(CYCLE, cls.__name__, 0)
        self._path[id(value)] = len(self._path)
        try:
            if cls is dict:
                return self.mapping(value.items())
            return cls(map(self if cls is list or cls is tuple else self._key, value))
        finally:
            del self._path[id(value)]

    def mapping(self, items: Any) -> dict[Any, Any]:
        return {self._key(key): self(item) for key, item in items}

    def _pair(self, pair: tuple[object, object]) -> tuple[Frozen, Frozen]:
        return self._key(pair[0]), self(pair[1])

    def _key(self, value: object) -> Frozen:
        """A key or a set's member is matched as a whole, so it must not depend on what was opened before it."""
        outer, self._in_key = self._in_key, True
        try:
            seen: Frozen = self(value)
        finally:
            self._in_key = outer
        return seen

    def text(self, text: str, *, prose: bool = True) -> str:
        """A text without what tells where the package lies. From `prose`, addresses and modules' names go too."""
        if "/" in text:
            for path, name in self._places.items():
                text = text.replace(path, name)
        return self._module.sub(r"\1", _FUNCTION.sub("<function", without_addresses(text))) if prose else text

    def error(self, error: BaseException) -> Node:
        """What a caller who catches an error can read from it, apart from its wording."""
        bases = [base.__name__ for base in type(error).__mro__[1:] if base.__module__ == "builtins"]
        state: dict[str, Frozen] = {CATCHES + base: True for base in bases[:-2]}
        outer, self._in_error = self._in_error, True
        if self._names.owns(type(error)):
            seen = self._attributes(error)
        else:  # such as an exit status or an errno
            seen = {name: self(item) for name, item in state_of(error, messages=False).items() if hasattr(error, name)}
        self._in_error = outer
        state |= {name: item for name, item in seen.items() if self._messages or not _is_wording(name, item, error)}
        return Node(OBJECT, "error", None, state)

    def ending(self, error: BaseException) -> dict[str, Frozen]:
        """The attributes of an iterator or a coroutine that has ended with an error."""
        return {**self._raised(error), ERROR: self.error(error)}

    def _raised(self, error: BaseException) -> dict[str, str]:
        wording = {"message": self.text(message_of(error))} if self._messages else {}
        return {RAISES: public_class(type(error)).__name__, **wording}

    def _object(self, value: Any) -> Any:
        cls = type(value)
        ours, name = self._names.owns(cls), public_class(cls).__name__
        if isinstance(value, type):
            return Node(ATOM, "class", public_class(value).__name__)
        if isinstance(value, ModuleType):
            return Node(ATOM, "module", self.text(value.__name__))
        if isinstance(value, Enum):
            return Node(OBJECT, name, None, {"name": value.name, "value": self(value.value)})
        if isinstance(value, BaseException):
            # The wording of an error that is given back as a value is part of that value.
            wording = {} if self._in_error else {"str()": self.text(message_of(value))}
            return Node(OBJECT, name, None, self.error(value).attrs | wording)
        if not ours and isinstance(value, (io.StringIO, io.BytesIO)) and not value.closed:
            return Node(OBJECT, name, None, {"getvalue()": self(value.getvalue())})
        named = ours and not cls.__name__.startswith("_")
        if not named and (isinstance(value, Iterator) or hasattr(cls, "__anext__")):
            return self._with_items(Node(OBJECT, ITERATOR if isinstance(value, Iterator) else ASYNCHRONOUS), value)
        if not named and hasattr(cls, "__await__"):
            with suppress(AttributeError):
                value.close()
            return Node(ATOM, "awaitable", "")
        if not named and callable(value):
            # Any callable may stand in for another. What is set on it, such as cache_clear, is public.
            shown = not self._path.keys() - {id(value)} and not cls.__module__.endswith("mock")
            state = self._attributes(value, own_only=True) if shown else {}
            return Node(OBJECT, "callable", None, state | self._known_name(value))
        if not ours and cls.__module__ == CALL_MODULE and self._depth:
            return Node(OBJECT, name)  # a test's own helper, such as a lock that counts how often it is taken
        if not ours and handler_for(cls):
            freezer = OutputFreezer(messages=self._messages)
            frozen = freezer.whole(value)
            self.faithful &= freezer.faithful
            return frozen
        if not ours and has_own_form(cls) and getattr(frozen := super()._object(value), "kind", None) != OPAQUE:
            if isinstance(value, defaultdict):
                frozen.attrs["default_factory"] = self(value.default_factory)
            return frozen
        node = Node(OBJECT, name)
        if (truth := self._read(bool, value)) is not True:
            node.attrs[TRUTH] = truth
        for protocol, function in _PROTOCOLS.items():
            if _defines(cls, f"__{protocol}__") and (protocol != "repr" or named or not ours):
                seen = self._read(function, value)
                node.attrs[f"{protocol}()"] = self.text(seen) if type(seen) is str and protocol == "repr" else seen
        if not self._depth:
            self._outermost.append(value)
        if self._depth < (_DEPTH if node.attrs.keys() & {"repr()", "str()"} else _DEPTH_WITHOUT_TEXT):
            return self._open(node, value)
        if ours and self._opens_anyway(value):
            node.attrs[INSIDE] = self._open(Node(OBJECT, name), value)
        return node

    def _open(self, node: Node, value: object) -> Node:
        self._opened[id(value)] = value
        node.attrs = self._attributes(value) | node.attrs
        return self._with_items(node, value)

    def _opens_anyway(self, value: object) -> bool:
        """Whether a deep object shows something that is stored, and has not been seen yet."""
        if self._in_key or id(value) in self._opened:
            return False
        while self._outermost:
            self._stored.add(self._outermost.pop())
        if not self._stored.shows_more(value):
            return False
        self._deep_objects += 1
        has_room = self._deep_objects <= (self._items or _MOST_DEEP_OBJECTS)
        self.left_unread |= not has_room
        return has_room

    def _known_name(self, function: object) -> dict[str, Frozen]:
        """One that callers can import is not just any callable."""
        name, home = getattr(function, NAME, None), getattr(function, "__module__", None)
        if type(name) is not str or type(home) is not str or name.startswith("_"):
            return {}
        if self._names.covers(home):
            return {NAME: name} if (self._names.of(function) or "").endswith(f".{name}") else {}
        return {NAME: name} if getattr(sys.modules.get(home), "__dict__", {}).get(name) is function else {}

    def _attributes(self, value: object, *, own_only: bool = False) -> dict[str, Frozen]:
        cls: Any = type(value)
        own = (name for name in getattr(value, "__dict__", ()) if not name.startswith("_"))
        self._depth += 1
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # the call did not read a deprecated property; we did
                return {
                    name: self._read(getattr, value, name)
                    for name in sorted({*own, *(() if own_only else _fields(cls))})
                }
        finally:
            self._depth -= 1

    def _read(self, getter: Callable[..., object], *args: object) -> Frozen:
        try:
            seen: Frozen = self(self._run(getter, *args))
        except MemoryError:
            raise
        except Exception as error:
            return Node(OBJECT, "error", None, {**self._raised(error)})
        return seen

    def _most_items(self, cls: type) -> int | None:
        if hasattr(cls, "__len__"):
            return None
        return self._items or (_MOST_INNER_ITEMS if self._iterator_depth else MOST_ITEMS)

    def _with_items(self, node: Node, value: Any) -> Node:
        cls = type(value)
        if base := next((base for base in _SCALAR_BASES if issubclass(cls, base)), None):
            node.content = _SCALAR_BASES[base](value)
            return node
        is_iterator = hasattr(cls, "__next__") or hasattr(cls, "__anext__")
        if not (is_iterator or hasattr(cls, "__iter__")):
            return node
        if is_iterator and (self._depth or self._iterator_depth > _DEPTH_WITHOUT_TEXT):
            return node  # reading it would take its items from the object that holds it
        most = self._most_items(cls)
        is_mapping, items = isinstance(value, Mapping), list[object]()
        returned, raised = None, None
        try:
            returned = self._run(_take, _pairs(value) if is_mapping else self._run(_synchronous, value), most, items)
        except MemoryError:
            raise
        except Exception as error:
            raised = error
        self.left_unread |= len(items) == most
        self._iterator_depth += is_iterator
        self._depth += not is_iterator
        see: Callable[[Any], Any] = self._pair if is_mapping else self._key if isinstance(value, Set) else self
        node.content = seen = list(map(see, items))
        if raised is not None:
            node.attrs.update(self.ending(raised) if is_iterator else self._raised(raised))
        if returned is not None and is_iterator:
            node.attrs[RETURN_VALUE] = self(returned)
        self._depth -= not is_iterator
        self._iterator_depth -= is_iterator
        with suppress(TypeError):  # a key may be seen as a list
            node.content = dict(seen) if is_mapping else set(seen) if isinstance(value, Set) else seen
        return node


def _take(iterator: Iterator[object], most: int | None, items: list[object]) -> object:
    """Add an iterator's items to a list, and give what it returns at its end."""
    try:
        for _ in count() if most is None else range(most):
            items.append(next(iterator))
    except StopIteration as stop:
        return stop.value
    return None


def _pairs(mapping: Mapping[object, object]) -> Iterator[tuple[object, object]]:
    for key in list(mapping):  # a lookup may change the order
        yield key, mapping[key]


@lru_cache(maxsize=1024)
def _fields(cls: type) -> list[str]:
    """The public names of a class, other than its methods, which are compared by calling them."""
    return [name for name in dir(cls) if not name.startswith("_") and not callable(getattr(cls, name, None))]


def _defines(cls: type, method: str) -> bool:
    return any(method in vars(base) for base in cls.__mro__[:-1])


def _is_wording(name: str, seen: Frozen, error: BaseException) -> bool:
    return name in _WORDING or (type(seen) is str and " " in seen and seen in message_of(error))


def _synchronous(iterable: Any) -> Iterator[object]:
    if hasattr(iterable, "__iter__") or not hasattr(iterable, "__anext__"):
        return iter(cast("Iterable[object]", iterable))
    import asyncio

    wait, end = asyncio.new_event_loop().run_until_complete, object()

    def step() -> object:
        try:
            return wait(iterable.__anext__())
        except StopAsyncIteration:
            return end

    return iter(step, end)

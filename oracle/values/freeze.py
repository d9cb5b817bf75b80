"""Turns any object into plain data that says all that it held, or says that it cannot."""

from __future__ import annotations

import copyreg
import functools
import io
from collections.abc import Iterator, Mapping
from itertools import chain, islice

from oracle.adapter import Crashed, Failed, Rejected, Unavailable, Unsupported
from oracle.errors import OracleError
from oracle.values import libraries
from oracle.values import stdlib as standard
from oracle.values.layout import Attributes, hides_state
from oracle.values.messages import message_of, without_addresses
from oracle.values.node import CYCLE, MAX_DEPTH, OBJECT, OPAQUE, SCALARS, SUBCLASS, Node, headroom

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

MAX_ITEMS = 1_000_000
MAX_PARTS = 20_000_000  # stops a small value whose shared parts unfold without end
_LONG = 32
_HANDLERS = standard.HANDLERS | libraries.HANDLERS


class _Endless(BaseException):
    pass


class Unreadable:
    """Stands for a value of another language that could not be brought over. It freezes as opaque."""

    def __init__(self, type: str, why: str) -> None:
        self.type, self.why = type, why


class Freezer:
    """Freezes what one value stores. `faithful` turns false once any part of it had to be left opaque.

    Inputs are stored and identified by this form, so it must not change. Outputs go through `OutputFreezer`.
    """

    def __init__(
        self,
        *,
        max_depth: int = MAX_DEPTH,
        max_items: int = MAX_ITEMS,
        homes: bool = False,
        consume: bool = True,
        messages: bool = False,
    ) -> None:
        self.faithful = True
        self._max_depth = max_depth
        self._max_items = max_items
        self._homes = homes
        self._consume = consume
        self._messages = messages
        self._path: dict[int, int] = {}
        self._parts = 0

    def whole(self, value: object) -> Any:
        try:
            with headroom():
                return self(value)
        except _Endless:
            return self.opaque(value, f"it has more than {MAX_PARTS:,} parts")

    def __call__(self, value: Any) -> Any:
        cls = type(value)
        if cls in SCALARS:
            return value
        path, key = self._path, id(value)
        if key in path:
            return Node(CYCLE, cls.__name__, len(path) - path[key])
        if len(path) >= self._max_depth:
            return self.opaque(value, f"it nests more than {self._max_depth:,} deep; see --max-depth")
        self._parts += 1
        if self._parts > MAX_PARTS:
            raise _Endless
        path[key] = len(path)
        try:
            if cls is list or cls is tuple or cls is set or cls is frozenset:
                if len(value) > _LONG and (frozen := self._long(value)) is not None:
                    return frozen
                return cls([item if type(item) in SCALARS else self(item) for item in value])
            if cls is dict:
                if len(value) > _LONG and (frozen := self._long_dict(value)) is not None:
                    return frozen
                return self.mapping(value.items())
            if cls is Unreadable:
                self.faithful = False
                return Node(OPAQUE, value.type, value.why)
            return self._object(value)
        except MemoryError:
            raise
        except Exception as error:
            return self.opaque(value, f"reading it raised {type(error).__name__}: {error}")
        finally:
            del path[key]

    def _long(self, items: Any) -> Any:
        """A long list, tuple or set, frozen in a quicker way than item by item. None where there is no such way."""
        return type(items)(items) if SCALARS.issuperset(map(type, items)) else None

    def _long_dict(self, value: dict[Any, Any]) -> Any:
        """The same for a long dict."""
        return dict(value) if SCALARS.issuperset(map(type, chain(value, value.values()))) else None

    def mapping(self, items: Any) -> dict[Any, Any]:
        return {
            key if type(key) is str else self(key): item if type(item) in SCALARS else self(item) for key, item in items
        }

    def attributes(self, state: Mapping[str, object]) -> dict[str, Any]:
        return {
            name if type(name) is str else repr(name): item if type(item := state[name]) in SCALARS else self(item)
            for name in sorted(state, key=str)
        }

    def opaque(self, value: object, why: str) -> Node:
        self.faithful = False
        return Node(OPAQUE, type(value).__name__, why)

    def _object(self, value: Any) -> Any:
        cls: type = type(value)
        base, handler, attributes = _plan(cls)
        frozen = handler(self, value)
        if cls is base:
            node = frozen
        elif base is object:
            node = Node(OBJECT, cls.__name__, None, self.attributes(attributes.of(value)))
        elif type(frozen) is Node and frozen.kind == OBJECT:
            node = Node(OBJECT, cls.__name__, frozen.content, self.attributes(attributes.of(value)) | frozen.attrs)
        else:
            state = attributes.of(value)
            if base is tuple and hasattr(cls, "_fields"):
                state["_fields"] = value._fields
            node = Node(SUBCLASS, cls.__name__, frozen, self.attributes(state))
        if self._homes and type(node) is Node:
            node.home = f"{cls.__module__}:{cls.__qualname__}"
        return node

    def iterator(self, value: Any) -> Node:
        if not self._consume:
            return self.opaque(value, "reading an iterator would use it up")
        node = Node(OBJECT, "iterator", [])
        try:
            # One at a time, since an iterator may yield one object again and again, changed.
            for item in islice(self._items_of(value, node), self._max_items + 1):
                node.content.append(self(item))
        except MemoryError:
            raise
        except (Crashed, Unavailable, Unsupported, OracleError) as error:
            return self.opaque(value, f"it ended with {type(error).__name__}: {error}")
        except (Exception, SystemExit) as error:
            self._end(node, error)
        if len(node.content) > self._max_items:
            return self.opaque(value, f"it yields more than {self._max_items:,} items; see --max-items")
        return node

    def _items_of(self, iterator: Iterator[object], node: Node) -> Iterator[object]:
        return iterator

    def _end(self, node: Node, error: BaseException) -> None:
        node.attrs = self._raised(error)

    def _raised(self, error: BaseException) -> dict[str, str]:
        kind = getattr(error, "kind", None) if isinstance(error, (Rejected, Failed)) else None
        described = {"raises": str(kind or type(error).__name__)}
        if self._messages:
            described["message"] = without_addresses(message_of(error))
        return described

    def column(self, value: object) -> Node:
        """A pandas Series, Index or array, as an array."""
        return libraries.column(self, value)

    def native(self, value: object) -> Node:
        """An object of a C class that we do not know. Its own recipe for a copy is the only faithful account."""
        cls = type(value)
        if isinstance(value, Mapping):
            return Node(OBJECT, cls.__name__, self.mapping(value.items()))
        reducer = copyreg.dispatch_table.get(cls)
        try:
            recipe: Any = reducer(value) if reducer else value.__reduce_ex__(2)
        except Exception:
            return self.opaque(value, "its state is hidden in native code")
        if isinstance(recipe, str):
            return Node(OBJECT, cls.__name__, recipe)
        padded: Any = (*recipe, None, None, None)
        maker, args, state, items, pairs = padded[:5]
        parts = {
            "made_by": None if maker is cls else getattr(maker, "__name__", None),
            "owner": getattr(maker, "__self__", None) if hasattr(maker, "__func__") else None,
            "args": tuple(arg for arg in args if arg is not cls),
            "state": state,
            "items": items and list(items),
            "pairs": pairs and list(pairs),
        }
        return Node(OBJECT, cls.__name__, None, self.attributes({k: v for k, v in parts.items() if v is not None}))


def has_own_form(cls: type) -> bool:
    """Whether we know how to read the state of this class, or of one that it derives from."""
    base, handler, _ = _plan(cls)
    return base is not object and handler is not Freezer.native


def built_on(cls: type) -> type:
    """The class that holds whatever state of `cls` is not in attributes, such as `object` or `tuple`."""
    return _plan(cls)[0]


def read_by_iterating(cls: type) -> bool:
    """Whether freezing a value of this class uses it up."""
    return _plan(cls)[1] is Freezer.iterator


@functools.lru_cache(maxsize=4096)
def _plan(cls: type) -> tuple[type, Callable[[Freezer, Any], Any], Attributes]:
    """The class whose handler covers the hidden state of `cls`, that handler, and a reader for the state above it."""
    whole = standard.whole_handler(cls) or libraries.whole_handler(cls)
    if whole is None and issubclass(cls, Iterator) and not issubclass(cls, io.IOBase):
        whole = Freezer.iterator
    if whole is not None:
        return cls, whole, Attributes(cls, cls)
    base: Any = cls
    while True:
        # Libraries move classes between their own modules, so most are listed under the top-level package.
        module = str(base.__module__)
        handler = _HANDLERS.get(f"{module}.{base.__name__}") or _HANDLERS.get(f"{module.split('.')[0]}.{base.__name__}")
        if handler is None and hides_state(base):
            handler = Freezer.native
        if handler is not None:
            return base, handler, Attributes(cls, base)
        base = base.__base__

"""The form of a frozen value.

Built-in scalars and containers of exactly these types stand for themselves. Everything else becomes a `Node`.
"""

from __future__ import annotations

import math
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence, Set
    from typing import Any, TypeAlias

    from oracle.values.packed import Packed

    Scalar: TypeAlias = bool | int | float | str | bytes | None
    Members: TypeAlias = "Sequence[Frozen] | Set[Frozen] | Mapping[Frozen, Frozen] | Mapping[str, Frozen]"
    Frozen: TypeAlias = "Scalar | bytearray | Node | Members"
else:
    Frozen = object  # only type checkers need more, and importing typing would slow every worker's start

SCALARS = frozenset({type(None), bool, int, float, str, bytes})

OBJECT = "object"  # state in `attrs`, and in `content` where it holds items too
SUBCLASS = "subclass"  # `content` is the value as its built-in base
ORDERED = "ordered"  # `content` is a dict whose order counts
ATOM = "atom"  # `content` is text that says all: a Decimal, a date, a path
ARRAY = "array"  # `content` is nested lists, or the raw bytes of a dtype that is `held_raw`
IMAGE = "image"  # `content` is the raw pixels
CYCLE = "cycle"  # `content` says how many levels up the value holds itself
OPAQUE = "opaque"  # `content` says why it could not be frozen; it equals nothing

_ARRAY_CODES = {
    "bool": "?", "float32": "f", "float64": "d",
    "int8": "b", "int16": "h", "int32": "i", "int64": "q",
    "uint8": "B", "uint16": "H", "uint32": "I", "uint64": "Q",
}  # fmt: skip

MAX_DEPTH = 5_000


class Node:
    """A frozen object. It hashes by identity, so two keys that Python tells apart never merge."""

    __slots__ = ("attrs", "content", "home", "kind", "packed", "type", "version_1")

    def __init__(
        self,
        kind: str,
        type: str,
        content: Any = None,
        attrs: dict[str, Any] | None = None,
        home: str | None = None,
        version_1: Any = None,
    ) -> None:
        self.kind = kind
        self.type = type
        self.content = content
        self.attrs = attrs or {}
        self.home = home  # "module:qualname", kept only for inputs, which must thaw
        self.version_1 = version_1  # never compared or stored; see `versions.py`
        self.packed: Packed | None = None  # a long column's cells as buffers; see `packed_column`

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name != "content":
                raise AttributeError(name)
            self.content = self.packed.cells()
            return self.content

    def __reduce__(self) -> tuple[object, tuple[object, ...]]:
        if self.packed is not None:
            return packed_column, (self.type, self.packed, self.attrs, self.version_1)
        fields = (self.kind, self.type, self.content, self.attrs, self.home)
        return Node, fields if self.version_1 is None else (*fields, self.version_1)


def packed_column(type: str, packed: Packed, attrs: dict[str, Any], version_1: Frozen = None) -> Node:
    """An array whose `content` is made only if something reads it. It is then the list that it would have been."""
    node = Node(ARRAY, type, None, attrs, version_1=version_1)
    node.packed = packed
    del node.content
    return node


class Deferred:
    """Unpickles as the result of a call."""

    def __init__(self, function: object, *args: object) -> None:
        self._call = (function, args)

    def __reduce__(self) -> tuple[object, ...]:
        return self._call


def type_name(value: Frozen) -> str:
    return value.type if type(value) is Node else type(value).__name__


def held_raw(dtype: str) -> bool:
    """Whether an array of this dtype is frozen as its bytes."""
    return (
        dtype in _ARRAY_CODES or dtype in ("complex64", "complex128") or dtype.startswith(("datetime64", "timedelta64"))
    )


def elements(array: Node) -> Any:
    """An array's data as nested lists."""
    if type(array.content) is not bytes or not array.attrs["shape"]:
        return array.content
    return _decoded(array.content, array.attrs["dtype"], array.attrs["shape"])


def element(array: Node, place: int) -> tuple[list[int], Frozen]:
    """The indexes and the value of one element of an array that holds raw bytes."""
    width, indexes = len(array.content) // math.prod(array.attrs["shape"]), []
    [value] = _decoded(array.content[place * width : (place + 1) * width], array.attrs["dtype"], (1,))
    for length in reversed(array.attrs["shape"]):
        place, index = divmod(place, length)
        indexes.append(index)
    return indexes[::-1], value


def _decoded(content: bytes, dtype: str, shape: tuple[int, ...]) -> Any:
    if dtype in _ARRAY_CODES:
        return memoryview(content).cast(_ARRAY_CODES[dtype], shape).tolist()  # type: ignore[call-overload]
    # Every process that holds such an array has numpy: the worker that froze it, and oracle's own.
    numpy = __import__("numpy")
    array = numpy.frombuffer(content, dtype).reshape(shape)
    return (numpy.frompyfunc(_complex, 1, 1)(array) if array.dtype.kind == "c" else array.astype(str)).tolist()


def _complex(value: complex) -> Node:
    return Node(OBJECT, "complex", None, {"real": value.real, "imag": value.imag})


def children(value: Frozen) -> list[Frozen]:
    if type(value) is Node:
        return [value.content, *value.attrs.values()]
    if type(value) is dict:
        return [*value, *value.values()]
    return list(value) if isinstance(value, (list, tuple, set, frozenset)) else []


class headroom:
    """Lets our own code recurse through a deep value. A side's code never runs under it: the limit is behaviour."""

    depth = MAX_DEPTH

    def __enter__(self) -> None:
        self._limit = sys.getrecursionlimit()
        # From 3.12 the C stack has a guard of its own, and pickle carries plain data of nearly any depth.
        sys.setrecursionlimit(self._limit + max(12 * self.depth, 1_000_000 if sys.version_info >= (3, 12) else 0))

    def __exit__(self, *_: object) -> None:
        sys.setrecursionlimit(self._limit)

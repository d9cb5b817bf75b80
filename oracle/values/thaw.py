"""Builds a live input again from its frozen form. It calls no code that the stored data names, beyond importing it."""

from __future__ import annotations

import enum
import importlib
import re
import sys

from oracle.values.frames import rebuild
from oracle.values.node import ARRAY, ATOM, OBJECT, ORDERED, SUBCLASS, Frozen, Node, headroom

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_BASES = (int, float, str, bytes, tuple, frozenset, bytearray, list, set, dict)

# The classes that may be called, with the arguments that rebuild an instance.
_CONSTRUCTORS: dict[str, Callable[[Any, Any, dict[str, Any]], Any]] = {
    "array:array": lambda cls, content, attrs: cls(attrs["typecode"], content),
    "builtins:complex": lambda cls, content, attrs: cls(**attrs),
    "builtins:memoryview": lambda cls, content, attrs: cls(content),
    "builtins:range": lambda cls, content, attrs: cls(attrs["start"], attrs["stop"], attrs["step"]),
    "builtins:slice": lambda cls, content, attrs: cls(attrs["start"], attrs["stop"], attrs["step"]),
    "collections:deque": lambda cls, content, attrs: cls(content, **attrs),
    "datetime:date": lambda cls, content, attrs: cls.fromisoformat(content),
    "datetime:datetime": lambda cls, content, attrs: cls.fromisoformat(content).replace(**attrs),
    "datetime:time": lambda cls, content, attrs: cls.fromisoformat(content).replace(**attrs),
    "datetime:timedelta": lambda cls, content, attrs: cls(**attrs),
    "fractions:Fraction": lambda cls, content, attrs: cls(**attrs),
    "re:Pattern": lambda cls, content, attrs: re.compile(**attrs),
    "_io:BytesIO": lambda cls, content, attrs: cls(content),
    "_io:StringIO": lambda cls, content, attrs: cls(content),
}
_FROM_TEXT = ("decimal", "pathlib", "uuid", "zoneinfo", "pandas")


def thaw(frozen: Frozen) -> Any:
    with headroom():
        return _thaw(frozen)


def _thaw(frozen: Any) -> Any:
    kind = type(frozen)
    if kind in (list, tuple, set, frozenset):
        return kind([_thaw(item) for item in frozen])
    if kind is dict:
        return {_thaw(key): _thaw(item) for key, item in frozen.items()}
    if kind is not Node:
        return frozen
    if frozen.home and (frame := rebuild(frozen, _thaw)) is not None:
        return frame
    if frozen.kind == ARRAY:
        numpy = importlib.import_module("numpy")
        dtype, shape = frozen.attrs["dtype"], frozen.attrs["shape"]
        if type(frozen.content) is bytes and shape:
            return numpy.frombuffer(bytearray(frozen.content), dtype).reshape(shape)
        return numpy.array(_thaw(frozen.content), dtype).reshape(shape)
    if frozen.home is None:
        raise TypeError(f"a {frozen.type} cannot be rebuilt")
    return _instance(frozen, _find(frozen.home), _thaw(frozen.content), _thaw(frozen.attrs))


def _find(home: str) -> type:
    module, _, qualname = home.partition(":")
    found: object = importlib.import_module(module)
    for name in qualname.split("."):
        found = getattr(found, name)
    if not isinstance(found, type):
        raise TypeError(f"{home} is not a class")
    return found


def _instance(node: Node, cls: Any, content: Any, attrs: dict[str, Any]) -> Any:
    package = cls.__module__.partition(".")[0]
    if node.home in _CONSTRUCTORS:
        return _CONSTRUCTORS[node.home](cls, content, attrs)
    if issubclass(cls, enum.Enum):
        return cls(attrs.get("value", content))
    if package == "numpy" and issubclass(cls, sys.modules["numpy"].generic):
        return cls(content)
    if (
        node.kind == ATOM
        and package in _FROM_TEXT
        and cls.__name__.endswith(("Decimal", "Path", "UUID", "Info", "stamp"))
    ):
        return cls(content)
    if node.kind in (SUBCLASS, ORDERED) and type(content) in _BASES:
        value = _subclass(cls, content)
        attrs.pop("_fields", None)
    elif node.kind == OBJECT and content is None:
        value = cls.__new__(cls) if package == "types" else object.__new__(cls)
    else:
        raise TypeError(f"a {node.type} cannot be rebuilt")
    for name, item in attrs.items():
        object.__setattr__(value, name, item)
    return value


def _subclass(cls: Any, content: Any) -> Any:
    base: Any = next(base for base in cls.__mro__ if base in _BASES or base.__name__ == "OrderedDict")
    value = base.__new__(cls, content)
    if base.__hash__ is None:  # a mutable base takes its items in __init__
        base.__init__(value, content)
    return value

"""How the standard library's classes freeze. They are known by name, so that none has to be imported."""

from __future__ import annotations

import enum
import sys
from types import MemberDescriptorType, ModuleType

from oracle.values.node import ATOM, OBJECT, ORDERED, SUBCLASS, Frozen, Node

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from oracle.values.freeze import Freezer

    Handler = Callable[[Freezer, Any], Any]


def whole_handler(cls: type) -> Handler | None:
    """The handler of a family whose members it covers whole, their attributes included."""
    if issubclass(cls, enum.Enum):
        return _member
    if issubclass(cls, BaseException):
        return _exception
    if issubclass(cls, type):
        return lambda freeze, value: Node(ATOM, "type", value.__qualname__)
    return HANDLERS["itertools.count"] if cls.__module__ == "itertools" and cls.__name__ == "count" else None


def _member(freeze: Freezer, value: enum.Enum) -> Node:
    name = type(value).__name__
    if issubclass(type(value), (int, str, float, bytes)):
        return Node(SUBCLASS, name, freeze(value._value_), {"name": value._name_})
    return Node(OBJECT, name, None, {"name": value._name_, "value": freeze(value._value_)})


def _exception(freeze: Freezer, value: BaseException) -> Node:
    state = {**vars(value), "args": value.args, "__cause__": value.__cause__}
    for base in type(value).__mro__:
        for name, member in vars(base).items():
            # The object of an AttributeError is whatever lacked the attribute, which is no part of the error.
            if type(member) is MemberDescriptorType and not name.startswith("__") and name != "obj":
                state[name] = getattr(value, name, None)
    kept = {name: item for name, item in state.items() if item is not None or name in vars(value)}
    return Node(OBJECT, type(value).__name__, None, freeze.attributes(kept))


def _function(freeze: Freezer, value: Any) -> Node:
    owner = getattr(value, "__self__", None)
    if owner is not None and not isinstance(owner, ModuleType):
        return Node(OBJECT, "method", value.__qualname__, {"__self__": freeze(owner)})
    if "<" in value.__qualname__ or getattr(value, "__closure__", None):
        return freeze.opaque(value, "what a lambda or closure does cannot be compared")
    return Node(ATOM, "function", f"{getattr(value, '__module__', None)}:{value.__qualname__}")


def _moment(name: str) -> Handler:
    def handler(freeze: Freezer, value: Any) -> Node:
        base = getattr(sys.modules["datetime"], name)
        node = Node(ATOM, name, base.isoformat(value))
        if name != "date" and (value.fold or value.tzinfo) and base.utcoffset(value) is None:
            # With no offset to show which moment is meant, the fold and the zone itself have to.
            node.attrs = freeze.attributes(
                {key: getattr(value, key) for key in ("fold", "tzinfo") if getattr(value, key)}
            )
        return node

    return handler


def _atom(name: str, text: Callable[[Any], str] = str) -> Handler:
    return lambda freeze, value: Node(ATOM, name, text(value))


def _fields(name: str, *fields: str) -> Handler:
    return lambda freeze, value: Node(OBJECT, name, None, {field: freeze(getattr(value, field)) for field in fields})


def _holding(name: str, content: Callable[[Any], Any], *fields: str) -> Handler:
    def handler(freeze: Freezer, value: object) -> Node:
        return Node(OBJECT, name, freeze(content(value)), _fields(name, *fields)(freeze, value).attrs)

    return handler


def _buffer(name: str) -> Handler:
    return lambda freeze, value: Node(OBJECT, name, value.getvalue(), {"position": value.tell()})


def _path(freeze: Freezer, value: object) -> Node:
    return Node(ATOM, type(value).__name__, str(value))


def _dict(freeze: Freezer, value: dict[object, object]) -> dict[Frozen, Frozen]:
    return freeze.mapping(dict.items(value))


def _items(base: Any) -> Handler:
    return lambda freeze, value: base([freeze(item) for item in base.__iter__(value)])


def _default_dict(freeze: Freezer, value: dict[object, object]) -> Node:
    return Node(SUBCLASS, "defaultdict", _dict(freeze, value))


def _decimal(value: object) -> str:
    return str(sys.modules["decimal"].Context(capitals=1).to_sci_string(value))


HANDLERS: dict[str, Handler] = {
    "builtins.object": lambda freeze, value: (
        freeze.opaque(value, "a bare object() has nothing but its identity") if type(value) is object else None
    ),
    "builtins.int": lambda freeze, value: int.__int__(value),
    "builtins.float": lambda freeze, value: float.__float__(value),
    "builtins.str": lambda freeze, value: str.__str__(value),
    "builtins.bytes": lambda freeze, value: bytes(memoryview(value)),
    "builtins.bytearray": lambda freeze, value: bytearray(memoryview(value)),
    "builtins.list": _items(list),
    "builtins.tuple": _items(tuple),
    "builtins.set": _items(set),
    "builtins.frozenset": _items(frozenset),
    "builtins.dict": _dict,
    "builtins.complex": _fields("complex", "real", "imag"),
    "builtins.range": _fields("range", "start", "stop", "step"),
    "builtins.slice": _fields("slice", "start", "stop", "step"),
    "builtins.memoryview": _holding("memoryview", bytes, "format", "shape"),
    "builtins.dict_keys": _holding("dict_keys", set),
    "builtins.dict_items": _holding("dict_items", dict),
    "builtins.dict_values": _holding("dict_values", list),
    "builtins.odict_keys": _holding("odict_keys", list),
    "builtins.odict_items": _holding("odict_items", list),
    "builtins.odict_values": _holding("odict_values", list),
    "builtins.function": _function,
    "builtins.method": _function,
    "builtins.builtin_function_or_method": _function,
    "builtins.module": _atom("module", lambda value: value.__name__),
    "array.array": _holding("array", list, "typecode"),
    "collections.OrderedDict": lambda freeze, value: Node(ORDERED, "OrderedDict", freeze.mapping(value.items())),
    "collections.defaultdict": _default_dict,
    "collections.deque": _holding("deque", list, "maxlen"),
    "datetime.date": _moment("date"),
    "datetime.datetime": _moment("datetime"),
    "datetime.time": _moment("time"),
    "datetime.timedelta": _fields("timedelta", "days", "seconds", "microseconds"),
    "decimal.Decimal": _atom("Decimal", _decimal),
    "fractions.Fraction": _fields("Fraction", "numerator", "denominator"),
    "itertools.count": _atom("count", repr),
    "pathlib.PurePosixPath": _path,
    "pathlib.PureWindowsPath": _path,
    "pathlib.Path": _path,
    "pathlib.PosixPath": _path,
    "re.Match": _fields("Match", "re", "string", "regs", "pos", "endpos"),
    "re.Pattern": _fields("Pattern", "pattern", "flags"),
    "types.SimpleNamespace": lambda freeze, value: Node(
        OBJECT, "SimpleNamespace", None, freeze.attributes(vars(value))
    ),
    "uuid.UUID": _atom("UUID"),
    "xml.etree.ElementTree.Element": _holding("Element", list, "tag", "attrib", "text", "tail"),
    "zoneinfo.ZoneInfo": lambda freeze, value: (
        Node(ATOM, "ZoneInfo", value.key) if value.key else freeze.opaque(value, "it was read from a file")
    ),
    "_io.BytesIO": _buffer("BytesIO"),
    "_io.StringIO": _buffer("StringIO"),
}

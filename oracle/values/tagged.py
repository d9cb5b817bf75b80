"""Frozen values as JSON, without loss. What JSON cannot say is an object with one key that starts with "$"."""

from __future__ import annotations

import base64
import math
import re

from oracle.values.fingerprint import fingerprint
from oracle.values.node import SCALARS, Frozen, Node, headroom
from oracle.values.stored_names import live_home, stored_home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SURROGATE = re.compile("([\ud800-\udfff])")
_CONTAINERS = {"$tuple": tuple, "$set": set, "$frozenset": frozenset}
_SAFE_INT = 2**53  # JavaScript rounds what lies beyond
_DECIMAL_BITS = 2000  # Python may refuse to read or write a longer int in decimal
_LAYER_DEPTH = 60  # JSON libraries recurse, so deeper parts are lifted out into a list


def to_tagged(frozen: Frozen) -> Any:
    parts: list[object] = []
    with headroom():
        root = _encode(frozen, 1, parts)
    return {"$parts": [*parts, root]} if parts else root


def from_tagged(data: object) -> Any:
    """The frozen value. Raises ValueError where the data is malformed."""
    parts: list[Any] = []
    try:
        for part in data["$parts"] if type(data) is dict and "$parts" in data else [data]:
            parts.append(_decode(part, parts))
        return parts[-1]
    except (TypeError, LookupError, AttributeError, OverflowError) as error:
        raise ValueError(f"malformed tagged value: {error}") from None


def _encode(value: Any, depth: int, parts: list[object]) -> object:
    def inner(item: Frozen) -> object:
        return _encode(item, depth + 1, parts)

    kind = type(value)
    if value is None or kind is bool:
        return value
    if kind is int:
        if abs(value) <= _SAFE_INT:
            return value
        return {"$int": str(value) if value.bit_length() < _DECIMAL_BITS else hex(value)}
    if kind is float:
        return value if math.isfinite(value) else {"$float": repr(value)}
    if kind is str:
        pieces = _SURROGATE.split(value)
        return value if len(pieces) == 1 else {"$str": [ord(p) if i % 2 else p for i, p in enumerate(pieces) if p]}
    if kind is bytes:
        try:
            return {"$utf8": value.decode()}
        except UnicodeDecodeError:
            return {"$bytes": base64.b64encode(value).decode()}
    if kind is bytearray:
        return {"$bytearray": inner(bytes(value))}
    if depth > _LAYER_DEPTH:
        parts.append(_encode(value, 1, parts))
        return {"$part": len(parts) - 1}
    if kind is list:
        return [inner(item) for item in value]
    if kind is dict:
        if all(type(key) is str and key[:1] != "$" and not _SURROGATE.search(key) for key in value):
            return {key: inner(item) for key, item in value.items()}
        return {"$dict": [[inner(key), inner(item)] for key, item in value.items()]}
    if kind is Node:
        home = stored_home(value.home)
        fields = {"kind": value.kind, "type": value.type, "home": home, "content": inner(value.content)}
        fields["attrs"] = inner(value.attrs) if value.attrs else None
        return {"$object": {name: field for name, field in fields.items() if field is not None}}
    return {f"${kind.__name__}": [inner(item) for item in (value if kind is tuple else sorted(value, key=fingerprint))]}


def _decode(data: object, parts: list[Any]) -> Any:
    if type(data) is list:
        return [item if type(item) in SCALARS else _decode(item, parts) for item in data]
    if type(data) is not dict:
        return data
    if "$" not in [key[:1] for key in data]:
        return {key: item if type(item) in SCALARS else _decode(item, parts) for key, item in data.items()}
    [(tag, body)] = data.items()
    return _decode_tag(tag, body, parts)


def _decode_tag(tag: str, body: Any, parts: list[Any]) -> Any:
    def inner(item: object) -> Any:
        return _decode(item, parts)

    if tag in _CONTAINERS:
        return _CONTAINERS[tag]([inner(item) for item in body])
    if tag == "$dict":
        return {inner(key): inner(item) for key, item in body}
    if tag == "$object":
        home = live_home(body.get("home"))
        return Node(body["kind"], body["type"], inner(body.get("content")), inner(body.get("attrs")), home)
    if tag == "$part":
        return parts[body]
    if tag == "$bytearray":
        return bytearray(inner(body))
    if tag == "$str":
        return "".join(piece if type(piece) is str else chr(piece) for piece in body)
    if tag == "$utf8":
        return body.encode()
    if tag == "$bytes":
        return base64.b64decode(body, validate=True)
    if tag == "$int":
        return int(body, 0)
    if tag == "$float":
        return float(body)
    raise ValueError(f"unknown tag {tag!r}")

"""Frozen values as text for people. Plain data reads as its repr, with sets sorted so that reports are stable."""

from __future__ import annotations

from collections.abc import Iterable

from oracle.values.fingerprint import fingerprint
from oracle.values.node import ARRAY, ATOM, CYCLE, IMAGE, OBJECT, OPAQUE, Frozen, Node, elements, headroom

_USUAL_DTYPES = (
    "int64",
    "float64",
    "bool",
    "str",
    "object",
    "Int64",
    "Float64",
    "Boolean",
    "String",
    "double",
    "string",
)
_LINE = 72
_MAX_INDENT = 40
_DECIMAL_BITS = 14_000  # Python refuses to write a longer int in decimal


class _Full(Exception):
    pass


def render(value: Frozen, limit: int | None = None) -> str:
    """One line, cut short with an ellipsis past `limit` characters."""
    return _Writer(limit, pretty=False).text(value)


def render_input(value: Frozen, limit: int | None = None) -> str:
    """As `render`, but a table is only its columns' cells, its less usual dtypes, and an index that says something."""
    return _InputWriter(limit, pretty=False).text(value)


def lay_out(value: Frozen, limit: int | None = None) -> str:
    """One member a line, with keys sorted, so that a line diff shows only what differs."""
    return _Writer(limit, pretty=True).text(value)


class _Writer:
    def __init__(self, limit: int | None, *, pretty: bool) -> None:
        self._limit = limit
        self._pretty = pretty
        self._pieces: list[str] = []
        self._size = 0

    def text(self, value: Frozen) -> str:
        try:
            with headroom():
                self._value(value, 0)
        except _Full:
            return "".join(self._pieces)[: self._limit] + "…"
        return "".join(self._pieces)

    def _write(self, piece: str) -> None:
        self._pieces.append(piece)
        self._size += len(piece)
        if self._limit is not None and self._size > self._limit:
            raise _Full

    def _value(self, value: Frozen, depth: int) -> None:
        if type(value) is Node:
            self._node(value, depth)
        elif type(value) is dict:
            items = sorted(value.items(), key=lambda item: _order(item[0])) if self._pretty else value.items()
            self._members(value, "{", ((f"{render(key, self._limit)}: ", item) for key, item in items), "}", depth)
        elif type(value) is list or type(value) is tuple:
            ends = ("[", "]") if type(value) is list else ("(", ",)" if len(value) == 1 else ")")
            self._members(value, ends[0], (("", item) for item in value), ends[1], depth)
        elif (type(value) is set or type(value) is frozenset) and value:
            ends = ("{", "}") if type(value) is set else ("frozenset({", "})")
            self._members(value, ends[0], (("", item) for item in sorted(value, key=_order)), ends[1], depth)
        elif type(value) is int and value.bit_length() > _DECIMAL_BITS:
            self._write(hex(value))
        else:
            self._write(repr(value[: self._limit] if type(value) is str or type(value) is bytes else value))

    def _node(self, node: Node, depth: int) -> None:
        if node.kind == OPAQUE:
            self._write(f"<{node.type}: {node.content}>")
        elif node.kind == CYCLE:
            self._write(f"<the {node.type} {node.content} up>")
        elif node.kind == IMAGE:
            mode, width, height = node.attrs["frames"][0]
            self._write(f"<{mode} image, {width}x{height}>")
        else:
            content = elements(node) if node.kind == ARRAY else node.content
            attrs = dict(node.attrs)
            if "_fields" in attrs and type(content) is tuple:
                attrs = dict(zip(attrs.pop("_fields"), content)) | attrs
                content = None
            members = [] if content is None and node.kind != ATOM else [("", content)]
            members += [(f"{name}=", item) for name, item in attrs.items()]
            self._members(node, f"{node.type}(", members, ")", depth)

    def _members(self, whole: Frozen, start: str, members: Iterable[tuple[str, Frozen]], end: str, depth: int) -> None:
        spread = self._pretty and depth < _MAX_INDENT and len(render(whole, _LINE)) > _LINE
        self._write(start)
        for position, (label, item) in enumerate(members):
            self._write(f"\n{'  ' * (depth + 1)}{label}" if spread else f"{', ' if position else ''}{label}")
            self._value(item, depth + 1)
            if spread:
                self._write(",")
        self._write(f"\n{'  ' * depth}{end.lstrip(',')}" if spread else end)


class _InputWriter(_Writer):
    def _node(self, node: Node, depth: int) -> None:
        if node.type in ("DataFrame", "Table") and type(node.content) is dict and "columns" in node.attrs:
            members: list[tuple[str, Frozen]] = [("", {name: _column(each) for name, each in node.content.items()})]
            if type(index := node.attrs.get("index")) is Node and not _only_counts(index):
                members.append(("index=", _column(index.content, index.attrs.get("names", [None]))))
            self._members(node, f"{node.type}(", members, ")", depth)
        elif node.type in ("NAType", "NaTType"):
            self._write(node.type.removesuffix("Type"))
        else:
            super()._node(node, depth)


def _only_counts(index: Node) -> bool:
    labels = _column(index.content)
    return index.attrs.get("names") == [None] and type(labels) is list and labels == list(range(len(labels)))


def _column(array: Frozen, names: list[Frozen] | None = None) -> Frozen:
    if type(array) is not Node or array.kind != ARRAY:
        return array
    attrs: dict[str, Frozen] = {} if names in (None, [None]) else {"names": names}
    cells = elements(array)
    if array.attrs["dtype"] not in _USUAL_DTYPES or not cells:
        attrs["dtype"] = array.attrs["dtype"]
    return Node(OBJECT, "array", cells, attrs) if attrs else cells


def _order(value: Frozen) -> tuple[int, float | str]:
    if (type(value) is int or type(value) is float) and value == value:
        return 0, value
    return (1, value) if type(value) is str else (2, fingerprint(value))

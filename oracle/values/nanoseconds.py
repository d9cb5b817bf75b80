"""Reads the cells of polars and Arrow columns that hold nanoseconds, since Python's own times stop at microseconds.

Such a time is read as a count or a text. At the top of a column, the column's dtype says what that means. Inside a
list or a struct it gets a type of its own, so that it never passes for an int or a str.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeAlias

    from oracle.values.freeze import Freezer
    from oracle.values.node import Frozen

    Layout: TypeAlias = "str | list[Layout] | tuple[Layout, Layout] | dict[str, Layout] | None"
    """Where the times lie in a cell: a container like the cell's own, with each time's dtype in its place."""


class Nanoseconds:
    """A time inside a cell: its count or its text, and the dtype that says what that means."""

    def __init__(self, written: object, dtype: str) -> None:
        self.written, self.dtype = str(written), dtype


def _marked(cell: Any, layout: Layout) -> object:
    if cell is None or layout is None:
        return cell
    if isinstance(layout, str):
        return Nanoseconds(cell, layout)
    if isinstance(layout, dict):
        return {name: _marked(item, layout[name]) for name, item in cell.items()}
    if isinstance(layout, tuple):
        return tuple(map(_marked, cell, layout))
    return [_marked(item, layout[0]) for item in cell]


def _cells(freeze: Freezer, cells: list[object], layout: Layout) -> Frozen:
    frozen: Frozen = freeze(cells if layout is None or isinstance(layout, str) else _marked(cells, [layout]))
    return frozen


def polars_cells(freeze: Freezer, series: Any) -> Frozen:
    readable, layout = _polars_readable(series.dtype)
    return _cells(freeze, series.cast(readable).to_list(), layout)


def _polars_readable(dtype: Any) -> tuple[Any, Layout]:
    polars = sys.modules["polars"]
    if isinstance(dtype, polars.Struct):
        fields = {field.name: _polars_readable(field.dtype) for field in dtype.fields}
        readable = polars.Struct({name: inner for name, (inner, _) in fields.items()})
        return readable, {name: layout for name, (_, layout) in fields.items()}
    if isinstance(dtype, (polars.List, polars.Array)):
        inner, layout = _polars_readable(dtype.inner)
        return polars.List(inner) if isinstance(dtype, polars.List) else polars.Array(inner, dtype.size), [layout]
    if isinstance(dtype, polars.Time) or getattr(dtype, "time_unit", None) == "ns":
        return polars.Int64, str(dtype)
    return dtype, None


def arrow_cells(freeze: Freezer, array: Any) -> Frozen:
    readable, layout = arrow_readable(array.type)
    if _has_nanoseconds(readable):
        return freeze.opaque(array, f"the nanoseconds in {array.type} cannot be read")
    return _cells(freeze, (array if readable == array.type else array.cast(readable)).to_pylist(), layout)


def _has_nanoseconds(dtype: object) -> bool:
    return any(f"{name}[ns" in str(dtype) for name in ("time64", "timestamp", "duration"))


def arrow_readable(dtype: Any) -> tuple[Any, Layout]:
    """The type with its finest times as text and its finest durations as integers, and where those lie."""
    arrow = sys.modules["pyarrow"]
    if not _has_nanoseconds(dtype):
        return dtype, None
    if arrow.types.is_struct(dtype):
        fields = [(field, *arrow_readable(field.type)) for field in dtype]
        readable = arrow.struct([field.with_type(inner) for field, inner, _ in fields])
        return readable, {field.name: layout for field, _, layout in fields}
    if arrow.types.is_map(dtype):
        (key, in_key), (item, in_item) = arrow_readable(dtype.key_type), arrow_readable(dtype.item_type)
        return arrow.map_(key, item), [(in_key, in_item)]
    if hasattr(dtype, "value_type"):
        inner, layout = arrow_readable(dtype.value_type)
        return (inner, layout) if arrow.types.is_dictionary(dtype) else (arrow.large_list(inner), [layout])
    if not arrow.types.is_temporal(dtype):
        return dtype, None
    return arrow.int64() if arrow.types.is_duration(dtype) else arrow.string(), str(dtype)

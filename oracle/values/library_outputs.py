"""Libraries' values whose stored state says too little about them, or too much, to compare them as outputs."""

from __future__ import annotations

import sys

from oracle.values import libraries, packed
from oracle.values.nanoseconds import Nanoseconds, arrow_cells, polars_cells
from oracle.values.node import ARRAY, ATOM, OBJECT, Frozen, Node, packed_column
from oracle.values.versions import amend

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from logging import Logger
    from typing import Any

    from oracle.values.freeze import Freezer
    from oracle.values.output import OutputFreezer

    Handler = Callable[[OutputFreezer, Any], Node]

_BOOKKEEPING = ("__pydantic_fields_set__", "__pydantic_extra__", "__pydantic_private__")


def handler_for(cls: type) -> Handler | None:
    return libraries.handler_among(_FAMILIES, cls)


def _instead(handler: Handler) -> Handler:
    """For a handler whose result has nothing in common with the stored state."""

    def replacing(freeze: OutputFreezer, value: object) -> Node:
        earlier = freeze.stored(value)
        node = handler(freeze, value)
        node.version_1 = earlier
        return node

    return replacing


def column(freeze: OutputFreezer, value: Any) -> Node:
    if buffers := packed.from_pandas(value, freeze):
        return packed_column("ndarray", buffers, libraries.column_attrs(freeze, value))
    node = libraries.column(freeze, value)
    if "time64[ns]" in node.attrs["dtype"]:
        cells = arrow_cells(freeze, sys.modules["pyarrow"].array(getattr(value, "array", value)))
        return Node(ARRAY, node.type, cells, dict(node.attrs), version_1=node)
    return node


def _timestamp(freeze: OutputFreezer, value: object) -> Node:
    return amend(freeze.as_stored(value), {"unit": getattr(value, "unit", "ns")})


def _multi_index(freeze: OutputFreezer, value: Any) -> Node:
    dtypes = [str(level.dtype) for level in value.levels]
    added: dict[str, Frozen] = {"dtypes": dtypes}
    for place, level in enumerate(value.levels):
        if dtypes[place] == "category" or "time64[ns]" in dtypes[place]:  # the tuples of labels do not say all
            added[f"level_{place}"] = freeze.column(value.get_level_values(place) if len(level) else level)
    return amend(freeze.as_stored(value), added)


def _extension_array(freeze: OutputFreezer, value: object) -> Node:
    cells = freeze.column(value)
    return Node(ARRAY, "ExtensionArray", cells.content, cells.attrs)


def _polars_series(freeze: OutputFreezer, value: Any) -> Node:
    if buffers := packed.from_polars(value):
        return packed_column("Series", buffers, {"dtype": str(value.dtype), "name": value.name, "shape": value.shape})
    node = freeze.as_stored(value)
    if libraries.stored_as_integers(dtype := node.attrs["dtype"]) and not dtype.startswith(
        ("Datetime", "Duration", "Time")
    ):
        # Those integers include the codes of categories, which mean other values in another process.
        return Node(ARRAY, node.type, polars_cells(freeze, value), dict(node.attrs), version_1=node)
    return node


def _lazy_frame(freeze: OutputFreezer, value: Any) -> Node:
    frame = freeze(value.collect())
    return Node(frame.kind, "LazyFrame", frame.content, frame.attrs)


def _arrow_array(freeze: Freezer, value: Any) -> Node:
    attrs = {"dtype": str(value.type), "shape": (len(value),)}
    name = "ChunkedArray" if hasattr(value, "chunks") else "Array"
    if buffers := packed.from_arrow(value):
        return packed_column(name, buffers, attrs)
    return Node(ARRAY, name, arrow_cells(freeze, value), attrs)


def arrow_table(freeze: Freezer, value: Any) -> Node:
    names, columns = list(value.schema.names), [_arrow_array(freeze, cells) for cells in value.columns]
    for field, cells in zip(value.schema, columns):
        cells.attrs["nullable"] = field.nullable
        if field.metadata:
            cells.attrs["metadata"] = dict(field.metadata)
    # What pandas leaves here names its own version, and repeats the columns.
    metadata = {key: item for key, item in (value.schema.metadata or {}).items() if key != b"pandas"}
    attrs: dict[str, Frozen] = {"columns": names, "metadata": metadata} if metadata else {"columns": names}
    content = dict(zip(names, columns)) if len(set(names)) == len(names) else columns
    return Node(OBJECT, type(value).__name__, content, attrs)


def _image(freeze: OutputFreezer, value: Any) -> Node:
    page = value.tell()
    shown = value.copy()  # turning the pages would lose what has been drawn on this one
    pages = [shown if number == page else frame.copy() for number, frame in enumerate(libraries.frames_of(value))]
    if len(pages) > 1:
        value.seek(page)
    # Converting would clip pixels of more than eight bits.
    deep = [frame.mode.startswith(("I", "F")) for frame in pages]
    node = libraries.image_of([frame if wide else libraries.in_colour(frame) for frame, wide in zip(pages, deep)])
    transparency = [frame.info.get("transparency") if wide else None for frame, wide in zip(pages, deep)]
    added: dict[str, Frozen] = {"page": page} if page else {}
    if any(colour is not None for colour in transparency):
        node.version_1 = libraries.image_of([libraries.in_colour(frame) for frame in pages])
        added["transparency"] = transparency
    if [frame.mode for frame in pages] != [mode for mode, _, _ in node.attrs["frames"]]:
        added["mode"] = [frame.mode for frame in pages] if len(pages) > 1 else shown.mode
    if len(pages) > 1:
        added.update(durations=[frame.info.get("duration") for frame in pages], loop=pages[0].info.get("loop"))
    return amend(node, freeze.attributes(added))


def model(freeze: OutputFreezer, value: object) -> Node:
    """A pydantic model, with its bookkeeping under the names that its users know."""
    node = freeze.as_stored(value)
    fields_set, extra, private = (node.attrs.get(name) for name in _BOOKKEEPING)
    added = dict(private or {})
    computed = sorted(getattr(type(value), "model_computed_fields", ()))
    named = {"model_fields_set": fields_set, "model_extra": extra or None, "model_computed_fields": computed or None}
    added.update({name: item for name, item in named.items() if item is not None})
    return amend(node, added, [name for name in _BOOKKEEPING if name in node.attrs])


def _nested_time(freeze: OutputFreezer, value: Nanoseconds) -> Node:
    return Node(ATOM, Nanoseconds.__name__, value.written, {"dtype": value.dtype})


def _logger(freeze: OutputFreezer, value: Logger) -> Node:
    return Node(ATOM, "Logger", value.name)


_FAMILIES: tuple[tuple[str, str, Handler], ...] = (
    ("logging", "Logger", _logger),
    (Nanoseconds.__module__, Nanoseconds.__name__, _nested_time),
    ("pandas", "Timestamp", _timestamp),
    ("pandas", "MultiIndex", _multi_index),
    ("pandas", "Categorical", lambda freeze, value: freeze.column(value)),
    ("pandas.api.extensions", "ExtensionArray", _instead(_extension_array)),
    ("polars", "LazyFrame", _lazy_frame),
    ("polars", "Series", _polars_series),
    ("pyarrow", "Table", _instead(arrow_table)),
    ("pyarrow", "RecordBatch", _instead(arrow_table)),
    ("pyarrow", "Array", _instead(_arrow_array)),
    ("pyarrow", "ChunkedArray", _instead(_arrow_array)),
    ("PIL.Image", "Image", _image),
    ("pydantic.main", "BaseModel", model),
)

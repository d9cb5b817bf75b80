"""Builds the frames and columns of pandas, polars and Arrow again from their frozen form, for inputs."""

from __future__ import annotations

import ast
import importlib

from oracle.values.nanoseconds import arrow_readable
from oracle.values.node import ARRAY, Node, elements

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from oracle.values.node import Frozen

    Thaw = Callable[[Frozen], Any]


def rebuild(node: Node, thaw: Thaw) -> object:
    """The frame, series or index that a node stands for. None where it is no such thing."""
    package = (node.home or "").partition(":")[0].partition(".")[0]
    builder = _BUILDERS.get((package, node.type))
    return builder and builder(importlib.import_module(package), node, thaw)


def _pandas_cells(pandas: Any, array: Node, thaw: Thaw) -> Any:
    dtype = array.attrs["dtype"]
    if dtype == "category":
        categories = thaw(array.attrs["categories"])
        return pandas.Categorical(thaw(array.content), categories, ordered=array.attrs["ordered"])
    if dtype == "object":
        return pandas.Series(thaw(array.content), dtype=object).to_numpy()
    if isinstance(pandas.api.types.pandas_dtype(dtype), pandas.api.extensions.ExtensionDtype):
        return pandas.array(thaw(array.content), dtype)
    return thaw(Node(ARRAY, array.type, array.content, array.attrs))


def _pandas_index(pandas: Any, node: Node, thaw: Thaw) -> object:
    cells, names = _pandas_cells(pandas, node.content, thaw), thaw(node.attrs["names"])
    if len(names) > 1:
        return pandas.MultiIndex.from_tuples(list(cells), names=names)
    if str(cells.dtype) == "int64" and cells.tolist() == list(range(len(cells))):
        return pandas.RangeIndex(len(cells), name=names[0])
    return pandas.Index(cells, cells.dtype, name=names[0], tupleize_cols=False)


def _pandas_series(pandas: Any, node: Node, thaw: Thaw) -> object:
    cells = _pandas_cells(pandas, node.content, thaw)
    series = pandas.Series(cells, thaw(node.attrs["index"]), cells.dtype, thaw(node.attrs["name"]))
    series.attrs = thaw(node.attrs.get("attrs", {}))
    return series


def _pandas_frame(pandas: Any, node: Node, thaw: Thaw) -> object:
    arrays = node.content.values() if type(node.content) is dict else node.content
    columns = [_pandas_cells(pandas, array, thaw) for array in arrays]
    index = thaw(node.attrs["index"])
    frame = pandas.DataFrame(
        {position: pandas.Series(cells, dtype=cells.dtype) for position, cells in enumerate(columns)}, range(len(index))
    )
    frame.index, frame.columns, frame.attrs = index, thaw(node.attrs["columns"]), thaw(node.attrs.get("attrs", {}))
    return frame


def _polars_dtype(polars: Any, written: ast.expr) -> Any:
    """A dtype from its repr. Nothing but polars' own dtypes is called."""
    if isinstance(written, ast.Name):
        dtype = getattr(polars, written.id)
        if not (isinstance(dtype, type) and issubclass(dtype, polars.DataType)):
            raise TypeError(f"{written.id} is not a dtype of polars")
        return dtype
    if isinstance(written, ast.Call) and isinstance(written.func, ast.Name):
        named = {each.arg or "": _polars_dtype(polars, each.value) for each in written.keywords}
        return _polars_dtype(polars, written.func)(*(_polars_dtype(polars, each) for each in written.args), **named)
    if isinstance(written, ast.Dict):
        return {ast.literal_eval(k): _polars_dtype(polars, v) for k, v in zip(written.keys, written.values) if k}
    return ast.literal_eval(written)


def _polars_series(polars: Any, node: Node, thaw: Thaw) -> object:
    dtype = _polars_dtype(polars, ast.parse(node.attrs["dtype"], mode="eval").body)
    return polars.Series(node.attrs["name"], thaw(node.content), dtype)


def _polars_frame(polars: Any, node: Node, thaw: Thaw) -> object:
    return polars.DataFrame([_polars_series(polars, series, thaw) for series in node.content.values()])


def _arrow_table(arrow: Any, node: Node, thaw: Thaw) -> object:
    fields, arrays = [], []
    for name, cells in node.content.items():
        dtype = arrow.ipc.read_schema(arrow.py_buffer(cells.attrs["schema"])).types[0]
        fields.append(arrow.field(name, dtype, cells.attrs["nullable"], cells.attrs.get("metadata")))
        arrays.append(arrow.array(thaw(elements(cells)), arrow_readable(dtype)[0]).cast(dtype))
    return arrow.table(arrays, schema=arrow.schema(fields, node.attrs.get("metadata")))


_BUILDERS: dict[tuple[str, str], Callable[[Any, Node, Thaw], object]] = {
    ("pandas", "Index"): _pandas_index,
    ("pandas", "Series"): _pandas_series,
    ("pandas", "DataFrame"): _pandas_frame,
    ("pandas", "NAType"): lambda pandas, node, thaw: pandas.NA,
    ("pandas", "NaTType"): lambda pandas, node, thaw: pandas.NaT,
    ("polars", "Series"): _polars_series,
    ("polars", "DataFrame"): _polars_frame,
    ("pyarrow", "Table"): _arrow_table,
}

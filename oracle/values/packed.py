"""Long columns of pandas, polars and Arrow as buffers, so that they travel without a Python object for each cell."""

from __future__ import annotations

import re
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from datetime import tzinfo
    from typing import Any

    from numpy import bool_, int64, intp
    from numpy.typing import NDArray

    from oracle.values.node import Frozen

LONG = 256
"""Shorter columns are frozen as lists."""
TEXT = "text"

_POLARS_NUMBERS = r"U?Int(8|16|32|64)|Float(32|64)|Boolean"
_POLARS_TIMES = {
    "Date": "datetime64[D]",
    "Datetime(time_unit='ms', time_zone=None)": "datetime64[ms]",
    "Datetime(time_unit='us', time_zone=None)": "datetime64[us]",
    "Duration(time_unit='ms')": "timedelta64[ms]",
    "Duration(time_unit='us')": "timedelta64[us]",
}
_ARROW_TIMES = {
    "date32[day]": "datetime64[D]",
    **{f"timestamp[{unit}]": f"datetime64[{unit}]" for unit in ("s", "ms", "us")},
    **{f"duration[{unit}]": f"timedelta64[{unit}]" for unit in ("s", "ms", "us")},
}


class Packed:
    """The cells of one column.

    `data` holds them in the numpy `dtype`, or as UTF-8 where that is `TEXT`, and `lengths` then counts the bytes of
    each. `nulls` has a byte for each cell, or none where no cell is missing. A missing cell reads as `null`.
    Times with a zone are held in UTC, and `offsets` then has the seconds that each one's clock is ahead.
    """

    __slots__ = ("data", "dtype", "lengths", "null", "nulls", "offsets")

    def __init__(
        self, dtype: str, data: bytes, lengths: bytes, nulls: bytes, null: Frozen, offsets: bytes = b""
    ) -> None:
        self.dtype, self.data, self.lengths, self.nulls, self.null = dtype, data, lengths, nulls, null
        self.offsets = offsets

    def __reduce__(self) -> tuple[object, tuple[object, ...]]:
        return Packed, (self.dtype, self.data, self.lengths, self.nulls, self.null, self.offsets)

    def sizes(self) -> NDArray[int64]:
        import numpy as np

        return np.frombuffer(self.lengths, "uint32").astype("int64")

    def cells(self, rows: NDArray[intp] | slice = slice(None)) -> list[Frozen]:
        """The cells of these rows, as they would have been frozen one by one."""
        import numpy as np

        from oracle.values.freeze import Freezer

        cells: list[Frozen]
        if self.dtype == TEXT:
            sizes = self.sizes()
            spans = zip(sizes.cumsum()[rows].tolist(), sizes[rows].tolist())
            cells = [self.data[end - size : end].decode() for end, size in spans]
        elif self.offsets and self.dtype != "int64":
            from oracle.values.zones import zoned_cells

            instants, offsets = np.frombuffer(self.data, self.dtype)[rows], np.frombuffer(self.offsets, "int32")[rows]
            cells = [*zoned_cells(instants, offsets, timestamps=self.null is not None)]  # only pandas has a NaT
        else:
            values = np.frombuffer(self.data, self.dtype)[rows]
            cells = list(map(Freezer(), values.tolist())) if values.dtype.kind in "mM" else values.tolist()
        for row in np.flatnonzero(np.frombuffer(self.nulls, bool)[rows]).tolist() if self.nulls else ():
            cells[row] = self.null
        return cells


def _has_numpy() -> bool:
    from importlib.util import find_spec

    return "numpy" in sys.modules or find_spec("numpy") is not None


def _flags(nulls: NDArray[bool_]) -> bytes:
    return nulls.tobytes() if nulls.any() else b""


def _zoned(times: Packed, unit: str, zone: tzinfo) -> Packed | None:
    import numpy as np

    from oracle.values.zones import offsets_in

    offsets = offsets_in(zone, np.frombuffer(times.data, f"datetime64[{unit}]"))
    if offsets is None:
        return None
    if times.nulls:
        offsets[np.frombuffer(times.nulls, bool)] = 0
    times.offsets = offsets.tobytes()
    return times


def from_polars(series: Any) -> Packed | None:
    """None for a short column, or for a dtype that has no buffer of plain values."""
    dtype, polars = str(series.dtype), sys.modules["polars"]
    if len(series) < LONG or not _has_numpy():
        return None
    nulls = _flags(series.is_null().to_numpy()) if series.null_count() else b""
    if dtype == "String" or dtype.startswith(("Categorical", "Enum")):
        texts = series.cast(polars.String).fill_null("")
        lengths = texts.str.len_bytes().to_numpy().astype("uint32").tobytes()
        return Packed(TEXT, texts.str.join("").cast(polars.Binary).item(), lengths, nulls, None)
    if dtype in _POLARS_TIMES or dtype.startswith("Datetime"):
        counts = series.to_physical().cast(polars.Int64).fill_null(0).to_numpy()
        unzoned = re.sub(r"time_zone='.*'", "time_zone=None", dtype)
        times = Packed(_POLARS_TIMES.get(unzoned, "int64"), counts.tobytes(), b"", nulls, None)
        if dtype == unzoned:
            return times
        return _zoned(times, series.dtype.time_unit, polars.Series([0]).cast(series.dtype).item().tzinfo)
    if re.fullmatch(_POLARS_NUMBERS, dtype):
        values = (series.fill_null(strategy="zero") if nulls else series).to_numpy()
        return Packed(str(values.dtype), values.tobytes(), b"", nulls, None)
    return None


def from_arrow(array: Any, null: Frozen = None) -> Packed | None:
    """None for a short column, or for a type that has no buffer of plain values."""
    arrow = sys.modules["pyarrow"]
    types, kind = arrow.types, array.type
    kind = kind.value_type if types.is_dictionary(kind) else kind
    text = types.is_string(kind) or types.is_large_string(kind)
    plain = types.is_integer(kind) or types.is_boolean(kind) or str(kind) in ("float", "double")
    unzoned = re.sub(r", tz=.*]", "]", str(kind))
    if len(array) < LONG or not (text or plain or unzoned in _ARROW_TIMES) or not _has_numpy():
        return None
    import numpy as np

    array = array.cast(arrow.large_string() if text else kind)
    if hasattr(array, "chunks"):
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    nulls = _flags(array.is_null().to_numpy(zero_copy_only=False)) if array.null_count else b""
    if nulls:
        array = array.fill_null(arrow.scalar("" if text else False if types.is_boolean(kind) else 0, array.type))
    if not text:
        values = array.to_numpy(zero_copy_only=False)
        cells = Packed(_ARROW_TIMES.get(unzoned, str(values.dtype)), values.tobytes(), b"", nulls, null)
        return cells if unzoned == str(kind) else _zoned(cells, kind.unit, arrow.scalar(0, kind).as_py().tzinfo)
    _, offsets, data = array.buffers()
    ends = np.frombuffer(offsets, "int64", len(array) + 1, 8 * array.offset)
    return Packed(
        TEXT, bytes(memoryview(data)[ends[0] : ends[-1]]), np.diff(ends).astype("uint32").tobytes(), nulls, null
    )


def from_pandas(value: Any, freeze: Callable[[object], Frozen]) -> Packed | None:
    """For times with a zone, texts that Arrow stores, categories of those, and the numbers that can be NA."""
    if len(value) >= LONG and isinstance(value.dtype, sys.modules["pandas"].DatetimeTZDtype):
        return _pandas_times(getattr(value, "array", value), freeze(value.dtype.na_value))
    if len(value) < LONG or "pyarrow" not in sys.modules:
        return None
    dtype = value.dtype.categories.dtype if str(value.dtype) == "category" else value.dtype
    text = str(dtype) in ("str", "string") and getattr(dtype, "storage", "").startswith("pyarrow")
    masked = re.fullmatch(r"(U?Int|Float)\d+|boolean", str(value.dtype))
    if not (text or masked):
        return None
    return from_arrow(sys.modules["pyarrow"].array(getattr(value, "array", value)), freeze(value.dtype.na_value))


def _pandas_times(array: Any, null: Frozen) -> Packed | None:
    import numpy as np

    nulls, instants = array.isna(), array.tz_convert(None).to_numpy(copy=True)
    instants[nulls] = np.zeros(1, instants.dtype)
    return _zoned(Packed(str(instants.dtype), instants.tobytes(), b"", _flags(nulls), null), array.dtype.unit, array.tz)

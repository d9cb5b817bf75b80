"""Two columns as numpy arrays of one dtype, in which equal cells are equal elements."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oracle.core.tables.loose import missing_name
from oracle.core.tables.view import Column
from oracle.values.packed import TEXT, Packed

Rows = NDArray[np.intp]
Flags = NDArray[np.bool_]
Hashes = NDArray[np.uint64]

_EXACT_IN_A_FLOAT = 2**53
_TABULATED = 256
"""Up to this width, the mask for each length of text is looked up."""
_HALF = np.uint64(32)
_PADDING = 4
"""Texts are padded to the longest. Where that takes over this many times their bytes, they are read one by one."""


class Vector(NamedTuple):
    values: NDArray[Any]
    """A text is a run of bytes: its UTF-8, one byte that UTF-8 never holds, and zeros.
    A time with a zone is a record of its instant and its offset from UTC."""
    missing: dict[str, Flags]
    """The missing cells, by what they are called. Their values are zero."""

    def at(self, rows: Rows | None) -> "Vector":
        """Some rows, or all for None."""
        if rows is None:
            return self
        return Vector(self.values.take(rows), {name: flags.take(rows) for name, flags in self.missing.items()})

    @property
    def nulls(self) -> Flags:
        flags = np.zeros(len(self.values), bool)
        for each in self.missing.values():
            flags |= each
        return flags

    @property
    def amounts(self) -> NDArray[Any]:
        """What a gap is measured in: the values, or the instants of times with a zone."""
        return self.values["instant"] if self.values.dtype.names else self.values

    def words(self) -> NDArray[Any]:
        """The bits of each cell, as a row of unsigned ints."""
        width = min(self.values.itemsize, 8)
        return self.values.view(f"u{width}").reshape(len(self.values), self.values.itemsize // width)

    def hashes(self, *, loose: bool) -> Hashes:
        """The same for equal cells."""
        vector = self
        if self.values.dtype.kind == "f":  # NaNs have many bit patterns, and adding zero makes the two zeros one
            vector = Vector(np.where(np.isnan(self.values), np.nan, self.values + 0 if loose else self.values), {})
        first, *rest = vector.words().T
        hashes: Hashes = first.astype(np.uint64, copy=False)
        for word in [*rest, self.nulls] if self.missing else rest:
            hashes = combined(hashes, word)
        return hashes


def combined(hashes: Hashes, more: NDArray[Any]) -> Hashes:
    mixed = hashes >> _HALF
    mixed ^= hashes
    for odd in (0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93):
        mixed *= np.uint64(odd)
        mixed ^= mixed >> _HALF
    mixed += more.astype(np.uint64, copy=False)
    mixed += np.uint64(1)
    return mixed


def vectors_of(a: Column, b: Column, *, loose: bool) -> tuple[Vector, Vector] | None:
    """None where a column holds objects, or no one dtype holds both exactly."""
    if not (loose or a.dtype == b.dtype):
        return None
    ours, theirs = a.array.packed, b.array.packed
    if ours and theirs and ours.dtype == theirs.dtype == TEXT:
        x = _texts(ours, theirs)
        y = x if a is b else _texts(theirs, ours)
    else:
        x, y = _numbers(a, loose=loose), _numbers(b, loose=loose)
    if x is None or y is None or not (loose or len({*x.missing, *y.missing}) <= 1):
        return None
    if x.values.dtype != y.values.dtype:
        if not loose or (common := _common(x.values, y.values)) is None:
            return None
        x, y = (Vector(each.values.astype(common, copy=False), each.missing) for each in (x, y))
    offsets = [each.offsets if each else b"" for each in (ours, theirs)]
    if any(offsets):
        if not all(offsets):
            return None
        x, y = _with_offsets(x, offsets[0]), _with_offsets(y, offsets[1])
    # Both get the same names, so that they hash alike.
    for name in {*x.missing, *y.missing}:
        for each in (x, y):
            each.missing.setdefault(name, np.zeros(len(each.values), bool))
    return x, y


def _with_offsets(times: Vector, offsets: bytes) -> Vector:
    values = np.empty(len(times.values), [("instant", times.values.dtype), ("offset", "int64")])
    values["instant"], values["offset"] = times.values, np.frombuffer(offsets, "int32")
    return Vector(values, times.missing)


def _missing(packed: Packed | None) -> dict[str, Flags]:
    if packed is None or not packed.nulls:
        return {}
    return {missing_name(packed.null, "") or "null": np.frombuffer(packed.nulls, bool)}


def _texts(own: Packed, other: Packed) -> Vector | None:
    sizes = own.sizes()
    width = (int(max(sizes.max(), np.frombuffer(other.lengths, "uint32").max())) // 8 + 1) * 8
    if width > 64 and width * len(sizes) > _PADDING * len(own.data):
        return None
    # Each text is read with what follows it, up to the width, and that is then cleared.
    runs = np.ndarray(len(own.data) + 1, f"V{width}", own.data + bytes(width), strides=(1,))
    values = runs[sizes.cumsum() - sizes]
    words = values.view("<u8").reshape(len(sizes), -1)
    if width > _TABULATED:
        characters = values.view("u1").reshape(len(sizes), width)
        characters[np.arange(width) >= sizes[:, None]] = 0
        characters[np.arange(len(sizes)), sizes] = 0xFF
    else:
        ends, places = np.arange(width)[:, None], np.arange(width)
        words &= ((places < ends) * np.uint8(0xFF)).view("<u8").take(sizes, axis=0)
        words |= ((places == ends) * np.uint8(0xFF)).view("<u8").take(sizes, axis=0)
    return Vector(values, _missing(own))


def _numbers(column: Column, *, loose: bool) -> Vector | None:
    packed = column.array.packed
    if packed and packed.dtype != TEXT:
        counted = column.dtype.startswith("Datetime(time_unit='ns'")
        values = np.frombuffer(packed.data, "datetime64[ns]" if counted else packed.dtype)
    elif column.raw and not column.dtype.startswith("complex"):
        values = np.frombuffer(column.array.content, column.dtype)
    else:
        return None
    values = values.view("uint8") != 0 if values.dtype.kind == "b" else values  # any byte but 0 is True
    missing = _missing(packed)
    if loose and values.dtype.kind in "fmM" and (flags := np.isnan(values)).any():
        missing["NaN" if values.dtype.kind == "f" else "NaT"] = flags
        values = np.where(flags, np.zeros(1, values.dtype), values)
    return Vector(values, missing)


def _common(x: NDArray[Any], y: NDArray[Any]) -> np.dtype[Any] | None:
    kinds = {x.dtype.kind, y.dtype.kind}
    if not (kinds <= set("biuf") or kinds in ({"M"}, {"m"})):
        return None
    common = np.result_type(x, y)
    for side in (x, y):
        if (
            common.kind == "f"
            and side.dtype.kind in "iu"
            and max(int(side.max()), -int(side.min())) > _EXACT_IN_A_FLOAT
        ):
            return None
        if common.kind in "mM" and side.dtype != common and not _fits(side, common):
            return None
    return common if common.kind != "f" or "f" in kinds else None


def _fits(times: NDArray[Any], finer: np.dtype[Any]) -> bool:
    coarse, fine = (np.ones(1, each.str.replace("M8", "m8")) for each in (times.dtype, finer))
    factor = int((coarse // fine)[0])
    counts = times.view("int64")
    return max(int(counts.max()), -int(counts.min())) * factor < 2**63

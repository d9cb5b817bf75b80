"""A digest of a long table, without what the rules leave out, and without a Python object for each cell."""

import math
from hashlib import blake2b

import numpy as np

from oracle.core.places import Place
from oracle.core.sketches import exact_key
from oracle.core.tables.vectors import Hashes, Vector, combined, vectors_of
from oracle.core.tables.view import Column, Table, row_order


def table_digest(table: Table, place: Place) -> str:
    """Call it under `headroom`."""
    columns = [each for each in sorted(table.with_labels(), key=lambda each: each.name) if not each.place(place).ignore]
    rows = np.zeros(table.length, np.uint64)
    for column in columns:
        rows = combined(rows, _hashes(column, column.place(place)))
    header = repr([(each.name, "" if place.loose_types else each.dtype) for each in columns])
    positions = np.zeros(table.length, np.uint64) if row_order(place) else np.arange(table.length, dtype=np.uint64)
    total = combined(combined(rows, positions), positions).sum()
    return blake2b(f"{header} {table.length} {total}".encode()).hexdigest()


def _hashes(column: Column, place: Place) -> Hashes:
    vectors = vectors_of(column, column, loose=place.loose_types)
    if vectors is None:
        keys = (exact_key(cell, place).encode(errors="surrogatepass") for cell in column.cells)
        return np.frombuffer(b"".join(blake2b(key, digest_size=8).digest() for key in keys), np.uint64)
    values, missing = vectors[0]
    relative, absolute = place.tolerance.relative.amount, place.tolerance.absolute.amount
    if values.dtype.kind == "f" and relative and not absolute:
        # Rounding away this many of a float's 52 bits changes it by less than the tolerance.
        spare = np.uint64(min(max(52 + math.floor(math.log2(relative)), 1), 51))
        bits = np.where(np.isnan(values), np.nan, values.astype(float, copy=False) + 0.0).view(np.uint64)
        bits += np.uint64(1) << (spare - np.uint64(1))
        bits >>= spare
        values = bits
    elif values.dtype.kind == "f" and absolute:
        with np.errstate(all="ignore"):
            step = 10.0 ** np.floor(np.log10(np.maximum(np.abs(values) * relative, absolute)))
            values = np.where(np.isfinite(step) & (step > 0), np.rint(values / step) * step + 0.0, values)
    return Vector(values, missing).hashes(loose=place.loose_types)

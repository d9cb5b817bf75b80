"""A CSV or Parquet file as an input that becomes a table in each side's own process."""

from __future__ import annotations

import importlib
import io

LIBRARIES = {"table": "pandas", "polars": "polars", "arrow": "pyarrow"}
"""The library whose table each form of `--read` gives."""
SUFFIXES = (".parquet", ".csv", ".tsv")


class TableFile:
    """Unpickles as the table that a file holds, read by the library's own reader with its defaults."""

    def __init__(self, read: str, suffix: str, data: bytes) -> None:
        self._arguments = LIBRARIES[read], suffix, data

    def __reduce__(self) -> tuple[object, ...]:
        return read_table, self._arguments


def read_table(library: str, suffix: str, data: bytes) -> object:
    file, separator = io.BytesIO(data), "\t" if suffix == ".tsv" else ","
    if library == "pyarrow":
        if suffix == ".parquet":
            return importlib.import_module("pyarrow.parquet").read_table(file)
        csv = importlib.import_module("pyarrow.csv")
        return csv.read_csv(file, parse_options=csv.ParseOptions(delimiter=separator))
    module = importlib.import_module(library)
    if suffix == ".parquet":
        return module.read_parquet(file)
    return module.read_csv(file, **{"sep" if library == "pandas" else "separator": separator})

"""Reads the cells of a SQL result without losing what the driver's Python types cannot hold.

On DuckDB, and on PostgreSQL with psycopg 3, an interval with months, with 24 hours or more, or with days and hours of
opposite signs is an `Interval`. An infinite date or a time with nanoseconds is a `DatabaseText`, and a number in
PostgreSQL's JSON that a float would round is a `Decimal`. Other drivers' rounding goes unseen.
"""

from __future__ import annotations

import decimal
import json
import re
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Any, TypeVar

from oracle.values.versions import Exact

if TYPE_CHECKING:
    import duckdb
    import psycopg

Row = tuple[Any, ...]
_Value = TypeVar("_Value")

_INTERVAL = re.compile(
    r"(?:(?P<years>[+-]?\d+) years? ?)?(?:(?P<months>[+-]?\d+) mon(?:th)?s? ?)?(?:(?P<days>[+-]?\d+) days? ?)?"
    r"(?:(?P<sign>[+-]?)(?P<hours>\d+):(?P<minutes>\d+):(?P<seconds>[\d.]+))?"
)
_DAY = 86_400_000_000
_TEMPORAL_TYPE = re.compile(r"\b(?:INTERVAL|DATE|TIME)")
_BEYOND_DATETIME = re.compile(r"infinity|:\d\d\.\d{6}0*[1-9]")
_BEYOND_TIMEDELTA = re.compile(r"\d (?:year|month)|(?<![\d:])(?:2[4-9]|[3-9]\d|\d{3,}):\d\d:|days? -|-\d+ days? \d")


class DatabaseText(str, Exact):
    """A value that no Python type holds, such as an infinite date, as the database prints it."""


class Decimal(decimal.Decimal, Exact):
    """A number in JSON that a float would round."""


@dataclass
class Interval(Exact):
    """An interval that a `timedelta` would confuse with another: a month is not 30 days, nor a day 24 hours."""

    months: int
    days: int
    microseconds: int

    def __str__(self) -> str:
        return f"{self.months} months {self.days} days {self.microseconds} microseconds"


def _instead_of(rounded: object, value: _Value) -> _Value:
    if isinstance(value, Exact):
        value.rounded = rounded
    return value


def _interval(text: str) -> timedelta | Interval | DatabaseText:
    if not (found := _INTERVAL.fullmatch(text)):
        return DatabaseText(text)
    years, months, days, hours, minutes = (
        int(found[name] or 0) for name in ("years", "months", "days", "hours", "minutes")
    )
    time = (hours * 60 + minutes) * 60_000_000 + int(decimal.Decimal(found["seconds"] or 0) * 1_000_000)
    exact = Interval(12 * years + months, days, -time if found["sign"] == "-" else time)
    if exact.months or time >= _DAY or days * exact.microseconds < 0 or abs(days) >= timedelta.max.days:
        return exact
    return timedelta(days, microseconds=exact.microseconds)


def _json_number(text: str) -> float | Decimal:
    rounded, exact = float(text), Decimal(text)
    return rounded if Decimal(repr(rounded)) == exact else _instead_of(rounded, exact)


def _json_object(pairs: list[tuple[str, object]]) -> object:
    members = dict(pairs)
    return members if len(members) == len(pairs) else tuple(pairs)


def read_exactly(connection: psycopg.Connection[Row]) -> None:
    """Replace those of psycopg's loaders that round or refuse a value. Arrays and ranges use them too."""
    import psycopg
    from psycopg.adapt import Buffer, Loader
    from psycopg.pq import Format
    from psycopg.types.json import set_json_loads

    class TimeLoader(Loader):
        def __init__(self, oid: int, context: psycopg.abc.AdaptContext | None = None) -> None:
            super().__init__(oid, context)
            usual = psycopg.adapters.get_loader(oid, Format.TEXT)
            assert usual
            self._usual = usual(oid, context)

        def load(self, data: Buffer) -> object:
            try:
                value = self._usual.load(data)
            except (psycopg.DataError, NotImplementedError):
                return DatabaseText(bytes(data).decode())
            return _instead_of(value, _interval(bytes(data).decode())) if isinstance(value, timedelta) else value

    for name in ("date", "time", "timetz", "timestamp", "timestamptz", "interval"):
        connection.adapters.register_loader(name, TimeLoader)
    set_json_loads(lambda text: json.loads(text, parse_float=_json_number, object_pairs_hook=_json_object), connection)


def duckdb_rows(relation: duckdb.DuckDBPyRelation) -> list[Row]:
    """The rows of a result. DuckDB's driver rounds dates and times, so such columns are fetched as text too."""
    types = [str(each) for each in relation.types]
    temporal = [column for column, name in enumerate(types) if _TEMPORAL_TYPE.search(name)]
    if not temporal:
        return relation.fetchall()
    cells = [f"#{column + 1}" for column in range(len(types))]
    rows = []
    for fetched in relation.project(", ".join([*cells, *(f"{cells[each]}::VARCHAR" for each in temporal)])).fetchall():
        row = list(fetched[: len(types)])
        for column, text in zip(temporal, fetched[len(types) :], strict=True):
            if text is None:
                continue
            if types[column] == "INTERVAL":
                row[column] = _instead_of(row[column], _interval(text))
            elif _BEYOND_DATETIME.search(text) or ("INTERVAL" in types[column] and _BEYOND_TIMEDELTA.search(text)):
                row[column] = _instead_of(row[column], DatabaseText(text))
        rows.append(tuple(row))
    return rows


def rank(value: object) -> tuple[Any, ...]:
    """One order for any rows. Numbers go by value, so that 1 and 1.0 line up under --loose-types."""
    if isinstance(value, Exact) and value.rounded is not None:
        return rank(value.rounded)
    if isinstance(value, list | tuple):
        ranks = [rank(item) for item in value]
        return 3, [each[:2] for each in ranks], repr(value)
    if isinstance(value, int | float | decimal.Decimal) and value == value:
        return 0, value, ""
    return (1, value, "") if isinstance(value, str) else (2, repr(value), "")

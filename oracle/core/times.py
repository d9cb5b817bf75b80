"""Frozen times and durations as counts of nanoseconds, so that a tolerance can measure them."""

import re
from datetime import date
from typing import NamedTuple

from oracle.values.fingerprint import fingerprint
from oracle.values.node import ATOM, Frozen, Node

SECOND = 10**9
_DAY = 86_400 * SECOND
_UNITS = {
    "nanoseconds": 1, "microseconds": 10**3, "milliseconds": 10**6, "seconds": SECOND,
    "minutes": 60 * SECOND, "hours": 3_600 * SECOND, "days": _DAY, "weeks": 7 * _DAY,
}  # fmt: skip
_PANDAS_UNITS = {7: SECOND, 8: 10**6, 9: 10**3, 10: 1}
"""A pandas Timedelta is stored as a count, and numpy's number for its unit."""
_TIMEDELTA = ("days", "seconds", "microseconds")
_ISO_8601 = (
    r"(?a)(?P<date>\d{4}-\d\d-\d\d)?(?:(?P<between>(?(date)[T ]))(?P<hours>[01]\d|2[0-3]):(?P<minutes>[0-5]\d)"
    r"(?::(?P<seconds>[0-5]\d)(?:\.(?P<fraction>\d{1,9}))?)?(?P<offset>Z|[+-]\d\d(?::?\d\d){0,2})?)?"
)
_NUMPY_DURATION = rf"(?a)(-?\d{{1,20}}) ({'|'.join(_UNITS)})"
_TYPES = ("date", "datetime", "time", "Timestamp")


class Moment(NamedTuple):
    form: str
    """All that must be the same for two to be close: the type, the offset from UTC, the layout of a text."""
    nanoseconds: int


def moment(value: Frozen) -> Moment | None:
    """The time or duration that a value stands for. ISO 8601 text counts, since that is how JSON and CSV hold times."""
    if type(value) is str:
        return _written(value, "str")
    if type(value) is not Node:
        return None
    if value.kind == ATOM and (value.type in _TYPES or value.type.startswith(("np.datetime64", "np.timedelta64"))):
        return _written(value.content, value.type + fingerprint(value.attrs))
    if value.type == "timedelta" and tuple(value.attrs) == _TIMEDELTA:
        return Moment(value.type, sum(value.attrs[unit] * _UNITS[unit] for unit in _TIMEDELTA))
    if value.type == "Timedelta" and type(args := value.attrs.get("args")) is tuple and args[-1] in _PANDAS_UNITS:
        return Moment(f"{value.type} {args[-1]}", args[0] * _PANDAS_UNITS[args[-1]])
    return None


def _written(text: str, holder: str) -> Moment | None:
    if found := re.fullmatch(_NUMPY_DURATION, text):
        return Moment(f"{holder} duration", int(found[1]) * _UNITS[found[2]])
    if not text or not (found := re.fullmatch(_ISO_8601, text)):
        return None
    try:
        days = date.fromisoformat(found["date"]).toordinal() if found["date"] else 0
    except ValueError:
        return None
    clock = sum(int(found[unit] or 0) * _UNITS[unit] for unit in ("hours", "minutes", "seconds"))
    form = f"{holder} {found['between']!r} {found['offset']}"
    return Moment(form, days * _DAY + clock + int((found["fraction"] or "").ljust(9, "0")))

"""Cells as `--loose-types` sees them: one kind of missing value, one kind of time and one kind of duration."""

import re
from collections.abc import Collection, Iterator
from datetime import UTC, datetime, timedelta

from oracle.core.times import SECOND, moment
from oracle.values.nanoseconds import Nanoseconds
from oracle.values.node import ARRAY, ATOM, Frozen, Node, elements

MISSING_MATCHED = "--loose-types took these missing values for one another in a table: "
ROW_NUMBERS_LEFT_OUT = "--loose-types left out the row numbers in a pandas index, since the other table has no index"

_EPOCH = datetime(1970, 1, 1)
_POLARS_COUNT = re.compile(
    r"Datetime\(time_unit='ns', time_zone=(?:None|'(?P<zone>.+)')\)|Duration\(time_unit='ns'\)|Time"
)
_WRITTEN_TIMES = ("datetime64", "timedelta64", "timestamp[ns", "time64[ns")
_COUNT = re.compile(r"-?[0-9]+")
_NANOSECONDS = {"timedelta64[s]": SECOND, "timedelta64[ms]": 10**6, "timedelta64[us]": 10**3, "timedelta64[ns]": 1}
_DURATIONS = ("timedelta", "Timedelta", "np.timedelta64")


def notes_on_tables(applied: Collection[str]) -> Iterator[str]:
    """What a run's report says of the two texts above, which comparisons add to the rules that they applied."""
    if pairs := sorted(each.removeprefix(MISSING_MATCHED) for each in applied if each.startswith(MISSING_MATCHED)):
        yield MISSING_MATCHED + ", ".join(pairs)
    if ROW_NUMBERS_LEFT_OUT in applied:
        yield ROW_NUMBERS_LEFT_OUT


def missing_name(cell: Frozen, dtype: str) -> str | None:
    """What a missing value is called. None for any other cell."""
    if type(cell) is Node:
        if cell.type.startswith(("np.float", "np.datetime64", "np.timedelta64")):
            return missing_name(cell.content, cell.type.removeprefix("np."))
        return {"NAType": "NA", "NaTType": "NaT"}.get(cell.type)
    if cell is None:
        return "null"
    if type(cell) is float:
        return "NaN" if cell != cell else None
    return "NaT" if cell == "NaT" and dtype.startswith(_WRITTEN_TIMES) else None


def loosened(cell: Frozen, dtype: str) -> Frozen:
    """A cell of a column of this dtype, in the one form that all libraries' cells of its value share."""
    if missing_name(cell, dtype):
        return None
    if type(cell) is int:
        return _counted(cell, dtype)
    if type(cell) is str:
        if dtype in _NANOSECONDS and (count := _COUNT.match(cell)):  # numpy cuts a long duration's unit short
            return _duration(int(count[0]) * _NANOSECONDS[dtype])
        return _time(cell) if dtype.startswith(_WRITTEN_TIMES) else cell
    if type(cell) is Node and cell.type == Nanoseconds.__name__ and cell.kind == ATOM:
        return loosened(int(cell.content) if _COUNT.fullmatch(cell.content) else cell.content, cell.attrs["dtype"])
    if type(cell) is list or type(cell) is tuple:
        return type(cell)([loosened(item, "object") for item in cell])
    if type(cell) is dict:
        return {key: loosened(item, "object") for key, item in cell.items()}
    if type(cell) is Node and cell.kind == ARRAY and len(cell.attrs["shape"]) == 1:
        return [loosened(item, cell.attrs["dtype"]) for item in elements(cell)]
    return _time(cell) if type(cell) is Node else cell


def _counted(count: int, dtype: str) -> Frozen:
    """polars and Arrow give their finest times as counts of nanoseconds."""
    if dtype.startswith(("duration[ns", "Duration(time_unit='ns'")):
        return _duration(count)
    if not dtype.startswith(("Datetime", "Time")) or not (found := _POLARS_COUNT.fullmatch(dtype)):
        return count
    from zoneinfo import ZoneInfo

    seconds, fraction = divmod(count, SECOND)
    when = _EPOCH + timedelta(seconds=seconds)
    text = (when.replace(tzinfo=UTC).astimezone(ZoneInfo(found["zone"])) if found["zone"] else when).isoformat()
    return _time(f"{text[11 if dtype == 'Time' else 0 : 19]}.{fraction:09}{text[19:]}")


def _duration(nanoseconds: int) -> Node:
    return Node(ATOM, "np.timedelta64", f"{nanoseconds} nanoseconds")


def _time(cell: str | Node) -> Frozen:
    """A date becomes its midnight. The offset from UTC stays."""
    text = cell if isinstance(cell, str) else cell.content
    if (found := moment(text if type(cell) is Node and cell.kind == ATOM and moment(cell) else cell)) is None:
        return cell
    if found.form.endswith("duration") or found.form.startswith(_DURATIONS):
        return _duration(found.nanoseconds)
    seconds, fraction = divmod(found.nanoseconds, SECOND)
    dated = text[4:5] == "-"
    when = datetime.min + timedelta(days=-dated, seconds=seconds)
    offset = found.form.rpartition(" ")[2].replace(":", "").replace("Z", "+0000").replace("None", "")
    offset = offset and ":".join(filter(None, [offset[:3], offset[3:5] or "00", offset[5:]]))
    written = (when if dated else when.time()).isoformat() + f".{fraction:09}".rstrip("0").rstrip(".") + offset
    return Node(ATOM, "datetime" if dated else "time", written)

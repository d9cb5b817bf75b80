"""What a long column of times needs beside its instants to say all that its cells would: each one's offset from UTC."""

from __future__ import annotations

from datetime import datetime, timedelta, timezone, tzinfo

from oracle.values.node import ATOM, Node
from oracle.values.versions import amend

TYPE_CHECKING = False
if TYPE_CHECKING:
    from numpy import datetime64, int32, int64
    from numpy.typing import NDArray

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_DAY = 86_400


def offsets_in(zone: tzinfo, instants: NDArray[datetime64]) -> NDArray[int32] | None:
    """In seconds, by the side's own zone data. None where a time is outside the years that Python can write."""
    import numpy as np

    def offsets_at(seconds: NDArray[int64]) -> NDArray[int32]:
        times = [(_EPOCH + timedelta(seconds=second)).astimezone(zone) for second in seconds.tolist()]
        return np.array([(time.utcoffset() or timedelta()).total_seconds() for time in times], "int32")

    seconds = instants.astype("datetime64[s]").view("int64")
    days, day_of = np.unique(seconds // _DAY, return_inverse=True)
    try:
        before, after = (np.clip(days * _DAY + past, seconds.min(), seconds.max()) for past in (0, _DAY - 1))
        early, late = offsets_at(before), offsets_at(after)
    except OverflowError:
        return None
    # No zone moves its clocks twice in a day. On a day that it moves them, halving finds the second.
    moved = np.flatnonzero(early != late)
    while (after[moved] - before[moved] > 1).any():
        middle = (before[moved] + after[moved]) // 2
        unmoved = offsets_at(middle) == early[moved]
        before[moved[unmoved]], after[moved[~unmoved]] = middle[unmoved], middle[~unmoved]
    return np.where(seconds < after[day_of], early[day_of], late[day_of])


def zoned_cells(instants: NDArray[datetime64], offsets: NDArray[int32], *, timestamps: bool) -> list[Node]:
    """The times as they are frozen one by one: as Python's, or with `timestamps` as pandas'."""
    import numpy as np

    unit = np.datetime_data(instants.dtype)[0]
    endings = {
        offset: _EPOCH.replace(tzinfo=timezone(timedelta(seconds=offset))).isoformat()[19:]
        for offset in np.unique(offsets).tolist()
    }
    clocks = (instants.astype("datetime64[us]") + offsets.astype("timedelta64[s]")).astype(str).tolist()
    finest = (instants.view("int64") % (1000 if unit == "ns" else 1)).tolist()
    texts = (
        (f"{clock}{nanoseconds:03}" if nanoseconds else clock.removesuffix(".000000")) + endings[offset]
        for clock, nanoseconds, offset in zip(clocks, finest, offsets.tolist())
    )
    if timestamps:
        return [amend(Node(ATOM, "Timestamp", text), {"unit": unit}) for text in texts]
    return [Node(ATOM, "datetime", text) for text in texts]

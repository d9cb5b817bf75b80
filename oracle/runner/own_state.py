"""Gives a side that runs in this process its own copy of the plain state that it shares with another side.

Otherwise one side could read from a shared cache what the other has just put there, and agree by that alone.
"""

import sys
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import _lru_cache_wrapper
from types import CellType
from typing import Any

from oracle.runner.launch import Launch
from oracle.runner.reach import reachable

_MOST_OBJECTS = 200_000
_MOST_PAGES = 16_384
_HOLDERS = (dict, list, set, deque, bytearray, CellType)


class OwnState:
    def __init__(self, launch: Launch, others: Sequence[Launch]) -> None:
        theirs = {id(value): value for other in others for value, _ in reachable(other, _MOST_OBJECTS)}
        both = [reached for reached in reachable(launch, _MOST_OBJECTS) if id(reached.value) in theirs]
        shared = [value for value, own in both if own]
        sqlite = sys.modules.get("sqlite3")
        self._databases = [_Database(value) for value, _ in both if sqlite and type(value) is sqlite.Connection]
        self._holders = [value for value in shared if issubclass(type(value), _HOLDERS)]
        self._caches = [value for value in shared if type(value) is _lru_cache_wrapper]
        self._contents = list(map(_contents, self._holders))

    @contextmanager
    def in_place(self) -> Iterator[None]:
        """Afterwards the process has its state from before, so a worker that is forked later starts clean too."""
        self._swap()
        try:
            with ExitStack() as stack:
                for database in self._databases:
                    stack.enter_context(database.in_place())
                yield
        finally:
            self._swap()

    def _swap(self) -> None:
        incoming, self._contents = self._contents, list(map(_contents, self._holders))
        for holder, now, wanted in zip(self._holders, self._contents, incoming, strict=True):
            if list(map(id, now)) != list(map(id, wanted)):
                _fill(holder, wanted)
        for cached in self._caches:
            cached.cache_clear()


class _Database:
    """A second set of contents for an SQLite connection. The sides share a huge one, or one in a transaction."""

    def __init__(self, connection: Any) -> None:
        self._connection = connection
        self._own: bytes | None = None

    @contextmanager
    def in_place(self) -> Iterator[None]:
        before = self._exchange(self._own)
        changes = None if before is None else self._connection.total_changes
        try:
            yield
        finally:
            # Where the side only reads, nothing is put back: another program may be writing to the file.
            with suppress(self._connection.Error):
                if before is not None and (self._own is not None or self._connection.total_changes != changes):
                    self._own = self._exchange(before)

    def _exchange(self, wanted: bytes | None) -> bytes | None:
        """Put these contents in, and give those that were there, or None where that cannot be done."""
        import sqlite3

        with suppress(sqlite3.Error):  # it is closed, empty, or another thread's
            cursor = sqlite3.Cursor(self._connection)
            cursor.row_factory = None
            [(pages,)] = cursor.execute("PRAGMA page_count").fetchall()
            if self._connection.in_transaction or pages > _MOST_PAGES:
                return None
            found: bytes = self._connection.serialize()
            if wanted is not None and wanted != found:
                with closing(sqlite3.connect(":memory:")) as copy:
                    # Bytes 18 and 19 may ask for a write-ahead log, which a database in memory cannot have.
                    copy.deserialize(wanted[:18] + b"\1\1" + wanted[20:])
                    copy.backup(self._connection)
            return found
        return None


def _contents(holder: Any) -> list[object]:
    if isinstance(holder, dict):
        return [*holder, *holder.values()]
    if isinstance(holder, CellType):
        with suppress(ValueError):
            return [holder.cell_contents]
        return []
    return list(holder)


def _fill(holder: Any, contents: list[object]) -> None:
    if isinstance(holder, dict):
        # It is never emptied, since it may be the globals of a thread that is running.
        half = len(contents) // 2
        wanted = dict(zip(contents[:half], contents[half:], strict=True))
        for key in holder.keys() - wanted.keys():
            del holder[key]
        for key, value in wanted.items():
            holder[key] = value
    elif isinstance(holder, CellType):
        if contents:
            holder.cell_contents = contents[0]
        else:
            del holder.cell_contents
    else:
        holder.clear()
        (holder.update if isinstance(holder, set) else holder.extend)(contents)

"""Large answers go to the parent through a file, written as they are pickled. The channel carries only their place.

That spares a copy on each side, and the fresh memory for it, which costs ten times as much as copying does.
"""

from __future__ import annotations

import gc
import os
from functools import cache

from oracle.errors import OracleError
from oracle.values.node import Deferred

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_START = 4096
"""The file is the one that begins with the worker's counter."""
_HEAP_BYTES = 31 << 20
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


@cache
def _keep_freed_memory() -> None:
    """Have glibc reuse large blocks. It gives each back to the system until it has seen a larger one freed."""
    bytes(_HEAP_BYTES)  # these pages are never touched


@cache
def _collect_less_often() -> None:
    """A side that builds large values would spend a third of its time in searches for garbage that find none."""
    if young := gc.get_threshold()[0]:
        gc.set_threshold(max(young, _OBJECTS_BETWEEN_COLLECTIONS))


class Overflow:
    """One worker's file. The parent reads each answer as its message arrives, so every batch starts the file anew."""

    def __init__(self, fd: int, path: str) -> None:
        self._fd, self._path, self._pid = fd, path, os.getpid()
        self._start = self._end = _START

    def rewind(self) -> None:
        self._start = _START

    def write(self, chunks: Sequence[bytes], size: int) -> None:
        """Add to the answer that is under way, which has `size` bytes with these."""
        if os.getpid() != self._pid:
            os._exit(0)  # the side forked and this is its child, which must not answer too
        _keep_freed_memory()
        _collect_less_often()
        self._end = self._start + size - sum(map(len, chunks))
        for chunk in chunks:
            rest = memoryview(chunk)
            while rest:
                try:
                    count = os.pwrite(self._fd, rest, self._end)
                except OSError as error:
                    hint = "free some space, or set TMPDIR"
                    raise OracleError(f"cannot pass on a large output: {error.strerror}", hint=hint) from None
                rest, self._end = rest[count:], self._end + count

    def finish(self) -> Deferred:
        """What unpickles, in the parent, as the bytes that were written since the last answer."""
        start, self._start = self._start, self._end
        return Deferred(_read, self._path, start, self._end - start)


def _read(path: str, start: int, size: int) -> bytes:
    _keep_freed_memory()
    with open(path, "rb") as file:
        file.seek(start)
        blob = file.read(size)
    if len(blob) != size:
        raise OSError(f"{path} was cut short")
    return blob

"""A lock over the disk that all workers of a run share.

Workers hold it together while they only read. One that is about to write waits until it holds it alone, and undoes
its writes before it lets go. So no case ever sees what another wrote.
"""

from __future__ import annotations

import fcntl
import os
import time

WAITING = -2
"""In a worker's counter: it waits for its turn, and that time is not its case's."""


class Turns:
    def __init__(self, folder: str, counter: memoryview | list[int]) -> None:
        self._folder = folder
        self._counter = counter
        self._files: list[int] = []
        self.alone = False

    def share(self) -> None:
        self._take(fcntl.LOCK_SH)
        self.alone = False

    def take_alone(self) -> None:
        if not self.alone:
            self._take(fcntl.LOCK_EX)
            self.alone = True

    def leave(self) -> None:
        for file in self._files:
            fcntl.flock(file, fcntl.LOCK_UN)  # closing is not enough where the side has forked
            os.close(file)
        self._files, self.alone = [], False

    def next_tick(self) -> int:
        """Wait until the clock that stamps files has moved on, and give its time. Every earlier write is older."""
        start = now = self._touch()
        while now == start:
            time.sleep(0.001)
            now = self._touch()
        return now

    def _touch(self) -> int:
        os.utime(self._files[0])
        return os.fstat(self._files[0]).st_ctime_ns

    def _take(self, mode: int) -> None:
        if not self._files:
            self._files = [os.open(f"{self._folder}/{name}", os.O_RDWR | os.O_CREAT) for name in ("queue", "lock")]
        queue, lock = self._files
        position, self._counter[0] = self._counter[0], WAITING
        fcntl.flock(lock, fcntl.LOCK_UN)
        # Whoever waits holds up those who come later, or readers that overlap would keep a writer out for ever.
        fcntl.flock(queue, fcntl.LOCK_EX)
        fcntl.flock(lock, mode)
        fcntl.flock(queue, fcntl.LOCK_UN)
        self._counter[0] = position

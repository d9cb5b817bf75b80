"""The time limit for a side that runs in this process."""

import signal
import threading
import time
from types import TracebackType
from typing import Self

from oracle.runner.exits import end_process
from oracle.worker.serve import LAST_WORDS
from oracle.worker.session import BETWEEN_CASES
from oracle.worker.untimed import case_in

_TICK = 0.02
_GRACE_SECONDS = 30.0


class Overdue(BaseException):
    """Raised inside a side that has passed its time limit."""


class Watchdog:
    """Interrupts the case that `counter[0]` names once it is late. It leaves SIGALRM to pytest-timeout."""

    def __init__(self, counter: list[int], timeout: float, name: str) -> None:
        self.late: set[int] = set()
        """The positions of the cases that ran out of time, even if the side swallowed the interruption."""
        self._counter, self._timeout, self._name = counter, timeout, name
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="oracle-watchdog", daemon=True)
        self._can_interrupt = threading.current_thread() is threading.main_thread()

    def __enter__(self) -> Self:
        if self._can_interrupt:
            self._handler = signal.signal(LAST_WORDS, self._interrupt)
        self._thread.start()
        return self

    def __exit__(self, kind: type[BaseException] | None, _: BaseException | None, __: TracebackType | None) -> bool:
        self._done.set()
        self._thread.join()
        if self._can_interrupt:
            signal.signal(LAST_WORDS, self._handler)
        return kind is Overdue

    def _interrupt(self, *_: object) -> None:
        if case_in(self._counter[0]) in self.late and not self._done.is_set():
            raise Overdue

    def _watch(self) -> None:
        # Ticks are counted, since a test may have frozen the clock. They stop while native code holds the GIL.
        position, waited, before = BETWEEN_CASES, 0.0, time.monotonic()
        while not self._done.wait(_TICK):
            now = time.monotonic()
            waited = waited + max(now - before, _TICK) if self._counter[0] == position else 0.0
            position, before = self._counter[0], now
            if waited > self._timeout and position != BETWEEN_CASES:
                self.late.add(case_in(position))
                if self._can_interrupt:
                    signal.pthread_kill(threading.main_thread().ident or 0, LAST_WORDS)
                if waited > self._timeout + _GRACE_SECONDS:
                    end_process(f"{self._name} hangs and cannot be interrupted")

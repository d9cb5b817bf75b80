"""The one event loop that tends every worker of a run. It keeps no threads, since the parent forks."""

import selectors
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from types import TracebackType
from typing import Self

from oracle.errors import OracleError
from oracle.runner.capture import Capture
from oracle.runner.forked import ForkedPool
from oracle.runner.launch import Hook, Launch, Limits, worker_settings
from oracle.runner.pool import Pool, Worker
from oracle.runner.process import needing_room, parent_fds
from oracle.runner.reaper import RunReaper
from oracle.worker.protocol import Settings

_runners = count()
_TICK = 0.02
_WEIGH_EVERY = 0.2
_LONGEST_TICK = 0.25  # while the parent is busy or asleep, a worker may be waiting on it, and that is not its time


class Runner:
    """Makes a run's pools and tends them. Leaving its `with` block ends every worker."""

    def __init__(self, limits: Limits, *, plain: bool = False) -> None:
        self.limits = limits
        self.plain = plain
        """True where the sides are only run, and not measured. One may then move to this process, or be traced."""
        self.on_tick: Callable[[], None] = lambda: None
        """Called many times a second while the runner waits."""
        self.pools: list[Pool] = []
        self._numbers = count()
        self._is_first = not next(_runners)
        self._ticked = self._weighed = time.monotonic()

    def __enter__(self) -> Self:
        with needing_room():
            self.reaper = RunReaper.take()
        self.scratch = self.reaper.scratch
        parent_fds.add(self.reaper.fileno())
        self._selector = selectors.PollSelector()  # unlike epoll, it shares nothing with a forked worker
        return self

    def __exit__(self, kind: type[BaseException] | None, _: BaseException | None, __: TracebackType | None) -> None:
        try:
            if kind is None:
                self.leave()
            elif issubclass(kind, (OracleError, KeyboardInterrupt)):
                self._leave_in_haste()
        finally:
            for pool in self.pools:
                pool.abort()
            self._selector.close()
            parent_fds.discard(self.reaper.fileno())
            self.reaper.end_run()

    def leave(self, deadline: float = float("inf")) -> None:
        """Have every worker tear down and exit."""
        for pool in self.pools:
            pool.leave()
        self.run_until(lambda: not any(pool.workers for pool in self.pools) or time.monotonic() > deadline)

    def _leave_in_haste(self) -> None:
        """Give adapters a moment to tear down. What they say now would only hide the first error."""
        self.on_tick = lambda: None
        with suppress(OracleError):
            self.leave(time.monotonic() + 1)

    def pool(self, launch: Launch, *, timeout: float | None = None, workers: int | None = None) -> Pool:
        """Workers for one side. They start when first needed, and end with the run or at `close`."""
        kind: type[Pool] = ForkedPool if launch.forked and self.plain else Pool
        if self.limits.in_process:
            from oracle.runner.in_process import InProcessPool

            kind = InProcessPool
        elif kind is ForkedPool and not self._is_first:  # a process with one comparison has no use for kept workers
            from oracle.runner.kept.pool import KeepingPool

            kind = KeepingPool
        return self.tend(kind(self, launch, timeout=timeout, workers=workers))

    def tend(self, pool: Pool) -> Pool:
        self.pools.append(pool)
        return pool

    def settings_for(self, launch: Launch, watchers: Sequence[Hook]) -> Settings:
        """The settings of one new worker."""
        return worker_settings(launch, self.limits, self.scratch / f"w{next(self._numbers)}", watchers)

    def listen(self, pool: Pool, worker: Worker) -> None:
        process = worker.process
        self._selector.register(process.channel, selectors.EVENT_READ, partial(pool.on_readable, worker))
        for capture in (process.stdout, process.stderr):
            self._selector.register(capture.fd, selectors.EVENT_READ, partial(self._drain, capture))

    def unlisten(self, worker: Worker) -> None:
        process = worker.process
        for fd in (process.channel.fileno(), process.stdout.fd, process.stderr.fd):
            if fd in self._selector.get_map():
                self._selector.unregister(fd)

    def _drain(self, capture: Capture) -> None:
        if not capture.drain():
            self._selector.unregister(capture.fd)

    def run_until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self.step(wait=True)

    def step(self, *, wait: bool) -> None:
        """Hand out work, take in what has come, and enforce the limits."""
        self._dispatch()
        wait = wait and any(pool.workers or not pool.local for pool in self.pools)
        wait = wait and not any(pool.has_work_here for pool in self.pools)
        registered = self._selector.get_map()
        for key, _ in self._selector.select(_TICK if wait else 0):
            if registered.get(key.fd) is key:
                key.data()
        now = time.monotonic()
        if now - self._ticked >= _TICK:
            weigh = now - self._weighed >= _WEIGH_EVERY
            elapsed, self._ticked = min(now - self._ticked, _LONGEST_TICK), now
            self._weighed = now if weigh else self._weighed
            for pool in self.pools:
                pool.on_tick(elapsed, weigh=weigh)
            self.on_tick()
        self._dispatch()

    def _dispatch(self) -> None:
        for pool in self.pools:
            pool.dispatch()

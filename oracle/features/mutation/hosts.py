"""The parent's end of the hosts: hands out jobs, and keeps one task going on each core."""

import pickle
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import TypeVar

from attrs import evolve, frozen

from oracle.core.outcomes import Kind, outcome_of
from oracle.runner.feed import Feed
from oracle.runner.launch import Launch, worker_settings
from oracle.runner.loop import Runner
from oracle.runner.pool import Pool
from oracle.values.payload import pack
from oracle.worker.mutation.jobs import LOADING, Broke, Entry, Job, MutatedSide, entries_in

BROKEN = "broken"
"""The host itself failed, which says nothing of the mutant."""

_names = count()
E = TypeVar("E", bound=Entry)


@frozen
class Reply:
    """How a job ended, and what its child logged."""

    ending: str
    position: int
    why: str
    log: list[Entry]

    def logged(self, kind: type[E]) -> list[E]:
        return [entry for entry in self.log if isinstance(entry, kind)]

    @property
    def problem(self) -> str:
        return next((entry.message for entry in self.logged(Broke)), self.why)


T = TypeVar("T")
Task = Generator[tuple[int, Job], Reply, T]
"""It yields a side's number and a job, and is sent the reply."""


class Hosts:
    """For each side, `slots` workers that run jobs."""

    def __init__(
        self, runner: Runner, launches: Sequence[Launch], sources: Mapping[str, bytes], *, detailed: bool, slots: int
    ) -> None:
        self._runner, self._launches, self._sources, self._detailed = runner, launches, dict(sources), detailed
        self._slots = slots
        self._pools: dict[tuple[int, int], Pool] = {}

    def store(self, value: object) -> str:
        """Put a value where every host can read it."""
        path = self._new_path()
        path.write_bytes(pickle.dumps(value, 5))
        return str(path)

    def start(self, side: int) -> None:
        for slot in range(self._slots):
            self._pool(slot, side).start()

    def close(self) -> None:
        for pool in self._pools.values():
            pool.abort()

    def each(self, tasks: Iterable[Task[T]], done: Callable[[T], None]) -> None:
        pending = iter(tasks)
        busy: dict[int, tuple[Task[T], Feed, Path]] = {}

        def advance(slot: int, task: Task[T] | None, reply: Reply | None) -> None:
            while task := task or next(pending, None):
                try:
                    side, job = task.send(reply) if reply else next(task)
                except StopIteration as stop:
                    done(stop.value)
                    task = reply = None
                else:
                    _, feed, log = busy[slot] = task, Feed(), self._new_path()
                    self._pool(slot, side).submit(feed, [""], [pack(job._replace(log=str(log)))])
                    return

        for slot in range(self._slots):
            advance(slot, None, None)
        while busy:
            self._runner.run_until(lambda: any(feed.ready for _, feed, _ in busy.values()))
            for slot in [slot for slot, (_, feed, _) in busy.items() if feed.ready]:
                task, feed, log = busy.pop(slot)
                advance(slot, task, _reply(feed, log))

    def _new_path(self) -> Path:
        return self._runner.scratch / f"mutation-{next(_names)}"

    def _pool(self, slot: int, side: int) -> Pool:
        if (slot, side) not in self._pools:
            launch, limits = self._launches[side], self._runner.limits
            side_settings = MutatedSide(
                settings=worker_settings(launch, limits, self._runner.scratch),
                fresh=launch.fresh,
                detailed=self._detailed,
                start_timeout=limits.start_timeout,
                # The child must meet its own limit before the pool ends the host for their sum.
                max_memory=limits.max_memory * 3 // 4,
            )
            bare = evolve(launch, options={}, before=(), wrap=(), normalize=(), parse=None, labels=None)
            target, args = "oracle.worker.mutation.host:Host", (side_settings, self._sources)
            host = evolve(bare, target=target, args=args, fresh=False, mask=None, files=None)
            self._pools[slot, side] = self._runner.pool(host, timeout=float("inf"), workers=1)
        return self._pools[slot, side]


def _reply(feed: Feed, log: Path) -> Reply:
    outcome, logged = outcome_of(feed.take(1)[0]), list(entries_in(str(log)))
    log.unlink(missing_ok=True)
    ending, position, why = outcome.value if outcome.kind is Kind.RETURNED else (BROKEN, LOADING, outcome.summary)
    return Reply(ending, position, why, logged)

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
from oracle.runner.pool import Pool, Worker
from oracle.values.payload import pack
from oracle.values.wire import dump_frozen
from oracle.worker.mutation.jobs import HUNG, LOADING, Broke, Entry, Job, MutatedSide, ending_at, entries_in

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


class _JobPool(Pool):
    """One host. Its counter tells which case of the job is running, so the time limit holds for each of them."""

    def on_tick(self, elapsed: float, *, weigh: bool) -> None:
        limits, loading = self._runner.limits, any(worker.position == LOADING for worker in self.workers)
        self.timeout = limits.start_timeout if loading else limits.timeout
        super().on_tick(elapsed, weigh=weigh)

    def _lose(self, worker: Worker, kind: Kind, why: str | None) -> None:
        if not (span := worker.span):
            return super()._lose(worker, kind, why)
        ending, _ = self._remove(worker)
        why = why or ending
        ended = ending_at(worker.position, HUNG, why) if kind is Kind.TIMED_OUT else (BROKEN, LOADING, why)
        return span.feed.deliver(span.start, [dump_frozen(ended)])


class Hosts:
    """For each side, `slots` workers that import it for each job, and as many that have it loaded already."""

    def __init__(
        self, runner: Runner, launches: Sequence[Launch], sources: Mapping[str, bytes], *, detailed: bool, slots: int
    ) -> None:
        self._runner, self._launches, self._sources, self._detailed = runner, launches, dict(sources), detailed
        self._slots = slots
        self._pools: dict[tuple[int, int, bool], Pool] = {}

    def store(self, value: object) -> str:
        """Put a value where every host can read it."""
        path = self._new_path()
        path.write_bytes(pickle.dumps(value, 5))
        return str(path)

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
                    self._pool(slot, side, job.preloaded).submit(feed, [""], [pack(job._replace(log=str(log)))])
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

    def _pool(self, slot: int, side: int, preloaded: bool) -> Pool:
        if (key := (slot, side, preloaded)) not in self._pools:
            launch, limits = self._launches[side], self._runner.limits
            side_settings = MutatedSide(
                settings=worker_settings(launch, limits, self._runner.scratch),
                fresh=launch.fresh,
                detailed=self._detailed,
                # The child must meet its own limit before the pool ends the host for their sum.
                max_memory=limits.max_memory * 3 // 4,
            )
            args = side_settings, self._sources
            host = evolve(launch, wrap=(), normalize=(), parse=None, labels=None, fresh=False, mask=None, files=None)
            if preloaded:
                host = evolve(host, wrap=(("oracle.worker.mutation.preloaded:PreloadedHost", args),))
            else:
                host = evolve(host, target="oracle.worker.mutation.host:Host", args=args, options={}, before=())
            self._pools[key] = self._runner.tend(_JobPool(self._runner, host, timeout=None, workers=1))
        return self._pools[key]


def _reply(feed: Feed, log: Path) -> Reply:
    outcome, logged = outcome_of(feed.take(1)[0]), list(entries_in(str(log)))
    log.unlink(missing_ok=True)
    ending, position, why = outcome.value if outcome.kind is Kind.RETURNED else (BROKEN, LOADING, outcome.summary)
    return Reply(ending, position, why, logged)

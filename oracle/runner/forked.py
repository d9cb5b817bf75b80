"""The workers of a side that is forked from this process. Where a fork cannot run it, this process does."""

import time
from typing import TYPE_CHECKING

from attrs import evolve

from oracle.errors import OracleError
from oracle.runner import fork_safety
from oracle.runner.launch import Launch
from oracle.runner.pool import Pool, Worker
from oracle.runner.reach import reachable

if TYPE_CHECKING:
    from oracle.runner.loop import Runner
    from oracle.runner.resident import Resident

_MOST_OBJECTS = 5000
_STUCK_SECONDS = 0.2
_MOST_CASES = 256
_STUCK = "its worker was stuck, and a worker lacks the threads that this process has started"


class ForkedPool(Pool):
    """A pool of forks of this process, which moves its side into this process where a fork cannot run it."""

    def __init__(self, runner: "Runner", launch: Launch, *, timeout: float | None, workers: int | None) -> None:
        super().__init__(runner, launch, timeout=timeout, workers=workers)
        self._side = evolve(launch, fresh=False)
        self._first = next((pool for pool in self._siblings() if pool._side == self._side), self)
        """The pool that ran this side's cases. Triage makes more, which follow its choice."""
        self._resident: Resident | None = None
        self._lacks_threads = False
        self._stuck: dict[Worker, float] = {}
        self._last_print: dict[Worker, tuple[int, float]] = {}
        """How many bytes each worker has printed, and how long it had been in its case when the last came."""
        self._reached = [value for value, _ in reachable(launch, _MOST_OBJECTS)] if self._first is self else []
        # Where written files are compared, the workers take turns at the disk by themselves.
        self._resources: set[int] = fork_safety.outside_resources(self._first._reached, paths=launch.files is None)

    def _siblings(self) -> list["ForkedPool"]:
        return [pool for pool in self._runner.pools if isinstance(pool, ForkedPool) and pool is not self]

    @property
    def _may_move(self) -> bool:
        launch = self._first.launch
        return not (launch.env or launch.cwd or launch.fresh or launch.before)

    @property
    def has_work_here(self) -> bool:
        return bool(self._first._resident) and self._wanted() and self._has_turn()

    def start(self) -> None:
        if not self._first._resident:
            super().start()

    def _add_worker(self) -> None:
        if self.hello is None and self._may_move and (reason := fork_safety.needs_this_process(self._reached)):
            self._move_here(reason)
        else:
            super()._add_worker()
            self._lacks_threads |= fork_safety.fork_lacks_threads()

    def _move_here(self, reason: str) -> None:
        from oracle.runner.resident import Resident

        first = self._first
        pools = [self, *(pool for pool in self._siblings() if pool._first is first)]
        for pool in pools:
            for worker in list(pool.workers):
                pool._remove(worker)
                if worker.span is not None:
                    pool._requeue(worker.span.part(worker.answered))
        others = [pool.launch for pool in self._siblings() if pool._first is pool and pool is not first]
        first._resident = resident = Resident(self._runner, first.launch, others, reason)
        first.notes.add(resident.note)
        for pool in pools:
            pool.hello = pool.hello or resident.hello

    def dispatch(self) -> None:
        if not self._queue or not self._has_turn():
            return
        if not (resident := self._first._resident):
            super().dispatch()
        elif self._wanted():
            self._run_here(resident)

    def _has_turn(self) -> bool:
        """Sides that share a file or a connection run one at a time, as they would in a plain test."""
        if self._first._resident:
            # While this process runs a side it cannot end a worker, for whose turn at the disk that side may wait.
            return not any(worker.span is not None for pool in self._runner.pools for worker in pool.workers)
        sharing = (pool for pool in self._siblings() if pool._resources & self._resources) if self._resources else ()
        return not any(worker.span is not None for pool in sharing for worker in pool.workers)

    def _assign(self, worker: Worker) -> None:
        alone = self._resources and any(pool._resources & self._resources for pool in self._siblings())
        if not (alone and any(other.span is not None for other in self.workers)):
            super()._assign(worker)

    def _run_here(self, resident: "Resident") -> None:
        span, started = self._queue.popleft(), time.perf_counter()
        answers = resident.run(span.part(0, _MOST_CASES), self.timeout)
        self.seconds += time.perf_counter() - started
        self._refuse_shared_state()
        span.feed.deliver(span.start, answers)
        self._requeue(span.part(len(answers)))
        self.notes.update(resident.session.adapter.notes)
        self.repeatable &= resident.session.adapter.repeatable

    def _refuse_shared_state(self) -> None:
        """One side could answer with what the other has just stored, and agree by that alone."""
        residents = [pool._resident for pool in (self, *self._siblings()) if pool._resident]
        for resident in residents if len(residents) > 1 else ():
            if store := resident.libraries.filled:
                names = " and ".join(each.launch.name for each in residents)
                raise OracleError(
                    f"cannot keep {names} apart: both must run in the test's own process, "
                    f"and {resident.launch.name} adds to {store}, which they share",
                    hint="give one side as 'module:name', and have it start its own threads and connections",
                )

    def on_tick(self, elapsed: float, *, weigh: bool) -> None:
        # The case that is stuck will run again here, which a side that is not repeatable forbids.
        may_rerun = self._lacks_threads and self._may_move and self.repeatable
        if may_rerun and any(self._is_stuck(worker, elapsed) for worker in self.workers):
            self._move_here(_STUCK)
        super().on_tick(elapsed, weigh=weigh)

    def _is_stuck(self, worker: Worker, elapsed: float) -> bool:
        process, late = worker.process, worker.span is not None and worker.waited + elapsed > self.timeout
        printed = process.stdout.received + process.stderr.received
        seen, when = self._last_print.get(worker, (0, 0.0))
        when = worker.waited if printed != seen else when if when <= worker.waited else 0.0
        self._last_print[worker] = printed, when
        # One that goes on printing is at work, though it often waits for room in its pipe.
        silent = when <= worker.waited / 2
        waiting = worker.waited and silent and not worker.leaving and process.position == worker.position
        locked = waiting and fork_safety.waits_on_locks(process.pid)
        self._stuck[worker] = self._stuck.get(worker, 0.0) + min(elapsed, _STUCK_SECONDS / 4) if locked else 0.0
        return self._stuck[worker] > _STUCK_SECONDS or bool(
            late and waiting and fork_safety.waits_for_something(process.pid)
        )

    def leave(self) -> None:
        super().leave()
        resident, self._resident = self._resident, None
        if resident:
            resident.close()

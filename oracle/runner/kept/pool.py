"""A pool of forks that takes over the workers which earlier comparisons left, and leaves its own for later ones."""

from typing import TYPE_CHECKING

from oracle.core.outcomes import Kind
from oracle.runner.forked import ForkedPool
from oracle.runner.kept.workers import hold_no_code, is_candidate, kept, offer_of
from oracle.runner.launch import Launch
from oracle.runner.pool import Worker
from oracle.runner.process import Process
from oracle.runner.relays import WARNINGS
from oracle.worker.protocol import Settings

if TYPE_CHECKING:
    from oracle.runner.loop import Runner


class KeepingPool(ForkedPool):
    """Wherever there is a doubt, it is a plain pool of forks. So are the pools in which triage reruns a finding."""

    def __init__(self, runner: "Runner", launch: Launch, *, timeout: float | None, workers: int | None) -> None:
        super().__init__(runner, launch, timeout=timeout, workers=workers)
        self._keeps = self._first is self and is_candidate(launch)
        self._resumes = True
        self._resumed: set[Process] = set()

    def _process_for(self, settings: Settings) -> Process:
        self._keeps = self._keeps and all(hook == WARNINGS for hook in settings["watchers"])
        offer = offer_of(settings) if self._keeps else None
        keeper = offer and kept.keeper(offer)
        limits, reaper = self._runner.limits, self._runner.reaper
        if offer and keeper and self._resumes and (process := kept.take(keeper)):
            process.resume(offer, limits, settings, reaper)
            self._resumed.add(process)
            return process
        return Process(self.launch, limits, settings, reaper, keeper)

    def _is_outdated(self, worker: Worker) -> bool:
        process = worker.process
        if process.keeper and not hold_no_code(self._queue[0].payloads[: self._batch]):
            self._keeps = False
            if process in self._resumed:
                return True
            process.keeper = None
        return process not in self._resumed and super()._is_outdated(worker)

    def _on_waiting(self, worker: Worker) -> None:
        if worker.process.keeper:
            self._part_with(worker)
            self._resumed.discard(worker.process)
            kept.add(worker.process)
        else:
            super()._on_waiting(worker)

    def _lose(self, worker: Worker, kind: Kind, why: str | None) -> None:
        if worker.process in self._resumed and not worker.ready:  # it would not take the side
            self._resumes = False
            self._remove(worker)
            if not worker.leaving:
                self._add_worker()
        else:
            super()._lose(worker, kind, why)

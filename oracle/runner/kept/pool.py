"""A pool of forks that takes over the workers which earlier comparisons left, and leaves its own for later ones."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from oracle.core.outcomes import Kind
from oracle.runner.forked import ForkedPool
from oracle.runner.kept.description import describe
from oracle.runner.kept.named import named_by
from oracle.runner.kept.workers import is_candidate, kept, offer_of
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
        self._named: dict[int, object] = {}
        """The classes and functions that the inputs have named so far, by their ids."""
        self._resumed: dict[Process, int] = {}
        """The workers from earlier runs, each with how many of those it has checked."""

    def _process_for(self, settings: Settings) -> Process:
        self._keeps = self._keeps and all(hook == WARNINGS for hook in settings["watchers"])
        offer = offer_of(settings, list(self._named.values())) if self._keeps else None
        keeper = offer and kept.keeper(offer)
        limits, reaper = self._runner.limits, self._runner.reaper
        if offer and keeper and self._resumes and (process := kept.take(keeper)):
            process.resume(offer, limits, settings, reaper)
            self._resumed[process] = len(self._named)
            return process
        return Process(self.launch, limits, settings, reaper, keeper)

    def _is_outdated(self, worker: Worker) -> bool:
        process = worker.process
        if process.keeper:
            self._look_into(self._queue[0].payloads[: self._batch])
        if process in self._resumed:
            return not self._keeps or self._resumed[process] < len(self._named)
        if not self._keeps:
            process.keeper = None
        return super()._is_outdated(worker)

    def _look_into(self, payloads: Sequence[bytes]) -> None:
        named = named_by(payloads)
        new = {id(each): each for each in named or () if id(each) not in self._named}
        self._named |= new
        if named is None or (new and describe(new.values()) is None):
            self._keeps = False

    def _on_waiting(self, worker: Worker) -> None:
        if worker.process.keeper:
            self._part_with(worker)
            self._resumed.pop(worker.process, None)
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

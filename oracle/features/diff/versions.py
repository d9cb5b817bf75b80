"""Runs calls on the new and the old version."""

import pickle
from base64 import b64decode
from collections.abc import Callable, Sequence
from functools import cached_property, reduce
from typing import Any

from attrs import evolve

from oracle.core.outcomes import Kind, Outcome, outcome_of
from oracle.engine.extension import Running
from oracle.errors import OracleError
from oracle.runner.feed import Feed
from oracle.runner.pool import Pool
from oracle.triage.criterion import Trial
from oracle.values.payload import pack
from oracle.worker.diff.side import Request
from oracle.worker.diff.varying import common_fields

_LOT = 50
_AGAIN = 3
_NO_HURRY = 3_600.0  # each call has a limit of its own, beside the side


class Versions:
    """Every pair is the new version's and then the old one's."""

    def __init__(self, run: Running) -> None:
        self._run = run
        for pool in run.pools:
            pool.timeout = _NO_HURRY

    def ask(self, method: str, *args: object) -> list[Any]:
        """What a method of the side gives in each version."""
        return [answers[0] for answers in self._start(self._run.pools, [Request(method, args)])()]

    def start(self, calls: Sequence[str], seconds: float) -> Callable[[], list[Trial]]:
        """Begin to run calls quickly, with so much processor time for each. The function waits for them."""
        requests = [Request("quickly", (calls[at : at + _LOT], seconds)) for at in range(0, len(calls), _LOT)]
        wait = self._start(self._run.pools, requests)
        return lambda: self._trials(calls, *([fields for lot in lots for fields in lot] for lots in wait()))

    def carefully(self, call: str) -> Trial:
        """Run a call in processes of its own, leaving out what varies.

        The old version runs under a second hash seed too, where such things as the order of a set are others.
        """
        olds = self._run.pools[1], self._old_again
        [[new]], *lots = self._start([self._run.pools[0], *olds], [Request("carefully", ([call],))])()
        runs = [fields for [lot] in lots for fields in lot]
        trial = self._judged(call, Outcome(**new), _in_common(runs))
        if trial.verdict.disagreed:  # a random choice between a few answers may have come out alike so far
            runs += [
                fields for [lot] in self._start(olds, [Request("carefully", ([call] * _AGAIN,))])() for fields in lot
            ]
            trial = self._judged(call, trial.subject, _in_common(runs))
        return trial

    def is_accepted(self, trial: Trial) -> bool:
        return self._run.is_accepted(0, trial)

    def _judged(self, call: str, new: Outcome, old: Outcome) -> Trial:
        return self._run.trial(0, call, pack(call), (new, old))

    @cached_property
    def _old_again(self) -> Pool:
        launch = evolve(self._run.launches[1], hash_seed=(self._run.comparison.options.seed + 1) % 2**32)
        return self._run.runner.pool(launch, timeout=_NO_HURRY, workers=1)

    def _trials(self, calls: Sequence[str], new: list[dict[str, Any]], old: list[dict[str, Any]]) -> list[Trial]:
        rows = zip(calls, new, old, strict=True)
        return [self._judged(call, Outcome(**ours), Outcome(**theirs)) for call, ours, theirs in rows]

    def _start(self, pools: Sequence[Pool], requests: Sequence[Request]) -> Callable[[], list[list[Any]]]:
        feeds = [Feed() for _ in pools]
        for pool, feed in zip(pools, feeds, strict=True):
            for request in requests:
                pool.submit(feed, [request.method], [pack(request)])

        def wait() -> list[list[Any]]:
            answers: list[list[Any]] = [[] for _ in feeds]
            while any(len(each) < len(requests) for each in answers):
                self._run.runner.run_until(lambda: any(feed.ready for feed in feeds))
                for pool, feed, each in zip(pools, feeds, answers, strict=True):
                    each += (_value(outcome_of(answer), pool) for answer in feed.take(len(feed.ready)))
            return answers

        return wait


def _in_common(runs: Sequence[dict[str, Any]]) -> Outcome:
    finished = [fields for fields in runs if fields["kind"] != Kind.UNSUPPORTED]
    return Outcome(**(reduce(common_fields, finished) if runs[0] in finished else runs[0]))


def _value(outcome: Outcome, pool: Pool) -> object:
    if outcome.kind is not Kind.RETURNED:
        raise OracleError(
            f"the worker for {pool.launch.name} {outcome.kind}: {outcome.summary}", hint="see --max-memory"
        )
    return pickle.loads(b64decode(outcome.value))

"""--search as part of a run. The search only proposes inputs: the real sides run them again, and that is judged."""

import math
import time
from collections.abc import Sequence
from functools import partial
from random import Random
from typing import TYPE_CHECKING

from oracle.core.hollow import Hollow
from oracle.core.outcomes import Answer, Kind, outcome_of
from oracle.engine.extension import Extension
from oracle.errors import OracleError
from oracle.features.search.confirm import Confirmer
from oracle.features.search.fillers import Fillers
from oracle.features.search.loop import Loop
from oracle.features.search.origins import Ground, strategies_in
from oracle.features.search.population import Input, Kept
from oracle.features.search.sides import Sides
from oracle.features.search.source import Searched
from oracle.features.search.store import Store
from oracle.features.search.witnesses import Witness
from oracle.inputs.source import Source

if TYPE_CHECKING:
    from oracle.engine.run import Run

_MOST_SEEDS = 5_000
_SEED_BYTES = 64 << 20
_LARGEST_SEED = 1 << 20
_GRACE = 2.0
_CONFIRM_EVERY = 0.2
_REVIEW_EVERY = 2.0
_PLOT_POINTS = 300
_SAMPLE_SHARE = 0.05
_FILLER_SHARE, _LEAST_FILLERS = 0.25, 100
# Payloads name these for what only a fork can carry, such as a lambda, and for a fault that a worker has to stage.
_UNBREEDABLE = (b"oracle.values.payload", b"oracle.worker.faults.")


class Search(Extension):
    def __init__(self, run: "Run") -> None:
        super().__init__(run)
        self._first_only = bool(run.comparison.origin.get("first_finding"))
        self._seeds: list[tuple[str, bytes]] = []
        self._room = _SEED_BYTES
        self._searching = False
        self._points: list[dict[str, float]] = []

    def source(self, source: Source) -> Source:
        self._source = Searched(source)
        return source if self.run.comparison.replaying else self._source

    def loaded(self) -> None:
        run = self.run
        if run.comparison.replaying:
            return
        for label, hello in zip(run.comparison.labels, run.hellos, strict=True):
            if not hello.shrinkable:
                hint = "search against the implementation itself"
                raise OracleError(f"--search makes new inputs, and {label} has answers only for given ones", hint=hint)
        if run.comparison.criterion.reads_ids:
            message = "--search makes new inputs, and this check knows what to expect only of the given ones"
            raise OracleError(message, hint="drop --search, or search against a reference")
        self._store = Store(run.comparison.root, f"{run.comparison.name} {self._source.describe()}")
        # These load while the given inputs run.
        self._grounds = [Ground(strategy, run.supply) for strategy in strategies_in(self._source.inner)]
        self._sides = Sides(run)
        # The next search must not make the same tries again, nor one shard those of another.
        random = Random(f"{run.options.seed} {run.options.shard} {self._store.searches}")
        self._loop = Loop(run.runner, self._sides, self._grounds, random)
        self._confirmer = Confirmer(run, self._source, self._sides, self._loop.guide.witnesses)
        self._source.hold = self._confirmer.hold

    def see(self, ids: Sequence[str], payloads: Sequence[bytes], answers: list[list[Answer]]) -> None:
        if self.run.comparison.replaying:
            return
        source = self._source
        for case, payload, *row in zip(ids, payloads, *answers, strict=True):
            if self._searching:
                self._confirmer.see(payload, row)
            elif len(self._seeds) < _MOST_SEEDS and len(payload) <= min(self._room, _LARGEST_SEED):
                dead = any(outcome_of(answer).kind in (Kind.CRASHED, Kind.TIMED_OUT) for answer in row)
                drawn = any(ground.source is source.origin(case) for ground in self._grounds)
                if not (dead or drawn or any(module in payload for module in _UNBREEDABLE)):
                    self._seeds.append((case, payload))
                    self._confirmer.see(payload, row)
                    self._room -= len(payload)

    def after(self) -> None:
        run = self.run
        if run.comparison.replaying or self._done() or not self._may_repeat():
            return
        run.phase = "searching"
        given = []
        if self._seeds:
            self._grounds.append(listed := Ground(None, run.supply))
            given = [Input(listed, payload, payload, case) for case, payload in self._seeds]
        self._sides.limit_patience()
        loop, self._searching = self._loop, True
        stored = self._store.inputs(self._grounds)
        for pool in self._sides.pools:
            pool.ready()
        self._started = time.monotonic()
        try:
            loop.begin(given, stored)
            self._search()
        finally:
            loop.stop()
            witnesses = loop.guide.witnesses.reviewed()
            members = [kept for kept in loop.guide.population.living() if not kept.given]
            useful = [each.input for each in witnesses] + [each.input for each in members]
            # A search too short to try all that was stored has not shown any of it to be useless.
            kept = 0 if self._first_only else self._store.save(useful if loop.opened else [*useful, *stored])
        seconds = time.monotonic() - self._started
        if self._may_repeat() and not self._done():
            self._conclude(witnesses, [each for each in members if not each.rank[0]])
            if not run.supply.argument_keys:
                self._merge_fillers()
        self._plot(seconds)
        self._summarize(seconds, len(stored), kept)

    def _search(self) -> None:
        loop, budget = self._loop, self.run.options.search or 0
        confirmed = plotted = reviewed = 0.0
        while (now := time.monotonic() - self._started) < budget + self._grace() and loop.step():
            if not all(pool.repeatable for pool in self._sides.pools):
                return
            if loop.guide.news and (self._first_only or now - confirmed > _CONFIRM_EVERY):
                # A real hang takes the whole of --timeout to confirm, so that waits until the budget is spent.
                news, loop.guide.news = loop.guide.news, []
                self._confirmer.confirm([each for each in news if self._first_only or not each.deadly])
                confirmed = now
                if self._done():
                    return
            if now - plotted > budget / _PLOT_POINTS:
                self._plot(plotted := now)
            if now - reviewed > _REVIEW_EVERY:
                loop.guide.witnesses.reviewed()
                reviewed = now

    def _grace(self) -> float:
        """On a busy machine a short budget can pass before the first new input is tried."""
        return _GRACE if self._loop.tried <= len(self._seeds) else 0.0

    def _conclude(self, witnesses: Sequence[Witness], agreeing: Sequence[Kept]) -> None:
        self._confirmer.confirm(witnesses)
        if artefacts := self._confirmer.settle_doubts():
            self.run.supply.note(f"{artefacts} of the search's inputs disagree only with its probes in the sides' code")
        if self._first_only:
            return
        # These let --cov, --labels and the hollow floors see what was reached. A search makes invalid inputs on
        # purpose, so it adds too few of them to bring a run below --min-values.
        valued = [each.input for each in agreeing if not each.refused]
        valued += self._loop.sample[: math.ceil(self._loop.tried * _SAMPLE_SHARE)]
        refused = [each.input for each in agreeing if each.refused and each.branches]
        self._confirmer.compare([*valued, *refused[: len(valued)]])

    def _merge_fillers(self) -> None:
        budget = max(_LEAST_FILLERS, int(self._loop.tried * _FILLER_SHARE))
        fillers = Fillers(self._sides, self._grounds, self._loop.guide.words, budget)
        for subject, triage in enumerate(self.run.triages):
            # A cause that resembles a known finding has a hint of its own to give.
            triage.regroup = partial(fillers.merged, subject, apart=triage.known.hints)

    def _done(self) -> bool:
        tallies = self.run.tallies
        stopped = any(reason.check == "timeouts" for tally in tallies for reason in tally.hollow)
        return stopped or (self._first_only and any(tally.collector.groups for tally in tallies))

    def _may_repeat(self) -> bool:
        if all(pool.repeatable for pool in (*self.run.pools, *self._sides.pools)):
            return True
        self._fall_short("a side's cases change state, and a search runs them again", "allow it with --repeat-requests")
        return False

    def _fall_short(self, why: str, hint: str) -> None:
        for tally in self.run.tallies:
            tally.hollow.append(Hollow("search", f"the search could not be done: {why}", hint))
            tally.notes.append(f"the search could not be done: {why}; {hint}")

    def _plot(self, seconds: float) -> None:
        findings = sum(tally.collector.kinds for tally in self.run.tallies)
        branches = len(self._loop.guide.population.branches)
        self._points.append({"seconds": round(seconds, 3), "branches": branches, "findings": findings})

    def _summarize(self, seconds: float, resumed: int, kept: int) -> None:
        loop = self._loop
        branches = len(loop.guide.population.branches)
        guided = f"reached {branches:,} branches" if branches else "was guided by outcomes alone"
        lines = [f"the search tried {loop.tried:,} inputs in {seconds:.1f} s and {guided}"]
        if kept:
            lines[0] += f"; {kept:,} are kept for the next" + (f", and {resumed:,} came from the last" * bool(resumed))
        if loop.tried <= len(self._seeds) and not (self._done() or any(ground.source for ground in self._grounds)):
            hint = "give it more time, a strategy, or inputs that hold text or numbers"
            if self.run.supply.argument_keys:
                hint = "a command's arguments stay as given: draw them from a strategy, or add --repeat-requests"
            self._fall_short("it made no new input", hint)
        for tally in self.run.tallies:
            tally.notes += lines
            tally.timing["search"] = self._points
            tally.timing["search_inputs"] = loop.tried

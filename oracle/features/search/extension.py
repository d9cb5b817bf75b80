"""--search as part of a run. The search only proposes inputs: the real sides run them again, and that is judged."""

import math
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from random import Random

from oracle.core.hollow import Hollow
from oracle.core.outcomes import Kind, outcome_of
from oracle.core.results import SearchPoint
from oracle.engine.extension import Batch, Contribution, Ended, Extension, Running, TimingFields
from oracle.errors import OracleError
from oracle.features.search.confirm import Confirmer
from oracle.features.search.fillers import Fillers, within_bounds
from oracle.features.search.loop import Loop
from oracle.features.search.makers import InputMaker, strategies_in
from oracle.features.search.population import Input, Kept
from oracle.features.search.sides import Sides
from oracle.features.search.source import Searched
from oracle.features.search.store import Store
from oracle.features.search.witnesses import Witness
from oracle.inputs.source import Source
from oracle.plan.comparison import Comparison
from oracle.support.files import shortened
from oracle.triage.causes import Cause

_MOST_SEEDS = 5_000
_SEED_BYTES = 64 << 20
_LARGEST_SEED = 1 << 20
_GRACE = 2.0
_CONFIRM_EVERY = 0.2
_REVIEW_EVERY = 2.0
_PLOT_POINTS = 300
_NAMED_FILES = 10
_SAMPLE_SHARE = 0.05
_FILLER_SHARE, _LEAST_FILLERS = 0.25, 100
# Payloads name these for what only a fork can carry, such as a lambda, and for a fault that a worker has to stage.
_UNBREEDABLE = (b"oracle.values.payload", b"oracle.worker.faults.")


class Search(Extension):
    """Looks for more inputs once the given ones have run. With `first_only` it stops at the first finding."""

    needs_own_workers = True

    def __init__(self, comparison: Comparison, scratch: Path, *, first_only: bool = False) -> None:
        super().__init__(comparison, scratch)
        self._first_only = first_only
        self._fillers: Fillers | None = None
        self._hollow: list[Hollow] = []
        self._notes: list[str] = []
        self._timing = TimingFields()
        self._seeds: list[tuple[str, bytes]] = []
        self._room = _SEED_BYTES
        self._searching = False
        self._points: list[SearchPoint] = []

    def source(self, source: Source) -> Source:
        self._source = Searched(source)
        return source if self.comparison.replaying else self._source

    def on_start(self, run: Running) -> None:
        self._run = run
        if self.comparison.replaying:
            return
        for label, hello in zip(self.comparison.labels, run.hellos, strict=True):
            if not hello.shrinkable:
                hint = "search against the implementation itself"
                raise OracleError(f"--search makes new inputs, and {label} has answers only for given ones", hint=hint)
        self._store = Store(self.comparison.root, f"{self.comparison.name} {self._source.describe()}")
        # These load while the given inputs run.
        self._makers = [InputMaker(strategy, run.supply) for strategy in strategies_in(self._source.source)]
        self._sides = Sides(run)
        # The next search must not make the same tries again, nor one shard those of another.
        random = Random(f"{self.options.seed} {self.options.shard} {self._store.searches}")
        self._loop = Loop(run.runner, self._sides, self._makers, random)
        self._confirmer = Confirmer(run, self._source, self._sides, self._loop.guide.witnesses)
        self._source.hold = self._confirmer.hold
        if self._makers:  # the strategies, so far
            self._source.within_bounds = partial(within_bounds, list(self._makers))

    def on_batch(self, batch: Batch) -> None:
        if self.comparison.replaying:
            return
        source = self._source
        for case, payload, row in batch.rows():
            if self._searching:
                self._confirmer.see(payload, row)
            elif len(self._seeds) < _MOST_SEEDS and len(payload) <= min(self._room, _LARGEST_SEED):
                dead = any(outcome_of(answer).kind in (Kind.CRASHED, Kind.TIMED_OUT) for answer in row)
                drawn = any(maker.source is source.origin(case) for maker in self._makers)
                if not (dead or drawn or any(module in payload for module in _UNBREEDABLE)):
                    self._seeds.append((case, payload))
                    self._confirmer.see(payload, row)
                    self._room -= len(payload)

    def after_inputs(self) -> None:
        run = self._run
        if self.comparison.replaying or self._done():
            return
        if self._makers and self._seeds and (reason := run.why_not_vary()):
            self._seeds = []
            self._notes.append(f"the search left the given cases as they are, since {reason}; see --repeat-requests")
        if not self._may_go_on():
            return
        run.set_phase("searching")
        given = []
        if self._seeds:
            self._makers.append(listed := InputMaker(None, run.supply))
            given = [Input(listed, payload, payload, case) for case, payload in self._seeds]
        self._sides.limit_patience()
        loop, self._searching = self._loop, True
        stored = self._store.inputs(self._makers)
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
        if self._may_go_on() and not self._done():
            self._conclude(witnesses, [each for each in members if not each.rank[0]])
            if not run.supply.argument_keys:
                budget = max(_LEAST_FILLERS, int(loop.tried * _FILLER_SHARE))
                self._fillers = Fillers(self._sides, self._makers, loop.guide.words, budget)
        self._plot(seconds)
        self._summarize(seconds, len(stored), kept)

    def _search(self) -> None:
        loop, budget = self._loop, self.options.search or 0
        confirmed = plotted = reviewed = 0.0
        while (now := time.monotonic() - self._started) < budget + self._grace() and loop.step():
            if self._obstacle():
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
                loop.guide.witnesses.reviewed(final=False)
                reviewed = now

    def _grace(self) -> float:
        """On a busy machine a short budget can pass before the first new input is tried."""
        return _GRACE if self._loop.tried <= len(self._seeds) else 0.0

    def _conclude(self, witnesses: Sequence[Witness], agreeing: Sequence[Kept]) -> None:
        self._confirmer.confirm(witnesses)
        if artefacts := self._confirmer.settle_doubts():
            self._run.supply.note(
                f"{artefacts} of the search's inputs disagree only with its probes in the sides' code"
            )
        if self._first_only:
            return
        # These let --cov, --labels and the hollow floors see what was reached. A search makes invalid inputs on
        # purpose, so it adds too few of them to bring a run below --min-values.
        valued = [each.input for each in agreeing if not each.refused]
        valued += self._loop.sample[: math.ceil(self._loop.tried * _SAMPLE_SHARE)]
        refused = [each.input for each in agreeing if each.refused and each.branches]
        self._confirmer.compare([*valued, *refused[: len(valued)]])

    def regroup(self, subject: int, causes: list[Cause], apart: Callable[[Cause], object]) -> list[Cause]:
        return self._fillers.merged(subject, causes, apart) if self._fillers else causes

    def finish(self, ended: Ended) -> Contribution:
        return Contribution(hollow=self._hollow, notes=self._notes, timing=self._timing)

    def _done(self) -> bool:
        progress = self._run.progress()
        return progress.gave_up or (self._first_only and progress.symptoms > 0)

    def _obstacle(self) -> str | None:
        """Why it would not be safe to try more inputs."""
        if not all(pool.repeatable for pool in (*self._run.pools, *self._sides.pools)):
            return "a side's cases change state, and a search runs them again"
        reason = self._run.why_not_vary() if self._seeds else None
        return reason and f"{reason}, and a changed case could name another place to write"

    def _may_go_on(self) -> bool:
        if obstacle := self._obstacle():
            self._fall_short(obstacle, "allow it with --repeat-requests")
        return not obstacle

    def _fall_short(self, why: str, hint: str) -> None:
        self._hollow.append(Hollow("search", f"the search could not be done: {why}", hint))
        self._notes.append(f"the search could not be done: {why}; {hint}")

    def _plot(self, seconds: float) -> None:
        findings = self._run.progress().symptoms
        branches = len(self._loop.guide.population.branches)
        self._points.append(SearchPoint(round(seconds, 3), branches, findings))

    def _summarize(self, seconds: float, resumed: int, kept: int) -> None:
        loop = self._loop
        branches = len(loop.guide.population.branches)
        guided = f"reached {branches:,} branches" if branches else "was guided by outcomes alone"
        note = f"the search tried {loop.tried:,} inputs in {seconds:.1f} s and {guided}"
        if kept:
            note += f"; {kept:,} are kept for the next" + (f", and {resumed:,} came from the last" * bool(resumed))
        if loop.tried <= len(self._seeds) and not (self._done() or any(maker.source for maker in self._makers)):
            hint = "give it more time, a strategy, or inputs that hold text or numbers"
            if self._run.supply.argument_keys:
                hint = "a command's arguments stay as given: draw them from a strategy, or add --repeat-requests"
            self._fall_short("it made no new input", hint)
        self._notes.append(note)
        if files := [f"{shortened(Path(file))} ({why})" for file, why in sorted(self._sides.unprobed().items())]:
            named = ", ".join(files[:_NAMED_FILES]) + f" and {len(files) - _NAMED_FILES:,} more" * (
                len(files) > _NAMED_FILES
            )
            self._notes.append(f"the search could not put probes in {named}, so it followed no branch there")
        self._timing = {"search": tuple(self._points), "search_inputs": loop.tried}

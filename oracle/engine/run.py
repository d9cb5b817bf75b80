"""One comparison, from starting its sides to its findings."""

import os
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import ExitStack, closing
from functools import cached_property, partial
from itertools import chain
from typing import TYPE_CHECKING

from attrs import evolve

from oracle.core.hollow import Hollow
from oracle.engine.extension import Batch, Cases, Extension, Progress, Running, extensions_for
from oracle.engine.intake import reaching_sides, suited
from oracle.engine.launching import launch_for, limits_for
from oracle.engine.patches import with_patches
from oracle.engine.pump import pump
from oracle.engine.tally import Tally
from oracle.engine.vote import NO_MAJORITY, Matrix, Pairing, lacks_majority
from oracle.inputs.source import Payload, Supply, stream
from oracle.plan.comparison import Comparison
from oracle.plan.options.record import Options
from oracle.plan.secrecy import mask_for
from oracle.runner.launch import UNPACKED, Hello, Launch
from oracle.runner.loop import Runner
from oracle.runner.pool import Pool
from oracle.triage.agreed import checksums_of
from oracle.triage.casework import Casework
from oracle.triage.history import History

if TYPE_CHECKING:
    from oracle.engine.census import Census
    from oracle.triage.causes import Cause
    from oracle.triage.known_entry import Entry
    from oracle.triage.rerun import Rerunner
    from oracle.triage.triage import Triage

OnProgress = Callable[[int | None, int, int, str], None]
"""Told the total of cases, how many are done, the findings so far and the phase."""

_DOUBLE_TIMEOUTS = 3


class Run:
    """Starts the sides, runs and judges the cases, and triages what disagreed. Features never see this object."""

    def __init__(
        self, comparison: Comparison, *, earlier: Sequence["Entry"] = (), progress: OnProgress | None = None
    ) -> None:
        self.comparison = comparison
        self.options = comparison.options
        self.tallies: list[Tally] = []
        self.pools: list[Pool] = []
        self.hellos: list[Hello] = []
        self.matrix: Matrix | None = None
        self.extensions: dict[str, Extension] = {}
        self.census: Census | None = None
        self.hollow: list[Hollow] = []
        self.notes: list[str] = []
        self.unshrunk: str | None = None
        """Why a feature forbade shrinking."""
        self._phase = "comparing"
        self._gave_up = False
        self.cut_short = False
        """True where the run stopped before its inputs ended."""
        self.inputs_digest = 0
        self._earlier = earlier
        self._progress = progress
        self._total: int | None = None
        self._history = History()

    @property
    def whole(self) -> bool:
        """Whether every case that the inputs hold was run."""
        return not (self.cut_short or self.options.sample or self.options.shard)

    def start(self, stack: ExitStack) -> None:
        """Load the sides. They end when `stack` closes."""
        comparison, options = self.comparison, self.options
        known = self._known_findings()
        self.source = comparison.source()
        classes = extensions_for(comparison)
        plain = not (comparison.criterion.detailed or any(each.needs_own_workers for each in classes.values()))
        self.runner = stack.enter_context(Runner(limits_for(options, comparison.root), plain=plain))
        self.runner.on_tick = self._report_progress
        for name, make in classes.items():
            extension = self.extensions[name] = make(
                comparison, self.runner.scratch, **comparison.features.get(name, {})
            )
            stack.callback(extension.close)
            self.source = extension.source(self.source)
        self.launches = [self._launch(side) for side in range(len(comparison.sides))]
        if secrets := comparison.secrets:
            masks = [mask_for(side, secrets) for side in comparison.sides]
            self.launches = [evolve(launch, mask=mask) for launch, mask in zip(self.launches, masks, strict=True)]
        if plain:
            self.launches, unpatched = with_patches(self.launches)
            self.notes += filter(None, [unpatched])
        self._load()
        self.pairing = Pairing(comparison)
        self.matrix = Matrix(len(self.pools), self.pairing.rules) if len(self.pools) > 2 else None
        self._triage_pools = [
            pool if pool.launch is launch and pool.local else self.runner.pool(launch)
            for pool, launch in zip(self.pools, self.launches, strict=True)
        ]
        for subject in comparison.subjects:
            self._add_subject(subject, known)
        running = self._handle()
        for extension in self.extensions.values():
            extension.on_start(running)

    def _known_findings(self) -> list["Entry"]:
        if self.comparison.replaying or not os.path.lexists(self.comparison.baseline):
            return []
        from oracle.state.known_findings import load_baseline

        return load_baseline(self.comparison.baseline)

    def _launch(self, index: int) -> Launch:
        comparison, side = self.comparison, self.comparison.sides[index]
        launch = launch_for(side, comparison.labels[index], self.options, comparison.root)
        for extension in self.extensions.values():
            launch = extension.launch(index, launch)
        return evolve(launch, wrap=(*launch.wrap, *self.source.wrap))

    def _why_not_vary(self) -> str | None:
        return next(filter(None, (each.why_not_vary() for each in self.extensions.values())), None)

    def _given_case_disagreed(self) -> bool:
        groups = (group for tally in self.tallies for group in tally.casework.groups)
        return any(not self.source.origin(case).generated for group in groups for case in group.cases)

    def _handle(self) -> Running:
        return Running(
            comparison=self.comparison,
            source=self.source,
            supply=self.supply,
            launches=tuple(self.launches),
            hellos=tuple(self.hellos),
            pairing=self.pairing,
            why_not_vary=self._why_not_vary,
            runner=self.runner,
            pools=tuple(self.pools),
            compare=self._compare,
            count=self._count,
            trial=lambda subject, case, payload, row: self._rerunner.judged(
                subject, (case, payload), dict(enumerate(row))
            ),
            is_accepted=lambda subject, trial: all(
                ruling.way for ruling in self.triage(subject).collector.cover.rulings(trial)
            ),
            progress=self._so_far,
            set_phase=self._set_phase,
        )

    def _load(self) -> None:
        options = self.options
        self.supply = Supply(
            **options.shared_with(Supply),
            root=self.comparison.root,
            runner=self.runner,
            subject=self.launches[0],
            others=tuple(self.launches[1:]),
        )
        self._start_pools()
        if not self.source.exhaustive:
            self.source.size(self.supply)  # drawing starts while the sides load, and type hints say whether to unpack
            if self.source.unpack and not options.unpack:
                for pool in self.pools:
                    pool.abort()
                self.launches = [evolve(launch, wrap=(UNPACKED, *launch.wrap)) for launch in self.launches]
                self._start_pools()
        self.hellos = [pool.ready() for pool in self.pools]
        for extension in self.extensions.values():
            self.hellos = list(map(extension.hello, self.launches, self.hellos))
        self.supply = suited(self.supply, self.hellos)
        self._total = self.source.size(self.supply)

    def _start_pools(self) -> None:
        launches = self.launches
        for extension in self.extensions.values():
            launches = [extension.counted_launch(side, launch) for side, launch in enumerate(launches)]
        self.pools = [self._pool(launch) for launch in launches]
        for pool in self.pools:
            pool.start()

    def _pool(self, launch: Launch) -> Pool:
        supplied = (pool for extension in self.extensions.values() if (pool := extension.pool(self.runner, launch)))
        return next(supplied, None) or self.runner.pool(launch)

    @cached_property
    def _rerunner(self) -> "Rerunner":
        from oracle.triage.rerun import Rerunner

        pairing, criterion = self.pairing, self.comparison.criterion
        return Rerunner(self.runner, self.launches, self._triage_pools, criterion, pairing.rules, pairing.counterpart)

    def _add_subject(self, subject: int, known: Sequence["Entry"]) -> None:
        def begin(apart: set[str]) -> "Triage":
            from oracle.engine.triaging import triage_for

            rerunner = evolve(self._rerunner, subject=subject)
            return triage_for(self.comparison, rerunner, known, self._history, apart, self.source, self.supply)

        options, criterion = self.options, self.comparison.criterion
        generated = None if self.source.exhaustive else lambda case: self.source.origin(case).generated
        self.tallies.append(
            Tally(criterion, options.rules, Casework(begin), parsed=bool(options.decoding), generated=generated)
        )
        if known or self.comparison.known or self._earlier:  # these are looked into even where all cases agree
            self.triage(subject)

    def triage(self, subject: int) -> "Triage":
        """A subject's triage, which begins now if it has not yet."""
        return self.tallies[subject].casework.triage

    def _triages(self) -> dict[int, "Triage"]:
        """Those that have begun, by subject."""
        return {subject: self.triage(subject) for subject, tally in enumerate(self.tallies) if tally.casework.has_begun}

    def execute(self) -> None:
        """Run the cases, and triage those that disagreed."""
        if self.repeatable:
            for triage in self._triages().values():
                triage.run_earlier(self._earlier)
        deadline = time.monotonic() + self.options.max_time if self.options.max_time else None
        if self.options.shard:
            from oracle.engine.census import Census

            self.census = Census(self.source, keep_ids=any(side.golden for side in self.comparison.sides))
        with closing(stream(self.census or self.source, self.supply)) as cases:
            checked = reaching_sides(cases, self.comparison, self.hellos, listed=self.source.exhaustive)
            stretches: Iterable[Cases] = [checked]
            for extension in self.extensions.values():
                stretches = chain.from_iterable(map(extension.stretches, stretches))
            self.cut_short = not all(self._compare(each, deadline=deadline) for each in stretches)
        for extension in self.extensions.values():
            extension.after_inputs()
        if self._triages():
            self._find_causes()

    def _find_causes(self) -> None:
        from oracle.triage.triage import Effort

        self._set_phase("shrinking")
        if not self.options.no_shrink and (reason := self._why_not_vary()) and self._given_case_disagreed():
            self.unshrunk = f"given cases are not shrunk where {reason}; see --repeat-requests"
        forbidden = self.options.no_shrink or self.comparison.replaying or self.unshrunk
        shrink = not forbidden and all(hello.shrinkable for hello in self.hellos)
        debugging = self.comparison.replaying and self.options.in_process
        effort = Effort(self.repeatable and not debugging, shrink, time.monotonic() + self.options.shrink_time)
        whole = self.whole and self.source.exhaustive
        for subject, triage in self._triages().items():
            triage.run(effort, f"{self.inputs_digest:x}", whole=whole, regroup=partial(self._regroup, subject))
        # A law changes a side's inputs, or runs it several times, so no one line shows what broke it.
        if any(hello.reproduces for hello in self.hellos) and not self.comparison.law:
            from oracle.engine.reproduction import Reproducer

            reproducer = Reproducer(self.comparison, self.runner, self._rerunner.pools, self.hellos)
            for subject, triage in self._triages().items():
                reproducer.add_lines(subject, triage.findings or ())

    def _regroup(self, subject: int, causes: list["Cause"]) -> list["Cause"]:
        for extension in self.extensions.values():
            # A cause that resembles a known finding has a hint of its own to give.
            causes = extension.regroup(subject, causes, self.triage(subject).known.hints)
        return causes

    @property
    def repeatable(self) -> bool:
        """Whether every side may be given a case again."""
        return all(pool.repeatable for pool in self.pools)

    def _compare(
        self, cases: Iterable[tuple[str, Payload]], *, apart: Collection[str] = (), deadline: float | None = None
    ) -> bool:
        """Run and judge cases. False where they were cut short."""
        for tally in self.tallies:
            tally.casework.apart.update(apart)
        lots = pump(self.runner, self.pools, iter(cases), self._unusable, detailed=self.comparison.criterion.detailed)
        with closing(lots):  # type: ignore[type-var]
            for lot in lots:
                self._count(Batch(*lot))
                if any(tally.double_timeouts >= _DOUBLE_TIMEOUTS for tally in self.tallies):
                    message = f"the run stopped after {_DOUBLE_TIMEOUTS} cases timed out on both sides"
                    hint = "bound the strategy (max_value, max_size), or raise --timeout"
                    self.hollow.append(Hollow("timeouts", message, hint))
                    self.notes.append(f"{message}; {hint}")
                    self._gave_up = True
                    return False
                # The deadline is checked only here, so a case that hangs across it is still judged.
                if deadline and time.monotonic() > deadline and self.tallies[0].evidence.cases != self._total:
                    self._out_of_time(self.tallies[0].evidence.cases)
                    return False
        return True

    def _out_of_time(self, done: int) -> None:
        """Under half of the cases are too few, unless the user has said with --min-cases how many are enough."""
        total = self._total
        of_all = "an unknown number of" if total is None else f"{total:,}"
        message = f"--max-time ended the run after {done:,} of {of_all} cases"
        self.supply.note(message)
        # An endless iterable, or a huge -n, asks for as many cases as there is time for. The default -n is plenty.
        plenty = Options().max_examples
        wanted = plenty if total is None else total if self.source.exhaustive else min(total, plenty)
        if self.options.min_cases <= 1 and 2 * done < wanted:
            hint = "allow more time, choose cases with --sample, or say how many are enough with --min-cases"
            self.hollow.append(Hollow("max-time", f"too little was compared: {message}", hint))

    def _count(self, batch: Batch) -> None:
        for extension in self.extensions.values():
            batch = extension.amend(batch)
        for extension in self.extensions.values():
            extension.on_batch(batch)
        ids, payloads, answers = batch.ids, batch.payloads, batch.answers
        checksums = checksums_of(payloads)
        self.inputs_digest += sum(checksums)
        self._history.add(ids, payloads)
        if self.matrix:
            self.matrix.see(answers)
        for subject, tally in enumerate(self.tallies):
            reference, rules = answers[-1], [self.pairing.rules(subject, -1)] * len(ids)
            if self.options.vote:
                votes = [self.pairing.counterpart(subject, row) for row in zip(*answers, strict=True)]
                reference = [answer for _, answer in votes]
                rules = [self.pairing.rules(subject, side) for side, _ in votes]
                if NO_MAJORITY not in self.notes and any(map(lacks_majority, reference)):
                    self.notes.append(NO_MAJORITY)
            odd = tally.see(ids, payloads, answers[subject], reference, rules)
            agreed = (each for case, each in zip(ids, checksums, strict=True) if case not in odd) if odd else checksums
            tally.casework.agreed.add(agreed)

    def _unusable(self, case: str, reason: str) -> None:
        for tally in self.tallies:
            tally.see_unsupported(case, reason)

    def _so_far(self) -> Progress:
        cases = self.tallies[0].evidence.cases if self.tallies else 0
        return Progress(cases, sum(tally.casework.kinds for tally in self.tallies), self._gave_up)

    def _set_phase(self, phase: str) -> None:
        self._phase = phase

    def _report_progress(self) -> None:
        if self._progress:
            so_far = self._so_far()
            self._progress(self._total, so_far.cases, so_far.symptoms, self._phase)

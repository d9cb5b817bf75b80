"""One comparison, from starting its sides to its findings."""

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing

from attrs import evolve

from oracle.core.hollow import Hollow
from oracle.core.outcomes import Answer
from oracle.core.rules import Rules
from oracle.engine.extension import extensions_for
from oracle.engine.intake import reaching_sides, suited
from oracle.engine.launching import UNPACKED, launch_for, limits_for
from oracle.engine.patches import is_plain, with_patches
from oracle.engine.pump import pump
from oracle.engine.secrecy import is_named, mask_for
from oracle.engine.tally import Tally
from oracle.engine.vote import NO_MAJORITY, Matrix, majority_for
from oracle.inputs.source import Payload, Supply, stream
from oracle.plan.comparison import Comparison
from oracle.plan.options.record import Options
from oracle.plan.sides import Side
from oracle.runner.launch import Hello, Launch
from oracle.runner.loop import Runner
from oracle.runner.pool import Pool
from oracle.state.known_findings import Entry, load_baseline
from oracle.triage.agreed import checksum
from oracle.triage.collect import Collector, History
from oracle.triage.cover import Cover
from oracle.triage.criterion import Trial
from oracle.triage.rerun import Rerunner
from oracle.triage.triage import Effort, Triage

Progress = Callable[[int | None, int, int, str], None]
"""Told the total of cases, how many are done, the findings so far and the phase."""

_DOUBLE_TIMEOUTS = 3


class Run:
    def __init__(
        self, comparison: Comparison, *, earlier: Sequence[Entry] = (), progress: Progress | None = None
    ) -> None:
        self.comparison = comparison
        self.options = comparison.options
        self.tallies: list[Tally] = []
        self.triages: list[Triage] = []
        self.pools: list[Pool] = []
        self.hellos: list[Hello] = []
        self.matrix: Matrix | None = None
        self.phase = "comparing"
        self.interrupted = False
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

    def execute(self) -> None:
        try:
            with ExitStack() as stack:
                self.start(stack)
                self._main()
                self.runner.leave()
                for extension in self.extensions:
                    extension.finish()
        except KeyboardInterrupt:
            self.interrupted = self.cut_short = True

    def start(self, stack: ExitStack) -> None:
        """Load the sides. They end when `stack` closes."""
        comparison, options = self.comparison, self.options
        known = [] if comparison.replaying else load_baseline(comparison.baseline)
        self.source = comparison.source()
        self.extensions = extensions_for(self)
        self.launches = [
            launch_for(side, label, options, comparison.root)
            for side, label in zip(comparison.sides, comparison.labels, strict=True)
        ]
        if secrets := comparison.secrets:
            masks = [mask_for(side, secrets) for side in comparison.sides]
            self.launches = [evolve(launch, mask=mask) for launch, mask in zip(self.launches, masks, strict=True)]
        unpatched = None
        if plain := is_plain(comparison):
            self.launches, unpatched = with_patches(self.launches)
        self.runner = stack.enter_context(Runner(limits_for(options, comparison.root), plain=plain))
        self.runner.on_tick = self._report_progress
        for extension in self.extensions:
            stack.callback(extension.close)
            self.source = extension.source(self.source)
        self.launches = [evolve(launch, wrap=(*launch.wrap, *self.source.wrap)) for launch in self.launches]
        self._load()
        if unpatched:
            self.supply.note(unpatched)
        self.rules = options.rules
        self._pair_rules = [[_rules_for(self.rules, a, b) for b in comparison.sides] for a in comparison.sides]
        self.matrix = Matrix(len(self.pools), self.rules_between) if len(self.pools) > 2 else None
        self._rerunner = Rerunner(
            self.runner, self.launches, self._triage_pools(), comparison.criterion, self.rules_between, self.against
        )
        for subject in comparison.subjects:
            self._add_subject(subject, known)
        for extension in self.extensions:
            extension.loaded()

    def _load(self) -> None:
        options = self.options
        shared = ("seed", "max_examples", "sample", "shard", "max_input", "max_archive", "unpack")
        self.supply = Supply(
            **{name: getattr(options, name) for name in shared},
            root=self.comparison.root,
            scratch=self.runner.scratch,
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
        self.supply = suited(self.supply, self.hellos)
        self._total = self.source.size(self.supply)

    def _start_pools(self) -> None:
        launches = self.launches
        for extension in self.extensions:
            launches = extension.launches(list(launches))
        self.pools = [self._pool(launch) for launch in launches]
        for pool in self.pools:
            pool.start()

    def _pool(self, launch: Launch) -> Pool:
        supplied = (pool for extension in self.extensions if (pool := extension.pool(launch)))
        return next(supplied, None) or self.runner.pool(launch)

    def _triage_pools(self) -> list[Pool]:
        return [
            pool if pool.launch is launch and pool.local else self.runner.pool(launch)
            for pool, launch in zip(self.pools, self.launches, strict=True)
        ]

    def _add_subject(self, subject: int, known: list[Entry]) -> None:
        name, options = self.comparison.name_of(subject), self.options
        rerunner, entries = evolve(self._rerunner, subject=subject), [entry for entry in known if is_named(entry, name)]
        stated = () if self.comparison.replaying else self.comparison.known
        collector = Collector(Cover(entries, stated, self.rules, rerunner.criterion, rerunner.describe), self._history)
        generated = None if self.source.exhaustive else lambda case: self.source.origin(case).generated
        tally = Tally(self.comparison.criterion, self.rules, collector, parsed=bool(options.parse), generated=generated)
        self.tallies.append(tally)
        self.triages.append(Triage(rerunner, collector, self.source, self.supply, name))

    def against(self, subject: int, row: Sequence[Answer]) -> int:
        """The side that a subject is held against, given every side's answer to a case."""
        return majority_for(subject, row, self.rules_between)[0] if self.options.vote else len(row) - 1

    def rules_between(self, a: int, b: int) -> Rules:
        return self._pair_rules[a][b]

    def trial(self, subject: int, case: str, payload: bytes, row: Sequence[Answer]) -> Trial:
        """Judge a subject on a case, given every side's answer, without counting it."""
        return self._rerunner.judged(subject, (case, payload), dict(enumerate(row)))

    def _main(self) -> None:
        if self._repeatable():
            for triage in self.triages:
                triage.run_earlier(self._earlier)
        deadline = time.monotonic() + self.options.max_time if self.options.max_time else None
        with closing(stream(self.source, self.supply)) as cases:  # type: ignore[type-var]
            checked = reaching_sides(cases, self.comparison, self.hellos, listed=self.source.exhaustive)
            self.cut_short = not self.compare(checked, deadline=deadline)
        for extension in self.extensions:
            extension.after()
        self.phase = "shrinking"
        shrink = not (self.options.no_shrink or self.comparison.replaying) and all(
            hello.shrinkable for hello in self.hellos
        )
        debugging = self.comparison.replaying and self.options.in_process
        effort = Effort(self._repeatable() and not debugging, shrink, time.monotonic() + self.options.shrink_time)
        for triage in self.triages:
            triage.run(effort, f"{self.inputs_digest:x}", whole=self.whole and self.source.exhaustive)

    def _repeatable(self) -> bool:
        return all(pool.repeatable for pool in self.pools)

    def compare(self, cases: Iterable[tuple[str, Payload]], *, deadline: float | None = None) -> bool:
        """Run and judge cases. False where they were cut short."""
        lots = pump(self.runner, self.pools, iter(cases), self._unusable, detailed=self.comparison.criterion.detailed)
        with closing(lots):  # type: ignore[type-var]
            for ids, payloads, answers in lots:
                self.judge(ids, payloads, answers)
                if any(tally.double_timeouts >= _DOUBLE_TIMEOUTS for tally in self.tallies):
                    message = f"the run stopped after {_DOUBLE_TIMEOUTS} cases timed out on both sides"
                    hint = "bound the strategy (max_value, max_size), or raise --timeout"
                    for tally in self.tallies:
                        tally.hollow.append(Hollow("timeouts", message, hint))
                        tally.notes.append(f"{message}; {hint}")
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
            for tally in self.tallies:
                tally.hollow.append(Hollow("max-time", f"too little was compared: {message}", hint))

    def judge(self, ids: list[str], payloads: list[bytes], answers: list[list[Answer]]) -> None:
        for extension in self.extensions:
            extension.see(ids, payloads, answers)
        checksums = list(map(checksum, payloads))
        self.inputs_digest += sum(checksums)
        self._history.add(ids, payloads)
        if self.matrix:
            self.matrix.see(answers)
        for subject, tally in enumerate(self.tallies):
            reference, rules = answers[-1], [self.rules_between(subject, -1)] * len(ids)
            if self.options.vote:
                votes = [majority_for(subject, row, self.rules_between) for row in zip(*answers, strict=True)]
                reference = [answers[side][position] for position, (side, _) in enumerate(votes)]
                rules = [self.rules_between(subject, side) for side, _ in votes]
                if NO_MAJORITY not in tally.notes and not all(decided for _, decided in votes):
                    tally.notes.append(NO_MAJORITY)
            odd = tally.see(ids, payloads, answers[subject], reference, rules)
            agreed = (each for case, each in zip(ids, checksums, strict=True) if case not in odd) if odd else checksums
            tally.collector.agreed.add(agreed)

    def _unusable(self, case: str, reason: str) -> None:
        for tally in self.tallies:
            tally.see_unsupported(case, reason)

    def _report_progress(self) -> None:
        if self._progress:
            done = self.tallies[0].evidence.cases if self.tallies else 0
            self._progress(self._total, done, sum(tally.collector.kinds for tally in self.tallies), self.phase)


def _rules_for(rules: Rules, a: Side, b: Side) -> Rules:
    """One implementation in two environments can keep its error classes. A golden is the subject itself, as it was."""
    one_name = a.golden or b.golden or (isinstance(a.target, str) and a.target == b.target)
    return evolve(rules, one_implementation=True) if one_name else rules

"""Takes a finished run to its entries in the report."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from attrs import evolve

from oracle.core.hollow import Hollow
from oracle.core.results import ComparisonResult, ComparisonTiming, Counts, LoadedSide, RuleUse
from oracle.core.tables.loose import notes_on_tables
from oracle.core.verdict import NORMALIZE, Standing
from oracle.engine.conclusion import conclude
from oracle.engine.extension import Contribution, Ended
from oracle.engine.heading import blank_entry
from oracle.engine.run import Run
from oracle.engine.summary import Summary, error_pairs
from oracle.support.files import shortened
from oracle.support.json_records import as_json
from oracle.triage.casework import Triaged

if TYPE_CHECKING:
    from oracle.core.findings import Finding


class Ending:
    """Collects what the features add for one subject of a run, and concludes its entry."""

    def __init__(self, run: Run, subject: int) -> None:
        self._run, self._subject = run, subject
        self._tally, self._casework = run.tallies[subject], run.tallies[subject].casework
        self._heading = _heading(run, subject)
        self._added: dict[str, Contribution] = {}
        self._shard: dict[str, object] | None = None

    def finish(self) -> None:
        """Ask each feature what it adds. Some run the sides again, so the runner must still be open."""
        run, tally = self._run, self._tally
        for name, extension in run.extensions.items():
            ended = Ended(
                subject=self._subject,
                cases=tally.evidence.cases,
                disagreed=tally.counts[Standing.DISAGREED],
                unsupported={case for entry in tally.unsupported.values() for case in entry.cases},
                cut_short=run.cut_short,
                whole=run.whole,
                census=run.census,
                hollow=conclude(self._summary(self._heading), run.options).hollow,
                has_findings=lambda: bool(self._triaged().findings),
            )
            self._added[name] = extension.finish(ended)
        if run.options.shard:
            from oracle.engine.deferred import shard_of

            self._shard = as_json(shard_of(run, self._subject, self._summary(self._heading), [*self._added.values()]))

    def timing(self, seconds: float) -> ComparisonTiming:
        """The times that the report keeps for this subject."""
        timing = ComparisonTiming(
            seconds=seconds,
            subject_seconds=round(self._run.pools[self._subject].seconds, 4),
            reference_seconds=round(self._run.pools[-1].seconds, 4),
            earlier_findings_rerun=self._casework.triage.earlier_rerun if self._casework.has_begun else 0,
        )
        for added in self._added.values():
            timing = evolve(timing, **added.timing)
        return timing

    def entry(self, *, interrupted: bool) -> ComparisonResult:
        """The subject's entry in the report."""
        run, tally, triaged = self._run, self._tally, self._triaged()
        entry = evolve(
            self._heading,
            counts=self._counts(triaged),
            findings=tuple(map(self._annotated, triaged.findings)),
            known=tuple(map(self._annotated, triaged.known)),
            notes=(*self._notes(), *triaged.notes),
            rules=self._rules(),
            unsupported=tuple(tally.unsupported[key] for key in sorted(tally.unsupported)),
            replays=triaged.replays,
            error_pairs=error_pairs(tally.error_pairs),
            agreed_inputs=self._casework.agreed.stored() if triaged.findings or run.options.shard else None,
            shard=self._shard,
            recipe=evolve(
                self._heading.recipe,
                source=run.source.describe(),
                unpack=run.source.unpack,
                files=bool(run.source.wrap),
            ),
        )
        for added in self._added.values():
            entry = evolve(entry, **added.fields)
        summary = self._summary(entry)
        if interrupted:
            summary = evolve(summary, hollow=[Hollow("interrupted", "the run was interrupted")], floors=None)
        entry = conclude(summary, run.options)
        return evolve(entry, hollow=tuple(run.comparison.criterion.hollow(each, entry.counts) for each in entry.hollow))

    def _triaged(self) -> Triaged:
        others = [finding for added in self._added.values() for finding in added.findings]
        return self._casework.result(others, self._run.comparison.labels[self._subject])

    def _annotated(self, finding: Finding) -> Finding:
        for extension in self._run.extensions.values():
            finding = extension.annotate(finding)
        return finding

    def _summary(self, entry: ComparisonResult) -> Summary:
        comparison = self._run.comparison
        return Summary(
            entry=entry,
            hollow=list(self._hollow()),
            evidence=self._tally.evidence,
            floors=None if comparison.replaying else comparison.criterion.floors(comparison.options.floors),
            measures={name: [added.measure] for name, added in self._added.items() if added.measure is not None},
            whole=self._run.whole,
        )

    def _counts(self, triaged: Triaged) -> Counts:
        counts = self._tally.counts
        return Counts(
            cases=counts.total(),
            agreed=counts[Standing.AGREED],
            both_raised=counts[Standing.BOTH_RAISED],
            disagreed=counts[Standing.DISAGREED] - triaged.known_cases - triaged.flaky_cases,
            known=triaged.known_cases,
            flaky=triaged.flaky_cases,
            unsupported=counts[Standing.UNSUPPORTED],
        )

    def _notes(self) -> Iterator[str]:
        run = self._run
        for hello, pool in zip(run.hellos, run.pools, strict=True):
            yield from (*hello.notes, *sorted(pool.notes))
        yield from (*run.supply.notes, *run.notes)
        yield from notes_on_tables(self._tally.applied)
        if run.unshrunk and self._casework.kinds:
            yield run.unshrunk
        yield from (note for each in self._added.values() for note in each.notes)

    def _hollow(self) -> Iterator[Hollow]:
        run, subject, labels = self._run, self._subject, self._run.comparison.labels
        if run.comparison.replaying:
            if self._tally.counts[Standing.UNSUPPORTED]:
                yield Hollow("min-values", "nothing was compared: a side does not support this input")
            return
        twins = [index for index in range(len(labels)) if index != subject and _same_side(run, subject, index)]
        if not run.comparison.criterion.same_sides and twins and (run.options.vote or len(labels) - 1 in twins):
            message = f"{labels[subject]} and {labels[twins[-1]]} are the same code in the same environment"
            yield Hollow("same-sides", message, "name two implementations, or add @git=REV to one")
        yield from run.hollow
        yield from (reason for each in self._added.values() for reason in each.hollow)

    def _rules(self) -> tuple[RuleUse, ...]:
        options, tally = self._run.options, self._tally
        applied = tally.applied.union(*(each.applied_rules for each in self._added.values()))
        names = options.rules.names
        if options.normalize or NORMALIZE in applied:
            names.append(NORMALIZE)
        sought = dict.fromkeys(tally.paths.missing - applied, tally.paths.cases)
        return tuple(RuleUse(name, tally.excused[name], name in applied, sought.get(name, 0)) for name in names)


def _heading(run: Run, subject: int) -> ComparisonResult:
    comparison = run.comparison
    entry = evolve(blank_entry(comparison, subject), subject=_loaded(run, subject))
    return entry if run.options.vote or comparison.law else evolve(entry, reference=_loaded(run, -1))


def _same_side(run: Run, a: int, b: int) -> bool:
    def identity(index: int) -> tuple[object, ...]:
        launch = run.launches[index]
        settings = launch.environment, launch.env, launch.cwd, launch.wrap, launch.fresh, launch.hash_seed
        return run.hellos[index].identity, *settings

    ours, theirs = run.launches[a], run.launches[b]
    same_target = ours.target is theirs.target or (isinstance(ours.target, str) and ours.target == theirs.target)
    return identity(a)[1:] == identity(b)[1:] and (
        identity(a)[0] == identity(b)[0] or (same_target and ours.options == theirs.options)
    )


def _loaded(run: Run, index: int) -> LoadedSide:
    hello = run.hellos[index]
    file = hello.file and shortened(Path(hello.file))
    return LoadedSide(run.comparison.labels[index], hello.version, file, hello.python)

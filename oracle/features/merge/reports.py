"""Adds up the reports of a run's shards.

Only the merge can judge the floors on cases, values, labels, coverage and faults, outputs that are all one value, an
--alike finding that spreads to a case which used to agree, a known finding without an example that is gone, and an
orphan golden. The status, the counts and the set of failing cases are those of a plain run.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from attrs import evolve

from oracle.core.results import (
    NO_CASES,
    AgreementMatrix,
    ComparisonResult,
    ComparisonTiming,
    Report,
    RuleUse,
    Timing,
    UnsupportedCases,
)
from oracle.engine.conclusion import conclude, result_of
from oracle.engine.result import Result
from oracle.engine.shard_format import evidence_of
from oracle.engine.summary import Summary, error_pairs, summed
from oracle.engine.tally import NAMED_UNSUPPORTED
from oracle.errors import OracleError
from oracle.features.merge.findings import joined_findings
from oracle.features.merge.shards import Part, by_comparison
from oracle.triage.agreed import Agreed
from oracle.triage.symptoms import masked

_Item = TypeVar("_Item")


def merge(reports: Sequence[tuple[str, Report]]) -> Result:
    """The result that one run of all the cases would have had, from files' names and their reports."""
    try:
        entries = [
            _heading(parts[0].entry)
            if parts[0].entry.status == "skipped"
            else conclude(_total(parts), parts[0].options)
            for parts in by_comparison(reports)
        ]
        whole = [report for _, report in reports]
        return result_of(entries, _timing(whole), _matrices(whole))
    except (LookupError, ValueError) as error:
        # What a shard carries for the merge is checked only when it is read here.
        hint = "give the files as `oracle compare --shard I/N --json FILE` wrote them"
        raise OracleError(f"a shard's report is damaged: {error}", hint=hint) from error


def _heading(entry: ComparisonResult) -> ComparisonResult:
    """A shard's entry, without what says that it is one."""
    options = {name: value for name, value in entry.recipe.options.items() if name != "shard"}
    rerun = entry.rerun and _without_shard(entry.rerun)
    return evolve(entry, shard=None, rerun=rerun, recipe=evolve(entry.recipe, options=options))


def _without_shard(command: str) -> str:
    return re.sub(r" --shard[ =]\d+/\d+(?!\S)", "", command)


def _total(parts: Sequence[Part]) -> Summary:
    entries, shards, joined = [part.entry for part in parts], [part.shard for part in parts], joined_findings(parts)
    moved = evolve(NO_CASES, known=-joined.no_longer_known, disagreed=joined.no_longer_known)
    pairs = summed({(pair.subject, pair.reference): pair.count} for entry in entries for pair in entry.error_pairs)
    total = evolve(
        _heading(entries[0]),
        counts=sum((entry.counts for entry in entries), moved),
        findings=joined.findings,
        known=joined.known,
        notes=_notes(entries),
        rules=_rules(entries),
        unsupported=_unsupported(entries),
        error_pairs=error_pairs(pairs),
        agreed_inputs=Agreed(*(entry.agreed_inputs or "" for entry in entries)).stored() if joined.findings else None,
    )
    features = dict.fromkeys(name for shard in shards for name in shard.measures)
    return Summary(
        entry=total,
        hollow=[reason for shard in shards for reason in shard.hollow],
        evidence=evidence_of([shard.seen for shard in shards], parts[0].options.rules),
        floors=shards[0].floors,
        measures={name: [shard.measures[name] for shard in shards if name in shard.measures] for name in features},
        whole=all(shard.complete for shard in shards),
    )


def _grouped(items: Iterable[_Item], key: Callable[[_Item], str]) -> dict[str, list[_Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def _notes(entries: Sequence[ComparisonResult]) -> tuple[str, ...]:
    """A note that not every shard has may be true of its own cases only."""
    said = Counter(note for entry in entries for note in entry.notes)
    return tuple(
        note if said[note] == len(entries) else f"shard {number}: {note}"
        for number, entry in enumerate(entries, 1)
        for note in entry.notes
    )


def _rules(entries: Sequence[ComparisonResult]) -> tuple[RuleUse, ...]:
    uses = _grouped((use for entry in entries for use in entry.rules), lambda use: use.rule)
    return tuple(
        RuleUse(
            rule,
            sum(use.cases for use in parts),
            any(use.matched for use in parts),
            sum(use.absent_from for use in parts) if all(use.absent_from for use in parts) else 0,
        )
        for rule, parts in uses.items()
    )


def _unsupported(entries: Sequence[ComparisonResult]) -> tuple[UnsupportedCases, ...]:
    reasons = _grouped((each for entry in entries for each in entry.unsupported), lambda each: masked(each.reason))
    return tuple(
        UnsupportedCases(
            parts[0].reason,
            sum(each.count for each in parts),
            tuple(case for each in parts for case in each.cases)[:NAMED_UNSUPPORTED],
        )
        for _, parts in sorted(reasons.items())
    )


def _matrices(reports: Sequence[Report]) -> list[AgreementMatrix]:
    def added(tables: Iterable[Sequence[Sequence[int]]]) -> tuple[tuple[int, ...], ...]:
        return tuple(tuple(map(sum, zip(*rows, strict=True))) for rows in zip(*tables, strict=True))

    matrices = _grouped((matrix for report in reports for matrix in report.matrices), lambda matrix: matrix.name)
    return [
        evolve(parts[0], agreed=added(part.agreed for part in parts), compared=added(part.compared for part in parts))
        for parts in matrices.values()
    ]


def _timing(reports: Sequence[Report]) -> Timing:
    """Shards run side by side, so the run took as long as the slowest. The sides' own times add up."""
    timings = _grouped((pair for report in reports for pair in report.timing.comparisons.items()), lambda pair: pair[0])
    comparisons = {
        name: ComparisonTiming(
            seconds=max(part.seconds or 0 for _, part in parts),
            subject_seconds=round(sum(part.subject_seconds or 0 for _, part in parts), 4),
            reference_seconds=round(sum(part.reference_seconds or 0 for _, part in parts), 4),
        )
        for name, parts in timings.items()
    }
    return Timing(comparisons=comparisons, seconds=max(report.timing.seconds or 0 for report in reports))

"""Findings that a shard prepares and only the whole run can confirm."""

from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from attrs import evolve

from oracle.report.words import Json
from oracle.triage.findings import FIXED, Finding
from oracle.triage.known import Known, agreed_before
from oracle.triage.present import as_json
from oracle.triage.triage import Triage

if TYPE_CHECKING:
    from oracle.engine.run import Run


def ranks(triage: Triage) -> dict[str, Any]:
    """By finding: the order in which one run would prefer its example, and its largest rounding error."""
    error = max((error for group in triage.collector.groups.values() for error in group.rounding.values()), default=0)
    return {
        finding.id: {
            "size": [finding.example.size[0], *(finding.original or finding.example).size],
            "error": error if finding.example.trial.verdict.rounding else 0,
        }
        for finding in triage.findings or ()
        if finding.example
    }


def if_same_inputs(run: "Run", subject: int) -> list[Json]:
    """Cases that pass only for looking like a known finding. On the inputs it was accepted from, they are new."""
    triage, entries = run.triages[subject], run.tallies[subject].collector.entries
    doubts = []
    for entry in entries:
        for cause in triage.known.covered.get(entry.id, ()):
            ids = [triage.known.unused_id(cause), *cause.ids[1:]]
            finding = triage.finding_for(evolve(cause, ids=ids), "")
            finding.hints.insert(0, agreed_before(entry))
            terms = {"known": entry.id, "inputs": entry.inputs, "allowed": entry.unlisted}
            doubts.append(terms | {"finding": _shown(run, subject, finding)})
    return doubts


def if_everywhere(run: "Run", subject: int, goldens: Sequence[int], cases: Collection[str]) -> list[Json]:
    """Orphan goldens, and the known findings without an example to rerun that this shard did not meet."""
    tally = run.tallies[subject]
    orphans = [] if run.options.update else list(_orphans(run, subject, goldens, cases))
    known, rerun = Known(tally.collector, run.comparison.name_of(subject)), all(pool.repeatable for pool in run.pools)
    known.check([], whole=run.source.exhaustive)
    replayed = {entry.id for entry in tally.collector.entries if rerun and "stored" in (entry.example or {})}
    failing, passing = known.with_others([], [], [*tally.findings, *orphans])
    return [
        _shown(run, subject, finding)
        for finding in (*failing, *passing)
        if (finding.id not in replayed if finding.kind == FIXED else finding.kind in {each.kind for each in orphans})
    ]


def _orphans(run: "Run", subject: int, goldens: Sequence[int], cases: Collection[str]) -> Iterator[Finding]:
    for index in (index for index in goldens if run.options.vote or index in (subject, len(run.launches) - 1)):
        from oracle.features.goldens.orphans import orphan_finding

        if finding := orphan_finding(run, index, cases):
            yield finding


def _shown(run: "Run", subject: int, finding: Finding) -> Json:
    triage = run.triages[subject]
    return as_json(finding, run.comparison.labels[subject], lambda case: triage.describe(case, live=True), full=True)

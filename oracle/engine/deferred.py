"""Findings that a shard prepares and only the whole run can confirm."""

from collections.abc import Sequence
from typing import Any

from attrs import evolve

from oracle.engine.extension import Contribution
from oracle.report.words import Json
from oracle.support.json_records import as_json
from oracle.triage.findings import FIXED, Draft
from oracle.triage.known import Known, agreed_before
from oracle.triage.present import presented
from oracle.triage.triage import Triage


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


def if_same_inputs(triage: Triage, label: str) -> list[Json]:
    """Cases that pass only for looking like a known finding. On the inputs it was accepted from, they are new."""
    doubts = []
    for entry in triage.collector.entries:
        for cause in triage.known.covered.get(entry.id, ()):
            ids = [triage.known.unused_id(cause), *cause.ids[1:]]
            finding = triage.finding_for(evolve(cause, ids=ids), "")
            finding.hints.insert(0, agreed_before(entry))
            terms = {"known": entry.id, "inputs": entry.inputs, "allowed": entry.unlisted}
            doubts.append(terms | {"finding": _shown(triage, label, finding)})
    return doubts


def if_everywhere(
    triage: Triage, name: str, label: str, added: Sequence[Contribution], *, listed: bool, rerun: bool
) -> list[Json]:
    """The features' offers, and the known findings without an example to rerun that this shard did not meet."""
    offered = [finding for each in added for finding in each.findings_if_everywhere]
    known = Known(triage.collector, name)
    known.check([], whole=listed)
    replayed = {entry.id for entry in triage.collector.entries if rerun and entry.stored_example}
    failing, passing = known.with_others([], [], [*(finding for each in added for finding in each.findings), *offered])
    return [
        _shown(triage, label, finding)
        for finding in (*failing, *passing)
        if (finding.id not in replayed if finding.kind == FIXED else finding.kind in {each.kind for each in offered})
    ]


def _shown(triage: Triage, label: str, finding: Draft) -> Json:
    return dict(as_json(presented(finding, label, lambda case: triage.describe(case, live=True), full=True)))

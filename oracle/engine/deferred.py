"""Prepares what a shard leaves to the merge, such as findings that only the whole run can confirm."""

from collections.abc import Iterator, Sequence

from attrs import evolve

from oracle.core.findings import Finding
from oracle.engine.extension import Contribution
from oracle.engine.run import Run
from oracle.engine.shard_format import VERSIONS, Doubt, Rank, Shard, stored
from oracle.engine.summary import Summary
from oracle.support.json_records import to_text
from oracle.triage.findings import FIXED, Draft
from oracle.triage.known import Known, agreed_before
from oracle.triage.known_entry import Entry
from oracle.triage.present import presented
from oracle.triage.symptoms import digest
from oracle.triage.triage import Triage


def shard_of(run: Run, subject: int, summary: Summary, added: Sequence[Contribution]) -> Shard:
    """What a subject's entry carries for the merge. Showing an input may need a side, so the runner must be open."""
    assert summary.floors
    triage, complete = run.triage(subject), not (run.cut_short or run.options.sample)

    def shown(draft: Draft) -> Finding:
        label, criterion = run.comparison.labels[subject], run.comparison.criterion
        return presented(draft, label, lambda payload: triage.describe(payload, live=True), criterion, full=True)

    return Shard(
        version=VERSIONS[-1],
        complete=complete,
        inputs=run.inputs_digest,
        known=digest(to_text(triage.collector.entries)),
        hollow=tuple(summary.hollow),
        floors=summary.floors,
        seen=stored(summary.evidence),
        measures={name: measure for name, [measure] in summary.measures.items()},
        ranks=_ranks(triage),
        if_same_inputs=tuple(
            Doubt(entry.id, entry.inputs, entry.unlisted, shown(draft)) for entry, draft in _look_alikes(triage)
        ),
        if_everywhere=tuple(map(shown, _if_everywhere(run, subject, added))) if complete else (),
    )


def _ranks(triage: Triage) -> dict[str, Rank]:
    error = max((error for group in triage.collector.groups.values() for error in group.rounding.values()), default=0)
    return {
        finding.id: Rank(
            (finding.example.size[0], *(finding.original or finding.example).size),
            error if finding.example.trial.verdict.rounding else 0,
        )
        for finding in triage.findings or ()
        if finding.example
    }


def _look_alikes(triage: Triage) -> Iterator[tuple[Entry, Draft]]:
    """Cases that pass only for looking like a known finding. On the inputs it was accepted from, they are new."""
    for entry in triage.collector.entries:
        for cause in triage.known.covered.get(entry.id, ()):
            finding = triage.finding_for(evolve(cause, ids=[triage.known.unused_id(cause), *cause.ids[1:]]), "")
            yield entry, evolve(finding, hints=[agreed_before(entry), *finding.hints])


def _if_everywhere(run: Run, subject: int, added: Sequence[Contribution]) -> list[Draft]:
    """The features' offers, and the known findings without an example to rerun that this shard did not meet."""
    collector = run.triage(subject).collector
    offered = [finding for each in added for finding in each.findings_if_everywhere]
    known = Known(collector, run.triage(subject).ids)
    known.check([], whole=run.source.exhaustive)
    replayed = {entry.id for entry in collector.entries if run.repeatable and entry.stored_example}
    failing, passing = known.with_others([], [], [*(finding for each in added for finding in each.findings), *offered])
    return [
        finding
        for finding in (*failing, *passing)
        if (finding.id not in replayed if finding.kind == FIXED else finding.kind in {each.kind for each in offered})
    ]

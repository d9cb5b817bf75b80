"""Decides whether a comparison agrees, disagrees or is hollow. A plain run and `oracle merge` both end here."""

from collections.abc import Sequence

from attrs import evolve

from oracle.core.hollow import Hollow
from oracle.core.results import AgreementMatrix, ComparisonResult, Report, Timing
from oracle.engine.extension import extension_class
from oracle.engine.result import Result, overall_status
from oracle.engine.summary import Summary
from oracle.plan.options.record import Options
from oracle.support.json_records import EMPTY


def conclude(summary: Summary, options: Options) -> ComparisonResult:
    """A subject's entry in the report, with its status."""
    entry, floors, hollow = summary.entry, summary.floors, list(summary.hollow)
    for name, measures in summary.measures.items():
        added = extension_class(name).add_up(measures, options, whole=summary.whole)
        entry = evolve(entry, notes=(*entry.notes, *added.notes), **added.fields)
        if floors:
            hollow += added.hollow
            floors = evolve(floors, sound_share=floors.sound_share * added.sound_share)
    if floors:
        hollow += summary.evidence.reasons(floors)
    entry = evolve(entry, notes=tuple(dict.fromkeys(entry.notes)))
    if entry.findings:
        return evolve(entry, status="disagree", hollow=())
    return evolve(entry, status="hollow" if hollow else "agree", hollow=tuple(dict.fromkeys(hollow)))


def result_of(
    entries: Sequence[ComparisonResult],
    timing: Timing,
    matrices: Sequence[AgreementMatrix],
    *,
    interrupted: bool = False,
) -> Result:
    """The whole run's result, whose status is the worst of its comparisons'."""
    statuses = {entry.status for entry in entries}
    skipped = Hollow("skipped", "every comparison was skipped", "install what is missing")
    report = Report(
        status=overall_status(statuses),
        timing=timing,
        comparisons=tuple(entries),
        matrices=tuple(matrices) or EMPTY,
        hollow=(skipped,) if statuses <= {"skipped"} else EMPTY,
        interrupted=interrupted,
    )
    return Result(report)

"""Turns a draft of a finding into the record that the report holds."""

from attrs import evolve

from oracle.core.findings import Accepted, Commands, Example, Finding
from oracle.support.json_records import EMPTY
from oracle.triage.criterion import Criterion, Describe
from oracle.triage.examples import brief_example, full_example
from oracle.triage.findings import FIXED, FLAKY, ORDER_DEPENDENT, Draft

NOT_ACCEPTABLE = (FLAKY, ORDER_DEPENDENT, FIXED)
"""No stored example can tell when one of these is fixed."""


def presented(draft: Draft, subject: str, describe: Describe, criterion: Criterion, *, full: bool) -> Finding:
    """Only a `full` finding has further examples and DeepDiff's account, which take time."""
    example = None
    if draft.example:
        example = full_example(draft.example, draft.original or draft.example, describe, criterion, explained=full)
        subject_line, reference_line = map(draft.reproductions.get, example.outcomes)
        example = evolve(
            example,
            subject=evolve(example.subject, reproduction=subject_line),
            reference=evolve(example.reference, reproduction=reference_line),
        )
    finding = Finding(
        id=draft.id,
        subject=subject,
        function=criterion.function(draft.example.trial) if draft.example else None,
        title=draft.title,
        kind=draft.kind,
        severity=draft.severity,
        count=len(draft.cases),
        cases=tuple(draft.cases),
        hints=tuple(draft.hints),
        accepted=_terms(draft),
        commands=_commands(draft, example),
    )
    if example:
        more = tuple(brief_example(member, describe, criterion) for member in draft.more if full)
        finding = evolve(finding, example=evolve(example, after=tuple(draft.after) or EMPTY), more=more)
    return evolve(finding, evidence=draft.evidence) if draft.kind not in NOT_ACCEPTABLE else finding


def _terms(draft: Draft) -> Accepted | None:
    if not (entry := draft.accepted):
        return None
    return Accepted(reason=entry.reason, link=entry.link, expires=entry.expires, when=draft.when, covered=draft.covered)


def _commands(draft: Draft, example: Example | None) -> Commands:
    if draft.kind == FIXED:
        return Commands(prune="oracle accept --prune")
    replay = f"oracle replay {draft.id}" if example and example.is_stored and draft.kind != ORDER_DEPENDENT else None
    if draft.accepted or draft.kind in NOT_ACCEPTABLE:
        return Commands(replay=replay)
    accept = f"oracle accept {draft.id}"
    commands = Commands(replay=replay, accept=f"{accept} --reason '...'")
    if draft.evidence.resembles:
        return evolve(commands, when=f"{accept} --when '...'", alike=f"{accept} --alike")
    return commands

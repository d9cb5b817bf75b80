"""Explains a disagreement that does not come again as it was: a flaky side, or one that remembers earlier cases."""

from collections.abc import Sequence

from attrs import evolve

from oracle.core.paths import without_indexes
from oracle.core.verdict import judge
from oracle.triage.bench import Bench
from oracle.triage.collect import Case, Group, Member
from oracle.triage.findings import FLAKY, ORDER_DEPENDENT, Finding
from oracle.triage.shrink_text import without_chunks
from oracle.triage.standard import Trial
from oracle.triage.symptoms import digest, particulars, symptoms_of
from oracle.triage.titles import rule, title

_RERUNS = 4
_SEQUENCES = 80


def shows_again(member: Member, trial: Trial) -> bool:
    wanted = particulars(member.trial, member.symptom)
    return any(
        particulars(trial, symptom) == wanted for symptom in symptoms_of(trial) if symptom.tight == member.symptom.tight
    )


def explain(bench: Bench, group: Group, cases: Sequence[str], name: str) -> Finding | None:
    """None where the group's first case does come again as it was, each time."""
    member = group.first
    case = (member.trial.case, member.trial.payload)
    reruns = bench.fresh([case] * 2)
    if (finding := _flaky(bench, reruns, cases, name)) or all(shows_again(member, trial) for trial in reruns):
        return finding
    # A side that is right by chance half the time would pass for steady after only two reruns.
    if finding := _flaky(bench, reruns + bench.fresh([case] * _RERUNS), cases, name):
        return finding
    before = _shortest_history(bench, group.before_first(), member)
    if before is not None:
        text = f"only after earlier cases, {title(member.trial, member.symptom)}"
        hint = "a side keeps state between cases; fresh = true gives each case a new process"
        identity = digest(name, ORDER_DEPENDENT, member.symptom.loose)
        return Finding(
            identity,
            ORDER_DEPENDENT,
            text,
            "other",
            list(cases),
            [hint],
            member,
            member,
            after=[case for case, _ in before],
        )
    return _flaky(bench, [member.trial, *reruns], cases, name) or _flaky(bench, [member.trial], cases, name, sure=True)


def _flaky(
    bench: Bench, trials: Sequence[Trial], cases: Sequence[str], name: str, *, sure: bool = False
) -> Finding | None:
    first = trials[0]
    for role in ("subject", "reference"):
        for trial in trials[not sure :]:
            once, again = getattr(first, role), getattr(trial, role)
            if not sure and (once.kind, once.blob, once.error, once.argument) == (
                again.kind,
                again.blob,
                again.error,
                again.argument,
            ):
                continue
            verdict = judge(once, again, bench.rules)
            if not (verdict.disagreed or sure):
                continue
            who = (
                ""
                if role == "subject"
                else f"cannot be judged, as {bench.launches[-1].name if len(bench.sides) == 2 else 'another side'} "
            )
            paths = list({rule("ignore", d.path): without_indexes(d.path) for d in verdict.differences}.items())[:5]
            places = [flag for flag, path in paths if len(path) > 1]
            where = f" at {', '.join(flag.partition(' ')[2][1:-1] for flag in places)}" if places else ""
            hints = [f"the same input gave {once.summary} and then {again.summary}"]
            hints += [f"to leave it out: {' '.join(places)}"] if places else []
            shown = next(
                (each for each in trials if each.verdict.disagreed), evolve(first, reference=again, verdict=verdict)
            )
            member = Member(shown, symptoms_of(shown)[0])
            identity = digest(name, FLAKY, role, places)
            return Finding(
                identity,
                FLAKY,
                f"{who}is flaky: it differs from itself{where}",
                "other",
                list(cases),
                hints,
                member,
                member,
            )
    return None


def _shortest_history(bench: Bench, before: list[Case], member: Member) -> list[Case] | None:
    def shows(earlier: list[Case]) -> bool:
        trial = bench.in_order([*earlier, (member.trial.case, member.trial.payload)])
        return member.symptom.persists_in(symptoms_of(trial), trial.payload) is not None

    if not before or not shows(before):
        return None
    steps = without_chunks(before, lambda kept: kept)
    try:
        candidate = next(steps)
        for _ in range(_SEQUENCES):
            keeps = bool(candidate) and shows(candidate)
            before = candidate if keeps else before
            candidate = steps.send(keeps)
    except StopIteration:
        pass
    return before if all(shows(before) for _ in range(2)) else None

"""Explains a disagreement that does not come again as it was: a flaky side, or one that remembers earlier cases."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import compress

from attrs import evolve

from oracle.core.differences import DUPLICATE_KEY, NO_KEY, TYPE, as_explained
from oracle.core.masks import OPEN
from oracle.core.outcomes import Outcome
from oracle.core.paths import show, without_indexes
from oracle.core.rules import Rules
from oracle.core.verdict import judge
from oracle.triage.collect import Case, Group, Member
from oracle.triage.criterion import Trial
from oracle.triage.findings import FLAKY, ORDER_DEPENDENT, Draft
from oracle.triage.hints import leaving_out_flaky_parts
from oracle.triage.ids import Ids
from oracle.triage.rerun import Rerunner
from oracle.triage.shrink_text import without_chunks
from oracle.triage.symptoms import Symptom, particulars, symptoms_of
from oracle.triage.titles import is_clock, title

# A coin falls the same way twenty times running about once in a million, and each label below needs as much.
_WARM_ROUNDS = (1, 1, 2, 4, 8, 8)
_QUICK_SECONDS, _MOST_SECONDS = 0.1, 2.0
"""How long the sides may spend on those rounds: once they have shown themselves steady, and until then."""
_HEAVY = 32 << 20
"""A case of more bytes is rerun only once, in new workers, when its finding is confirmed."""
_FRESH_ROUNDS = (2, 4, 6)
_MORE_FRESH = 8
_HISTORY_RERUNS = 7
_SEQUENCES = 80
_PATHS = 5


def shown_again(member: Member, trial: Trial) -> Symptom | None:
    """The member's symptom in another trial of its input, if that differs in the very same way."""
    if trial.verdict is member.trial.verdict:
        return member.symptom
    symptoms = symptoms_of(trial)
    if member.symptom.differences:
        if is_clock(first := member.symptom.differences[0]) and first not in trial.verdict.differences:
            return None
        if first.change == TYPE and any(
            isinstance(side, str) and OPEN in side for side in (first.subject, first.reference)
        ):
            # The user has said with --mask that this value varies. A number in its place varies too, and is the fault.
            return next((each for each in symptoms if each.tight == member.symptom.tight), None)
        wanted = particulars(member.trial, member.symptom)
        return next((each for each in symptoms if particulars(trial, each) == wanted), None)
    # An error's message may hold anything, such as a request's id.
    errors = [(side.kind, side.error) for each in (member.trial, trial) for side in (each.subject, each.reference)]
    return symptoms[0] if symptoms and errors[:2] == errors[2:] else None


def not_repeating(rerunner: Rerunner, groups: Sequence[Group]) -> list[Group]:
    """The groups whose first case does not come again as it was. Each is rerun once, and more while that is quick.

    Only the sides' own time counts, so that a busy machine or a worker's slow start does not cut the rounds short.
    """
    light = [group for group in groups if group.first.trial.weight <= _HEAVY]
    steady, odd = [group for group in light if not group.first.trial.hung], list[Group]()
    started, done = rerunner.seconds, 0
    for times in _WARM_ROUNDS:
        shown_steady = not odd and done * len(steady) >= sum(_WARM_ROUNDS)
        allowed = _QUICK_SECONDS if shown_steady else _MOST_SECONDS
        if done and (rerunner.seconds - started) * (done + times) / done > allowed:
            break
        trials = rerunner.warm([(group.first.trial.case, group.first.trial.payload) for group in steady] * times)
        shown = [
            all(shown_again(group.first, trial) for trial in trials[place :: len(steady)])
            for place, group in enumerate(steady)
        ]
        odd += [group for group, again in zip(steady, shown, strict=True) if not again]
        steady, done = list(compress(steady, shown)), done + times
    return odd


def explain(rerunner: Rerunner, group: Group, cases: Sequence[str], ids: Ids) -> Draft | None:
    """None where the group's first case does come again as it was, each time."""
    member = group.first
    case = (member.trial.case, member.trial.payload)
    reruns: list[Trial] = []
    for times in _FRESH_ROUNDS:
        if not (reruns and _unstable(rerunner, reruns)):
            reruns += rerunner.fresh([case] * times)
    if all(shown_again(member, trial) for trial in reruns):
        reruns += rerunner.fresh([case] * _MORE_FRESH)
        if all(shown_again(member, trial) for trial in reruns):
            return None
    if not _unstable(rerunner, reruns) and (before := _shortest_history(rerunner, group.before_first(), member)):
        text = f"only after earlier cases, {title(member.trial, member.symptom, rerunner.criterion)}"
        hint = "a side keeps state between cases; with fresh = true, each case gets a new process"
        identity, after = ids.of(ORDER_DEPENDENT, member.symptom.loose), [case for case, _ in before]
        return Draft(identity, ORDER_DEPENDENT, text, "other", list(cases), [hint], member, member, after=after)
    unstable = _unstable(rerunner, reruns) or _unstable(rerunner, [member.trial, *reruns])
    return unstable and _flaky(rerunner, member, cases, ids, *unstable)


def _unstable(rerunner: Rerunner, trials: Sequence[Trial]) -> tuple[str, Outcome, Outcome] | None:
    """A side that differs from itself, with two of its outcomes."""
    for role in ("subject", "reference"):
        once, *others = (getattr(trial, role) for trial in trials)
        for again in others:
            # Two crashes never agree, and neither do two opaque values, but they are steady.
            alike = all(
                getattr(once, part) == getattr(again, part)
                for part in ("kind", "blob", "error", "argument", "observed")
            )
            if not alike and _differs_from_itself(once, again, rerunner.rules_between(rerunner.subject, -1)):
                return role, once, again
    return None


def _differs_from_itself(once: Outcome, again: Outcome, rules: Rules) -> bool:
    """A duplicate key is there each time, so then the items only have to be the same in some order."""
    verdict = judge(once, again, rules)
    if any(each.change in (DUPLICATE_KEY, NO_KEY) for each in as_explained(verdict.differences)):
        lists = [text.rpartition("=")[0] or "$" for text in rules.key]
        verdict = judge(once, again, evolve(rules, key=(), unordered=(*rules.unordered, *lists)))
    return verdict.disagreed


def _flaky(
    rerunner: Rerunner, member: Member, cases: Sequence[str], ids: Ids, role: str, once: Outcome, again: Outcome
) -> Draft:
    differences = judge(once, again, rerunner.rules_between(rerunner.subject, -1)).differences
    # A file is left out whole, since the other side may not write it at all.
    places = [each.path[:2] if each.path[0][1] == "files" else each.path for each in differences if each.path[1:]]
    paths = list({show(without_indexes(path)): path for path in places}.items())[:_PATHS]
    where = f" at {', '.join(text for text, _ in paths)}" if paths else ""
    reference = rerunner.launches[-1].name if len(rerunner.sides) == 2 else "another side"
    text = "is flaky: it" if role == "subject" else f"cannot be judged: {reference} is flaky, and"
    hints = [f"the same input gave {once.summary} and then {again.summary}"]
    if flags := leaving_out_flaky_parts(once, again, rerunner.rules_between(rerunner.subject, -1)):
        hints.append(f"to leave it out: {flags}")
    identity = ids.of(FLAKY, role, where)
    return Draft(identity, FLAKY, f"{text} differs from itself{where}", "other", list(cases), hints, member, member)


def _shortest_history(rerunner: Rerunner, before: list[Case], member: Member) -> list[Case] | None:
    def shows(earlier: list[Case]) -> bool:
        trial = rerunner.in_order([*earlier, (member.trial.case, member.trial.payload)])
        return member.symptom.persists_in(symptoms_of(trial), trial.payload) is not None

    if not before or not shows(before):
        return None
    steps = without_chunks(before, lambda kept: kept)
    with suppress(StopIteration):
        candidate = next(steps)
        for _ in range(_SEQUENCES):
            keeps = bool(candidate) and shows(candidate)
            before = candidate if keeps else before
            candidate = steps.send(keeps)
    return before if all(shows(before) for _ in range(_HISTORY_RERUNS)) else None

"""What every law's verdicts and findings have in common, and the laws that are an equality."""

import sys
from collections.abc import Iterable, Sequence

from attrs import evolve

from oracle.core.differences import Difference
from oracle.core.findings import Example
from oracle.core.hollow import Floors, Hollow, likely_fix
from oracle.core.outcomes import DEAD, Kind, Outcome
from oracle.core.paths import Path
from oracle.core.results import Counts
from oracle.core.rules import Rules
from oracle.core.verdict import Standing, Verdict
from oracle.support.json_records import EMPTY
from oracle.triage.criterion import Breach, Criterion, Other, Trial
from oracle.triage.symptoms import without_places
from oracle.worker.laws.wrappers import NEVER_CALLED, NO_PREMISE, UNCHANGED

ROOT: Path = (("start", "root"),)

_LONGEST = 160
_DETAILS, _LONGEST_DETAIL = 3, 300


def broken(title: str, detail: str = "", path: Path = ROOT) -> Breach:
    """One way in which a case breaks a law. Its finding's id is made from `title`, so rewording that changes the id."""
    return Breach(path, f"law: {title}", detail, "", title, detail)


class Law(Criterion):
    """A crash, a hang or a failure breaks every law. A law says nothing of an input that the side rejects."""

    same_sides = True
    compares_files = False
    needs_values = True
    """False where the law is about how the side behaves, so that rejections are as good a test as values."""
    captions = ("outcome", "")
    """What the report calls the two outcomes. An empty one is left out."""

    def __init__(self, name: str) -> None:
        self.name = name

    def breaches(self, subject: Outcome, reference: Outcome, rules: Rules) -> Iterable[Difference]:
        """Those that show from outside the worker."""
        return ()

    def judge(self, subject: Outcome, reference: Outcome, rules: Rules) -> Verdict:
        kinds = {subject.kind, reference.kind}
        if kinds & DEAD:
            return Verdict(Standing.DISAGREED)
        if not self.captions[1]:
            kinds = {subject.kind}  # the reference only stands by, and never meets a fault that is staged for the side
        if found := [broken(*breach) for breach in subject.remarks.get("breaches", ())]:
            return Verdict(Standing.DISAGREED, tuple(dict.fromkeys(found)))
        if Kind.UNSUPPORTED in kinds:
            return Verdict(Standing.UNSUPPORTED)
        if Kind.FAILED in kinds:
            return Verdict(Standing.DISAGREED)
        if seen := tuple(self.breaches(subject, reference, rules)):
            return Verdict(Standing.DISAGREED, seen)
        return self.otherwise(subject, reference, rules)

    def otherwise(self, subject: Outcome, reference: Outcome, rules: Rules) -> Verdict:
        """The verdict on a case that showed no breach."""
        if subject.kind is Kind.RETURNED and (why := subject.remarks.get("unreadable")):
            return Verdict(Standing.DISAGREED, (broken("gives an output that cannot be read", why),))
        return Verdict(Standing.BOTH_RAISED if subject.kind is Kind.REJECTED and self.needs_values else Standing.AGREED)

    def gave_values(self, subject: Outcome, reference: Outcome) -> bool:
        return subject.kind is Kind.RETURNED

    def floors(self, asked: Floors) -> Floors:
        if not self.needs_values:
            return evolve(asked, min_values=0, varied=False)
        return evolve(asked, min_values=max(asked.min_values, sys.float_info.min))

    def other(self, trial: Trial) -> Other:
        return Other(independent=False)

    def title(self, trial: Trial, usual: str) -> str:
        return _fails(trial.subject) if trial.subject.kind is Kind.FAILED else usual

    def example(self, usual: Example, trial: Trial, differences: Sequence[Difference]) -> Example:
        ours, theirs = Law.captions if "placeholder" in trial.reference.remarks else self.captions
        remarks = trial.subject.remarks.get("shown", [])
        if breaches := [each for each in (*differences, *trial.verdict.differences) if isinstance(each, Breach)]:
            details = dict.fromkeys(each.detail for each in breaches if each.title == breaches[0].title and each.detail)
            remarks = remarks + [("broken", detail[:_LONGEST_DETAIL]) for detail in list(details)[:_DETAILS]]
            usual = evolve(usual, differences=(), explanation=EMPTY)
        subject, reference = evolve(usual.subject, caption=ours), evolve(usual.reference, caption=theirs)
        return evolve(usual, subject=subject, reference=reference, remarks=tuple(remarks))

    def hollow(self, usual: Hollow, counts: Counts) -> Hollow:
        if usual.check != "min-values":
            return usual
        tried, commonest = counts.agreed + counts.known, usual.commonest or ""
        message = f"the law was tried on {f'only {tried:,}' if tried else 'none'} of the {counts.cases:,} cases"
        if commonest.endswith((NO_PREMISE, UNCHANGED, NEVER_CALLED)):
            hint = "give inputs that the law applies to" + ", or lower --min-values" * bool(tried)
        else:
            hint = likely_fix(commonest) or "give inputs that the side accepts"
        return evolve(usual, message=message, hint=hint)


def _fails(outcome: Outcome) -> str:
    return f"fails with {': '.join(filter(None, (outcome.error, without_places(outcome.message))))}"[:_LONGEST]


class Equality(Law):
    """A law that two outcomes be the same, under the run's rules."""

    def __init__(self, name: str, captions: tuple[str, str], lead: str, other: str) -> None:
        """A title begins with `lead`, and calls the second outcome `other`."""
        super().__init__(name)
        self.captions, self._lead, self._other = captions, lead, other

    def otherwise(self, subject: Outcome, reference: Outcome, rules: Rules) -> Verdict:
        if "placeholder" in reference.remarks:
            return super().otherwise(subject, reference, rules)
        if subject.kind is reference.kind is Kind.REJECTED:
            return Verdict(Standing.BOTH_RAISED)
        return Criterion.judge(self, subject, reference, rules)

    def title(self, trial: Trial, usual: str) -> str:
        if trial.reference.kind is Kind.FAILED:
            return _fails(trial.reference)
        if trial.subject.kind in DEAD or (trial.subject.kind is Kind.FAILED and not self._runs_the_side(trial)):
            return super().title(trial, usual)
        return self._lead + usual

    def other(self, trial: Trial) -> Other:
        return Other(self._other, "returns" if self._runs_the_side(trial) else "has", independent=False)

    def _runs_the_side(self, trial: Trial) -> bool:
        return self.captions[1] not in ("expected", "") and "placeholder" not in trial.reference.remarks


class RoundTrips(Equality):
    """The inverse must turn each output back into the input."""

    def __init__(self, name: str, inverse: str) -> None:
        super().__init__(name, ("round trip", "expected"), f"does not round-trip: {inverse} ", "the input")

    def otherwise(self, subject: Outcome, reference: Outcome, rules: Rules) -> Verdict:
        if subject.kind is Kind.REJECTED:
            return Verdict(Standing.BOTH_RAISED)  # by the side itself: the inverse's refusal is a breach
        return super().otherwise(subject, reference, rules)

    def hints(self, trial: Trial, usual: list[str]) -> list[str]:
        if type(trial.subject.value) is bytes and type(trial.reference.value) is not bytes:
            return [*usual, "a command gives bytes; decode them with --parse text or --parse json"]
        return usual


class Deterministic(Equality):
    """Two processes with different hash seeds must give the same outcome."""

    reruns = False
    compares_files = True

    def __init__(self, name: str) -> None:
        super().__init__(name, ("process 1", "process 2"), "is not deterministic: one process ", "another")

    def judge(self, subject: Outcome, reference: Outcome, rules: Rules) -> Verdict:
        # Failing twice in the same way is deterministic.
        return Criterion.judge(self, subject, reference, rules)

    def gave_values(self, subject: Outcome, reference: Outcome) -> bool:
        return Criterion.gave_values(self, subject, reference)

    def title(self, trial: Trial, usual: str) -> str:
        if trial.subject.kind is trial.reference.kind and trial.subject.kind in DEAD:
            return Law.title(self, trial, usual)
        return self._lead + usual

"""What every law's verdicts and findings have in common, and the laws that are an equality."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any

from attrs import asdict, evolve

from oracle.core.differences import Difference
from oracle.core.hollow import Floors, Hollow
from oracle.core.outcomes import DEAD, Kind, Outcome
from oracle.core.paths import Path
from oracle.core.rules import Rules
from oracle.core.verdict import Standing, Verdict
from oracle.triage.criterion import Criterion, Trial
from oracle.triage.symptoms import without_places
from oracle.worker.laws.wrappers import BROKEN, WANTED

ROOT: Path = (("start", "root"),)

_MARK = "law: "
_LONGEST = 160
_PREMISES = ("the premise does not hold", "the transform left the input as it was", "the relation never called")


def broken(title: str, detail: str = "", path: Path = ROOT) -> Difference:
    """One way in which a case breaks a law. Triage groups these as it does differences: by `title` and `path`."""
    return Difference(path, _MARK + title, detail, "")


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
        if found := [broken(*text.split("\n", 1)) for topic, text in subject.remarks if topic == BROKEN]:  # type: ignore[arg-type]
            return Verdict(Standing.DISAGREED, tuple(dict.fromkeys(found)))
        if Kind.UNSUPPORTED in kinds:
            return Verdict(Standing.UNSUPPORTED)
        if Kind.FAILED in kinds:
            return Verdict(Standing.DISAGREED)
        if found := list(self.breaches(subject, reference, rules)):
            return Verdict(Standing.DISAGREED, tuple(found))
        return self.otherwise(subject, reference, rules)

    def otherwise(self, subject: Outcome, reference: Outcome, rules: Rules) -> Verdict:
        """The verdict on a case that showed no breach."""
        if subject.kind is Kind.RETURNED and subject.blob and not subject.faithful and _broke_a_step(subject):
            return Verdict(Standing.DISAGREED, (broken("gives an output that cannot be read", subject.value.content),))
        return Verdict(Standing.BOTH_RAISED if subject.kind is Kind.REJECTED and self.needs_values else Standing.AGREED)

    def gave_values(self, subject: Outcome, reference: Outcome) -> bool:
        return subject.kind is Kind.RETURNED

    def floors(self, asked: Floors) -> Floors:
        if not self.needs_values:
            return evolve(asked, min_values=0, varied=False)
        return evolve(asked, min_values=max(asked.min_values, sys.float_info.min))

    def title(self, trial: Trial, usual: str) -> str:
        if trial.subject.kind is Kind.FAILED:
            return _fails(trial.subject)
        return usual.replace(", as the reference does", "")

    def reported(self, entry: dict[str, Any]) -> dict[str, Any]:
        for finding in (*entry["findings"], *entry["known"]):
            self._reword(finding)
        if entry.get("rerun", "").startswith("oracle compare"):
            del entry["rerun"]
        entry["notes"] = [note for note in entry["notes"] if not (self.detailed and note.startswith("stderr is shown"))]
        counts = entry["counts"]
        if entry["status"] == "agree" and counts["cases"] == counts["unsupported"]:
            entry |= {"status": "hollow", "hollow": [asdict(Hollow("min-values", ""))]}
        entry["hollow"] = [self.hollow(reason, entry) for reason in entry["hollow"]]
        return entry | {"law": self.name, "reference": {"name": entry["reference"]["name"]}}

    def hollow(self, reason: dict[str, Any], entry: dict[str, Any]) -> dict[str, Any]:
        if reason["check"] != "min-values":
            return reason
        counts = entry["counts"]
        tried = counts["agreed"] + counts["known"]
        message = f"the law was tried on {f'only {tried:,}' if tried else 'none'} of the {counts['cases']:,} cases"
        if any(words in (reason["commonest"] or "") for words in _PREMISES):
            reason["hint"] = "give inputs that the law applies to" + ", or lower --min-values" * bool(tried)
        elif reason["hint"]:
            reason["hint"] = reason["hint"].replace("sides accept", "side accepts").partition(", or lower")[0]
        return reason | {"message": message}

    def _reword(self, finding: dict[str, Any]) -> None:
        for example in filter(None, (finding.get("example"), *finding.get("more", ()))):
            for role, caption in zip(("subject", "reference"), self.captions, strict=True):
                example[role]["caption"] = caption
        example = finding.get("example")
        if not example:
            return
        reference = example["reference"]
        if any(topic == WANTED for topic, _ in reference.pop("remarks", ())):
            example["subject"]["caption"], reference["caption"] = Law.captions
        remarks = [remark for remark in example["subject"].pop("remarks", ()) if self.shows(remark[0])]
        breaches = [each for each in example["differences"] if each["change"].startswith(_MARK)]
        if breaches:
            title = breaches[0]["change"].removeprefix(_MARK)
            if finding["kind"] == "disagreement":
                finding["title"] = title if len(title) <= _LONGEST else title[:_LONGEST] + "…"
            remarks += _details([each for each in breaches if each["change"] == breaches[0]["change"]])
            example["differences"] = []
            example.pop("explanation", None)
        example["remarks"] = remarks

    def shows(self, topic: str) -> bool:
        return topic != BROKEN


def _details(breaches: list[dict[str, Any]]) -> Iterator[list[str]]:
    from ast import literal_eval

    for each in breaches[:3]:
        try:
            detail = literal_eval(each["subject"])
        except (ValueError, SyntaxError):
            detail = each["subject"]  # cut short
        if detail:
            yield [BROKEN, detail]


def _broke_a_step(outcome: Outcome) -> bool:
    """Whether --parse, a normalizer or the label function raised on the output."""
    why = getattr(outcome.value, "content", None)
    return isinstance(why, str) and why.startswith(("--parse", "normalize raised", "the label function"))


def _fails(outcome: Outcome) -> str:
    return f"fails with {': '.join(filter(None, (outcome.error, without_places(outcome.message))))}"[:_LONGEST]


class Equality(Law):
    """A law that two outcomes be the same, under the run's rules."""

    def __init__(self, name: str, captions: tuple[str, str], lead: str, other: str) -> None:
        """A title is `lead`, and then the usual one with `other` for "the reference"."""
        super().__init__(name)
        self.captions, self._lead, self._other = captions, lead, other

    def otherwise(self, subject: Outcome, reference: Outcome, rules: Rules) -> Verdict:
        if reference.remarks and reference.remarks[0][0] == WANTED:
            return super().otherwise(subject, reference, rules)
        if subject.kind is reference.kind is Kind.REJECTED:
            return Verdict(Standing.BOTH_RAISED)
        return Criterion.judge(self, subject, reference, rules)

    def title(self, trial: Trial, usual: str) -> str:
        if trial.reference.kind is Kind.FAILED:
            return _fails(trial.reference)
        if trial.subject.kind in DEAD or (trial.subject.kind is Kind.FAILED and not self._runs_the_side(trial)):
            return super().title(trial, usual)
        if not self._runs_the_side(trial):
            usual = usual.replace("the reference returns", f"{self._other} has")
        return self._lead + usual.replace("the reference", self._other)

    def _runs_the_side(self, trial: Trial) -> bool:
        return self.captions[1] not in ("expected", "") and not trial.reference.remarks


class RoundTrips(Equality):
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
        return self._lead + usual.replace("the reference", self._other)

"""What has become of one subject's cases so far."""

from collections import Counter
from collections.abc import Callable, Sequence

from oracle.core.hollow import UNSUPPORTED, Evidence
from oracle.core.outcomes import Answer, Kind, Outcome, outcome_of
from oracle.core.results import UnsupportedCases
from oracle.core.rules import STRICT, Rules
from oracle.core.verdict import Standing
from oracle.engine.extension import SET_ASIDE
from oracle.engine.idle_paths import PathSearch
from oracle.triage.casework import Casework
from oracle.triage.criterion import Criterion, Trial

NAMED_UNSUPPORTED = 100
_MAX_REASONS = 50


class Tally:
    """Judges and counts one subject's cases, and hands those that disagree to its triage."""

    def __init__(
        self,
        criterion: Criterion,
        rules: Rules,
        casework: Casework,
        *,
        parsed: bool,
        generated: Callable[[str], bool] | None,
    ) -> None:
        self.casework = casework
        self.counts: Counter[str] = Counter()
        self.evidence = Evidence(rules, parsed=parsed)
        self.excused: Counter[str] = Counter()
        self.applied: set[str] = set()
        self.paths = PathSearch(STRICT if criterion.same_sides else rules)  # a law may apply them elsewhere
        self.unsupported: dict[str, UnsupportedCases] = {}
        """By the reason, with its particulars masked."""
        self.double_timeouts = 0
        self.error_pairs: Counter[tuple[str, str]] = Counter()
        """How often two rejections agreed though their classes differ, by the subject's and the reference's class."""
        self._criterion = criterion
        self._equal_bytes_agree = criterion.equal_bytes_agree and not rules.key  # both may repeat a key
        self._generated = generated

    def see(
        self,
        ids: Sequence[str],
        payloads: Sequence[bytes],
        subject: Sequence[Answer],
        reference: Sequence[Answer],
        rules: Sequence[Rules],
    ) -> set[str]:
        """Count the cases, and give those that did not agree."""
        quick, agreed = self._may_only_count(), 0
        odd = set()
        for case, payload, ours, theirs, its_rules in zip(ids, payloads, subject, reference, rules, strict=True):
            if quick and type(ours) is bytes and ours == theirs:
                agreed += 1
                continue
            if not self._judge(case, payload, outcome_of(ours), outcome_of(theirs), its_rules):
                odd.add(case)
            quick = quick or self._may_only_count()
        self.counts[Standing.AGREED] += agreed
        self.evidence.cases += agreed
        self.evidence.values += agreed
        return odd

    def see_unsupported(self, case: str, reason: str) -> None:
        from oracle.triage.symptoms import masked

        self._count_uncompared(Standing.UNSUPPORTED, reason)
        key = masked(reason)
        if key not in self.unsupported and len(self.unsupported) >= _MAX_REASONS:
            key = reason = "other reasons"
        before = self.unsupported.get(key) or UnsupportedCases(reason, 0, ())
        cases = (*before.cases, case) if before.count < NAMED_UNSUPPORTED else before.cases
        self.unsupported[key] = UnsupportedCases(before.reason, before.count + 1, cases)

    def _count_uncompared(self, standing: Standing, reason: str) -> None:
        self.counts[standing] += 1
        self.evidence.cases += 1
        self.evidence.unsupported += 1
        self.evidence.see_problem(UNSUPPORTED + reason)

    def _may_only_count(self) -> bool:
        """Whether two equal values can tell nothing new."""
        return self._equal_bytes_agree and self._settled() and self.paths.done

    def _settled(self) -> bool:
        return self.evidence.settled(generated=self._generated is not None)

    def _judge(self, case: str, payload: bytes, subject: Outcome, reference: Outcome, rules: Rules) -> bool:
        """Count a case, and say whether it agreed."""
        if subject is SET_ASIDE or reference is SET_ASIDE:
            self._count_uncompared(Standing.DISAGREED, SET_ASIDE.summary)
            return False
        verdict, evidence = self._criterion.judge(subject, reference, rules), self.evidence
        if verdict.standing is Standing.UNSUPPORTED:
            unsupported = subject if subject.kind is Kind.UNSUPPORTED else reference
            self.see_unsupported(case, unsupported.summary or "no reason given")
            return False
        self.applied |= verdict.excused_by
        self.paths.missing -= verdict.excused_by
        if not self.paths.done:
            self.paths.see(subject, reference)
        if verdict.disagreed:
            self.casework.triage.collector.add(Trial(case, payload, subject, reference, verdict))
            self.double_timeouts += subject.kind is reference.kind is Kind.TIMED_OUT
        elif verdict.excused_by:
            self.excused.update(verdict.excused_by)
        if verdict.standing is Standing.BOTH_RAISED and subject.error != reference.error:
            self.error_pairs[subject.error, reference.error] += 1
        self.counts[verdict.standing] += 1
        evidence.cases += 1
        if not self._criterion.gave_values(subject, reference) or (
            subject.kind is Kind.REJECTED and evidence.blank(subject)
        ):
            evidence.see_error(reference if subject.kind is Kind.RETURNED else subject, agreed=not verdict.disagreed)
        elif self._settled():
            evidence.values += 1
        else:
            evidence.see_value(subject, generated=self._generated is not None and self._generated(case))
            if not verdict.disagreed:
                evidence.see_agreeing_reference(reference)
        return not verdict.disagreed

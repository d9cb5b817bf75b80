"""Reports the cases on which commands did not end with the status that the case expects."""

from pathlib import Path

from oracle.core.outcomes import Answer
from oracle.engine.extension import Batch, Contribution, Ended, Extension, Running
from oracle.plan.comparison import Comparison

_HINT = (
    "check the case's arguments and files, since two commands that refuse a case alike show little; or correct its exit"
)


class ExpectedExits(Extension):
    """Two commands that agree can both be wrong. Where only one misses, their disagreement is the finding."""

    def __init__(self, comparison: Comparison, scratch: Path) -> None:
        super().__init__(comparison, scratch)
        self._missed: list[dict[tuple[int, int], list[str]]] = [{} for _ in comparison.subjects]
        self._as_given = True

    def on_start(self, run: Running) -> None:
        self._trial = run.trial

    def on_batch(self, batch: Batch) -> None:
        if not (self._as_given and any(any(map(_miss, lot)) for lot in batch.answers if {*map(type, lot)} != {bytes})):
            return
        for case, payload, row in batch.rows():
            for subject, missed in enumerate(self._missed):
                ours, theirs = _miss(row[subject]), _miss(row[-1])
                miss = ours or theirs
                if miss and ((ours and theirs) or not self._trial(subject, case, payload, row).verdict.disagreed):
                    missed.setdefault(miss, []).append(case)

    def after_inputs(self) -> None:
        self._as_given = False  # What a search makes of a case may rightly end in another way.

    def finish(self, ended: Ended) -> Contribution:
        if not self._missed[ended.subject]:
            return Contribution()
        from oracle.triage.findings import plain_finding

        findings = [
            plain_finding(
                "exit", f"{got} {wanted}", f"exits with status {got} where the case expects {wanted}", cases, _HINT
            )
            for (got, wanted), cases in sorted(self._missed[ended.subject].items())
        ]
        return Contribution(findings=findings)


def _miss(answer: Answer) -> tuple[int, int] | None:
    return None if isinstance(answer, bytes) else answer.remarks.get("missed_exit")

"""`--labels`: checks that every required kind of output occurred, and no other."""

from collections import defaultdict
from collections.abc import Sequence

from oracle.core.hollow import Hollow
from oracle.core.outcomes import Outcome
from oracle.engine.extension import Batch, Contribution, Ended, Extension, Running
from oracle.engine.summary import summed
from oracle.errors import OracleError
from oracle.plan.options.record import Options
from oracle.support.json_records import from_json
from oracle.triage.findings import plain_finding


class Labels(Extension):
    """Counts the labels that --labels gives to each subject's outputs."""

    def on_start(self, run: Running) -> None:
        options, subjects = self.options, self.comparison.subjects
        if not options.labels:
            raise OracleError("labels are listed, but nothing gives them", hint="add --labels module:function")
        self._unreachable = dict(entry.split("=", 1) for entry in options.unreachable_label)
        self._counts = [dict.fromkeys([*options.require_label, *self._unreachable], 0) for _ in subjects]
        self._strays: list[dict[str, list[str]]] = [defaultdict(list) for _ in subjects]

    def on_batch(self, batch: Batch) -> None:
        required = self.options.require_label
        for counts, strays, column in zip(self._counts, self._strays, batch.answers, strict=False):
            for case, answer in zip(batch.ids, column, strict=True):
                for label in answer.labels if isinstance(answer, Outcome) else ():
                    counts[label] = counts.get(label, 0) + 1
                    if label in self._unreachable or (required and label not in required):
                        strays[label].append(case)

    def finish(self, ended: Ended) -> Contribution:
        findings = []
        for label, cases in sorted(self._strays[ended.subject].items()):
            reason = self._unreachable.get(label)
            why = f"declared unreachable ({reason})" if reason else "not listed"
            hint = f"if it is meant to occur, list it with --require-label {label}"
            findings.append(plain_finding("label", label, f"gives the label {label}, {why}", cases, hint))
        return Contribution(findings=findings, measure=self._counts[ended.subject])

    @staticmethod
    def add_up(measures: Sequence[object], options: Options, *, whole: bool) -> Contribution:
        counts, hollow = summed(from_json(list[dict[str, int]], measures)), []
        if silent := [label for label in options.require_label if not counts.get(label)]:
            hint = "add a case for each, or declare it with --unreachable-label LABEL=REASON"
            hollow.append(Hollow("labels", f"no case gave the required label {', '.join(silent)}", hint))
        return Contribution(fields={"labels": dict(sorted(counts.items()))}, hollow=hollow)

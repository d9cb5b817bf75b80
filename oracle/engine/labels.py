"""Label coverage: every kind of output that should occur did, and no other."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from oracle.core.hollow import Hollow
from oracle.core.outcomes import Answer, Outcome
from oracle.engine.extension import Extension
from oracle.errors import OracleError
from oracle.triage.findings import plain_finding


def silent_labels(required: Sequence[str], counts: Mapping[str, int]) -> Iterator[Hollow]:
    if silent := [label for label in required if not counts[label]]:
        hint = "add a case for each, or declare it with --unreachable-label LABEL=REASON"
        yield Hollow("labels", f"no case gave the required label {', '.join(silent)}", hint)


class Labels(Extension):
    def loaded(self) -> None:
        options = self.run.options
        if not options.labels:
            raise OracleError("labels are listed, but nothing gives them", hint="add --labels module:function")
        self._unreachable = dict(entry.split("=", 1) for entry in options.unreachable_label)
        self._counts = [dict.fromkeys([*options.require_label, *self._unreachable], 0) for _ in self.run.tallies]
        self._strays: list[dict[str, list[str]]] = [defaultdict(list) for _ in self.run.tallies]

    def see(self, ids: Sequence[str], payloads: Sequence[bytes], answers: list[list[Answer]]) -> None:
        required = self.run.options.require_label
        for counts, strays, column in zip(self._counts, self._strays, answers, strict=False):
            for case, answer in zip(ids, column, strict=True):
                for label in answer.labels if isinstance(answer, Outcome) else ():
                    counts[label] = counts.get(label, 0) + 1
                    if label in self._unreachable or (required and label not in required):
                        strays[label].append(case)

    def after(self) -> None:
        for tally, counts, strays in zip(self.run.tallies, self._counts, self._strays, strict=True):
            tally.extra["labels"] = dict(sorted(counts.items()))
            tally.hollow += silent_labels(self.run.options.require_label, counts)
            for label, cases in sorted(strays.items()):
                reason = self._unreachable.get(label)
                why = f"declared unreachable ({reason})" if reason else "not listed"
                hint = f"if it is meant to occur, list it with --require-label {label}"
                tally.findings.append(plain_finding("label", label, f"gives the label {label}, {why}", cases, hint))

"""`--faults`: adds broken inputs to a run, and makes it hollow where a fault that was asked for never happened."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from attrs import evolve, frozen

from oracle.core import outcomes
from oracle.core.hollow import Hollow
from oracle.core.outcomes import Answer
from oracle.engine.extension import Batch, Contribution, Ended, Extension, Running
from oracle.engine.summary import summed
from oracle.errors import OracleError
from oracle.features.faults.kinds import STAGED, parse
from oracle.features.faults.source import INTACT, Faulted
from oracle.inputs.source import Source
from oracle.plan.comparison import Comparison
from oracle.plan.options.record import Options
from oracle.runner.launch import Launch
from oracle.support.json_records import from_json
from oracle.worker.intake import WHOLE_CASE


@frozen
class Met:
    """The faults that one subject met."""

    ran: dict[str, int]
    """By kind: how many cases met it."""
    unmade: dict[str, str]
    """By kind: why a case did not."""
    sound_share: float


class Faults(Extension):
    """Adds broken copies of the inputs, and counts those that reached the sides."""

    needs_own_workers = True

    def __init__(self, comparison: Comparison, scratch: Path) -> None:
        super().__init__(comparison, scratch)
        self._asked = parse(self.options.faults)
        self._kinds = [kind for kinds in self._asked.values() for kind in kinds]
        self._tools = sorted({kind.tool for kind in self._kinds if kind.tool})
        self._ran = [Counter[str]() for _ in comparison.subjects]
        self._search_path = os.environ.get("PATH", os.defpath)
        self._faulted: Faulted | None = None

    def source(self, source: Source) -> Source:
        if not self.comparison.replaying:  # a stored input is broken already
            source = self._faulted = Faulted(source, self._asked)
        # A wrapper ends a side's own batching, so only the faults that need one get it.
        if self._tools or any(kind.name in STAGED for kind in self._kinds):
            source.wrap = tuple(dict.fromkeys([*source.wrap, ("oracle.worker.faults.staging:Staging", ())]))
        return source

    def launch(self, side: int, launch: Launch) -> Launch:
        # A side may look its tool up when it is imported, long before the case that breaks it.
        hook = ("oracle.worker.faults.tools:install", (self._tools,))
        return evolve(launch, before=(*launch.before, hook)) if self._tools else launch

    def on_start(self, run: Running) -> None:
        if self._faulted and WHOLE_CASE in run.supply.argument_keys:
            hint = "add --repeat-requests if the command may be run with any arguments"
            raise OracleError("--faults would break the cases that a command's arguments are made from", hint=hint)

    def on_batch(self, batch: Batch) -> None:
        if self._faulted is None:
            return
        for case, _, row in batch.rows():
            kind = self._faulted.split(case)[0]
            for subject, ran in enumerate(self._ran):
                reason = _unsupported(row[subject]) or _unsupported(row[-1])
                if reason:
                    self._faulted.reasons.setdefault(kind, reason)
                else:
                    ran[kind] += 1

    def finish(self, ended: Ended) -> Contribution:
        faulted = self._faulted
        if faulted is None or not faulted.intact:
            return Contribution()
        ran = {kind: count for kind, count in self._ran[ended.subject].items() if kind != INTACT}
        share = faulted.intact / (faulted.intact + faulted.broken)
        return Contribution(measure=Met(ran=ran, unmade=faulted.reasons, sound_share=share))

    @staticmethod
    def add_up(measures: Sequence[object], options: Options, *, whole: bool) -> Contribution:
        met = from_json(list[Met], measures)
        ran, hollow = summed(each.ran for each in met), []
        for word, kinds in parse(options.faults).items():
            # A slice of the cases may lack one kind by chance, but must hold some fault.
            if not any(ran.get(kind.name) for kind in kinds) and (whole or not ran):
                reasons = filter(None, (each.unmade.get(kind.name) for kind in kinds for each in met))
                hint = next(reasons, "check any --sample, --shard or --max-time")
                hollow.append(Hollow("faults", f"no case was run with the fault {word}", hint))
        share = max(each.sound_share for each in met)
        return Contribution(fields={"faults": dict(sorted(ran.items()))}, hollow=hollow, sound_share=share)

    def close(self) -> None:
        if self.options.in_process:
            os.environ["PATH"] = self._search_path


def _unsupported(answer: Answer) -> str | None:
    if isinstance(answer, bytes) or answer.kind is not outcomes.Kind.UNSUPPORTED:
        return None
    return answer.summary or "a side does not support it"

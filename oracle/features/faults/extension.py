"""`--faults`: adds broken inputs to a run, and makes it hollow where a fault that was asked for never happened."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from attrs import evolve

from oracle.core import outcomes
from oracle.core.hollow import Hollow
from oracle.core.outcomes import Answer
from oracle.engine.extension import Extension
from oracle.errors import OracleError
from oracle.features.faults.kinds import STAGED, parse
from oracle.features.faults.source import INTACT, Faulted
from oracle.inputs.source import Source
from oracle.worker.intake import WHOLE_CASE

if TYPE_CHECKING:
    from oracle.engine.run import Run


def unmet_faults(
    faults: Sequence[str], ran: Mapping[str, int], reasons: Mapping[str, str], *, whole: bool
) -> Iterator[Hollow]:
    """`ran` and `reasons` are by kind: how many cases met it, and why one did not."""
    for word, kinds in parse(faults).items():
        # A slice of the cases may lack one kind by chance, but must hold some fault.
        if not any(ran.get(kind.name) for kind in kinds) and (whole or not ran):
            known = (reasons[kind.name] for kind in kinds if kind.name in reasons)
            hint = next(known, "check any --sample, --shard or --max-time")
            yield Hollow("faults", f"no case was run with the fault {word}", hint)


class Faults(Extension):
    def __init__(self, run: "Run") -> None:
        super().__init__(run)
        self._asked = parse(run.options.faults)
        self._ran = [Counter[str]() for _ in run.comparison.subjects]
        self._search_path = os.environ.get("PATH", os.defpath)
        self._faulted: Faulted | None = None

    @property
    def reasons(self) -> dict[str, str]:
        return self._faulted.reasons if self._faulted else {}

    def source(self, source: Source) -> Source:
        run, kinds = self.run, [kind for kinds in self._asked.values() for kind in kinds]
        tools = sorted({kind.tool for kind in kinds if kind.tool})
        if tools:
            # A side may look its tool up when it is imported, long before the case that breaks it.
            hook = ("oracle.worker.faults.tools:install", (tools,))
            run.launches = [evolve(launch, before=(*launch.before, hook)) for launch in run.launches]
        if not run.comparison.replaying:  # a stored input is broken already
            source = self._faulted = Faulted(source, self._asked)
        # A wrapper ends a side's own batching, so only the faults that need one get it.
        if tools or any(kind.name in STAGED for kind in kinds):
            source.wrap = tuple(dict.fromkeys([*source.wrap, ("oracle.worker.faults.staging:Staging", ())]))
        return source

    def loaded(self) -> None:
        if self._faulted and WHOLE_CASE in self.run.supply.argument_keys:
            hint = "add --repeat-requests if the command may be run with any arguments"
            raise OracleError("--faults would break the cases that a command's arguments are made from", hint=hint)

    def see(self, ids: Sequence[str], payloads: Sequence[bytes], answers: list[list[Answer]]) -> None:
        if self._faulted is None:
            return
        for case, *row in zip(ids, *answers, strict=True):
            kind = self._faulted.split(case)[0]
            for subject, ran in enumerate(self._ran):
                reason = _unsupported(row[subject]) or _unsupported(row[-1])
                if reason:
                    self._faulted.reasons.setdefault(kind, reason)
                else:
                    ran[kind] += 1

    def after(self) -> None:
        run, faulted = self.run, self._faulted
        if faulted is None or not faulted.intact:
            return
        # Broken inputs are there to be refused, so the floor on values is a share of the good ones.
        share = faulted.intact / (faulted.intact + faulted.broken)
        run.options = evolve(run.options, min_values=float(f"{run.options.min_values * share:.2g}"))
        for tally, ran in zip(run.tallies, self._ran, strict=True):
            ran.pop(INTACT, None)
            tally.extra["faults"] = dict(sorted(ran.items()))
            tally.hollow += unmet_faults(run.options.faults, ran, faulted.reasons, whole=run.whole)

    def close(self) -> None:
        if self.run.options.in_process:
            os.environ["PATH"] = self._search_path


def _unsupported(answer: Answer) -> str | None:
    if isinstance(answer, bytes) or answer.kind is not outcomes.Kind.UNSUPPORTED:
        return None
    return answer.summary or "a side does not support it"

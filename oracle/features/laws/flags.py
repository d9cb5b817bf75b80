"""The cases of --documented."""

from oracle.core.outcomes import Kind, outcome_of
from oracle.engine.extension import Batch, Extension, Running
from oracle.values.payload import pack
from oracle.worker.laws.documented import EVERY_FLAG


class EachFlag(Extension):
    """Makes a case of each flag that the first case has listed, so that each is reported and accepted by itself."""

    _flags: tuple[str, ...] = ()

    def on_start(self, run: Running) -> None:
        self._run = run

    def on_batch(self, batch: Batch) -> None:
        for case, _, row in batch.rows():
            if case == EVERY_FLAG and (outcome := outcome_of(row[0])).kind is Kind.RETURNED:
                self._flags = tuple(outcome.value)

    def after_inputs(self) -> None:
        self._run.compare((flag, pack(flag)) for flag in self._flags)

"""The subject of the law --restore."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import cast

from oracle.adapter import Adapter
from oracle.errors import OracleError
from oracle.values.node import Frozen
from oracle.values.output import OutputFreezer
from oracle.values.wire import dump_frozen
from oracle.worker.answers import remark
from oracle.worker.laws.wrappers import breach
from oracle.worker.loading import resolve
from oracle.worker.outputs import described, error_name
from oracle.worker.scenarios.side import Scenario
from oracle.worker.wrappers import Wrapper, innermost


class _Unrestorable(Exception):
    """Carries the error of the user's function through a scenario, so that it is not taken for the side's own."""


class Restoring(Wrapper):
    """Plays a scenario once for each step, saving and restoring there, and gives the first run that turns out wrong."""

    def __init__(self, inner: Adapter, restore: object, differ: Callable[[Frozen, Frozen], bool] | None) -> None:
        """`differ` applies the run's rules, if it has any."""
        super().__init__(inner)
        self._scenario = cast(Scenario, innermost(inner))
        self._function, self._differ = resolve(restore), differ
        if not self._scenario.maker:
            raise OracleError("--restore is for a scenario of a class", hint="for a service, make restoring a step")

    def run(self, input: Sequence[object], /) -> object:
        chosen = self._scenario.play(input)
        wanted = OutputFreezer().whole(chosen)
        for at in range(len(input)):
            try:
                trace = self._scenario.play(input, self._restore, at)
            except _Unrestorable as carrier:
                [error] = carrier.args
                breach(
                    f"cannot be saved and restored: {error_name(error)}", f"before step {at + 1}: {described(error)}"
                )
                break
            found = OutputFreezer().whole(trace)
            if dump_frozen(found) != dump_frozen(wanted):
                chosen = trace
                if self._differ is None or self._differ(found, wanted):
                    remark("shown", "saved", f"before step {at + 1}")
                    break
        return chosen

    def _restore(self, thing: object) -> object:
        try:
            restored = self._function(thing)
        except Exception as error:
            raise _Unrestorable(error) from None
        if restored is None:
            raise OracleError("the function of --restore returned None", hint="return the restored object")
        return restored

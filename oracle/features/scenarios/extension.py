"""What scenarios add to a run: inputs that shrink step by step, and a check that every step was tried."""

from attrs import evolve

from oracle.core.hollow import Hollow
from oracle.engine.extension import Contribution, Ended, Extension, Running
from oracle.features.scenarios.shrink import Scenarios
from oracle.inputs.source import Source
from oracle.runner.launch import Launch

_LISTING = ("oracle.worker.scenarios.members:Listing", ())


class ScenarioInputs(Extension):
    """Makes the inputs shrink as lists of steps."""

    def source(self, source: Source) -> Source:
        return Scenarios(source)


class UntriedSteps(Extension):
    """Steps from type hints are the subject's alone, so a method that it has lost would be called on neither side."""

    needs_own_workers = True

    def on_start(self, run: Running) -> None:
        self._run = run

    def after_inputs(self) -> None:
        first, *others = map(self._steps_of, self._run.launches)
        self._untried = list(dict.fromkeys(name for names in others for name in names if name not in first))

    def finish(self, ended: Ended) -> Contribution:
        if not self._untried:
            return Contribution()
        message = f"no step calls {', '.join(self._untried)}, which the class of {self.comparison.labels[0]} lacks"
        hint = "choose the steps with oracle.steps(Class), as the inputs or through --generate"
        return Contribution(hollow=[Hollow("steps", message, hint)])

    def _steps_of(self, launch: Launch) -> list[str]:
        pool = self._run.runner.pool(
            evolve(launch, wrap=(*launch.wrap, _LISTING), parse=None, normalize=(), labels=None)
        )
        try:
            return list(pool.call(None).value)
        finally:
            pool.close()

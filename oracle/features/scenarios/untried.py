"""Steps from type hints are the subject's alone, so a method that it has lost would never be called on either side."""

from attrs import evolve

from oracle.core.hollow import Hollow
from oracle.engine.extension import Extension

_LISTING = ("oracle.worker.scenarios.members:Listing", ())


class UntriedSteps(Extension):
    def after(self) -> None:
        first, *others = map(self._steps_of, range(len(self.run.launches)))
        if untried := list(dict.fromkeys(name for names in others for name in names if name not in first)):
            message = f"no step calls {', '.join(untried)}, which the class of {self.run.comparison.labels[0]} lacks"
            hint = "choose the steps with oracle.steps(Class), as the inputs or through --generate"
            for tally in self.run.tallies:
                tally.hollow.append(Hollow("steps", message, hint))

    def _steps_of(self, side: int) -> list[str]:
        launch = self.run.launches[side]
        pool = self.run.runner.pool(
            evolve(launch, wrap=(*launch.wrap, _LISTING), parse=None, normalize=(), labels=None)
        )
        try:
            return list(pool.call(None).value)
        finally:
            pool.close()

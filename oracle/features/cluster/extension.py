"""--dask as part of a run."""

import pickle
from importlib.util import find_spec
from typing import TYPE_CHECKING

from attrs import evolve

from oracle.engine.extension import Extension
from oracle.errors import OracleError
from oracle.features.cluster.link import Link
from oracle.features.cluster.pool import DaskPool
from oracle.plan.sides import importable
from oracle.runner.launch import Launch
from oracle.runner.pool import Pool

if TYPE_CHECKING:
    from oracle.engine.run import Run


class Dask(Extension):
    def __init__(self, run: "Run") -> None:
        super().__init__(run)
        if run.options.in_process:
            raise OracleError("--dask does not go with --in-process", hint="drop one of the two")
        if not find_spec("distributed"):
            raise OracleError("--dask needs Dask", hint="install oracle-difftest[dask]")
        self._link: Link | None = None

    def launches(self, launches: list[Launch]) -> list[Launch]:
        for launch in launches:
            _by_name(launch)  # refuse before anything has started
        return launches

    def pool(self, launch: Launch) -> Pool:
        runner = self.run.runner
        self._link = self._link or Link(str(self.run.options.dask), runner, len(self.run.launches))
        return runner.tend(DaskPool(runner, launch, _by_name(launch), self._link))

    def loaded(self) -> None:
        link = self._link
        assert link
        self.run.runner.run_until(lambda: not link.waiting)

    def after(self) -> None:
        # Shrinking happens here and may take minutes, in which a cluster may be scaled down or time out as idle.
        for pool in self.run.pools:
            if isinstance(pool, DaskPool):
                pool.come_home()
        self.close()

    def close(self) -> None:
        if self._link:
            self._link.close()


def _by_name(launch: Launch) -> Launch:
    """The launch as another machine can take it."""

    def refusal(thing: object, what: str) -> OracleError:
        name = importable(thing)
        hint = f"give it as the string {name!r}" if name else "define it in a module, and give it as 'module:name'"
        return OracleError(f"--dask sends code by name, and {what} is a Python object", hint=hint)

    def named(function: object) -> object:
        if function is None or (name := importable(function)):
            return function and name
        raise refusal(function, f"the function {getattr(function, '__name__', function)}")

    if type(launch.target).__module__.startswith("oracle.features.laws."):
        return launch  # the files of --expected, which are read here
    if launch.forked:
        raise refusal(launch.target, f"the side {launch.name}")
    launch = evolve(launch, normalize=tuple(map(named, launch.normalize)), labels=named(launch.labels))
    try:
        pickle.dumps(launch)
    except Exception:
        raise refusal(None, f"a setting of {launch.name}") from None
    return launch

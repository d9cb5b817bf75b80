"""--dask as part of a run."""

import pickle
from importlib.util import find_spec
from pathlib import Path

from attrs import evolve

from oracle.engine.extension import Extension, Running
from oracle.errors import OracleError
from oracle.features.cluster.link import Link
from oracle.features.cluster.pool import DaskPool
from oracle.plan.comparison import Comparison
from oracle.plan.sides import importable
from oracle.runner.launch import Launch
from oracle.runner.loop import Runner
from oracle.runner.pool import Pool


class Dask(Extension):
    """Runs the counted cases on a Dask cluster."""

    needs_own_workers = True

    def __init__(self, comparison: Comparison, scratch: Path) -> None:
        super().__init__(comparison, scratch)
        if self.options.in_process:
            raise OracleError("--dask does not go with --in-process", hint="drop one of the two")
        if not find_spec("distributed"):
            raise OracleError("--dask needs Dask", hint="install oracle-difftest[dask]")
        self._link: Link | None = None

    def counted_launch(self, side: int, launch: Launch) -> Launch:
        _by_name(launch)  # refuse before anything has started
        return launch

    def pool(self, runner: Runner, launch: Launch) -> Pool:
        self._link = self._link or Link(str(self.options.dask), runner, len(self.comparison.sides))
        return runner.tend(DaskPool(runner, launch, _by_name(launch), self._link))

    def on_start(self, run: Running) -> None:
        link, self._pools = self._link, run.pools
        assert link
        run.runner.run_until(lambda: not link.waiting)

    def after_inputs(self) -> None:
        # Shrinking happens here and may take minutes, in which a cluster may be scaled down or time out as idle.
        for pool in self._pools:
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

    if getattr(launch.target, "reads_local_files", False):
        return launch  # the files of --expected, which are read here
    if launch.forked:
        raise refusal(launch.target, f"the side {launch.name}")
    launch = evolve(launch, normalize=tuple(map(named, launch.normalize)), labels=named(launch.labels))
    try:
        pickle.dumps(launch)
    except Exception:
        raise refusal(None, f"a setting of {launch.name}") from None
    return launch

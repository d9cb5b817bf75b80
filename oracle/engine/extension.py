"""How a feature takes part in a run. Each is loaded only by a comparison that asks for it."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from oracle.core.outcomes import Answer
from oracle.inputs.source import Source
from oracle.plan.comparison import Comparison
from oracle.runner.launch import Launch
from oracle.runner.pool import Pool

if TYPE_CHECKING:
    from oracle.engine.run import Run


class Extension:
    """The hooks, in the order that a run calls them. Findings and the like go on `run.tallies`."""

    def __init__(self, run: "Run") -> None:
        self.run = run

    def source(self, source: Source) -> Source:
        """Change the inputs."""
        return source

    def launches(self, launches: list[Launch]) -> list[Launch]:
        """Change how the sides start. Triage uses `run.launches`, which are from before this."""
        return launches

    def pool(self, launch: Launch) -> Pool | None:
        """Supply the workers that run the cases."""
        return None

    def loaded(self) -> None:
        """Every side has loaded, and no case has run."""

    def see(self, ids: Sequence[str], payloads: Sequence[bytes], answers: list[list[Answer]]) -> None:
        """Consecutive cases, with each side's answers, before they are judged. It may replace answers."""

    def after(self) -> None:
        """The inputs have run, and triage has not. `run.compare` takes more cases."""

    def finish(self) -> None:
        """The workers have gone. Not called after an error or an interrupt."""

    def close(self) -> None:
        """The run is over, however it ended."""


_EXTENSIONS: dict[str, Callable[[Comparison], object]] = {
    "oracle.engine.written:WrittenFiles": lambda c: c.criterion.compares_files,
    "oracle.features.faults.extension:Faults": lambda c: c.options.faults,
    "oracle.environments.extension:SameFiles": lambda c: any(side.environment for side in c.sides),
    "oracle.features.goldens.extension:Goldens": lambda c: c.options.update or any(side.golden for side in c.sides),
    "oracle.engine.unread:UnreadInput": lambda c: all(s.golden or str(s.side).startswith("cmd:") for s in c.sides),
    "oracle.engine.labels:Labels": lambda c: c.options.labels or c.options.require_label or c.options.unreachable_label,
    "oracle.features.coverage.extension:Coverage": lambda c: c.options.cov or c.options.min_cov is not None,
    "oracle.features.search.extension:Search": lambda c: c.options.search,
    "oracle.features.slowdown.extension:Slowdown": lambda c: c.options.max_slowdown,
    "oracle.features.cluster.extension:Dask": lambda c: c.options.dask,
    "oracle.features.merge.evidence:ShardEvidence": lambda c: c.options.shard,
}


def extensions_for(run: "Run") -> list[Extension]:
    wanted = [name.split(":") for name, asks in _EXTENSIONS.items() if asks(run.comparison)]
    makers = [*(getattr(import_module(module), name) for module, name in wanted), *run.comparison.extensions]
    return [make(run) for make in makers]

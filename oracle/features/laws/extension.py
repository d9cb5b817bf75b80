"""A law's part in a run, beside its criterion."""

from collections.abc import Callable
from pathlib import Path

from oracle.engine.extension import Extension
from oracle.errors import Missing
from oracle.features.laws.sources import Only
from oracle.inputs.source import Source
from oracle.plan.comparison import Comparison


class LawInputs(Extension):
    """Keeps the cases whose ids are `wanted`. It raises what an optional law `lacks`, so only that law is skipped."""

    def __init__(
        self, comparison: Comparison, scratch: Path, *, wanted: Callable[[str], bool] | None, lacks: Missing | None
    ) -> None:
        super().__init__(comparison, scratch)
        if lacks:
            raise lacks
        self._wanted = wanted

    def source(self, source: Source) -> Source:
        return Only(source, self._wanted) if self._wanted and not self.comparison.replaying else source

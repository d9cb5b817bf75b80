"""Differential testing: do these implementations behave the same, and if not, what are the smallest reasons why?

Workers and the pytest plugin import this module, so each public name loads on first use.
"""

from __future__ import annotations

__version__ = "0.1.0"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oracle.adapter import Adapter as Adapter
    from oracle.adapter import Crashed as Crashed
    from oracle.adapter import Failed as Failed
    from oracle.adapter import Parts as Parts
    from oracle.adapter import Rejected as Rejected
    from oracle.adapter import Unavailable as Unavailable
    from oracle.adapter import Unsupported as Unsupported
    from oracle.adapter import context as context
    from oracle.api import assert_agree as assert_agree
    from oracle.api import assert_holds as assert_holds
    from oracle.api import check as check
    from oracle.api import compare as compare
    from oracle.core.findings import Example as Example
    from oracle.core.findings import Finding as Finding
    from oracle.core.results import Counts as Counts
    from oracle.engine.result import Result as Result
    from oracle.errors import OracleError as OracleError
    from oracle.inputs.arguments import argv as argv
    from oracle.inputs.case_files import cases as cases
    from oracle.inputs.corpus import corpus as corpus
    from oracle.inputs.pinned import pinned as pinned
    from oracle.inputs.seeds import seeds as seeds
    from oracle.inputs.source import chain as chain
    from oracle.plan.sides import Side as Side
    from oracle.tools.smoke.api import assert_imports as assert_imports
    from oracle.worker.cache import Cache as Cache
    from oracle.worker.cache import cache_dir as cache_dir
    from oracle.worker.laws.relations import premise as premise
    from oracle.worker.laws.relations import relation as relation
    from oracle.worker.scenarios.side import scenario as scenario
    from oracle.worker.scenarios.steps import steps as steps

_HOMES = {
    "oracle.adapter": ("Adapter", "Crashed", "Failed", "Parts", "Rejected", "Unavailable", "Unsupported", "context"),
    "oracle.api": ("assert_agree", "assert_holds", "check", "compare"),
    "oracle.worker.cache": ("Cache", "cache_dir"),
    "oracle.inputs.pinned": ("pinned",),
    "oracle.core.results": ("Counts",),
    "oracle.core.findings": ("Example", "Finding"),
    "oracle.engine.result": ("Result",),
    "oracle.plan.sides": ("Side",),
    "oracle.errors": ("OracleError",),
    "oracle.inputs.arguments": ("argv",),
    "oracle.inputs.case_files": ("cases",),
    "oracle.inputs.corpus": ("corpus",),
    "oracle.inputs.seeds": ("seeds",),
    "oracle.inputs.source": ("chain",),
    "oracle.worker.laws.relations": ("premise", "relation"),
    "oracle.worker.scenarios.side": ("scenario",),
    "oracle.worker.scenarios.steps": ("steps",),
    "oracle.tools.smoke.api": ("assert_imports",),
}
__all__ = [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> object:
    from oracle.support.collecting import without_collecting

    for home, names in _HOMES.items():
        if name in names:
            with without_collecting():
                return getattr(__import__(home, fromlist=[name]), name)
    raise AttributeError(f"module 'oracle' has no attribute {name!r}")

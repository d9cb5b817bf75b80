"""The one list of features. A feature's code is imported only when a comparison asks for it."""

from pkgutil import resolve_name
from typing import Any

FEATURES = {
    "law planner": "oracle.features.laws.plan:comparisons_for_laws",
    "call planner": "oracle.features.diff.criterion:with_calls",
    "grammar source": "oracle.features.grammar.source:with_grammars",
    "written files": "oracle.engine.written:WrittenFiles",
    "scenario inputs": "oracle.features.scenarios.extension:ScenarioInputs",
    "untried steps": "oracle.features.scenarios.extension:UntriedSteps",
    "law inputs": "oracle.features.laws.extension:LawInputs",
    "each flag": "oracle.features.laws.flags:EachFlag",
    "faults": "oracle.features.faults.extension:Faults",
    "outside writes": "oracle.features.laws.outside:OutsideWrites",
    "calls": "oracle.features.diff.extension:Diff",
    "environments": "oracle.engine.environments:SameFiles",
    "unread input": "oracle.engine.unread:UnreadInput",
    "expected exits": "oracle.engine.exits:ExpectedExits",
    "grammar": "oracle.features.grammar.extension:GrammarUse",
    "labels": "oracle.engine.labels:Labels",
    "requests reached": "oracle.features.sequences.extension:RequestsReached",
    "search": "oracle.features.search.extension:Search",
    "sequence inputs": "oracle.features.sequences.extension:SequenceInputs",
    "shared state": "oracle.features.sequences.shared_state:SharedState",
    "slowdown": "oracle.features.slowdown.extension:Slowdown",
    "goldens": "oracle.features.goldens.extension:Goldens",
    "coverage": "oracle.features.coverage.extension:Coverage",
    "dask": "oracle.features.cluster.extension:Dask",
    "shard": "oracle.features.merge.extension:Shard",
    "planted mutant": "oracle.features.mutation.hunt:Planted",
    "mutation": "oracle.features.mutation.extension:Mutation",
}
"""A run calls its extensions in this order. Goldens come after those whose hollow reasons must stop an --update."""


def load(name: str) -> Any:
    """Import the class or function that a feature is registered with."""
    return resolve_name(FEATURES[name])

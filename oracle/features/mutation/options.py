"""The options that `oracle mutate` adds to a comparison's."""

from attrs import frozen

from oracle.plan.options import values as v
from oracle.plan.options.declare import option


@frozen(kw_only=True)
class Mutating:
    source: tuple[str, ...] = option(
        "Where to plant bugs: a file, folder or package, FILE:10-40 or FILE:function. Default: the subject's file.",
        v.text,
        "PATH",
        many=True,
    )
    min_score: float | None = option("A smaller share of caught mutants makes the run hollow.", v.percent, "PERCENT")
    max_mutants: int | None = option("Try a seeded sample of the mutants.", v.integer(1), "N")

"""The options that `oracle mutate` adds to a comparison's."""

from attrs import frozen

from oracle.plan.options import values as v
from oracle.plan.options.declare import option


@frozen(kw_only=True)
class Mutating:
    """Where `oracle mutate` plants bugs, and how many must be caught."""

    source: tuple[str, ...] = option(
        "Plant bugs in this file, folder, package, FILE:10-40 or FILE:function. Default: the subject's file.",
        v.text,
        "PATH",
        many=True,
    )
    min_score: float | None = option("Fail if under this share of the mutants is caught.", v.percent, "PERCENT")
    max_mutants: int | None = option("Try only this many mutants, chosen by the seed.", v.integer(1), "N")

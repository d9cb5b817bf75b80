"""Refuses a setting that would do nothing, since its user believes that it does something."""

from collections.abc import Sequence, Set

from oracle.errors import OracleError
from oracle.plan.comparison import Comparison
from oracle.plan.options.declare import flag_name, specs
from oracle.plan.options.record import Options

_BUILD = "build today's code yourself before the run, and drop the setting"


def refuse_unused(comparisons: Sequence[Comparison], stated: Set[str]) -> None:
    """Raise if none of the comparisons uses one of the `stated` options."""
    if not comparisons or comparisons[0].replaying:
        return
    sides = [side for comparison in comparisons for side in comparison.sides]
    options = [comparison.options for comparison in comparisons]
    for side in sides:
        if side.build and "git" not in side.environment:
            raise OracleError(f"{side.label} has a build command, which only a side at @git=REV runs", hint=_BUILD)
    if not any(comparison.law for comparison in comparisons) and (laws := stated - specs(Options).keys()):
        hint = "a law takes one subject, and no reference"
        raise OracleError(f"{flag_name(min(laws))} is a law, and no check of laws is run", hint=hint)
    if "build" in stated and not any("git" in side.environment and not side.build for side in sides):
        raise OracleError("--build is for a side at @git=REV that has no build command of its own", hint=_BUILD)
    if "max_examples" in stated and not any(map(_may_generate, comparisons)):
        hint = "to run fewer of the given cases, use --sample; to add generated ones, use --generate"
        raise OracleError("-n (max_examples) says how many cases to generate, and none are generated", hint=hint)
    has_goldens = any(each.update for each in options) or any(side.golden for side in sides)
    for name in ("force", "take_over"):
        if name in stated and getattr(options[0], name) and not has_goldens:
            raise OracleError(f"{flag_name(name)} goes with --update and a golden:DIR", hint="drop it")
    if {"shrink_time", "no_shrink"} <= stated and all(each.no_shrink for each in options):
        raise OracleError("--shrink-time does not go with --no-shrink", hint="drop one of the two")


def _may_generate(comparison: Comparison) -> bool:
    try:
        return comparison.source().generated
    except OracleError:
        return True  # Its run will report this error, or skip it, without stopping the others.

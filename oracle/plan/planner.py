"""Builds comparisons from layers of settings, wherever they were given."""

from pathlib import Path
from typing import Any

from oracle.errors import OracleError
from oracle.features.scenarios.stepwise import stepwise
from oracle.plan.comparison import Comparison
from oracle.plan.config import Config, Table
from oracle.plan.options.declare import build, flag_name
from oracle.plan.options.record import Options

_BUILD = "build today's code yourself before the run, and drop the setting"


def comparisons_for(table: Table, config: Config | None, root: Path, **more: Any) -> list[Comparison]:
    """One comparison, or one for each law of a check. `more` is passed on to `Comparison`."""
    sides = {role: [config.named(side) if config else side for side in given] for role, given in table.sides.items()}
    options = build(Options, table.values)
    if "check" in sides:
        from oracle.features.laws.options import Laws
        from oracle.features.laws.plan import comparisons_for_laws

        checks = comparisons_for_laws(sides["check"][0], build(Laws, table.values), options, root=root, **more)
        _refuse_unused(checks, table)
        return checks
    for role in ("subject",) if options.vote else ("subject", "reference"):
        if not sides.get(role):
            what = f"comparison {options.name}" if options.name else "the comparison"
            raise OracleError(f"{what} has no {role}", hint="give a subject and a reference, or three sides and vote")
    comparison = Comparison(sides=(*sides["subject"], *sides.get("reference", ())), options=options, root=root, **more)
    _refuse_unused([comparison], table)
    return [stepwise(comparison)]


def _refuse_unused(comparisons: list[Comparison], table: Table) -> None:
    """Raise if a setting of these comparisons would do nothing, since its user believes that it does something."""
    if not comparisons or comparisons[0].replaying:
        return
    options, sides = comparisons[0].options, [side for comparison in comparisons for side in comparison.sides]
    stated = table.values.keys() - table.shared
    for side in sides:
        if side.build and "git" not in side.environment:
            raise OracleError(f"{side.label} has a build command, which only a side at @git=REV runs", hint=_BUILD)
    if "build" in stated and not any("git" in side.environment and not side.build for side in sides):
        raise OracleError("--build is for a side at @git=REV that has no build command of its own", hint=_BUILD)
    if "max_examples" in stated and not any(comparison.source().generated for comparison in comparisons):
        hint = "to run fewer of the given cases, use --sample; to add generated ones, use --generate"
        raise OracleError("-n (max_examples) says how many cases to generate, and none are generated", hint=hint)
    for name in ("force", "take_over"):
        if name in stated and getattr(options, name) and not (options.update or any(side.golden for side in sides)):
            raise OracleError(f"{flag_name(name)} goes with --update and a golden:DIR", hint="drop it")
    if "shrink_time" in stated and "no_shrink" in stated and options.no_shrink:
        raise OracleError("--shrink-time does not go with --no-shrink", hint="drop one of the two")

"""Builds comparisons from layers of settings, wherever they were given."""

from pathlib import Path
from typing import Any

from oracle.config import Config, Table
from oracle.engine.comparison import Comparison
from oracle.errors import OracleError
from oracle.options.declare import build
from oracle.options.record import Options
from oracle.scenarios.standard import stepwise


def comparisons_for(table: Table, config: Config | None, root: Path, **more: Any) -> list[Comparison]:
    """One comparison, or one for each law of a check. `more` is passed on to `Comparison`."""
    sides = {role: [config.named(side) if config else side for side in given] for role, given in table.sides.items()}
    options = build(Options, table.values)
    if "check" in sides:
        from oracle.laws.options import Laws
        from oracle.laws.plan import comparisons_for_laws

        return comparisons_for_laws(sides["check"][0], build(Laws, table.values), options, root=root, **more)
    for role in ("subject",) if options.vote else ("subject", "reference"):
        if not sides.get(role):
            what = f"comparison {options.name}" if options.name else "the comparison"
            raise OracleError(f"{what} has no {role}", hint="give a subject and a reference, or three sides and vote")
    comparison = Comparison(sides=(*sides["subject"], *sides.get("reference", ())), options=options, root=root, **more)
    return [stepwise(comparison)]

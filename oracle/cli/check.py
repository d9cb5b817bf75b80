"""oracle check"""

from typing import Any

import click

from oracle.cli.shared import flags_of, plan, run_and_exit
from oracle.errors import OracleError
from oracle.features.laws.options import Laws
from oracle.plan.options.record import Options


@click.command("check")
@click.argument("side", required=False)
@flags_of(Laws, Options)
def command(side: str | None, **flags: Any) -> None:
    """Test one implementation against laws, with no reference.

    SIDE is as for oracle compare. With no side, it runs the checks in oracle.toml or [tool.oracle].

    \b
      oracle check json:dumps --round-trip json:loads --cases values.jsonl
    """
    planned = plan({} if side is None else {"check": [side]}, flags, Options, Laws)
    checks = [comparison for comparison in planned if comparison.law]
    if not checks:
        hint = 'add check = "SIDE" and a law to a table [comparisons.NAME], or run oracle compare'
        raise OracleError("none of the configured comparisons is a check", hint=hint)
    run_and_exit(checks)

"""`oracle check`: test one implementation against laws."""

import click

from oracle.cli.flags import WithHeadings, config_flags, option_flags
from oracle.cli.shared import plan, run_and_exit
from oracle.plan.options.laws import Laws
from oracle.plan.options.record import Options


@click.command("check", cls=WithHeadings)
@click.argument("side", required=False)
@config_flags
@option_flags(Laws, Options)
def command(side: str | None, **flags: object) -> None:
    """Test one implementation against laws, with no reference.

    SIDE is as for oracle compare. With no side, it runs the checks in oracle.toml or [tool.oracle].
    """
    run_and_exit(plan({"check": [] if side is None else [side]}, flags, Options, Laws))

"""`oracle compare`: run implementations on the same inputs."""

import click

from oracle.cli.flags import WithHeadings, config_flags, option_flags
from oracle.cli.shared import plan, run_and_exit
from oracle.errors import OracleError
from oracle.plan.options.record import Options
from oracle.plan.sides import without_secrets


@click.command("compare", cls=WithHeadings)
@click.argument("sides", nargs=-1, metavar="[SUBJECT... REFERENCE]")
@config_flags
@option_flags(Options)
def command(sides: tuple[str, ...], **flags: object) -> None:
    """Run implementations on the same inputs and report where they differ.

    SUBJECT is the code under test, and REFERENCE is what it must agree with. With neither, it runs the comparisons in
    oracle.toml or [tool.oracle]. Each of the two is called a side, and is one of:

    \b
      module:function, file.py:Class    a Python callable or Adapter
      javap                             a bundled or installed adapter
      cmd:COMMAND, worker:COMMAND       a process per case, or one for all
      java:CLASS.METHOD, node:FILE:EXPORT
      asgi:MODULE:APP, wsgi:MODULE:APP  a web app, without a server
      scenario:SIDE                     a sequence of calls on a class, worker or service
      golden:DIR                        recorded outcomes
      http://..., mcp:COMMAND#TOOL, sql:URL
      SIDE@python=PATH, SIDE@pip=REQUIREMENT, SIDE@git=REV
    """
    if len(sides) == 1:
        raise OracleError(
            f"there is nothing to compare {without_secrets(sides[0])} with", hint="add a reference, or use oracle check"
        )
    run_and_exit(plan({"subject": sides[:-1], "reference": sides[-1:]}, flags, Options))

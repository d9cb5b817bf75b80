"""`oracle smoke`: load every file, whether or not a test does."""

import click

from oracle.cli.flags import option_flags
from oracle.plan.options.declare import build, read_values
from oracle.tools.smoke.options import SmokeOptions
from oracle.tools.smoke.run import smoke


@click.command("smoke")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option("--with", "loader", metavar="COMMAND", help="Load each file with this, as in 'node --check {}'.")
@option_flags(SmokeOptions)
def command(paths: tuple[str, ...], loader: str | None, **flags: object) -> None:
    """Import every module, each in a new process, and name those that fail, exit or hang.

    Each PATH is a folder, a file or a quoted glob. Exits 1 where a file does not load, and 3 where too few did.
    """
    verdict = smoke(paths, build(SmokeOptions, read_values(flags, SmokeOptions, where="{flag}")), loader)
    click.echo("\n".join(verdict.lines))
    raise SystemExit(verdict.exit_code)

"""`oracle smoke`: load every file, whether or not a test does."""

from typing import Any

import click

from oracle.plan.options.declare import build, flag_name, read_values, specs
from oracle.tools.smoke.options import SmokeOptions
from oracle.tools.smoke.run import smoke


@click.command("smoke")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option("--with", "loader", metavar="COMMAND", help="Load each file with this, as in 'node --check {}'.")
def command(paths: tuple[str, ...], loader: str | None, **flags: Any) -> None:
    """Import every module, each in a new process, and name those that fail, exit or hang.

    Each PATH is a folder, a file or a quoted glob. Exits 1 where a file does not load, and 3 where too few did.
    """
    verdict = smoke(paths, build(SmokeOptions, read_values(flags, SmokeOptions, where="{flag}")), loader)
    click.echo(verdict.text)
    raise SystemExit(verdict.exit_code)


command.params += [
    click.Option(
        [*filter(None, [spec.short]), flag_name(name)], metavar=spec.metavar, multiple=spec.many, help=spec.help
    )
    for name, spec in specs(SmokeOptions).items()
]

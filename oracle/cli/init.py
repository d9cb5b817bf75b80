"""`oracle init`: write a starter config."""

from pathlib import Path

import click

from oracle.cli.flags import option_flags
from oracle.errors import OracleError
from oracle.plan.options.declare import read_values
from oracle.plan.options.record import Options
from oracle.tools.starter import start


@click.command("init")
@click.argument("sides", nargs=-1, metavar="[SUBJECT... REFERENCE]")
@option_flags(Options, only=("corpus", "read", "cases", "generate"))
def command(sides: tuple[str, ...], read: str | None, **inputs: tuple[str, ...]) -> None:
    """Write oracle.toml, and a noxfile.py with the session `differential`, in this folder.

    A project with a Python package also gets a GitHub workflow that runs `oracle diff` on pull requests.
    Without sides, the comparison is an example that runs as it is. A file that exists is never changed.
    """
    given = {"subject": sides[:-1], "reference": sides[-1:], **inputs, "read": (read,) if read else ()}
    settings = {key: values for key, values in given.items() if values}
    if settings and len(sides) < 2:
        hint = "as in: oracle init mypackage:parse json:loads --corpus tests/samples"
        raise OracleError("a comparison needs a subject and a reference", hint=hint)
    if read and not inputs["corpus"]:
        raise OracleError("--read goes with --corpus", hint="add --corpus PATH")
    read_values({"read": read}, Options, where="{flag}")
    for line in start(Path.cwd(), settings):
        click.echo(line)
    click.echo("next: oracle compare, or nox -s differential")

"""`oracle init`: write a starter config."""

from pathlib import Path

import click

from oracle.cli.flags import option_flags
from oracle.errors import OracleError
from oracle.plan.options.declare import Role, read_values
from oracle.plan.options.record import Options, names_with
from oracle.tools.starter import start


@click.command("init")
@click.argument("sides", nargs=-1, metavar="[SUBJECT... REFERENCE]")
@option_flags(Options, only={"corpus", "read", "cases", "generate", "unpack", "min_cases", *names_with(Role.RULE)})
def command(sides: tuple[str, ...], **flags: tuple[str, ...] | str | bool | None) -> None:
    """Write oracle.toml, and a noxfile.py with the session `differential`, in this folder.

    A project with a Python package also gets a GitHub workflow that runs `oracle diff` on pull requests.
    Without sides, the comparison is an example that runs as it is. A file that exists is never changed.
    """
    given = {"subject": sides[:-1], "reference": sides[-1:], **flags}
    settings = {
        key.replace("_", "-"): value if isinstance(value, tuple) else (value,) for key, value in given.items() if value
    }
    if settings and len(sides) < 2:
        hint = "as in: oracle init mypackage:parse json:loads --corpus tests/samples"
        raise OracleError("a comparison needs a subject and a reference", hint=hint)
    if flags["read"] and not flags["corpus"]:
        raise OracleError("--read goes with --corpus", hint="add --corpus PATH")
    read_values({key: value for key, value in flags.items() if value}, Options, where="{flag}")
    for line in start(Path.cwd(), settings):
        click.echo(line)
    click.echo("next: oracle compare, or nox -s differential")

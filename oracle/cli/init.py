"""oracle init"""

from pathlib import Path

import click

from oracle.errors import OracleError
from oracle.tools.starter import start


@click.command("init")
@click.argument("sides", nargs=-1, metavar="[SUBJECT... REFERENCE]")
@click.option("--corpus", metavar="PATH", multiple=True, help="One case per file. Repeatable.")
@click.option("--read", type=click.Choice(["bytes", "text", "json", "path"]), help="What a side gets for a file.")
@click.option("--cases", metavar="FILE", multiple=True, help="One case per record. Repeatable.")
@click.option("--generate", metavar="EXPR", multiple=True, help="A Hypothesis strategy. Repeatable.")
def command(sides: tuple[str, ...], read: str | None, **inputs: tuple[str, ...]) -> None:
    """Write oracle.toml, and a noxfile.py with the session `differential`, in this folder.

    Without sides, the comparison is an example that runs as it is. A file that exists is never changed.
    """
    given = {"subject": sides[:-1], "reference": sides[-1:], **inputs, "read": (read,) if read else ()}
    settings = {key: values for key, values in given.items() if values}
    if settings and len(sides) < 2:
        hint = "as in: oracle init mypackage:parse json:loads --corpus tests/samples"
        raise OracleError("a comparison needs a subject and a reference", hint=hint)
    if read and not inputs["corpus"]:
        raise OracleError("--read goes with --corpus", hint="add --corpus PATH")
    for line in start(Path.cwd(), settings):
        click.echo(line)
    click.echo("next: oracle compare, or nox -s differential")

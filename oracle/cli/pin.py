"""`oracle pin`: print a regression test for a finding."""

import click

from oracle.state import last_run
from oracle.tools.pin import pinned_test


@click.command("pin")
@click.argument("identity", metavar="ID")
def command(identity: str) -> None:
    """Print a pytest regression test for a finding of the last run."""
    _, entry, finding = last_run.find(identity)
    click.echo(pinned_test(entry, finding), nl=False)

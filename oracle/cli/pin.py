"""`oracle pin`: print a regression test for a finding."""

import click

from oracle.cli.flags import saved_report_flag
from oracle.state import last_run
from oracle.tools.pin import pinned_test


@click.command("pin")
@click.argument("identity", metavar="ID")
@saved_report_flag
def command(identity: str, report_file: str | None) -> None:
    """Print a pytest regression test for a finding of the last run."""
    _, entry, finding = last_run.find(identity, file=report_file)
    click.echo(pinned_test(entry, finding), nl=False)

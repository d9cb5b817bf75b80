"""`oracle replay`: run one finding's input again."""

import sys

import click

from oracle.cli.flags import saved_report_flag
from oracle.cli.shared import conclude
from oracle.replay import replay, replay_under_pytest
from oracle.state import last_run


@click.command("replay")
@click.argument("identity", metavar="ID")
@click.option("--pdb", is_flag=True, help="Stop in the debugger at the subject's first line.")
@saved_report_flag
def command(identity: str, pdb: bool, report_file: str | None) -> None:
    """Run one finding of the last run again, from its stored input. Exits 1 while it still disagrees."""
    home, entry, finding = last_run.find(identity, file=report_file)
    if entry.recipe.test:
        sys.exit(replay_under_pytest(home, entry, finding, pdb=pdb, report_file=report_file))
    conclude(replay(home, entry, finding, pdb=pdb), {}, keep=False)

"""`oracle bisect`: find the first commit or release that shows a finding."""

import os
import sys

import click

from oracle.cli.flags import saved_report_flag
from oracle.report.escape import one_line
from oracle.state import last_run
from oracle.tools.bisect import bisect

_WIDTH = 200


@click.command("bisect")
@click.argument("identity", metavar="ID")
@saved_report_flag
def command(identity: str, report_file: str | None) -> None:
    """Find the first commit, or release, that shows a finding of the last run.

    It runs the finding's example on versions between the two sides, and skips those that do not load. Your work tree
    is only read. Exits 0 where it names one version, and 1 where skipped ones leave several.
    """
    home, entry, finding = last_run.find(identity, file=report_file)
    os.chdir(home)
    culprit = bisect(entry, finding, lambda line: click.echo(one_line(line, _WIDTH), err=True))
    labels = [one_line(version.label, _WIDTH) for version in culprit.versions]
    if len(labels) == 1:
        click.echo(f"{finding.id} first shows in {labels[0]}")
        return
    click.echo(f"{finding.id} first shows in one of these {culprit.noun}s, of which all but the last were skipped:")
    click.echo("\n".join(f"  {label}" for label in labels))
    sys.exit(1)

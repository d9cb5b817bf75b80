"""oracle accept"""

import datetime
import os

import click

from oracle import accept
from oracle.errors import OracleError
from oracle.report.escape import one_line
from oracle.triage.findings import FIXED


@click.command("accept")
@click.argument("ids", nargs=-1, metavar="[ID...]")
@click.option("--all", "everything", is_flag=True, help="Accept every finding of the last run.")
@click.option("--reason", metavar="TEXT", help="Why this difference may stay.")
@click.option("--link", metavar="URL", help="Where it is tracked.")
@click.option("--expires", type=click.DateTime(["%Y-%m-%d"]), metavar="YYYY-MM-DD", help="The last day that it passes.")
@click.option("--prune", is_flag=True, help="Remove the entries that the last run found fixed.")
@click.option("--baseline", metavar="FILE", help="Default: the file that the last run used.")
def command(
    ids: tuple[str, ...],
    everything: bool,
    reason: str | None,
    link: str | None,
    expires: datetime.datetime | None,
    prune: bool,
    baseline: str | None,
) -> None:
    """Record findings of the last run as known. They then pass, and stay visible."""
    if not (ids or everything or prune):
        raise OracleError("there is nothing to do", hint="name findings by their ids, or give --all or --prune")
    if (ids or everything) and not any(map(str.isalnum, reason or "")):  # findings offer --reason '...'
        raise OracleError("a known finding needs a reason", hint="add --reason 'why this may stay'")
    if expires and expires.date() < datetime.date.today():
        raise OracleError(f"--expires {expires.date()} has passed", hint="give a day to come")
    latest = accept.latest(baseline) if everything or prune else []
    chosen = accept.named(ids, baseline) + [found for found in latest if everything and not accept.refusal(found)]
    if prune:
        fixed = [found for found in latest if found.finding.get("kind") == FIXED]
        accept.prune(fixed)
        _tell("pruned", fixed)
    if ids or everything:
        accept.accept(chosen, reason or "", link, expires.date().isoformat() if expires else None)
        _tell("accepted", chosen)
    for found in latest:
        if everything and (why := accept.refusal(found)) and not (prune and found.finding["kind"] == FIXED):
            click.echo(f"left {found.finding['id']}: {why}")


def _tell(verb: str, done: list[accept.Found]) -> None:
    for found in done:
        click.echo(
            one_line(f"{verb} {found.finding['id']} in {os.path.relpath(found.baseline)}: {found.finding['title']}")
        )
    if not done:
        click.echo(f"{verb} nothing: the last run has no such finding")

"""`oracle accept`: record findings as known."""

import datetime
import os

import click

from oracle.cli.flags import saved_report_flag
from oracle.errors import OracleError
from oracle.report.escape import one_line
from oracle.tools import accept
from oracle.triage.findings import FIXED
from oracle.triage.known_entry import Entry


@click.command("accept")
@click.argument("ids", nargs=-1, metavar="[ID...]")
@click.option("--all", "everything", is_flag=True, help="Accept every finding of the last run.")
@click.option("--reason", metavar="TEXT", help="Say why this difference may stay.")
@click.option("--when", metavar="EXPR", help="Also cover the cases where this holds, such as 'input < 0'.")
@click.option("--alike", is_flag=True, help="Also cover new inputs that look like the same bug. This is a guess.")
@click.option("--link", metavar="URL", help="Say where the difference is tracked.")
@click.option(
    "--expires",
    type=click.DateTime(["%Y-%m-%d"]),
    metavar="YYYY-MM-DD",
    help="Let the finding pass only until this day.",
)
@click.option("--prune", is_flag=True, help="Remove the known findings that the last run found fixed.")
@click.option("--baseline", metavar="FILE", help="Keep the known findings in this file. Default: the last run's.")
@saved_report_flag
def command(
    ids: tuple[str, ...],
    everything: bool,
    reason: str | None,
    when: str | None,
    alike: bool,
    link: str | None,
    expires: datetime.datetime | None,
    prune: bool,
    baseline: str | None,
    report_file: str | None,
) -> None:
    """Record findings of the last run as known. They then pass, and stay visible.

    An entry covers the accepted inputs while their outcomes stay the same. --when and --alike cover other inputs.
    """
    if not (ids or everything or prune):
        raise OracleError("there is nothing to do", hint="name findings by their ids, or give --all or --prune")
    if (when is not None or alike) and not (ids or everything):
        raise OracleError("--when and --alike need findings", hint="name findings by their ids, or give --all")
    last_day = expires.date().isoformat() if expires else None
    terms = accept.Terms(reason, link, last_day, when, alike) if ids or everything else None
    if expires and expires.date() < datetime.date.today():
        raise OracleError(f"--expires {expires.date()} has passed", hint="give a day to come")
    latest = accept.latest(baseline, report_file) if everything or prune else []
    chosen = accept.named(ids, baseline, terms, report_file) if terms else []
    chosen += [found for found in latest if everything and not accept.refusal(found)]
    if prune:
        fixed = [found for found in latest if found.finding.kind == FIXED]
        accept.prune(fixed)
        _tell("pruned", [(found, found.finding.id) for found in fixed])
    if terms:
        done = accept.accept(chosen, terms)
        _tell("accepted", [(found, entry.id) for found, entry in done])
        for line in dict.fromkeys(_reach(entry) for found, entry in done if found.has_inputs):
            click.echo(one_line(line))
    for found in latest:
        if everything and (why := accept.refusal(found)) and not (prune and found.finding.kind == FIXED):
            click.echo(f"left {found.finding.id}: {why}")


def _reach(entry: Entry) -> str:
    if not (entry.when or entry.alike):
        return (
            "only the accepted inputs are covered, while their outcomes stay the same; for more, see --when and --alike"
        )
    ways = [f"the cases where {entry.when}"] * bool(entry.when) + ["new inputs that look like it"] * entry.alike
    return f"{entry.id} now covers {' and '.join(ways)}"


def _tell(verb: str, done: list[tuple[accept.Found, str]]) -> None:
    for found, entry in done:
        identity = found.finding.id + ("" if entry == found.finding.id else f" as part of {entry}")
        click.echo(one_line(f"{verb} {identity} in {os.path.relpath(found.baseline)}: {found.finding.title}"))
    if not done:
        click.echo(f"{verb} nothing: the last run has no such finding")

"""What the commands that run comparisons share: how they plan, run and end."""

import os
import signal
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

import click

from oracle.cli import PLANNED
from oracle.engine.result import Result
from oracle.engine.session import run_all
from oracle.errors import OracleError
from oracle.plan import planner
from oracle.plan.comparison import Comparison
from oracle.plan.options.declare import Role, read_values, specs
from oracle.plan.options.record import names_with
from oracle.plan.sides import as_side
from oracle.report import terminal
from oracle.report.escape import visible
from oracle.report.formats import check_paths, write_reports
from oracle.report.unfinished import mark_unfinished
from oracle.state import last_run


def plan(sides: Mapping[str, Sequence[str]], flags: Mapping[str, Any], *records: type) -> list[Comparison]:
    """The comparisons of the given sides, by role, or else of the config file."""
    given = {name: flags[name] for name in specs(*records) if flags[name] not in (False, ())}
    request = planner.Request(
        way="flags",
        sides={role: [as_side(name) for name in names] for role, names in sides.items()},
        values=read_values(given, *records, where="{flag}"),
        config=flags["config"],
        profile=flags["profile"],
        select=flags["select"],
        only_checks="check" in sides,
    )
    return planner.plan(request)


def report_paths(comparisons: Sequence[Comparison]) -> dict[str, str]:
    """Where reports should go, checked before any work is done."""
    paths: dict[str, str] = {}
    for comparison in comparisons:
        for form in names_with(Role.REPORT):
            if path := getattr(comparison.options, form):
                path = path if path == "-" else os.path.relpath(comparison.root / path)
                if paths.setdefault(form, path) != path:
                    raise OracleError(f"one run writes one {form} report, not {paths[form]} and {path}", hint="use -k")
    mark_unfinished(paths.items())
    click.get_current_context().meta[PLANNED] = True
    check_paths(paths)
    return paths


def run_and_exit(comparisons: Sequence[Comparison]) -> NoReturn:
    """Run the comparisons with a progress line, and conclude."""
    paths = report_paths(comparisons)
    folder = Path.cwd() / last_run.FOLDER
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # as when CI cancels a job
    conclude(run_all(comparisons, last=last_run.previous(folder), progress=sys.stderr, keep_going=True), paths)


def conclude(result: Result, paths: Mapping[str, str], *, keep: bool = True) -> NoReturn:
    """Show the result, write its reports and exit with its status. With `keep` it becomes the last run."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # a second Ctrl-C must not cost the reports
    report = result.record
    only_errors = all(entry.status == "error" for entry in report.comparisons)
    out = sys.stderr if "-" in paths.values() or only_errors else sys.stdout
    try:
        if only_errors:
            for error in dict.fromkeys(entry.error for entry in report.comparisons):
                click.echo(visible(f"error: {error}"), err=True)
        else:
            terminal.show(report, out)
    finally:
        try:
            write_reports(report, paths)
        finally:
            saved = keep and last_run.save(report, Path.cwd())
    if keep and not only_errors and result.status != "agree":
        if saved or "html" in paths:
            click.echo(f"report: {paths.get('html', f'{last_run.FOLDER}/report.html')}", file=out)
        if not saved:
            click.echo(last_run.NOT_SAVED, file=out)
    sys.exit(result.exit_code)

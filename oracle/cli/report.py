"""`oracle report`: draw a saved report again."""

import os
import sys

import click

from oracle.cli.flags import report_flags
from oracle.errors import OracleError
from oracle.report import terminal, words
from oracle.report.formats import STDOUT, check_paths, load_report, write_reports
from oracle.state import last_run


@click.command("report")
@click.argument("file", required=False)
@report_flags
def command(file: str | None, **formats: str | None) -> None:
    """Draw a saved JSON report again, in any format.

    FILE defaults to the last run's report. With no format named, it is shown in the terminal.
    The exit code is the one that the run had.
    """
    file = file or last_run.own_report()
    paths = {format: path for format, path in formats.items() if path is not None}
    check_paths(paths)
    for format, path in paths.items():
        if path != STDOUT and format != "json" and os.path.realpath(path) == os.path.realpath(file):
            raise OracleError(f"--{format} would overwrite the report {file}", hint=f"give --{format} another file")
    report = load_report(file)
    if paths:
        write_reports(report, paths)
    else:
        terminal.show(report, sys.stdout)
    raise SystemExit(
        {"agree": 0, "partial": 0, "disagree": 1, "error": 2, "hollow": 3, "interrupted": 130}[words.verdict(report)]
    )

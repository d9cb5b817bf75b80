"""`oracle merge`: join the reports of a sharded run."""

import os

import click

from oracle.cli.flags import report_flags
from oracle.cli.shared import conclude
from oracle.errors import OracleError
from oracle.features.merge.reports import merge
from oracle.report.formats import STDOUT, check_paths, load_report


@click.command("merge")
@click.argument("files", nargs=-1, required=True, metavar="REPORT...")
@report_flags
def command(files: tuple[str, ...], **formats: str | None) -> None:
    """Join the JSON reports of a run that was split with --shard I/N.

    It gives the findings, counts and exit status of the whole run, which becomes the last run for accept and replay.
    A shard that is missing, repeated, interrupted or from another run is an error.
    """
    paths = {form: path for form, path in formats.items() if path is not None}
    check_paths(paths)
    for form, path in paths.items():
        if path != STDOUT and os.path.realpath(path) in map(os.path.realpath, files):
            raise OracleError(f"--{form} would overwrite the shard {path}", hint=f"give --{form} another file")
    conclude(merge([(file, load_report(file)) for file in files]), paths)

"""`oracle record`: keep the calls that a command makes, for `oracle diff --calls`."""

import os
import sys
from pathlib import Path

import click

from oracle.errors import OracleError
from oracle.features.diff import recordings
from oracle.features.diff.project import packages_of
from oracle.features.diff.recording import record
from oracle.report.words import plural
from oracle.runner.layout import source_folders

_COMMAND = "oracle.record.command"


class _WithCommand(click.Command):
    """Takes what follows `--` apart from the packages, which click would run together."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.meta[_COMMAND] = args[end + 1 :]
        return super().parse_args(ctx, args[:end])


@click.command("record", cls=_WithCommand, options_metavar="-o DIR")
@click.argument("packages", nargs=-1, metavar="[PACKAGE...] -- COMMAND...")
@click.option("-o", "--output", metavar="DIR", required=True, help="Write the recording to this folder.")
@click.pass_context
def command(context: click.Context, packages: tuple[str, ...], output: str) -> None:
    """Run a Python command, and keep the calls that it makes to a package, for `oracle diff --calls DIR`.

    With no PACKAGE it is the project's own. The exit status is the command's, or 3 if it made no call.
    """
    root, folder = Path.cwd(), Path(output)
    if not (words := context.meta[_COMMAND]):
        raise OracleError(
            "there is no command to record", hint="put it after --, as in: oracle record -o calls -- pytest"
        )
    if folder.exists() and not (recordings.is_recording(folder) or (folder.is_dir() and not any(folder.iterdir()))):
        raise OracleError(f"{folder} holds something other than a recording", hint="give -o a new folder")
    names = packages_of(root, packages)
    path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(root), *source_folders(root)]))
    recording = record(words, names, root, variables={"PYTHONPATH": path}, quiet=False)
    recordings.write(recording, folder)
    count = sum(bool(each.call) for each in recording.calls)
    click.echo(f"recorded {plural(count, 'call')} to {', '.join(names)} in {folder}", err=True)
    sys.exit(recording.status or (0 if count else 3))

"""The command line. A command's module loads only when it runs, so that `oracle --help` is quick."""

import atexit
import gc
import inspect
import os
import sys
from importlib import import_module

import click

from oracle import __version__
from oracle.errors import OracleError
from oracle.support.collecting import without_collecting

GROUPS = {
    "Find differences": {
        "diff": ("Say what a change, or an upgrade, does to a whole package.", "--old main"),
        "compare": (
            "Run implementations on the same inputs and report where they differ.",
            "mine:loads json:loads --corpus samples --read text",
        ),
        "check": (
            "Test one implementation against laws, with no reference.",
            "json:dumps --round-trip json:loads --cases values.jsonl",
        ),
    },
    "Act on a finding": {
        "replay": ("Run one finding's input again.", "5c0e7a1d --pdb"),
        "accept": ("Let a finding pass, with a reason.", "5c0e7a1d --reason 'sizes are rounded down from now on'"),
        "pin": ("Print a pytest regression test for a finding.", "5c0e7a1d > tests/test_rounding.py"),
        "bisect": ("Find the first commit, or release, that shows a finding.", "5c0e7a1d"),
    },
    "Set up and report": {
        "init": (
            "Write a starter oracle.toml, nox session and pull-request job.",
            "mine:loads json:loads --corpus samples --read text",
        ),
        "doctor": ("Load each implementation and print its version.", "'worker:node side.js'"),
        "record": ("Keep the calls that a command makes, for diff.", "-o calls -- python nightly.py"),
        "report": ("Draw a JSON report in another format.", "--markdown comment.md"),
        "merge": ("Join the reports of a run that was split with --shard.", "shard-*.json --html whole.html"),
    },
    "Test your tests": {
        "mutate": (
            "Plant bugs in your code and count how many a comparison catches.",
            "mine:loads json:loads --corpus samples --read text --min-score 80",
        ),
        "red-first": ("Show which new tests fail on older source.", "--rev main -- python -m pytest tests"),
        "gate": ("Fail where JUnit reports show failures or too few tests.", "junit.xml --min-tests 200"),
        "smoke": ("Import every module, and name those that fail, exit or hang.", "src --min-modules 40"),
    },
}
"""Under each heading of the help, each command's summary and the arguments of its example."""
COMMANDS = {name: entry for group in GROUPS.values() for name, entry in group.items()}
PLANNED = "oracle.planned"
"""A key of click's `meta`, set once a command knows which reports it will write."""
_EARLIER = "oracle.earlier"
_WRITE_REPORTS = ("diff", "compare", "check", "mutate", "merge", "report")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        with without_collecting():
            command: click.Command = import_module(f"oracle.cli.{cmd_name.replace('-', '_')}").command
            gc.freeze()  # what was imported stays, so no later search for garbage need look at it
        _, arguments = COMMANDS[cmd_name]
        description = inspect.getdoc(command.callback)
        command.help = f"{description}\n\n\b\nExample:\n  oracle {cmd_name} {arguments}"
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for heading, group in GROUPS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), summary) for name, (summary, _) in group.items()])

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command and name in _WRITE_REPORTS and not (ctx.resilient_parsing or {*ctx.help_option_names} & {*rest}):
            from oracle.cli.earlier import Earlier

            ctx.meta[_EARLIER] = Earlier(command, rest)
            ctx.meta[_EARLIER].withdraw()
        return name, command, rest

    def invoke(self, ctx: click.Context) -> object:
        try:
            try:
                return super().invoke(ctx)
            finally:
                if _EARLIER in ctx.meta and PLANNED not in ctx.meta:
                    ctx.meta[_EARLIER].withdraw_configured()
        except OracleError as error:
            from oracle.report.escape import visible

            click.echo(visible(f"error: {error}"), err=True)
        except KeyboardInterrupt:
            sys.exit(130)
        except BrokenPipeError:
            # The reader has gone, as `head` does. Python would complain again when it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except (click.ClickException, click.exceptions.Exit, click.Abort):
            raise
        except Exception:
            # Python's own exit status for this would be 1, which means "findings".
            import traceback

            click.echo(f"{traceback.format_exc()}error: this is a bug in oracle, not a finding", err=True)
        sys.exit(2)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="oracle")
def main() -> None:
    """Differential testing: do these implementations behave the same, and if not, why?

    Start with `oracle diff` in your project. `oracle COMMAND --help` gives a command's options and an example.

    The exit status is 0 where the implementations agree, 1 where they differ, 2 where the run could not be done,
    3 where it compared too little (a "hollow" run), and 130 where it was interrupted.
    """
    atexit.register(gc.freeze)  # Python's last search for garbage would be a tenth of a short run

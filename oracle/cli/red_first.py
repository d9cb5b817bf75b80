"""`oracle red-first`: show which new tests fail on older source."""

import signal
from pathlib import Path

import click

from oracle.errors import OracleError
from oracle.plan.options.values import duration
from oracle.tools.red_first.check import red_first
from oracle.tools.red_first.checkout import Checkout
from oracle.tools.red_first.suite import Suite

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("red-first", context_settings={"allow_interspersed_args": False})
@click.argument("words", nargs=-1, metavar="-- TEST COMMAND", type=click.UNPROCESSED)
@click.option("--rev", metavar="REV", help="Take the older source from this revision.")
@click.option(
    "--patch", type=_FILE, metavar="FILE", help="Make the older source by applying this patch, which puts a bug back."
)
@click.option("--source", multiple=True, metavar="PATH", help="Take only this path from the revision. Repeatable.")
@click.option("--tests", multiple=True, metavar="PATH", help="Keep this path as it is today, like a test. Repeatable.")
@click.option("--junit", metavar="GLOB", help="Read this JUnit XML after the command. pytest needs none.")
@click.option(
    "--timeout",
    type=duration,
    default="30m",
    metavar="TIME",
    help="Stop a run of the tests after this long. Default: 30m.",
)
def command(
    words: tuple[str, ...],
    rev: str | None,
    patch: Path | None,
    source: tuple[str, ...],
    tests: tuple[str, ...],
    junit: str | None,
    timeout: float,
) -> None:
    """Run today's tests on older source, in a scratch copy, and show which new ones fail there and pass here.

    Exits 1 where none does or where a test fails here, and 3 where the command ran no test.
    """
    example = "as in: oracle red-first --rev main -- python -m pytest tests"
    if bool(rev) == bool(patch):
        raise OracleError("give either --rev or --patch", hint=example)
    if not words:
        raise OracleError("there is no test command", hint=f"put it after --, {example}")
    if junit and (Path(junit).is_absolute() or ".." in Path(junit).parts):
        raise OracleError(f"--junit {junit} is outside the copy that the tests run in", hint="give a path below here")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    suite = Suite(Checkout(Path.cwd(), sources=source, tests=tests), words, junit, timeout)
    verdict = red_first(suite, rev=rev, patch=patch)
    click.echo("\n".join(verdict.lines))
    raise SystemExit(verdict.exit_code)

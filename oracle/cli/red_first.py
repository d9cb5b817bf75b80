"""oracle red-first"""

import signal
from pathlib import Path

import click

from oracle.errors import OracleError
from oracle.plan.options.values import duration


@click.command("red-first", context_settings={"allow_interspersed_args": False})
@click.argument("words", nargs=-1, metavar="-- TEST COMMAND", type=click.UNPROCESSED)
@click.option("--rev", metavar="REV", help="The revision from before the fix.")
@click.option("--patch", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="Puts a bug back.")
@click.option("--source", multiple=True, metavar="PATH", help="Take only this from the revision. Repeatable.")
@click.option("--tests", multiple=True, metavar="PATH", help="Keep this as it is today, as tests are. Repeatable.")
@click.option("--junit", metavar="GLOB", help="The JUnit XML that the command writes. pytest needs none.")
@click.option("--timeout", type=duration, default="30m", metavar="TIME", help="For each run of it. Default: 30m.")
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
    from oracle.tools.red_first.check import red_first
    from oracle.tools.red_first.checkout import Checkout
    from oracle.tools.red_first.suite import Suite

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

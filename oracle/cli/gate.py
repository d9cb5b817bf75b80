"""`oracle gate`: fail a test run that was hollow, red or slow."""

import os

import click

from oracle.errors import OracleError
from oracle.plan.options.values import duration
from oracle.tools.gate.judge import gate
from oracle.tools.gate.manifest import read_manifest


@click.command("gate")
@click.argument("files", nargs=-1, metavar="FILE...")
@click.option(
    "--min-tests",
    type=click.IntRange(min=1),
    default=1,
    metavar="N",
    help="Fail if fewer tests than this ran. Default: 1.",
)
@click.option(
    "--manifest",
    multiple=True,
    metavar="FILE",
    help="Fail unless each test file listed here, or matched by this quoted glob, ran. Repeatable.",
)
@click.option("--budget", metavar="TIME", help="Fail if a test took longer than this. Under CI, only report it.")
@click.option(
    "--total-budget",
    metavar="TIME",
    help="Fail if the whole run took longer than this, adding up the times of the files. Under CI, only report it.",
)
def command(
    files: tuple[str, ...], min_tests: int, manifest: tuple[str, ...], budget: str | None, total_budget: str | None
) -> None:
    """Check from JUnit XML that a test suite really ran.

    Each FILE is a file, a folder or a quoted glob. Exits 1 where a test failed or a budget was exceeded, and 3 where
    the run was hollow: a file is missing or empty, too few tests ran, a file of the manifest did not, or the code has
    changed since.
    """
    verdict = gate(
        files,
        min_tests=min_tests,
        manifest=[file for source in manifest for file in read_manifest(source)],
        budget=_seconds("--budget", budget),
        total_budget=_seconds("--total-budget", total_budget),
        # A shared runner's speed says little about the tests.
        enforce_budget=os.environ.get("CI", "").lower() in ("", "0", "false"),
    )
    click.echo("\n".join(verdict.lines))
    raise SystemExit(verdict.exit_code)


def _seconds(flag: str, text: str | None) -> float | None:
    try:
        return None if text is None else duration(text)
    except ValueError as error:
        raise OracleError(f"{flag} {text!r}: {error}") from None

"""`oracle diff`: say what a change does to a whole package."""

import sys
from pathlib import Path

import click
from attrs import evolve

from oracle.cli.flags import WithHeadings, option_flags
from oracle.cli.shared import run_and_exit
from oracle.features.diff.extension import Calls
from oracle.features.diff.options import SEARCH_SECONDS, Asked
from oracle.features.diff.project import packages_of, side_for, where_the_branch_began
from oracle.plan import planner
from oracle.plan.options.declare import Role, read_values
from oracle.plan.options.record import Options, names_with
from oracle.support import shell

_OPTIONS = (
    *names_with(Role.RULE), *names_with(Role.REPORT), "name", "build", "errors", "seed", "baseline", "min_cases",
    "min_values", "max_unsupported", "jobs", "no_cache", "no_shrink", "start_timeout", "max_memory",
)  # fmt: skip


@click.command("diff", cls=WithHeadings)
@click.argument("packages", nargs=-1, metavar="[PACKAGE...]")
@click.option(
    "--old", metavar="WHAT", help="Compare with this version. Default: where this branch left the default branch."
)
@click.option("--new", metavar="WHAT", help="Test this version. Default: the work tree.")
@click.option(
    "--from",
    "commands",
    metavar="COMMAND",
    multiple=True,
    help="Record the calls of this Python command. Default: pytest and the doctests. Repeatable.",
)
@click.option(
    "--calls", metavar="DIR", multiple=True, help="Take the calls that oracle record kept in this folder. Repeatable."
)
@click.option(
    "--search", metavar="TIME", help=f"Invent calls for this long, or with 0 not at all. Default: {SEARCH_SECONDS:g}s."
)
@option_flags(Options, only=_OPTIONS)
def command(
    packages: tuple[str, ...],
    old: str | None,
    new: str | None,
    commands: tuple[str, ...],
    calls: tuple[str, ...],
    search: str | None,
    **flags: object,
) -> None:
    """Say what a change does to a package: replay its tests' calls on both versions, and search for more.

    With no PACKAGE it is the project's own. WHAT is a git revision, BRANCH... for where this branch left that one,
    pip=REQUIREMENT, or python=VERSION.
    """
    root = Path.cwd()
    given = {name: value for name, value in flags.items() if value not in (False, ())}
    values = read_values({**given, "search": None if search in ("0", "0s") else search}, Options, where="{flag}")
    seconds = values.pop("search", SEARCH_SECONDS if search is None else 0.0)
    assert isinstance(seconds, float)
    asked = Asked(
        commands=commands, folders=tuple(map(Path, calls)), search=seconds, shrinks=not given.get("no_shrink")
    )
    old = old or where_the_branch_began(root)
    names = packages_of(root, packages, old)
    sides = {
        "subject": [side_for(names, new, root)],
        "reference": [side_for(names, old, root)],
    }
    # The name holds no revision, so a finding keeps its id. The feature shrinks calls itself.
    values = {"name": f"diff {' '.join(names)}", **values, "no_shrink": True}
    [comparison] = planner.plan(planner.Request(way="flags", sides=sides, values=values, inputs=Calls()))
    rerun = shell.command(["oracle", *sys.argv[1:]])
    run_and_exit([evolve(comparison, features={"calls": {"asked": asked}}, rerun=rerun)])

"""`oracle mutate`: plant bugs, and count how many a comparison catches."""

import sys

import click
from attrs import evolve

from oracle.cli.flags import WithHeadings, config_flags, option_flags
from oracle.cli.shared import plan, run_and_exit
from oracle.features.mutation.options import Mutating
from oracle.plan.options.declare import build, read_values, specs
from oracle.plan.options.laws import Laws
from oracle.plan.options.record import Options
from oracle.support import shell


@click.command("mutate", cls=WithHeadings)
@click.argument("sides", nargs=-1, metavar="[SUBJECT [REFERENCE]]")
@config_flags
@option_flags(Mutating, Options, Laws)
def command(sides: tuple[str, ...], **flags: object) -> None:
    """Plant small bugs in the subject, in memory, and count how many the comparison catches.

    Give a subject and a reference, one subject and its laws, or no sides for the configured comparisons. Each bug that
    survives is shown as a diff. With --search, the time goes to finding inputs that catch the survivors.
    """
    own = {name: value for name in specs(Mutating) if (value := flags.pop(name))}
    asked = build(Mutating, read_values(own, Mutating, where="{flag}"))
    roles = {"check": sides} if len(sides) == 1 else {"subject": sides[:-1], "reference": sides[-1:]}
    run_and_exit(
        [
            evolve(
                comparison,
                options=evolve(comparison.options, search=None),
                features={**comparison.features, "mutation": {"asked": asked, "search": comparison.options.search}},
                rerun=shell.command(["oracle", *sys.argv[1:]]),
            )
            for comparison in plan(roles, flags, Options, Laws)
        ]
    )

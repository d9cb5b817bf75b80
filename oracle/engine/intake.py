"""Fits a run's inputs to what its loaded sides take, and refuses a case that would not reach them."""

from collections.abc import Iterator, Sequence

from attrs import evolve

from oracle.inputs.intake import checked
from oracle.inputs.source import Payload, Supply
from oracle.plan.comparison import Comparison
from oracle.runner.launch import Hello

Cases = Iterator[tuple[str, Payload]]


def suited(supply: Supply, hellos: Sequence[Hello]) -> Supply:
    """The supply, told what the sides take. It stays the same object if it can, since a new one restarts a source."""
    checks = [hello.case_check for hello in hellos]
    wanted = evolve(
        supply,
        class_files=any(hello.takes_class_files for hello in hellos),
        database=next((check[1] for check in checks if check and check[0] == "sql"), None),
        argument_keys=frozenset(key for hello in hellos for key in hello.argument_keys),
    )
    return wanted if wanted.class_files or wanted.database or wanted.argument_keys else supply


def reaching_sides(cases: Cases, comparison: Comparison, hellos: Sequence[Hello], *, listed: bool) -> Cases:
    """The same cases, or an error at one that would not reach the sides. `listed` ones are checked before any runs."""
    checks = {
        label: check
        for label, side, hello in zip(comparison.labels, comparison.sides, hellos, strict=True)
        if (check := hello.case_check) is not None and not side.golden
    }
    # A side that takes all of a case uses every key, so there is nothing to find beside a function's keywords.
    idle = not all(checks.values()) and all(not check or check[0] == "arguments" for check in checks.values())
    if comparison.replaying or idle or not checks:
        return cases

    return checked(cases, checks, ahead=listed and not comparison.options.max_time)

"""The part of a comparison's entry that is known before it runs: its names, and how to run it again."""

import os

from attrs import evolve

from oracle.core.results import NO_CASES, ComparisonResult, LoadedSide, Recipe
from oracle.plan.comparison import Comparison
from oracle.plan.options.declare import as_flags, changed
from oracle.plan.options.record import with_bearing
from oracle.plan.sides import importable, without_secrets
from oracle.support import shell


def blank_entry(comparison: Comparison, subject: int) -> ComparisonResult:
    """A subject's entry with no cases, which is therefore hollow."""
    recipe = _recipe(comparison, subject)
    return ComparisonResult(
        name=comparison.name_of(subject),
        status="hollow",
        seed=comparison.options.seed,
        subject=LoadedSide(comparison.labels[subject]),
        reference=LoadedSide(comparison.reference_label),
        counts=NO_CASES,
        findings=(),
        rerun=comparison.rerun or _rerun(comparison, recipe),
        recipe=recipe,
        law=comparison.law,
    )


def _recipe(comparison: Comparison, subject: int) -> Recipe:
    """Enough to build the comparison again. `sides` is None where it lives only in the process that ran it."""
    given = comparison.options
    options = with_bearing(changed(given))
    normalize, labels = list(map(importable, given.normalize)), given.labels and importable(given.labels)
    if "normalize" in options:
        options["normalize"] = normalize
    if "labels" in options:
        options["labels"] = labels
    sides = tuple(filter(None, (side.as_table() for side in comparison.sides)))
    local = len(sides) < len(comparison.sides) or None in normalize or (given.labels and not labels)
    # Reports get passed around, so they never hold what may be a secret. The config file still does.
    secret = any(side.may_hold_secrets for side in comparison.sides)
    if given.build and without_secrets(given.build) != given.build:
        secret, options["build"] = True, without_secrets(given.build)
    if given.openapi and (secrets := comparison.secrets):
        options["openapi"] = list(map(secrets.hide, given.openapi))
    return evolve(
        comparison.origin,
        sides=None if secret or local or comparison.law else sides,
        subject=subject,
        options={name: list(value) if isinstance(value, tuple) else value for name, value in options.items()},
        root=os.path.relpath(comparison.root),
        baseline=os.path.relpath(comparison.baseline),
    )


def _rerun(comparison: Comparison, recipe: Recipe) -> str | None:
    if comparison.inputs is not None or comparison.law:
        return None
    return shell.command(["oracle", "compare", *(side.label for side in comparison.sides), *as_flags(recipe.options)])

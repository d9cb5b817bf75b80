"""Runs a finding's stored input again, in the comparison that found it."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from attrs import evolve

from oracle.core.findings import Commands, Example, Finding
from oracle.core.results import ComparisonResult, Recipe
from oracle.engine.result import Result, overall_status
from oracle.engine.session import run_all
from oracle.errors import OracleError
from oracle.inputs.pinned import pinned
from oracle.plan.comparison import Comparison
from oracle.plan.options.declare import Role, read_values
from oracle.plan.options.laws import Laws
from oracle.plan.options.record import Options
from oracle.plan.planner import Request, plan
from oracle.plan.sides import from_table
from oracle.state import last_run
from oracle.support.current_test import Test
from oracle.triage.findings import ORDER_DEPENDENT

PDB = "ORACLE_REPLAY_PDB"
REPORT = "ORACLE_REPLAY_REPORT"


def stored_example(finding: Finding) -> Example:
    """The finding's example. Raises an OracleError where that cannot run again by itself."""
    hint = "run its whole comparison again"
    if finding.kind == ORDER_DEPENDENT:
        raise OracleError(f"finding {finding.id} needs earlier cases too", hint=hint)
    if not (finding.example and finding.example.is_stored):
        raise OracleError(f"finding {finding.id} has no input that could be stored", hint=hint)
    return finding.example


def replay(home: Path, entry: ComparisonResult, finding: Finding, *, pdb: bool) -> Result:
    os.chdir(home)
    return _replayed(example_comparison(entry, finding), entry, finding, pdb=pdb)


def replay_under_pytest(
    home: Path, entry: ComparisonResult, finding: Finding, *, pdb: bool, report_file: str | None
) -> int:
    """A test's sides may be lambdas or fixtures, so the test itself runs, on the stored input."""
    stored_example(finding)
    assert entry.recipe.test
    command = [sys.executable, "-m", "pytest", "-q", entry.recipe.test, f"--oracle-replay={finding.id}"]
    env = {**os.environ, PDB: "1" if pdb else "", REPORT: os.path.abspath(report_file) if report_file else ""}
    status = subprocess.run([*command, *["-s"] * pdb], cwd=home, env=env, check=False).returncode
    return status if status in (0, 1) else 2


def replayed_in_test(comparisons: Sequence[Comparison], test: Test) -> Result | None:
    """None where the finding belongs to another call of the test."""
    assert test.replay
    _, entry, finding = last_run.find(test.replay, test.root, os.environ.get(REPORT) or None)
    if not (comparison := _narrowed(comparisons, entry, finding)):
        return None
    test.replayed = True
    return _replayed(comparison, entry, finding, pdb=bool(os.environ.get(PDB)))


def _rebuilt(recipe: Recipe) -> list[Comparison]:
    values = read_values(recipe.options | (recipe.laws or {}), Options, Laws)
    if "***" in str(values.get("build")):
        del values["build"]  # The report lacks its credential, which only the config can supply.
    request = Request(way="report", values=values)
    if recipe.config and recipe.table:
        return plan(evolve(request, config=recipe.config, profile=recipe.profile, select=[recipe.table]))
    if recipe.check:
        sides = {"check": [from_table(recipe.check, "the report")]}
    elif recipe.sides:
        *subjects, reference = (from_table(side, "the report") for side in recipe.sides)
        sides = {"subject": subjects, "reference": [reference]}
    else:
        hint = "put the comparison in oracle.toml, or in a pytest test"
        raise OracleError(
            "its sides are not in the report: they are Python objects, or may hold credentials", hint=hint
        )
    return plan(evolve(request, sides=sides, root=Path(recipe.root).resolve()))


def example_comparison(entry: ComparisonResult, finding: Finding) -> Comparison:
    """The comparison that found it, with its example as the only input. Call this in the folder where that began."""
    comparisons = _rebuilt(entry.recipe)
    if entry.recipe.test:  # the name ends in the test's parameters
        comparisons = [
            evolve(each, variant=entry.name.removeprefix(each.name_of(entry.recipe.subject))) for each in comparisons
        ]
    if comparison := _narrowed(comparisons, entry, finding):
        return comparison
    raise OracleError(f"the comparison {entry.name} no longer exists", hint="run it again under its new name")


def _narrowed(comparisons: Sequence[Comparison], entry: ComparisonResult, finding: Finding) -> Comparison | None:
    example, recipe = stored_example(finding), entry.recipe
    source = pinned(example.case, tagged=example.stored, file=bool(recipe.files))
    for comparison in comparisons:
        if entry.name in map(comparison.name_of, comparison.subjects):
            kept = comparison.options.values_with(Role.ONE_CASE)
            kept["unpack"] |= bool(recipe.unpack)
            return evolve(comparison, options=Options(**kept), inputs=source)
    return None


def _replayed(comparison: Comparison, entry: ComparisonResult, finding: Finding, *, pdb: bool) -> Result:
    if pdb:
        sides, subject = list(comparison.sides), [*map(comparison.name_of, comparison.subjects)].index(entry.name)
        sides[subject] = evolve(sides[subject], wrap=(("oracle.worker.wrappers:Debugged", ()), *sides[subject].wrap))
        comparison = evolve(comparison, sides=tuple(sides), options=evolve(comparison.options, in_process=True))
    result = run_all([comparison])
    again = next(each for each in result.comparisons if each.name == entry.name)
    findings = tuple(evolve(each, id=finding.id, commands=Commands()) for each in again.findings)
    entries, status = (evolve(again, findings=findings),), overall_status([again.status])
    return Result(evolve(result.record, comparisons=entries, status=status, matrices=()))

"""The Python way in."""

import os
from pathlib import Path
from typing import Any

from attrs import evolve

from oracle.engine.result import Result
from oracle.engine.session import run_all
from oracle.errors import OracleError
from oracle.inputs.source import as_source
from oracle.plan.comparison import Comparison
from oracle.plan.config import Table, find_config
from oracle.plan.options.declare import Role, read_values
from oracle.plan.options.record import Options, names_with
from oracle.plan.planner import comparisons_for
from oracle.plan.sides import as_side
from oracle.state import last_run
from oracle.support.current_test import Test, running
from oracle.triage.conditions import stated_conditions
from oracle.worker.loading import BUNDLED


def compare(subject: Any, reference: Any = None, *, inputs: Any = None, **options: Any) -> Result:
    """Run the subject, or a list of subjects, and the reference on the same inputs.

    A side is an `Adapter`, a callable, a side string or a `Side`. `inputs` is a Hypothesis strategy, `corpus(...)`,
    `cases(...)`, a mapping of id to input or any other iterable; by default it comes from the subject's type hints.
    `options` are the command line's long flags, with underscores.
    `known` maps conditions to reasons, as in `known={"input < 0": "rounds differently"}`; differences pass where one
    holds. A condition is an expression over `input`, `subject` and `reference`, or a function of those.
    Raises `OracleError` where the run cannot be done.
    """
    __tracebackhide__ = True
    return run(_sides(subject, reference), inputs, options, Options)


def assert_agree(subject: Any, reference: Any = None, *, inputs: Any = None, **options: Any) -> Result:
    """Like `compare`, but raises `AssertionError` with the findings unless the sides agree."""
    __tracebackhide__ = True
    return run(_sides(subject, reference), inputs, options, Options, asserting=True)


def _sides(subject: Any, reference: Any) -> dict[str, Any]:
    subjects = subject if isinstance(subject, list | tuple) else [subject]
    return {"subject": subjects, "reference": [] if reference is None else [reference]}


def run(sides: dict[str, Any], inputs: Any, options: dict[str, Any], *records: type, asserting: bool = False) -> Result:
    """Run a call's comparisons. `sides` holds lists by role, and `records` declare the options."""
    __tracebackhide__ = True
    test = running()
    _withdraw({form: options.get(form) for form in names_with(Role.REPORT)})
    if asserting and not test:
        last_run.set_aside(Path.cwd() / last_run.FOLDER)
    if asserting and test and not test.replay:
        last_run.note_pytest_run(test.root, test.run_id)
    try:
        comparisons = _plan(sides, inputs, options, records, test)
        folder = (
            (test.root if test else Path.cwd())
            / last_run.FOLDER
            / (last_run.folder_name(test.next_call()) if test else "")
        )
        if test and test.replay:
            from oracle.replay import replayed_in_test

            result = replayed_in_test(comparisons, test)
            if result is None:
                return Result({"oracle": 1, "status": "hollow", "timing": {}, "comparisons": []})
        else:
            result = _execute(comparisons, folder if asserting else None)
    except OracleError as error:
        raise error.with_traceback(None) from None
    if asserting:
        _conclude(result, folder, test)
    return result


def _withdraw(paths: dict[str, Any]) -> None:
    if named := [(form, os.fspath(path)) for form, path in paths.items() if isinstance(path, str | os.PathLike)]:
        from oracle.report.unfinished import mark_unfinished

        mark_unfinished(named)


def _plan(
    sides: dict[str, Any], inputs: Any, options: dict[str, Any], records: tuple[type, ...], test: Test | None
) -> list[Comparison]:
    options = dict(options)
    known = options.pop("known", None)
    profile = options.pop("profile", None) or (test and test.profile) or os.environ.get("ORACLE_PROFILE")
    table = Table({role: list(map(as_side, given)) for role, given in sides.items()}, read_values(options, *records))
    strings = [side.side for given in table.sides.values() for side in given if isinstance(side.side, str)]
    needs_config = profile or any(":" not in name and name not in BUNDLED for name in strings)
    config = find_config(profile=profile or None, start=test.root if test else None) if needs_config else None
    if config:
        table = config.profile.over(table)
    more: dict[str, Any] = {"inputs": None if inputs is None else as_source(inputs)}
    more["known"] = () if known is None else stated_conditions(known)
    if test:
        given = [config.named(side) if config else side for role in table.sides.values() for side in role]
        golden = any(side.golden for side in given)
        flags = {name: value for name, value in test.options.items() if golden or name != "update"}
        table = Table(values=read_values(flags, Options)).over(table)
        table = evolve(table, values={"baseline": str(test.root / "oracle-known.json"), **table.values})
        more |= {
            "rerun": test.rerun(table.values.get("seed", 0)),
            "origin": {"test": test.id},
            "variant": test.parameters,
        }
    named = config and (config.profile.sides or any(name in config.sides for name in strings))
    return comparisons_for(table, config, config.root if config and named else Path.cwd(), **more)


def _execute(comparisons: list[Comparison], folder: Path | None) -> Result:
    paths = {form: path for form in names_with(Role.REPORT) if (path := getattr(comparisons[0].options, form))}
    if paths:
        from oracle.report.formats import check_paths

        _withdraw(paths)
        check_paths(paths)
    result = run_all(comparisons, last=last_run.previous(folder) if folder else None)
    if paths:
        from oracle.report.formats import write_reports

        write_reports(dict(result.report), paths)
    if result.report.get("interrupted"):
        raise KeyboardInterrupt
    return result


def _conclude(result: Result, folder: Path, test: Test | None) -> None:
    __tracebackhide__ = True
    entries = result.report["comparisons"]
    if test:
        test.known += sum(len(entry.get("known", ())) for entry in entries)
        if all(entry["status"] == "skipped" for entry in entries):
            test.skip(entries[0]["skipped"])
    replaying = bool(test and test.replay)
    if result:
        for name in ("report.json", "report.html") if test and not replaying and last_run.writable(test.root) else ():
            (folder / name).unlink(missing_ok=True)
        return
    if replaying:
        raise AssertionError(f"{result}")
    if test and last_run.writable(test.root):
        last_run.state_folder(test.root)
        last_run.note_pytest_run(test.root, test.run_id)
    saved = last_run.save(result.report, test.root if test else Path.cwd(), folder.name if test else "")
    where = f"report: {os.path.relpath(folder / 'report.html')}" if saved else last_run.NOT_SAVED
    raise AssertionError(f"{str(result).rstrip()}\n{where}")

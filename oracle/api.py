"""The functions that run comparisons and checks from Python."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

from oracle.core.results import Report, Timing
from oracle.engine.result import Result
from oracle.engine.session import run_all
from oracle.errors import OracleError
from oracle.inputs.source import as_source
from oracle.plan.comparison import Comparison
from oracle.plan.options.declare import Role, read_values
from oracle.plan.options.keywords import CheckKeywords, CompareKeywords, Inputs, SideLike
from oracle.plan.options.laws import Laws
from oracle.plan.options.record import Options, names_with
from oracle.plan.planner import Request, plan
from oracle.plan.sides import as_side
from oracle.state import last_run
from oracle.support.current_test import Test, running

Roles = Mapping[str, Sequence[object]]
"""A call's sides, under "subject", "reference" or "check"."""


def compare(
    subject: SideLike | Sequence[SideLike],
    reference: SideLike | None = None,
    *,
    inputs: Inputs | None = None,
    **options: Unpack[CompareKeywords],
) -> Result:
    """Run the subject, or a list of subjects, and the reference on the same inputs.

    A side is an `Adapter`, a callable, a side string or a `Side`. `inputs` is a Hypothesis strategy, `corpus(...)`,
    `cases(...)`, a mapping of id to input or any other iterable; by default it comes from the subject's type hints.
    `options` are the command line's long flags, with underscores.
    `known` maps conditions to reasons, as in `known={"input < 0": "rounds differently"}`; differences pass where one
    holds. A condition is an expression over `input`, `subject` and `reference`, or a function of those.
    Raises `OracleError` where the run cannot be done.
    """
    __tracebackhide__ = True
    return _run(_sides(subject, reference), inputs, options)


def assert_agree(
    subject: SideLike | Sequence[SideLike],
    reference: SideLike | None = None,
    *,
    inputs: Inputs | None = None,
    **options: Unpack[CompareKeywords],
) -> Result:
    """Like `compare`, but raises `AssertionError` with the findings unless the sides agree."""
    __tracebackhide__ = True
    return _run(_sides(subject, reference), inputs, options, asserting=True)


def check(side: SideLike, *, inputs: Inputs | None = None, **options: Unpack[CheckKeywords]) -> Result:
    """Hold one side to laws, such as `deterministic=True`, `round_trip=json.loads` or `invariant=is_sorted`.

    The side, `inputs` and the other options are as for `compare`. The result has a comparison for each law.
    """
    __tracebackhide__ = True
    return _run({"check": [side]}, inputs, options)


def assert_holds(side: SideLike, *, inputs: Inputs | None = None, **options: Unpack[CheckKeywords]) -> Result:
    """Like `check`, but raises `AssertionError` with the findings unless every law holds."""
    __tracebackhide__ = True
    return _run({"check": [side]}, inputs, options, asserting=True)


def _sides(subject: SideLike | Sequence[SideLike], reference: SideLike | None) -> Roles:
    subjects = subject if isinstance(subject, list | tuple) else [subject]
    if not subjects:
        raise OracleError("the list of subjects is empty", hint="give at least one side to compare")
    return {"subject": subjects, "reference": [] if reference is None else [reference]}


def _run(sides: Roles, inputs: Inputs | None, options: Mapping[str, object], *, asserting: bool = False) -> Result:
    __tracebackhide__ = True
    test = running()
    home = test.root if test else Path.cwd()
    _withdraw({form: options.get(form) for form in names_with(Role.REPORT)})
    if asserting and not test:
        last_run.set_aside(home / last_run.FOLDER)
    if asserting and test and not test.replay:
        last_run.note_pytest_run(test.root, test.run_id)
    try:
        comparisons = plan(_request(sides, inputs, options, test))
        folder = home / last_run.FOLDER / (last_run.folder_name(test.next_call()) if test else "")
        if test and test.replay:
            from oracle.replay import replayed_in_test

            result = replayed_in_test(comparisons, test)
            if result is None:
                return Result(Report(status="hollow", timing=Timing(), comparisons=()))
        else:
            result = _execute(comparisons, folder if asserting else None)
    except OracleError as error:
        raise error.with_traceback(None) from None
    if asserting:
        _assert_agreed(result, home, folder, test)
    return result


def _withdraw(paths: Mapping[str, object]) -> None:
    """Turn the earlier reports at these paths into errors, in case this run does not finish."""
    if named := [(form, os.fspath(path)) for form, path in paths.items() if isinstance(path, str | os.PathLike)]:
        from oracle.report.unfinished import mark_unfinished

        mark_unfinished(named)


def _request(sides: Roles, inputs: Inputs | None, options: Mapping[str, Any], test: Test | None) -> Request:
    records = (Options, Laws) if "check" in sides else (Options,)
    options = dict(options)
    known, profile = options.pop("known", None), options.pop("profile", None)
    if known is not None:
        from oracle.triage.conditions import stated_conditions

        known = stated_conditions(known)
    return Request(
        way="keywords",
        sides={role: list(map(as_side, given)) for role, given in sides.items()},
        values=read_values(options, *records),
        inputs=None if inputs is None else as_source(inputs),
        known=known or (),
        profile=profile or (test and test.profile) or os.environ.get("ORACLE_PROFILE"),
        test=test,
    )


def _execute(comparisons: list[Comparison], folder: Path | None) -> Result:
    paths = {form: path for form in names_with(Role.REPORT) if (path := getattr(comparisons[0].options, form))}
    if paths:
        from oracle.report.formats import check_paths

        _withdraw(paths)
        check_paths(paths)
    result = run_all(comparisons, last=last_run.previous(folder) if folder else None)
    if paths:
        from oracle.report.formats import write_reports

        write_reports(result.record, paths)
    if result.record.interrupted:
        raise KeyboardInterrupt
    return result


def _assert_agreed(result: Result, home: Path, folder: Path, test: Test | None) -> None:
    """Raise AssertionError unless the result is green, and leave its reports in `folder`."""
    __tracebackhide__ = True
    entries = result.comparisons
    if test:
        test.add_known(sum(len(entry.known) for entry in entries))
        if all(entry.status == "skipped" for entry in entries):
            test.skip(entries[0].skipped or "")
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
    saved = last_run.save(result.record, home, folder.name if test else "")
    where = f"report: {os.path.relpath(folder / 'report.html')}" if saved else last_run.NOT_SAVED
    raise AssertionError(f"{str(result).rstrip()}\n{where}")

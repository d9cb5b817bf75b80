"""The gate's verdict on a set of JUnit files, and the lines that explain it."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from glob import glob
from pathlib import Path

from oracle.errors import OracleError
from oracle.report.escape import one_line
from oracle.report.words import duration, plural
from oracle.tools.gate.manifest import is_glob, not_run
from oracle.tools.gate.results import NotJUnit, Results, Test, read
from oracle.tools.gate.stale import stale
from oracle.tools.verdict import Verdict

_SLOWEST = 10
_LISTED = 30


def gate(
    sources: Sequence[str],
    *,
    min_tests: int = 1,
    manifest: Sequence[str] = (),
    budget: float | None = None,
    total_budget: float | None = None,
    enforce_budget: bool = True,
) -> Verdict:
    """Judge the JUnit files, folders and globs in `sources`. `manifest` holds the test files that must have run."""
    files, hollow = _collect(sources)
    tests = [test for file in files for test in file.tests]
    hollow += _empty(files)
    if tests:
        hollow += [*_too_few(tests, min_tests), *stale(files)]
    idle = not_run(manifest, tests)
    hollow += [f"no test ran in {file}, which the manifest lists" for file in idle]

    timed = [(seconds, test.name) for test in tests if test.ran and (seconds := test.seconds) is not None]
    timed.sort(key=lambda pair: -pair[0])
    failed = [f"{test.name}: {test.message}".removesuffix(": ") for test in tests if test.status == "failed"]
    flaky = [f"{test.name} passed only when retried" for test in tests if test.status == "flaky"]
    slow: list[str] = []
    notes: list[str] = []
    if budget is not None:
        slow = [f"{name} took {seconds:g} s, over {budget:g} s" for seconds, name in timed if seconds > budget]
        notes += _untimed(tests)
    if total_budget is not None:
        total = sum(file.seconds or 0.0 for file in files)
        slow += [f"the whole run took {total:g} s, over {total_budget:g} s"] * (total > total_budget)
        unknown = (file.path for file in files if file.seconds is None)
        notes += [f"--total-budget cannot be held to {path}, which gives no plain time" for path in unknown]
    if notes and enforce_budget:
        raise OracleError(one_line(notes[0], 400), hint="have the runner write times such as 1.25, or drop the budget")
    if slow and not enforce_budget:
        notes.append("CI is set, so the budget only reports")

    status, exit_code = "passed", 0
    if failed or (slow and enforce_budget):
        status, exit_code = "failed", 1
    elif hollow:
        status, exit_code = "hollow", 3
    lines = [f"{duration(seconds):>12}  {name}" for seconds, name in timed[:_SLOWEST]]
    lines = ["slowest:", *lines] if lines else []
    for label, texts in {
        "flaky": flaky,
        "over budget": slow,
        "note": notes,
        "failure": failed,
        "error": hollow,
        "hint": list(_misnamed(tests)) if idle and idle == not_run(manifest, ()) else [],
    }.items():
        lines += [f"{label}: {text}" for text in texts[:_LISTED]]
        if len(texts) > _LISTED:
            lines.append(f"{label}: and {len(texts) - _LISTED:,} more")
    lines.append(f"{status}: {_tally(tests, len(files), len(slow))}")
    return Verdict(exit_code, [one_line(line, 400) for line in lines])


def _collect(sources: Sequence[str]) -> tuple[list[Results], list[str]]:
    """Each file's results, once however often it is named, and a line for each source that gave none."""
    files: dict[str, Results] = {}
    missing = [] if sources else ["no JUnit file was named"]
    for source in sources:
        paths = sorted(glob(source, recursive=True)) if is_glob(source) else [source]
        if not paths:
            missing.append(f"no file matches {source}")
        for path in paths:
            if not os.path.exists(path):
                missing.append(f"{path} is missing; did the tests run, and write JUnit XML there?")
                continue
            found = list(_folder(Path(path))) if os.path.isdir(path) else [read(Path(path))]
            if not found:
                missing.append(f"{path} holds no JUnit XML")
            files.update((os.path.realpath(results.path), results) for results in found)
    return list(files.values()), missing


def _folder(folder: Path) -> Iterator[Results]:
    for path in sorted(folder.rglob("*.xml")):
        with suppress(NotJUnit):  # Maven keeps summaries of other kinds beside the results.
            if not path.is_dir():
                yield read(path)


def _empty(files: list[Results]) -> Iterator[str]:
    # Some Surefire releases write a file with no tests for a class whose tests are all in nested classes.
    filled = [file.suite for file in files if file.tests]
    for file in files:
        if not file.tests and not any(suite.startswith(f"{file.suite}$") for suite in filled):
            yield f"{file.path} holds no test cases"
        if any(test.status == "unfinished" for test in file.tests):
            yield f"{file.path} is from a run that was stopped in the middle of a test or a fixture"
        yield from (f"{test.name.removeprefix('test.')} ran no test" for test in file.tests if test.status == "empty")


def _too_few(tests: list[Test], min_tests: int) -> Iterator[str]:
    ran = sum(test.ran for test in tests)
    if all(test.status == "skipped" for test in tests):
        yield f"every test was skipped ({len(tests):,})"
    elif ran < min_tests:
        yield f"{plural(ran, 'test')} ran, and --min-tests is {min_tests:,}"


def _misnamed(tests: list[Test]) -> Iterator[str]:
    """Some runners name a test's package, or only its title, and never its file."""
    if place := next((test.places[0] for test in tests if test.ran and test.places), None):
        yield f"no test is in any file of the manifest; the XML places the first in {place!r}"


def _untimed(tests: list[Test]) -> Iterator[str]:
    """A test with no time has not kept to the budget: it was never held to it."""
    untimed = [test for test in tests if test.status in ("passed", "flaky") and test.seconds is None]
    if not untimed:
        return
    first = untimed[0]
    cause = f"the time {first.time!r}, which is no plain number of seconds" if first.time else "no time"
    yield f"--budget cannot be held to {plural(len(untimed), 'test')}: {first.name} has {cause}"


def _tally(tests: list[Test], files: int, slow: int) -> str:
    counts = Counter(test.status for test in tests)
    parts = [f"{counts[status]:,} {status}" for status in ("passed", "flaky", "failed") if counts[status]]
    text = f"{plural(sum(test.ran for test in tests), 'test')} ran" + (f" ({', '.join(parts)})" if parts else "")
    asides = [f", {count:,} {name}" for name, count in (("skipped", counts["skipped"]), ("over budget", slow)) if count]
    return f"{text}{''.join(asides)}; {plural(files, 'file')} read"

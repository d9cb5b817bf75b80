"""Sorts the new tests by what they did on the other source and on today's."""

from collections import defaultdict
from collections.abc import Iterator

from oracle.report.escape import one_line
from oracle.report.words import plural
from oracle.tools.gate.results import Test
from oracle.tools.red_first.suite import NOT_IMPORTED, PLACEHOLDER, Ran
from oracle.tools.verdict import Verdict

_WHOLE = "the test command"
_LISTED = 30
_HEADINGS = {
    "red": "fail {there} and pass here",
    "unimported": "could not be imported {there}, which shows nothing about behaviour",
    "absent": "did not run {there}",
    "old": "are not new, and failed {there} already",
    "green": "pass {there} too",
    "broken": "fail here",
}


def failure(code: int, message: str, hint: str, ran: Ran | None = None) -> Verdict:
    """A failing verdict, with the end of what `ran` printed above the message."""
    printed = [f"  | {one_line(line)}" for line in ran.tail] if ran and ran.output else []
    return Verdict(code, [*printed, f"error: {message}", f"  hint: {hint}"])


def judge(here: Ran, there: Ran, before: Ran | None, place: str) -> Verdict:
    """`before` is the revision under its own tests, which tells the new ones from the old. `place` names `there`."""
    if here.tests is None:
        return _by_exit_status(here, there, place)
    if not any(test.ran for test in here.tests.values()):
        return failure(3, "the command ran no test on today's source", "check that it selects the new tests", here)
    groups: dict[str, list[str]] = defaultdict(list)
    for name, test in here.tests.items():
        then, earlier = (there.tests or {}).get(name), (before.tests or {}).get(name) if before else None
        if group := _group(test, then, earlier, there):
            why = test.message if group == "broken" else then.message if then else ""
            groups[group].append(one_line(f"  {name}" + f": {why}" * bool(why), 200))
    if before is None and groups["red"]:
        groups["green"].clear()  # with a patch, that is the rest of the suite
    lines = [line for group in _HEADINGS for line in _section(_HEADINGS[group].format(there=place), groups[group])]
    if groups["broken"] or here.status:
        end = failure(1, "the tests fail on today's source", "make them pass first", None if groups["broken"] else here)
    elif groups["red"]:
        end = Verdict(0, [f"red first: {plural(len(groups['red']), 'test')} failed {place} and passed here"])
    else:
        hint = "a test of a fix must fail without it; check that the other source really has the bug"
        if groups["unimported"]:
            hint = "test the behaviour through names that exist there, or put the bug back with --patch"
        if there.status is None:
            hint = f"the tests ran out of time {place}; give each a time limit of its own, or raise --timeout"
        end = failure(1, f"no new test fails {place} and passes here", hint, None if there.tests else there)
    return Verdict(end.exit_code, lines + end.lines)


def _group(here: Test, there: Test | None, earlier: Test | None, run: Ran) -> str | None:
    if here.status == "failed":
        return "broken"
    if here.status != "passed":
        return None
    if there is None or not there.ran:
        messages = [test.message for test in run.tests.values()] if run.tests else [run.output]
        return "unimported" if there is None and any(map(NOT_IMPORTED.search, messages)) else "absent"
    if there.status != "failed":
        return None if earlier else "green"
    if NOT_IMPORTED.search(there.message):
        return "unimported"
    return "old" if earlier and earlier.status == "failed" else "red"


def _section(heading: str, lines: list[str]) -> Iterator[str]:
    if lines:
        yield f"{heading} ({len(lines):,}):"
        yield from lines[:_LISTED]
    if len(lines) > _LISTED:
        yield f"  ... and {len(lines) - _LISTED:,} more"


def _by_exit_status(here: Ran, there: Ran, place: str) -> Verdict:
    advice = f"for a verdict on each test, have the command write JUnit XML to {PLACEHOLDER}, or name it with --junit"
    if here.status != 0:
        return failure(1, f"{_WHOLE} fails on today's source", "it runs in a copy, without ignored folders", here)
    if there.status is None:
        return failure(1, f"{_WHOLE} ran out of time {place}", "raise --timeout", there)
    if there.status == 0:
        return failure(1, f"{_WHOLE} passes {place} too", "a test of a fix must fail without it")
    if there.status in (126, 127) or NOT_IMPORTED.search(there.output):
        return failure(1, f"the tests {_HEADINGS['unimported'].format(there=place)}", advice, there)
    printed = [f"  | {one_line(line)}" for line in there.tail]
    return Verdict(0, [*printed, f"note: {advice}", f"red first: {_WHOLE} failed {place} and passed here"])

"""Reading the test cases out of JUnit XML. The format has no standard, so this follows what runners write.

Test cases are counted, not the totals in the header, though a header that counts failures where no test shows one is a
failure. So is a <failure> or <error> directly in a suite. A pytest test with some subtests skipped and others passed
has passed, as has one with Surefire's or Gradle's <flakyFailure>, which is listed as flaky. Surefire's file with no
tests is not empty where the class's nested classes have files with tests. A test class that ends Surefire's JVM leaves
no trace, nor does a file that Jest cannot load, unless JEST_JUNIT_REPORT_TEST_SUITE_ERRORS is true.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal
from xml.etree.ElementTree import Element, ParseError, iterparse

from attrs import evolve, frozen

from oracle.errors import OracleError
from oracle.tools.gate import STOPPED, SUBTESTS_PASSED

Status = Literal["passed", "flaky", "failed", "skipped", "unfinished", "empty"]

_SUITES = ("testsuites", "testsuite")
# GUT, CTest and GoogleTest say in an attribute what others say in a child element.
_FAILED = {"fail", "failed", "failure", "error"}
_SKIPPED = {"skip", "skipped", "pending", "notrun", "disabled", "ignored", "suppressed", "untested"}
_SCRIPT = re.compile(r"(?:/.*|\S+)\.[cm]?[jt]sx?")


class NotJUnit(OracleError):
    """Well-formed XML of another kind."""


@frozen
class Test:
    """One test case, and what became of it."""

    name: str
    status: Status
    time: str = ""
    message: str = ""
    places: tuple[str, ...] = ()
    """The names that may tell which file the test is in, the most exact first."""

    @property
    def ran(self) -> bool:
        return self.status in ("passed", "flaky", "failed")

    @property
    def seconds(self) -> float | None:
        return _seconds(self.time)


@frozen
class Results:
    """One file's tests, and the name of its outermost suite."""

    path: Path
    suite: str
    tests: list[Test]
    seconds: float | None = 0.0
    """How long the whole run took. None where the file does not say."""


def read(path: Path) -> Results:
    """The tests in one JUnit XML file."""
    try:
        # A runner that was killed before it wrote anything leaves a blank file: hollow, and not damaged.
        with path.open("rb") as file:
            start = file.peek()
            if not start.removeprefix(b"\xef\xbb\xbf").strip() and len(start) >= path.stat().st_size:
                return Results(path, "", [])
            return _results(path, iterparse(file, ("start", "end", "comment")))
    except OSError as error:
        raise OracleError(f"cannot read {path}: {error.strerror}", hint="check the file's permissions") from None
    except (ParseError, ValueError, LookupError) as error:
        hint = "a runner that was killed leaves half a file; run the tests again"
        raise OracleError(f"{path} is not well-formed XML: {error}", hint=hint) from None


def _results(path: Path, events: Iterator[tuple[str, Element]]) -> Results:
    root = next(element for event, element in events if event == "start")
    if _tag(root) == "failsafe-summary" and (death := _death_of_a_fork(root, events)):
        return Results(path, "", [Test(str(path), "failed", message=death)])
    if _tag(root) not in _SUITES:
        message = f"{path} is not JUnit XML: it starts with <{_tag(root)}>, not <testsuites> or <testsuite>"
        raise NotJUnit(message, hint="ask the runner for JUnit XML, as with pytest --junitxml FILE")
    tests: list[Test] = []
    parents, firsts, claims = [root], [0], _claims_failures(root)
    for event, element in events:
        if event == "comment":
            # Node writes a `describe` with no tests as a test that passed. Only its closing comments tell them apart.
            if element.text == " pass 0 ":
                tests = [evolve(test, status="skipped") if test.status == "passed" else test for test in tests]
            continue
        if event == "start":
            parents.append(element)
            firsts.append(len(tests))
            continue
        tag, first = _tag(parents.pop()), firsts.pop()
        if tag == "testcase":
            tests.append(_test(element, parents[-1]))
        elif tag in ("failure", "error") and _tag(parents[-1]) in _SUITES:
            tests.append(Test(parents[-1].get("name", str(path)), "failed", message=_message(element)))
        elif tag == "property" and element.get("name") == STOPPED:
            tests.append(Test("", "unfinished"))
        elif tag in _SUITES:
            # Node's header counts a todo that failed.
            claims = claims or (_claims_failures(element) and not any(test.message for test in tests[first:]))
            # Surefire's suite is the root, and its header can count too few.
            if element is not root and not any(_tag(child) in _SUITES for child in element):
                tests[first:] = _without_todos(tests[first:], element.get("tests", ""))
        if tag in ("testcase", "system-out", "system-err"):
            element[:], element.text = [], None  # Captured output can run to gigabytes.
    # A header is never believed in a suite's favour, but it is against it. Surefire's counts the retries that passed.
    if claims and not any(test.status in ("failed", "flaky") for test in tests):
        tests.append(Test(str(path), "failed", message="its header counts failures that no test case shows"))
    return Results(path, root.get("name", ""), tests, _whole_time(root))


def _death_of_a_fork(summary: Element, events: Iterator[tuple[str, Element]]) -> str:
    """A JVM that dies writes no results for its class, and Maven Failsafe says so only in its summary."""
    messages = [each.text for event, each in events if event == "end" and _tag(each) == "failureMessage"]
    message = "".join(filter(None, messages)).strip().partition("\n")[0]
    return message or "a forked JVM timed out" * (summary.get("timeout") == "true")


def _without_todos(tests: list[Test], counted: str) -> Iterator[Test]:
    """jest-junit writes a `test.todo` as a test that passed in no time, but leaves it out of the suite's count."""
    todos = len(tests) - int(counted) if counted.isdecimal() else 0
    for test in tests:
        todo = todos > 0 and (test.status, test.time) == ("passed", "0")
        todos -= todo
        yield evolve(test, status="skipped") if todo else test


def _test(case: Element, suite: Element) -> Test:
    children = {_tag(child): child for child in reversed(case)}
    said = {case.get(attribute, "").lower() for attribute in ("status", "result")}
    failure = children.get("failure", children.get("error"))
    name, owner = case.get("name", ""), case.get("classname", "")
    status: Status = "passed"
    properties = {each.get("name") for each in children.get("properties", ())}
    if "skipped" in children and children["skipped"].get("type") == "todo":
        status = "skipped"  # Node runs a todo, and lets it fail.
    elif failure is not None or said & _FAILED:
        status = "failed"
    elif ("skipped" in children and SUBTESTS_PASSED not in properties) or said & _SKIPPED:
        status = "skipped"
    elif owner == "test" and _tag(suite) == "testsuites" and _is_test_file(name, case.get("file")):
        status = "empty"  # Node writes a file that reported no tests as one test that passed.
    elif not name and not owner:
        status = "unfinished"  # What pytest writes for the test that Ctrl-C or pytest.exit() cut short.
    elif children.keys() & {"flakyFailure", "flakyError"}:
        status = "flaky"
    places = (case.get("file"), suite.get("file"), suite.get("filepath"), owner or name, suite.get("name"))
    return Test(
        name=f"{owner}.{name}" if owner and name and owner != name else name or owner,
        status=status,
        time=case.get("time", ""),
        message="" if failure is None else _message(failure),
        places=tuple(filter(None, places)),
    )


def _is_test_file(name: str, file: str | None) -> bool:
    """Whether Node's name for a test is its file's path. Releases that write no `file` give the absolute path."""
    if file:
        return f"/{file}".endswith(f"/{name.lstrip('/')}")
    return bool(_SCRIPT.fullmatch(name)) and (name.startswith("/") or os.path.isfile(name))


def _seconds(time: str) -> float | None:
    """None where the runner gave no time, or one such as 1,234 that has two readings."""
    text = time.strip()
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+\.\d*", text):
        text = text.replace(",", "")
    elif not re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        text = text.replace(",", ".")
    return float(text) if re.fullmatch(r"(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?", text) else None


def _whole_time(element: Element) -> float | None:
    """The time that the runner gives for the outermost suites that have one, or else the sum of the tests'."""
    if (seconds := _seconds(element.get("time", ""))) is not None or _tag(element) not in _SUITES:
        return seconds
    parts = [_whole_time(child) for child in element if _tag(child) in (*_SUITES, "testcase")]
    return None if None in parts else sum(filter(None, parts))


def _claims_failures(suite: Element) -> bool:
    return any(re.match(r"\s*0*[1-9]", suite.get(attribute, "")) for attribute in ("failures", "errors"))


def _message(failure: Element) -> str:
    message = failure.get("message", "").strip()
    # GUT's and go-junit-report's attribute always says "failed", and the reason is in the text.
    if message.lower() in ("", "failed"):
        message = (failure.text or "").strip() or message
    return message.partition("\n")[0]


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]

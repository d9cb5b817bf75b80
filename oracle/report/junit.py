"""JUnit XML: a suite for each comparison, with a test for its verdict and one for each finding."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from oracle.core.results import ComparisonResult, Report
from oracle.report import terminal, words
from oracle.report.escape import one_line
from oracle.report.terminal import Line, text_of

# CI servers choke on huge files. The verdict's own test fails for the findings past these.
_FINDINGS = 1000
_TAGS = {"disagree": "failure", "hollow": "failure", "error": "error", "interrupted": "error", "skipped": "skipped"}


def render(report: Report) -> str:
    root = Element("testsuites", name="oracle")
    for comparison in report.comparisons:
        _suite(root, comparison, report)
    verdict = words.verdict(report)
    statuses = {words.status_of(comparison, report) for comparison in report.comparisons}
    problems = list(terminal.run_problems(report))
    if problems or (verdict in _TAGS and verdict not in statuses):
        # Without this test, a run that was stopped or skipped throughout would read as green.
        suite = SubElement(root, "testsuite", name="oracle")
        _test(suite, "the run is complete", verdict, words.headline(report), problems)
    for element in (root, *root):
        for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
            element.set(attribute, str(sum(1 for _ in element.iter(tag))))
    for suite in root:
        suite.set("skipped", str(sum(1 for _ in suite.iter("skipped"))))
    root.set("time", f"{report.timing.seconds or 0:.3f}")
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _suite(root: Element, comparison: ComparisonResult, report: Report) -> None:
    seconds = f"{words.timing(comparison, report).seconds or 0:.3f}"
    suite = SubElement(root, "testsuite", name=one_line(comparison.name, 200), time=seconds)
    SubElement(SubElement(suite, "properties"), "property", name="seed", value=str(comparison.seed))
    status = words.status_of(comparison, report)
    summary = terminal.summary(comparison, report)
    problems = list(terminal.problems(comparison))
    message = text_of(problems[:1] if problems and status != "disagree" else [summary])
    body = [*terminal.remarks(comparison, report), *problems, summary]
    _test(suite, "the sides agree", status, message, body).set("time", seconds)
    for prefix, status, findings in (
        ("", "disagree", comparison.findings),
        ("known ", "agree", comparison.known),
    ):
        for finding in findings[:_FINDINGS]:
            heading = terminal.heading(finding)
            # No count in the name: CI servers follow a test from run to run by it.
            name = one_line(f"{prefix}[{finding.id}] {finding.title}", 200)
            _test(suite, name, status, text_of([heading]), [heading, *terminal.details(finding)])


def _test(suite: Element, name: str, status: str, message: str, body: Iterable[Line]) -> Element:
    test = SubElement(suite, "testcase", classname=suite.attrib["name"], name=name, time="0")
    if status == "agree":
        SubElement(test, "system-out").text = text_of(body)
    elif status == "skipped":
        SubElement(test, "skipped", message=message).text = text_of(body)
    else:
        SubElement(test, _TAGS[status], type=status, message=message).text = text_of(body)
    return test

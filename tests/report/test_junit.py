from xml.etree.ElementTree import fromstring

import pytest

from tests.report.samples import HOSTILE, NOT_GREEN, PARTLY_SKIPPED, comparison, finding, full, render, report


def parsed(run):
    return fromstring(render(run, "junit").encode())


def results(run):
    return [(case.get("name"), case[0].tag) for case in parsed(run).iter("testcase")]


def test_each_finding_fails_a_test_and_a_known_one_passes():
    assert results(report(comparison(finding(title="a"), known=[finding(1, title="b")]))) == [
        ("the sides agree", "failure"),
        ("[3fa9c1d2] a", "failure"),
        ("known [3fa9c1d3] b", "system-out"),
    ]


def test_a_skipped_comparison_is_a_skipped_test():
    assert [result for _, result in results(PARTLY_SKIPPED)] == ["system-out", "skipped"]


@pytest.mark.parametrize("name", NOT_GREEN)
def test_a_run_that_is_not_green_fails_in_both_header_and_body(name):
    root = parsed(NOT_GREEN[name])
    red = [result for _, result in results(NOT_GREEN[name]) if result in ("failure", "error")]
    assert len(red) == int(root.get("failures")) + int(root.get("errors")) > 0


def test_untrusted_text_stays_text():
    root = parsed(full(HOSTILE))
    assert root.find(".//img") is None
    assert r"<img src=x onerror=alert(1)></script>\x00\x1b[31m\ud800\u202e]]>" in root.find(".//failure").text


def test_characters_that_xml_forbids_are_spelled_out():
    assert parsed(full("\ufffe\uffff\x0b"))[0].get("name") == r"\ufffe\uffff\x0b"

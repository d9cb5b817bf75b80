"""A finding says what happened."""

import itertools
import random
import time

import pytest

from oracle import compare
from oracle.triage.rerun import Rerunner

pytestmark = pytest.mark.integration


def titles(result):
    return {finding.title for finding in result.findings}


@pytest.mark.parametrize("items", [["x"], ["x", "y", "c"]])
def test_items_that_changed_are_not_called_added_where_order_does_not_count(items):
    result = compare(lambda _: items, lambda _: ["a", "b", "c"], inputs=[1], unordered=["root"])
    assert titles(result) == {"returns other items than the reference"}


def test_an_item_that_was_only_added_is_called_so():
    assert titles(compare(lambda _: [2, 1], lambda _: [1], inputs=[1], unordered=["root"])) == {"adds an item"}


@pytest.mark.parametrize("attempt", range(8))
def test_a_side_that_is_right_half_the_time_is_called_flaky(attempt):
    result = compare(lambda _: random.SystemRandom().random() < 0.5, lambda _: True, inputs=range(40))
    assert [finding.kind for finding in result.findings] == ["flaky"]


def test_a_busy_machine_does_not_cut_short_the_reruns_that_tell_a_flaky_side(monkeypatch):
    warm, calls = Rerunner.warm, itertools.count()

    def stalled_once(self, cases, *deadline):
        if cases:
            monkeypatch.setattr(Rerunner, "warm", warm)
            time.sleep(1.1)
        return warm(self, cases, *deadline)

    monkeypatch.setattr(Rerunner, "warm", stalled_once)
    result = compare(lambda _: next(calls) % 9 == 8, lambda _: True, inputs=[1], in_process=True, no_shrink=True)
    assert [finding.kind for finding in result.findings] == ["flaky"]


def test_a_clock_is_flaky_and_no_tolerance_is_offered():
    result = compare(lambda _: {"at": time.time()}, lambda _: {"at": time.time()}, inputs=range(3))
    assert titles(result) == {"is flaky: it differs from itself at root['at']"}
    assert "-tol" not in str(result)


def test_an_argument_that_a_side_left_alone_is_shown_as_it_was():
    [finding] = compare(lambda xs: xs.reverse(), lambda xs: None, inputs=[[1, 2]], no_shrink=True).findings
    [difference] = finding.example.differences
    assert (difference.subject, difference.reference) == ("[2, 1]", "[1, 2]")


@pytest.mark.parametrize(
    ("ours", "theirs", "title"),
    [
        ("the quick brown fox", "the quick brown fix", "returns text with 'fox' where the reference has 'fix'"),
        ("x" * 40, "x" * 40 + "\n", "returns text without '\\n' at its end"),
        (b"-" + b"x" * 40, b"x" * 40, "returns bytes with an extra b'-' at their start"),
        (0.0, 1 / 7, "returns 0.0 where the reference returns 0.14285714285714285"),
        ([[1, 2]], [[1], [3]], "adds an item at root[*], and leaves out an item"),
        ({"a": 1}, {"b": 1}, "adds root['a'], and leaves out root['b']"),
    ],
)
def test_a_title_says_what_differs(ours, theirs, title):
    assert titles(compare(lambda _: ours, lambda _: theirs, inputs=[1], no_shrink=True, in_process=True)) == {title}

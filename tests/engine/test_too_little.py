"""Runs that compared too little to be green."""

import time

import pytest
from hypothesis import strategies as st

from oracle import Unsupported, compare

pytestmark = pytest.mark.integration


def same(n):
    return n


def checks(result):
    return [reason.check for reason in result.comparisons[0].hollow]


def supports_below(limit):
    def side(n):
        if n >= limit:
            raise Unsupported("too new")
        return n

    return side


def test_more_than_half_unsupported_is_hollow():
    assert compare(supports_below(50), same, inputs=range(100))
    result = compare(supports_below(49), same, inputs=range(100))
    assert checks(result) == ["unsupported"]
    assert "51 of 100 cases" in str(result)


def test_the_user_may_allow_more_unsupported_cases():
    assert compare(supports_below(10), same, inputs=range(100), max_unsupported=90)


def slow(n):
    time.sleep(0.01)
    return n


@pytest.mark.parametrize("inputs", [range(2000), st.integers()], ids=["given", "generated"])
def test_a_run_that_time_cut_to_under_half_is_hollow_and_gives_the_total(inputs):
    result = compare(
        slow, same, inputs=inputs, max_examples=2000 if isinstance(inputs, st.SearchStrategy) else None, max_time=0.1
    )
    assert "max-time" in checks(result)
    assert "of 2,000 cases" in str(result)


def test_min_cases_says_how_many_are_enough_when_time_runs_out():
    assert compare(slow, same, inputs=range(2000), max_time=2, min_cases=2)


@pytest.mark.parametrize(
    "rule", [{"ignore": ["root[*]"]}, {"ignore": ["root['a']['b']"]}, {"normalize": lambda output: {}}]
)
@pytest.mark.parametrize("inputs", [[1], [1, 2, 3]])
def test_a_rule_that_empties_every_value_is_hollow(rule, inputs):
    result = compare(lambda n: {"a": {"b": 0}}, lambda n: {"a": {"b": n}}, inputs=inputs, **rule)
    assert checks(result) == ["rules"]


def test_a_rule_that_leaves_a_part_is_not_hollow():
    assert compare(lambda n: {"a": 0, "b": 0}, lambda n: {"a": n, "b": 0}, inputs=[1], ignore=["root['a']"])


def test_a_changed_argument_is_something_left():
    assert compare(lambda xs: xs.sort() or 1, lambda xs: xs.sort() or 2, inputs=[[2, 1], [4, 3]], ignore=["root"])


@pytest.mark.parametrize("rule", [{"abs_tol": 1e9}, {"normalize": lambda output: type(output).__name__}])
def test_a_rule_that_lets_a_constant_pass_for_the_reference_is_hollow(rule):
    assert checks(compare(lambda n: 0.0, float, inputs=[1, 2, 3], **rule)) == ["rules"]

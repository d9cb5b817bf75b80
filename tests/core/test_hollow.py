import pytest

from oracle.core.hollow import Evidence, Floors
from oracle.core.outcomes import Kind
from oracle.core.rules import Rules
from tests.core.helpers import returned
from tests.core.test_verdict import exited, failed, rejected


def reasons(outcomes, *, generated=False, floors=None, parsed=False, **rules):
    evidence = Evidence(Rules(**rules), parsed=parsed)
    for outcome in outcomes:
        evidence.cases += 1
        if outcome.blob is None or (outcome.kind is Kind.REJECTED and evidence.blank(outcome)):
            evidence.see_error(outcome, agreed=True)
        else:
            evidence.see_value(outcome, generated=generated)
    return list(evidence.reasons(floors or Floors()))


def checks(*args, **kwargs):
    return [reason.check for reason in reasons(*args, **kwargs)]


def values(*items):
    return [returned(item) for item in items]


def test_no_cases_are_hollow_whatever_the_floor():
    assert checks([], floors=Floors(min_cases=0)) == ["min-cases"]


def test_the_floor_of_cases_is_inclusive():
    assert checks(values(1, 2), floors=Floors(min_cases=3)) == ["min-cases"]
    assert checks(values(1, 2), floors=Floors(min_cases=2)) == []


def test_the_floor_of_values_is_inclusive():
    assert checks(values(*range(5)) + [rejected()] * 95) == []
    assert checks(values(*range(4)) + [rejected()] * 96) == ["min-values"]
    assert checks([rejected()], floors=Floors(min_values=0)) == []


@pytest.mark.parametrize(
    ("message", "fix"),
    [
        ("Expected str object, not 'bytes'", "--read text"),
        ("missing 1 required positional argument", "try --unpack"),
        ("no", "type"),
    ],
)
def test_the_commonest_error_is_named_with_its_likely_fix(message, fix):
    [reason] = reasons([rejected(), *[failed("TypeError", message=message)] * 2])
    assert reason.commonest == f"TypeError: {message}"
    assert fix in reason.hint


def test_nothing_but_none_or_empty_output_is_hollow():
    assert checks(values(None, b"")) == ["no-output"]
    assert checks(values("", []), parsed=True) == ["no-output"]
    assert checks(values("", [])) == checks(values(None, 0)) == []


def test_a_changed_argument_is_output():
    assert checks([returned(None, argument=returned([n]).blob) for n in (1, 2)]) == []


def test_sorting_inputs_into_accepted_and_refused_is_an_answer():
    assert checks(values(None) * 95 + [rejected()] * 5) == []
    assert checks(values(None) * 96 + [rejected()] * 4) == ["no-output"]


def test_twenty_generated_cases_with_one_value_are_hollow():
    assert checks(values(False) * 20, generated=True) == ["one-value"]
    assert checks(values(False) * 19, generated=True) == []
    assert checks(values(False) * 20 + values(True), generated=True) == []
    assert checks(values(False) * 20) == []
    assert checks(values(False) * 20, generated=True, floors=Floors(varied=False)) == []


def test_commands_that_refuse_everything_alike_are_hollow():
    assert checks([exited(2, b"")] * 3) == ["min-values"]
    assert checks([exited(2, b"usage: tool FILE")] * 3) == ["one-value"]
    assert checks([exited(1, b"E501"), exited(1, b"E302")]) == []


def test_rules_that_make_every_output_one_value_are_hollow():
    assert checks(values({"v": 1}, {"v": 2}), ignore=("root['v']",)) == ["rules"]
    assert checks(values(1.0, 2.0), abs_tol=1e9) == ["rules"]
    assert checks(values(1), ignore=("root",)) == ["rules"]
    assert checks([returned("x", raw=b"1"), returned("x", raw=b"2")]) == ["rules"]
    assert checks(values({"v": 1, "t": 1}, {"v": 2, "t": 2}), ignore=("root['t']",)) == []


def test_twenty_given_inputs_with_the_same_bytes_for_an_answer_are_hollow():
    [reason] = reasons(values(*[b"usage: tool FILE"] * 20))
    assert (reason.check, "{}" in reason.hint) == ("one-value", True)
    assert checks(values(*[b"usage"] * 19)) == checks(values(*[True] * 20)) == []
    assert checks(values(*[b"ok"] * 20), floors=Floors(min_values=0)) == []

import pytest
from attrs import evolve

from oracle.core.outcomes import Kind, Outcome
from oracle.core.rules import Rules
from oracle.core.verdict import gave_values, judge
from tests.core.helpers import returned


def rejected(error="ValueError", message="bad", **fields):
    return Outcome(Kind.REJECTED, error=error, message=message, **fields)


def failed(error="KeyError", **fields):
    return Outcome(Kind.FAILED, error=error, **fields)


def exited(status, output, part="stdout"):
    return rejected(f"exit {status}", blob=returned({part: output}).blob, answers_in=part, library=True)


def standing(a, b, **rules):
    assert judge(a, b, Rules(**rules)).standing == judge(b, a, Rules(**rules)).standing
    return judge(a, b, Rules(**rules)).standing


CRASHED, TIMED_OUT, UNSUPPORTED = map(Outcome, ("crashed", "timed out", "unsupported"))


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        (returned(1), returned(1), "agreed"),
        (returned(1), returned(2), "disagreed"),
        (returned(None), rejected(), "disagreed"),
        (returned(None), failed(), "disagreed"),
        (rejected("E"), failed("E"), "disagreed"),
        (failed(), failed(message="other"), "both_raised"),
        (failed(library=True), failed("TypeError", library=True), "disagreed"),
        (CRASHED, CRASHED, "disagreed"),
        (TIMED_OUT, TIMED_OUT, "disagreed"),
        (CRASHED, UNSUPPORTED, "disagreed"),
        (returned(1), UNSUPPORTED, "unsupported"),
        (exited(1, b"E501"), exited(1, b"E501"), "both_raised"),
        (exited(1, b"E501"), exited(1, b"E502"), "disagreed"),
        (exited(1, b""), exited(2, b""), "disagreed"),
        (exited(1, b"x"), exited(400, b"y", "body"), "both_raised"),
        (exited(1, b"x"), rejected(), "both_raised"),
    ],
)
def test_the_table_of_outcomes(a, b, expected):
    assert standing(a, b) == expected


@pytest.mark.parametrize(
    ("other", "agreeing"),
    [
        (rejected(), {"auto", "kind", "type", "message"}),
        (rejected(message="worse"), {"auto", "kind", "type"}),
        (rejected("JSONDecodeError", library=True), {"auto", "kind"}),
        (rejected("OverflowError"), {"kind"}),
    ],
)
def test_how_alike_two_rejections_must_be(other, agreeing):
    modes = ("auto", "kind", "type", "message")
    assert {mode for mode in modes if standing(rejected(), other, errors=mode) == "both_raised"} == agreeing


def test_no_mode_lets_two_classes_of_failure_agree():
    assert standing(failed(), failed("TypeError"), errors="kind") == "disagreed"


def test_an_address_in_a_message_does_not_count():
    a, b = (rejected(message=f"<Row object at 0x{address}>") for address in ("ffff8a10", "ffff9b20"))
    assert standing(a, b, errors="message") == "both_raised"


def test_a_changed_argument_is_compared():
    sorts, reverses = (returned(None, argument=returned(value).blob) for value in ([1, 2], [2, 1]))
    assert standing(sorts, sorts) == "agreed"
    assert standing(sorts, reverses) == "disagreed"
    assert standing(sorts, returned(None)) == "disagreed"
    assert standing(sorts, returned(None), ignore=("argument",)) == "agreed"
    assert standing(evolve(rejected(), argument=sorts.argument), rejected()) == "disagreed"


def test_a_normalizer_gets_the_credit_where_raw_outputs_differed():
    assert judge(returned(1, raw=b"a"), returned(1, raw=b"b"), Rules()).excused_by == {"normalize"}
    assert judge(returned(1, raw=b"a"), returned(1, raw=b"a"), Rules()).excused_by == set()


def test_only_outputs_that_were_compared_count_as_values():
    assert gave_values(returned(1), returned(2))
    assert gave_values(exited(1, b"x"), exited(1, b"x"))
    assert not gave_values(exited(1, b"x"), rejected())
    assert not gave_values(returned(1), rejected())


def test_a_summary_is_one_short_line():
    assert rejected(message="first\nsecond").summary == "ValueError: first"
    assert len(rejected(message="x" * 999).summary) == len(returned("x" * 999).summary) == 201

"""The exact boundaries of numbers, paths and summaries."""

import math
from decimal import Decimal
from fractions import Fraction

import pytest

from oracle.core.numbers import close, exact, rounding_error
from oracle.core.outcomes import Kind, Outcome, outcome_of
from oracle.core.paths import Pattern, show, without_indexes
from oracle.core.rules import Rules
from oracle.errors import OracleError
from tests.core.helpers import returned


@pytest.mark.parametrize(
    ("a", "b", "tolerance", "expected"),
    [
        (2**60, 2**60 + 2, {"abs_tol": 1}, False),
        (1, 1.5, {"abs_tol": 0.5}, True),
        (1, 1.5, {"abs_tol": 0.25}, False),
        (Decimal(-3), Decimal(-4), {"rel_tol": 0.25}, True),
        (Decimal(-4), Decimal(-3), {"rel_tol": 0.25}, True),
        (Decimal(3), Decimal(4), {"rel_tol": 0.24}, False),
        (Decimal(1), math.inf, {"rel_tol": 0.5}, False),
        (math.inf, math.inf, {"rel_tol": 0.5}, True),
    ],
)
def test_a_tolerance_is_inclusive_and_relative_to_the_larger_number(a, b, tolerance, expected):
    assert close(a, b, **tolerance) is expected


def test_a_decimal_too_large_to_expand_has_no_exact_value():
    assert [exact(Decimal(text)) for text in ("1e10001", "1e-10001", "0e10001")] == [None, None, 0]
    assert exact(Decimal("1e-10000")) == Fraction(1, 10**10000)


@pytest.mark.parametrize(
    ("a", "b", "single", "expected"),
    [
        (-4.0, -4.0 + 2**-40, False, ("--rel-tol", 2**-42)),
        (-4.0 + 2**-40, -4.0, False, ("--rel-tol", 2**-42)),
        (4.0, 4.0 - 2**-20, False, None),
        (4.0, 4.0 - 2**-20, True, ("--rel-tol", 2**-22)),
        (4.0, 3.9, True, None),
        (0.0, 1e-16, False, ("--abs-tol", 1e-16)),
        (0.0, 1e-14, False, None),
        (1e-16, 2e-16, False, None),
        (0.0, -0.0, False, None),
        (1.0, math.inf, False, None),
    ],
)
def test_only_the_last_digits_are_rounding(a, b, single, expected):
    assert rounding_error(a, b, single=single) == expected


def test_a_path_can_stand_for_every_index():
    path = (("start", "root"), ("index", 3), ("key", 3), ("attr", "a"))
    assert show(without_indexes(path)) == "root[*][3].a"


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("a", "it must start with root or $"),
        ("root.a-", "cannot read '-'"),
        ("root[a]", "a is not a quoted key, a number or *"),
    ],
)
def test_a_bad_path_says_what_is_wrong_with_it(text, why):
    with pytest.raises(OracleError) as raised:
        Pattern.parse(text)
    assert raised.value.message == f"bad path {text!r}: {why}"
    assert raised.value.hint.startswith("paths look like")


def test_rules_are_named_as_their_flags():
    assert Rules().names == []
    assert Rules(("root.a",), ("root",), 0.5, 0.25, 2, True).names == [
        "--ignore root.a",
        "--unordered root",
        "--rel-tol 0.5",
        "--abs-tol 0.25",
        "--pixel-tol 2",
        "--loose-types",
    ]


@pytest.mark.parametrize(
    ("outcome", "summary"),
    [
        (Outcome(Kind.FAILED, error="E", message="\nfirst\nsecond"), "E: first"),
        (Outcome(Kind.FAILED, error="E"), "E"),
        (Outcome(Kind.CRASHED, message="m" * 200), "m" * 200),
        (Outcome(Kind.CRASHED, message="m" * 201), "m" * 200 + "…"),
    ],
)
def test_a_summary_is_one_short_line(outcome, summary):
    assert outcome.summary == summary


def test_bare_bytes_are_a_faithful_returned_value():
    outcome = returned([1])
    assert outcome_of(outcome.blob) == outcome_of(outcome) == outcome


def test_kinds_are_spelt_as_in_the_report():
    assert list(Kind) == ["returned", "rejected", "failed", "crashed", "timed out", "unsupported"]

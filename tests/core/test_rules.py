import collections
import math
import threading
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from oracle.core.equality import compare_values
from oracle.core.paths import Pattern
from oracle.core.rules import Rules
from oracle.errors import OracleError
from tests.core.helpers import agree, excuses
from tests.core.test_values import Box, Level, Span, Text


def grey(level):
    return Image.new("L", (2, 2), level)


LOOSE = {"loose_types": True}


@pytest.mark.parametrize(
    ("a", "b", "rules"),
    [
        ({"id": 1, "v": 2}, {"id": 9, "v": 2}, {"ignore": ("root['id']",)}),
        ({"id": 1}, {}, {"ignore": ('root["id"]',)}),
        ({"a]b": 1}, {"a]b": 2}, {"ignore": ("root['a]b']",)}),
        ([{"t": 1}, {"t": 2}], [{"t": 3}, {"t": 4}], {"ignore": ("root[*]['t']",)}),
        ([1, 2], [1], {"ignore": ("root[1]",)}),
        (Box(lock=threading.Lock(), v=1), Box(lock=threading.Lock(), v=1), {"ignore": ("root.lock",)}),
        (Box(a=Box(t=1)), Box(a=Box(t=2)), {"ignore": ("root.*.t",)}),
        (Span(1, 2), Span(1, 3), {"ignore": ("root.end",)}),
        (Span(1, 2), Span(1, 3), {"ignore": ("root[1]",)}),
        ({Text("k"): 1}, {Text("k"): 2}, {"ignore": ("root['k']",)}),
        (pd.DataFrame({"a": [1], "t": [2]}), pd.DataFrame({"a": [1], "t": [3]}), {"ignore": ("root['t']",)}),
        ([1, 2, 2], [2, 1, 2], {"unordered": ("root",)}),
        ([[1, 2], [3]], [[3], [2, 1]], {"unordered": ("root", "root[*]")}),
        (
            [{"k": 1, "t": 1}, {"k": 2, "t": 2}],
            [{"k": 2, "t": 5}, {"k": 1, "t": 6}],
            {"unordered": ("root",), "ignore": ("root[*]['t']",)},
        ),
        (
            [Box(k=1, t=1), Box(k=2, t=2)],
            [Box(k=2, t=5), Box(k=1, t=6)],
            {"unordered": ("root",), "ignore": ("root[*].t",)},
        ),
        (collections.OrderedDict(a=1, b=2), collections.OrderedDict(b=2, a=1), {"unordered": ("root",)}),
        ([1.0, 1.1], [1.2, 1.1], {"unordered": ("root",), "abs_tol": 0.11}),
        ([(1.0, 9.0), (1.01, 5.0)], [(1.0, 5.0), (1.01, 9.0)], {"unordered": ("root",), "abs_tol": 0.05}),
        ({1.0, 2.0}, {1.001, 2.001}, {"rel_tol": 0.01}),
        (100.0, 101.0, {"rel_tol": 0.01}),
        (0.0, 0.5, {"abs_tol": 0.5}),
        (Decimal("1.00"), Decimal("1.25"), {"abs_tol": 0.25}),
        (Fraction(1, 3), Fraction(333, 1000), {"rel_tol": 0.01}),
        (np.array([[1.0]]), np.array([[1.001]]), {"rel_tol": 0.01}),
        (pd.DataFrame({"a": [1.0]}), pd.DataFrame({"a": [1.001]}), {"rel_tol": 0.01}),
        (grey(10), grey(12), {"pixel_tol": 2}),
        (1, 1.0, LOOSE),
        (0.0, -0.0, LOOSE),
        (Decimal("0.50"), Fraction(1, 2), LOOSE),
        (Decimal("1.0"), Decimal("1.00"), LOOSE),
        (Decimal("NaN"), math.nan, LOOSE),
        ([1, (2,)], (True, [2]), LOOSE),
        ({1: "a", (2,): 0}, {1.0: "a", (2.0,): 0}, LOOSE),
        ({1, 2, 3}, {1.0, 2.0, Decimal(3)}, LOOSE),
        ([Level.LOW, Text("a"), Span(1, 2), np.float32(0.5)], [1, "a", [1, 2], 0.5], LOOSE),
        (collections.OrderedDict(a=1), {"a": 1}, LOOSE),
        (np.int8([1]), np.float64([1]), LOOSE),
        (1, 1.001, {"loose_types": True, "rel_tol": 0.01}),
    ],
)
def test_rules_excuse_what_they_name_and_get_the_credit(a, b, rules):
    assert not agree(a, b)
    assert agree(a, b, **rules)
    assert excuses(a, b, **rules) == set(Rules(**rules).names)


@pytest.mark.parametrize(
    ("a", "b", "rules"),
    [
        ({"id": 1, "v": 2}, {"id": 9, "v": 3}, {"ignore": ("root['id']",)}),
        ({"x": {"id": 1}}, {"x": {"id": 2}}, {"ignore": ("root['id']",)}),
        ({"v": 1}, {"v": 2}, {"ignore": ("root.v", "argument")}),
        (Box(v=1), Box(v=2), {"ignore": ("root[*]",)}),
        ({True: 1}, {True: 2}, {"ignore": ("root[1]",)}),
        ([1, 1, 2], [1, 2, 2], {"unordered": ("root",)}),
        ([1, 2], [2, 1, 1], {"unordered": ("root",)}),
        ([[1, 2]], [[2, 1]], {"unordered": ("root",)}),
        ([1, 2], (2, 1), {"unordered": ("root",)}),
        ([1, 2], [2.0, 1], {"unordered": ("root",)}),
        ([1.0, 1.0], [1.0, 2.0], {"unordered": ("root",), "abs_tol": 0.1}),
        (100.0, 102.0, {"rel_tol": 0.01}),
        (100, 101, {"rel_tol": 0.5, "abs_tol": 5}),
        (100, 101, {"rel_tol": 0.5, "loose_types": True}),
        (np.array([100]), np.array([101]), {"abs_tol": 5}),
        (1, 1.0, {"rel_tol": 0.5}),
        (1e300, math.inf, {"rel_tol": 2}),
        (Decimal(1), Decimal("Infinity"), {"rel_tol": 2}),
        (Decimal("1e999999"), Decimal("2e999999"), {"rel_tol": 0.1}),
        (0.0, math.nan, {"abs_tol": 9}),
        ({1.0: 0}, {1.001: 0}, {"abs_tol": 1}),
        (grey(10), grey(13), {"pixel_tol": 2}),
        (Image.new("I", (1, 1), 0), Image.new("I", (1, 1), 256), {"pixel_tol": 2}),
        (2**60 + 1, float(2**60), LOOSE),
        (Decimal("0.1"), 0.1, LOOSE),
        ("1", 1, LOOSE),
        ([1], {1}, LOOSE),
        (None, 0, LOOSE),
        (Text("a"), "b", LOOSE),
        (np.array(["1"]), np.array([1]), LOOSE),
    ],
)
def test_rules_excuse_nothing_else(a, b, rules):
    assert not agree(a, b, **rules)


def test_a_rule_that_changes_nothing_gets_no_credit():
    rules = {"ignore": ("root['t']",), "unordered": ("root['v']",), "rel_tol": 0.1, "loose_types": True}
    assert excuses({"t": 1, "v": [1.0, Text("a")]}, {"v": [1.0, Text("a")], "t": 1}, **rules) == set()


def test_the_largest_rounding_error_is_kept_for_each_tolerance():
    found = compare_values([1.0, 2.0, 3e-16], [1.0 + 2**-40, 2.0 + 2**-50, 0.0])
    assert dict(found.rounding) == {"--rel-tol": pytest.approx(2**-40), "--abs-tol": 3e-16}


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("price", "must start with root"),
        ("root[price]", "not a quoted key"),
        ("root['a'", "cannot read"),
        ("root.", "cannot read"),
    ],
)
def test_a_malformed_path_is_refused_with_the_reason(text, why):
    with pytest.raises(OracleError, match=why):
        Pattern.parse(text)


def test_tolerances_reach_into_long_columns_and_get_their_credit():
    a = [float(n) for n in range(100)]
    b = [1e-3, *(x * (1 + 1e-7) for x in a[1:])]
    assert not agree(a, b, rel_tol=1e-6)
    assert agree(a, b, rel_tol=1e-6, abs_tol=0.01)
    assert excuses(a, b, rel_tol=1e-6, abs_tol=0.01) == {"--rel-tol 1e-06", "--abs-tol 0.01"}
    assert not agree(list(range(100)), [*range(99), 100], abs_tol=5)

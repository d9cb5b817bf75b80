"""Long lists of records are compared by columns. One odd record must never be lost among the like ones."""

from dataclasses import dataclass, make_dataclass
from fractions import Fraction

import pytest

from tests.core.helpers import agree


@dataclass
class Point:
    x: object


class Items(list):
    pass


@pytest.mark.parametrize(
    ("usual", "ours", "theirs"),
    [
        ({"x": 1}, {"x": 1}, {"x": 1, "y": 2}),
        ({"x": 1}, {"x": 1}, {"y": 1}),
        ({"x": 1}, {"x": 1}, {"x": True}),
        ({1: 1}, {1: 1}, {1.0: 1}),
        ([1, 2], [1, 2], (1, 2)),
        ([[1], [2]], [[1], [2]], [[1, 2], []]),
        (Point(1), Point(1), make_dataclass("Other", "x")(1)),
        (Point(1), Point(0.0), Point(-0.0)),
        (Point(1), Point(object()), Point(object())),
        (iter(()), iter([1]), iter([2])),
        (Items([1]), Items([1]), Items([2])),
    ],
)
def test_the_last_of_many_like_records_is_compared_in_full(usual, ours, theirs):
    assert agree([usual] * 20, [usual] * 20)
    assert not agree([*[usual] * 20, ours], [*[usual] * 20, theirs])


def test_a_rule_for_one_record_applies_to_that_one_alone():
    ours, theirs = [{"x": 0}] * 20, [{"x": 0}] * 19 + [{"x": 1}]
    assert agree(ours, theirs, ignore=("root[19]['x']",))
    assert not agree(ours, theirs, ignore=("root[18]['x']",))
    assert agree([[ours]] * 2, [[theirs]] * 2, ignore=("root[*][*][19]",), unordered=("root",))


def test_fractions_in_a_long_list_stay_numbers():
    assert agree([Fraction(1, 3)] * 20, [Fraction(100, 301)] * 20, rel_tol=0.01)


@pytest.mark.parametrize("item", [lambda n: n, lambda n: [n], lambda n: Point(n)])
def test_unordered_counts_how_often_each_item_comes(item):
    ours, same, other = ([*map(item, numbers)] for numbers in ([1, 1, 2], [2, 1, 1], [2, 2, 1]))
    assert agree(ours, same, unordered=("root",))
    assert not agree(ours, other, unordered=("root",))


@pytest.mark.parametrize("key", [str, int, float])
def test_a_wide_dict_in_another_order_is_compared_key_by_key(key):
    ours = {key(n): [n] for n in range(20)}
    theirs = dict(reversed(ours.items()))
    assert agree(ours, theirs)
    assert not agree(ours, theirs | {key(3): [4], key(4): [3]})
    assert not agree(ours, {**theirs, "more": [0]})
    assert agree(ours, theirs | {key(3): [4]}, ignore=("root[*][0]",))
    assert agree(ours, theirs | {key(3): [4]}, ignore=(f"root[{key(3)!r}]",))


def test_a_wide_dict_tells_one_from_true_among_its_keys():
    ours = dict.fromkeys(range(20))
    assert not agree(ours, dict.fromkeys([True, *ours]))


def test_unlike_records_under_a_rule_are_compared_one_by_one():
    ours = [{"at": 0, "x": 0}] * 20 + [{"at": 0, "x": 0, "more": 0}]
    assert agree(ours, [row | {"at": 1} for row in ours], ignore=("root[*]['at']",))
    assert not agree(ours, [row | {"x": 1} for row in ours], ignore=("root[*]['at']",))


def test_sets_within_a_table_tell_true_from_one():
    usual = [{"x": {"a", 0.5}}] * 20
    assert not agree([*usual, {"x": {"a", (1,), 0.5}}], [*usual, {"x": {"a", (True,), 0.5}}])
    assert not agree([*usual, {"x": {"a", 0.0}}], [*usual, {"x": {"a", -0.0}}])


def test_loose_types_takes_no_number_for_nan():
    assert not agree([[float("nan")]] * 20, [[1]] * 20, loose_types=True)

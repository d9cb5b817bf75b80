"""Rows whose order a side leaves partly open."""

import pytest

from oracle.core.rules import Rules
from oracle.core.verdict import judge
from oracle.values.wire import dump_frozen
from tests.core.helpers import returned

FIRST_TWO_TIE = [[(0, 2)]]


def answer(value, **order):
    return returned(value, observed=(("order", dump_frozen(order)),))


def tied(rows, ties=FIRST_TWO_TIE):
    return answer(rows, stated=[True], ties=ties, settled=[*sorted(rows[:2]), *rows[2:]])


def agree(a, b, **rules):
    return not judge(a, b, Rules(**rules)).disagreed


def test_rows_that_tie_may_come_in_any_order():
    assert agree(tied([[1], [2], [3]]), tied([[2], [1], [3]]))


def test_a_row_that_does_not_tie_must_keep_its_place():
    assert not agree(tied([[1], [2], [3]]), tied([[1], [3], [2]]))


def test_a_tie_that_only_one_side_has_excuses_nothing():
    assert not agree(tied([[1], [2], [3]]), tied([[2], [1], [3]], ties=[[(0, 3)]]))


def test_ordered_rows_differ_from_the_same_rows_without_an_order():
    assert not agree(answer([[1]], stated=[True]), answer([[1]], stated=[False]))


@pytest.mark.parametrize(("stated", "agrees"), [(False, True), (True, False)])
@pytest.mark.parametrize("shape", [list, lambda rows: {"rows": rows}], ids=["bare", "beside names"])
def test_rows_that_a_tolerance_sorts_differently_are_matched_only_where_they_have_no_order(shape, stated, agrees):
    ours, theirs = shape([[1.0, "a"], [1.1, "b"]]), shape([[1.0, "b"], [1.1, "a"]])
    assert agree(answer(ours, stated=[stated]), answer(theirs, stated=[stated]), abs_tol=0.5) is agrees


def test_each_of_several_results_is_matched_by_itself():
    ours, theirs = [[[0]], [[1.0, "a"], [1.1, "b"]]], [[[0]], [[1.0, "b"], [1.1, "a"]]]
    assert agree(answer(ours, stated=[True, False]), answer(theirs, stated=[True, False]), abs_tol=0.5)

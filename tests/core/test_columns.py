"""Long runs of numbers take a quicker way, which must show what the numbers show one by one."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oracle.core.equality import compare_values
from oracle.core.paths import show
from oracle.core.rules import STRICT, Rules
from oracle.values.freeze import Freezer
from oracle.values.node import elements
from oracle.values.thaw import thaw

NAN, INF = float("nan"), float("inf")
numbers = st.sampled_from(
    [0.0, -0.0, 1.0, 1.0 + 2**-50, 1.0 + 2**-22, 1.05, 1e-17, 1.7e308, -1.7e308, INF, -INF, NAN, -NAN]
)
rules = st.builds(
    Rules, rel_tol=st.sampled_from([0, 1e-9, 0.05]), abs_tol=st.sampled_from([0, 0.1]), loose_types=st.booleans()
)
FORMS = {
    "list": list,
    "float64": np.array,
    "float32": lambda items: np.array(items, "float32"),
    "one row": lambda items: np.array([items]),
}


def compared(a, b, rules=STRICT):
    return compare_values(Freezer().whole(a), Freezer().whole(b), rules)


def shown(*results):
    return {(each.change, repr(each.subject - each.subject)) for result in results for each in result.differences}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.tuples(numbers, numbers), st.tuples(numbers, numbers), rules)
def test_a_long_column_shows_what_its_numbers_show_one_by_one(form, common, last, rules):
    with np.errstate(over="ignore"):
        whole = compared(*map(form, zip(*[common] * 600, last, strict=True)), rules)
        apart = [compared(form([x]), form([y]), rules) for x, y in (common, last)]
    assert shown(whole) == shown(*apart)
    assert dict(whole.rounding) == dict(sorted(error for one in apart for error in one.rounding))
    assert whole.excused_by == apart[0].excused_by | apart[1].excused_by


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "float32", "float64"])
def test_one_wrong_element_is_named_by_its_indexes(dtype):
    a, b = np.zeros((2, 7, 11, 13), dtype)
    a[5, 3, 12] = 1
    [difference] = compared(a, b).differences
    assert (show(difference.path), difference.subject, difference.reference) == ("root[5][3][12]", 1, 0)


def test_true_stored_as_another_byte_does_not_crowd_out_a_real_difference():
    a, b = np.full(600, 255, "uint8").view(bool), np.ones(600, bool)
    assert compared(a, b).differences == ()
    b[-1] = False
    assert [show(difference.path) for difference in compared(a, b).differences] == ["root[599]"]


@pytest.mark.parametrize("start", [2**63 - 600, 2**64])
def test_long_lists_of_ints_compare_exactly_at_any_size(start):
    a = list(range(start, start + 600))
    [difference] = compared(a, [*a[:-1], a[-2]], Rules(rel_tol=0.5)).differences
    assert difference.subject == start + 599


@pytest.mark.parametrize("form", [list, np.array])
def test_the_same_numbers_in_another_order_are_one_difference(form):
    assert [each.change for each in compared(form(range(600)), form(range(600)[::-1])).differences] == ["order"]


@pytest.mark.parametrize("form", [list, np.array, lambda items: list(map(str, items))])
def test_a_change_among_the_differences_that_are_not_kept_changes_their_checksum(form):
    right, wrong = [0.5] * 600, [1.5] * 600
    same, again, other = (compared(form(items), form(right)) for items in (wrong, wrong, [*wrong[:-1], 2.5]))
    assert same.differences == other.differences
    assert same.rest == again.rest != other.rest


def test_rounding_and_what_a_tolerance_excuses_stay_out_of_the_checksum():
    right = np.ones(600)
    results = [compared(np.r_[[5.0] * 598, 1.0, 1 + noise], right) for noise in (1e-10, 2e-10)]
    results += [compared(np.r_[[5.0] * 598, 1.01, noise], right, Rules(abs_tol=0.1)) for noise in (1.02, 1.03)]
    assert len({result.rest for result in results}) == 1


ODD_DTYPES = ["complex64", "complex128", "datetime64[ms]", "timedelta64[s]"]


@pytest.mark.parametrize("dtype", ["float64", "int64", *ODD_DTYPES])
def test_an_array_compares_alike_as_bytes_and_spelled_out(dtype):
    a = np.arange(200).astype(dtype).reshape(2, 100)
    b = a.copy()
    b[1, 7] = a[0, 0]
    packed, spelled = Freezer().whole(a), Freezer().whole(b)
    quick = compare_values(packed, spelled).differences
    spelled.content = elements(spelled)
    [slow] = compare_values(packed, spelled).differences
    assert [each.exactly() for each in quick] == [slow.exactly()]
    assert show(slow.path).startswith("root[1][7]")
    assert (thaw(packed) == a).all()


def test_a_tolerance_reaches_both_parts_of_a_long_complex_array():
    a = np.arange(1, 300) * (1 + 2j)
    assert compared(a, a * (1 + 1e-12), Rules(rel_tol=1e-9)).differences == ()
    assert {show(each.path[2:]) for each in compared(a, a + 1j, Rules(rel_tol=1e-9)).differences} == {".imag"}


def test_a_wrong_time_in_a_long_array_is_shown_as_a_time():
    a, b = np.zeros((2, 100), "datetime64[s]")
    a[99] = np.datetime64("NaT", "s")
    [difference] = compared(a, b).differences
    assert (difference.subject, difference.reference) == ("NaT", "1970-01-01T00:00:00")

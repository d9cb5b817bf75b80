"""Seeded properties of our equality, checked against a model that is too simple to be wrong."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from oracle.core.equality import compare_values, differ
from oracle.core.paths import Pattern, key_selector, show
from oracle.core.rules import Rules
from oracle.errors import OracleError
from oracle.values.freeze import Freezer
from oracle.values.tagged import from_tagged, to_tagged
from tests.core.helpers import agree

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)

# Few and confusable, so that two draws are often nearly equal.
scalars = st.sampled_from([None, 0, 1, True, False, 0.0, -0.0, 1.0, 1.05, float("nan"), "", "1", b"1", "\ud800"])
keys = scalars | st.tuples(scalars)
values = st.recursive(
    scalars,
    lambda inner: st.one_of(
        st.lists(inner, max_size=3),
        st.lists(inner, max_size=2).map(tuple),
        st.dictionaries(keys, inner, max_size=2),
        st.sets(keys, max_size=2),
        st.lists(inner, min_size=1, max_size=1).map(lambda items: items * 10),
    ),
    max_leaves=4,
)


def model(value):
    if isinstance(value, dict):
        return f"dict{sorted((model(key), model(item)) for key, item in value.items())}"
    if isinstance(value, set):
        return f"set{sorted(map(model, value))}"
    return f"{type(value)}{[model(item) for item in value]}" if isinstance(value, list | tuple) else repr(value)


@st.composite
def near_pairs(draw):
    def nudged(value):
        if draw(st.integers(0, 5)) == 0:
            return draw(values)
        if isinstance(value, dict):
            return {key: nudged(item) for key, item in reversed(value.items())}
        return type(value)(map(nudged, value)) if isinstance(value, list | tuple) else value

    value = draw(values)
    return value, nudged(value)


@seeded
@given(near_pairs())
def test_the_fast_path_and_the_slow_path_both_give_the_models_verdict(pair):
    slow = not compare_values(*(Freezer().whole(value) for value in pair)).differences
    assert agree(*pair) == slow == (model(pair[0]) == model(pair[1]))


@seeded
@given(near_pairs(), values, values)
def test_ignore_loosens_only_its_path(pair, x, y):
    a, b = {"kept": pair[0], "left": x}, {"kept": pair[1], "left": y}
    assert agree(a, b, ignore=("root['left']",)) == agree(*pair)


@seeded
@given(st.lists(near_pairs(), max_size=3), st.randoms(use_true_random=False))
def test_unordered_is_equality_of_multisets(pairs, random):
    a, b = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    random.shuffle(b)
    assert agree(a, b, unordered=("root",)) == (sorted(map(model, a)) == sorted(map(model, b)))


@seeded
@given(near_pairs())
def test_a_tolerance_too_small_for_any_gap_excuses_only_the_sign_of_zero(pair):
    if agree(*pair, abs_tol=0.01):
        assert model(pair[0]).count("1.05") == model(pair[1]).count("1.05")
        assert sorted(model(pair[0]).replace("-0.0", "0.0")) == sorted(model(pair[1]).replace("-0.0", "0.0"))
    else:
        assert not agree(*pair)


@seeded
@given(near_pairs())
def test_loose_types_never_merges_what_python_tells_apart(pair):
    def as_lists(value):
        if isinstance(value, dict):
            return {key: as_lists(item) for key, item in value.items()}
        return list(map(as_lists, value)) if isinstance(value, list | tuple) else value

    assert agree(*pair, loose_types=True) == ([as_lists(pair[0])] == [as_lists(pair[1])])


@seeded
@given(values | st.text(st.characters()) | st.integers() | st.floats() | st.binary())
def test_stored_values_load_as_they_were(value):
    assert model(from_tagged(json.loads(json.dumps(to_tagged(value), allow_nan=False)))) == model(value)


@seeded
@given(st.lists(st.text() | st.integers() | st.binary(), max_size=3))
def test_a_printed_path_parses_back_to_its_steps(path_keys):
    steps = (("start", "root"), *(("key", key) for key in path_keys))
    assert Pattern.parse(show(steps)) == Pattern("root", tuple(map(key_selector, path_keys)))


@seeded
@given(st.text("root[]'\"\\.*01a(,{\0 ", max_size=12))
def test_any_text_is_a_path_or_a_clear_refusal(text):
    try:
        assert Pattern.parse(f"root{text}").start == "root"
    except OracleError as error:
        assert error.message.startswith("bad path")  # noqa: PT017 - either way is right


class Row:
    def __init__(self, fields):
        vars(self).update(fields)


table_rules = st.builds(
    Rules,
    ignore=st.sampled_from([(), ("root[*]['x']",), ("root[*].x",), ("root[*]['x'][*]",), ("root[*]['x'][0]",)]),
    unordered=st.sampled_from([(), ("root[*]['x']",), ("root[*].y",)]),
    abs_tol=st.sampled_from([0, 0.1]),
    loose_types=st.booleans(),
)
row_pairs = st.tuples(near_pairs(), near_pairs(), st.sampled_from("yyyyz")).map(
    lambda row: ({"x": row[0][0], "y": row[1][0]}, {row[2]: row[1][1], "x": row[0][1]})
)


@seeded
@given(row_pairs, st.none() | row_pairs, table_rules, st.sampled_from([dict, Row]))
def test_a_long_table_agrees_where_its_rows_do_one_by_one(common, last, rules, form):
    def compared(pairs):
        return compare_values(*(Freezer().whole([form(pair[side]) for pair in pairs]) for side in (0, 1)), rules)

    pairs = [*[common] * 10, last or common]
    whole, apart = compared(pairs), [compared([pair]) for pair in pairs[-2:]]
    assert bool(whole.differences) == any(one.differences for one in apart)
    assert whole.excused_by == apart[0].excused_by | apart[1].excused_by


@seeded
@given(st.lists(row_pairs, max_size=2), st.sampled_from([1, 10]), table_rules)
def test_stopping_at_the_first_difference_gives_the_same_answer(pairs, times, rules):
    a, b = (Freezer().whole([pair[side] for pair in pairs] * times) for side in (0, 1))
    assert differ(a, b, rules) == bool(compare_values(a, b, rules).differences)

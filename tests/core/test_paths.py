"""JSONPath names the places that RFC 9535 says it does, in keys, attributes and columns alike."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oracle.core.paths import Pattern, json_step
from oracle.errors import OracleError
from tests.core.helpers import agree, differences
from tests.core.test_values import Box, Span


def sample(n):
    return {"a": n, "b": {"a": n, "c d": n, "é'\"": n}, "list": [n, {"a": n}, n]}


LEAVES = {
    "a": "root['a']",
    "b.a": "root['b']['a']",
    "c": "root['b']['c d']",
    "quotes": "root['b']['é\\'\"']",
    "0": "root['list'][0]",
    "1.a": "root['list'][1]['a']",
    "2": "root['list'][2]",
}


@pytest.mark.parametrize(
    ("path", "named"),
    [
        ("$", LEAVES),
        ("$.a", ["a"]),
        ("$..a", ["a", "b.a", "1.a"]),
        ("$..['a']", ["a", "b.a", "1.a"]),
        ("$.*.a", ["b.a"]),
        ("$.list..a", ["1.a"]),
        ("$.b[ 'c d' , \"a\" ]", ["b.a", "c"]),
        ("$.b['\\u00e9\\'\"']", ["quotes"]),
        ("$.list[*]", ["0", "1.a", "2"]),
        ("$.list[0,-1]", ["0", "2"]),
        ("$..[2]", ["2"]),
        ("$.list['0']", []),
        ("$.list[3]", []),
        ("$.A", []),
        ("root['list']..a", ["1.a"]),
    ],
)
def test_a_path_names_these_places_and_no_other(path, named):
    left = {found for found, _ in differences(sample(1), sample(2), ignore=(path,))}
    assert left == {shown for name, shown in LEAVES.items() if name not in named}


@pytest.mark.parametrize("holder", [dict, Box, lambda end: Span(0, end), lambda end: pd.DataFrame({"end": [end]})])
@pytest.mark.parametrize("loose_types", [False, True])
def test_a_name_matches_a_key_an_attribute_or_a_column(holder, loose_types):
    a, b = [holder(end=1)], [holder(end=2)]
    assert agree(a, b, ignore=("$..end",), loose_types=loose_types)
    assert not agree(a, b, ignore=("$..start",), loose_types=loose_types)


def test_a_wildcard_reaches_neither_the_fields_of_a_named_tuple_nor_the_shape_of_an_array():
    assert not agree([Span(1, 2)], [Span(2, 1)], unordered=("$..*",))
    assert not agree([np.zeros((0, 3))], [np.zeros((3, 0))], unordered=("$..*",), abs_tol_at=("$=9",))
    assert not agree([np.int8([1])], [np.int16([1])], ignore=("$..dtype",))


def test_a_rule_at_any_depth_does_not_shift_the_items_of_a_longer_list():
    assert differences([0, 1, 2, 3], [1, 2, 3], ignore=("$..id",)) == [("root[0]", "extra")]


@pytest.mark.parametrize(
    "text",
    ["$.", "$..", "$a", "$.1", "$.a-b", "$[a]", "$[01]", "$[-0]", "$[1:2]", "$[?@.a]", "$[1,]", "$['\\x']", "$.[0]"],
)
def test_what_is_outside_the_grammar_is_refused(text):
    with pytest.raises(OracleError, match="bad path"):
        Pattern.parse(text)


@settings(derandomize=True, database=None, deadline=None)
@given(st.text() | st.text("a'\"\\.]=") | st.integers(0))
def test_a_written_step_is_read_back_as_its_key(key):
    assert [each.names for each in Pattern.parse(f"${json_step(('key', key))}").selectors] == [(key,)]

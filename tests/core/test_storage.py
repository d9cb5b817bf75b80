import array
import collections
import datetime
import io
import json
import re
import threading
import types
import uuid
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from oracle.values.freeze import Freezer
from oracle.values.node import Node
from oracle.values.payload import Foreign, pack, pack_frozen, unpack, unpack_builtin
from oracle.values.render import lay_out, render
from oracle.values.tagged import from_tagged, to_tagged
from oracle.values.thaw import thaw
from oracle.values.wire import Dumper, TooLarge, load_frozen
from tests.core.helpers import differences, frozen
from tests.core.test_values import Box, Level, Line, Order, Sealed, Span, Suit, Text, deep, loop


def stored(value):
    return from_tagged(json.loads(json.dumps(to_tagged(Freezer(homes=True).whole(value)), allow_nan=False)))


@pytest.mark.parametrize(
    "make",
    [
        lambda: {"$tuple": [1], 1: "1", "1": 1, b"\xff": bytearray(b"a"), "\ud83d\ude00": "\U0001f600"},
        lambda: [10**5000, -(2**53) - 1, float("-inf"), float("nan"), -0.0, 1j, range(3), slice(1), frozenset({(1,)})],
        lambda: deep(3000, b"bottom"),
        lambda: [Decimal("1.50"), Fraction(1, 3), uuid.UUID(int=5), Path("a/b"), re.compile("a+"), io.BytesIO(b"x")],
        lambda: [datetime.datetime(2024, 1, 5, fold=1), datetime.time(1, tzinfo=datetime.UTC), datetime.timedelta(3)],
        lambda: [
            collections.OrderedDict(b=1, a=2),
            collections.Counter("aa"),
            collections.deque([1], 4),
            array.array("b", [1]),
        ],
        lambda: [Box(v=[1]), Sealed(2), Order(1, "n"), Line(3), Span(1, 2), Text("t"), Suit.SPADE, Level.LOW],
        lambda: [types.SimpleNamespace(a=1), np.arange(6.0).reshape(2, 3), np.array(["a"]), np.float32(0.1)],
        lambda: [pd.DataFrame({"a": [1.5]}, index=[7]), pd.Series([1], name="s")],
    ],
)
def test_a_stored_input_loads_as_it_was(make):
    assert differences(unpack(pack_frozen(stored(make()))), make()) == []


def test_tagged_json_is_plain_where_json_can_say_it():
    value = {"a": [1, 2.5, None, True, "é", (b"x", b"\xff", {2**53 + 1})]}
    tagged = {"$tuple": [{"$utf8": "x"}, {"$bytes": "/w=="}, {"$set": [{"$int": "9007199254740993"}]}]}
    assert to_tagged(value) == {"a": [1, 2.5, None, True, "é", tagged]}


@pytest.mark.parametrize("data", [{"$what": 1}, {"$bytes": "!"}, {"$set": [[]]}, {"$part": 3}, {"$int": 1, "x": 2}])
def test_malformed_tagged_json_is_a_value_error(data):
    with pytest.raises(ValueError, match=r"tag|base64|unpack"):
        from_tagged(data)


@pytest.mark.parametrize(
    "node",
    [
        Node("atom", "system", "true", home="os:system"),
        Node("atom", "Popen", "true", home="subprocess:Popen"),
        Node("object", "X"),
    ],
)
def test_thawing_calls_nothing_that_stored_data_names(node):
    with pytest.raises(TypeError, match=r"not a class|cannot be rebuilt"):
        thaw(node)


def test_what_pickle_cannot_carry_travels_by_reference():
    class Local:
        pass

    lock = threading.Lock()
    assert unpack(pack(lock)) is lock
    assert type(unpack(pack([Local()]))[0]) is Local


def test_the_parent_unpacks_only_what_needs_no_code_under_test():
    assert unpack_builtin(pack([Decimal(1)])) == [Decimal(1)]
    with pytest.raises(Foreign):
        unpack_builtin(pack(Box()))


def test_the_quick_form_refuses_all_but_plain_data_and_recovers():
    dumper = Dumper(1000)
    assert [dumper.dumps(value) for value in (Text("a"), loop(1), [len])] == [None] * 3
    with pytest.raises(TooLarge):
        dumper.dumps("x" * 1000)
    assert dumper.dumps([[1]] * 2) == Dumper().dumps([[1], [1]])


def test_the_quick_form_of_a_value_that_pickle_writes_in_pieces_loads_whole():
    value = [bytes(100_000), *map(str, range(50_000))]
    assert load_frozen(Dumper().dumps(value)) == value


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (
            {"b": (1,), "a": {3, 1, 2}, 0: [frozenset({"x"}), set()]},
            "{'b': (1,), 'a': {1, 2, 3}, 0: [frozenset({'x'}), set()]}",
        ),
        (Box(v=Span(1, Decimal("2.0"))), "Box(v=Span(start=1, end=Decimal('2.0')))"),
        (np.int8([1, 2]), "ndarray([1, 2], dtype='int8', shape=(2,))"),
        (loop(2), "[[<the list 2 up>]]"),
        (16**5000, "0x1" + "0" * 5000),
    ],
    ids=range(5),
)
def test_a_value_reads_as_its_repr(value, text):
    assert render(frozen(value)) == text


def test_a_long_value_is_cut_or_laid_out_with_sorted_keys():
    assert render(list(range(99)), 7) == "[0, 1, …"
    assert lay_out({"b": "x" * 70, "a": (1,)}) == f"{{\n  'a': (1,),\n  'b': '{'x' * 70}',\n}}"

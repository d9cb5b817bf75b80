import array
import collections
import ctypes
import dataclasses
import enum
import functools
import io
import itertools
import math
import pickle
import re
import threading
import types
import uuid
import xml.etree.ElementTree as ET
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from decimal import Decimal
from fractions import Fraction
from pathlib import Path, PurePosixPath, PureWindowsPath
from zoneinfo import ZoneInfo

import attrs
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from oracle.values.freeze import Freezer
from oracle.values.render import render
from tests.core.helpers import agree, differences, returned


class Box:
    def __init__(self, **state):
        vars(self).update(state)

    def method(self):
        return self


class Sealed:
    __slots__ = ("__secret", "unset")

    def __init__(self, secret):
        self.__secret = secret


class Liar(Box):
    __hash__ = object.__hash__

    def __eq__(self, other):
        return True

    def __getstate__(self):
        return None


class Text(str):
    def __str__(self):
        return "always the same"


class Rows(list):
    def __iter__(self):
        return iter(())


@dataclasses.dataclass
class Order:
    total: object
    note: object = dataclasses.field(default="", compare=False)

    @functools.cached_property
    def doubled(self):
        return self.total * 2


@attrs.define
class Line:
    amount: object = attrs.field(eq=False)


class Suit(enum.Enum):
    HEART = 1
    SPADE = 2


class Level(enum.IntEnum):
    LOW = 1


class Berlin(tzinfo):
    def utcoffset(self, moment):
        return timedelta(hours=1)


Span = collections.namedtuple("Span", "start end")


def having(thing, **state):
    for name, value in state.items():
        setattr(thing, name, value)
    return thing


def deep(depth, leaf):
    return functools.reduce(lambda inner, _: [inner], range(depth), leaf)


def loop(levels):
    outer = [[]]
    outer[0].append(outer if levels == 2 else outer[0])
    return outer


def failing_after(*items, error=ValueError):
    yield from items
    raise error


def one_list_again(*values):
    row = [0]
    for row[0] in values:
        yield row


def palette(colour):
    image = Image.new("P", (2, 2))
    image.putpalette(colour)
    return image


def used(order):
    assert order.doubled
    return having(order, _memo=1)


NOON = datetime(2024, 1, 5, 12)
DIFFERENT = {
    "int and float": lambda: (1, 1.0),
    "int and bool": lambda: ([1], [True]),
    "two zeros": lambda: ({"z": 0.0}, {"z": -0.0}),
    "list and tuple": lambda: ([1], (1,)),
    "set and frozenset": lambda: ({1}, frozenset({1})),
    "bytes and bytearray": lambda: (b"x", bytearray(b"x")),
    "bytearrays": lambda: (bytearray(b"x"), bytearray(b"y")),
    "bytes and a pickle buffer": lambda: (b"x", pickle.PickleBuffer(b"x")),
    "a surrogate pair and its character": lambda: ("\ud83d\ude00", "\U0001f600"),
    "neighbouring huge ints": lambda: (2**60, 2**60 + 1),
    "keys true and one": lambda: ({True: 0}, {1: 0}),
    "tuple keys": lambda: ({(1, 2.0): 0}, {(1, 2): 0}),
    "how many NaNs a set has": lambda: ({float("nan"), float("nan")}, {float("nan")}),
    "a dunder key": lambda: ({"__class__": 1}, {}),
    "decimal digits": lambda: (Decimal("1.0"), Decimal("1.00")),
    "fractions": lambda: (Fraction(1, 3), Fraction(2, 3)),
    "complex zeros": lambda: (complex(0, 0.0), complex(0, -0.0)),
    "one instant at two offsets": lambda: (NOON.replace(tzinfo=UTC), NOON.replace(hour=13, tzinfo=Berlin())),
    "naive and aware": lambda: (NOON, NOON.replace(tzinfo=UTC)),
    "folds": lambda: (NOON, NOON.replace(fold=1)),
    "times in zones without an offset": lambda: (
        time(1, tzinfo=ZoneInfo("Asia/Tokyo")),
        time(1, tzinfo=ZoneInfo("Europe/Rome")),
    ),
    "date and midnight": lambda: (date(2024, 1, 5), datetime(2024, 1, 5)),
    "time spans": lambda: (timedelta(microseconds=1), timedelta(microseconds=2)),
    "zones": lambda: (UTC, timezone(timedelta(hours=2))),
    "ordered dicts": lambda: (collections.OrderedDict(a=1, b=2), collections.OrderedDict(b=2, a=1)),
    "dict and defaultdict": lambda: ({"a": 1}, collections.defaultdict(int, a=1)),
    "counters": lambda: (collections.Counter("aab"), collections.Counter("ab")),
    "deque bounds": lambda: (collections.deque([1], 2), collections.deque([1], 3)),
    "array codes": lambda: (array.array("b", [1]), array.array("h", [1])),
    "named tuples": lambda: (Span(1, 2), Span(1, 3)),
    "field names": lambda: (Span(1, 2), collections.namedtuple("Span", "end start")(1, 2)),
    "ranges": lambda: (range(0), range(1, 1)),
    "slices": lambda: (slice(1), slice(2)),
    "memory views": lambda: (memoryview(b"ab"), memoryview(b"ac")),
    "dict views": lambda: ({1: 2}.items(), {1: 3}.items()),
    "mapping proxies": lambda: (types.MappingProxyType({1: 2}), types.MappingProxyType({1: 3})),
    "namespaces": lambda: (types.SimpleNamespace(a=1), types.SimpleNamespace(a=2)),
    "enum members": lambda: (Suit.HEART, Suit.SPADE),
    "int enum and int": lambda: (Level.LOW, 1),
    "private slots": lambda: (Sealed(1), Sealed(2)),
    "objects that claim to be equal": lambda: (Liar(v=1), Liar(v=2)),
    "class names": lambda: (Box(), Liar()),
    "a class and its instance": lambda: (Box, Box()),
    "classes": lambda: (Box, Liar),
    "text that hides itself": lambda: (Text("a"), Text("b")),
    "a list that hides itself": lambda: (Rows([1]), Rows([2])),
    "attributes of a list": lambda: (having(Rows(), page=1), having(Rows(), page=2)),
    "fields left out of ==": lambda: (Order(1, "a"), Order(1, "b")),
    "an undeclared public attribute": lambda: (having(Order(1), tax=1), having(Order(1), tax=2)),
    "attrs fields": lambda: (Line(1), Line(True)),
    "exception causes": lambda: (having(KeyError(1), __cause__=OSError()), having(KeyError(1), __cause__=EOFError())),
    "file names of errors": lambda: (OSError(2, "no", "a"), OSError(2, "no", "b")),
    "functions": lambda: (math.floor, math.ceil),
    "bound methods": lambda: (Box(v=1).method, Box(v=2).method),
    "partials": lambda: (functools.partial(max, 1), functools.partial(max, 2)),
    "modules": lambda: (io, re),
    "elements": lambda: (ET.fromstring("<a><b/>x</a>"), ET.fromstring("<a><b/>y</a>")),
    "patterns": lambda: (re.compile("a"), re.compile("a", re.IGNORECASE)),
    "matches": lambda: (re.search("b", "abb"), re.search("b", "bab")),
    "buffers": lambda: (io.BytesIO(b"a"), io.BytesIO(b"b")),
    "path flavours": lambda: (PurePosixPath("a"), PureWindowsPath("a")),
    "paths": lambda: (Path("a"), Path("b")),
    "uuids": lambda: (uuid.UUID(int=1), uuid.UUID(int=2)),
    "C numbers": lambda: (ctypes.c_int(1), ctypes.c_int(2)),
    "counters without end": lambda: (itertools.count(1), itertools.count(2)),
    "iterators": lambda: (iter([1, 2]), iter([1])),
    "an iterator and a list": lambda: (iter([1]), [1]),
    "how an iterator ends": lambda: (failing_after(1), iter([1])),
    "what an iterator raises": lambda: (failing_after(1), failing_after(1, error=KeyError)),
    "an iterator that reuses its item": lambda: (one_list_again(1, 9), one_list_again(2, 9)),
    "where a cycle returns to": lambda: (loop(1), loop(2)),
    "the bottom of a deep list": lambda: (deep(3000, 1), deep(3000, 2)),
    "array data": lambda: (np.arange(3), np.array([0, 1, 3])),
    "array shapes": lambda: (np.zeros((2, 3)), np.zeros((3, 2))),
    "empty array shapes": lambda: (np.zeros((0, 3)), np.zeros((0, 2))),
    "array types": lambda: (np.zeros(2, "int64"), np.zeros(2, "float64")),
    "array zeros": lambda: (np.array([0.0]), np.array([-0.0])),
    "an array and its transpose": lambda: (np.arange(4).reshape(2, 2), np.arange(4).reshape(2, 2).T),
    "arrays without dimensions": lambda: (np.array(1), np.array(2)),
    "arrays of objects": lambda: (np.array([1, "a"], object), np.array([True, "a"], object)),
    "arrays of nanoseconds": lambda: (np.array([1], "M8[ns]"), np.array([2], "M8[ns]")),
    "record arrays": lambda: (np.array([(1, 2)], "i4,i4"), np.array([(1, 3)], "i4,i4")),
    "masks": lambda: (np.ma.array([1, 2], mask=[0, 1]), np.ma.array([1, 2], mask=[1, 0])),
    "long doubles": lambda: (np.longdouble(1), np.nextafter(np.longdouble(1), np.longdouble(2))),
    "numpy and plain floats": lambda: (np.float64(1), 1.0),
    "numpy widths": lambda: (np.int32(1), np.int64(1)),
    "frame data": lambda: (pd.DataFrame({"a": [1]}), pd.DataFrame({"a": [2]})),
    "frame labels": lambda: (pd.DataFrame({"a": [1]}, index=["x"]), pd.DataFrame({"a": [1]}, index=["y"])),
    "column order": lambda: (pd.DataFrame({"a": [1], "b": [1]}), pd.DataFrame({"b": [1], "a": [1]})),
    "repeated columns": lambda: (
        pd.DataFrame([[1, 3]], columns=["a", "a"]),
        pd.DataFrame([[2, 3]], columns=["a", "a"]),
    ),
    "series names": lambda: (pd.Series([1], name="a"), pd.Series([1], name="b")),
    "nullable types": lambda: (pd.Series([1], dtype="Int64"), pd.Series([1], dtype="Int32")),
    "categories": lambda: (pd.Series(pd.Categorical(["a"], ["a", "b"])), pd.Series(pd.Categorical(["a"], ["a"]))),
    "timestamps": lambda: (pd.Timestamp(1), pd.Timestamp(2)),
    "pandas time spans": lambda: (pd.Timedelta(1), pd.Timedelta(2)),
    "pixels": lambda: (Image.new("RGB", (2, 2), "red"), Image.new("RGB", (2, 2), "blue")),
    "image sizes": lambda: (Image.new("L", (2, 3)), Image.new("L", (3, 2))),
    "palettes": lambda: (palette([255, 0, 0]), palette([0, 0, 255])),
}

ALIKE = {
    "NaNs": lambda: ([math.nan], [-math.nan]),
    "dict order": lambda: ({"a": 1, 2: 3}, {2: 3, "a": 1}),
    "NaN keys": lambda: ({float("nan"): 1, float("nan"): 2}, {float("nan"): 2, float("nan"): 1}),
    "set order": lambda: ({0, 8, (1,)}, {(1,), 8, 0}),
    "sets of objects": lambda: ({Liar(v=1), Liar(v=2)}, {Liar(v=2), Liar(v=1)}),
    "shared and copied parts": lambda: ([[1]] * 2, [[1], [1]]),
    "attribute order": lambda: (Box(a=1, b=2), Box(b=2, a=1)),
    "two releases of one class": lambda: (Box(v=1), having(type("Box", (), {"__module__": "old"})(), v=1)),
    "a record's caches": lambda: (used(Order(1)), Order(1)),
    "time zone classes": lambda: (NOON.replace(tzinfo=Berlin()), NOON.replace(tzinfo=ZoneInfo("Europe/Berlin"))),
    "a path's caches": lambda: (having(Path("a/b")).parent / "b", Path("a/b")),
    "kinds of iterator": lambda: (iter([1, 2]), (n for n in (1, 2))),
    "cycles": lambda: (loop(2), loop(2)),
    "deep lists": lambda: (deep(3000, {"a": 1, "b": 2}), deep(3000, {"b": 2, "a": 1})),
    "array layouts": lambda: (np.arange(6).reshape(2, 3), np.asfortranarray(np.arange(6).reshape(2, 3))),
    "NaNs in arrays": lambda: (np.array([np.nan]), -np.array([np.nan])),
    "what a mask hides": lambda: (np.ma.array([1, 2], mask=[0, 1]), np.ma.array([1, 9], mask=[0, 1])),
    "kinds of index": lambda: (pd.DataFrame({"a": [1, None]}), pd.DataFrame({"a": [1, None]}, index=[0, 1])),
}

UNFREEZABLE = {
    "a lock": threading.Lock,
    "a lambda": lambda: lambda: 1,
    "a bare object": object,
    "an endless iterator": lambda: itertools.repeat(0),
    "a lock as a key": lambda: {threading.Lock(): 1},
    "a lock in a set": lambda: {threading.Lock()},
    "a lock in a long list": lambda: [*range(20), Box(lock=threading.Lock())],
    "too deep a list": lambda: deep(6000, Box()),
}


@pytest.mark.parametrize("name", DIFFERENT)
def test_different_values_never_agree(name):
    assert not agree(*DIFFERENT[name]())
    assert not agree(*reversed(DIFFERENT[name]()))


@pytest.mark.parametrize("name", sorted(DIFFERENT.keys() - {"bytes and a pickle buffer"}))
def test_each_of_those_values_agrees_with_another_like_it(name):
    for first, second in zip(DIFFERENT[name](), DIFFERENT[name](), strict=True):
        assert differences(first, second) == []


@pytest.mark.parametrize("name", ALIKE)
def test_values_that_differ_only_in_what_does_not_count_agree(name):
    assert agree(*ALIKE[name]())


@pytest.mark.parametrize("name", UNFREEZABLE)
def test_what_cannot_be_frozen_does_not_agree_even_with_itself(name):
    assert not returned(UNFREEZABLE[name]()).faithful
    assert not agree(UNFREEZABLE[name](), UNFREEZABLE[name]())
    assert [change for _, change in differences(UNFREEZABLE[name](), UNFREEZABLE[name]())] == ["uncomparable"]


def test_an_iterator_may_yield_exactly_its_limit():
    assert render(Freezer(max_items=2).whole(iter([1, 2]))) == "iterator([1, 2])"
    assert "more than 2 items" in render(Freezer(max_items=2).whole(iter([1, 2, 3])))


def test_freezing_can_leave_an_iterator_unread():
    items = iter([1])
    freezer = Freezer(consume=False)
    freezer.whole(items)
    assert (freezer.faithful, list(items)) == (False, [1])


def test_an_object_that_raises_while_it_is_read_is_opaque():
    closed = io.StringIO()
    closed.close()
    assert "reading it raised ValueError" in returned(closed).summary


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ({"a": [1, 2]}, {"a": [1, 3]}, [("root['a'][1]", "value")]),
        ({"a": 1, "b": 1}, {"b": 1, "c": 1}, [("root['a']", "extra"), ("root['c']", "missing")]),
        ({1: "x", 2: "y"}, {2: "z", 3: "x"}, [("root[2]", "value"), ("root[1]", "extra"), ("root[3]", "missing")]),
        ([1, 2, 3, 4], [1, 3, 4], [("root[1]", "extra")]),
        ([1, 4], [0, 1, 5], [("root[1]", "value"), ("root[2]", "missing")]),
        ([1, 2, 3], [3, 2, 1], [("root", "order")]),
        ({1, 2}, {1}, [("root[*]", "extra")]),
        ({("a", 1), ("b", 1)}, {("a", 2), ("b", 1)}, [("root[*][1]", "value")]),
        (Span(1, 2), Span(1, 2.0), [("root.end", "type")]),
        (Box(v=1), Box(), [("root.v", "extra")]),
        (0.1 + 0.2, 0.3, [("root", "last digits")]),
        (1e-17, 0.0, [("root", "last digits")]),
        (1e-20, 2e-20, [("root", "value")]),
        (np.float32([1]), np.float32([1.0000001]), [("root[0]", "last digits")]),
        (np.float64([1]), np.float64([1.0000001]), [("root[0]", "value")]),
        (np.int8([1, 2]), np.int16([1, 2]), [("root.dtype", "value")]),
        (pd.DataFrame({"a": [1, 2]}), pd.DataFrame({"a": [1, 5]}), [("root['a'][1]", "value")]),
    ],
)
def test_a_difference_has_a_path_and_a_kind(a, b, expected):
    assert differences(a, b) == expected


def test_a_flood_of_one_difference_does_not_crowd_out_another():
    found = differences([*range(1, 1000), "x"], [*range(-1, -1000, -1), None])
    assert len(found) == 51
    assert found[-1] == ("root[999]", "type")

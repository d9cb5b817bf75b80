"""What each kind of value freezes to, as a report shows it. A reading names every part that is compared."""

import array
import collections
import datetime as dt
import decimal
import enum
import fractions
import io
import itertools
import pathlib
import re
import types
import uuid
from xml.etree.ElementTree import Element

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from oracle.values.freeze import Freezer
from oracle.values.render import lay_out, render
from tests.core.helpers import frozen

Colour = enum.Enum("Colour", {"RED": 1})
Level = enum.IntEnum("Level", {"LOW": 1})
ORDERED = collections.OrderedDict(a=1)


def holding_itself():
    outer = [[]]
    outer[0].append(outer)
    return outer


READINGS = [
    (1 + 2j, "complex(real=1.0, imag=2.0)"),
    (range(1, 9, 2), "range(start=1, stop=9, step=2)"),
    (slice(1, 9), "slice(start=1, stop=9, step=None)"),
    (memoryview(b"ab"), "memoryview(b'ab', format='B', shape=(2,))"),
    ({"a": 1}.keys(), "dict_keys({'a'})"),
    ({"a": 1}.items(), "dict_items({'a': 1})"),
    ({"a": 1}.values(), "dict_values([1])"),
    (ORDERED, "OrderedDict({'a': 1})"),
    (ORDERED.keys(), "odict_keys(['a'])"),
    (ORDERED.items(), "odict_items([('a', 1)])"),
    (ORDERED.values(), "odict_values([1])"),
    (collections.defaultdict(list, a=1), "defaultdict({'a': 1}, default=[])"),
    (collections.deque([1], 3), "deque([1], maxlen=3)"),
    (collections.namedtuple("Point", "x y")(1, 2), "Point(x=1, y=2)"),
    (array.array("b", [1]), "array([1], typecode='b')"),
    (types.SimpleNamespace(b=2, a=1), "SimpleNamespace(a=1, b=2)"),
    (types.MappingProxyType({"a": 1}), "mappingproxy({'a': 1})"),
    (int, "type('int')"),
    (len, "function('builtins:len')"),
    (re.escape, "function('re:escape')"),
    ("a".upper, "method('str.upper', __self__='a')"),
    (re, "module('re')"),
    (Colour.RED, "Colour(name='RED', value=1)"),
    (Level.LOW, "Level(1, name='LOW')"),
    (KeyError("k"), "KeyError(args=('k',))"),
    (dt.date(2020, 1, 2), "date('2020-01-02')"),
    (dt.datetime(2020, 1, 2, fold=1), "datetime('2020-01-02T00:00:00', fold=1)"),
    (dt.time(3, tzinfo=dt.UTC), "time('03:00:00+00:00')"),
    (dt.timedelta(1, 2, 3), "timedelta(days=1, seconds=2, microseconds=3)"),
    (decimal.Decimal("1e3"), "Decimal('1E+3')"),
    (fractions.Fraction(1, 3), "Fraction(numerator=1, denominator=3)"),
    (itertools.count(4), "count('count(4)')"),
    (pathlib.Path("a/b"), "PosixPath('a/b')"),
    (pathlib.PurePosixPath("a/b"), "PurePosixPath('a/b')"),
    (pathlib.PureWindowsPath("a"), "PureWindowsPath('a')"),
    (re.match("a", "ab"), "Match(re=Pattern(pattern='a', flags=32), string='ab', regs=((0, 1),), pos=0, endpos=2)"),
    (uuid.UUID(int=1), "UUID('00000000-0000-0000-0000-000000000001')"),
    (Element("p", id="1"), "Element([], tag='p', attrib={'id': '1'}, text=None, tail=None)"),
    (io.BytesIO(b"a"), "BytesIO(b'a', position=0)"),
    (io.StringIO("a"), "StringIO('a', position=0)"),
    (holding_itself(), "[[<the list 2 up>]]"),
    (object(), "<object: a bare object() has nothing but its identity>"),
    (lambda: 0, "<function: what a lambda or closure does cannot be compared>"),
    (np.float32(1.5), "np.float32(1.5)"),
    (np.str_("a"), "np.str_('a')"),
    (np.datetime64("2020-01-02"), "np.datetime64[D]('2020-01-02')"),
    (np.array(["2020-01-02"], "M8[D]"), "ndarray(['2020-01-02'], dtype='datetime64[D]', shape=(1,))"),
    (
        np.ma.array([1.0, 2.0], mask=[0, 1]),
        "MaskedArray([1.0, None], dtype='float64', shape=(2,), mask=ndarray([False, True], dtype='bool', shape=(2,)))",
    ),
    (pd.Timestamp("2020-01-02 00:00:00.000000001"), "Timestamp('2020-01-02T00:00:00.000000001', unit='ns')"),
    (pd.Index([7], name="n"), "Index(ndarray([7], dtype='int64', shape=(1,)), names=['n'])"),
    (
        pd.Categorical([7], ordered=True),
        "ndarray([7], dtype='category', shape=(1,), "
        "categories=Index(ndarray([7], dtype='int64', shape=(1,)), names=[None]), ordered=True)",
    ),
    (Image.new("RGB", (3, 2)), "<RGB image, 3x2>"),
    (Image.new("P", (3, 2)), "<RGBA image, 3x2>"),
    (Image.new("1", (3, 2)), "<L image, 3x2>"),
]


@pytest.mark.parametrize(("value", "reading"), READINGS, ids=[reading[:30] for _, reading in READINGS])
def test_a_value_freezes_to_all_of_its_parts(value, reading):
    assert render(frozen(value)) == reading


@pytest.mark.parametrize(
    "dtype", ["bool", "float32", "float64", *(f"{u}int{8 << n}" for u in ("", "u") for n in range(4))]
)
def test_an_array_of_numbers_travels_as_bytes_and_reads_back_exactly(dtype):
    value = np.array([[-1, 0], [2, 3]]).astype(dtype)
    assert frozen(value).content == value.tobytes()
    assert render(frozen(value)) == f"ndarray({value.tolist()}, dtype='{dtype}', shape=(2, 2))"


def test_an_iterator_that_raises_keeps_what_it_yielded():
    assert render(frozen(1 // n for n in (1, 0))) == "iterator([1], raises='ZeroDivisionError')"


def test_a_value_may_nest_exactly_to_the_limit():
    assert render(Freezer(max_depth=2).whole([[1]])) == "[[1]]"
    assert render(Freezer(max_depth=1).whole([[1]])) == "[<list: it nests more than 1 deep; see --max-depth>]"


def test_a_value_that_unfolds_without_end_is_opaque(monkeypatch):
    monkeypatch.setattr("oracle.values.freeze.MAX_PARTS", 3)
    assert render(Freezer().whole([[], []])) == "[[], []]"
    assert render(Freezer().whole([[], [], []])) == "<list: it has more than 3 parts>"


def test_a_value_is_spread_over_lines_only_past_72_characters():
    assert lay_out(["a" * 68]) == repr(["a" * 68])
    assert lay_out([("a" * 69,), 1]) == f"[\n  (\n    '{'a' * 69}',\n  ),\n  1,\n]"


def test_a_sets_members_read_as_numbers_then_strings_then_the_rest():
    assert render({(1,), "b", "a", 10, 9.5}) == "{9.5, 10, 'a', 'b', (1,)}"

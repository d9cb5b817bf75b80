"""What a caller can read from an output, beside what it stores."""

import collections
import dataclasses
import enum
import functools
import io
import ipaddress
import itertools
import logging
import threading
import warnings
import weakref
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pandas as pd
import polars as pl
import pyarrow as pa
import pydantic
import pytest
from packaging.version import Version
from PIL import Image

from oracle.core.equality import compare_values
from oracle.values.freeze import Freezer
from oracle.values.render import render
from oracle.values.versions import as_version_1
from tests.core.helpers import agree, differences, frozen, returned


def thing(**members):
    return type("Thing", (), members)()


def computing(compute):
    return thing(total=property(lambda self: compute()))


@dataclasses.dataclass
class Account:
    name: str

    def holding(self, amount):
        self._balance = amount
        return self

    @property
    def balance(self):
        return self._balance


class Square:
    def __init__(self, side):
        self.side = side

    @functools.cached_property
    def area(self):
        return self.side**2

    @functools.cached_property
    def _diagonal(self):
        return self.side * 2**0.5

    @property
    def larger(self):
        return Square(self.side + 1)


class Tickets:
    def __init__(self):
        self.left, self._issued = [1, 2], 0

    @property
    def next(self):
        self._issued += 1
        return self.left.pop()


class Page:
    def __init__(self, total=0, remaining=2, step=abs):
        self._items, self.total, self.remaining, self.step = iter([1, 2]), total, remaining, step

    def __iter__(self):
        return self

    def __next__(self):
        self.remaining = 0
        return next(self._items)


class User(pydantic.BaseModel, extra="allow"):
    name: str
    admin: bool = False
    _token: int = 0


def order(rate, decorate=pydantic.computed_field):
    class Order(pydantic.BaseModel):
        net: int

        @decorate
        @property
        def total(self) -> int:
            return self.net * rate

    return Order(net=2)


def ending(result):
    yield 1
    return result


def after_reading(value, *names):
    for name in names:
        getattr(value, name)
    return value


def setting(value, **attributes):
    for name, item in attributes.items():
        setattr(value, name, item)
    return value


def saved(image, form, **options):
    file = io.BytesIO()
    image.save(file, form, **options)
    return Image.open(file)


def deep_png(pixel, transparency=0):
    return saved(Image.new("I;16", (1, 1), pixel), "PNG", transparency=transparency)


def pages(form="TIFF", at=0, **options):
    first, second = (Image.new("L", (1, 1), shade) for shade in (0, 200))
    image = saved(first, form, save_all=True, append_images=[second], **options)
    image.seek(at)
    return image


def drawn_on(image, shade):
    image.putpixel((0, 0), shade)
    return image


def times(nanoseconds):
    return pa.array([nanoseconds], pa.time64("ns"))


def arrow_series(array):
    return pd.Series(array, dtype=pd.ArrowDtype(array.type))


def levels(dtype):
    return pd.MultiIndex.from_arrays([pd.Index([1], dtype=dtype), [2]])


def lazy():
    return pl.LazyFrame({"a": [1, 2]})


DIFFERENT = {
    "property": (lambda: (computing(lambda: 1), computing(lambda: 2)), "root.total"),
    "property's error": (lambda: (computing(lambda: 1 / 0), computing(lambda: [][0])), "root.total.raises"),
    "property that one lacks": (lambda: (thing(), computing(lambda: 1)), "root.total"),
    "property's property": (
        lambda: [computing(lambda n=n: Account("a").holding(n)) for n in (1, 2)],
        "root.total.balance",
    ),
    "record's private state": (lambda: (Account("a").holding(1), Account("a").holding(2)), "root.balance"),
    "stale cache": (lambda: (setting(Square(1), area=5), Square(1)), "root.area"),
    "stale private cache": (lambda: (setting(Square(1), _diagonal=5), Square(1)), "root._diagonal"),
    "class attribute": (lambda: (thing(RATE=1), thing(RATE=2)), "root.RATE"),
    "long class attribute": (lambda: [thing(TABLE=[*range(500), n]) for n in (1, 2)], "root.TABLE"),
    "missing key's value": (lambda: [collections.defaultdict(kind) for kind in (int, list)], "root.default"),
    "iterator's attribute": (lambda: (Page(total=1), Page(total=2)), "root.total"),
    "iterator at first": (lambda: (Page(remaining=1), Page(remaining=2)), "root.before_iterating['remaining']"),
    "generator's result": (lambda: (ending("ok"), ending("failed")), "root.returns"),
    "namedtuple class": (
        lambda: [collections.namedtuple("Row", names) for names in ("a", "b")],
        "root.class['fields'][0]",
    ),
    "dataclass class": (
        lambda: [dataclasses.make_dataclass("Row", [("a", kind)]) for kind in (int, str)],
        "root.class['annotations'][0][1]",
    ),
    "enum class": (lambda: [enum.Enum("Suit", {"A": n}) for n in (1, 2)], "root.class['members'][0][1]"),
    "enum member": (lambda: [setting(enum.Enum("Suit", "A").A, rank=n) for n in (1, 2)], "root.rank"),
    "computed field": (lambda: (order(1), order(2)), "root.total"),
    "field no longer dumped": (lambda: (order(1), order(1, lambda same: same)), "root.model_computed_fields"),
    "field set": (lambda: (User(name="a", admin=False), User(name="a")), "root.model_fields_set[*]"),
    "extra field": (lambda: (User(name="a", age=1), User(name="a", age=2)), "root.model_extra['age']"),
    "model's private state": (lambda: (setting(User(name="a"), _token=1), User(name="a")), "root._token"),
    "16-bit pixels": (lambda: (deep_png(300), deep_png(400)), "root"),
    "16-bit transparency": (lambda: (deep_png(300, 1), deep_png(300, 2)), "root.transparency[0]"),
    "page": (lambda: (pages(at=0), pages(at=1)), "root.page"),
    "drawing on a page": (lambda: [drawn_on(pages(at=1), shade) for shade in (1, 2)], "root"),
    "palette": (lambda: (Image.new("P", (1, 1)), Image.new("P", (1, 1)).convert("RGBA")), "root.mode"),
    "animation's speed": (lambda: [pages("GIF", duration=[50, last]) for last in (50, 90)], "root.durations[1]"),
    "pandas nanoseconds": (lambda: (arrow_series(times(1)), arrow_series(times(2))), "root[0]"),
    "nested nanoseconds": (lambda: [pa.array([[n]], pa.list_(pa.time64("ns"))) for n in (1, 2)], "root[0][0]"),
    "Timestamp's unit": (lambda: [pd.Timestamp("2020").as_unit(unit) for unit in ("s", "ns")], "root.unit"),
    "level's type": (lambda: (levels("int32"), levels("int64")), "root.dtypes[0]"),
    "extension array": (lambda: (pd.array([1, None]), pd.array([2, None])), "root[0]"),
    "lazy rows": (lambda: (lazy().head(1), lazy().tail(1)), "root['a'][0]"),
    "Arrow cell": (lambda: (pa.table({"a": [1]}), pa.table({"a": [2]})), "root['a'][0]"),
    "Arrow type": (lambda: [pa.table({"a": pa.array([1], kind)}) for kind in ("int8", "int64")], "root['a'].dtype"),
}

SAME = {
    "cached property": lambda: (after_reading(Square(2), "area", "_diagonal"), Square(2)),
    "one error": lambda: (computing(lambda: 1 / 0), computing(lambda: 2 // 0)),
    "property that calls itself": lambda: [thing(total=property(lambda self: self.total)) for _ in range(2)],
    "shared object": lambda: ([Tickets()] * 2, [Tickets(), Tickets()]),
    "two factories of one default": lambda: (collections.defaultdict(int), collections.defaultdict(lambda: 0)),
    "weak reference": lambda: [thing(me=property(weakref.ref)) for _ in range(2)],
    "method that a property makes": lambda: [computing(lambda: lambda: 1) for _ in range(2)],
    "class's lock": lambda: [thing(lock=threading.Lock()) for _ in range(2)],
    "logger": lambda: [computing(lambda: logging.getLogger("shop")) for _ in range(2)],
    "iterator's function": lambda: [Page(step=lambda: 0) for _ in range(2)],
    "standard classes": lambda: [
        [Path("a/b"), urlsplit("//a:b"), ipaddress.ip_network("10.0.0.0/8")] for _ in range(2)
    ],
    "libraries' classes": lambda: [[Version("1.2rc1"), httpx.URL("http://localhost/a?b=c")] for _ in range(2)],
    "masked storage": lambda: (pd.array([1, 5]) + pd.array([0, None]), pd.array([1, None])),
    "lazy plans": lambda: (lazy().filter(pl.col("a") > 1), lazy().tail(1)),
    "Arrow chunks": lambda: (pa.table({"a": pa.chunked_array([[0, 1], [None]])}).slice(1), pa.table({"a": [1, None]})),
}


@pytest.mark.parametrize(("make", "path"), DIFFERENT.values(), ids=DIFFERENT)
def test_a_difference_that_a_caller_can_read_is_found_and_named(make, path):
    assert [found for found, _ in differences(*make())] == [path]


@pytest.mark.parametrize("make", SAME.values(), ids=SAME)
def test_values_that_read_the_same_agree(make):
    assert agree(*make())


@pytest.mark.parametrize(
    "name", sorted({*DIFFERENT, *SAME} - {"drawing on a page", "logger", "lazy rows", "lazy plans"})
)
def test_an_output_can_be_taken_back_to_what_it_stores(name):
    make = SAME.get(name) or DIFFERENT[name][0]
    assert compare_values(as_version_1(frozen(make()[0])), Freezer().whole(make()[0])).differences == ()


def test_a_path_names_a_property():
    assert agree(computing(lambda: 1), computing(lambda: 2), ignore=("root.total",))


def test_a_property_that_makes_its_own_class_is_followed_one_step():
    assert render(frozen(Square(2))) == "Square(side=2, area=4, larger=Square(side=3))"


def test_a_link_does_not_repeat_the_rest_of_its_chain():
    link = type("Link", (), {"next": property(lambda self: self._next)})
    chain = functools.reduce(lambda rest, _: setting(link(), _next=rest), range(100), None)
    assert render(frozen(chain)).count("Link(") == 100


def test_what_reading_a_property_changed_is_put_back():
    tickets, square = Tickets(), Square(2)
    assert render(frozen(tickets)) == "Tickets(_issued=0, left=[1, 2], next=2)"
    frozen(square)
    assert (vars(tickets), vars(square)) == ({"left": [1, 2], "_issued": 0}, {"side": 2})


def test_a_deprecated_property_is_read_without_a_warning():
    assert render(frozen(computing(lambda: warnings.warn("old", stacklevel=1) or 1))) == "Thing(total=1)"


def test_a_property_that_cannot_be_compared_is_no_pass():
    assert not returned(computing(lambda: itertools.cycle([1]))).faithful


def test_an_image_stays_on_its_page():
    image = pages(at=0)
    frozen(image)
    assert image.tell() == 0


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_columns_in_any_order_must_keep_their_rows_whole(frame):
    owing = frame({"who": ["ann", "bob"], "owes": [5, 0]})
    assert agree(owing, frame({"who": ["bob", "ann"], "owes": [0, 5]}), unordered=("root[*]",))
    assert not agree(owing, frame({"who": ["ann", "bob"], "owes": [0, 5]}), unordered=("root[*]",))


def test_cells_in_any_order_must_keep_their_labels():
    a, b = (pd.Series(owes, index=["ann", "bob"]) for owes in ([5, 0], [0, 5]))
    assert not agree(a, b, unordered=("root",))
    assert agree(a, b, unordered=("root",), ignore=("root.index",))
    assert agree(a, a[::-1], unordered=("root", "root.index"))

"""A long list that is frozen by columns unpickles as just what freezing it object by object gives."""

import collections
import dataclasses
import datetime
import decimal
import enum
import uuid

import attrs
import pydantic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oracle.values.alike import ColumnFreezer
from oracle.values.fingerprint import fingerprint
from oracle.values.node import Deferred, headroom
from oracle.values.output import OutputFreezer
from oracle.values.versions import as_version_1
from oracle.values.wire import dump_frozen, load_frozen

ROWS = 40


class Colour(enum.Enum):
    RED, GREEN = 1, 2


@dataclasses.dataclass
class Plain:
    first: object
    second: object = 5
    UNIT = ("cm", 2)


@attrs.define
class Slotted:
    first: object
    second: object


class Model(pydantic.BaseModel):
    first: object
    second: object = None


class Loose(Model, extra="allow"):
    _hidden: int = 3


class Bare:
    def __init__(self, first, second):
        self.first, self._second = first, second


class Computing(Bare):
    @property
    def shown(self):
        return [self._second] * ROWS


Pair = collections.namedtuple("Pair", "first second")
BY_COLUMNS = [
    Plain,
    Slotted,
    Bare,
    Pair,
    lambda first, second: Model(first=first, second=second),
    lambda first, second: {"first": Plain(first), "second": second},
    lambda first, second: (Plain(first), Plain(second)),
]
ONE_BY_ONE = [Computing, lambda first, second: Loose(first=first, third=second)]
LEAVES = [
    st.integers(),
    st.floats(),
    st.none(),
    st.none() | st.datetimes(),
    st.times(timezones=st.sampled_from([None, datetime.UTC])),
    st.timedeltas(),
    st.decimals(),
    st.uuids(),
    st.sampled_from(Colour),
    st.lists(st.text(max_size=2) | st.booleans(), max_size=2),
]


def rows_of(cells):
    """Strategies that each give values of one shape."""
    return st.builds(st.builds, st.sampled_from(BY_COLUMNS + ONE_BY_ONE), cells, cells) | cells.map(
        lambda cell: st.lists(cell, max_size=2)
    )


def assert_frozen_alike(value):
    ours, theirs = ColumnFreezer(), OutputFreezer()
    by_columns, one_by_one = load_frozen(dump_frozen(ours.whole(value))), theirs.whole(value)
    with headroom():
        assert fingerprint(by_columns) == fingerprint(one_by_one)
        assert fingerprint(as_version_1(by_columns)) == fingerprint(as_version_1(one_by_one))
    assert ours.faithful == theirs.faithful


@settings(max_examples=40, derandomize=True, database=None, deadline=None)
@given(st.recursive(st.sampled_from(LEAVES), rows_of, max_leaves=4).flatmap(lambda row: st.lists(row, max_size=4)))
def test_any_list_of_rows(rows):
    assert_frozen_alike(Plain(rows * ROWS, (tuple(rows * ROWS), dict(enumerate(rows * ROWS)))))


@pytest.mark.parametrize("make", BY_COLUMNS)
def test_records_are_frozen_by_columns(make):
    rows = [make(decimal.Decimal(n), uuid.UUID(int=n % 3)) for n in range(ROWS)]
    assert type(ColumnFreezer().whole(rows)) is Deferred
    assert_frozen_alike(rows)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda rows: setattr(rows[-1], "extra", 1),
        lambda rows: (delattr(rows[-1], "first"), setattr(rows[-1], "other", 1)),
        lambda rows: [delattr(row, "second") for row in rows],
        lambda rows: setattr(rows[-1], "first", rows),
        lambda rows: [setattr(row, "first", row) for row in rows],
        lambda rows: setattr(rows[-1], "first", object()),
        lambda rows: rows.append(Slotted(1, 2)),
    ],
)
def test_one_odd_row_is_not_lost(spoil):
    rows = [Plain(n, n) for n in range(ROWS)]
    spoil(rows)
    assert_frozen_alike(rows)


@pytest.mark.parametrize(
    "value",
    [
        {n / 2: Plain(n) for n in reversed(range(ROWS))},
        [None if n % 3 else Plain(n) for n in range(ROWS)],
        [Plain(Slotted(n, 1) if n % 2 else Pair(n, [Plain(n)])) for n in range(ROWS)],
    ],
)
def test_the_values_of_a_dict_and_rows_of_a_few_classes_are_frozen_by_columns(value):
    frozen = ColumnFreezer().whole(value)
    assert type(frozen) is Deferred
    assert_frozen_alike(value)
    assert type(value) is list or list(load_frozen(dump_frozen(frozen))) == list(value)


Wide = collections.namedtuple("Wide", [f"field{n}" for n in range(ROWS)])


@pytest.mark.parametrize("make", [Wide._make, lambda cells: {str(n): Plain(cell) for n, cell in enumerate(cells)}])
def test_rows_may_be_as_wide_as_a_long_list(make):
    assert_frozen_alike([make(range(n, n + ROWS)) for n in range(ROWS)])


def test_a_dict_whose_values_hold_it_is_not_lost():
    table = {}
    table.update({n: Plain(n, table) for n in range(ROWS)})
    assert_frozen_alike(table)


def test_an_iterator_in_a_row_is_read_once():
    frozen = ColumnFreezer().whole([Plain(iter([n]), object()) for n in range(ROWS)])
    assert frozen[-1].attrs["first"].content == [ROWS - 1]


def test_rows_that_unfold_without_end_are_refused(monkeypatch):
    for module in ("alike", "freeze"):
        monkeypatch.setattr(f"oracle.values.{module}.MAX_PARTS", 10_000)
    freezer = ColumnFreezer()
    freezer.whole([[[[Plain(1)] * 1000] * 1000] * 1000] * 1000)
    assert not freezer.faithful

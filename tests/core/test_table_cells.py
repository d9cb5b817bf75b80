"""Which cells, labels and layouts of tables are the same, and which only look so."""

import itertools
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from oracle import compare
from oracle.core.hollow import leaves_something
from oracle.core.rules import Rules
from oracle.core.tables.digest import table_digest
from oracle.core.tables.view import frame_of
from oracle.core.verdict import judge
from oracle.triage.remembering import remembering_large
from oracle.values import packed
from oracle.values.fingerprint import fingerprint
from oracle.values.render import render_input
from oracle.values.versions import as_version_1
from tests.core.helpers import agree, differences, frozen, returned

WHEN, SECOND = datetime(2024, 1, 2, 3, 4, 5), timedelta(seconds=1)
BERLIN = ZoneInfo("Europe/Berlin")
ORDERS = [{}, {"key": ("id",)}, {"unordered": ("$",)}]

# Each cell, with dtypes that can hold it. No two of these cells mean the same.
CELLS = [
    (0, ["Int8", pl.Float64]),
    (None, ["float64", "datetime64[ns]", pl.String]),
    ("", ["str", pl.String]),
    ("Time", ["category", pl.Enum(["Time"]), pa.string()]),
    (2**53, ["float64", pl.Int64]),
    (2**53 + 1, ["Int64", pa.uint64()]),
    (0.1, ["float64"]),
    (Decimal("0.1"), [pl.Decimal(9, 2), pa.decimal128(9, 3)]),
    (WHEN, ["datetime64[s]", pl.Datetime("ns"), pa.timestamp("ns")]),
    (WHEN.replace(tzinfo=UTC), ["datetime64[us, UTC]", pl.Datetime("ns", "UTC"), pa.timestamp("s", "UTC")]),
    (
        WHEN.replace(tzinfo=UTC).astimezone(BERLIN),
        ["datetime64[ns, Europe/Berlin]", pl.Datetime("ms", "Europe/Berlin")],
    ),
    (SECOND, ["timedelta64[ns]", pl.Duration("us"), pa.duration("ns")]),
    (10**9, [pl.Int64]),
    ([SECOND], ["object", pl.List(pl.Duration("ns")), pa.list_(pa.duration("ns"))]),
    ([10**9], [pl.List(pl.Int64)]),
    ({"a": "x", "at": WHEN}, ["object", pl.Struct({"a": pl.Enum(["x"]), "at": pl.Datetime("ns")})]),
    ({"a": "y", "at": WHEN}, [pl.Struct({"a": pl.Enum(["y"]), "at": pl.Datetime("ns")})]),
]


def holding(cell, dtype):
    if isinstance(dtype, str):
        return pd.DataFrame({"id": [1, 2], "c": pd.Series([cell, None], dtype=dtype)})
    if isinstance(dtype, pa.DataType):
        return pa.table({"id": [1, 2], "c": pa.array([cell, None], dtype)})
    return pl.DataFrame({"id": [1, 2], "c": pl.Series([cell, None], dtype=dtype)})


@pytest.mark.parametrize("long", [1, 256], ids=["buffers", "lists"])
def test_under_loose_types_cells_agree_exactly_where_they_mean_the_same(long, monkeypatch):
    monkeypatch.setattr(packed, "LONG", long)
    tables = [(cell, dtype, returned(holding(cell, dtype))) for cell, dtypes in CELLS for dtype in dtypes]
    rules = itertools.cycle([Rules(loose_types=True, **order) for order in ORDERS])
    pairs = itertools.combinations(tables, 2)
    assert [(a[:2], b[:2]) for a, b in pairs if judge(a[2], b[2], next(rules)).disagreed == (a[0] is b[0])] == []


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
@pytest.mark.parametrize("zone", ["UTC", "Europe/Berlin", "Australia/Lord_Howe", "America/St_Johns"])
def test_zoned_times_in_buffers_read_as_they_do_one_by_one(zone, unit, monkeypatch):
    change = pd.Timestamp("2024-10-27T01:00", tz="UTC")
    around = [change + pd.Timedelta(step, unit) for step in (-1, 0, 1)]
    others = ["1890-03-01", "1969-12-31T23:59:59.5", "2024-04-06T14:59:59", "2024-04-06T15:00", "2150-07-01", None]
    times = pd.Series([*around, *pd.to_datetime(others, utc=True, format="ISO8601")]).dt.as_unit(unit)
    frame = pd.DataFrame({"at": times.dt.tz_convert(zone)})

    def read(long):
        monkeypatch.setattr(packed, "LONG", long)
        tables = [frozen(each) for each in (frame, frame.set_index("at"), pl.from_pandas(frame), pa.table(frame))]
        assert all(bool(each.content["at"].packed) == (long == 1) for each in tables[::2])
        return [fingerprint(each) for each in (*tables, as_version_1(tables[0]))]

    assert read(1) == read(256)


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
def test_a_tolerance_on_a_long_column_of_times_excuses_only_those_within_it(zone):
    times = pd.Series(pd.date_range("2024-10-27T00:50", periods=300, freq="s", tz="UTC")).dt.tz_convert(zone)
    later = times + SECOND
    later[7], later[9] = times[7] + 2.001 * SECOND, pd.NaT
    found = differences(pd.DataFrame({"at": later}), pd.DataFrame({"at": times}), abs_tol_at=("$.at=2s",))
    assert [path for path, _ in found] == ["root['at'][7]", "root['at'][9]"]


def test_a_tolerance_does_not_excuse_another_offset_in_a_long_column():
    times = pd.Series(pd.date_range("2024-10-27T00:59:59", periods=300, freq="s", tz="UTC")).dt.tz_convert(BERLIN)
    found = differences(pd.DataFrame({"at": times + SECOND}), pd.DataFrame({"at": times}), abs_tol_at=("$.at=2s",))
    assert [path for path, _ in found] == ["root['at'][0]"]


FRAME = pd.DataFrame({"id": [1, 2], "x": [1.0, 2.0]})
BY_ID = pd.Index([1, 2], name="id")
UNLIKE = {
    "a named index of 0, 1": (FRAME.rename_axis("n"), FRAME[::-1].reset_index(drop=True).rename_axis("n")),
    "labels": (FRAME.set_axis([5, 6]), FRAME.set_axis([6, 5])),
    "the order of columns": (FRAME, FRAME[["x", "id"]]),
    "columns of one name": tuple(pd.DataFrame([[1, *row]], columns=["id", "a", "a"]) for row in ([2, 3], [3, 2])),
    "a series' name": (pd.Series([1, 2], BY_ID), pd.Series([1, 2], BY_ID, name="value")),
    "the columns of empty tables": (FRAME[:0], pl.DataFrame({"id": [], "y": []})),
    "lazy frames": (pl.LazyFrame({"id": [1]}), pl.LazyFrame({"id": [2]})),
    "a SQL result": (FRAME, {"columns": ["id", "x"], "rows": [(1, 1.0), (2, 2.5)]}),
}


@pytest.mark.parametrize("name", UNLIKE)
def test_no_order_of_rows_and_no_loose_types_hide_a_difference_in(name):
    rules = [
        {**order, "loose_types": loose} for order in [*ORDERS, {"unordered": ("$..*",)}] for loose in (False, True)
    ]
    assert [each for each in rules if agree(*UNLIKE[name], **each)] == []


def test_any_order_below_the_top_reorders_a_cell_but_not_the_rows():
    assert agree(pl.DataFrame({"c": [[1, 2]]}), pl.DataFrame({"c": [[2, 1]]}), unordered=("$..*",))
    assert not agree(pl.DataFrame({"c": [1, 2]}), pl.DataFrame({"c": [2, 1]}), unordered=("$..*",))


def test_null_and_nan_stay_apart_without_loose_types():
    assert not agree(pl.DataFrame({"c": [None, 1.0]}), pl.DataFrame({"c": [float("nan"), 1.0]}))


def test_a_duplicate_key_is_a_difference_even_in_equal_tables():
    assert differences(FRAME.assign(id=1), FRAME.assign(id=1), key=("id",)) == [("root[id=1]", "duplicate key")]


def test_only_a_tolerance_that_names_a_csv_column_reads_it_as_numbers():
    a, b = [{"version": "1.10"}], [{"version": "1.1"}]
    assert not agree(a, b, csv=True, rel_tol=1e-9)
    assert agree(a, b, csv=True, rel_tol_at=("$.version=1e-9",))


@pytest.mark.parametrize("table", [FRAME, {"columns": ["id", "x"], "rows": [(1, 2)]}, [{"id": "1", "x": "2"}]])
def test_ignoring_every_column_leaves_nothing(table):
    def something(*ignore):
        rules = Rules(ignore=ignore, csv=True)
        return leaves_something([(frozen(table), rules.at())], rules)

    assert (something("$.id"), something("$.id", "$.x")) == (True, False)


def test_an_input_table_is_shown_by_its_cells():
    shown = render_input(frozen(FRAME.astype({"x": "float32"}).set_axis([5, 6])))
    assert shown == "DataFrame({'id': [1, 2], 'x': array([1.0, 2.0], dtype='float32')}, index=[5, 6])"


@pytest.mark.parametrize("path", ["root[1]", "$[1]"])
def test_a_path_to_a_numbered_column_does_not_reach_the_row_of_that_number(path):
    frame = pd.DataFrame([[1, 2], [3, 4]])
    assert agree(frame, pd.DataFrame([[1, 0], [3, 0]]), ignore=(path,))
    assert not agree(frame, pd.DataFrame([[1, 2], [0, 4]]), ignore=(path,))


@pytest.mark.parametrize("labels", [["id", "a", "a"], ["id", WHEN, 0.5]], ids=["shared", "objects"])
def test_rows_match_by_key_whatever_the_columns_are_called(labels):
    frame = pd.DataFrame([[1, "id-1", 3], [2, "id-2", 5]], columns=labels)
    other = pd.DataFrame([[2, "id-8", 5], [1, "id-9", 3]], columns=labels)
    assert agree(frame, other, key=("id",), mask=(r"id-\d",))
    assert not agree(frame, other, key=("id",))


@pytest.mark.parametrize("length", [7, 8, 300])
def test_texts_in_buffers_differ_in_their_last_byte(length, monkeypatch):
    monkeypatch.setattr(packed, "LONG", 1)
    text = "a" * length

    def agrees_with(other):
        ours, theirs = pl.DataFrame({"id": [1, 2], "c": [text, "b"]}), pl.DataFrame({"id": [2, 1], "c": ["b", other]})
        return agree(ours, theirs, key=("id",))

    assert [agrees_with(other) for other in (text, text[:-1], text + "\0")] == [True, False, False]


def test_a_long_table_s_digest_follows_its_cells_but_not_what_the_rules_allow():
    def digest(frame):
        return table_digest(frame_of(frozen(frame)), Rules(key=("id",), rel_tol=1e-6).at())

    assert digest(FRAME) == digest(FRAME[::-1].reset_index(drop=True)) == digest(FRAME.assign(x=FRAME.x + 1e-12))
    assert digest(FRAME) not in (digest(FRAME.assign(x=[2.0, 1.0])), digest(FRAME.assign(x=[1.0, 2.00001])))


def test_a_large_outcome_is_judged_once_unless_it_or_the_rules_change():
    calls = []
    counted = remembering_large(lambda *args: calls.append(None))
    first, same, other = (returned(bytes(2**20) + end) for end in (b"a", b"a", b"b"))
    for args in [(first, Rules()), (same, Rules()), (other, Rules()), (other, Rules(rel_tol=0.1))]:
        counted(*args)
    assert len(calls) == 3


def test_a_sql_result_s_difference_names_its_column():
    a, b = ({"columns": ["id", "price"], "rows": [(1, price)]} for price in (2, 3))
    assert differences(a, b) == [("root['price'][0]", "value")]


def test_a_worker_reads_a_long_column_of_nested_nanoseconds():
    def times(last):
        return pa.table({"c": pa.array([[n] for n in [*range(399), last]], pa.list_(pa.duration("ns")))})

    [finding] = compare(lambda _: times(1), lambda _: times(2), inputs=[0]).findings
    assert [row.label for row in finding.example.table.rows] == ["399"]

"""Tables against a slow, plain model, and a pandas pipeline against its polars port."""

import itertools
import math
import subprocess
import sys

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oracle.values import packed
from tests.core.helpers import agree
from tests.support import last_report, oracle, write

pytestmark = pytest.mark.integration

ROWS = st.lists(
    st.tuples(st.integers(0, 3), st.sampled_from([None, 1.0, 1.4, 1.8]), st.sampled_from([None, "", "a", "é" * 4])),
    max_size=4,
)
LIBRARIES = {
    "pandas": lambda columns: pd.DataFrame(columns).astype({"id": "int64", "x": "float64", "s": "str"}),
    "polars": lambda columns: pl.DataFrame(columns, {"id": pl.Int64, "x": pl.Float64, "s": pl.String}),
    "arrow": lambda columns: pa.table(columns, pa.schema({"id": "int64", "x": "double", "s": "string"})),
}


def as_csv(columns):
    rows = zip(*columns.values(), strict=True)
    return [{name: "" if cell is None else str(cell) for name, cell in zip(columns, row, strict=True)} for row in rows]


def model(a, b, order, tolerance, ignored):
    def same(p, q):
        close = p[1] == q[1] or (None not in (p[1], q[1]) and math.isclose(p[1], q[1], abs_tol=tolerance))
        return p[0] == q[0] and (close or ignored == "x") and (p[2] == q[2] or ignored == "s")

    if len(a) != len(b) or ("key" in order and any(len({row[0] for row in side}) < len(side) for side in (a, b))):
        return False
    return any(all(map(same, a, each)) for each in (itertools.permutations(b) if order else [b]))


@pytest.mark.parametrize("form", ["buffers", "lists", "csv"])
@settings(max_examples=150, deadline=None, database=None, derandomize=True)
@given(a=ROWS, data=st.data())
def test_tables_agree_exactly_where_the_model_does(form, a, data):
    def pick(*choices):
        return data.draw(st.sampled_from(choices))

    b = [(id, pick(x, x, 1.4), pick(s, s, s, "a")) for id, x, s in data.draw(st.permutations(a) | ROWS)]
    order, tolerance, ignored = pick({}, {"key": ("id",)}, {"unordered": ("$",)}), pick(0, 0.5), pick("", "", "x", "s")
    rules = {**order, "ignore": (pick("$.", "$[*].", "$..") + ignored,) if ignored else ()}
    if form == "csv":
        a, b = ([(id, x, s or "") for id, x, s in rows] for rows in (a, b))
        makers, rules["csv"] = [as_csv, as_csv], True
    else:
        makers = [pick(*LIBRARIES.values()), pick(*LIBRARIES.values())]
        rules["loose_types"] = makers[0] is not makers[1] or pick(False, True)
    by_path = {"abs_tol_at": (f"{pick('$.x', '$[*].x')}={tolerance}",)}
    rules |= by_path if form == "csv" else pick(by_path, {"abs_tol": tolerance})
    tables = [
        make({column: [row[i] for row in rows] for i, column in enumerate(["id", "x", "s"])})
        for make, rows in zip(makers, (a, b), strict=True)
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(packed, "LONG", 1 if form == "buffers" else 256)
        assert agree(*tables, **rules) == model(a, b, order, tolerance, ignored)


PIPELINES = """
import pandas as pd, polars as pl
SHOPS = {"shop": [1, 2], "city": ["Oslo", "Rome"], "staff": [4, 9]}
def old(orders):
    orders = orders.assign(day=pd.to_datetime(orders.placed).dt.normalize())
    totals = orders.groupby(["shop", "day"], as_index=False).amount.mean().merge(pd.DataFrame(SHOPS), how="left")
    return totals.astype({"city": "category"}).set_index(["shop", "day"])
def new(orders):
    orders = pl.from_pandas(orders).with_columns(day=pl.col("placed").str.to_datetime().dt.date())
    return orders.group_by("day", "shop").agg(pl.col("amount").mean()).join(pl.DataFrame(SHOPS), "shop", "left")
def broken(orders):
    shop = pl.col("shop")
    return new(orders).filter(shop != 4).with_columns(
        amount=pl.col("amount") + (shop == 3), city=pl.col("city").replace({"Oslo": "Rome", "Rome": "Oslo"}))
"""
ORDERS = """shop,placed,amount
1,2024-01-01 10:00:00,2.5
2,2024-01-02 09:00:00,
3,2024-01-02 11:00:00,4
4,2024-01-03 08:00:00,1
"""
FLAGS = "--cases", "orders.csv", "--read", "table", "--loose-types", "--key", "shop,day"


def test_a_polars_port_agrees_with_its_pandas_pipeline(tmp_path):
    write(tmp_path, p_py=PIPELINES, orders_csv=ORDERS)
    run = oracle("compare", "p:new", "p:old", *FLAGS, cwd=tmp_path)
    assert run.returncode == 0, run.stdout + run.stderr
    assert "NaN and null" in run.stdout


def test_a_wrong_cell_a_lost_row_and_swapped_cells_are_named_by_key_and_column(tmp_path):
    write(tmp_path, p_py=PIPELINES, orders_csv=ORDERS)
    run = oracle("compare", "p:broken", "p:old", *FLAGS, "--no-shrink", cwd=tmp_path)
    findings = last_report(tmp_path)["comparisons"][0]["findings"]
    assert {each["title"]: [row["label"] for row in each["example"]["table"]["rows"]] for each in findings} == {
        "returns other values in the column 'amount'": ["shop=3, day='2024-01-02'"],
        "returns other values in the column 'city'": ["shop=1, day='2024-01-01'", "shop=2, day='2024-01-02'"],
        "leaves out rows": ["shop=4, day='2024-01-03'"],
    }, run.stdout
    assert "amount: 1 cell differs, by 1" in run.stdout


def test_an_input_table_is_shrunk_and_can_be_replayed_and_pinned(tmp_path):
    write(tmp_path, p_py="def old(t): return t.num_rows\ndef new(t): return t.num_rows - str(t).count('77')")
    columns = {"n": [5, 77, 9], "tags": [["a"], [], None], "at": pa.array([1, 2, 3], pa.timestamp("ns", "UTC"))}
    pyarrow.parquet.write_table(pa.table(columns), tmp_path / "in.parquet")
    oracle("compare", "p:new", "p:old", "--cases", "in.parquet", "--read", "arrow", cwd=tmp_path)
    [finding] = last_report(tmp_path)["comparisons"][0]["findings"]
    assert "[77]" in finding["example"]["input"]
    assert "tags" not in finding["example"]["input"]
    write(tmp_path, pinned_py=oracle("pin", finding["id"], cwd=tmp_path).stdout)
    assert oracle("replay", finding["id"], cwd=tmp_path).returncode == 1
    calls = "import pinned; [test() for name, test in vars(pinned).items() if name.startswith('test_')]"
    pinned = subprocess.run([sys.executable, "-c", calls], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert "returns 0 where the reference returns 1" in pinned.stderr


def test_looking_for_written_paths_in_a_long_table_unpacks_only_its_first_cells(monkeypatch):
    from oracle.values.output import OutputFreezer
    from oracle.values.packed import Packed
    from oracle.worker.written.events import paths_in

    frozen = OutputFreezer().whole(pl.DataFrame({"n": range(5000), "file": [f"out/{n}.txt" for n in range(5000)]}))
    unpacked, cells = [], Packed.cells
    monkeypatch.setattr(Packed, "cells", lambda *args: unpacked.append(cells(*args)) or unpacked[-1])
    assert "out/0.txt" in paths_in(frozen, 256)
    assert sum(map(len, unpacked)) < 256

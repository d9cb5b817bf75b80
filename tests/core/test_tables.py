"""Tables against a slow, plain model, and a pandas pipeline against its polars port."""

import itertools
import math

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oracle.values import packed
from tests.core.helpers import agree
from tests.support import last_report, oracle, write

ROWS = st.lists(
    st.tuples(st.integers(0, 3), st.sampled_from([None, 1.0, 1.4, 1.8]), st.sampled_from([None, "", "a", "é" * 4])),
    max_size=4,
)
LIBRARIES = {
    "pandas": lambda columns: pd.DataFrame(columns).astype({"id": "int64", "x": "float64", "s": "str"}),
    "polars": lambda columns: pl.DataFrame(columns, {"id": pl.Int64, "x": pl.Float64, "s": pl.String}),
    "arrow": lambda columns: pa.table(columns, pa.schema({"id": "int64", "x": "double", "s": "string"})),
}


def model(a, b, order, tolerance):
    def same(p, q):
        close = p[1] == q[1] or (None not in (p[1], q[1]) and math.isclose(p[1], q[1], abs_tol=tolerance))
        return close and (p[0], p[2]) == (q[0], q[2])

    if len(a) != len(b) or ("key" in order and any(len({row[0] for row in side}) < len(side) for side in (a, b))):
        return False
    return any(all(map(same, a, each)) for each in (itertools.permutations(b) if order else [b]))


@pytest.mark.parametrize("long", [1, 256], ids=["buffers", "lists"])
@settings(max_examples=200, deadline=None, database=None)
@given(a=ROWS, data=st.data())
def test_tables_agree_exactly_where_the_model_does(long, a, data):
    b = [(id, data.draw(st.sampled_from([x, x, 1.4])), s) for id, x, s in data.draw(st.permutations(a) | ROWS)]
    names = data.draw(st.tuples(*[st.sampled_from(list(LIBRARIES))] * 2))
    order = data.draw(st.sampled_from([{}, {"key": ("id",)}, {"unordered": ("$",)}]))
    tolerance = data.draw(st.sampled_from([0.0, 0.5]))
    loose = names[0] != names[1] or data.draw(st.booleans())
    tables = [
        LIBRARIES[name]({column: [row[i] for row in rows] for i, column in enumerate(["id", "x", "s"])})
        for name, rows in zip(names, (a, b), strict=True)
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(packed, "LONG", long)
        assert agree(*tables, loose_types=loose, abs_tol=tolerance, **order) == model(a, b, order, tolerance)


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
    run = oracle("compare", "p:broken", "p:old", *FLAGS, cwd=tmp_path)
    findings = last_report(tmp_path)["comparisons"][0]["findings"]
    assert {each["title"]: each["example"]["table"]["rows"][0]["label"][:5] for each in findings} == {
        "returns other values in the column 'amount'": "shop=",
        "returns other values in the column 'city'": "shop=",
        "leaves out rows": "shop=",
    }, run.stdout
    assert all(each["example"]["shrunk"] and each["commands"]["replay"] for each in findings)

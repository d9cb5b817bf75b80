"""A million shuffled rows with one wrong cell, matched by key under a tolerance, against datacompy."""

import pytest

from tests.benchmarks.timing import Miss, at_least, ratio, timed
from tests.support import write

pytestmark = pytest.mark.bench

TABLES = """
import time, numpy as np, pandas as pd, polars as pl
N, random = 1_000_000, np.random.default_rng(0)
old = pd.DataFrame({
    "id": np.arange(N),
    **{name: random.random(N) for name in ("price", "tax", "weight")},
    **{name: random.integers(0, 1_000, N) for name in ("count", "shop")},
    "kind": random.choice(["book", "film", "game"], N),
    "customer": pd.Series(random.integers(0, N, N)).astype(str) + "@example.org",
    "placed": np.datetime64("2024-01-01", "us") + random.integers(0, 10**13, N),
})
new = old.assign(price=old.price * (1 + 1e-12))
new.loc[123_456, "tax"] += 1
new = new.sample(frac=1, random_state=0).reset_index(drop=True)
"""
AS_POLARS = "old, new = pl.from_pandas(old), pl.from_pandas(new)\n"
ORACLE = """
from oracle import compare
started = time.perf_counter()
[finding] = compare(lambda _: new, lambda _: old, inputs=[0], key="id", rel_tol=1e-9).findings
print(time.perf_counter() - started)
assert [row.label for row in finding.example.table.rows] == ["id=123456"]
"""
DATACOMPY = """
from datacompy import {0}
started = time.perf_counter()
compared = {0}(new, old, join_columns="id", rel_tol=1e-9)
report = compared.report()
print(time.perf_counter() - started)
assert "123456" in report
"""


@pytest.mark.parametrize(
    ("rival", "frames", "floor", "measured"),
    [("PandasCompare", "", 2, 0.96), ("PolarsCompare", AS_POLARS, 1, 0.4)],
    ids=["pandas", "polars"],
)
def test_a_million_rows_by_key_keep_up_with_datacompy(tmp_path, rival, frames, floor, measured):
    write(tmp_path, theirs_py=TABLES + frames + DATACOMPY.format(rival), ours_py=TABLES + frames + ORACLE)
    rounds = [[float(timed(tmp_path, name)[1]) for name in ("theirs.py", "ours.py")] for _ in range(3)]
    miss = Miss(measured, "both frames are copied out of the sides twice, to confirm the finding, and digested")
    at_least(ratio(f"a million rows, {rival}", *map(min, zip(*rounds, strict=True))), floor, miss)

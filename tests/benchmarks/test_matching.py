"""Matching items takes time in proportion to their number, or nearly."""

import math
import random
import time

import pytest

from oracle.core.equality import compare_values
from oracle.core.rules import Rules
from tests.benchmarks.timing import ratio

pytestmark = pytest.mark.bench


def records(count, chance):
    rows = [{"id": n, "name": f"n{n}", "price": chance.random()} for n in range(count)]
    moved = [{**row, "price": row["price"] * (1 + 1e-9)} for row in chance.sample(rows, count)]
    moved[count // 2]["name"] = "wrong"
    return moved, rows, Rules(key=("id",), rel_tol_at=("$..price=1e-6",))


def jittered(points, chance):
    moved = [tuple(x + chance.uniform(-1e-9, 1e-9) for x in point) for point in chance.sample(points, len(points))]
    moved[0] = (moved[0][0], -1.0)
    return moved, points, Rules(unordered=("$",), abs_tol=1e-6)


def scattered(count, chance):
    return jittered([(chance.random(), chance.random()) for _ in range(count)], chance)


def grid(count, chance):
    """Many points share each coordinate, so sorting pairs hardly any."""
    side = math.isqrt(count)
    return jittered([(n // side / 10, n % side / 10) for n in range(count)], chance)


def seconds(make, count):
    a, b, rules = make(count, random.Random(0))
    times = []
    for _ in range(3):
        started = time.process_time()
        found = compare_values(a, b, rules).differences
        times.append(time.process_time() - started)
    assert 1 <= len(found) <= 2
    return min(times)


@pytest.mark.parametrize(
    ("make", "count"),
    [(records, 10_000), (records, 100_000), (scattered, 1_000), (scattered, 10_000), (grid, 1_000), (grid, 10_000)],
)
def test_ten_times_the_items_take_at_most_fifteen_times_as_long(make, count):
    job = f"{make.__name__}, {10 * count:,} and {count:,}"
    assert ratio(job, seconds(make, 10 * count), seconds(make, count)) <= 15

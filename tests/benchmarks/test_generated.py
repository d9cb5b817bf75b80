"""Generated inputs against plain Hypothesis, whole process against whole process."""

import subprocess
import sys
import time

import pytest

from tests.support import last_report, oracle, write

pytestmark = pytest.mark.bench

CASES = 10_000
SIDES = """
def mine(numbers):
    numbers = list(numbers)
    numbers.sort()
    return numbers
"""
GIVEN = f"""
from hypothesis import given, settings, strategies as st
from sides import mine

@settings(max_examples={CASES}, database=None, deadline=None)
@given(st.lists(st.integers()))
def test(numbers):
    assert mine(numbers) == sorted(numbers)

test()
"""


def test_generated_lists_are_three_times_as_fast_as_given(tmp_path):
    write(tmp_path, sides_py=SIDES, plain_py=GIVEN)
    started = time.perf_counter()
    subprocess.run([sys.executable, "plain.py"], cwd=tmp_path, check=True)
    between = time.perf_counter()
    run = oracle(
        "compare", "sides:mine", "builtins:sorted", "--generate", "st.lists(st.integers())", "-n", CASES, cwd=tmp_path
    )
    theirs, ours = between - started, time.perf_counter() - between
    print(f"{CASES:,} generated lists: @given {theirs:.2f} s, oracle {ours:.2f} s, {theirs / ours:.1f}x")
    assert run.returncode == 0, run.stderr
    assert last_report(tmp_path)["comparisons"][0]["counts"]["agreed"] == CASES
    assert theirs / ours >= 3

"""A suite of many small tests, with `assert_agree` and with `@given`. Each figure is a whole pytest run."""

import pytest

from tests.benchmarks.timing import Miss, at_least, best, ratio
from tests.support import write

pytestmark = pytest.mark.bench

TESTS = 60
SIDES = """
import collections, itertools

def sort_new(numbers): return sorted(numbers, reverse=True)[::-1]
def sort_old(numbers): return sorted(numbers)
def words_new(text): return [len(word) for word in text.split()], text.casefold()
def words_old(text): return list(map(len, text.split())), text.casefold()
def clamp_new(three): return max(min(three[0], max(three[1:])), min(three[1:]))
def clamp_old(three): return sorted(three)[1]
def invert_new(table): return {value: key for key, value in sorted(table.items())}
def invert_old(table): return dict(pair[::-1] for pair in sorted(table.items()))
def half_new(number): return number * 0.5
def half_old(number): return number / 2
def runs_new(data): return [(key, len(list(run))) for key, run in itertools.groupby(data)]
def runs_old(data): return [(key, sum(1 for _ in run)) for key, run in itertools.groupby(data)]
"""
STRATEGIES = {
    "sort": "st.lists(st.integers())",
    "words": "st.text()",
    "clamp": "st.tuples(st.integers(), st.integers(), st.integers())",
    "invert": "st.dictionaries(st.text(max_size=5), st.integers(0, 99))",
    "half": "st.floats(allow_nan=False)",
    "runs": "st.binary()",
}
HEAD = "from hypothesis import given, settings, strategies as st\nimport sides\n"
GIVEN = """
@settings(max_examples=100, database=None, deadline=None)
@given({strategy})
def test_{number}(value):
    assert sides.{name}_new(value) == sides.{name}_old(value)
"""
OURS = """
def test_{number}():
    oracle.assert_agree(sides.{name}_new, sides.{name}_old, inputs={strategy}, max_examples=100, seed={number})
"""


def suite(template):
    jobs = list(STRATEGIES.items()) * (TESTS // len(STRATEGIES))
    return "".join(template.format(number=n, name=name, strategy=strategy) for n, (name, strategy) in enumerate(jobs))


def test_60_tests_of_100_generated_examples(tmp_path):
    write(tmp_path, sides_py=SIDES, test_given_py=HEAD + suite(GIVEN), test_ours_py=f"{HEAD}import oracle{suite(OURS)}")
    theirs, ours = best(tmp_path, ("-m", "pytest", "-q", "test_given.py"), ("-m", "pytest", "-q", "test_ours.py"))
    miss = Miss(0.95, "each test forks pytest twice, which with its page faults costs as much as @given's whole test")
    at_least(ratio("60 tests of 100 generated examples", theirs, ours), 2.5, miss)

"""A suite of many small tests, with `assert_agree` and with `@given`. Each figure is a whole pytest run."""

import re

import pytest
from attrs import frozen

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
# A side that logs is not self-contained, so it cannot run in a kept worker.
LOGGING = "import logging\nlog = logging.getLogger()" + re.sub(r": return (.*)", r": log.debug(''); return \1", SIDES)
FORKS = "each test forks pytest, and pays for the page faults that follow"


@frozen
class Suite:
    miss: Miss | None
    sides: str = SIDES
    ours: str = OURS
    ending: str = ""
    """Added to each strategy."""


SUITES = {
    "a seed for each test": Suite(
        Miss(1.9, "half of a test is Hypothesis drawing, and a third of the run is start-up")
    ),
    "the default seed": Suite(None, ours=OURS.replace(", seed={number}", "")),
    "sides given as strings": Suite(
        Miss(1.4, "each worker is a fork of a host"),
        ours=re.sub(r"sides\.(\S+?),", r"'sides:\1',", OURS).replace(", seed={number}", ""),
    ),
    "sides that log": Suite(Miss(1.2, FORKS), sides=LOGGING),
    "strategies that call the user's code": Suite(Miss(1.2, FORKS), ending=".map(lambda value: value)"),
}


def suite(template, ending=""):
    jobs = list(STRATEGIES.items()) * (TESTS // len(STRATEGIES))
    tests = (
        template.format(number=n, name=name, strategy=strategy + ending) for n, (name, strategy) in enumerate(jobs)
    )
    return "".join(tests)


@pytest.mark.parametrize("name", SUITES)
def test_60_tests_of_100_generated_examples(name, tmp_path):
    kind = SUITES[name]
    given, ours = HEAD + suite(GIVEN, kind.ending), f"{HEAD}import oracle{suite(kind.ours, kind.ending)}"
    write(tmp_path, sides_py=kind.sides, test_given_py=given, test_ours_py=ours)
    times = best(tmp_path, ("-m", "pytest", "-q", "test_given.py"), ("-m", "pytest", "-q", "test_ours.py"))
    at_least(ratio(f"60 tests of 100 generated examples, {name}", *times), 2.5, kind.miss)

"""2,000 goldens against 2,000 syrupy snapshots. Each figure is a whole process, start-up included."""

import json
import os
import subprocess
import sys
import time

import pytest

from tests.benchmarks.timing import Miss, at_least, ratio

pytestmark = pytest.mark.bench

COUNT = 2_000
SUBJECT = """
import json, pathlib

CASES = json.loads(pathlib.Path("cases.json").read_text())

def describe(text):
    return {"text": text, "words": text.split(), "length": len(text), "ratio": len(text) / 7, "tags": ("a", None)}
"""
PER_CASE = """
import pytest
from subject import CASES, describe

@pytest.mark.parametrize("case", CASES)
def test(case, {fixture}):
    {check}
"""
FILES = {
    "cases.json": json.dumps({f"case-{number}": f"the quick brown fox {number}" for number in range(COUNT)}),
    "subject.py": SUBJECT,
    "test_syrupy.py": PER_CASE.format(fixture="snapshot", check="assert describe(CASES[case]) == snapshot"),
    "test_fixture.py": PER_CASE.format(fixture="golden", check="golden(describe(CASES[case]))"),
    "test_empty.py": PER_CASE.format(fixture="", check="assert describe(CASES[case])"),
    "test_side.py": "import oracle\nfrom subject import CASES, describe\n"
    "def test(): oracle.assert_agree(describe, 'golden:g', inputs=CASES)",
}
PYTEST = ["pytest", "-q", "-p", "no:cacheprovider"]
RUNS = {
    "syrupy": ([*PYTEST, "-p", "syrupy", "test_syrupy.py"], "--snapshot-update"),
    "command line": (["oracle", "compare", "subject:describe", "golden:g", "--cases", "cases.json"], "--update"),
    "assert_agree": ([*PYTEST, "-p", "oracle.pytest_plugin", "test_side.py"], "--oracle-update"),
    "fixture": ([*PYTEST, "-p", "oracle.pytest_plugin", "test_fixture.py"], "--oracle-update"),
    "empty tests": ([*PYTEST, "test_empty.py"], "-q"),
}


@pytest.fixture(scope="module")
def best(tmp_path_factory):
    """The quickest time of each run, by its name."""
    tmp_path, env = tmp_path_factory.mktemp("goldens"), {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)

    def seconds(*arguments):
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", *arguments], cwd=tmp_path, env=env, check=True, capture_output=True)
        return time.perf_counter() - start

    for argv, update in RUNS.values():
        seconds(*argv, update)
    rounds = [{name: seconds(*argv) for name, (argv, _) in RUNS.items()} for _ in range(5)]
    best = {name: min(times[name] for times in rounds) for name in RUNS}
    for name, taken in best.items():
        print(f"\n{name}: {taken:.2f} s, {best['syrupy'] / taken:.2f}x", end="")
    assert len(list((tmp_path / "g").iterdir())) == COUNT
    return best


@pytest.mark.parametrize("way", ["command line", "assert_agree"])
def test_2000_goldens_are_checked_5_times_as_fast_as_by_syrupy(best, way):
    miss = Miss(3.95, "most of the time goes to starting pytest and the engine") if way == "assert_agree" else None
    at_least(best["syrupy"] / best[way], 5, miss)


def test_the_fixture_costs_a_test_a_third_of_what_syrupys_does(best):
    own_costs = ((best[name] - best["empty tests"]) / COUNT * 1e3 for name in ("syrupy", "fixture"))
    miss = Miss(2.8, "half of the cost is pytest's, for a fixture and for hooks")
    at_least(ratio("ms a test over an empty one, syrupy and golden", *own_costs), 3, miss)

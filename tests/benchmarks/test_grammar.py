"""--grammar against Hypothesis's `from_lark` on the same file, whole process against whole process."""

import subprocess
import sys
import time

import pytest

from tests.support import ROOT, last_report, oracle, write

pytestmark = pytest.mark.bench

OURS = 20_000
SIDES = """
def size(text):
    return len(text)

def last_index(text):
    return text.rfind("")
"""
GIVEN = """
import sys
from hypothesis import HealthCheck, given, settings
from hypothesis.extra.lark import from_lark
from lark import Lark

seen = set()

@settings(max_examples=int(sys.argv[2]), database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(from_lark(Lark.open(sys.argv[1])))
def test(text):
    seen.add(text)

test()
print(len(seen))
"""


@pytest.mark.parametrize(("name", "examples"), [("arithmetic", 200), ("json", 1500)])
def test_a_grammar_gives_distinct_inputs_twice_as_fast_as_from_lark(name, examples, tmp_path):
    pytest.importorskip("lark")
    write(tmp_path, sides_py=SIDES, plain_py=GIVEN)
    command = [sys.executable, "plain.py", ROOT / f"oracle/features/grammar/shipped/{name}.lark", str(examples)]
    started = time.perf_counter()
    distinct = int(subprocess.run(command, cwd=tmp_path, check=True, capture_output=True).stdout)
    between = time.perf_counter()
    run = oracle("compare", "sides:size", "sides:last_index", "--grammar", name, "-n", OURS, "-j", 1, cwd=tmp_path)
    theirs, ours = distinct / (between - started), OURS / (time.perf_counter() - between)
    print(f"distinct {name} inputs a second: from_lark {theirs:,.0f}, oracle {ours:,.0f}, {ours / theirs:.1f}x")
    assert run.returncode == 0, run.stderr
    assert last_report(tmp_path)["comparisons"][0]["counts"]["agreed"] == OURS
    assert ours / theirs >= 2

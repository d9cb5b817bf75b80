"""`oracle mutate` against mutmut, which drives the same comparison as a pytest test. Start-up counts on both sides."""

import colorsys
import json
import os
import shutil
import subprocess
import sys
import time
from random import Random

import pytest

from tests.benchmarks.timing import Miss, at_least
from tests.support import last_report, oracle, write

pytestmark = pytest.mark.bench

SIDES = """
import colorsys
import colours

def subject(case):
    return getattr(colours, case[0])(*case[1:])

def reference(case):
    return getattr(colorsys, case[0])(*case[1:])
"""
# In one process, or mutmut would not see the test reach the source.
SAME_COMPARISON = """
from oracle import assert_agree, cases
from sides import reference, subject

def test_agree():
    assert_agree(subject, reference, inputs=cases("cases.jsonl"), in_process=True, no_shrink=True)
"""
# Less than the same comparison, and the quickest that a test can be: `==`, up to the first difference.
BARE_LOOP = """
import json
from sides import reference, subject

def test_agree():
    with open("cases.jsonl") as file:
        for case in map(json.loads, file):
            assert subject(case) == reference(case)
"""
SETTINGS = """
[tool.mutmut]
source_paths = ["colours"]
also_copy = ["sides.py", "cases.jsonl", "test_agree.py"]

[tool.pytest.ini_options]
pythonpath = ["."]
"""


def timed(run):
    start = time.perf_counter()
    done = run()
    assert done.returncode == 0, done.stdout + done.stderr
    return time.perf_counter() - start


@pytest.mark.parametrize("test", [SAME_COMPARISON, BARE_LOOP], ids=["assert_agree", "bare loop"])
def test_mutants_are_tried_faster_than_by_mutmut(tmp_path, test):
    random = Random(0)
    cases = [[random.choice(colorsys.__all__), *(random.randint(1, 9) / 10 for _ in "rgb")] for _ in range(1000)]
    (tmp_path / "colours").mkdir()
    shutil.copy(colorsys.__file__, tmp_path / "colours" / "__init__.py")
    lines = "\n".join(map(json.dumps, cases))
    write(tmp_path, sides_py=SIDES, test_agree_py=test, pyproject_toml=SETTINGS, cases_jsonl=lines)
    flags = "--cases", "cases.jsonl", "--source", "colours", "-j", 2
    env = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    mutmut = [sys.executable, "-m", "mutmut", "run", "--max-children", "2"]

    ours = timed(lambda: oracle("mutate", "sides:subject", "sides:reference", *flags, cwd=tmp_path))
    theirs = timed(lambda: subprocess.run(mutmut, cwd=tmp_path, env=env, capture_output=True, text=True, check=False))

    score = last_report(tmp_path)["comparisons"][0]["mutation"]
    codes = list(json.loads((tmp_path / "mutants/colours/__init__.py.meta").read_text())["exit_code_by_key"].values())
    speed_up = (score["total"] / ours) / (len(codes) / theirs)
    print(f"\noracle: {score['caught']} of {score['total']} caught in {ours:.2f} s")
    print(f"mutmut: {codes.count(1)} of {len(codes)} caught in {theirs:.2f} s")
    print(f"mutants a second: {speed_up:.1f}x")
    assert score["caught"] > score["total"] / 2
    assert codes.count(1) > len(codes) / 2
    at_least(speed_up, 5, Miss(3.6, "each mutant costs a fork of a worker") if test == BARE_LOOP else None)

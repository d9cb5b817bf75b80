import json
import subprocess
import sys

import pytest

from tests.support import oracle, run_pytest, write

pytestmark = pytest.mark.integration

TESTS = """
from hypothesis import strategies as st
from oracle import Adapter, assert_agree, corpus

class Mine(Adapter):
    def run(self, n):
        return min(n, 50)

def test_generated():
    assert_agree(abs, lambda n: max(n, -n), inputs=st.integers(), max_examples=25, json="generated.json")
    assert_agree(Mine(), lambda n: n, inputs=range(99))

def test_optional():
    assert_agree(Mine(), abs, inputs=corpus("absent"), optional=True)

def test_profile():
    assert_agree("tool", abs, inputs=[1, -2])
"""
CONFIG = '[sides]\ntool = "operator:abs"\n[profiles.broken.sides]\ntool = "operator:neg"'


def pytest_output(folder, *args):
    return run_pytest("-q", "-rs", *args, cwd=folder).stdout


@pytest.fixture
def project(tmp_path):
    write(tmp_path, test_mine_py=TESTS, oracle_toml=CONFIG)
    return tmp_path


def test_a_failure_shows_the_findings_and_how_to_rerun_and_can_be_replayed_and_accepted(project):
    output = pytest_output(project)
    assert "1 failed, 1 passed, 1 skipped" in output
    assert "Mine returns 50 where the reference returns 51" in output
    assert "pytest test_mine.py::test_generated" in output
    assert "oracle/" not in output.replace(".oracle/", "")
    [report] = project.glob(".oracle/*test_generated*/report.json")
    assert report.with_suffix(".html").exists()
    [finding] = json.loads(report.read_text())["comparisons"][0]["findings"]
    assert oracle("replay", finding["id"], cwd=project).returncode == 1
    write(project, test_mine_py=TESTS.replace("Mine", "Renamed"))
    assert oracle("replay", finding["id"], cwd=project).returncode == 2
    write(project, test_mine_py=TESTS)
    assert oracle("accept", "--all", "--reason", "capped", cwd=project).returncode == 0
    output = pytest_output(project)
    assert "2 passed, 1 skipped" in output
    assert "1 known finding in test_mine.py::test_generated" in output
    assert not report.exists()


def test_the_flags_reach_every_comparison_under_xdist(project):
    flags = ("--oracle-seed=9", "--oracle-max-examples=30", "--oracle-no-skip", "--oracle-profile=broken")
    assert "3 failed" in pytest_output(project, "-n2", *flags)
    [entry] = json.loads((project / "generated.json").read_text())["comparisons"]
    assert (entry["seed"], entry["counts"]["cases"]) == (9, 30)


def test_the_plugin_imports_none_of_our_dependencies():
    code = (
        "import sys, pytest; before = set(sys.modules); import oracle.pytest_plugin; print(*set(sys.modules) - before)"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {name.split(".")[0] for name in loaded} == {"oracle"}

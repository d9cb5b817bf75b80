"""A run needs no place to write but the temporary folder."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support import oracle, write

pytestmark = pytest.mark.integration

# Root may write anywhere, unless it gives that up.
AS_A_USER = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.getuid() == 0 else []
SIDES = "def same(x: int): return x\ndef other(x: int): return x + 0\ndef wrong(x: int): return -x\n"
TESTS = """
from oracle import assert_agree
def test_same(): assert_agree("m:same", "m:other", inputs=[1])
def test_wrong(): assert_agree("m:wrong", "m:other", inputs=[1])
"""


@pytest.fixture
def read_only(folder):
    """Runs Python with the folder as its read-only current folder, home and cache."""
    if AS_A_USER and not shutil.which("setpriv"):
        pytest.skip("setpriv is not installed")
    write(folder, m_py=SIDES, c_jsonl="1\n2\n", test_m_py=TESTS)
    env = {**os.environ, **dict.fromkeys(("HOME", "XDG_CACHE_HOME", "ORACLE_CACHE_DIR"), str(folder))}

    def run(*args):
        subprocess.run(["chmod", "-R", "a-w", folder], check=True)
        command = [*AS_A_USER, sys.executable, "-m", *args]
        return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False)

    yield run
    subprocess.run(["chmod", "-R", "u+w", folder], check=True)


@pytest.mark.parametrize("inputs", [("--cases", "c.jsonl"), (), ("--cases", "c.jsonl", "--search", "1s")])
def test_sides_that_agree_pass(read_only, inputs):
    done = read_only("oracle", "compare", "m:same", "m:other", "-j1", *inputs)
    assert done.returncode == 0, done.stdout + done.stderr


def test_findings_are_shown_with_a_note_that_they_were_not_saved(read_only):
    done = read_only("oracle", "compare", "m:wrong", "m:other", "--cases", "c.jsonl")
    assert done.returncode == 1
    assert "was not saved" in done.stdout


def test_a_green_report_that_could_not_be_replaced_is_not_taken_for_the_last_run(read_only, folder):
    assert oracle("compare", "m:same", "m:other", "--cases", "c.jsonl", cwd=folder).returncode == 0
    assert read_only("oracle", "compare", "m:wrong", "m:other", "--cases", "c.jsonl").returncode == 1
    assert "may be older than the last run" in read_only("oracle", "report").stderr


def test_tests_pass_and_fail_by_their_verdicts(read_only):
    printed = read_only("pytest", "-p", "no:cacheprovider").stdout
    assert "1 failed, 1 passed" in printed
    assert "OracleError" not in printed


def test_a_revision_is_checked_out_elsewhere(read_only, folder):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for args in (["init"], ["add", "."], ["commit", "-m", "Add the sides"]):
        subprocess.run([*git, *args], cwd=folder, capture_output=True, check=True)
    write(folder, m_py=SIDES.replace("return x\n", "return x * 1\n"))
    done = read_only("oracle", "compare", "m:same", "m:same@git=HEAD", "--cases", "c.jsonl", "-j1")
    assert done.returncode == 0, done.stdout + done.stderr

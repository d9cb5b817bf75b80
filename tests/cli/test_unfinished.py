"""After a run that did not finish, no earlier report is still green."""

import json
import signal

import pytest

from oracle import OracleError, assert_agree, compare
from tests.support import oracle, run_pytest, write

pytestmark = pytest.mark.integration

SIDES = """
import os, signal
def same(x): return x
def other(x): return x + 0
def wrong(x): return -x
def kills(x): os.kill(os.getppid(), int(os.environ["SIGNAL"]))
"""
CONFIG = '[comparisons.c]\nsubject = "m:same"\nreference = "m:other"\ncases = "c.jsonl"\njunit = "r.xml"\n'
REPORTS = ("--junit", "r.xml", "--json=r.json", "--html", "r.html", "--markdown", "r.md")


@pytest.fixture
def run(folder):
    write(folder, m_py=SIDES, c_jsonl="1\n2\n")
    return lambda *args, **more: oracle(*args, cwd=folder, **more)


def against(subject):
    return "compare", subject, "m:other", "--cases", "c.jsonl", "-j1"


@pytest.mark.parametrize(
    "args", [(*against("m:same"), "--no-such-flag"), (*against("m:same"), "--timeout", "soon"), against("m:kills")]
)
def test_no_report_stays_green_after_a_wrong_flag_or_a_kill(run, folder, args):
    assert run(*against("m:same"), *REPORTS).returncode == 0
    assert run(*args, *REPORTS, env={"SIGNAL": str(int(signal.SIGKILL))}).returncode in (2, -signal.SIGKILL)
    assert [run(*command).returncode for command in (["gate", "r.xml"], ["report"], ["report", "r.json"])] == [1, 2, 2]
    assert all("did not finish" in (folder / name).read_text() for name in ("r.html", "r.md"))
    assert not (folder / ".oracle" / "report.html").exists()


@pytest.mark.parametrize("mistake", ['timout = "5s"', "[not toml"])
def test_a_report_that_a_broken_config_names_turns_red(run, folder, mistake):
    write(folder, oracle_toml=CONFIG)
    assert run("compare").returncode == 0
    write(folder, oracle_toml=CONFIG + mistake)
    assert run("compare").returncode == 2
    assert run("gate", "r.xml").returncode == 1


def test_the_last_findings_outlive_runs_that_fail(run):
    run(*against("m:wrong"), "--json", "r.json")
    identity = json.loads(run("report", "--json", "-").stdout)["comparisons"][0]["findings"][0]["id"]
    assert run(*against("m:wrong"), "--no-such-flag").returncode == run(*against("m:absent")).returncode == 2
    assert run("replay", identity).returncode == 1
    assert f"accepted {identity}" in run("accept", "--all", "--reason", "meant").stdout


def test_a_file_that_is_no_report_survives_a_run_that_fails(run, folder):
    files = {"r_xml": "<project/>", "r_json": '{"name": "mine"}', "r_html": "<!doctype html>", "r_md": "## Notes"}
    write(folder, **files)
    assert run(*against("m:same"), *REPORTS, "--no-such-flag").returncode == 2
    assert [(folder / name.replace("_", ".")).read_text() for name in files] == list(files.values())


def test_a_merge_refuses_a_shard_whose_rerun_failed_and_turns_its_own_report_red(run):
    shard = (*against("m:same"), "--shard", "1/1", "--json", "1.json")
    assert run(*shard).returncode == run("merge", "1.json", "--junit", "r.xml").returncode == 0
    run(*shard, "--no-such-flag")
    assert "did not finish" in run("merge", "1.json", "--junit", "r.xml").stderr
    assert run("gate", "r.xml").returncode == 1


def test_a_shard_that_is_named_as_a_merges_output_by_mistake_is_unharmed(run):
    run(*against("m:same"), "--shard", "1/1", "--json", "1.json")
    assert run("merge", "--json", "1.json").returncode == 2
    assert run("merge", "1.json").returncode == 0


def test_a_call_with_a_wrong_option_turns_its_report_red(run):
    assert compare(abs, lambda x: x, inputs=[1], junit="r.xml")
    with pytest.raises(OracleError):
        assert_agree(abs, lambda x: x, inputs=[1], junit="r.xml", timout=1)
    assert run("gate", "r.xml").returncode == 1


def test_a_pytest_run_that_cannot_start_turns_its_report_red(run, folder):
    write(folder, test_a_py="def test_a(): pass")
    assert run_pytest("--junitxml=r.xml", cwd=folder).returncode == 0
    write(folder, conftest_py="import no_such_module")
    run_pytest("--junitxml=r.xml", cwd=folder)
    assert run("gate", "r.xml").returncode == 1

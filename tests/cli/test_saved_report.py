"""The commands that act on a finding, given a report of an earlier run."""

import json

import pytest

from tests.support import last_report, oracle, run_pytest, write

pytestmark = pytest.mark.integration
COMPARE = ("compare", "math:floor", "math:trunc", "--cases", "n.json", "-j1")
TEST = """
from oracle import assert_agree

def test_it():
    assert_agree(lambda n: n, abs, inputs=[-1])
"""


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A folder whose last run is forgotten, and the id of that run's finding."""
    folder = tmp_path_factory.mktemp("saved")
    write(folder, n_json="[-1.5, 2.5]", other_html="<!doctype html><p>mine")
    oracle(*COMPARE, "--html", "saved.html", "--json", "saved.json", cwd=folder)
    identity = last_report(folder)["comparisons"][0]["findings"][0]["id"]
    (folder / ".oracle/report.json").unlink()
    return folder, identity


@pytest.mark.parametrize("file", ["saved.html", "saved.json"])
def test_a_saved_report_replays(saved, file):
    folder, identity = saved
    run = oracle("replay", identity, "--report", file, cwd=folder)
    assert (run.returncode, f"[{identity}]" in run.stdout) == (1, True)


def test_a_page_accepts_just_what_the_json_does(saved):
    folder, identity = saved
    for form in ("html", "json"):
        oracle("accept", identity, "--reason", "ok", "--report", f"saved.{form}", "--baseline", form, cwd=folder)
    assert identity in (folder / "html").read_text()
    assert (folder / "html").read_text() == (folder / "json").read_text()


def test_a_page_that_is_no_report_is_refused(saved):
    run = oracle("replay", saved[1], "--report", "other.html", cwd=saved[0])
    assert (run.returncode, "other.html carries no findings" in run.stderr) == (2, True)


def test_a_tests_saved_page_replays_through_that_test(tmp_path):
    write(tmp_path, test_it_py=TEST)
    run_pytest(cwd=tmp_path)
    [report] = tmp_path.glob(".oracle/*/report.json")
    identity = json.loads(report.read_text())["comparisons"][0]["findings"][0]["id"]
    report.unlink()
    report.with_suffix(".html").rename(tmp_path / "saved.html")
    assert oracle("replay", identity, "--report", "saved.html", cwd=tmp_path).returncode == 1

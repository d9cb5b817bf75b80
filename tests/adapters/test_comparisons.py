"""Commands, workers and services as sides of whole runs, through the real command line."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.adapters.server import serving
from tests.adapters.sides import EXAMPLES
from tests.support import last_report, oracle

pytestmark = pytest.mark.integration
UNRULY = "worker:" + shlex.join([sys.executable, "-S", str(Path(__file__).with_name("unruly_worker.py"))])


@pytest.fixture
def compare(tmp_path):
    def compare(*arguments, cases=None, **env):
        """The exit status, and the report of each comparison."""
        if cases is not None:
            (tmp_path / "cases.json").write_text(json.dumps(cases))
            arguments += ("--cases", "cases.json")
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        run = oracle("compare", *arguments, cwd=tmp_path, env=env | {"PATH": path})
        (tmp_path / ".oracle" / "terminal.txt").write_text(run.stdout + run.stderr)
        return run.returncode, *last_report(tmp_path)["comparisons"]

    return compare


def found(comparison):
    return {case for finding in comparison["findings"] for case in finding["cases"]}


def test_jq_and_gojq_differ_on_key_order_unless_their_output_is_parsed(compare):
    cases = {"plain": "[1]", "order": '{"b":1,"a":2}'}
    sides = "cmd:jq -c .", "cmd:gojq -c .", "--no-shrink"
    status, report = compare(*sides, cases=cases)
    assert (status, found(report), compare(*sides, "--parse", "json", cases=cases)[0]) == (1, {"order"}, 0)


def test_sqlite_and_duckdb_differ_on_division_and_not_on_row_order(compare):
    cases = {"divide": "SELECT 7 / 2", "rows": "SELECT 2 UNION SELECT 3 UNION SELECT 1", "bad": "SELECT nothing_here"}
    status, report = compare("sql:sqlite://", "sql:duckdb://", "--no-shrink", cases=cases)
    assert (status, found(report), report["counts"]["both_raised"]) == (1, {"divide"}, 1)


def test_a_command_and_a_function_can_agree(compare):
    status, report = compare("cmd:cat", "json:loads", "--parse", "json", cases=["[1]", '{"a": null}'])
    assert (status, report["counts"]["agreed"]) == (0, 2)


def test_two_commands_that_only_print_their_usage_are_hollow(compare):
    assert compare("cmd:cat --no-such-flag", "cmd:cat --nor-this", cases=["a", "b"])[0] == 3


def test_a_worker_that_hangs_or_dies_is_blamed_for_those_cases_alone(compare):
    cases = {str(number): str(number) for number in range(30)} | {"12": "die", "20": "hang"}
    status, report = compare(UNRULY, "builtins:str", "--timeout", "1s", "--no-shrink", cases=cases)
    assert (status, found(report), report["counts"]["agreed"]) == (1, {"12", "20"}, 28)


def test_a_post_is_sent_once_even_though_it_is_a_finding(compare):
    with serving() as server:
        status, _ = compare(f"{server.url}/one", f"{server.url}/other", cases=["some text"])
    assert (status, sorted(server.seen)) == (1, [("POST", "/one"), ("POST", "/other")])


def test_shrinking_a_get_never_sends_another_method(compare):
    with serving() as server:
        status, _ = compare(f"{server.url}/one", f"{server.url}/other", cases=[{"method": "GET", "path": "/long/path"}])
    assert (status, {method for method, _ in server.seen}) == (1, {"GET"})
    assert len(server.seen) > 4


def test_credentials_reach_no_report(compare, tmp_path):
    with serving() as server:
        subject = server.url.replace("//", "//me:hunter-one@") + "/a?token=${TOKEN}&api_key=hunter-two"
        status, _ = compare(subject, f"{server.url}/b", cases=[{"path": "/"}], TOKEN="hunter-three")
    assert (status, "/a/?token=hunter-three&api_key=hunter-two" in {path for _, path in server.seen}) == (1, True)
    stored = {path.name: path.read_bytes() for path in (tmp_path / ".oracle").rglob("*") if path.is_file()}
    assert {"report.json", "report.html", "terminal.txt"} <= stored.keys()
    assert [name for name, content in stored.items() if b"hunter" in content] == []


def test_the_parity_example_agrees_three_ways(compare, tmp_path):
    shutil.copytree(EXAMPLES / "parity", tmp_path, dirs_exist_ok=True)
    with subprocess.Popen([sys.executable, "words.py", "http", "0"], cwd=tmp_path, stdout=subprocess.PIPE) as server:
        try:
            status, *reports = compare(PORT=server.stdout.readline().decode().strip())
        finally:
            server.kill()
    assert (status, [report["counts"]["agreed"] for report in reports]) == (0, [5, 5])

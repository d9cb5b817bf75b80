"""Commands, workers and services as sides of whole runs."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from oracle import compare
from tests.adapters.server import serving
from tests.adapters.sides import EXAMPLES
from tests.support import last_report, oracle

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("folder")]
UNRULY = "worker:" + shlex.join([sys.executable, "-S", str(Path(__file__).with_name("unruly_worker.py"))])


@pytest.fixture
def command(tmp_path):
    def command(*arguments, cases=None, **env):
        """The exit status, and the report of each comparison."""
        if cases is not None:
            (tmp_path / "cases.json").write_text(json.dumps(cases))
            arguments += ("--cases", "cases.json")
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        run = oracle("compare", *arguments, cwd=tmp_path, env=env | {"PATH": path})
        (tmp_path / ".oracle" / "terminal.txt").write_text(run.stdout + run.stderr)
        return run.returncode, *last_report(tmp_path)["comparisons"]

    return command


def found(result):
    return {case for finding in result.findings for case in finding.cases}


def test_jq_and_gojq_differ_on_key_order_unless_their_output_is_parsed():
    sides, inputs = ("cmd:jq -c .", "cmd:gojq -c ."), {"plain": "[1]", "order": '{"b":1,"a":2}'}
    assert found(compare(*sides, inputs=inputs, no_shrink=True)) == {"order"}
    assert compare(*sides, inputs=inputs, parse="json")


def test_sqlite_and_duckdb_differ_on_division_and_not_on_row_order():
    inputs = {"divide": "SELECT 7 / 2", "rows": "SELECT 2 UNION SELECT 3 UNION SELECT 1", "bad": "SELECT nothing_here"}
    result = compare("sql:sqlite://", "sql:duckdb://", inputs=inputs, no_shrink=True)
    assert (found(result), result.counts.both_raised) == ({"divide"}, 1)


def test_a_command_and_a_function_can_agree():
    assert compare("cmd:cat", json.loads, inputs=["[1]", '{"a": null}'], parse="json").counts.agreed == 2


def test_two_commands_that_only_print_their_usage_are_hollow():
    assert compare("cmd:cat --no-such-flag", "cmd:cat --nor-this", inputs=["a", "b"]).status == "hollow"


def test_a_worker_that_hangs_or_dies_is_blamed_for_those_cases_alone():
    inputs = {str(number): str(number) for number in range(30)} | {"12": "die", "20": "hang"}
    result = compare(UNRULY, str, inputs=inputs, timeout=1, no_shrink=True)
    assert (found(result), result.counts.agreed) == ({"12", "20"}, 28)


def test_a_post_is_sent_once_even_though_it_is_a_finding():
    with serving() as server:
        result = compare(f"{server.url}/one", f"{server.url}/other", inputs=["some text"])
    assert (result.status, sorted(server.seen)) == ("disagree", [("POST", "/one"), ("POST", "/other")])


def test_shrinking_a_get_never_sends_another_method():
    with serving() as server:
        result = compare(f"{server.url}/one", f"{server.url}/other", inputs=[{"method": "GET", "path": "/long/path"}])
    assert (result.status, {method for method, _ in server.seen}) == ("disagree", {"GET"})
    assert len(server.seen) > 4


def test_credentials_reach_no_report(command, tmp_path):
    with serving() as server:
        subject = server.url.replace("//", "//me:hunter-one@") + "/a?token=${TOKEN}&api_key=hunter-two"
        status, _ = command(subject, f"{server.url}/b", cases=[{"path": "/"}], TOKEN="hunter-three")
    assert (status, "/a/?token=hunter-three&api_key=hunter-two" in {path for _, path in server.seen}) == (1, True)
    stored = {path.name: path.read_bytes() for path in (tmp_path / ".oracle").rglob("*") if path.is_file()}
    assert {"report.json", "report.html", "terminal.txt"} <= stored.keys()
    assert [name for name, content in stored.items() if b"hunter" in content] == []


def test_the_parity_example_agrees_three_ways(command, tmp_path):
    shutil.copytree(EXAMPLES / "parity", tmp_path, dirs_exist_ok=True)
    with subprocess.Popen([sys.executable, "words.py", "http", "0"], cwd=tmp_path, stdout=subprocess.PIPE) as server:
        try:
            status, *reports = command(PORT=server.stdout.readline().decode().strip())
        finally:
            server.kill()
    assert (status, [report["counts"]["agreed"] for report in reports]) == (0, [5, 5])

"""Laws on the command line, in the config file, and of commands and corpora."""

import json
import subprocess
import zipfile

import jsonschema
import pytest

from oracle import Side, check, corpus
from oracle.inputs.source import Supply
from tests.support import ROOT, last_report, oracle, write

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("folder")]

CONFIG = """
[comparisons.pair]
subject = "builtins:str"
reference = "builtins:repr"
cases = "values.jsonl"

[comparisons.saves]
check = "json:dumps"
round-trip = "json:loads"
cases = "values.jsonl"
"""


def found(result):
    return [(f["title"], f["cases"]) for entry in result.report["comparisons"] for f in entry["findings"]]


def test_a_laws_finding_replays_and_can_be_accepted(folder):
    write(folder, values_jsonl='1\n"a"\n')
    command = "check", "builtins:repr", "--round-trip", "json:loads", "--idempotent", "--cases", "values.jsonl"
    assert oracle(*command, "--no-shrink", cwd=folder).returncode == 1
    ids = [finding["id"] for entry in last_report(folder)["comparisons"] for finding in entry["findings"]]
    replayed = oracle("replay", ids[0], cwd=folder)
    assert (replayed.returncode, "cannot read its output" in replayed.stdout) == (1, True)
    assert oracle("accept", *ids, "--reason", "repr is not JSON", cwd=folder).returncode == 0
    assert oracle(*command, "--no-shrink", cwd=folder).returncode == 0


def test_without_a_side_only_the_configured_checks_run(folder):
    write(folder, oracle_toml=CONFIG, values_jsonl='"a"\n1\n')
    assert oracle("check", cwd=folder).returncode == 0
    assert [entry["name"] for entry in last_report(folder)["comparisons"]] == ["saves: round trip"]


def test_a_report_never_holds_a_sides_environment():
    result = check(Side("json:dumps", env={"TOKEN": "hunter2"}), inputs=[1, 2], round_trip="json:loads")
    assert result
    assert "hunter2" not in result.to_json()


def test_a_laws_report_fits_the_schema_and_its_page_shows_the_breach(folder):
    result = check(repr, inputs=["a"], round_trip=json.loads, no_shrink=True, html="report.html")
    jsonschema.validate(json.loads(result.to_json()), json.loads((ROOT / "oracle/report/schema.json").read_text()))
    assert "<b>by way of:</b>" in (folder / "report.html").read_text()


def test_a_commands_exit_status_is_checked():
    result = check("cmd:sh -c 'read n; exit $n'", inputs=["0", "1", "3"], exit_codes="0,1", no_shrink=True)
    assert found(result) == [("exits with status 3, which is not one of 0,1", ["2"])]


def test_a_command_may_say_why_it_refuses_and_nothing_else():
    result = check("cmd:sh -c 'read n; echo note >&2; exit $n'", inputs=["0", "1"], silent=True, no_shrink=True)
    assert found(result) == [("prints to stderr", ["0"])]


def test_a_command_that_climbs_out_of_its_folder_is_caught():
    result = check(
        "cmd:sh -c 'read f; : > $f'", inputs=["in", "../out", "../../out"], fails_cleanly=True, no_shrink=True
    )
    assert found(result) == [("writes outside its scratch folder", ["1", "2"])]


def test_what_a_linter_prints_as_it_exits_1_is_checked_and_labelled(folder):
    write(folder, codes_json='{"items": {"$ref": "code.json"}}', code_json='{"pattern": "^W"}')
    inputs = ['["W1"]', '["W1", "E2"]']
    result = check("cmd:sh -c 'cat; exit 1'", inputs=inputs, schema="codes.json", labels=list, no_shrink=True)
    assert found(result) == [("does not fit the schema at root[*]: pattern '^W'", ["1"])]
    assert result.report["comparisons"][0]["labels"] == {"E2": 1, "W1": 2}


def test_a_command_that_rewrites_its_file_is_given_that_file_again():
    grows = "cmd:sh -c 'echo >> $0' {}"
    settles = "cmd:sh -c 'echo $(cat $0) > new; mv new $0' {}"
    assert check(settles, inputs=["a  b", "c\n"], idempotent=True)
    assert check(grows, inputs=["a"], idempotent=True, no_shrink=True).status == "disagree"


def test_outputs_are_held_to_the_files_beside_the_inputs(folder):
    (folder / "data").mkdir()
    write(folder / "data", a_txt="a", a_out="A", b_txt="b", c_txt="c", **{"b.txt_out": "wrong"})
    result = check(str.upper, inputs=corpus("data", read="text"), expected=".out")
    assert found(result) == [("returns 'B' where the answer file has 'wrong'", ["b.txt"])]
    [entry] = result.report["comparisons"]
    assert (entry["counts"]["cases"], entry["unsupported"][0]["cases"]) == (3, ["c.txt"])


def test_answer_files_in_an_archive_are_held_to_the_run_s_max_archive(folder, monkeypatch):
    with zipfile.ZipFile(folder / "suite.zip", "w") as suite:
        suite.writestr("a.txt", "a")
        suite.writestr("a.out", "A")
    # As if the archive were past the default limit, and the user had raised it.
    monkeypatch.setitem(Supply.__init__.__kwdefaults__, "max_archive", 1)
    assert check(str.upper, corpus="suite.zip", read="text", expected=".out", max_archive="1M").status == "agree"


def test_an_archive_that_carries_its_answers_grades_a_parser(folder):
    with zipfile.ZipFile(folder / "suite.zip", "w") as suite:
        suite.writestr("valid/a.toml", "a = 1")
        suite.writestr("valid/a.json", "\ufeff" + json.dumps({"a": 1}) + "\r\n")
        suite.writestr("invalid/b.toml", "a =")
    laws = {"must_accept": "valid/*", "must_reject": "invalid/*", "expected": "json"}
    result = check("tomllib:loads", corpus="suite.zip", read="text", **laws)
    assert [(each["status"], each["counts"]["cases"]) for each in result.report["comparisons"]] == [("agree", 1)] * 3


def test_the_copy_that_oracle_keeps_of_a_file_is_no_write_of_the_side(folder):
    (folder / "out").mkdir()
    (folder / "out" / "notes.txt").write_text("notes")

    def size(number):
        return len(subprocess.check_output(["diff", "-s", "out/notes.txt", "out"])) + number

    assert check(size, inputs=[1, 2], fails_cleanly=True)

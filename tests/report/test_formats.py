import copy
import io
import json
import os
from importlib.resources import files
from pathlib import Path

import pytest
from click.testing import CliRunner
from jsonschema import Draft202012Validator

from oracle.cli.report import command
from oracle.core.results import Report
from oracle.errors import OracleError
from oracle.report.formats import FORMATS, check_paths, load_report, write_reports
from oracle.support.json_records import as_json, from_json
from tests.report.samples import HOSTILE, NOT_GREEN, comparison, finding, full, plain, record, render, report

SCHEMA = json.loads(files("oracle.report").joinpath("schema.json").read_bytes())


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(content, name="saved.json"):
    Path(name).write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return name


def test_a_report_survives_saving_and_loading():
    write_reports(record(full(HOSTILE)), {"json": "new/folder/report.json"})
    assert load_report("new/folder/report.json") == record(full(HOSTILE))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_report_that_an_editor_saved_again_loads(encoding):
    assert load_report(saved(render(full(), "json").replace("\n", "\r\n").encode(encoding))) == record(full())


@pytest.mark.parametrize("format", FORMATS)
def test_a_report_on_stdout_gives_no_orders_to_a_ci_log(format, capsysbinary):
    write_reports(record(full(HOSTILE)), {format: "-"})
    lines = capsysbinary.readouterr().out.decode().splitlines()
    assert any("onerror" in line for line in lines)
    assert [line for line in lines if line.lstrip().startswith("::") or "##[" in line or "\x1b" in line] == []


@pytest.mark.parametrize(
    ("paths", "message"),
    [
        ({"json": "-", "html": "-"}, "--json and --html both write to stdout"),
        ({"json": "out", "junit": "./a/../out"}, "--json and --junit both write to"),
        ({"html": "."}, "it is a folder"),
        ({"html": "new/"}, "it is a folder"),
        ({"html": ""}, "the path is empty"),
        ({"html": "saved.json/report.html"}, "Not a directory"),
        ({"html": "x" * 300}, "File name too long"),
        ({"htlm": "out"}, "did you mean 'html'"),
    ],
)
def test_an_unusable_path_is_refused_before_the_run(paths, message):
    saved({})
    with pytest.raises(OracleError, match=message):
        check_paths(paths)


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anywhere")
def test_a_read_only_folder_is_refused_before_the_run():
    Path("locked").mkdir(0o500)
    with pytest.raises(OracleError, match="locked is read-only"):
        check_paths({"html": "locked/new/report.html"})


def test_checking_paths_leaves_nothing_behind():
    check_paths({"json": "-", "html": "new/report.html", "junit": os.devnull, "markdown": os.devnull})
    assert os.listdir() == []


def test_a_closed_stdout_does_not_cost_the_files(monkeypatch):
    monkeypatch.setattr("sys.stdout", closed := io.StringIO())
    closed.close()
    with pytest.raises(ValueError, match="closed file"):
        write_reports(record(full()), {"html": "-", "json": "kept.json"})
    assert load_report("kept.json") == record(full())


def test_one_unwritable_report_does_not_cost_the_others():
    with pytest.raises(OracleError, match="cannot write"):
        write_reports(record(full()), {"html": f"{saved({})}/report.html", "json": "kept.json"})
    assert load_report("kept.json") == record(full())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not valid JSON"),
        (b'{"oracle": 1, "status": "agr', "not valid JSON"),
        (b"[" * 100_000, "not valid JSON"),
        ([], "is not a report"),
        ({"oracle": 2}, "has format 2"),
        ({"oracle": 1, "status": "agree"}, "missing required field `timing`"),
        (report(comparison(), status="fine"), r"'fine' - at `\$.status`"),
        (report(comparison(finding(count=-1))), r">= 0 - at `\$.comparisons\[0\].counts.disagreed`"),
        (report(comparison(counts={**comparison()["counts"], "cases": 9})), "do not add up"),
        (NOT_GREEN["agree with findings"], 'says "agree" but holds disagreements'),
        (NOT_GREEN["no comparisons"], 'its contents say "hollow"'),
        (
            report(comparison(), matrices=[{"name": "m", "sides": ["a"], "agreed": [], "compared": []}]),
            "a row and a column",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_report_is_refused(content, message):
    with pytest.raises(OracleError, match=message):
        load_report(saved(content))


def damaged_copies():
    """The full report with each of its parts in turn dropped, made null, and made of another type."""

    def places(node, path=()):
        for key, child in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
            yield (*path, key)
            yield from places(child, (*path, key))

    whole = full()
    for *path, last in places(whole):
        for damage in ("drop", None, [7]):
            parent = damaged = copy.deepcopy(whole)
            for key in path:
                parent = parent[key]
            if damage == "drop":
                del parent[last]
            else:
                parent[last] = damage
            yield damaged


def loaded(run):
    try:
        return from_json(Report, run)
    except ValueError:
        return None


def passes_the_check(run):
    try:
        return bool(load_report(saved(run)))
    except OracleError:
        return False


def test_whatever_passes_the_check_can_be_drawn_in_every_format():
    passing = list(filter(passes_the_check, damaged_copies()))
    assert len(passing) > 100
    for run in passing:
        assert all([plain(run), *(render(run, format) for format in FORMATS)])


def test_the_records_read_what_the_schema_allows_and_write_nothing_else():
    validator = Draft202012Validator(SCHEMA)
    copies = [(each, loaded(each)) for each in list(damaged_copies())[::2]]
    assert {validator.is_valid(each) for each, read in copies if read is None} == {False}
    assert {validator.is_valid(as_json(read)) for _, read in copies if read} == {True}


def test_the_command_redraws_each_format_from_the_last_run():
    write_reports(record(NOT_GREEN["disagree"]), {"json": ".oracle/report.json"})
    CliRunner().invoke(
        command, [word for format in FORMATS for word in (f"--{format}", format)], catch_exceptions=False
    )
    for format in FORMATS:
        assert Path(format).read_text("utf-8") == render(NOT_GREEN["disagree"], format)


@pytest.mark.parametrize(
    ("name", "code"), [("agree", 0), ("disagree", 1), ("error", 2), ("hollow", 3), ("interrupted", 130)]
)
def test_the_command_shows_a_run_and_exits_as_it_did(name, code):
    run = NOT_GREEN.get(name, report(comparison()))
    result = CliRunner().invoke(command, [saved(run)])
    assert (result.exit_code, result.output) == (code, plain(run) + "\n")


def test_the_command_does_not_draw_over_its_own_source():
    with pytest.raises(OracleError, match="would overwrite"):
        CliRunner().invoke(command, [saved(full()), "--html", "./saved.json"], catch_exceptions=False)
    assert load_report("saved.json") == record(full())

"""Files that oracle 0.1 wrote still open whole. `version_1/` holds them, with the project that they came from."""

import json
import re
import shutil
from pathlib import Path

import pytest

from oracle.triage.agreed import Agreed
from oracle.values.payload import pack
from oracle.values.stored_names import stable
from oracle.worker.copies import InputFile
from tests.support import last_report, oracle

pytestmark = pytest.mark.integration

SAMPLES = Path(__file__).parent / "version_1"
REPORT = json.loads((SAMPLES / "report.json").read_text())
KNOWN = json.loads((SAMPLES / "oracle-known.json").read_text())


def _findings(report, key="findings"):
    return {
        (entry["name"], each["id"], each["title"], each["count"])
        for entry in report["comparisons"]
        for each in entry[key]
    }


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(SAMPLES, tmp_path / "project")


@pytest.fixture(scope="module")
def compared_anew(tmp_path_factory):
    project = shutil.copytree(SAMPLES, tmp_path_factory.mktemp("anew") / "project")
    (project / "oracle-known.json").unlink()
    assert oracle("compare", "-j1", cwd=project).returncode == 1
    assert oracle("accept", "--all", "--reason", "a sample", cwd=project).returncode == 0
    return project


def test_the_same_comparisons_give_the_same_findings_with_the_same_ids(compared_anew):
    assert len(_findings(REPORT)) == 13
    assert _findings(last_report(compared_anew)) == _findings(REPORT)


def test_the_same_inputs_have_the_same_checksums(compared_anew):
    def checksums(report):
        return [(each["agreed_inputs"], each["findings"][0]["evidence"]["inputs"]) for each in report["comparisons"]]

    assert checksums(last_report(compared_anew)) == checksums(REPORT)


@pytest.mark.parametrize("name", [".oracle/report.json", "oracle-known.json"])
def test_a_new_file_names_none_of_our_modules(compared_anew, name):
    text = (compared_anew / name).read_text()
    assert set(re.findall(r'"home": ?"(oracle[^"]*)"', text)) == {"oracle:InputFile", "oracle:Staged"}
    assert not re.findall(r"oracle\.(?:worker|values|features|core|inputs)\b", text)


def test_known_findings_still_cover_every_case_and_their_examples_run_again(project):
    done = oracle("compare", "-j1", cwd=project)
    report = last_report(project)
    assert done.returncode == 0, done.stdout
    assert _findings(report, "known") == _findings(REPORT)
    assert sum(entry["replays"] for entry in report["comparisons"]) == len(KNOWN["findings"])


def test_an_input_file_that_agreed_is_still_on_record_as_one():
    files = next(entry for entry in REPORT["comparisons"] if entry["name"] == "files")
    agreed = Agreed(files["agreed_inputs"])
    payloads = [pack(InputFile(name, (SAMPLES / "corpus" / name).read_bytes())) for name in ("a.txt", "b.txt")]
    assert [payload in agreed for payload in payloads] == [True, False]


def test_goldens_are_still_green(project):
    done = oracle("compare", "-j1", "--config", "goldens.toml", cwd=project)
    assert done.returncode == 0, done.stdout
    assert [entry["counts"]["cases"] for entry in last_report(project)["comparisons"]] == [2, 3, 2, 1]


def test_a_report_shows_every_finding(project):
    done = oracle("report", "report.json", cwd=project)
    assert {identity for _, identity, _, _ in _findings(REPORT)} == set(re.findall(r"\[([0-9a-f]{8})\]", done.stdout))


@pytest.mark.parametrize("name", ["files", "staged", "objects", "scenarios", "commands", "laws: invariant is_lower"])
def test_a_finding_of_a_report_replays(project, name):
    (project / "oracle-known.json").unlink()
    (project / ".oracle").mkdir()
    shutil.copy(project / "report.json", project / ".oracle")
    finding = next(entry for entry in REPORT["comparisons"] if entry["name"] == name)["findings"][-1]
    done = oracle("replay", finding["id"], cwd=project)
    assert done.returncode == 1, done.stderr
    assert finding["example"]["input"][:30] in done.stdout


def test_a_search_goes_on_from_the_stored_inputs(project):
    [store] = shutil.copytree(project / "search", project / ".oracle" / "search").iterdir()
    stored = len(json.loads(store.read_text())["inputs"])
    inputs = "--corpus", "corpus", "--read", "path"
    done = oracle(
        "compare", "samples:read_badly", "samples:read", *inputs, "--name=searched", "--search=0.2s", cwd=project
    )
    assert f"{stored} came from the last" in done.stdout


@pytest.mark.parametrize("data", [b"oracle.worker.copies", b"\x80\x05\xff oracle.worker.copies"])
def test_bytes_that_only_mention_one_of_our_modules_are_left_as_they_are(data):
    assert stable(pack(data)) == pack(data)


def test_a_golden_of_a_missing_file_is_green_in_the_next_run(project):
    command = "compare", "samples:read_badly", "golden:new", "--corpus=corpus", "--read=path", "--faults=missing"
    assert oracle(*command, "--update", cwd=project).returncode == 0
    assert oracle(*command, cwd=project).returncode == 0

"""The typed results, as a user's code and type checker see them."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import oracle
from oracle.report.formats import load_report, render
from tests.support import write

VERSION_1 = Path(__file__).parents[1] / "state" / "version_1" / "report.json"

PROGRAM = """
import oracle

result: oracle.Result = oracle.compare(abs, int, inputs=[-1])
counts: oracle.Counts = result.counts
finding: oracle.Finding = result.findings[0]
example: oracle.Example | None = finding.example
assert example
print(counts.disagreed + 1, finding.title.upper(), example.subject.summary.upper())
print(result.findigns)
print(counts.agred)
print(finding.titel)
print(example.inptu)
"""


@pytest.fixture(scope="module")
def result():
    return oracle.compare(lambda _: 1, lambda _: 2, inputs=[None], in_process=True)


def test_a_result_is_made_of_the_public_types(result):
    [finding] = result.findings
    found = map(type, (result, result.counts, finding, finding.example))
    assert list(found) == [oracle.Result, oracle.Counts, oracle.Finding, oracle.Example]


def test_a_field_reads_alike_by_attribute_by_key_and_in_the_json(result):
    [finding], [in_json] = result.findings, result.report["comparisons"][0]["findings"]
    assert finding.example.input == finding["example"]["input"] == in_json["example"]["input"] == "None"
    with pytest.raises(KeyError, match="titel"):
        finding["titel"]


def test_an_input_of_none_is_stored_and_what_is_absent_has_no_key(result):
    [example] = (finding["example"] for finding in result.report["comparisons"][0]["findings"])
    assert (example["stored"], "original" in example, "error" in example["subject"]) == (None, False, False)


def test_a_report_of_version_1_is_written_back_as_it_was():
    assert json.loads(render(load_report(VERSION_1), "json")) == json.loads(VERSION_1.read_bytes())


@pytest.mark.integration
def test_mypy_flags_each_misspelled_attribute_and_nothing_else(tmp_path):
    pytest.importorskip("mypy")
    write(tmp_path, program_py=PROGRAM)
    settings = f"[mypy]\nmypy_path = {Path(oracle.__file__).parents[1]}\nfollow_imports = skip\n"
    # Checking the whole package would take half a minute, so only the modules that hold these types are read.
    modules = ("api", "core.findings", "core.results", "engine.result", "support.json_records")
    named = ",".join(["oracle", *(f"oracle.{module}" for module in modules)])
    (tmp_path / "mypy.ini").write_text(f"{settings}[mypy-{named}]\nfollow_imports = silent\n")
    command = [sys.executable, "-m", "mypy", "--strict", "program.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    errors = [line.partition("has no attribute ")[2].split('"')[1:2] for line in done.stdout.splitlines()[:-1]]
    assert errors == [["findigns"], ["agred"], ["titel"], ["inptu"]]

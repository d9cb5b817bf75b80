"""The shards in version_1/ were written by release 0.1.0, and what is expected here is what its own merge gave."""

import json
from pathlib import Path

import pytest

from tests.support import oracle

pytestmark = pytest.mark.integration


@pytest.fixture
def merged(folder):
    shards = sorted(map(str, Path(__file__).with_name("version_1").glob("*.json")))
    assert len(shards) == 2
    oracle("merge", *shards, "--json", "whole.json", cwd=folder)
    return {entry["name"]: entry for entry in json.loads((folder / "whole.json").read_text())["comparisons"]}


def test_old_shards_merge_with_the_same_finding_ids(merged):
    findings = [(finding["id"], finding["cases"]) for finding in merged["findings"]["findings"]]
    assert findings == [("b050bb9c", ["texts.jsonl:2", "texts.jsonl:3"])]


def test_the_labels_and_coverage_of_old_shards_add_up(merged):
    entry = merged["measures"]
    assert (entry["status"], entry["labels"], entry["coverage"]["percent"]) == ("agree", {"even": 2, "odd": 2}, 50)


def test_old_shards_with_faults_are_held_to_the_floor_that_was_given(merged):
    [reason] = merged["faults"]["hollow"]
    assert reason["message"].startswith("only 4 of 24 cases gave a value on both sides, and --min-values is 90%")
    assert merged["faults"]["faults"] == {"junk": 18}

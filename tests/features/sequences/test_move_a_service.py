"""The example's Flask app against its FastAPI rewrite, from its recording and from its OpenAPI document."""

import shutil

import pytest

from oracle import Side, compare
from tests.support import ROOT

pytestmark = pytest.mark.integration

FOUND = {
    "delete": "answers 200 where the reference answers 404",
    "limit": "GET /items, adds an item at $.items",
    "quantity": "returns 1 where the reference returns 0 at $.quantity",
    "timestamp": "returns float where the reference returns str at $.created",
    "location": "POST /items, leaves out the header location",
    "media-type": "answers text/plain where the reference answers application/json",
}
RECORDING, DOCUMENT = {"cases": "traffic.har"}, {"openapi": "openapi.yaml", "max_examples": 20}


@pytest.fixture(autouse=True)
def _example(folder):
    shutil.copytree(ROOT / "examples" / "move-a-service", folder, dirs_exist_ok=True)


def run(fault, **inputs):
    return compare(Side("asgi:new_app:app", env={"FAULT": fault}), "wsgi:old_app:app", mask="timestamp", **inputs)


def test_the_faithful_rewrite_agrees_on_the_recording():
    assert run("none", **RECORDING)


def test_the_faithful_rewrite_agrees_on_every_operation_of_the_document():
    result = run("none", **{**DOCUMENT, "max_examples": 8})
    assert result
    assert "5 of 5 operations succeeded on both sides" in str(result)


@pytest.mark.soak
def test_a_document_that_an_app_serves_needs_no_response_schemas_for_its_ids_to_be_carried():
    result = run("none", openapi="/openapi.json", max_examples=4)
    assert result
    assert "5 of 5 operations succeeded on both sides" in str(result)


def slowly(inputs, faults):
    return [pytest.param(inputs, fault, id=f"{next(iter(inputs))}-{fault}", marks=pytest.mark.soak) for fault in faults]


@pytest.mark.parametrize(
    ("inputs", "fault"),
    [
        pytest.param(RECORDING, "timestamp", id="cases-timestamp"),
        *slowly(RECORDING, sorted(set(FOUND) - {"timestamp"})),
        *slowly(DOCUMENT, FOUND),
    ],
)
def test_each_mistake_is_found_and_shrunk_to_at_most_three_requests(inputs, fault):
    finding = next(each for each in run(fault, **inputs).findings if FOUND[fault] in each.title)
    assert len(finding.example.script.splitlines()) <= 3

"""schema.json against the reports that the features really write."""

import json
from importlib.resources import files

import pytest
from jsonschema import Draft202012Validator

from tests.support import last_report, oracle, write

SIDES = """
def new(n): return [n, n > 2]
def old(n): return [n, n > 1]
def same(n): return [n, 1 < n]
def label(output): return str(output[1])
"""
CONFIG = """
[comparisons]
shard = { subject = "s:new", reference = "s:old", cases = "n.json", shard = "1/2", cov = "s", labels = "s:label" }
vote = { subject = ["s:new", "s:old"], reference = "s:same", cases = "n.json", vote = true }
search = { subject = "s:same", reference = "s:old", cases = "n.json", search = 0.1, max-slowdown = 1000 }
law = { check = "builtins:len", cases = "n.txt", fails-cleanly = true, faults = "empty" }
"""


def closed(schema):
    """The schema, with no key allowed that it does not describe."""
    if not isinstance(schema, dict):
        return schema
    inner = {key: closed(value) for key, value in schema.items()}
    return {"additionalProperties": False} | inner if "properties" in schema else inner


@pytest.mark.integration
@pytest.mark.parametrize(
    ("command", "keys"),
    [
        ("compare --no-shrink", ("shard", "coverage", "labels", "matrices", "search", "timed_cases", "evidence")),
        ("check", ("law", "faults")),
        ("mutate s:same s:old --cases n.json --max-mutants 4", ("mutation", "survivors", "partial")),
    ],
)
def test_the_schema_describes_every_key_of_a_real_report(tmp_path, command, keys):
    write(tmp_path, s_py=SIDES, n_json="[2, 0, 5]", n_txt="a", oracle_toml=CONFIG)
    oracle(*command.split(), "-j1", cwd=tmp_path)
    report = last_report(tmp_path)
    assert [key for key in keys if f'"{key}":' not in json.dumps(report)] == []
    schema = closed(json.loads(files("oracle.report").joinpath("schema.json").read_bytes()))
    assert [error.message for error in Draft202012Validator(schema).iter_errors(report)] == []

"""Checking a loaded report against schema.json, and against itself.

jsonschema is an optional extra, so this reads the few keywords that schema.json uses. A test holds the two alike.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from oracle.report import words
from oracle.report.words import Json

_TYPES = {dict: "object", list: "array", str: "string", int: "integer", float: "number", bool: "boolean"}


def flaw(report: Json) -> str | None:
    """The first thing wrong with a report, if any."""
    return next(violations(report), None) or next(_contradictions(report), None)


def violations(report: Any) -> Iterator[str]:
    """Where a report breaks the schema."""
    schema = json.loads(Path(__file__).with_name("schema.json").read_bytes())
    return _check(report, schema, "report", schema["$defs"])


def _check(value: Any, schema: Json, where: str, definitions: Json) -> Iterator[str]:
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    kind = _TYPES.get(type(value), "null")
    allowed = schema.get("type", kind)
    allowed = [allowed] if isinstance(allowed, str) else allowed
    choices = [schema["const"]] if "const" in schema else schema.get("enum")
    if kind not in allowed and not (kind == "integer" and "number" in allowed):
        yield f"{where} should be {' or '.join(allowed)}, not {kind}"
    elif choices and (value not in choices or kind == "boolean"):
        yield f"{where} should be {' or '.join(map(json.dumps, choices))}"
    elif kind == "number" and "type" in schema and not abs(value) < float("inf"):
        yield f"{where} should be a finite number"
    elif "minimum" in schema and value < schema["minimum"]:
        yield f"{where} should be at least {schema['minimum']}"
    elif "pattern" in schema and not re.fullmatch(schema["pattern"], value):
        yield f"{where} should match {schema['pattern']}"
    elif kind == "array" and "items" in schema:
        for index, item in enumerate(value):
            yield from _check(item, schema["items"], f"{where}[{index}]", definitions)
    elif kind == "object":
        yield from (f"{where} lacks {key!r}" for key in schema.get("required", ()) if key not in value)
        for key, member in value.items():
            if inner := schema.get("properties", {}).get(key, schema.get("additionalProperties")):
                yield from _check(member, inner, f"{where}.{key}", definitions)


def _contradictions(report: Json) -> Iterator[str]:
    for index, comparison in enumerate(report["comparisons"]):
        counts, where = comparison["counts"], f"report.comparisons[{index}]"
        if sum(count for _, count in words.counts(comparison)) != counts["cases"]:
            yield f"{where}.counts do not add up to its cases"
        if comparison["status"] == "agree" and (comparison["findings"] or counts["disagreed"] or counts["flaky"]):
            yield f'{where} says "agree" but holds disagreements'
    if report["status"] == "agree" and (verdict := words.verdict(report)) not in ("agree", "partial"):
        yield f'it says "agree", but its contents say "{verdict}"'
    for index, matrix in enumerate(report.get("matrices", ())):
        tables = matrix["agreed"], matrix["compared"]
        if any(len(row) != len(matrix["sides"]) for table in tables for row in (table, *table)):
            yield f"report.matrices[{index}] should have a row and a column for each side"

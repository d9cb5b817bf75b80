"""What --parse reads."""

import json

import pytest

from oracle import OracleError, Side, check, compare

pytestmark = pytest.mark.integration

VALUES = [{"a": "é"}, [1, 2], "é", 1]


def test_text_is_parsed_as_bytes_are():
    assert compare(
        json.dumps, lambda v: json.dumps(v, indent=1, ensure_ascii=False).encode(), inputs=VALUES, parse="json"
    )
    assert compare(lambda n: f"{n}\r\n", lambda n: f"{n}", inputs=[1, 2], parse="lines")


def test_text_that_is_not_json_does_not_agree_with_the_string_that_it_spells():
    assert not compare(str, json.dumps, inputs=["a", "b"], parse="json")


def test_two_empty_outputs_agree_and_are_no_output():
    assert compare(lambda n: b"1" * n, lambda n: b"1" * n + b"\n", inputs=range(3), parse="json")
    assert not compare(lambda n: b"1" * n, lambda n: b"1" * n or b"null", inputs=range(3), parse="json")
    assert compare(lambda n: b"", lambda n: b"\n", inputs=range(3), parse="json").status == "hollow"


def test_a_side_that_gives_values_must_say_that_its_strings_are_values():
    texts = ["[1]", '"1"']
    with pytest.raises(OracleError, match="parsed = true"):
        compare(json.loads, str.encode, inputs=texts, parse="json")
    assert compare(Side(json.loads, parsed=True), str.encode, inputs=texts, parse="json")


def test_a_law_parses_an_output_once():
    assert check(json.dumps, inputs=VALUES, parse="json", invariant=lambda given, output: given == output)

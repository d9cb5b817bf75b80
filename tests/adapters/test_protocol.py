import json
import random
from collections import Counter
from importlib.resources import files

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oracle.adapters import _protocol

SCHEMA = json.loads(files("oracle").joinpath("adapters", "worker.schema.json").read_text())
TAGS = ["$bytes", "$int", "$float", "$map"]
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.binary(max_size=5)
KEYS = st.sampled_from(TAGS) | st.text(max_size=2) | st.integers() | st.tuples(st.binary(max_size=1))
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner, max_size=2), max_leaves=8)


def validator(part):
    return jsonschema.Draft202012Validator({"$defs": SCHEMA["$defs"], "$ref": f"#/$defs/{part}"})


def echo(value):
    line = _protocol.request(1, {"input": value})
    validator("request").validate(json.loads(line))
    return _protocol.reply(line.replace(b'"input"', b'"output"', 1))[1]


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(VALUES)
def test_a_value_comes_back_as_it_was_sent(value):
    assert repr(echo(value)) == repr(value)


@pytest.mark.parametrize("value", [-(10**5000), "\ud800\u2028\r\n"], ids=["5000 digits", "lone surrogate"])
def test_extreme_values_come_back_too(value):
    assert (echo(value) == value) is True


def test_an_integer_that_a_double_would_round_is_sent_as_text():
    assert _protocol.request(1, {"input": [2**53 - 1, 2**53]}) == (
        b'{"id":1,"input":[9007199254740991,{"$int":"9007199254740992"}]}\n'
    )


@pytest.mark.parametrize(
    ("output", "problem"),
    [
        (b'{"a": 1, "a": 2}', "repeats a key"),
        (b'{"$map": [[1, "a"], [true, "b"]]}', "repeats a key"),
        (b'{"$map": [[{}, 1]]}', "object as a key"),
        (b'{"$bytes": "a*b="}', "not base64"),
        (b'{"$bytes": "tAAE="}', "not base64"),
        (b'{"$int": "1_0"}', "wrong kind"),
        (b'"\xff"', "not UTF-8"),
        (b"[" * 100_000, "too deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_output_that_would_lose_something_is_malformed(output, problem):
    with pytest.raises(_protocol.Malformed, match=problem):
        _protocol.reply(b'{"id": 1, "output": %b}' % output)


LINES = {
    "handshake": [b'{"protocol":1,"name":"a","version":"1","sessions":true}'],
    "reply": [
        b'{"id":1,"output":[{"$bytes":"AAE="},{"$int":"-12"},{"$float":"1e3"},{"$map":[[[1],null]]},-0,"\\u00e9"]}',
        b'{"id":2,"rejected":"no","kind":"E"}',
        b'{"id":3,"failed":"no","kind":"E"}',
        b'{"id":4,"unsupported":"no"}',
    ],
}
PIECES = [
    *(b"null", b"true", b"1.0", b"1e999", b"NaN", b"[]", b"{}", b'"x"', b"9" * 5000, b"\\ud800", b"\xff", b"\0", b"="),
    *(b',"kind":null', b',"kind":1', b',"output":1', b',"id":1', b',"failed":"x"'),
    *(json.dumps(tag).encode() for tag in TAGS),
]


def mutate(line, chance):
    for _ in range(chance.randint(1, 2)):
        start = chance.randrange(len(line) + 1)
        piece = chance.choice([chance.choice(PIECES), b"", bytes([chance.choice(line or b"{")])])
        line = line[:start] + piece + line[start + chance.choice([0, 0, 1, 3, 8]) :]
    return line


@pytest.mark.parametrize("part", LINES)
def test_a_damaged_line_is_refused_or_else_is_valid_by_the_schema(part):
    chance, read, check = random.Random(0), getattr(_protocol, part), validator(part)
    seen = Counter()
    for _ in range(10_000):
        line = mutate(chance.choice(LINES[part]), chance)
        try:
            read(line)
        except _protocol.Malformed:
            seen["refused"] += 1
        else:
            seen["read"] += 1
            assert check.is_valid(json.loads(line, parse_int=lambda digits: int(digits[:20]))), line
    assert min(seen["refused"], seen["read"]) > 300

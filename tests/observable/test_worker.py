"""A difference planted in anything that a worker's reply holds, or in any part of a case, is found."""

import shlex
import sys

import pytest

from oracle import compare

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("folder")]
# The case ["reply", OLD, NEW] has each side reply with its own text. Any other case comes back as it arrived.
WORKER = """\
import json, sys
print('{"protocol": 1, "name": "echo", "version": "1"}', flush=True)
for line in sys.stdin:
    request = json.loads(line)
    case = request["input"]
    reply = case[int(sys.argv[1])] if type(case) is list and case[0] == "reply" else '"output": ' + json.dumps(case)
    print('{"id": %d, %s}' % (request["id"], reply), flush=True)
"""
OUTPUTS = {
    "an integer for a float": ("1", "1.0"),
    "an integer for a boolean": ("1", "true"),
    "the sign of zero": ("0.0", "-0.0"),
    "the last digit of a long integer": ("9007199254740993", "9007199254740992"),
    "a tagged integer": ('{"$int": "18446744073709551616"}', '{"$int": "18446744073709551617"}'),
    "NaN for infinity": ('{"$float": "NaN"}', '{"$float": "Infinity"}'),
    "bytes for text": ('{"$bytes": "YQ=="}', '"a"'),
    "a lone surrogate": (r'"\ud800"', r'"\ud801"'),
    "the order of an array": ("[1, 2]", "[2, 1]"),
    "a null member": ("{}", '{"a": null}'),
    "the type of a key": ('{"$map": [[1, 0]]}', '{"1": 0}'),
}
REPLIES = {thing: tuple(f'"output": {text}' for text in pair) for thing, pair in OUTPUTS.items()} | {
    "a rejection for a value": ('"output": null', '"rejected": "no"'),
    "a failure for a rejection": ('"rejected": "no", "kind": "A"', '"failed": "no", "kind": "A"'),
    "a failure's kind": ('"failed": "no", "kind": "A"', '"failed": "no", "kind": "B"'),
}
PARTS = [b"\xff\0", "é\ud800\u2028", 2**70, -0.0, float("nan"), None, True, {1: 2}, {"$int": "1"}, [[], {}]]


@pytest.fixture
def worker(tmp_path):
    (tmp_path / "echo.py").write_text(WORKER)
    return lambda number: "worker:" + shlex.join([sys.executable, "-S", "echo.py", str(number)])


def found(result):
    return {case for finding in result.findings for case in finding.cases}


def test_each_difference_in_a_reply_is_found_and_equal_replies_agree(worker):
    inputs = {thing: ["reply", *pair] for thing, pair in REPLIES.items()}
    inputs["control"] = ["reply", '"output": {"a": 1, "b": 2}', '"output": {"b": 2, "a": 1}']
    assert found(compare(worker(2), worker(1), inputs=inputs, jobs=1, no_shrink=True)) == set(REPLIES)


def test_each_part_of_a_case_reaches_the_worker(worker):
    assert compare(worker(1), lambda case: case, inputs=PARTS, jobs=1, min_cases=len(PARTS)).status == "agree"
    assert len(found(compare(worker(1), lambda case: [case], inputs=PARTS, jobs=1, no_shrink=True))) == len(PARTS)

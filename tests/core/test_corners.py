"""Corners of equality, storage and the hollow floors where a small slip would give a wrong verdict."""

import collections
import dataclasses
import datetime as dt
import functools
import io
import json
import random

import attrs
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from oracle.core.hollow import Evidence, Floors
from oracle.core.outcomes import Kind, Outcome
from oracle.core.rules import Rules
from oracle.core.sketches import exact_key
from oracle.values.fingerprint import fingerprint
from oracle.values.freeze import Freezer
from oracle.values.render import render
from oracle.values.tagged import from_tagged, to_tagged
from oracle.values.thaw import thaw
from oracle.values.wire import Dumper, TooLarge, load_frozen
from tests.core.helpers import agree, differences, excuses, frozen, returned


@pytest.mark.parametrize(("a", "b"), [({1: 0}, {True: 0}), ({"a": 0, 1: 0}, {"a": 0, 1.0: 0})])
def test_keys_that_python_merges_differ_beside_any_others(a, b):
    assert not agree(a, b)
    assert not agree(b, a)


def test_an_opaque_part_is_uncomparable_with_anything():
    assert differences([object()], [1]) == [("root[0]", "uncomparable")]


def test_a_pixel_tolerance_holds_for_the_worst_channel_and_only_for_eight_bits():
    assert not agree(Image.new("RGB", (1, 1), (0, 0, 0)), Image.new("RGB", (1, 1), (0, 1, 9)), pixel_tol=2)
    assert not agree(Image.new("F", (1, 1), 1.0), Image.new("F", (1, 1), 2.0), pixel_tol=255)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int32"])
def test_loose_types_reaches_every_numeric_dtype(dtype):
    assert excuses(np.array([1], dtype), np.array([1.0]), loose_types=True) == {"--loose-types"}
    assert agree(np.array([1], dtype), np.array([1.0]), loose_types=True)
    assert not agree(np.array([1], dtype), np.array([1], object), loose_types=True)


def test_last_digits_are_those_of_the_numbers_own_precision():
    near = 1 + 2**-22
    assert differences([np.float32(1), 1.0], [np.float32(near), near]) == [
        ("root[0]", "last digits"),
        ("root[1]", "value"),
    ]
    assert differences([np.array([1], "f4"), 1.0], [np.array([near], "f4"), near])[1] == ("root[1]", "value")


def test_an_ignore_rule_is_credited_only_where_it_hid_a_difference():
    assert excuses({"a": [1], "b": 0}, {"a": [1], "b": 1}, ignore=("root['a']",)) == set()


def test_items_within_a_tolerance_are_paired_and_the_rest_are_left_over():
    found = differences([1.0, "x", "y"], [b"z", 1.01, b"w"], unordered=("root",), rel_tol=0.1)
    assert sorted(change for _, change in found) == ["extra", "extra", "missing", "missing"]


@pytest.mark.parametrize(
    ("rules", "a", "same", "other"),
    [
        ({"loose_types": True}, [1, 2], (1.0, 2), [2, 1]),
        ({"loose_types": True}, {"a": 1, "b": 2}, {"b": 2.0, "a": 1}, {"a": 2, "b": 1}),
        ({"loose_types": True}, {1, 2}, frozenset({2.0, 1}), {1, 3}),
        ({"loose_types": True}, 2**60, float(2**60), 2**60 + 1),
        ({"loose_types": True}, np.array([1]), np.array([1.0]), np.array([2])),
        ({"unordered": ("root",)}, [1, 2], [2, 1], [2, 2]),
        ({"unordered": ("root[*]",)}, [[1, 2], "x"], [[2, 1], "x"], [[1, 2], "y"]),
        ({"unordered": ("root", "root[*]")}, [[1, 2], [3]], [[3], [2, 1]], [[1], [2, 3]]),
        ({"ignore": ("root[0]",)}, [1, 2], [9, 2], [1, 9]),
    ],
)
def test_a_key_is_shared_by_just_the_values_that_the_rules_make_equal(rules, a, same, other):
    rules = Rules(**rules)
    keys = [exact_key(frozen(value), rules.at()) for value in (a, same, other)]
    assert keys[0] == keys[1] != keys[2]


def test_a_fingerprint_looks_inside_every_container():
    assert fingerprint(frozen([{0, 8}, (1j,)])) == fingerprint(frozen([{8, 0}, (1j,)]))
    assert fingerprint({1}) != fingerprint({2})


@dataclasses.dataclass
class Record:
    _kept: int = 1
    default: int = dataclasses.field(default=2, init=False)

    @functools.cached_property
    def cached(self):
        return 3


@attrs.define(slots=False)
class Defined:
    _kept: int = 1


class Slotted:
    __slots__ = ("a", "b")


class Outer:
    class Inner(list):
        pass


def test_a_record_is_its_fields_and_public_attributes_without_its_private_ones():
    record, defined = Record(), Defined()
    record.public = record._private = defined._private = record.cached
    assert render(frozen([record, defined])) == "[Record(_kept=1, default=2, public=3, cached=3), Defined(_kept=1)]"


def test_an_empty_slot_does_not_hide_the_next():
    value = Slotted()
    value.b = 1
    assert render(frozen(value)) == "Slotted(b=1)"


def test_a_subclass_keeps_its_items_and_its_own_attributes():
    items, queue = Outer.Inner([1]), type("Queue", (collections.deque,), {})([1])
    items.note = queue.note = 2
    assert render(frozen([items, queue])) == "[Inner([1], note=2), Queue([1], note=2, maxlen=None)]"


def test_native_state_is_read_through_the_recipe_for_a_copy():
    assert render(frozen(dt.timezone(dt.timedelta(1) / 24))).startswith("timezone(args=(timedelta(")
    assert not agree(random.Random(1), random.Random(2))
    assert agree(random.Random(1), random.Random(1))


@pytest.mark.parametrize(
    "value",
    [dt.date(2020, 1, 2), memoryview(b"a"), io.StringIO("a"), pd.Timestamp("2020-01-02"), Outer.Inner([1]), {1}],
    ids=lambda value: type(value).__name__,
)
def test_a_stored_input_of_this_kind_is_rebuilt(value):
    stored = json.loads(json.dumps(to_tagged(Freezer(homes=True).whole(value))))
    assert render(frozen(thaw(from_tagged(stored)))) == render(frozen(value))


@pytest.mark.parametrize(
    ("value", "tagged"),
    [
        (2**53, 2**53),
        (-(2**53) - 1, {"$int": "-9007199254740993"}),
        ({"$int": "1"}, {"$dict": [["$int", "1"]]}),
        ("ab\ud800cd\udc00", {"$str": ["ab", 0xD800, "cd", 0xDC00]}),
    ],
)
def test_what_json_would_change_is_tagged(value, tagged):
    assert (to_tagged(value), from_tagged(tagged)) == (tagged, value)


def test_the_quick_form_may_fill_its_limit_exactly_each_time():
    blob = Dumper().dumps("abc")
    dumper = Dumper(len(blob))
    assert [load_frozen(dumper.dumps("abc")) for _ in range(2)] == ["abc", "abc"]
    with pytest.raises(TooLarge):
        dumper.dumps("abcd")


def evidence_of(*outcomes, generated=False, **options):
    evidence = Evidence(Rules(), **options)
    for outcome in outcomes:
        evidence.cases += 1
        if outcome.blob:
            evidence.see_value(outcome, generated=generated)
        else:
            evidence.see_error(outcome, agreed=True)
    return evidence


def test_evidence_is_settled_only_once_outputs_of_every_kind_of_input_have_varied():
    one, two = returned(1), returned(2)
    assert not evidence_of(one, one).settled(generated=False)
    assert not evidence_of(returned(None), returned(b"")).settled(generated=False)
    assert evidence_of(one, two).settled(generated=False)
    assert not evidence_of(one, two).settled(generated=True)
    assert evidence_of(one, two, generated=True).settled(generated=True)


@pytest.mark.parametrize(
    ("outcome", "parsed", "blank"),
    [
        (returned(""), False, False),
        (returned(b""), True, True),
        (returned("x" * 200), True, False),
        (returned({"stdout": b""}, answers_in="stdout"), False, True),
        (returned({"stdout": b"", "files": 1}, answers_in="stdout"), False, False),
        (Outcome(Kind.REJECTED), False, True),
    ],
)
def test_what_counts_as_no_output(outcome, parsed, blank):
    assert (Evidence(Rules(), parsed=True) if parsed else Evidence(Rules())).blank(outcome) is blank


def test_a_failure_is_counted_but_is_no_refusal():
    evidence = evidence_of(Outcome(Kind.FAILED, error="E"))
    assert (evidence.rejections, evidence.errors) == (0, {"E": 1})


@pytest.mark.parametrize(
    ("error", "values", "message", "hint"),
    [
        ("AttributeError", 0, "nothing was compared: the only case", "check that the inputs have the type"),
        ("KeyError", 1, "only 1 of 2 cases gave a value", "give inputs that the sides accept"),
    ],
)
def test_too_few_values_are_counted_and_explained(error, values, message, hint):
    evidence = evidence_of(Outcome(Kind.FAILED, error=error), *[returned(1)] * values)
    [reason] = evidence.reasons(Floors(min_values=50.1))
    assert reason.message.startswith(message)
    assert reason.hint.startswith(hint)


def test_no_cases_are_told_from_too_few():
    assert next(evidence_of().reasons(Floors())).message == "nothing was compared: there were no cases"
    assert next(evidence_of(returned(1)).reasons(Floors(min_cases=2))).message.startswith("only 1 cases ran")

from dataclasses import dataclass
from random import Random

import pytest

from oracle.features.search.operands import follow, substitutions
from oracle.features.search.values import Mutator, places


@dataclass(frozen=True)
class Point:
    x: int


def children(value, *donors, words=(), count=1500):
    mutator, parts = Mutator(Random(0), words, donors, []), places(value)
    return [mutator.edited(parts) for _ in range(count)]


@pytest.mark.parametrize(
    ("leaf", "seen", "wanted", "changed"),
    [
        ("get /x", "GET", "PUT", "PUT /x"),
        ("a;;b", "", "DATA", "a;DATA;b"),
        ("for ", "", " in ", "for a in a"),
        (b"\1", 1, 5, b"\1\0\0\0\0"),
        ("n=17;", 17, 4096, "n=4096;"),
        ("n=17;", 117, 200, "n=100;"),
        ("aa", 2, 5, "aaaaa"),
        (b"..\x00\x07..", 7, 0xCAFE, b"..\xca\xfe.."),
        (b"x", "x", "é", "é".encode()),
        (10, 35, 1000, 975),
    ],
)
def test_a_hint_leads_to_the_input_that_passes_the_comparison(leaf, seen, wanted, changed):
    random = Random(0)
    assert changed in [follow(leaf, seen, wanted, random) for _ in range(400)]


@pytest.mark.parametrize(
    ("leaf", "seen", "wanted", "changed"),
    [
        ("a * *", "*", "L", {"a L *", "a * L"}),
        ("15:05", 5, 8, {"15:07", "15:08", "15:09"}),
        (b"\0\2", 2, 0x102, {b"\1\1", b"\1\2", b"\1\3"}),
        (7, 7, 60, {59, 60, 61}),
        (8, 7, 60, set()),
    ],
)
def test_a_sweep_puts_the_other_operand_in_every_place_that_holds_one(leaf, seen, wanted, changed):
    assert set(substitutions(leaf, seen, wanted, Random(0))) == changed


@pytest.mark.parametrize("leaf", ["", "İ1" * 3, "9" * 5000, b"", b"\xff1", 0, 10**400, 1.5, float("nan")], ids=type)
def test_no_hint_or_edit_breaks_on_an_awkward_value(leaf):
    random, operands = Random(0), ["", "\ud800", "i", b"\xff", -1, 0, 10**5000, 0.5, float("inf"), float("nan")]
    made = [follow(leaf, seen, wanted, random) for seen in operands for wanted in operands for _ in range(12)]
    made += [each for seen in operands for wanted in operands for each in substitutions(leaf, seen, wanted, random)]
    made += [Mutator(random, (), (), ()).cut(places(leaf)) for _ in range(20)]
    made += children(leaf, words=operands[:6], count=300)
    assert {type(each) for each in made} - {type(None)} == {type(leaf)}


def test_text_is_edited_by_token_by_bracket_and_by_splicing():
    made = children("a = [1, [2]]", 'b = {"k": true}', words=["null"], count=6000)
    assert {"a = [null, [2]]", "a = [1, ]", 'a = [1, {"k": true}]', "a = [[1], [2]]"} <= set(made)


def test_binary_data_is_edited_by_field_and_keeps_its_offsets():
    made = children(b"\1abcdef", count=6000)
    assert {b"\1a\0\1def", b"\1a\x80cdef", b"\1abcdef" + bytes(16)} <= set(made)


def test_every_part_of_a_value_keeps_its_type_and_the_original_is_untouched():
    value = {"id": 1, "tags": ["a"], "at": (Point(1), b"x")}
    made = [each for each in children(value) if each.keys() == value.keys() and type(each["at"]) is tuple]
    assert value == {"id": 1, "tags": ["a"], "at": (Point(1), b"x")}
    assert {(type(each["id"]), type(each["tags"]), type(each["at"][0].x)) for each in made} == {(int, list, int)}
    assert len({each["at"][0].x for each in made}) > 10
    assert {0, 1, 2} <= {len(each["tags"]) for each in made}

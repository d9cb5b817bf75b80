"""Tolerances by path, keys, masks and parsed texts."""

import uuid
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from oracle.core.rules import Rules
from oracle.errors import OracleError
from tests.core.helpers import agree, differences, excuses
from tests.core.test_values import Box, Span

NOON = datetime(2020, 1, 1, 12)
A, B, C, D = (str(uuid.UUID(int=n * 7**40)) for n in range(1, 5))


@pytest.mark.parametrize(
    "at",
    [
        lambda s: NOON + timedelta(seconds=s),
        lambda s: (NOON + timedelta(seconds=s)).replace(tzinfo=UTC),
        lambda s: (NOON + timedelta(seconds=s)).isoformat() + "Z",
        lambda s: time(1, 2, s),
        lambda s: timedelta(days=1, seconds=s - 1),
        lambda s: pd.Timestamp(NOON) + pd.Timedelta(seconds=s),
        lambda s: pd.Timedelta(seconds=s),
        lambda s: np.datetime64("2020-01-01T00:00:00", "ns") + np.timedelta64(s, "s"),
        lambda s: np.array([1] * 200 + [s], "m8[s]"),
        lambda s: np.array([min(s, 2)] * 200 + [s], "M8[s]"),
    ],
)
def test_a_tolerance_in_seconds_measures_times_and_durations(at):
    rules = {"abs_tol_at": ("$.at=2s",)}
    assert excuses({"at": at(0)}, {"at": at(2)}, **rules) == {"--abs-tol $.at=2s"}
    assert agree({"at": at(0)}, {"at": at(2)}, **rules)
    assert not agree({"at": at(0)}, {"at": at(3)}, **rules)
    assert not agree({"other": at(0)}, {"other": at(2)}, **rules)
    assert not agree({"at": at(0)}, {"at": at(2)}, abs_tol_at=("$=5",))


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (NOON.replace(tzinfo=UTC), NOON.replace(hour=13, tzinfo=timezone(timedelta(hours=1)))),
        (NOON, NOON.replace(tzinfo=UTC)),
        (NOON, NOON.isoformat()),
        (date(2020, 1, 1), date(2020, 1, 2)),
        ("2020-01-01T00:00:00", "2020-01-01 00:00:00"),
        (1.0, 2.0),
    ],
)
def test_a_tolerance_in_seconds_excuses_nothing_but_the_time(a, b):
    assert not agree(a, b, abs_tol_at=("$=2h",))


@pytest.mark.parametrize("holder", [list, np.array])
def test_a_tolerance_by_path_looks_at_every_int_of_a_long_run(holder):
    a, b = list(range(1000)), list(range(1, 1001))
    assert agree(holder(a), holder(b), abs_tol_at=("$=1",))
    assert differences(holder(a), holder([*b[:-1], 5]), abs_tol_at=("$=1",)) == [("root[999]", "value")]


def test_a_tolerance_by_path_measures_large_ints_exactly_and_never_bools():
    assert not agree(2**60, 2**60 + 2, abs_tol_at=("$=1",))
    assert not agree(True, False, abs_tol_at=("$=1",))


def test_the_path_with_more_names_sets_the_tolerance():
    rules = {"abs_tol": 9, "abs_tol_at": ("$..price=1", "$.tax.price=0")}
    assert agree({"price": Decimal(1), "n": 1.0}, {"price": Decimal(2), "n": 9.0}, **rules)
    assert not agree({"price": 1.0}, {"price": 3.0}, **rules)
    assert not agree({"tax": {"price": 1.0}}, {"tax": {"price": 1.5}}, **rules)


@pytest.mark.parametrize(
    ("row", "field", "place"),
    [
        (lambda k, v: {"k": k, "v": v}, "k", "['v']"),
        (lambda k, v: Box(k=k, v=v), "k", ".v"),
        (Span, "start", ".end"),
        (lambda k, v: (k, v), "0", "[1]"),
    ],
)
def test_a_difference_is_named_by_its_items_key(row, field, place):
    a, b = [row("x", 1), row("y", 2), row("new", 0)], [row("lost", 0), row("y", 3), row("x", 1)]
    assert differences(a, b, key=(field,)) == [
        (f"root[{field}='new']", "extra"),
        (f"root[{field}='lost']", "missing"),
        (f"root[{field}='y']{place}", "value"),
    ]


def test_a_duplicate_key_is_a_difference_even_where_the_sides_are_the_same():
    value = [{"rows": [{"id": 1, "n": n} for n in (1, 2)]}] * 10
    assert differences(value, value, key=("$..rows=id",))[0] == ("root[0]['rows'][id=1]", "duplicate key")
    assert not agree(value, value, key=("$..rows=id",))
    assert excuses(value, value, key=("$..rows=id",)) == {"--key $..rows=id"}  # or it would be said to match nothing
    assert agree(value, value, key=("$..rows=id,n",))


def test_an_item_without_the_key_is_a_difference():
    assert differences([{"id": 1}], [{"id": 1}], key=("idd",)) == [("root[*]", "no key")]


def test_no_tolerance_loosens_a_key():
    assert not agree([{"id": 1.0}], [{"id": 1.1}], key=("id",), abs_tol_at=("$=1",))


@pytest.mark.parametrize(
    ("mask", "a", "b"),
    [
        ("uuid", A, B.upper()),
        ("timestamp", "2020-01-02T03:04:05.678Z", "2021-11-12 13:14:15+02:00"),
        ("timestamp", "Wed, 21 Oct 2015 07:28:00 GMT", "2020-01-02 03:04:05,678"),
        ("duration", "1.5s", "20 ms"),
        ("duration", "1m30s", "2 seconds"),
        ("address", "0x7f3a2c001230", "0x10d4e5f60"),
        ("tmp", "/tmp/tmpa_1b2c3/out.txt", "/tmp/pytest-of-me/pytest-12/out.txt"),
        (r"pid \d+", "pid 7", "pid 812"),
    ],
)
def test_a_mask_hides_its_matches_in_text_and_bytes_and_keeps_the_rest(mask, a, b):
    for form in (str, lambda text: text.encode() + b"\xff"):
        assert agree([form(f"at {a} ok")], [form(f"at {b} ok")], mask=(mask,))
        assert excuses(form(f"at {a} ok"), form(f"at {b} ok"), mask=(mask,)) == {f"--mask {mask}"}
        assert not agree(form(f"at {a} ok"), form(f"at {b} no"), mask=(mask,))
    assert excuses([a, 1], [a, 2], mask=(mask,)) == set()


@pytest.mark.parametrize(
    ("mask", "a", "b"),
    [
        ("uuid", [A, A], [B, C]),
        ("uuid", [A, B, A, B], [C, D, D, C]),
        ("uuid", {A: 1, B: 1}, {C: 1}),
        ("uuid", {A, B}, {C}),
        ("uuid", A, "\N{SINGLE LEFT-POINTING ANGLE QUOTATION MARK}uuid\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}"),
        ("uuid", A, uuid.UUID(A)),
        ("address", "0xaaaaaaaa 0xaaaaaaaa", "0xaaaaaaaa 0xbbbbbbbb"),
        ("timestamp", "2020-01-02", "2020-01-03"),
        ("duration", "3 samples", "4 samples"),
        ("tmp", "/tmp/a1/x.txt", "/tmp/b2/y.txt"),
        ("tmp", "/home/tmp/a", "/home/tmp/b"),
        (r"^\d", "12", "13"),
    ],
)
def test_a_mask_excuses_nothing_else(mask, a, b):
    assert not agree(a, b, mask=(mask,))


def test_ids_are_numbered_whatever_the_order_of_dicts_and_of_unordered_lists():
    def shop(ann, bob, turn):
        users = [{"id": uuid.UUID(ann)}, {"id": uuid.UUID(bob)}][::turn]
        return dict([("a", users), ("owes", {ann: 1, bob: 2}), ("z", f"{bob} pays {ann}")][::turn])

    assert agree(shop(A, B, 1), shop(C, D, -1), mask=("uuid",), unordered=("$.a",))
    assert not agree(shop(A, B, 1), {**shop(C, D, -1), "z": f"{C} pays {D}"}, mask=("uuid",), unordered=("$.a",))


@pytest.mark.parametrize(
    ("form", "a", "same", "others"),
    [
        ("json", '{"a": 1, "b": 2}', '{"b":2,"a":1}', ['{"a": 0, "a": 1, "b": 2}', {"a": 1, "b": 2}]),
        ("json", '"a"', ' "a"', ["a"]),
        ("jsonl", '{"a": 1}\n2\n', '{"a":1}\r\n\r\n2', ['{"a": 1} 2']),
        ("csv", 'a,b\n1,"x"\n', "a,b\r\n1,x", ["a,b\n1,x,\n", "a,b\n01,x\n", "a,c\n1,x\n"]),
        ("csv", "a,a\n1,2\n", "a,a\r\n1,2", ["a,a\n0,2\n"]),
        ("csv", "a,b\n", '"a",b', ["a,c\n"]),
        ("toml", "a = 1\n[t]\nd = 2020-01-01", "t.d=2020-01-01\na=1 # one", ["a = 1.0\nt.d = 2020-01-01"]),
        (
            "yaml",
            "a: [1, !Ref x]",
            "a:\n- 1\n- !Ref 'x'",
            ["a: 0\na: [1, !Ref x]", "a: [1, x]", "a: [1, !Ref x]\n---\n1"],
        ),
        (
            "xml",
            '<a x="1" y="2"><b/><c>t</c></a>',
            "<a y='2' x='1'>\n <b></b>\n <c>t</c>\n</a>",
            ['<a x="1" y="2"><c>t</c><b/></a>', '<a x="1" y="2"><b/>u<c>t</c></a>', '<a x="1" y="2"><b/><c>t </c></a>'],
        ),
    ],
)
def test_a_parsed_field_loses_only_its_layout(form, a, same, others):
    rules = {"parse_at": (f"$.text={form}",)}
    assert agree({"text": a}, {"text": same.encode()}, **rules)
    assert not agree({"other": a}, {"other": same}, **rules)
    assert not any(agree({"text": a}, {"text": other}, **rules) for other in others)


def test_paths_lead_on_into_a_parsed_text():
    a, b = ({"text": f'{{"inner": "[{n}, {n}]"}}'} for n in (1, 2))
    rules = {"parse_at": ("$.text=json", "$.text.inner=json"), "ignore": ("$.text.inner[0]",)}
    assert differences(a, b, **rules) == [("root['text']['inner'][1]", "value")]


@pytest.mark.parametrize(
    ("rules", "why"),
    [
        ({"key": ("$.rows",)}, "names no field"),
        ({"key": ("$=a,",)}, "names no field"),
        ({"mask": ("(",)}, "bad mask"),
        ({"parse_at": ("$.a=jsn",)}, "is no format"),
        ({"rel_tol_at": ("$.a=2s",)}, "is a ratio"),
        ({"abs_tol_at": ("$.a=-1",)}, "no finite number"),
        ({"abs_tol_at": ("$.a=nan",)}, "no finite number"),
        ({"abs_tol_at": ("a=1",)}, "must start with"),
    ],
)
def test_a_malformed_rule_is_refused_with_the_reason(rules, why):
    with pytest.raises(OracleError, match=why):
        Rules(**rules)


def test_two_csv_files_with_no_rows_compare_by_their_headers_under_a_key():
    rules = {"parse_at": ("$.file=csv",), "key": ("$.file=id",)}
    assert agree({"file": "id,n\n"}, {"file": "id,n\r\n"}, **rules)
    assert not agree({"file": "id,n\n"}, {"file": "id,m\n"}, **rules)

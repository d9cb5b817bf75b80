"""A hint names the narrowest rule that excuses its finding, and never one that hides more."""

import random
import re
import shlex
import uuid
from datetime import datetime, timedelta

import pytest

from oracle import compare

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("folder")]


def hinted(result):
    """The flags in all hints, as keywords."""
    rules = {}
    for hint in (hint for finding in result.findings for hint in finding.hints):
        if found := re.search(r"(?<=[:;] )--.*", hint):
            words = shlex.split(found[0].removesuffix(" would allow it"))
            for flag, value in zip(words[::2], words[1::2], strict=True):
                values = rules.setdefault(flag[2:].replace("-", "_"), [])
                values += [value] * (value not in values)
    return rules


def run(new, old, **rules):
    return compare(new, old, inputs=[2, 3], no_shrink=True, **rules)


def rows(n):
    return [{"sku": f"s{i}", "qty": i * n} for i in range(4)]


def tree(n):
    return {"n": n, "at": random.SystemRandom().random(), "kids": [tree(n - 1)] if n else []}


EXCUSED = {
    "one field's rounding": (
        lambda n: [{"sum": n + 1e-12, "mean": 0.5}],
        lambda n: [{"sum": n + 0.0, "mean": 0.5}],
        {"rel_tol": ["$[*].sum=1e-12"]},
    ),
    "one field's small error": (lambda n: {"p": n * 1.000005}, lambda n: {"p": n * 1.0}, {"rel_tol": ["$.p=1e-05"]}),
    "a second": (
        lambda n: {"at": datetime(2020, 1, n) + timedelta(seconds=0.5)},
        lambda n: {"at": datetime(2020, 1, n)},
        {"abs_tol": ["$.at=1s"]},
    ),
    "an order": (lambda n: {"r": rows(n)[::-1]}, lambda n: {"r": rows(n)}, {"unordered": ["$.r"]}),
    "a mask": (lambda n: f"{n}: {uuid.UUID(int=1)}", lambda n: f"{n}: {uuid.UUID(int=2)}", {"mask": ["uuid"]}),
    "a time beside one that is steady": (
        lambda n: {"n": n, "born": "2000-01-01T00:00", "now": "2021-01-01T00:00"},
        lambda n: {"n": n, "born": "2000-01-01T00:00", "now": "2020-01-01T00:00"},
        {"ignore": ["$.now"]},
    ),
    "a flaky field at any depth": (tree, lambda n: tree(n), {"ignore": ["$..at"]}),
    "a flaky field whose name is steady elsewhere": (
        lambda n: {"id": n, "a": {"id": uuid.uuid4().int}, "b": {"id": uuid.uuid4().int}},
        lambda n: {"id": n, "a": {"id": 0}, "b": {"id": 0}},
        {"ignore": ["$.a.id", "$.b.id"]},
    ),
    "a flaky half of a pair": (lambda n: (n, uuid.uuid4().int), lambda n: (n, 0), {"ignore": ["$[1]"]}),
    "a flaky part of a text": (
        lambda n: f"{n} {uuid.uuid4()}",
        lambda n: f"{n} {uuid.UUID(int=0)}",
        {"mask": ["uuid"]},
    ),
}


@pytest.mark.parametrize(("new", "old", "rules"), EXCUSED.values(), ids=EXCUSED)
def test_the_hinted_rule_is_the_narrowest_and_makes_the_run_green(new, old, rules):
    assert hinted(run(new, old)) == rules
    assert run(new, old, **rules)


NOT_EXCUSED = {
    "ints": (lambda n: {"n": 10**9 + n + 1}, lambda n: {"n": 10**9 + n}),
    "a large error": (lambda n: {"p": n * 1.2}, lambda n: {"p": n * 1.0}),
    "a wholly flaky value": (lambda n: {"id": uuid.uuid4().int}, lambda n: {"id": n}),
    "a text that is nothing but an id": (lambda n: str(uuid.UUID(int=n)), lambda n: str(uuid.UUID(int=9 * n))),
    "a text that differs in more": (lambda n: f"{n} {uuid.UUID(int=1)}", lambda n: f"-{n} {uuid.UUID(int=2)}"),
}


@pytest.mark.parametrize(("new", "old"), NOT_EXCUSED.values(), ids=NOT_EXCUSED)
def test_no_rule_is_hinted_that_would_fail_or_hide_everything(new, old):
    result = run(new, old)
    assert result.findings
    assert hinted(result) == {}


def test_moved_items_of_which_one_is_wrong_get_a_key_that_shows_which():
    def new(n):
        return [{**row, "qty": -1} if row["sku"] == "s1" else row for row in reversed(rows(n))]

    assert hinted(run(new, rows)) == {"key": ["sku"]}
    [finding] = run(new, rows, key="sku").findings
    assert [each.path for each in finding.example.differences] == ["root[sku='s1']['qty']"]


def test_floats_that_moved_and_were_rounded_get_the_order_first():
    assert hinted(run(lambda n: [n + 1e-12, 1 + 1e-12], lambda n: [1.0, n + 0.0])) == {"unordered": ["$"]}


def test_a_finding_in_any_order_names_what_changed_and_what_was_lost():
    [finding] = run(lambda n: [rows(n)[0], {"sku": "s1", "qty": 0}], rows, unordered="$").findings
    assert finding.title == "returns 0 where the reference returns 2 at root[*]['qty'], and leaves out items"
    assert [each.change for each in finding.example.differences] == ["value", "missing", "missing"]

"""By default an entry covers the accepted inputs with the outcomes that they had: all of those, and nothing else."""

import itertools
import json
import os
from dataclasses import dataclass

import pytest

from oracle import check, compare
from oracle.state.known_findings import save_baseline
from oracle.triage.known_entry import entry_from
from oracle.triage.witness import input_digest
from oracle.values.payload import pack


@pytest.fixture
def accept(folder):
    def accept(result):
        entries = [entry_from(f, entry, "fine") for entry in result.comparisons for f in entry.findings]
        assert entries
        save_baseline(folder / "oracle-known.json", entries)

    return accept


def run(subject, reference, inputs=(1, 2), **options):
    return compare(subject, reference, inputs=inputs, name="n", in_process=True, min_values=0, **options)


def refuse(n, **state):
    error = ValueError("no")
    vars(error).update(state)
    raise error


def test_every_one_of_thousands_of_accepted_cases_is_held_to_its_outcome(accept):
    accept(run(lambda n: n + 1, abs, range(3000)))
    assert run(lambda n: n + 1, abs, range(3000)).counts.known == 3000
    assert [f.cases for f in run(lambda n: n + 1 + (n == 2900), abs, range(3000)).findings] == [("2900",)]


@pytest.mark.parametrize(
    ("sides", "options"),
    [
        (lambda x: (refuse, lambda n: x), {}),
        (lambda x: (lambda n: x / 2, refuse), {"rel_tol": 1e-9}),
        (lambda x: (lambda n: refuse(n, code=x), abs), {}),
        (lambda x: (lambda n: {"a": n + 1, "b": x}, lambda n: {"a": n, "b": x}), {}),
    ],
    ids=["the reference's value", "a float under a tolerance", "an error's state", "a part on which both agree"],
)
def test_a_change_anywhere_in_either_outcome_fails(accept, sides, options):
    accept(run(*sides(1), **options))
    assert run(*sides(1), **options)
    assert run(*sides(5), **options).counts.disagreed == 2


def test_what_the_rules_leave_out_may_change(accept):
    options = {"rel_tol": 1e-6, "ignore": "root['at']", "unordered": "root['tags']"}
    accept(run(lambda n: {"x": 0.25, "at": 1, "tags": [1, 2]}, refuse, **options))
    assert run(lambda n: {"x": 0.25 + 1e-12, "at": 2, "tags": [2, 1]}, refuse, **options)


def test_fixing_one_of_two_known_bugs_in_a_case_leaves_the_other_covered(accept):
    def reference(n):
        return {"net": n, "tax": n}

    accept(run(lambda n: {"net": n + 1, "tax": n + (n == 2)}, reference))
    result = run(lambda n: {"net": n + 1, "tax": n}, reference)
    assert ([finding.kind for finding in result.findings], result.counts.known) == (["fixed"], 2)


def test_a_vote_passes_once_accepted(accept):
    def vote(wrong):
        return compare([lambda n: n + wrong, abs, int], vote=True, inputs=[1, 2], name="v", in_process=True)

    accept(vote(1))
    assert (vote(1).status, vote(2).status) == ("agree", "disagree")


def test_a_side_that_is_not_deterministic_passes_once_accepted(accept):
    def law(inputs):
        return check(lambda n: os.urandom(8), inputs=inputs, deterministic=True, name="law")

    accept(law([1, 2]))
    assert (law([1, 2]).status, law([1, 2, 3]).status) == ("agree", "disagree")


@dataclass
class Order:
    tags: object


def test_equal_inputs_have_one_digest_however_they_were_pickled():
    text = "some text"
    copy = "".join(["some ", "text"])
    pairs = [([text, text], [text, copy]), (Order({0, 8}), Order({8, 0}))]
    assert [(pack(a) == pack(b), input_digest(pack(a)) == input_digest(pack(b))) for a, b in pairs] == [
        (False, True)
    ] * 2


def test_different_inputs_have_different_digests():
    inputs = [1, 1.0, True, "1", b"1", [1], (1,), {1}, Order(1), Order(2), Order, itertools.count, len, abs]
    assert len({input_digest(pack(each)) for each in inputs}) == len(inputs)


class Bill:
    def __init__(self, net):
        self.net = net

    @property
    def total(self):
        return self.net * 2


FORMAT_1 = {
    "id": "b0ae1f25",
    "comparison": "n",
    "title": "returns 4 where the reference returns 3 at root.net",
    "reason": "fine",
    "example": {"case": "2", "stored": 3, "shows": ["405a5b9b"]},
    "causes": ["b0ae1f25"],
    "count": 1,
    "cases": {"2": "b0d2e12c67de 405a5b9b"},
}


@pytest.mark.parametrize(("net", "status"), [(4, "agree"), (5, "disagree")])
def test_format_1_covers_a_property_only_while_the_field_that_it_saw_is_as_accepted(folder, net, status):
    (folder / "oracle-known.json").write_text(json.dumps({"oracle-known": 1, "findings": [FORMAT_1]}))
    assert run(lambda n: Bill(net if n == 3 else n), Bill, inputs=[1, 2, 3]).status == status


def test_format_1_does_not_cover_a_property_that_differs_by_itself(folder, monkeypatch):
    (folder / "oracle-known.json").write_text(json.dumps({"oracle-known": 1, "findings": [FORMAT_1]}))
    totals = itertools.cycle([0, 6])
    monkeypatch.setattr(Bill, "total", property(lambda _: next(totals)))
    assert run(lambda n: Bill(n), Bill, inputs=[3]).counts.known == 0

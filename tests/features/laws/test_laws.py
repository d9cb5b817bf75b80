"""Each law is red on a planted bug and green without it."""

import itertools
import json
import logging
import os
import re
import sys
import tempfile
import traceback
import warnings
from pathlib import Path

import pytest

from oracle import OracleError, assert_holds, check, premise, relation

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("folder")]

LISTS = [[], [3], [2, 1], [-2, 1, 5], [1, -1], [4, 4, 0, 9]]
WORDS = [list("abcdefgh"), list("zyxwvuts")]
SCHEMA = {"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}}}


def entry(result):
    [only] = result.report["comparisons"]
    return only


def titles(side, inputs, **laws):
    result = check(side, inputs=inputs, no_shrink=True, **laws)
    assert result.status == "disagree"
    return sorted(finding["title"] for finding in entry(result)["findings"])


def ordered(_, output):
    return all(a <= b for a, b in itertools.pairwise(output))


def backwards(items):
    return items[::-1]


def longer(items):
    return [*items, -9]


def doubles(call, items):
    return call(items + items) == 2 * call(items)


def by_size(items):
    return sorted(items, key=abs)


def write_to(path):
    with open(path, "w") as file:
        return file.write("x")


def refuse(message):
    raise ValueError(message)


def with_trace(_):
    try:
        refuse("no")
    except ValueError:
        traceback.print_exc()


# fmt: off
LAWS = {
    "deterministic": (
        {"deterministic": True}, WORDS, lambda words: sorted(set(words)), lambda words: list(set(words)),
        "is not deterministic: one process returns the same items in another order"),
    "deterministic errors": (
        {"deterministic": True}, [[], *WORDS], lambda words: words and refuse(sorted(words)),
        lambda words: words and refuse(set(words)), "is not deterministic: one process raises ValueError with another"),
    "round trip": (
        {"round_trip": json.loads}, [1, 2.5], json.dumps, lambda n: str(int(n)),
        "does not round-trip: json:loads returns int where the input has float"),
    "round trip refused": (
        {"round_trip": json.loads}, ["a", 1], json.dumps, repr,
        "does not round-trip: json:loads cannot read its output: JSONDecodeError"),
    "idempotent": (
        {"idempotent": True}, ["a", "   "], lambda s: re.sub(" +", " ", s), lambda s: s.replace("  ", " "),
        "is not idempotent: a second pass returns ' ' where the first returns '  '"),
    "invariant": ({"invariant": ordered}, LISTS, sorted, by_size, "breaks the invariant ordered"),
    "same under": (
        {"same_under": backwards}, LISTS, sorted, by_size,
        "breaks the relation backwards: the transformed input returns the same items in another order"),
    "superset": (
        {"relation": relation(longer, "superset")}, LISTS, sorted, lambda items: sorted(items)[:2],
        "breaks the relation longer: the output is not a superset"),
    "subset": (
        {"relation": relation(longer, "subset")}, LISTS, lambda items: [n for n in items if n > 0], set,
        "breaks the relation longer: the output is not a subset"),
    "subset of lists": (
        {"relation": relation(longer, "subset")}, LISTS, lambda items: [[n] for n in items if n > 0],
        lambda items: [[n] for n in items], "breaks the relation longer: the output is not a subset"),
    "predicate": (
        {"relation": relation(longer, lambda before, after: after == before + 1)}, LISTS, len,
        lambda items: min(len(items), 3), "breaks the relation longer"),
    "across calls": ({"relation": doubles}, LISTS, sum, lambda items: sum(set(items)), "breaks the relation doubles"),
    "schema": (
        {"schema": SCHEMA}, [1, 2], lambda n: {"n": n}, lambda n: {"n": n / 2},
        "does not fit the schema at root['n']: type 'integer'"),
    "schema of text": (
        {"schema": {"items": {"minimum": 0}}}, [1, 2], lambda n: f"[{n}]", lambda n: f"[-{n}]",
        "does not fit the schema at root[*]: minimum 0"),
    "schema and JSON": (
        {"schema": SCHEMA}, [1, 2], lambda n: {"n": n, "m": (n,)}, lambda n: {"n": n, "m": {n}},
        "gives what JSON cannot hold: set"),
    "exit codes": (
        {"exit_codes": [0, 1]}, [0, 1, 2], lambda n: sys.exit(n % 2), sys.exit,
        "exits with status 2, which is not one of 0,1"),
    "print": ({"silent": True}, [1], str, print, "prints to stdout"),
    "native write": ({"silent": True}, [b"x"], len, lambda data: os.write(2, data), "prints to stderr"),
    "warning": (
        {"silent": True}, ["old"], str, lambda text: warnings.warn(text, DeprecationWarning, stacklevel=1),
        "warns DeprecationWarning: old"),
    "log line": ({"silent": True}, ["odd"], str, logging.getLogger("planted").error, "logs ERROR: odd"),
    "text in JSON": (
        {"text_in_json": lambda n: json.dumps({"itemCount": n, "mean": n / 3})}, [1, 2000],
        lambda n: f"Item count: {n:,} (mean {n / 3:.2f})", lambda n: f"Item count: {n:,}, skipped: {n}",
        "says in its text what its JSON leaves out"),
    "must accept": (
        {"must_accept": "good/*"}, {"good/a": "1.5", "bad/b": "x"}, float, int, "rejects what it must accept: invalid"),
    "must accept lazily": (
        {"must_accept": "*"}, ["1x"], iter, lambda text: map(int, text), "rejects what it must accept: invalid"),
    "must reject": ({"must_reject": "bad/*"}, {"good/a": "1", "bad/b": "x"}, int, str, "accepts what it must reject"),
    "failure": ({"fails_cleanly": True}, ["", "1"], int, lambda text: text[0], "fails with IndexError"),
    "crash": ({"fails_cleanly": True}, [3], str, os._exit, "crashes: exited with status 3"),
    "no message": ({"fails_cleanly": True}, [""], int, refuse, "rejects without a message: ValueError"),
    "stack trace": ({"fails_cleanly": True}, [1], str, with_trace, "shows a stack trace in stderr"),
    "stray file": (
        {"fails_cleanly": True}, ["out"], lambda name: write_to(os.path.join(tempfile.mkdtemp(), name)), write_to,
        "writes outside its scratch folder"),
    "escaping file": (
        {"fails_cleanly": True}, ["../out"], str, lambda name: write_to(os.path.join(tempfile.mkdtemp(), name)),
        "writes outside its scratch folder"),
}
# fmt: on


@pytest.mark.parametrize("name", LAWS)
def test_a_law_holds_for_sound_code(name):
    laws, inputs, sound, _, _ = LAWS[name]
    assert check(sound, inputs=inputs, **laws).status == "agree"


@pytest.mark.parametrize("name", LAWS)
def test_a_law_names_the_planted_bug(name):
    laws, inputs, _, planted, title = LAWS[name]
    assert titles(planted, inputs, **laws)[0].startswith(title)


def test_a_finding_shows_the_shrunk_input_and_no_reference():
    with pytest.raises(AssertionError) as raised:
        assert_holds(by_size, inputs=[[7, -30, 12, 5]], invariant=ordered)
    assert "input      [0, -1]" in str(raised.value)
    assert "outcome    returned [0, -1]" in str(raised.value)
    assert "reference" not in str(raised.value).replace("no_reference", "")


def test_a_local_function_gets_its_inputs_from_hints_in_fresh_interpreters():
    def unique(words: list[str]):
        return list(set(words))

    assert check(unique, deterministic=True, max_examples=20, no_shrink=True).status == "disagree"


def test_a_stray_file_is_never_written(folder):
    check(write_to, inputs=["out"], fails_cleanly=True, no_shrink=True)
    assert not (folder / "out").exists()


def test_an_invariant_sees_the_input_as_it_was_given():
    def empties(items):
        return [items.pop() for _ in items[:]]

    assert check(empties, inputs=LISTS, invariant=lambda given, output: len(given) == len(output))


def test_an_invariant_sees_all_that_a_generator_yields():
    assert titles(iter, [[2, 1]], invariant=ordered) == ["breaks the invariant ordered"]


def test_an_invariant_may_assert():
    def short(_, output):
        assert len(output) < 4

    assert check(sorted, inputs=LISTS[:4], invariant=short)
    assert titles(sorted, LISTS, invariant=short) == ["breaks the invariant short"]


def test_an_invariant_that_gives_none_does_not_hold():
    assert titles(str, [1], invariant=lambda _, text: re.match("x", text)) == ["breaks the invariant <lambda>"]


def test_an_invariant_that_raises_does_not_hold():
    assert titles(str, [1], invariant=lambda _, text: int(text + "x")) == [
        "breaks the invariant <lambda>, which raises ValueError"
    ]


@pytest.mark.parametrize("claim", [lambda _, out: (False, "why"), lambda _, out: (n < 0 for n in out)])
def test_a_claim_that_is_true_by_accident_is_an_error(claim):
    with pytest.raises(OracleError, match="return True or False"):
        check(sorted, inputs=LISTS, invariant=claim)


def test_a_failure_breaks_a_law_about_outputs():
    assert titles(lambda items: [items[0]], LISTS, idempotent=True) == [
        "fails with IndexError: list index out of range"
    ]


@pytest.mark.parametrize(
    ("side", "laws"),
    [
        (sorted, {"relation": relation(longer, "superset", when=lambda items: len(items) > 9)}),
        (sorted, {"relation": lambda call, items: premise(call(items) == ["x"])}),
        (sorted, {"relation": lambda call, items: True}),
        (sorted, {"same_under": list}),
        (refuse, {"round_trip": json.loads}),
        (refuse, {"invariant": ordered}),
        (refuse, {"schema": SCHEMA}),
        (refuse, {"idempotent": True}),
        (lambda _: None, {"idempotent": True}),
        (lambda _: premise(False), {"fails_cleanly": True}),
        (lambda _: "", {"text_in_json": json.dumps}),
        (sorted, {"must_reject": "invalid/*"}),
    ],
)
def test_a_law_that_checked_nothing_is_hollow_whatever_the_floor(side, laws):
    assert check(side, inputs=LISTS, min_values=0, **laws).status == "hollow"


def test_an_iterator_of_inputs_serves_every_law():
    result = check(sorted, inputs=iter(LISTS), idempotent=True, invariant=[ordered, ordered])
    assert [(each["name"], each["counts"]["agreed"]) for each in result.report["comparisons"]] == [
        ("builtins:sorted: idempotent", 6),
        ("builtins:sorted: invariant ordered", 6),
        ("builtins:sorted: invariant ordered (2)", 6),
    ]


def test_a_soak_of_endless_inputs_ends_with_a_histogram():
    def lint(n):
        return ["W1"] * (n % 2) + ["W2"]

    result = check(lint, inputs=itertools.count(), max_time="0.2s", labels=list, silent=True, invariant=ordered)
    for each in result.report["comparisons"]:
        cases = each["counts"]["agreed"]
        assert {"W1": 0} | each["labels"] == {"W1": cases // 2, "W2": cases}


def test_rules_loosen_a_round_trip():
    assert check(json.dumps, inputs=[(1,), (2,)], round_trip=json.loads, loose_types=True)


def test_a_word_that_decorates_the_text_can_be_ignored():
    assert check("Total {}".format, inputs=[1, 2], text_in_json=json.dumps, ignore="root['total']")


@pytest.mark.parametrize(
    ("laws", "message"),
    [
        ({}, "has no law"),
        ({"schema": {"name": "a sample"}}, "allows anything"),
        ({"schema": {"type": "nope"}}, "is not valid"),
        ({"schema": {"$ref": "absent.json"}}, "cannot be resolved"),
        ({"expected": ".out"}, "needs a corpus"),
        ({"exit_codes": "0"}, "no exit status"),
        ({"deterministic": True, "in_process": True}, "needs worker processes"),
        ({"restore": list}, "law of scenarios"),
    ],
)
def test_misuse_is_an_error(laws, message):
    with pytest.raises(OracleError, match=message):
        check(sorted, inputs=LISTS, **laws)


@pytest.mark.parametrize(("form", "good"), [("date-time", "2024-01-05T12:00:00Z"), ("uri", "https://example.com/a")])
def test_a_schema_checks_formats(folder, form, good):
    (folder / "schema.json").write_text(json.dumps({"items": {"format": form}}))
    result = check(lambda text: [text], inputs={"good": good, "bad": "not so"}, schema="schema.json", no_shrink=True)
    assert [finding.cases for finding in result.findings] == [("bad",)]


def test_moving_an_outside_file_into_the_scratch_folder_does_not_fail_cleanly(folder):
    (folder / "mine.txt").write_text("kept")

    def takes(n):
        (folder / "mine.txt").rename(Path(tempfile.mkdtemp(), "taken"))

    assert not check(takes, inputs=[1], fails_cleanly=True, no_shrink=True)
    assert (folder / "mine.txt").read_text() == "kept"


def test_deterministic_is_not_answered_from_a_cache():
    def cached(n):
        from oracle import context

        return n if context.cache else __import__("os").getpid()

    assert check(cached, deterministic=True, inputs=[1], no_shrink=True).status == "disagree"


def test_a_title_keeps_the_words_of_the_sides_own_error():
    def shorten(text):
        if not text:
            raise ValueError("the reference returns nothing")
        return text[1:]

    [finding] = check(shorten, inputs=["a"], idempotent=True).findings
    assert finding.title.endswith("rejects what the first accepts: the reference returns nothing")

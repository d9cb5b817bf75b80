import asyncio
import json
import sys
import threading
import time
from fractions import Fraction

import httpx
import jsonschema
import pytest
from hypothesis import strategies as st

from oracle import Adapter, OracleError, Rejected, Side, Unavailable, Unsupported, assert_agree, compare
from tests.support import ROOT, write

pytestmark = pytest.mark.integration


def same(n):
    return n


def also_same(n):
    return n


def raising(error):
    def side(n):
        raise error

    return side


def test_the_report_fits_its_schema_and_its_counts_add_up():
    def picky(n):
        if n == 0:
            raise Unsupported("zero")
        return 10 // (n - 1) if n < 5 else n + (n == 7)

    report = json.loads(compare(picky, lambda n: 10 // (n - 1) if n < 5 else n, inputs=range(9)).to_json())
    jsonschema.validate(report, json.loads((ROOT / "oracle/report/schema.json").read_text()))
    [entry] = report["comparisons"]
    counts = {"cases": 9, "agreed": 6, "both_raised": 1, "disagreed": 1, "known": 0, "flaky": 0, "unsupported": 1}
    assert entry["counts"] == counts
    assert entry["unsupported"] == [{"reason": "zero", "count": 1, "cases": ["0"]}]
    assert entry["findings"][0]["example"]["explanation"] == ["Value of root changed from 7 to 8."]


def test_an_adapter_is_set_up_normalized_named_and_torn_down(tmp_path):
    class Mine(Adapter):
        name = "mine"

        def setup(self):
            self.factor = 2

        def run(self, n):
            return str(n * self.factor)

        def normalize(self, output):
            return int(output)

        def version(self):
            return "1.2"

        def teardown(self):
            (tmp_path / "down").touch()

    [entry] = assert_agree(Mine(), lambda n: 2 * n, inputs=range(5)).comparisons
    assert (entry.subject.name, entry.subject.version, entry.counts.agreed) == ("mine", "1.2", 5)
    assert (tmp_path / "down").exists()


def test_async_functions_and_generators_are_run_to_their_end():
    async def later(n):
        await asyncio.sleep(0)
        return iter(range(n))

    async def counting(n):
        for item in range(n):
            yield item

    assert compare([later, counting], lambda n: (item for item in range(n)), inputs=range(4)).counts.agreed == 8


def test_a_generator_that_raises_at_once_has_given_no_value():
    assert compare(lambda n: (x for x in map(len, [n])), lambda n: map(len, [n]), inputs=[1, 2]).status == "hollow"


def test_a_class_is_called_as_a_constructor_and_the_summary_says_so():
    result = compare(Fraction, lambda n: Fraction(n, 1), inputs=range(3))
    assert result
    assert "its methods were not exercised" in str(result)


class OwnError(Exception):
    pass


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (UnicodeError(), "rejected"),
        (OverflowError(), "rejected"),
        (SyntaxError(), "rejected"),
        (OwnError(), "rejected"),
        (Rejected(), "rejected"),
        (KeyError(), "failed"),
        (AssertionError(), "failed"),
        (type("Gone", (OSError, ValueError), {})(), "failed"),
        (httpx.ConnectError("refused"), "failed"),
        (httpx.ReadTimeout("slow"), "failed"),
        (asyncio.CancelledError(), "failed"),
        (MemoryError(), "crashed"),
    ],
)
def test_errors_are_sorted_into_rejections_and_failures(error, kind):
    assert compare(raising(error), same, inputs=[1], no_shrink=True).findings[0].example.subject.kind == kind


def test_rejects_overrides_the_sorting():
    class Strict(Adapter):
        rejects = (KeyError,)

        def run(self, error):
            raise error

    result = compare(Strict, repr, inputs={"key": KeyError(), "value": ValueError()}, no_shrink=True)
    assert {f.cases: f.example.subject.kind for f in result.findings} == {("key",): "rejected", ("value",): "failed"}


def test_only_a_librarys_error_class_may_differ_by_default():
    def library(_):
        return json.loads("")

    assert compare(raising(OwnError()), library, inputs=[1], min_values=0)
    assert not compare(raising(OwnError()), raising(ValueError()), inputs=[1], min_values=0)


@pytest.mark.parametrize(
    ("sides", "options", "check"),
    [
        ((same, also_same), {"inputs": []}, "min-cases"),
        ((same, also_same), {"inputs": [1, 2], "min_cases": 3}, "min-cases"),
        ((len, lambda n: len(n)), {"inputs": range(9)}, "min-values"),
        ((raising(Unsupported()), same), {"inputs": range(9)}, "min-values"),
        ((print, lambda n: None), {"inputs": range(9)}, "no-output"),
        ((str.isdigit, lambda text: False), {"inputs": st.text("abc"), "max_examples": 30}, "one-value"),
        ((same, same), {"inputs": range(9)}, "same-sides"),
        (("json:dumps", json.dumps), {"inputs": range(9)}, "same-sides"),
        (("posixpath:basename", "os.path:basename"), {"inputs": ["a/b", "c"]}, "same-sides"),
        ((same, str), {"inputs": range(9), "normalize": lambda output: 0}, "rules"),
        ((lambda n: [n], lambda n: [-n]), {"inputs": range(9), "ignore": "root[*]"}, "rules"),
        ((same, also_same), {"inputs": [1, 2], "labels": str, "require_label": ["1", "2", "3"]}, "labels"),
    ],
)
def test_a_run_that_compared_too_little_is_hollow(sides, options, check):
    result = compare(*sides, **options)
    assert (result.status, bool(result), result.exit_code) == ("hollow", False, 3)
    assert [reason.check for reason in result.comparisons[0].hollow] == [check]


def test_two_closures_or_adapters_with_other_settings_are_not_the_same_side():
    class Scaled(Adapter):
        def __init__(self, fast):
            self.fast = fast

        def run(self, n):
            return n

    def made(flag):
        return lambda n: n if flag else +n

    assert compare(Scaled(True), Scaled(False), inputs=range(3))
    assert compare(made(True), made(False), inputs=range(3))
    assert compare(Scaled(True), Scaled(True), inputs=range(3)).status == "hollow"


def test_a_missing_tool_is_an_error_unless_optional():
    class Absent(Adapter):
        run = staticmethod(same)

        def setup(self):
            raise Unavailable("install frob")

    for options in ({}, {"optional": True, "no_skip": True}):
        with pytest.raises(OracleError, match="install frob"):
            compare(Absent, same, inputs=[1], **options)
    result = compare(Absent, same, inputs=[1], optional=True)
    assert (result.status, result.comparisons[0].status) == ("hollow", "skipped")


def test_the_report_credits_each_rule_and_names_the_idle_ones():
    options = {"ignore": ["root['t']", "root['typo']"], "normalize": lambda row: row | {"v": abs(row["v"])}}
    result = assert_agree(lambda n: {"v": -n, "t": n % 2}, lambda n: {"v": n, "t": 0}, inputs=range(4), **options)
    rules = [(rule.rule, rule.cases, rule.matched) for rule in result.comparisons[0].rules]
    assert rules == [("--ignore root['t']", 2, True), ("--ignore root['typo']", 0, False), ("normalize", 3, True)]


@pytest.mark.parametrize("as_text", [False, True])
def test_a_mistyped_path_is_told_from_one_that_excused_nothing(as_text):
    def order(n):
        lines = [{"price": n, **({"rare": 1} if n == 29 else {})}]
        return {"n": n, "lines": json.dumps(lines) if as_text else lines}

    paths = ["$..price", "$.lines[*].rare", "$..prise", "root['line']"]
    parse = {"parse": {"$.lines": "json"}} if as_text else {}
    result = assert_agree(order, lambda n: order(n), inputs=range(30), ignore=paths, **parse)
    assert [rule.absent_from for rule in result.comparisons[0].rules][:4] == [0, 0, 30, 30]


@pytest.mark.parametrize(
    ("subject", "options", "words"),
    [
        (lambda n: threading.Lock(), {}, "gives a lock that cannot be compared"),
        (same, {"normalize": len}, "normalize raised TypeError"),
        (lambda n: "x" * 5000, {"max_output": "1KB"}, "see --max-output"),
        (lambda n: [[[len]]], {"max_depth": 2}, "see --max-depth"),
        (lambda n: iter(int, 1), {"max_items": 10}, "see --max-items"),
    ],
)
def test_an_output_that_cannot_be_compared_is_a_finding(subject, options, words):
    result = compare(subject, lambda n: subject(n), inputs=range(3), **options)
    assert [finding.count for finding in result.findings] == [3]
    assert words in str(result)
    assert "normalize" in result.findings[0].hints[-1]


def test_side_strings_run_in_fresh_interpreters_with_the_seed_as_hash_seed(folder):
    write(folder, hashing_py="def f(text): return hash(text)\ndef g(text): return 0")
    hashes = [compare("hashing:f", "hashing.py:g", inputs=["x"], seed=seed, no_shrink=True) for seed in (1, 1, 2)]
    first, again, other = (result.findings[0].example.subject.summary for result in hashes)
    assert first == again != other
    assert "hashing" not in sys.modules


def test_two_files_with_one_name_stay_apart_and_take_a_lambda_as_normalizer(folder):
    for name, body in (("old", "n"), ("new", "-n")):
        (folder / name).mkdir()
        write(folder / name, json_py=f"def f(n): return {body}")
    assert not compare("new/json.py:f", "old/json.py:f", inputs=range(3))
    assert compare("new/json.py:f", "old/json.py:f", inputs=range(3), normalize=lambda n: abs(n))


PLUG = """
from oracle import Adapter

class Times(Adapter):
    def __init__(self, factor): self.factor = int(factor)
    def run(self, n): return n * self.factor
"""


def test_an_installed_adapter_is_found_by_its_entry_point(folder):
    write(folder, plug_py=PLUG)
    (folder / "plug-1.dist-info").mkdir()
    (folder / "plug-1.dist-info/entry_points.txt").write_text("[oracle.adapters]\ntimes = plug:Times\n")
    assert compare("times:3", lambda n: 3 * n, inputs=range(4))


def test_a_side_can_have_its_own_environment_folder_and_mapping(folder):
    (folder / "sub").mkdir()
    side = Side("os:getenv", env={"KEY_1": "one", "KEY_2": "two"}, map=lambda n: f"KEY_{n}")
    assert compare(side, {1: "one", 2: "two"}.get, inputs=[1, 2])
    assert compare(Side("os.path:abspath", cwd="sub"), lambda name: f"{folder}/sub/{name}", inputs=["a", "b"])


def test_unpack_passes_sequences_and_dicts_as_arguments():
    assert compare(lambda a, b: a - b, lambda a, b: -b + a, inputs=[(3, 1), [5, 1], {"b": 1, "a": 9}], unpack=True)


def test_parse_keeps_what_tells_two_json_outputs_apart():
    def agree(a, b):
        return bool(compare(lambda _: a, lambda _: b, inputs=[0], parse="json", no_shrink=True))

    assert agree(b'{"a": 0.1, "b": [1e2]}\n', b'{"b":[100.0],"a":0.10000000000000001}')
    assert not agree(b'{"a": 1, "a": 2}', b'{"a": 2}')
    assert not agree(b"1e999", b"2e999")
    assert not agree(b"1\n2", b"[1, 2]")
    assert not agree(b"not json", b"not json")


def test_the_reference_runs_once_for_all_subjects(tmp_path):
    def reference(n):
        with (tmp_path / "calls").open("a") as calls:
            calls.write(".")
        return n

    result = compare([same, also_same], reference, inputs=range(10), ignore="files")
    assert [entry.counts.agreed for entry in result.comparisons] == [10, 10]
    assert (tmp_path / "calls").read_text() == "." * 10


def test_a_vote_names_the_odd_one_out():
    result = compare([same, lambda n: n + (n > 6), also_same], inputs=range(10), vote=True)
    assert [entry.status for entry in result.comparisons] == ["agree", "disagree", "agree"]
    assert (result.findings[0].count, result.findings[0].example.input) == (3, "7")
    assert result.report["matrices"][0]["agreed"] == [[10, 7, 10], [7, 10, 7], [10, 7, 10]]


def test_a_vote_without_a_majority_fails_every_side():
    result = compare([same, also_same, str, repr], inputs=range(3), vote=True, no_shrink=True)
    assert {entry.status for entry in result.comparisons} == {"disagree"}


def test_a_vote_without_a_majority_says_so_and_gives_each_answer():
    sides = [Side(lambda _, answer=answer: answer, name=name) for name, answer in (("a", 100), ("b", 200), ("c", 6))]
    finding = compare(sides, inputs=[0], vote=True).findings[0]
    assert finding.title == "wins no majority: returns 100 where b returns 200"
    assert [(vote.side, vote.summary) for vote in finding.example.votes] == [("a", "100"), ("b", "200"), ("c", "6")]


def test_unlisted_and_unreachable_labels_are_findings():
    options = {"labels": lambda n: "abc"[n], "require_label": "a", "unreachable_label": {"b": "never odd"}}
    result = compare(same, also_same, inputs=[0, 1, 2, 2], **options)
    assert [f.title for f in result.findings] == [
        "gives the label c, not listed",
        "gives the label b, declared unreachable (never odd)",
    ]
    assert result.comparisons[0].labels == {"a": 1, "b": 1, "c": 2}


def test_a_time_budget_ends_an_endless_run():
    def endless():
        while True:
            yield time.monotonic_ns()

    result = compare(same, also_same, inputs=endless(), max_time="200ms")
    assert result
    assert "--max-time ended the run" in str(result)


def test_in_process_runs_the_sides_here():
    seen = []
    assert compare(lambda n: seen.append(n) or n, same, inputs=range(3), in_process=True)
    assert seen == [0, 1, 2]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: compare(same, str, inputs="folder"), "corpus"),
        (lambda: compare(same, str, inputs=[1], rel_toll=1), "did you mean 'rel_tol'"),
        (lambda: compare(same, str, inputs=[1], timeout="soon"), "timeout cannot be 'soon'"),
        (lambda: compare(same, inputs=[1]), "has no reference"),
        (lambda: compare(same, 5, inputs=[1]), "5 is not a side"),
        (lambda: compare(same, Adapter, inputs=[1]), "does not define run"),
        (lambda: compare([same, str], inputs=[1], vote=True), "three or more"),
    ],
)
def test_misuse_is_one_error_that_says_what_to_do(call, words):
    with pytest.raises(OracleError, match=words):
        call()

"""Whole searches. Those that must find something stop when they have, so a slow machine only makes them take longer."""

import ast
import builtins
import json
import os
import py_compile
import sys
import time

import pytest
from hypothesis import strategies as st

from oracle import Adapter, OracleError, compare, corpus
from oracle.engine.session import run_all
from oracle.inputs.source import as_source
from oracle.plan.comparison import Comparison
from oracle.plan.options.record import Options
from oracle.plan.sides import as_side
from tests.support import last_report, oracle, write

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("folder")]

SIDES = """
def right(text):
    return len(text)

def wrong(text):
    if text.startswith("open".upper()) and text[4:].partition("=")[2] == "sesame"[::-1]:
        return -1
    return len(text)
"""


def first_finding(subject, reference, inputs, **options):
    comparison = Comparison(
        sides=(as_side(subject), as_side(reference)),
        inputs=None if inputs is None else as_source(inputs),
        options=Options(search=90, max_examples=20, jobs=1, **options),
        features={"search": {"first_only": True}},
    )
    finding = run_all([comparison]).report["comparisons"][0]["findings"][0]
    assert finding["example"]["case"].startswith("search-")
    return finding


def example(finding):
    return ast.literal_eval(finding["example"]["input"])


def size(value):
    return len(value)


def same_size(value):
    return len(value) + 0


def test_a_search_gets_through_computed_words_and_shrinks_what_it_found(folder):
    write(folder, sides_py=SIDES)
    assert example(first_finding("sides.py:wrong", "sides.py:right", st.text())) == "OPEN=emases"


def test_the_reference_guides_it_too(folder):
    write(folder, sides_py=SIDES)
    assert example(first_finding("builtins:len", "sides.py:wrong", ["hello"])) == "OPEN=emases"


def test_a_forked_closure_is_guided_to_related_fields():
    key = 7919 * 13

    def wrong(pair):
        return 0 if pair[0] == key and pair[1] - pair[0] == key // 7 else pair

    found = first_finding(wrong, lambda pair: pair, st.tuples(st.integers(), st.integers()))
    assert example(found) == (key, key + key // 7)


def test_arguments_from_type_hints_are_searched():
    def wrong(name: str, count: int):
        return -1 if name == "admin"[::-1] and count == 77 * 1001 else count

    assert "77077" in first_finding(wrong, lambda name, count: count, None)["example"]["input"]


def test_mutated_values_stay_inside_their_strategy():
    def strict(pair):
        word, number = pair
        if word == "abc" + "z" or len(word) > 4 or set(word) - set("abc") or number == 501 or number % 2:
            raise TypeError("outside")
        return pair

    inside = st.tuples(st.text("abc", max_size=4), st.integers(0, 500).filter(lambda n: n % 2 == 0))
    result = compare(strict, lambda pair: pair, inputs=inside, search=0.7, max_examples=20, jobs=1)
    assert result
    assert result.report["comparisons"][0]["counts"]["cases"] > 20


def test_files_given_as_paths_are_mutated_and_keep_their_extension(folder):
    (folder / "in").mkdir()
    (folder / "in" / "a.bin").write_bytes(b"\x00\x01rest")

    def wrong(path):
        return path.suffix if int.from_bytes(path.read_bytes()[:2]) != 0xCAFE else None

    found = first_finding(wrong, lambda path: ".bin", corpus("in", read="path"))
    assert found["example"]["case"].endswith(".bin")
    assert "\\xca\\xfe" in found["example"]["input"]


def test_commands_are_searched_by_their_outcomes():
    assert example(first_finding("cmd:tr -d 0-9", "cmd:cat", [b"some words"])).isdigit()


@pytest.mark.parametrize(("die", "title"), [(lambda: os._exit(3), "crash"), (lambda: time.sleep(60), "time")])
def test_a_crash_or_hang_is_a_finding(die, title):
    def wrong(text):
        return die() if text == "boom".upper() else len(text)

    found = first_finding(wrong, size, ["a"], timeout=0.5, no_shrink=True)
    assert example(found) == "BOOM"
    assert title in found["title"]


def test_the_next_run_goes_on_from_the_inputs_that_were_kept(folder):
    write(folder, sides_py=SIDES, inputs_txt="hello\n")
    command = "compare", "sides.py:wrong", "sides.py:right", "--cases", "inputs.txt", "--search", "0.2s", "-j1"
    oracle(*command, cwd=folder)
    [timing] = last_report(folder)["timing"]["comparisons"].values()
    assert timing["search"][-1]["branches"] > 0
    [path] = (folder / ".oracle" / "search").iterdir()
    stored = json.loads(path.read_text())
    # No search of this code would make such an input, so only the file can have supplied it.
    stored["inputs"] = [{**stored["inputs"][0], "value": "OPEN kept from last time=emases"}]
    path.write_text(json.dumps(stored))
    (folder / ".oracle" / "report.json").unlink()
    done = oracle(*command, "--no-shrink", cwd=folder)
    assert (done.returncode, "1 came from the last" in done.stdout) == (1, True)
    assert json.loads(path.read_text())["searches"] == 2


@pytest.mark.parametrize("content", ['{"search": 2}', '{"search": 1, "inp', "[]"])
def test_a_newer_or_damaged_store_is_refused_and_left_alone(folder, content):
    compare(size, same_size, inputs=["a", "bb"], search=0.01, jobs=1)
    [path] = (folder / ".oracle" / "search").iterdir()
    path.write_text(content)
    with pytest.raises(OracleError, match=path.name):
        compare(size, same_size, inputs=["a", "bb"], search=0.01, jobs=1)
    assert path.read_text() == content


def hollow_checks(result):
    return [reason["check"] for reason in result.report["comparisons"][0]["hollow"]]


def test_a_search_that_made_no_new_input_is_hollow(monkeypatch):
    monkeypatch.setattr("oracle.features.search.extension._GRACE", 0)
    assert hollow_checks(compare(repr, lambda value: repr(value), inputs=[None, ...], search=0.1)) == ["search"]


def test_a_side_whose_cases_change_state_is_not_searched(folder):
    class Writes(Adapter):
        repeatable = False

        def run(self, text):
            with open(folder / "log", "a") as log:
                return log.write(text)

    assert hollow_checks(compare(Writes(), size, inputs=["a", "bb"], search=5, jobs=1, ignore="files")) == ["search"]
    assert (folder / "log").read_text() == "abb"


def test_in_process_leaves_the_callers_code_without_probes():
    code = size.__code__
    assert compare(size, same_size, inputs=["a", "bb"], search=0.3, in_process=True)
    assert size.__code__ is code
    assert sys.getprofile() is None


def test_a_disagreement_that_the_real_sides_do_not_repeat_is_still_a_finding():
    class SlipsOnce(Adapter):
        calls = 0

        def run(self, text):
            self.calls += 1
            return len(text) + (self.calls == 40 and hasattr(builtins, "__oracle_hits__"))

    result = compare(SlipsOnce(), size, inputs=["a", "bb"], search=1, jobs=1)
    assert [finding["kind"] for finding in result.report["comparisons"][0]["findings"]] == ["flaky"]


def test_a_disagreement_that_only_the_probes_cause_is_not_a_finding():
    def sees_probes(text):
        return len(text) + (text not in ("a", "bb") and hasattr(builtins, "__oracle_hits__"))

    result = compare(sees_probes, size, inputs=["a", "bb"], search=0.5, jobs=1)
    assert result
    assert "disagree only with its probes" in str(result)


def test_a_library_that_a_side_imports_inside_its_function_gets_probes(folder):
    lazy = "right = len\n\ndef wrong(text):\n    import library\n    return library.wrong(text)\n"
    write(folder, library_py=SIDES, lazy_py=lazy)
    result = compare("lazy.py:wrong", "lazy.py:right", inputs=["OPEN=", "hello"], search=0.1, jobs=1)
    [timing] = result.report["timing"]["comparisons"].values()
    assert timing["search"][-1]["branches"] > 2


def test_the_files_that_could_get_no_probes_are_named(folder):
    sides = (
        "import compiled, huge\ndef one(text): return compiled.right(text)\ndef two(text): return huge.right(text)\n"
    )
    write(folder, sides_py=sides, compiled_py=SIDES, huge_py=SIDES + "#" * 400_000)
    py_compile.compile(folder / "compiled.py", folder / "compiled.pyc")
    (folder / "compiled.py").unlink()
    result = compare("sides.py:one", "sides.py:two", inputs=["hello"], search=0.1, jobs=1)
    [note] = [note for note in result.report["comparisons"][0]["notes"] if "probes" in note]
    assert "probes in compiled.py (no source), huge.py (over 400,000 characters), so" in note


def test_two_bugs_with_one_symptom_in_a_binary_format_are_two_findings(folder):
    sides = """
def read(data, wrong):
    if len(data) != 32 or data[:30] != b"\\x89\\0" * 15 or data[30] not in (1, 2) or data[31] > 9:
        raise ValueError
    if data[30] == 1:
        return data[31] + wrong * data[31] % 2
    return data[31] - wrong * data[31] % 2

def right(data): return read(data, 0)
def wrong(data): return read(data, 1)
"""
    write(folder, sides_py=sides)
    seeds = [b"\x89\0" * 15 + bytes([kind, 4]) for kind in (1, 2)]
    result = compare("sides.py:wrong", "sides.py:right", inputs=seeds, search=1, jobs=1)
    assert sorted(example(each)[30] for each in result.report["comparisons"][0]["findings"]) == [1, 2]

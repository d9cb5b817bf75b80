import contextlib
import dataclasses
import json
import os
import random
import re
import time
import tomllib
import zlib

import pytest
import toml
from hypothesis import given, settings
from hypothesis import strategies as st

from oracle import Adapter, compare
from oracle.state.known_findings import save_baseline
from oracle.triage.known_entry import entry_from
from oracle.triage.shrink_values import shrink_value

pytestmark = pytest.mark.integration


def same(n):
    return n


def examples(result):
    return sorted(finding.example.input for finding in result.findings)


def test_a_large_file_shrinks_to_its_one_odd_line():
    lines = [f'key{n} = "value number {n}"\n' for n in range(300)]
    text = "".join([*lines[:170], "when = 07:32:00.5\n", *lines[170:]])
    [finding] = compare(toml.loads, tomllib.loads, inputs={"big.toml": text}).findings
    assert (finding.example.input, finding.example.case, finding.example.shrunk) == ("'a=00:00:00.1'", "big.toml", True)
    assert finding.example.original.startswith("'key0 = ")


def test_shrinking_does_not_slide_into_another_bug():
    def parse(text):
        if not text.startswith("ok"):
            raise KeyError(text[:0])
        return "!" in text

    assert examples(compare(parse, lambda text: False, inputs=["ok, well! then"])) == ["'ok!'"]


def test_records_shrink_by_structure_and_keep_their_types():
    def total(order):
        return sum(min(line["price"], 100) for line in order["lines"])

    order = {"id": "A-17", "lines": [{"price": 5, "sku": "x"}, {"price": 730, "sku": "y"}], "paid": True}
    result = compare(total, lambda order: sum(line["price"] for line in order["lines"]), inputs=[order])
    assert examples(result) == ["{'lines': [{'price': 101}]}"]


@dataclasses.dataclass
class Point:
    x: int
    label: str


def test_objects_shrink_by_their_fields():
    assert examples(compare(lambda p: min(p.x, 9), lambda p: p.x, inputs=[Point(500, "far")])) == [
        "Point(label='', x=10)"
    ]


def test_generated_values_shrink_inside_their_strategy():
    evens = st.lists(st.integers(10, 99).map(lambda n: 2 * n), min_size=2)
    assert examples(compare(lambda xs: len(set(xs)), len, inputs=evens, max_examples=200)) == ["[20, 20]"]


@pytest.mark.parametrize("die", [os.abort, lambda: time.sleep(99)])
def test_crashes_and_hangs_shrink_too(die):
    result = compare(lambda text: die() if "!" in text else text, same, inputs=["well! then"], timeout=0.3)
    assert examples(result) == ["'!'"]


def test_one_symptom_with_two_causes_is_two_findings():
    def valid(text):
        return "@" not in text and "\t" not in text

    inputs = [f"{word}{mark}{word}" for word in ("one", "three", "seventeen") for mark in "@\t-"]
    result = compare(valid, lambda text: True, inputs=inputs)
    assert {finding.example.input: finding.count for finding in result.findings} == {"'@'": 3, "'\\t'": 3}


def test_messages_that_echo_the_input_are_one_finding():
    def strict(word):
        raise ValueError(f"no such column: {word}")

    result = compare(strict, same, inputs=[f"name{chr(97 + n % 26) * (n // 26 + 1)}" for n in range(300)])
    assert [finding.count for finding in result.findings] == [300]


def test_two_wrong_fields_are_two_findings_even_in_one_case():
    def priced(n):
        return {"net": n + (n % 2 == 1), "tax": n + (n >= 6)}

    result = compare(priced, lambda n: {"net": n, "tax": n}, inputs=range(9))
    assert {f.example.differences[0].path: f.cases for f in result.findings} == {
        "root['net']": ("1", "3", "5", "7"),
        "root['tax']": ("6", "7", "8"),
    }
    assert result.counts.disagreed == 6


def test_ids_hold_across_seeds_and_as_inputs_grow():
    def ids(inputs, **options):
        return [
            finding.id for finding in compare(lambda xs: sorted(set(xs)), sorted, inputs=inputs, **options).findings
        ]

    lists = st.lists(st.integers(0, 9))
    first = ids(lists, max_examples=50)
    assert len(first) == 1
    assert first == ids(lists, max_examples=200, seed=7) == ids([[4, 4]]) == ids([[4, 4], [1, 7, 7, 2]])


def test_last_digits_are_one_finding_with_the_flag_that_allows_them():
    sides = (lambda n: {"a": n * 0.1, "b": [n * 0.7]}, lambda n: {"a": n / 10, "b": [n * 7 / 10]})
    [finding] = compare(*sides, inputs=range(200)).findings
    assert finding.title == "differs in the last digits of floats"
    assert finding.hints[0].endswith("--rel-tol '$.a=1e-15' --rel-tol '$.b[*]=1e-15' would allow it")
    assert compare(*sides, inputs=range(200), rel_tol=1e-15)


def test_a_private_attribute_comes_with_its_ignore_rule():
    def made(cache):
        return lambda n: [type("Row", (), {"__init__": lambda row: vars(row).update(n=n, _cache=cache)})()]

    [finding] = compare(made(1), made(2), inputs=range(3)).findings
    assert finding.hints[0].endswith("--ignore '$[*]._cache'")


@pytest.mark.parametrize("flaky", ["subject", "reference"])
def test_a_flaky_side_is_named_with_its_unstable_path(flaky):
    class Stamped(Adapter):
        def run(self, n):
            return {"n": n, "at": [time.monotonic_ns()]}

    sides = [Stamped, lambda n: {"n": n, "at": [0]}][:: 1 if flaky == "subject" else -1]
    result = compare(*sides, inputs=range(30))
    [finding] = result.findings
    assert (result.status, finding.kind, result.counts.flaky, result.counts.disagreed) == ("disagree", "flaky", 30, 0)
    assert f"{finding.subject} {finding.title}".count("Stamped is flaky") == 1
    assert finding.hints[-1].endswith("--ignore '$.at[0]'")
    assert compare(*sides, inputs=range(30), ignore="root['at'][*]")


def test_a_rarely_wrong_side_is_flaky_and_not_order_dependent(tmp_path):
    def once(n):
        if n == 5 and not (tmp_path / "done").exists():
            (tmp_path / "done").touch()
            return -1
        return n

    assert [finding.kind for finding in compare(once, same, inputs=range(9), ignore="files").findings] == ["flaky"]


def test_an_order_dependent_finding_has_the_shortest_run_of_cases():
    seen = set()

    def remembers(n):
        seen.add(n)
        return -1 if n == 80 and {11, 47} <= seen else n

    [finding] = compare(remembers, same, inputs=range(100)).findings
    assert (finding.kind, finding.example.case, finding.example.after) == ("order-dependent", "80", ("11", "47"))


def test_the_calls_for_triage_do_not_grow_with_the_disagreements(tmp_path):
    def calls(cases):
        def wrong(n):
            with (tmp_path / str(cases)).open("a") as log:
                log.write(".")
            return n + 1

        [finding] = compare(wrong, same, inputs=range(cases)).findings
        assert finding.count == cases
        return (tmp_path / str(cases)).stat().st_size - cases

    assert calls(5000) == calls(500)


def test_the_number_of_workers_does_not_change_the_report():
    class Slow(Adapter):
        def run(self, text):
            time.sleep(random.random() / 2000)
            return json.loads(text.replace("-0", "0").replace("NaN", "?"))

    inputs = [json.dumps([n, (-0.0, float("nan"), 1.5)[n % 3]]) for n in range(300)]
    one, two = (compare(Slow, json.loads, inputs=inputs, jobs=jobs).report | {"timing": None} for jobs in (1, 2))
    assert one == two
    assert len(one["comparisons"][0]["findings"]) == 2


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(
    st.recursive(st.text(max_size=9) | st.integers() | st.floats() | st.binary(max_size=5), st.lists, max_leaves=5),
    st.integers(2, 5),
)
def test_a_shrinker_ends_on_an_input_that_still_fails(value, modulus):
    def fails(candidate):
        return len(repr(candidate)) % modulus == len(repr(value)) % modulus

    steps, answer = shrink_value(value), None
    with pytest.raises(StopIteration) as end:  # noqa: PT012
        for _ in range(20_000):
            answer = fails(steps.send(answer))
    assert fails(end.value.value)


def test_wrong_booleans_do_not_slide_into_one_cause_and_rare_causes_are_found():
    def lenient(text):
        with contextlib.suppress(ValueError):
            return int(text) >= 0
        return False

    def strict(text):
        return re.fullmatch("0|[1-9][0-9]*", text) is not None

    inputs = [*(f"0{n}" for n in range(100, 400)), " 100", "+100", "+207", "1_00"]
    found = {f.example.input: f.count for f in compare(lenient, strict, inputs=inputs).findings}
    assert found == {"'00'": 300, "' 0'": 1, "'+0'": 2, "'1_0'": 1}


def test_capitals_and_doubled_marks_are_causes_of_their_own():
    def lenient(key):
        return re.fullmatch("[a-z]{4}", key.lower().replace("-", "")) is not None

    result = compare(
        lenient, lambda key: re.fullmatch("[a-z]{2}-[a-z]{2}", key) is not None, inputs=["wxyz", "wX-yz", "wx--yz"]
    )
    assert examples(result) == ["'aA-aa'", "'aa--aa'", "'aaaa'"]


def test_a_fixed_wrong_answer_is_held_while_text_made_from_the_input_is_not():
    def tagged(text):
        return "deep" if text.startswith("XYZ") else "shallow" if text.startswith("X") else text

    assert examples(compare(tagged, same, inputs=["XYZ 12", "X 34"])) == ["'X'", "'XYZ'"]
    assert examples(compare(lambda text: text.replace("ï", "-"), same, inputs=["naïve", "maïs"])) == ["'ï'"]


def test_a_known_difference_in_a_long_list_does_not_hide_one_beyond_it(folder):
    def run(last):
        return compare(lambda n: [n] * 200 + [last], lambda n: [0] * 201, inputs=[1, 2], no_shrink=True, name="long")

    [entry] = run(0).comparisons
    [finding] = entry["findings"]
    save_baseline(folder / "oracle-known.json", [entry_from(finding, entry, "for now")])
    assert (run(0).status, run(9).status) == ("agree", "disagree")


def test_what_a_binary_format_needs_does_not_split_a_cause():
    def checked(data):
        if data[-4:] != zlib.crc32(data[:-4]).to_bytes(4):
            raise ValueError("bad checksum")
        return len(data)

    bodies = [b"\0\xff" + random.Random(n).randbytes(30) for n in range(20)]
    files = [body + zlib.crc32(body).to_bytes(4) for body in bodies]
    assert [f.count for f in compare(lambda data: checked(data) + 1, checked, inputs=files).findings] == [20]


def test_a_key_that_is_the_input_in_another_case_is_data_and_not_a_field():
    def lowered(text):
        return {text.lower(): 1}

    assert [f.count for f in compare(lambda text: {}, lowered, inputs=["Ja", "LO", "tA", "Name"]).findings] == [4]


def test_a_title_names_an_infinity_or_a_nan():
    result = compare(lambda x: x * 1e308, lambda x: x / 7, inputs=[10.0], no_shrink=True)
    assert result.findings[0].title == "returns inf where the reference returns a finite float"


def test_an_invalid_input_that_only_begins_another_is_not_taken_for_its_cause():
    def lenient(text):
        return "wrong" if text == "[1,2]" else [1] if text == "[1," else json.loads(text)

    assert examples(compare(lenient, json.loads, inputs=["[1,", "[1,2]"])) == ["'[1,'", "'[1,2]'"]


def test_a_mark_that_stands_for_a_number_shrinks_to_one_where_zero_is_refused():
    def days(text, most=24):
        hour, day = text.split()
        if int(hour) >= most or (day != "*" and int(day) < 1):
            raise ValueError("out of range")
        return 1

    assert examples(compare(lambda text: days(text, most=25), days, inputs=["24 *", "24 7"])) == ["'24 1'"]

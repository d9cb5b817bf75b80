"""One bug is one finding, and two bugs are two."""

import ast
import random
import sqlite3
import time
import tomllib
from contextlib import closing

import pytest
import toml
from hypothesis import strategies as st

from oracle import compare
from oracle.state.known_findings import save_baseline
from oracle.triage.known_entry import entry_from
from tests.support import last_report, oracle, write

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("folder")]


def same(value):
    return value


def examples(result):
    return sorted(ast.literal_eval(finding.example.input) for finding in result.findings)


def name_of(number):
    return "user" + "".join(chr(97 + int(digit)) for digit in str(number))


def test_a_table_whose_name_is_in_the_path_does_not_stop_shrinking():
    tables = [f"[t{n}]\nsize = {n}\n" + "when = 07:32:00.5\n" * (n == 66) for n in range(150)]
    assert examples(compare(toml.loads, tomllib.loads, inputs=["".join(tables)])) == ["a=00:00:00.1"]


def test_keys_that_a_side_looks_up_are_data_and_a_field_beside_them_is_not():
    result = compare(
        lambda n: {name_of(n): 1 + n % 2, "total": int(n == 150)},
        lambda n: {name_of(n): 1, "total": 0},
        inputs=range(200),
    )
    assert {finding.example.input: finding.count for finding in result.findings} == {"1": 100, "150": 1}


def test_many_wrong_fields_of_one_record_are_not_taken_for_data():
    fields = [name_of(n) for n in range(20)]
    result = compare(
        lambda n: {field: int(field == fields[n]) for field in fields},
        lambda n: dict.fromkeys(fields, 0),
        inputs=range(20),
    )
    assert len(result.findings) == 20


@pytest.mark.parametrize(
    ("inputs", "name"), [(range(100), name_of), (list(map(name_of, range(5))), same)], ids=["looked up", "quoted"]
)
def test_a_name_within_a_message_is_data(inputs, name):
    def refuses(case):
        raise ValueError(f"account {name(case)} is closed")

    assert [finding.count for finding in compare(refuses, same, inputs=inputs).findings] == [len(inputs)]


def sqlite(query):
    with closing(sqlite3.connect(":memory:")) as database:
        try:
            return database.execute(query).fetchall()
        except sqlite3.Error as error:
            raise ValueError(error) from None


def test_expressions_around_one_wrong_operator_end_as_one_input():
    queries = [
        "select 7/cast(2 as integer)",
        "select coalesce(null, abs(9 / 4))",
        "select (case when 1 then 8 / 3 else 0 end)",
        "select case when 1/2 then 5 else 6 end",
        "select 1 + 1",
    ]
    result = compare(lambda query: sqlite(query.replace("/", "*1.0/")), sqlite, inputs=queries, in_process=True)
    assert [(finding.example.input, finding.count) for finding in result.findings] == [("'select 0/1'", 4)]


def test_a_column_and_a_literal_in_one_place_are_one_finding():
    queries = [f"select upper({operand}) from (select 'é' as name)" for operand in ("name", "'é'", "'a'")]
    result = compare(lambda query: sqlite(query.replace("é", "É")), sqlite, inputs=st.sampled_from(queries))
    assert [finding.count for finding in result.findings] == [2]


def months(text, december=12):
    return sorted({december if word == "dec" else int(word) for word in text.split(",")})


def test_a_later_effect_of_a_bug_joins_it_and_is_listed():
    inputs = ["dec", "dec,12", "dec,12,3", "4,dec,12"]
    [finding] = compare(lambda text: months(text, december=11), months, inputs=inputs).findings
    assert (finding.example.input, finding.count) == ("'dec'", 4)
    assert finding.hints[-1].endswith("are counted here: 'dec,12'")


def test_a_second_bug_with_lines_of_its_own_does_not_join_one_whose_input_it_holds():
    def twice(text):
        if text.count("dec") > 1:
            return []
        return months(text, december=11)

    assert examples(compare(twice, months, inputs=["1,2", "dec", "dec,dec"])) == ["dec", "dec,dec"]


def test_a_bug_that_looks_like_a_known_one_and_holds_its_input_still_fails(folder):
    def run(subject, inputs):
        return compare(subject, months, inputs=inputs, name="months")

    [entry] = run(lambda text: months(text, december=11), ["1", "dec", "dec,12"]).comparisons
    save_baseline(folder / "oracle-known.json", [entry_from(each, entry, "for now") for each in entry.findings])
    assert run(lambda text: months(text, december=11), ["1", "dec", "dec,12"]).counts.known == 2
    assert run(lambda text: months(text, december=11)[:2], ["1", "dec", "dec,12", "dec,1,2"]).counts.disagreed == 1


def fee(amount):
    if amount > 5000:
        return amount // 50
    if amount % 100 == 37:
        return 1
    return 0


def test_lines_tell_apart_two_bugs_with_one_symptom_on_inputs_that_look_alike():
    result = compare(fee, lambda amount: 0, inputs=[5, 12, 137, 437, 7000, 9000])
    first_line = fee.__code__.co_firstlineno
    found = {each.cases: int(each.hints[-1].rpartition(":")[2]) - first_line for each in result.findings}
    assert found == {("4", "5"): 2, ("2", "3"): 4}


OLD = """
def escaped(text):
    for mark, name in (("&", "amp"), ("<", "lt"), (">", "gt")):
        if mark in text:
            text = text.replace(mark, f"&{name};")
    return text

def paragraph(text):
    lines = [escaped(line) for line in text.splitlines()]
    return "<p>" + "<br>".join(lines) + "</p>"
"""


def test_between_two_versions_the_changed_line_is_named_and_joins_its_findings(folder):
    write(
        folder, old_py=OLD, new_py=OLD.replace('f"&{name};"', 'f"&{name}"'), cases_txt="a\nb c\nd & e\nf < g\nh > i\n"
    )
    oracle("compare", "new:paragraph", "old:paragraph", "--cases", "cases.txt", "-j1", cwd=folder)
    [finding] = last_report(folder)["comparisons"][0]["findings"]
    assert (finding["count"], finding["hints"][0]) == (3, "look at new.py:5")


def test_one_wrong_line_that_serves_two_fields_is_one_finding():
    def value(word, wrong):
        if wrong and word.startswith("+"):
            return -1
        return int(word)

    def clock(text, wrong=False):
        hour, minute = text.split(":")
        return {"hour": value(hour, wrong), "minute": value(minute, wrong)}

    result = compare(lambda text: clock(text, wrong=True), clock, inputs=["1:2", "+1:2", "1:+2"])
    assert [finding.count for finding in result.findings] == [2]


def test_code_that_is_in_no_file_is_not_named():
    scope = {}
    exec("def size(n):\n    if n > 5:\n        return 0\n    return n", scope)
    assert [finding.hints for finding in compare(scope["size"], same, inputs=range(9)).findings] == [()]


def test_a_wrong_text_does_not_shrink_into_one_that_is_wrong_in_another_way():
    def printed(text):
        return "0\n0" if text.startswith("00") else text.replace(".0", "")

    assert examples(compare(printed, same, inputs=["30.0"], in_process=True)) == [".0"]


def test_commands_whose_flags_differ_are_one_finding_only_where_the_flags_play_no_part(folder):
    write(folder, new_sh='case "$1" in -a|-b) echo 1;; -c) echo 2;; *) echo 0;; esac')
    inputs = [{"flags": [flag]} for flag in ("-a", "-b", "-c", "-d")]
    result = compare("cmd:sh new.sh {flags}", "cmd:sh -c 'echo 0' sh {flags}", inputs=inputs)
    assert sorted(finding.cases for finding in result.findings) == [("0", "1"), ("2",)]


def test_the_last_runs_example_joins_its_cause(folder):
    write(folder, sides_py="def new(text):\n    if '%' in text:\n        return 0\n    return len(text)\n\nold = len\n")
    write(folder, cases_txt="ab\ncd\n")
    strategy = "st.sampled_from(['ab', 'cd', open({!r}).read()])".format(str(folder / "odd.txt"))
    for odd in ("a%b!", "a%b"):
        write(folder, odd_txt=odd)
        oracle("compare", "sides:new", "sides:old", "--generate", strategy, "-j1", cwd=folder)
    [finding] = last_report(folder)["comparisons"][0]["findings"]
    assert (finding["example"]["input"], finding["hints"][-1][-6:]) == ("'a%b'", "'a%b!'")


@pytest.mark.parametrize("generated", [False, True])
def test_shrinking_ends_when_its_time_is_up(generated, folder):
    def slow(numbers):
        with (folder / "calls").open("a") as log:
            log.write(".")
        time.sleep(0.02)
        return len(numbers) > 30

    drawn = st.lists(st.integers(), min_size=40, max_size=40)
    inputs = {"inputs": drawn, "max_examples": 12} if generated else {"inputs": [[n] * 40 for n in range(12)]}
    result = compare(slow, lambda _: False, **inputs, shrink_time=0.2, ignore="files", jobs=1)
    assert "shrinking ran out of time" in str(result)
    assert (folder / "calls").stat().st_size < 12 + 24 + 15


WORDS = ("ant", "bee", "cat", "7", "42", "900", "x-y", "p.q", "é", "(z)", "A", "-3")
TRIGGERS = {
    "hyphen": lambda words: any("-" in word[1:] for word in words),
    "dot": lambda words: any("." in word for word in words),
    "accent": lambda words: not "".join(words).isascii(),
    "bracket": lambda words: any(word.startswith("(") for word in words),
    "capital": lambda words: any(word.isupper() for word in words),
    "negative": lambda words: any(word[0] == "-" and word[1:].isdigit() for word in words),
    "large": lambda words: any(word.isdigit() and int(word) > 500 for word in words),
    "bee": lambda words: "bee" in words,
    "cat": lambda words: "cat" in words,
    "repeat": lambda words: len(set(words)) < len(words),
    "long": lambda words: len(words) > 4,
    "ant first": lambda words: words[:1] == ["ant"] and len(words) > 1,
}


def refuse(summary):
    raise ValueError("bad word")


EFFECTS = (
    lambda summary: {**summary, "count": summary["count"] + 1},
    lambda summary: {**summary, "count": -1},
    lambda summary: {**summary, "words": summary["words"][1:]},
    lambda summary: {**summary, "text": summary["text"] + "!"},
    lambda summary: summary["missing"],
    refuse,
)


def summarize(text, bugs=()):
    words = text.split()
    summary = {"count": len(words), "words": words, "text": "_".join(words)}
    for trigger, effect in bugs:
        if TRIGGERS[trigger](words):
            summary = effect(summary)
    return summary


@pytest.mark.parametrize("seed", [*range(8), *(pytest.param(n, marks=pytest.mark.soak) for n in range(8, 200))])
def test_each_of_several_independent_bugs_shows_in_some_example(seed):
    chance = random.Random(seed)
    chosen = chance.sample(sorted(TRIGGERS), chance.choice((2, 3)))
    # The simplest long input is a repeat, so with one effect those two are not independent. Nor are `0-0` and `-0`.
    chosen = [each for each in chosen if {"long": "repeat", "hyphen": "negative"}.get(each) not in chosen]
    bugs = [(trigger, chance.choice(EFFECTS)) for trigger in chosen]
    inputs = sorted({" ".join(chance.choices(WORDS, k=chance.randint(1, 5))) for _ in range(120)})

    def triggered(text):
        return {trigger for trigger, _ in bugs if TRIGGERS[trigger](text.split())}

    # In this process the lines that ran are not known, as for a command.
    result = compare(lambda text: summarize(text, bugs), summarize, inputs=inputs, in_process=seed % 2 == 1, jobs=1)
    alone = {trigger for text in inputs if len(triggered(text)) == 1 for trigger in triggered(text)}
    assert alone
    assert alone <= {trigger for example in examples(result) for trigger in triggered(example)}

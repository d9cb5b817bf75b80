"""--grammar in whole runs."""

import json
import shutil

import pytest

from oracle import OracleError, check, compare
from tests.support import ROOT, last_report, oracle, write

pytestmark = pytest.mark.integration

lark = pytest.importorskip("lark")

WORDS = """
start: word ("," word)*
word: "red" -> red
    | "green" -> green
    | NUMBER -> number
unreached: "blue"
NUMBER: /[1-9][0-9]*/
"""
SIDES = """
def count(text):
    return len(text.split(","))

def miscounts_green(text):
    return count(text) - text.count("green,")

def miscounts_one_number(text):
    return sum(word != "48" + "1516" + "2342"[: len(word)] for word in text.split(","))

def refuses_green(text):
    if "green" in text:
        raise ValueError("no green")
    return count(text)

def also_refuses_green(text):
    return refuses_green(text)
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    write(tmp_path, words_lark=WORDS, sides_py=SIDES)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def notes(result):
    return "\n".join(result.comparisons[0].notes)


def test_a_finding_is_shrunk_inside_the_grammar_and_can_be_replayed_and_accepted(folder):
    run = ["compare", "sides:miscounts_green", "sides:count", "--grammar", "words.lark", "-n", 100]
    assert "'green,1'" in oracle(*run, cwd=folder).stdout
    [finding] = last_report(folder)["comparisons"][0]["findings"]
    assert oracle("replay", finding["id"], cwd=folder).returncode == 1
    assert oracle("accept", finding["id"], "--reason", "by design", cwd=folder).returncode == 0
    assert oracle(*run, cwd=folder).returncode == 0


def test_the_report_names_rules_that_were_never_used_or_never_gave_a_value(folder):
    result = compare("sides:refuses_green", "sides:also_refuses_green", grammar="words.lark", max_examples=100)
    assert (
        "the cases used 5 of 6 rules of the grammar words.lark; never used: unreached; "
        "used only where no side returned a value: green"
    ) in notes(result)


def test_merged_shards_count_the_rules_of_the_whole_run(folder):
    sides, flags = ("sides:count", "sides:also_refuses_green"), {"grammar": "words.lark", "max_examples": 6}
    whole = compare(*sides, **flags, no_shrink=True)
    for shard in (1, 2):
        compare(*sides, **flags, no_shrink=True, shard=(shard, 2), json=f"{shard}.json")
    merged = oracle("merge", "1.json", "2.json", cwd=folder)
    [said] = [note for note in whole.comparisons[0].notes if "rules of the grammar" in note]
    assert [line for line in merged.stdout.splitlines() if "rules of the grammar" in line] == [f"note: {said}"]


def test_a_search_finds_a_hidden_number_that_chance_would_not(folder):
    result = compare("sides:miscounts_one_number", "sides:count", grammar="words.lark", max_examples=5, search=1.5)
    assert [finding.example.input for finding in result.findings] == ["'4815162342'"]


def test_every_input_of_a_search_is_a_text_of_the_grammar(folder):
    parser = lark.Lark(WORDS, parser="lalr")
    result = check(
        lambda text: text,
        invariant=lambda text, _: parser.parse(text),
        grammar="words.lark",
        max_examples=5,
        search=0.5,
    )
    assert result.status == "agree"
    assert "the search tried" in notes(result)


def test_a_grammar_fills_one_key_and_the_given_cases_the_rest(folder):
    write(folder, texts_jsonl='{"stdin": "a long text, red"}\n"red"\n"green"\n')
    result = compare(
        "cmd:grep -c -F -e {word}", "cmd:grep -c -x -F -e {word}", grammar={"word": "words.lark"}, cases="texts.jsonl",
        max_examples=200,
    )  # fmt: skip
    assert [finding.example.input for finding in result.findings] == ["{'word': 'red', 'stdin': 'a long text, red'}"]
    assert "the cases used 3 of 3 given cases beside the grammar" in notes(result)


def test_a_given_case_that_has_the_key_of_a_grammar_is_refused(folder):
    with pytest.raises(OracleError, match=r"case 0 gives 'word', which --grammar word=words\.lark fills"):
        compare("cmd:echo {word}", "cmd:printf {word}", grammar="word=words.lark", inputs=[{"word": "mine"}])


def test_a_key_that_fills_no_placeholder_is_refused(folder):
    with pytest.raises(OracleError, match=r"--grammar fills \{word\}, and no command has that placeholder"):
        compare("cmd:cat", "cmd:tee", grammar="word=words.lark")


def test_a_malformed_grammar_is_exit_2_with_its_line(folder):
    write(folder, bad_lark='start: a\na: "x" missing\n')
    run = oracle("compare", "sides:count", "builtins:len", "--grammar", "bad.lark", cwd=folder)
    assert run.returncode == 2
    assert "the grammar bad.lark, at line 2, is malformed" in run.stderr


def test_a_flag_finds_its_grammar_from_a_folder_below_the_config(folder):
    write(folder, oracle_toml='[comparisons.one]\nsubject = "cmd:echo {w}"\nreference = "cmd:env echo {w}"\n')
    (folder / "below").mkdir()
    run = oracle("compare", "--grammar", "w=../words.lark", "-n", 3, cwd=folder / "below")
    assert run.returncode == 0, run.stderr


def test_a_schema_without_rows_is_refused(folder):
    pytest.importorskip("sqlalchemy")
    write(folder, empty_sql="CREATE TABLE t (a INTEGER);")
    with pytest.raises(OracleError, match=r"the schema empty\.sql has no rows"):
        compare("sql:sqlite://", "sql:sqlite:///:memory:", grammar="sql:empty.sql")


@pytest.mark.soak
def test_a_finding_from_the_sql_grammar_replays_on_the_schemas_tables(folder):
    pytest.importorskip("duckdb_engine")
    write(folder, t_sql="CREATE TABLE t (a DOUBLE PRECISION); INSERT INTO t VALUES (1.5), (NULL);")
    flags = ["--grammar", "sql:t.sql", "--loose-types", "-n", 30, "--no-shrink"]
    assert oracle("compare", "sql:sqlite://", "sql:duckdb://", *flags, cwd=folder).returncode == 1
    finding = last_report(folder)["comparisons"][0]["findings"][0]
    assert oracle("replay", finding["id"], cwd=folder).returncode == 1


@pytest.mark.soak
@pytest.mark.parametrize(("name", "tools", "found"), [("jq", ["jq", "gojq"], "'filter': '"), ("sql", [], " LIKE ")])
def test_the_examples_give_real_findings(name, tools, found, tmp_path):
    pytest.importorskip("duckdb_engine")
    if not all(map(shutil.which, tools)):
        pytest.skip(f"needs {' and '.join(tools)}")
    shutil.copytree(ROOT / "examples/grammars", tmp_path, dirs_exist_ok=True)
    assert oracle("compare", "-k", name, cwd=tmp_path, timeout=300).returncode == 1
    assert found in json.dumps(last_report(tmp_path)["comparisons"][0]["findings"])


def test_two_commands_that_refuse_all_of_a_grammar_are_hollow_whatever_they_print():
    result = compare("cmd:sh -c 'cat; exit 2'", "cmd:sh -c 'cat -; exit 2'", grammar="arithmetic", max_examples=5)
    assert [reason.message for reason in result.comparisons[0].hollow] == [
        "every side refused 5 of the 5 cases from a grammar, and --min-values is 5%"
    ]

"""What a grammar gives, judged by Lark's own parser and by real readers of the shipped languages."""

import ast
import json
import re
import sqlite3
from random import Random

import pytest

from oracle.errors import OracleError
from oracle.features.grammar.reading import read_grammar
from oracle.features.grammar.sentences import WHOLE, Sentences
from oracle.features.grammar.terminals import Terminal
from oracle.plan.grammars import GrammarName
from tests.support import ROOT

lark = pytest.importorskip("lark")

PROGRAMS = r"""
start: statement+
statement: "let" NAME "=" sum ";" | "if"i sum block ["else" block]
block: "{" statement* "}"
?sum: atom | sum "-" atom | sum "<" "=" atom | sum "<=" "!" atom
?atom: NAME | NUMBER | ESCAPED_STRING | "-" atom | "(" sum ")" | "[" list{sum, ","} "]"
list{item, between}: item (between item)~0..2
NAME: /[x-z][x-z0-9]*/
%import common (NUMBER, ESCAPED_STRING, WS, SQL_COMMENT)
%ignore WS
%ignore SQL_COMMENT
"""


def language(name, root):
    return Sentences({WHOLE: read_grammar(GrammarName.parse(name), root)})


def written(text, folder):
    (folder / "g.lark").write_bytes(text.encode() if isinstance(text, str) else text)
    return language("g.lark", folder)


def draws(sentences, count):
    random = Random(0)
    return [sentences.draw(random) for _ in range(count)]


def shrunk(sentences, start, fails):
    kept = [start.value]
    sentences.shrink(start, lambda text: fails(text) and not kept.append(text))
    return kept[-1]


def test_drawn_varied_and_shrunk_texts_all_parse(tmp_path):
    sentences, random = written(PROGRAMS, tmp_path), Random(1)
    drawn = draws(sentences, 150)
    texts = {each.value for each in drawn}
    texts |= {sentences.mutate(each.choices, random, drawn[0].choices).value for each in drawn}
    texts |= {sentences.replay([*each.choices[:4], "?", 99, *each.choices[4:]], random).value for each in drawn[:50]}
    for each in drawn[:10]:
        sentences.shrink(each, lambda text: texts.add(text) or random.random() < 0.2)
    parser = lark.Lark(PROGRAMS, parser="lalr")
    assert len([parser.parse(text) for text in texts]) > 300


def test_the_same_choices_give_the_same_text(tmp_path):
    sentences = written(PROGRAMS, tmp_path)
    drawn = draws(sentences, 100)
    assert [sentences.replay(each.choices, Random(5)) for each in drawn] == drawn


def test_every_failing_text_shrinks_to_the_one_smallest(tmp_path):
    sentences = language("json", tmp_path)

    def fails(text):
        return "[true]" in json.dumps(json.loads(text))

    starts = [each for each in draws(sentences, 1500) if fails(each.value) and len(each.value) > 20]
    assert len(starts) > 3
    assert {shrunk(sentences, start, fails) for start in starts} == {"[true]"}


def test_a_character_that_does_not_matter_becomes_the_plainest(tmp_path):
    sentences = written('start: /"[^"]*"/', tmp_path)
    starts = [sentences.replay([0, text], Random(0)) for text in ('"*["', '"é z"')]
    assert {shrunk(sentences, start, lambda text: len(text) > 2) for start in starts} == {'"0"'}


def test_a_part_is_lifted_out_of_another_rule_when_shrinking(tmp_path):
    sentences = language("sql:shop.sql", ROOT / "examples/grammars")
    starts = [each for each in draws(sentences, 400) if " / " in each.value.partition(" WHERE ")[2]][:5]
    assert {shrunk(sentences, start, lambda text: " / " in text) for start in starts} == {"SELECT (1 / 1) FROM item"}


def test_a_rule_behind_many_unlikely_choices_is_reached(tmp_path):
    rules = "".join(f'r{level}: "a" | "b" | "c" | "(" r{level + 1} ")"\n' for level in range(12))
    assert any("!" in each.value for each in draws(written(f'start: r0\n{rules}r12: "!"', tmp_path), 1000))


@pytest.mark.parametrize(
    "pattern",
    [
        r"(a|bc)\1",
        r"(?s:.)",
        r"[^\W\d]\w{2,4}",
        r"(?i:se)l",
        r'".*?(?<!\\)"',
        r"(<)?x(?(1)>|;)",
        r"(?!if)[if]{2}",
        r"[\u03b1-\u03c9]++\s",
    ],
)
def test_a_terminal_gives_varied_texts_that_it_matches(pattern):
    terminal, random = Terminal(pattern), Random(0)
    texts = {terminal.draw(random) for _ in range(60)}
    assert len(texts) > 1
    assert all(re.match(pattern, text)[0] == text for text in texts)


def test_a_long_token_shrinks_though_its_expression_backtracks_without_end(tmp_path):
    sentences = written(r'start: /"([^"\\]+|\\.)*"/', tmp_path)
    start = sentences.replay([0, f'"{"x" * 100}!{"y" * 100}"'], Random(0))
    assert shrunk(sentences, start, lambda text: "!" in text) == '"!"'


@pytest.mark.parametrize(
    ("name", "read"), [("json", json.loads), ("arithmetic", lambda text: ast.parse(text.strip(), mode="eval"))]
)
def test_a_shipped_grammar_gives_what_python_reads(name, read, tmp_path):
    texts = {each.value for each in draws(language(name, tmp_path), 1000)}
    assert len(list(map(read, texts))) > 500


SCHEMA = """
-- As a dump has it.
CREATE TABLE IF NOT EXISTS "odd ""name" (
    key VARCHAR(20) DEFAULT 'a,b', [from] DECIMAL(5, 2) CHECK ([from] IN (1, 2)), seen DATE,
    CONSTRAINT one PRIMARY KEY (key, seen)
);
CREATE TABLE main.counts (n BIGINT);
CREATE INDEX by_n ON counts (n);
"""


@pytest.mark.parametrize("schema", [SCHEMA, (ROOT / "examples/grammars/shop.sql").read_text()], ids=["odd", "shop"])
def test_the_sql_grammar_gives_queries_that_sqlite_accepts_on_every_column(schema, tmp_path):
    (tmp_path / "s.sql").write_text(schema)
    database, read = sqlite3.connect(":memory:"), set()
    database.executescript(schema)
    tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
    columns = {
        (table, row[0])
        for table in tables
        for row in database.execute("SELECT name FROM pragma_table_info(?)", [table])
    }

    def only_reads(action, table, column, *_):
        read.add((table, column))
        return 0 if action in (sqlite3.SQLITE_READ, sqlite3.SQLITE_SELECT, sqlite3.SQLITE_FUNCTION) else 1

    database.set_authorizer(only_reads)
    for each in draws(language("sql:s.sql", tmp_path), 1000):
        database.execute(each.value).fetchall()
    database.close()
    assert read >= columns


def test_a_grammar_saved_on_windows_gives_the_same_texts(tmp_path):
    clean = draws(written(PROGRAMS, tmp_path), 20)
    assert draws(written(PROGRAMS.replace("\n", "\r\n").encode("utf-8-sig"), tmp_path), 20) == clean


def test_a_grammar_imports_from_its_own_folder(tmp_path):
    (tmp_path / "words.lark").write_text('word: "yes"')
    assert draws(written("start: word\n%import .words.word", tmp_path), 1)[0].value == "yes"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('start: a\na: ("x"\nb: "y"', "line 2"),
        ('start: a\n\na: "x" b', "at line 3, is malformed: Rule 'b' used but not defined"),
        ("start: A\nA: /[a/", "at line 2, has a bad regular expression"),
        ("start: a\na: /(/", "at line 2, has a bad regular expression"),
        ('start: a\na: "x" a', "at line 2, has a rule that never ends: a"),
        ("start: A\n%declare A", "at line 1, has a terminal for which no text was found: A"),
        ("start: a\n%import .missing.a", "at line 2, is malformed"),
        ('a: "x"', "has no rule named start"),
        ("", "has no rule named start"),
        (b'start: "a"\nb: "\xe9"', "not UTF-8 text at line 2"),
        ("start: a0\n" + "".join(f"a{n}: a{n + 1} a{n + 1}\n" for n in range(40)) + 'a40: "x"', "within the limit"),
    ],
)
def test_a_malformed_grammar_is_refused_with_its_place(text, said, tmp_path):
    with pytest.raises(OracleError, match=said):
        written(text, tmp_path)


@pytest.mark.parametrize(
    ("schema", "said"), [("SELECT 1;", "no CREATE TABLE"), ("CREATE TABLE a (x INT);\nCREATE TABLE b (x", "at line 2")]
)
def test_a_malformed_schema_is_refused_with_its_place(schema, said, tmp_path):
    (tmp_path / "s.sql").write_text(schema)
    with pytest.raises(OracleError, match=said):
        language("sql:s.sql", tmp_path)

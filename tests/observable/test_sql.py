"""Each thing that a user can see of a database's answer, and each statement of a case, decides the verdict."""

import importlib
import sqlite3
from datetime import timedelta

import pytest

from oracle import Side, compare
from oracle.adapter import observed
from oracle.adapters.sql import Sql
from oracle.core.equality import differ
from oracle.support.sql_statements import PREPARED
from oracle.values.freeze import Freezer
from oracle.values.output import OutputFreezer
from oracle.values.versions import as_version_1
from tests.adapters.postgres import postgres  # noqa: F401
from tests.adapters.sides import running

pytestmark = pytest.mark.integration
TABLES = """
CREATE TABLE t(id int PRIMARY KEY, team int, name text);
INSERT INTO t VALUES (1, 1, 'b'), (2, 1, 'a'), (3, 2, 'd'), (4, 2, 'c');
CREATE TABLE r(a int, luck double precision DEFAULT (random()));
INSERT INTO r(a) VALUES (5);
"""
UP, DOWN = (f"(SELECT * FROM t ORDER BY id {way} LIMIT 9) s" for way in ("ASC", "DESC"))

# What is planted: the subject's script, the reference's, and whether they agree.
EVERYWHERE = {
    "control": ("SELECT * FROM t", "SELECT id, team, name FROM t", True),
    "cell": ("SELECT 1", "SELECT 2", False),
    "type": ("SELECT 1", "SELECT '1'", False),
    "null": ("SELECT NULL", "SELECT ''", False),
    "duplicates": ("SELECT team FROM t", "SELECT DISTINCT team FROM t", False),
    "error": ("SELECT nothing_here FROM t", "SELECT 1", False),
    "kind of error": ("INSERT INTO nowhere VALUES (1)", "INSERT INTO t VALUES (1, 1, 'a')", False),
    "same error": ("SELECT a FROM t", "SELECT b FROM t", True),
    "earlier result": ("SELECT 1; SELECT 3", "SELECT 2; SELECT 3", False),
    "failing statement": ("SELECT x; SELECT 1", "SELECT 1; SELECT x", False),
    "order": ("SELECT id FROM t ORDER BY id", "SELECT id FROM t ORDER BY id DESC", False),
    "no order": (f"SELECT id FROM {UP}", f"SELECT id FROM {DOWN}", True),
    "lost order": (f"SELECT id FROM {DOWN}", "SELECT id FROM t ORDER BY id", False),
    "order of one row": ("SELECT min(id) FROM t", "SELECT id FROM t ORDER BY id LIMIT 1", True),
    "ties": (f"SELECT * FROM {UP} ORDER BY team", f"SELECT * FROM {DOWN} ORDER BY team", True),
    "ties on a hidden key": (
        f"SELECT name FROM {UP} ORDER BY -team LIMIT 4 -- top",
        f"SELECT name FROM {DOWN} ORDER BY -team LIMIT 4",
        True,
    ),
    "order of tied runs": ("SELECT * FROM t ORDER BY team", "SELECT * FROM t ORDER BY team DESC", False),
    "lost second key": (f"SELECT id FROM {DOWN} ORDER BY team", "SELECT id FROM t ORDER BY team, id", False),
    "rows counted": ("UPDATE t SET team = team", "UPDATE t SET team = team WHERE id = 1", False),
    "value written": ("UPDATE t SET team = 7", "UPDATE t SET team = 8", False),
    "row deleted": ("DELETE FROM t WHERE id = 1", "DELETE FROM t WHERE id = 2", False),
    "same write": ("UPDATE t SET team = team * 2", 'UPDATE "t" SET team = team + team', True),
    "rows of a new table": ("CREATE TABLE u AS SELECT 1 AS a", "CREATE TABLE u AS SELECT 2 AS a", False),
    "random default": ("INSERT INTO r(a) VALUES (1)", "INSERT INTO r (a) SELECT 1", True),
    "beside a default": ("INSERT INTO r(a) VALUES (1)", "INSERT INTO r(a) VALUES (2)", False),
    "row with a random default": ("UPDATE r SET a = 6", "UPDATE r SET a = a + 1", True),
    "in place of a default": ("INSERT INTO r VALUES (1, 1)", "INSERT INTO r VALUES (1, 2)", False),
    "scratch table": ("CREATE TEMP TABLE u AS SELECT 1 AS a; SELECT a FROM u", "SELECT 1", True),
}
TIMES = {
    "month": ("SELECT interval '1 month'", "SELECT interval '30 days'", False),
    "day": ("SELECT interval '1 day'", "SELECT interval '24 hours'", False),
    "year": ("SELECT interval '1 year'", "SELECT interval '12 months'", True),
    "month in an array": ("SELECT ARRAY[interval '1 month']", "SELECT ARRAY[interval '30 days']", False),
    "infinities": ("SELECT 'infinity'::timestamp", "SELECT '-infinity'::timestamp", False),
    "infinity": ("SELECT 'infinity'::date", "SELECT '9999-12-31'::date", False),
    "beside infinity": ("SELECT 'infinity'::date, 1", "SELECT 'infinity'::date, 2", False),
    "same infinity": ("SELECT 'infinity'::date", "SELECT date 'infinity'", True),
}
NANOSECONDS = "'2020-01-01 00:00:00.00000000{}'::timestamp_ns"
ONLY = {
    "sqlite": {"broken text": ("SELECT CAST(x'ff' AS text)", "SELECT CAST(x'fe' AS text)", False)},
    "duckdb": TIMES
    | {
        "order by all": ("FROM t ORDER BY ALL; SELECT 1", "FROM t ORDER BY ALL; SELECT 2", False),
        "after a failed search for ties": (
            *(f"FROM (SELECT id AS offset FROM t) s ORDER BY s.offset; SELECT {n}" for n in (1, 2)),
            False,
        ),
        "nanoseconds": (f"SELECT {NANOSECONDS.format(1)}", f"SELECT {NANOSECONDS.format(2)}", False),
        "nested nanoseconds": (f"SELECT [{NANOSECONDS.format(1)}]", f"SELECT [{NANOSECONDS.format(2)}]", False),
    },
    "postgresql": TIMES
    | {
        "jsonb": ("SELECT '0.10000000000000001'::jsonb", "SELECT '0.1'::jsonb", False),
        "repeated key": ("""SELECT '{"a":1,"a":2}'::json""", """SELECT '{"a":2}'::json""", False),
        "write in a query": (
            "WITH d AS (DELETE FROM t WHERE id = 1) SELECT 1",
            "WITH d AS (DELETE FROM t WHERE id = 2) SELECT 1",
            False,
        ),
    },
}


@pytest.fixture(scope="module", autouse=True)
def drivers():
    """Each finding is confirmed in a new process. A side that is an object is forked, so it has these loaded."""
    for name in ("sqlalchemy.dialects.sqlite", "sqlalchemy.dialects.postgresql", "psycopg", "duckdb_engine"):
        importlib.import_module(name)


def side(url, folder, name, init, **more):
    (path := folder / f"{name}.sql").write_text(f"{init}; CREATE TABLE {name}(a int)")
    if url == "FILE":
        sqlite3.connect(folder / f"{name}.db").close()
        url = f"sqlite:///{folder}/{name}.db"
    elif url.startswith("postgresql"):  # Two sides that made one table would wait for each other.
        path.write_text(f"CREATE SCHEMA {name}; {init}")
        url += f"&options=-csearch_path%3D{name}"
    return Side(Sql(url, init=str(path)), name=name, **more)


def disagreeing(result):
    return {case for finding in result.findings for case in finding.cases}


@pytest.mark.parametrize("database", ONLY)
def test_each_planted_difference_is_found_and_nothing_else(database, tmp_path, request):
    url = request.getfixturevalue("postgres") if database == "postgresql" else f"{database}://"
    table = EVERYWHERE | ONLY[database]
    new = side(url, tmp_path, "newer", TABLES, map=lambda what: table[what][0])
    old = side(url, tmp_path, "older", TABLES, map=lambda what: table[what][1])
    result = compare(new, old, inputs=list(table), no_shrink=True)
    found = {list(table)[int(case)] for case in disagreeing(result)}
    assert found == {what for what, (_, _, agree) in table.items() if not agree}


KEYS = "CREATE TABLE u(id int PRIMARY KEY); INSERT INTO u VALUES (1); CREATE TABLE o(uid int {})"
ON = "PRAGMA foreign_keys = ON"


@pytest.mark.parametrize("when", ["", "DEFERRABLE INITIALLY DEFERRED"])
@pytest.mark.parametrize(
    ("url", "init", "start"),
    [
        ("sqlite://", f"{KEYS}; {ON}", ""),
        ("FILE", f"{ON}; {KEYS}", ""),
        ("FILE", KEYS, f"{ON};"),
        ("postgres", KEYS, ""),
    ],
)
def test_a_missing_foreign_key_is_found(url, init, start, when, tmp_path, request):
    url = request.getfixturevalue(url) if url == "postgres" else url
    new = side(url, tmp_path, "newer", init.format(""))
    old = side(url, tmp_path, "older", init.format(f"REFERENCES u(id) {when}"))
    inputs = [f"{start}INSERT INTO o VALUES ({key})" for key in (1, 99)]
    assert disagreeing(compare(new, old, inputs=inputs, no_shrink=True)) == {"1"}


@pytest.mark.parametrize("url", ["sqlite://", "postgres"])
def test_what_a_cascade_does_to_another_table_is_compared(url, tmp_path, request):
    url, start = (request.getfixturevalue(url), "") if url == "postgres" else (url, f"{ON};")
    init = f"{start}{KEYS}; INSERT INTO o VALUES (1)"
    new = side(url, tmp_path, "newer", init.format("REFERENCES u(id) ON DELETE SET NULL"))
    old = side(url, tmp_path, "older", init.format("REFERENCES u(id) ON DELETE CASCADE"))
    assert disagreeing(compare(new, old, inputs=["SELECT * FROM o", "DELETE FROM u"], no_shrink=True)) == {"1"}


def written_by(url, schema):
    """What a side with this schema says that one INSERT wrote."""
    observed.clear()
    with running(Sql(url)) as database:
        database.run(f"{schema};\n{PREPARED}\nINSERT INTO e(a) VALUES (1)")
    return observed.pop("response")


def with_default(default):
    return f"CREATE TABLE e(a int, b text DEFAULT ({default}))"


@pytest.mark.parametrize(
    ("url", "old", "new", "agree"),
    [
        ("sqlite://", "random()", "RANDOM()", True),
        ("sqlite://", "CURRENT_TIMESTAMP", "datetime('now')", True),
        ("sqlite://", "CURRENT_TIMESTAMP", "'2020-01-01 00:00:00'", False),
        ("sqlite://", "CURRENT_TIMESTAMP", "NULL", False),
        ("sqlite://", "CURRENT_TIMESTAMP", "'now'", False),
        ("sqlite://", "CURRENT_TIMESTAMP", "CURRENT_DATE", False),
        ("sqlite://", "CURRENT_TIMESTAMP", "random()", False),
        ("sqlite://", "datetime('now', '+1 day')", "datetime('now', '+7 days')", False),
        ("sqlite://", "'random'", "'not random'", False),
        ("duckdb://", "uuid()", "gen_random_uuid()", True),
        ("postgres", "now()", "CURRENT_TIMESTAMP", True),
        ("postgres", "now()", "now() + interval '1 day'", False),
    ],
)
def test_a_made_up_value_is_hidden_only_where_both_defaults_mean_the_same(url, old, new, agree, request):
    url = request.getfixturevalue(url) if url == "postgres" else url
    assert (written_by(url, with_default(old)) == written_by(url, with_default(new))) is agree


@pytest.mark.parametrize(
    ("url", "trigger"),
    [
        ("sqlite://", "CREATE TRIGGER g AFTER INSERT ON e BEGIN UPDATE e SET b = 'mine'; END"),
        (
            "postgres",
            "CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN NEW.b := 'mine'; RETURN NEW; END$$; "
            "CREATE TRIGGER g BEFORE INSERT ON e FOR EACH ROW EXECUTE FUNCTION f()",
        ),
    ],
)
def test_what_a_trigger_writes_over_a_made_up_value_is_shown(url, trigger, request):
    url = request.getfixturevalue(url) if url == "postgres" else url
    written = written_by(url, f"{with_default('random()')}; {trigger}")
    assert written["tables"]["e"]["added"] == [{"a": 1, "b": "mine"}]


@pytest.mark.parametrize("url", ["duckdb://", "postgres"])
def test_version_1_of_a_value_is_what_the_driver_made_of_it(url, request):
    with running(Sql(request.getfixturevalue(url) if url == "postgres" else url)) as database:
        rows = database.run("VALUES (interval '1 month'), (interval '2 days')")
    earlier = as_version_1(OutputFreezer().whole(rows))
    assert not differ(earlier, Freezer().whole([(timedelta(2),), (timedelta(30),)]))

import os
import sqlite3
from contextlib import closing
from decimal import Decimal

import duckdb
import pytest

from oracle import Crashed, OracleError, Rejected, Unavailable, Unsupported, context
from oracle.adapters.sql import Sql
from oracle.support.sql_statements import PREPARED, split
from tests.adapters.postgres import postgres  # noqa: F401
from tests.adapters.sides import running

pytestmark = pytest.mark.integration


@pytest.fixture(scope="module", params=["sqlite://", "sqlite:///FILE", "duckdb://", "duckdb:///FILE", "postgresql"])
def database(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sql")
    init = folder / "init.sql"
    init.write_bytes(b"\xef\xbb\xbfBEGIN;\r\nCREATE TABLE t(a int);\r\nINSERT INTO t VALUES (2), (1), (2);\r\nCOMMIT;")
    url = request.getfixturevalue("postgres") if request.param == "postgresql" else request.param
    if "FILE" in url:
        (sqlite3 if "sqlite" in url else duckdb).connect(folder / "data.db").close()
    with running(Sql(url.replace("FILE", str(folder / "data.db")), init=str(init))) as side:
        yield side


def test_rows_are_a_multiset_unless_the_query_orders_them(database):
    assert database.run("SELECT a FROM t") == [(1,), (2,), (2,)]
    assert database.run("SELECT a FROM (SELECT a FROM t ORDER BY a DESC) s -- order by") == [(1,), (2,), (2,)]
    assert database.run("SELECT a FROM t order /**/ by a DESC") == [(2,), (2,), (1,)]


def test_a_script_gives_every_result_and_is_rolled_back(database):
    script = "CREATE TABLE u AS SELECT 1 AS b; WITH c AS (SELECT 2 AS x) DELETE FROM t WHERE a > 1; SELECT * FROM t, u;"
    assert [database.run(script), database.run(script.encode())] == [[{"changed": 2}, [(1, 1)]]] * 2


def test_punctuation_in_a_string_is_only_text(database):
    assert database.run("SELECT '100% ; :a ?'") == [("100% ; :a ?",)]


def test_an_error_is_a_rejection_that_says_how_far_the_script_got(database):
    with pytest.raises(Rejected, match="nowhere") as caught:
        database.run(["DELETE FROM t -- all", "SELECT * FROM nowhere"])
    assert caught.value.output == {"statement": 2, "results": [{"changed": 3}]}
    assert database.run("SELECT count(*) FROM t") == [(3,)]


@pytest.mark.parametrize("escape", ["COMMIT", "/* ' */ end -- '", "ROLLBACK"])
def test_a_script_cannot_leave_its_transaction(database, escape):
    with pytest.raises(Unsupported, match="rolled back"):
        database.run(f"DELETE FROM t; {escape}")


def test_a_setting_does_not_reach_the_next_case():
    with running(Sql("sqlite://")) as side:
        assert side.run("PRAGMA case_sensitive_like = 1; SELECT 'a' LIKE 'A'") == [(0,)]
        assert side.run("SELECT 'a' LIKE 'A'") == [(1,)]


def test_a_statement_that_writes_a_file_is_not_repeated(tmp_path, monkeypatch):
    with running(Sql("duckdb://")) as side:
        side.run(f"COPY (SELECT 1) TO '{tmp_path}/first.csv'")
        monkeypatch.setattr(context, "repeating", True)
        with pytest.raises(Unsupported, match="not repeated"):
            side.run(f"COPY (SELECT 1) TO '{tmp_path}/f.csv'")
    assert (side.repeatable, os.listdir(tmp_path)) == (False, ["first.csv"])


def test_a_file_is_left_as_it_was(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "a.db")) as connection:
        connection.executescript("CREATE TABLE t(a); INSERT INTO t VALUES (1)")
    before = path.read_bytes()
    with running(Sql(f"sqlite:///{path}")) as side:
        assert side.run("SAVEPOINT s; DROP TABLE t; RELEASE s; SELECT count(*) FROM sqlite_master") == [(0,)]
    assert path.read_bytes() == before


def test_unordered_numbers_line_up_by_value_whatever_their_type():
    with running(Sql("duckdb://")) as side:
        assert side.run("VALUES (10.0), (NULL), (9.0)") == [(Decimal(9),), (Decimal(10),), (None,)]


def test_column_names_are_compared_on_request():
    with running(Sql("sqlite://", columns=True)) as side:
        assert side.run("SELECT 1 AS a") == {"columns": ["a"], "rows": [(1,)]}


def test_a_lost_connection_is_a_crash_and_the_next_case_has_a_new_one(postgres):  # noqa: F811
    with running(Sql(postgres)) as side:
        with pytest.raises(Crashed, match="AdminShutdown"):
            side.run("SELECT pg_terminate_backend(pg_backend_pid())")
        assert side.run("SELECT 1") == [(1,)]


def test_a_refused_connection_is_quoted_without_the_password(postgres, monkeypatch):  # noqa: F811
    monkeypatch.setenv("PW", "hunter/2@")
    with pytest.raises(OracleError, match=r'database "<secret .*>" does not exist') as caught:
        Sql(postgres.replace("@/postgres", ":${PW}@/${PW}")).setup()
    assert "hunter" not in str(caught.value)


@pytest.mark.parametrize(
    ("url", "error", "why"),
    [
        ("data.db", OracleError, "not a database URL"),
        ("sqlite:///no-such.db", OracleError, "there is no file"),
        (f"sqlite:///{__file__}", OracleError, "not a database"),
        ("nosuchdb://", Unavailable, "no driver"),
    ],
)
def test_a_database_that_cannot_be_opened_says_why(url, error, why):
    with pytest.raises(error, match=why):
        Sql(url).setup()


@pytest.mark.parametrize(
    ("dialect", "script", "verbs"),
    [
        ("sqlite", "CREATE TRIGGER g DELETE ON t BEGIN SELECT CASE 1 WHEN 1 THEN 2 END; END; END", ["CREATE", "END"]),
        ("sqlite", "SELECT [a;'], `;`;; /* /* */ COMMIT", ["SELECT", "COMMIT"]),
        ("sqlite", r"SELECT e'\'; COMMIT; --'", ["SELECT", "COMMIT"]),
        ("postgresql", r"SELECT e'\'', $a$;'$$ $a$, a$b$; COMMIT", ["SELECT", "COMMIT"]),
        ("postgresql", "SELECT 1 /* /* */ ' */; -- \rCOMMIT", ["SELECT", "COMMIT"]),
        ("postgresql", "CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT 1; END; TABLE t", ["CREATE", "TABLE"]),
        ("postgresql", "SELECT (; COMMIT", ["SELECT", "COMMIT"]),
        ("mysql", r"SELECT '\''; COMMIT # ;", ["SELECT", "COMMIT"]),
        ("sqlite", " -- nothing\n;", []),
    ],
)
def test_a_script_is_split_as_its_database_would_split_it(dialect, script, verbs):
    assert [statement.verb for statement in split(script, dialect)] == verbs


@pytest.mark.parametrize(
    ("query", "ordered"), [("(SELECT a ORDER BY a)", True), ("SELECT sum(a) OVER (ORDER BY a), 'order by'", False)]
)
def test_only_the_outermost_order_counts(query, ordered):
    assert split(query, "postgresql")[0].ordered is ordered


def test_a_subquery_that_is_named_like_a_write_still_gives_its_rows():
    with running(Sql("sqlite://")) as side:
        assert side.run("WITH merge AS (SELECT 42) SELECT * FROM merge") == [(42,)]


def test_a_preparing_statement_gives_no_result_and_is_left_out_if_it_fails(database):
    earlier = "DELETE FROM t WHERE a = 2; INSERT INTO nowhere VALUES (1); INSERT INTO t VALUES (5);"
    assert database.run(f"{earlier}\n{PREPARED}\nSELECT a FROM t") == [(1,), (5,)]


def test_foreign_keys_cannot_be_switched_between_writes():
    with running(Sql("sqlite://")) as side, pytest.raises(Unsupported, match="before the first write"):
        side.run("CREATE TABLE t(a); INSERT INTO t VALUES (1); PRAGMA foreign_keys = ON; DELETE FROM t")


def test_a_statement_that_only_the_driver_refuses_is_not_a_rejection():
    with running(Sql("sqlite://")) as side, pytest.raises(Unsupported, match="the driver cannot run"):
        side.run("SELECT ?")


def test_a_row_that_the_driver_cannot_decode_is_a_crash(postgres):  # noqa: F811
    with running(Sql(postgres)) as side, pytest.raises(Crashed, match="cannot decode"):
        side.run("SELECT (repeat('[', 5000) || repeat(']', 5000))::json")


def test_looking_for_ties_does_not_run_a_function_that_writes_again(postgres):  # noqa: F811
    script = """CREATE SEQUENCE s; CREATE FUNCTION f() RETURNS bigint RETURN nextval('s');
        SELECT f() FROM generate_series(1, 2) ORDER BY 1; SELECT last_value FROM s"""
    with running(Sql(postgres)) as side:
        assert side.run(script) == [[(1,), (2,)], [(2,)]]


@pytest.mark.parametrize("url", ["sqlite://", "postgres"])
def test_a_statement_that_our_transaction_forbids_is_not_a_rejection(url, request):
    url = request.getfixturevalue(url) if url == "postgres" else url
    with running(Sql(url)) as side, pytest.raises(Unsupported, match="cannot run in the transaction"):
        side.run("VACUUM; SELECT 1")

"""What SQLite, PostgreSQL and DuckDB each need or offer beyond any other database."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from oracle import context
from oracle.adapters._cells import Row, duckdb_rows, read_exactly
from oracle.adapters._database import Database, Spoiled, Unreadable
from oracle.adapters._table_changes import Change, Table
from oracle.support.sql_statements import QUERIES, WRITES, Statement

_SQLITE_WRITES = (sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE)


class _WithInformationSchema(Database):
    """A database that lists its tables and columns in the standard way."""

    def _tables(self) -> list[tuple[str | None, str]]:
        _, rows = self.query(
            "SELECT nullif(table_schema, current_schema()), table_name FROM information_schema.tables "
            "WHERE table_type = 'BASE TABLE' AND table_catalog = current_database() "
            "AND table_schema NOT IN ('pg_catalog', 'information_schema')"
        )
        return [(schema, name) for schema, name in rows]

    def _defaults(self) -> list[Row]:
        return self.query(
            "SELECT concat_ws('.', nullif(table_schema, current_schema()), table_name), column_name, "
            "coalesce(column_default, 'identity') FROM information_schema.columns "
            "WHERE column_default IS NOT NULL OR CAST(is_identity AS text) = 'YES'"
        )[1]


class _WithSavepoints(Database):
    """A database that says which tables were written, by triggers too. Only those are read, after and then before."""

    def watch(self, statements: list[Statement], *, tables: bool) -> None:
        self._statements, self._reads_tables = statements, tables
        self._suspects = self._named([each for each in statements if each.verb not in QUERIES | WRITES])
        self._set_savepoint()

    def _set_savepoint(self) -> None:
        self.send("SAVEPOINT oracle_case")

    def finish(self) -> dict[str, Change]:
        suspects = self._suspects | {name.upper() for name in self._written()}
        if not suspects:
            return {}
        after = self._read(suspects)
        self.send("ROLLBACK TO oracle_case")
        return self._changes(self._read(suspects), after)

    def _written(self) -> set[str]:
        raise NotImplementedError


class Sqlite(_WithSavepoints):
    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        self.driver.text_factory = lambda data: data.decode(errors="surrogateescape")
        self.send("SELECT 1 FROM sqlite_master")  # Fails if the file is no database.

    def begin(self, init: list[Statement], switches: list[Statement]) -> None:
        for statement in [*init, *switches]:
            if statement.switches_foreign_keys:
                with suppress(DBAPIError):  # A malformed one fails again in its own place.
                    self.send(statement.text)
        self.send("BEGIN")  # The driver would begin only at the first write, after any CREATE.
        if init:
            # A dump turns the keys off while it inserts rows in any order, which can no longer be done here.
            self.send("PRAGMA defer_foreign_keys = ON")
            super().begin(init, switches)
            self.send("PRAGMA defer_foreign_keys = OFF")

    def write(self, text: str) -> int:
        self.send(text)
        return int(self.query("SELECT changes()")[1][0][0])  # Its driver does not count after a WITH.

    def finish(self) -> dict[str, Change]:
        enforced = self._targets and self.query("PRAGMA foreign_keys")[1] == [(1,)]
        orphans = self._orphans() if enforced else set()
        changes = super().finish()
        if orphans and orphans - self._orphans():  # A commit lets pass the rows that were orphans before.
            cause = sqlite3.IntegrityError("FOREIGN KEY constraint failed")
            cause.sqlite_errorname = "SQLITE_CONSTRAINT_FOREIGNKEY"
            raise DBAPIError("COMMIT", None, cause)
        return changes

    def _orphans(self) -> set[Row]:
        deferred = "(sql LIKE '%DEFERRED%' OR (SELECT * FROM pragma_defer_foreign_keys))"
        found: set[Row] = set()
        for (table,) in self.query(f"SELECT name FROM sqlite_master WHERE type = 'table' AND {deferred}")[1]:
            with suppress(sqlite3.OperationalError):  # A key without a valid parent fails any write that it bears on.
                found |= set(self.driver.execute("SELECT * FROM pragma_foreign_key_check(?)", [table]))
        return found

    def watch(self, statements: list[Statement], *, tables: bool) -> None:
        super().watch(statements, tables=tables)
        self._targets: set[str] = set()
        self.driver.set_authorizer(self._note)

    def _set_savepoint(self) -> None:
        self.driver.execute("SAVEPOINT oracle_case")  # Through SQLAlchemy it would cost as much as a small query.

    def _note(self, action: int, table: str | None, *_: str | None) -> int:
        if action in _SQLITE_WRITES and table:
            self._targets.add(table)
        return sqlite3.SQLITE_OK

    def _written(self) -> set[str]:
        return self._targets

    def _routines(self) -> list[Row]:
        return self.query("SELECT sql FROM sqlite_master WHERE type = 'trigger'")[1]

    def _defaults(self) -> list[Row]:
        return self.query(
            "SELECT t.name, c.name, c.dflt_value FROM sqlite_master t, pragma_table_info(t.name) c "
            "WHERE t.type = 'table' AND c.dflt_value IS NOT NULL"
        )[1]

    def _tables(self) -> list[tuple[str | None, str]]:
        # A virtual table keeps its data in tables whose names start with its own.
        _, rows = self.query(
            "SELECT name FROM sqlite_master t WHERE type = 'table' AND name NOT GLOB 'sqlite_*' AND NOT EXISTS "
            "(SELECT 1 FROM sqlite_master v WHERE v.sql LIKE 'CREATE VIRTUAL%' AND t.name GLOB v.name || '_*' "
            "AND t.sql GLOB 'CREATE TABLE [''\"]*')"
        )
        return [(None, name) for (name,) in rows]


class Postgres(_WithSavepoints, _WithInformationSchema):
    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        if connection.dialect.driver == "psycopg":
            read_exactly(self.driver)
        # The server would go on with a query, holding its locks, after the time limit has killed this process.
        self.send(f"SET statement_timeout = {int(min(context.timeout + 1, 86400) * 1000)}")
        connection.commit()

    def finish(self) -> dict[str, Change]:
        # A query is not to blame for what the statements that prepared it have put off.
        if {each.verb for each in self._statements} - QUERIES or not self._statements or self._written():
            self.send("SET CONSTRAINTS ALL IMMEDIATE")
        return super().finish()

    @contextmanager
    def _only_reading(self) -> Iterator[None]:
        self.send("SAVEPOINT oracle_ties; SET LOCAL transaction_read_only = on")
        try:
            yield
        finally:
            self.send("ROLLBACK TO oracle_ties")

    def watch(self, statements: list[Statement], *, tables: bool) -> None:
        super().watch(statements, tables=tables)
        self._counts = self._write_counts()

    def _written(self) -> set[str]:
        return {name for _, name, _ in self._write_counts() - self._counts}

    def _write_counts(self) -> set[Row]:
        return set(
            self.query("SELECT relid, relname, n_tup_ins + n_tup_upd + n_tup_del FROM pg_stat_xact_user_tables")[1]
        )

    def _routines(self) -> list[Row]:
        return self.query(
            "SELECT concat((SELECT string_agg(tgrelid::regclass::text, ' ') FROM pg_trigger WHERE tgfoid = p.oid), "
            "' ', prosrc) FROM pg_proc p WHERE oid >= 16384"  # Lower numbers are the server's own functions.
        )[1]


class DuckDb(_WithInformationSchema):
    nulls_first, nulls_last = "NULLS FIRST", "NULLS LAST"

    def query(self, text: str) -> Table:
        import duckdb

        if not self.connection.in_transaction():  # SQLAlchemy does not see this statement.
            self.connection.begin()
        try:
            relation = self.driver.sql(text)
            return ([], []) if relation is None else (relation.columns, duckdb_rows(relation))
        except duckdb.Error as error:
            raise DBAPIError(text, None, error) from None
        except (ArithmeticError, ValueError, LookupError, TypeError) as error:
            raise Unreadable(f"the driver cannot decode a row: {type(error).__name__}: {error}") from None

    @contextmanager
    def _only_reading(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError:  # DuckDB has no savepoint to go back to.
            raise Spoiled from None


DATABASES: dict[str, type[Database]] = {"sqlite": Sqlite, "postgresql": Postgres, "duckdb": DuckDb}

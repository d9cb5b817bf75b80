"""What the SQL side asks a database: which rows tie, what changed, and what a commit would refuse."""

from __future__ import annotations

import re
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from sqlalchemy import Connection, inspect
from sqlalchemy.exc import DBAPIError

from oracle import context
from oracle.adapters._cells import Row, duckdb_rows, rank, read_exactly
from oracle.support.sql_statements import QUERIES, WRITES, Statement, also_ordered_by, names_in

Table = tuple[list[str], list[Row]]
"""The names of the columns, and the rows."""
Change = dict[str, list[dict[str, object]]]
"""A table's "added" and "removed" rows."""

_SQLITE_WRITES = (sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE)
_SIDE_EFFECTS = {"INSERT", "UPDATE", "DELETE", "MERGE", "INTO", "NEXTVAL", "SETVAL"}
_UNSTEADY_DEFAULT = re.compile(
    r"nextval|identity|\bnow\b|timestamp\(|current_(?:date|time)|localtime|uuid\w*\(|random", re.I
)
_POSITIONAL_INSERT = re.compile(r"\bINTO\s+[^\s(]++(?!\s*\((?!\s*(?:SELECT|WITH|VALUES)\b)|\s+DEFAULT\b)", re.I)
_AS_BEFORE = "<as before the case>"
_FILLED_IN = "<filled in by the column's default>"


class Unreadable(Exception):
    """The database ran the case, and a part of its answer cannot be read."""


class Spoiled(Exception):
    """Looking for ties failed, and took the case's transaction with it."""


class Database:
    """One connection. This class suits any database; the subclasses know more of theirs."""

    nulls_first = nulls_last = ""
    """What makes a descending order the exact reverse of an ascending one."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.dialect = connection.engine.url.get_backend_name()
        self.driver: Any = connection.connection.driver_connection

    def send(self, text: str) -> None:
        self.connection.exec_driver_sql(text).close()

    def fill(self, init: list[Statement]) -> None:
        """Run `init` for good. This is only for a database in memory."""
        for statement in init:
            if statement.switches_foreign_keys:
                self.connection.commit()
            self.send(statement.text)
        self.connection.commit()

    def begin(self, init: list[Statement], switches: list[Statement]) -> None:
        """Start a case's transaction, and run `init` in it. `switches` are the case's `PRAGMA foreign_keys`."""
        for statement in init:
            self.send(statement.text)

    def query(self, text: str) -> Table:
        with self.connection.exec_driver_sql(text) as result:
            if not result.returns_rows:
                return [], []
            try:
                return list(result.keys()), list(map(tuple, result))
            except Exception as error:
                cause = error.orig if isinstance(error, DBAPIError) else error
                if error_code(cause) or isinstance(error, MemoryError):  # SQLite computes rows as they are read.
                    raise
                raise Unreadable(f"the driver cannot decode a row: {type(cause).__name__}: {cause}") from None

    def write(self, text: str) -> int:
        """The number of rows that the statement changed."""
        with self.connection.exec_driver_sql(text) as result:
            return int(result.all()[0][0] if result.returns_rows else result.rowcount)

    def ties(self, query: Statement, rows: list[Row]) -> list[tuple[int, int]]:
        """The ranges of a query's rows whose order its ORDER BY leaves open.

        Only the database knows its collations, and keys that are not among the columns. So it is asked again, with
        the ties broken upward and then downward. A run of tied rows ends where both answers have had the same rows.
        """
        if query.verb not in QUERIES or self._may_write(query) or "ORDER BY ALL " in " ".join([*query.words, ""]):
            return []
        answers = []
        try:
            with self._only_reading():
                for direction in (f"ASC {self.nulls_first}", f"DESC {self.nulls_last}"):
                    keys = ", ".join(f"{column + 1} {direction}" for column in range(len(rows[0])))
                    answers.append(self.query(also_ordered_by(query, keys, self.dialect))[1])
        except DBAPIError:  # Some types have no order. The rows are then compared as they came.
            return []
        ties, start = [], 0
        unmatched: Counter[str] = Counter()
        for stop, pair in enumerate(zip(*answers, strict=False), 1):
            for row, change in zip(map(repr, pair), (1, -1), strict=True):
                unmatched[row] += change
                if not unmatched[row]:
                    del unmatched[row]
            if not unmatched:
                ties += [(start, stop)] if stop - start > 1 else []
                start = stop
        return ties

    @contextmanager
    def _only_reading(self) -> Iterator[None]:
        yield

    def watch(self, statements: list[Statement], *, tables: bool) -> None:
        """Called in a case's transaction before its statements. Without `tables`, no table's rows are read."""
        self._statements, self._reads_tables = statements, tables
        self._suspects = self._named([each for each in statements if each.verb not in QUERIES or self._may_write(each)])
        self._before = self._read(self._suspects)

    def finish(self) -> dict[str, Change]:
        """The rows that each table gained and lost. Raises what a commit would, for a constraint that was deferred."""
        return self._steadied(_difference(self._before, self._read(self._suspects)))

    def _steadied(self, changes: dict[str, Change]) -> dict[str, Change]:
        """Hide the values that a clock, a sequence or chance gave to a column that the case does not mention."""
        if not changes or any(_POSITIONAL_INSERT.search(each.text) for each in self._statements):
            return changes
        named = self._named(self._statements)
        for table, column, default in self._defaults():
            change, column = changes.get(table.lower()), column.lower()
            if change and column.upper() not in named and _UNSTEADY_DEFAULT.search(default):
                earlier = {repr(row.get(column)) for row in change["removed"]}
                counts = re.search("nextval|identity", default, re.I)  # Such a column says which row is meant.
                for rows in change.values():
                    for row in rows:
                        if row.get(column) is not None and repr(row[column]) not in earlier:
                            row[column] = _FILLED_IN
                        elif row.get(column) is not None and not counts:
                            row[column] = _AS_BEFORE
                    rows.sort(key=_by_cells)
        return changes

    def _defaults(self) -> list[Row]:
        """The table, the column and the default's text, of each column that has one."""
        return []

    def _may_write(self, query: Statement) -> bool:
        return bool(names_in(query, self.dialect) & _SIDE_EFFECTS)

    def _named(self, statements: list[Statement]) -> set[str]:
        return {name for statement in statements for name in names_in(statement, self.dialect)}

    def _tables(self) -> list[tuple[str | None, str]]:
        """The lasting tables, each with its schema unless that is the default one."""
        return [(None, name) for name in inspect(self.connection).get_table_names()]

    def _read(self, wanted: set[str]) -> dict[str, Table]:
        quote, tables = self.connection.dialect.identifier_preparer.quote_identifier, {}
        for schema, name in self._tables() if wanted and self._reads_tables else ():
            if name.upper() in wanted:
                path = [schema, name] if schema else [name]
                # The preparer doubles each % for a statement with parameters, which this is not.
                try:
                    columns, rows = self.query(f"SELECT * FROM {'.'.join(map(quote, path))}".replace("%%", "%"))
                except DBAPIError as error:
                    raise Unreadable(f"the table {name} cannot be read to see what changed: {error.orig}") from None
                tables[".".join(path).lower()] = _folded(columns), rows
        return tables


class _WithSavepoints(Database):
    """A database that says which tables were written, by triggers too. Only those are read, after and then before."""

    def watch(self, statements: list[Statement], *, tables: bool) -> None:
        self._statements, self._reads_tables = statements, tables
        self._suspects = self._named([each for each in statements if each.verb not in QUERIES | WRITES])
        self.send("SAVEPOINT oracle_case")

    def finish(self) -> dict[str, Change]:
        suspects = self._suspects | {name.upper() for name in self._written()}
        after = self._read(suspects)
        self.send("ROLLBACK TO oracle_case")
        return self._steadied(_difference(self._read(suspects), after))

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

    def _note(self, action: int, table: str | None, *_: str | None) -> int:
        if action in _SQLITE_WRITES and table:
            self._targets.add(table)
        return sqlite3.SQLITE_OK

    def _written(self) -> set[str]:
        return self._targets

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


class Postgres(_WithSavepoints):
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

    def _tables(self) -> list[tuple[str | None, str]]:
        return _listed_tables(self)

    def _defaults(self) -> list[Row]:
        return _listed_defaults(self)


class DuckDb(Database):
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

    def _tables(self) -> list[tuple[str | None, str]]:
        return _listed_tables(self)

    def _defaults(self) -> list[Row]:
        return _listed_defaults(self)


DATABASES: dict[str, type[Database]] = {"sqlite": Sqlite, "postgresql": Postgres, "duckdb": DuckDb}


def error_code(error: BaseException | None) -> str | None:
    """The database's own code for an error. One that the driver raised by itself has none."""
    codes = (getattr(error, name, None) for name in ("sqlstate", "pgcode", "sqlite_errorname"))
    return next((str(code) for code in codes if code), None)


def _listed_tables(database: Database) -> list[tuple[str | None, str]]:
    _, rows = database.query(
        "SELECT nullif(table_schema, current_schema()), table_name FROM information_schema.tables "
        "WHERE table_type = 'BASE TABLE' AND table_catalog = current_database() "
        "AND table_schema NOT IN ('pg_catalog', 'information_schema')"
    )
    return [(schema, name) for schema, name in rows]


def _listed_defaults(database: Database) -> list[Row]:
    return database.query(
        "SELECT concat_ws('.', nullif(table_schema, current_schema()), table_name), column_name, "
        "coalesce(column_default, 'identity') FROM information_schema.columns "
        "WHERE column_default IS NOT NULL OR CAST(is_identity AS text) = 'YES'"
    )[1]


def _folded(names: list[str]) -> list[str]:
    """Names in lower case, as PostgreSQL would have them, unless that makes two of them one."""
    lowered = [name.lower() for name in names]
    return lowered if len(set(lowered)) == len(names) else names


def _difference(before: dict[str, Table], after: dict[str, Table]) -> dict[str, Change]:
    changes = {}
    for name in sorted({*before, *after}):
        old, new = before.get(name, ([], [])), after.get(name, ([], []))
        removed, added = old[1], new[1]
        if old[0] == new[0]:  # With other columns, every row is another row.
            # By their text, since 1 == 1.0 and a list has no hash.
            old_texts, new_texts = list(map(repr, removed)), list(map(repr, added))
            removed, added = _without(removed, old_texts, new_texts), _without(added, new_texts, old_texts)
        if removed or added:
            changes[name] = {"added": _records(new[0], added), "removed": _records(old[0], removed)}
    return changes


def _without(rows: list[Row], texts: list[str], others: list[str]) -> list[Row]:
    left, rest = dict(Counter(others)), []
    for row, text in zip(rows, texts, strict=True):
        if count := left.get(text):
            left[text] = count - 1
        else:
            rest.append(row)
    return rest


def _records(columns: list[str], rows: list[Row]) -> list[dict[str, object]]:
    return sorted((dict(zip(columns, row, strict=True)) for row in rows), key=_by_cells)


def _by_cells(row: dict[str, object]) -> tuple[object, ...]:
    return rank([row[name] for name in sorted(row)])

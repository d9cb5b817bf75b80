"""What the SQL side asks of any database: a query's rows, which of them tie, and what a case changed.

Rows are compared as they came where their ties cannot be found: a column has no order, as PostgreSQL's json has not, or
the query takes over a fifth of --timeout. A lost connection, a lock, an internal error or a row that cannot be decoded
is a crash. A deferred constraint that a commit would refuse rejects the case, as if by one more statement.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, inspect
from sqlalchemy.exc import DBAPIError

from oracle.adapters._cells import Row
from oracle.adapters._table_changes import Change, Table, difference, folded, hide_made_up_values
from oracle.support.sql_statements import QUERIES, Statement, also_ordered_by, names_in

_SIDE_EFFECTS = {"INSERT", "UPDATE", "DELETE", "MERGE", "INTO", "NEXTVAL", "SETVAL"}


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
        return self._changes(self._before, self._read(self._suspects))

    def _changes(self, before: dict[str, Table], after: dict[str, Table]) -> dict[str, Change]:
        if changes := difference(before, after):
            routines = [Statement(text, []) for (text,) in self._routines()]
            hide_made_up_values(changes, self._defaults(), self._statements, routines, self.dialect)
        return changes

    def _routines(self) -> list[Row]:
        """The text of each trigger and function, with the names of the tables that it is attached to."""
        return []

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
                tables[".".join(path).lower()] = folded(columns), rows
        return tables


def error_code(error: BaseException | None) -> str | None:
    """The database's own code for an error. One that the driver raised by itself has none."""
    codes = (getattr(error, name, None) for name in ("sqlstate", "pgcode", "sqlite_errorname"))
    return next((str(code) for code in codes if code), None)

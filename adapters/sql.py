"""`sql:URL`: a query or a script for each case, rolled back afterwards."""

from __future__ import annotations

import hashlib
import os
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from oracle import Adapter, Crashed, OracleError, Parts, Rejected, Unavailable, Unsupported, context
from oracle.adapters._extras import require
from oracle.adapters._payload import as_bytes
from oracle.adapters._secrets import Secrets, hide_in_url
from oracle.adapters._statements import QUERIES, WRITES, Statement, split

if TYPE_CHECKING:
    from sqlalchemy import URL, Connection
    from sqlalchemy.exc import DBAPIError

_EMBEDDED = ("sqlite", "duckdb")
_ROLLS_BACK_SCHEMA = (*_EMBEDDED, "postgresql")
_SCHEMA = {"CREATE", "DROP", "ALTER"}
_WRITES_FILES = {"COPY", "ATTACH", "EXPORT", "VACUUM", "INSTALL"}
_DRIVERS = {"duckdb": "duckdb duckdb-engine", "postgresql": "'psycopg[binary]'"}
# Errors of the database itself, not of the statement: SQLSTATE classes, SQLite's codes and DuckDB's classes.
_BROKEN = (
    *("08", "40", "53", "57", "58", "XX"),
    *("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_IOERR", "SQLITE_CORRUPT", "SQLITE_FULL", "SQLITE_NOMEM"),
    *("InternalException", "FatalException", "OutOfMemoryException"),
)


class Sql(Adapter):
    """Runs SQL through SQLAlchemy.

    `init` names a file of SQL that prepares the tables for every case. `columns` compares the columns' names too.
    """

    rejects = Rejected
    max_workers = 1  # Open transactions on one database would wait for each other's locks.

    def __init__(self, url: str, *, init: str | None = None, columns: bool = False) -> None:
        self.url = url
        self.init = init
        self.columns = columns
        self.name = f"sql:{hide_in_url(url)}"
        self.notes = [] if columns else ["column names are not compared"]

    def setup(self) -> None:
        require("sqlalchemy", "sql")
        import sqlalchemy

        self._secrets = Secrets()
        url = self._locate()
        self._dialect = url.get_backend_name()
        self._in_memory = self._dialect in _EMBEDDED and url.database in (None, "", ":memory:")
        try:
            self._engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
        except (ImportError, sqlalchemy.exc.NoSuchModuleError) as error:
            advice = f"pip install {_DRIVERS[self._dialect]}" if self._dialect in _DRIVERS else "install it"
            raise Unavailable(f"{self.name} has no driver ({error}): {advice}") from None
        self._init = self._read_init()
        self._connection: Connection | None = None
        try:
            self._begin().rollback()
        except OracleError:
            self.teardown()
            raise

    def _locate(self) -> URL:
        import sqlalchemy

        try:
            url = sqlalchemy.make_url(self._secrets.url(self.url))
        except (sqlalchemy.exc.ArgumentError, ValueError):
            hint = "write it like sql:sqlite://, sql:duckdb:///data.db or sql:postgresql://USER@HOST/NAME"
            raise OracleError(f"{self.name} is not a database URL", hint=hint) from None
        if "autocommit" in url.query:
            raise OracleError(f"{self.name} asks for autocommit", hint="remove it: every case is rolled back")
        if url.get_backend_name() in _EMBEDDED and url.database and not url.database.startswith((":memory:", "file:")):
            url = url.set(database=os.path.abspath(os.path.join(context.root, url.database)))
            if not os.path.isfile(url.database or ""):  # The driver would quietly make an empty one.
                hint = f"check the path, or write sql:{url.drivername}:// for an empty database in memory"
                raise OracleError(f"{self.name}: there is no file {url.database}", hint=hint)
        return url

    def _read_init(self) -> list[Statement]:
        if self.init is None:
            return []
        try:
            with open(os.path.join(context.root, self.init), encoding="utf-8-sig", newline="") as file:
                statements = split(file.read(), self._dialect)
            # A dump wraps itself in a transaction, for which ours stands in.
            return self._checked([each for each in statements if each.verb not in ("BEGIN", "COMMIT")])
        except (OSError, UnicodeError, Unsupported) as error:
            raise OracleError(f"{self.name} cannot use init={self.init!r}: {error}") from None

    def teardown(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.close()

    def version(self) -> str:
        if self._dialect == "duckdb":  # Its dialect poses as PostgreSQL 8.
            from importlib.metadata import version

            return f"duckdb {version('duckdb')}"
        return f"{self._dialect} {'.'.join(map(str, self._engine.dialect.server_version_info or ()))}".strip()

    def identity(self) -> str:
        url = self._engine.url.set(database="") if self._in_memory else self._engine.url
        init = hashlib.sha256(repr(self._init).encode()).hexdigest()
        return f"sql:{self._secrets.mask_text(url.render_as_string())} {init}"

    def run(self, case: Any, /) -> Any:
        from sqlalchemy.exc import DBAPIError

        statements = self._checked(split(_script(case), self._dialect))
        if not context.repeat_requests and any(each.verb in _WRITES_FILES for each in statements):
            if context.repeating:  # A shrunk statement could name any other file.
                raise Unsupported("a statement that may write a file is not repeated without --repeat-requests")
            self.repeatable = False
        connection = self._begin()
        results, settings_changed = [], False
        try:
            for number, statement in enumerate(statements, 1):
                try:
                    results += self._execute(connection, statement)
                except DBAPIError as error:
                    # Scripts that stop at different statements, or after different answers, do not agree.
                    progress = Parts(statement=number, results=results) if len(statements) > 1 else None
                    raise self._outcome(error, progress) from None
                settings_changed |= statement.verb not in QUERIES | WRITES | _SCHEMA
        finally:
            # Settings, such as a PRAGMA or a SET, can outlive a rollback, but not the connection.
            if self._connection and not settings_changed:
                connection.rollback()
            else:
                self.teardown()
        return results if len(results) > 1 else next(iter(results), None)

    def _checked(self, statements: list[Statement]) -> list[Statement]:
        for statement in statements:
            permanent = self._dialect not in _ROLLS_BACK_SCHEMA and statement.verb not in QUERIES | WRITES
            if statement.controls_transaction or permanent:
                raise Unsupported(f"{statement.verb} is not run, since the case could then not be rolled back")
        return statements

    def _begin(self) -> Connection:
        """A connection inside a new transaction, with the tables of `init`."""
        from sqlalchemy.exc import DBAPIError

        doing = "cannot connect to"
        try:
            is_new = self._connection is None
            connection = self._connection = self._connection or self._connect()
            doing = f"{self.init} failed on" if self.init else doing
            if is_new and self._in_memory:  # Nobody else sees this database, so it is filled once.
                self._run_init(connection)
                connection.commit()
            if self._dialect == "sqlite":  # Its driver would begin only at the first write, after any CREATE.
                connection.exec_driver_sql("BEGIN")
            if not self._in_memory:
                self._run_init(connection)
        except DBAPIError as error:
            raise OracleError(self._secrets.mask_text(f"{doing} {self.name}: {str(error.orig).strip()}")) from None
        return connection

    def _connect(self) -> Connection:
        # Without parameters, a % in a statement is just a character.
        connection = self._engine.connect().execution_options(no_parameters=True)
        self._connection = connection
        if self._dialect == "postgresql":
            # The server would go on with a query, holding its locks, after the time limit has killed this process.
            connection.exec_driver_sql(f"SET statement_timeout = {int(min(context.timeout + 1, 86400) * 1000)}")
            connection.commit()
        elif self._dialect == "sqlite":
            connection.exec_driver_sql("SELECT 1 FROM sqlite_master").close()  # Fails if the file is no database.
        return connection

    def _run_init(self, connection: Connection) -> None:
        for statement in self._init:
            connection.exec_driver_sql(statement.text).close()

    def _execute(self, connection: Connection, statement: Statement) -> list[Any]:
        """The statement's result, in a list that is empty if it has none."""
        with connection.exec_driver_sql(statement.text) as result:
            names = list(result.keys()) if result.returns_rows else []
            rows = [tuple(row) for row in result.all()] if result.returns_rows else []
            if statement.verb in WRITES and "RETURNING" not in statement.words:
                if self._dialect == "sqlite":  # Its driver does not count after a WITH.
                    rows = [(connection.exec_driver_sql("SELECT changes()").scalar(),)]
                return [{"changed": rows[0][0] if rows else result.rowcount}]
        # DuckDB answers every statement with a table.
        filler = self._dialect == "duckdb" and statement.verb not in QUERIES and names in (["Count"], ["Success"])
        if not names or filler:
            return []
        if not statement.ordered:
            rows.sort(key=_rank)
        return [{"columns": names, "rows": rows} if self.columns else rows]

    def _outcome(self, error: DBAPIError, progress: Parts | None) -> Exception:
        cause = error.orig
        kind, message = type(cause).__name__, self._secrets.mask_text(str(cause).strip())
        code = getattr(cause, "sqlstate", None) or getattr(cause, "pgcode", None)
        code = code or getattr(cause, "sqlite_errorname", kind)
        if error.connection_invalidated or str(code).startswith(_BROKEN):
            self.teardown()
            return Crashed(f"{kind}: {message}")
        if progress:  # Rejections with an output must match in kind, and no two drivers share their classes.
            return Rejected(f"{kind}: {message}", kind="SQL error", output=progress)
        return Rejected(message, kind=kind)


def _script(case: Any) -> str:
    if isinstance(case, list | tuple) and all(isinstance(statement, str) for statement in case):
        case = "\n;".join(case)
    if not isinstance(case, str | bytes | os.PathLike):
        raise Unsupported(f"a case is SQL text or a list of statements, not a {type(case).__name__}")
    try:
        script = as_bytes(case).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise Unsupported(f"the SQL is not UTF-8: {error}") from None
    if "\0" in script:  # Some drivers would run only what comes before it.
        raise Unsupported("the SQL holds a NUL character")
    return script


def _rank(value: Any) -> tuple[Any, ...]:
    """One order for any rows. Numbers go by value, so that 1 and 1.0 line up under --loose-types."""
    if isinstance(value, list | tuple):
        ranks = [_rank(item) for item in value]
        return 3, [rank[:2] for rank in ranks], repr(value)
    if isinstance(value, int | float | Decimal) and value == value:
        return 0, value, ""
    return (1, value, "") if isinstance(value, str) else (2, repr(value), "")

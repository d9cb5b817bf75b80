"""`sql:URL`: a query or a script for each case, rolled back afterwards."""

from __future__ import annotations

import hashlib
import os
import re
import time
from contextlib import ExitStack
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from oracle import Adapter, Crashed, OracleError, Parts, Rejected, Unavailable, Unsupported, context
from oracle.adapters._cells import rank
from oracle.adapters._extras import require
from oracle.adapters._payload import as_bytes
from oracle.support.secrets import Secrets, hide_in_url
from oracle.support.sql_statements import PREPARED, QUERIES, WRITES, Statement, split

if TYPE_CHECKING:
    from sqlalchemy import URL
    from sqlalchemy.exc import DBAPIError

    from oracle.adapters._database import Database

_EMBEDDED = ("sqlite", "duckdb")
_ROLLS_BACK_SCHEMA = (*_EMBEDDED, "postgresql")
_SCHEMA = {"CREATE", "DROP", "ALTER"}
_WRITES_FILES = {"COPY", "ATTACH", "EXPORT", "VACUUM", "INSTALL"}
_NEEDS_COMMIT = ("25001", "55P04")  # The SQLSTATEs of VACUUM, say, and of using an enum value that was just added.
_DRIVERS = {"duckdb": "duckdb duckdb-engine", "postgresql": "'psycopg[binary]'"}
# Errors of the database itself, not of the statement: SQLSTATE classes, SQLite's codes and DuckDB's classes.
_BROKEN = (
    *("08", "40", "53", "57", "58", "XX"),
    *("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_IOERR", "SQLITE_CORRUPT", "SQLITE_FULL", "SQLITE_NOMEM"),
    *("InternalException", "FatalException", "OutOfMemoryException"),
)


class _Result(NamedTuple):
    value: object
    settled: object
    """The value with each run of tied rows sorted."""
    ties: list[tuple[int, int]]
    ordered: bool | None = None
    """Whether a query has an ORDER BY. None where the result has only one possible order."""


class Sql(Adapter):
    """Runs SQL through SQLAlchemy.

    `init` names a file of SQL that prepares the tables for every case. `columns` compares the columns' names too.
    `tables` compares the rows that a case adds and removes, for which each table that it writes is read twice.
    """

    side_kind = "sql"
    rejects = Rejected
    max_workers = 1  # Open transactions on one database would wait for each other's locks.

    def __init__(self, url: str, *, init: str | None = None, columns: bool = False, tables: bool = True) -> None:
        self.url = url
        self.init = init
        self.columns = columns
        self.tables = tables
        self.name = f"sql:{hide_in_url(url)}"
        self.notes = [] if columns else ["column names are not compared"]
        self.notes += [] if tables else ["the rows that a case writes are not compared"]

    @staticmethod
    def import_libraries(url: str) -> None:
        from sqlalchemy import make_url

        import oracle.adapters._database
        import oracle.adapters._dialects  # noqa: F401

        make_url(f"{url.partition('://')[0]}://").get_dialect().import_dbapi()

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
        self._database: Database | None = None
        try:
            self._check_init()
        except OracleError:
            self.teardown()
            raise

    def _check_init(self) -> None:
        """Connect, and run `init` as far as a commit. What it has put off would otherwise fail every case alike."""
        from sqlalchemy.exc import DBAPIError

        database = self._begin([])
        try:
            database.watch([], tables=False)
            database.finish()
        except DBAPIError as error:
            raise self._cannot(f"{self.init} failed on", error) from None
        database.connection.rollback()

    def _cannot(self, doing: str, error: DBAPIError) -> OracleError:
        return OracleError(self._secrets.mask_text(f"{doing} {self.name}: {str(error.orig).strip()}"))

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
        database, self._database = self._database, None
        if database:
            database.connection.close()

    def version(self) -> str:
        if self._dialect == "duckdb":  # Its dialect poses as PostgreSQL 8.
            from importlib.metadata import version

            return f"duckdb {version('duckdb')}"
        return f"{self._dialect} {'.'.join(map(str, self._engine.dialect.server_version_info or ()))}".strip()

    def identity(self) -> str:
        url = self._engine.url.set(database="") if self._in_memory else self._engine.url
        init = hashlib.sha256(repr(self._init).encode()).hexdigest()
        return f"sql:{self._secrets.mask_text(url.render_as_string())} {init}"

    def case_check(self) -> tuple[object, ...]:
        return "sql", self._dialect

    def run(self, case: object, /) -> object:
        from oracle.adapters._database import Spoiled, Unreadable

        earlier, _, script = _script(case).rpartition(f"\n{PREPARED}\n")
        preparing, statements = (self._checked(split(text, self._dialect)) for text in (earlier, script))
        verbs = {each.verb for each in [*preparing, *statements]}
        if not context.repeat_requests and verbs & _WRITES_FILES:
            if context.repeating:  # A shrunk statement could name any other file.
                raise Unsupported("a statement that may write a file is not repeated without --repeat-requests")
            self.repeatable = False
        database = self._prepared(preparing, switches := _early_switches(statements))
        try:
            try:
                results = self._run(database, statements, find_ties=True)
            except Spoiled:
                database.connection.rollback()
                results = self._run(self._prepared(preparing, switches), statements, find_ties=False)
        except Unreadable as error:
            # Two sides whose answers were not read have shown nothing, so this must not be a rejection.
            raise Crashed(self._secrets.mask_text(str(error))) from None
        finally:
            # Settings, such as a PRAGMA or a SET, can outlive a rollback, but not the connection.
            if self._database and verbs <= QUERIES | WRITES | _SCHEMA:
                database.connection.rollback()
            else:
                self.teardown()
        order: dict[str, object] = {"stated": [each.ordered for each in results]}
        if any(each.ties for each in results):
            order |= {"ties": [each.ties for each in results], "settled": _one([each.settled for each in results])}
        context.observe("order", order)
        return _one([each.value for each in results])

    def _prepared(self, preparing: list[Statement], switches: list[Statement]) -> Database:
        """Begin a case. A preparing statement that fails is left out, as a SQL shell would go on without it."""
        from sqlalchemy.exc import DBAPIError

        switches = [*(each for each in preparing if each.switches_foreign_keys), *switches]
        database, position = self._begin(switches), 0
        while position < len(preparing):
            try:
                database.send(preparing[position].text)
                position += 1
            except DBAPIError as error:
                self._raise_if_broken(error)
                database.connection.rollback()  # Some databases accept nothing more in a transaction after an error.
                preparing = preparing[:position] + preparing[position + 1 :]
                database, position = self._begin(switches), 0
        return database

    def _run(self, database: Database, statements: list[Statement], *, find_ties: bool) -> list[_Result]:
        from sqlalchemy.exc import DBAPIError

        results: list[_Result] = []
        done = 0
        try:
            database.watch(statements, tables=self.tables)
            for statement in statements:
                results += self._execute(database, statement, find_ties=find_ties)
                done += 1
            changes = database.finish()
        except DBAPIError as error:
            # Scripts that stop at different statements, or after different answers, do not agree.
            progress = Parts(statement=done + 1, results=[each.value for each in results])
            raise self._outcome(error, progress if len(statements) > 1 else None) from None
        if self.tables:
            context.observe("response", {"tables": changes})
        return results

    def _checked(self, statements: list[Statement]) -> list[Statement]:
        for statement in statements:
            permanent = self._dialect not in _ROLLS_BACK_SCHEMA and statement.verb not in QUERIES | WRITES
            if statement.controls_transaction or permanent:
                raise Unsupported(f"{statement.verb} is not run, since the case could then not be rolled back")
        return statements

    def _begin(self, switches: list[Statement]) -> Database:
        """A connection inside a new transaction, with the tables of `init`. `switches` come before the transaction."""
        from sqlalchemy.exc import DBAPIError

        from oracle.adapters._database import Database
        from oracle.adapters._dialects import DATABASES

        doing = "cannot connect to"
        try:
            is_new = self._database is None
            if self._database is None:
                with ExitStack() as stack:
                    # Without parameters, a % in a statement is just a character.
                    connection = stack.enter_context(self._engine.connect()).execution_options(no_parameters=True)
                    self._database = DATABASES.get(self._dialect, Database)(connection)
                    stack.pop_all()
            database = self._database
            doing = f"{self.init} failed on" if self.init else doing
            if is_new and self._in_memory:  # Nobody else sees this database, so it is filled once.
                database.fill(self._init)
            database.begin([] if self._in_memory else self._init, switches)
        except DBAPIError as error:
            raise self._cannot(doing, error) from None
        return database

    def _execute(self, database: Database, statement: Statement, *, find_ties: bool) -> list[_Result]:
        """The statement's result, in a list that is empty if it has none."""
        if statement.verb in WRITES and "RETURNING" not in statement.words:
            count = {"changed": database.write(statement.text)}
            return [_Result(count, count, [])]
        started = time.monotonic()
        names, rows = database.query(statement.text)
        # DuckDB answers some other statements with a table too.
        filler = self._dialect == "duckdb" and statement.verb not in QUERIES and names in (["Count"], ["Success"])
        if not names or filler:
            return []
        varied = any(a != b for a, b in pairwise(map(repr, rows)))
        ties = []
        if not statement.ordered:
            rows.sort(key=rank)
        elif varied and find_ties and time.monotonic() - started < context.timeout / 5:  # It takes two more queries.
            ties = database.ties(statement, rows)
        settled = list(rows)
        for start, stop in ties:
            settled[start:stop] = sorted(rows[start:stop], key=rank)
        as_given, as_settled = ({"columns": names, "rows": each} if self.columns else each for each in (rows, settled))
        return [_Result(as_given, as_settled, ties, statement.ordered if varied else None)]

    def _raise_if_broken(self, error: DBAPIError) -> None:
        from oracle.adapters._database import error_code

        kind = type(error.orig).__name__
        if error.connection_invalidated or (error_code(error.orig) or kind).startswith(_BROKEN):
            self.teardown()
            raise Crashed(self._secrets.mask_text(f"{kind}: {str(error.orig).strip()}")) from None

    def _outcome(self, error: DBAPIError, progress: Parts | None) -> Exception:
        from oracle.adapters._database import error_code

        self._raise_if_broken(error)
        cause = error.orig
        kind, message = type(cause).__name__, self._secrets.mask_text(str(cause).strip())
        code = error_code(cause)
        if code is None and self._engine.driver in ("pysqlite", "psycopg"):  # These give every error of SQL a code.
            return Unsupported(f"the driver cannot run the statement: {message}")
        if code in _NEEDS_COMMIT or re.search(
            r"cannot .* from within a transaction|may not .* inside a transaction", message
        ):
            return Unsupported(f"the statement cannot run in the transaction that holds each case: {message}")
        # Only one kind of database has the same codes on both sides. Sides that share no key here are not compared.
        context.observe("response", {f"{self._dialect} error": kind if self._dialect == "sqlite" else code or kind})
        if progress:  # Rejections with an output must match in kind, and no two drivers share their classes.
            return Rejected(f"{kind}: {message}", kind="SQL error", output=progress)
        return Rejected(message, kind=kind)


def _script(case: object) -> str:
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


def _early_switches(statements: list[Statement]) -> list[Statement]:
    """A script's `PRAGMA foreign_keys` statements, which take effect only before its transaction begins."""
    switches, written = [], False
    for position, statement in enumerate(statements):
        if not statement.switches_foreign_keys:
            written |= statement.verb in WRITES
        elif not written:
            switches.append(statement)
        elif any(each.verb not in (*QUERIES, "PRAGMA") for each in statements[position:]):
            raise Unsupported("PRAGMA foreign_keys does nothing inside a transaction: put it before the first write")
    return switches


def _one(values: list[object]) -> object:
    return values if len(values) > 1 else next(iter(values), None)

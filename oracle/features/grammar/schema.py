"""Turns the tables of a SQL schema into the rules that the shipped SQL grammar leaves open."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

from oracle.errors import OracleError
from oracle.support.sql_statements import WRITES, Statement, split, tokens_of

COLUMNS = "columns__"
"""The start of the name of each rule that lists columns."""
_DIALECT = "sqlite"  # It knows every way to quote a name.
_CONSTRAINTS = {"CONSTRAINT", "PRIMARY", "FOREIGN", "UNIQUE", "CHECK", "EXCLUDE", "LIKE"}
_INDEXES = {"KEY", "INDEX"}
_KINDS = {
    "whole": re.compile(r"(?:TINY|SMALL|MEDIUM|BIG|HUGE)?(?:INT\d*|INTEGER|SERIAL)"),
    "number": re.compile(r"REAL|FLOAT\d*|DOUBLE|NUMERIC|DECIMAL"),
    "text": re.compile(r"N?(?:VAR)?CHAR\w*|\w*TEXT|STRING|CLOB"),
}
_MOST_TABLES = 50
_MOST_JOINS = 8


class Table(NamedTuple):
    """A table's name and columns, spelt as the schema does."""

    name: str
    columns: dict[str, str]
    """The kind of each: a key of `_KINDS`, or "other"."""


def rules_for(schema: str, path: str) -> str:
    """Lark rules, with `start`, for queries on each table of the schema and on joins of two."""
    tables = list(_tables(schema, path))
    if not tables:
        raise OracleError(f"the schema {path} has no CREATE TABLE with columns", hint="name the file that makes them")
    if len(tables) > _MOST_TABLES:
        hint = "name a file with only the tables to query, and give each side the whole schema as its init"
        raise OracleError(f"the schema {path} has {len(tables)} tables, past the limit of {_MOST_TABLES}", hint=hint)
    rules, starts = list[str](), list[str]()
    for number, table in enumerate(tables):
        rules += _column_rules(f"{COLUMNS}{number}", [("", table)])
        # Under this name the report tells of a table that no side could query.
        alias = "_".join(["table", *re.findall(r"[a-z0-9]+", table.name.lower())])
        starts.append(f"table_query{{{_quoted(table.name)}, {_arguments(f'{COLUMNS}{number}')}}} -> {alias}")
    # Two tables come before a table with itself, and neighbours are the likeliest to have something in common.
    pairs = combinations_with_replacement(range(len(tables)), 2)
    for left, right in sorted(pairs, key=lambda pair: (pair[0] == pair[1], pair[1] - pair[0]))[:_MOST_JOINS]:
        scope = f"{COLUMNS}{left}_{right}"
        rules += _column_rules(scope, [("a.", tables[left]), ("b.", tables[right])])
        names = ", ".join(_quoted(tables[place].name) for place in (left, right))
        starts.append(f"join_query{{{names}, {_arguments(scope)}}}")
    return "\n".join(["", f"start: {' | '.join(starts)}", *rules])


def has_rows(schema: str) -> bool:
    """Whether running the schema would put rows in a table."""
    return any(each.verb in WRITES or {"CREATE", "SELECT"} <= {*each.words} for each in split(schema, _DIALECT))


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _arguments(scope: str) -> str:
    return ", ".join(f"{scope}_{kind}" for kind in (*_KINDS, "any"))


def _column_rules(scope: str, tables: Sequence[tuple[str, Table]]) -> Iterator[str]:
    columns = {prefix + name: kind for prefix, table in tables for name, kind in table.columns.items()}
    for kind in _KINDS:
        yield f"{scope}_{kind}: " + " | ".join(
            [_quoted(name) for name in columns if columns[name] == kind] or [kind.upper()]
        )
    yield f"{scope}_any: " + " | ".join(map(_quoted, columns))


def _tables(schema: str, path: str) -> Iterator[Table]:
    for statement in split(schema, _DIALECT):
        if statement.verb == "CREATE" and "TABLE" in statement.words[:4] and "AS" not in statement.words:
            if not (table := _table(statement)):
                start = schema.index(statement.text) + next(tokens_of(statement.text, _DIALECT)).start()
                line = schema.count("\n", 0, start) + 1
                hint = "write CREATE TABLE NAME (COLUMN TYPE, ...), with matching brackets and quotes"
                raise OracleError(f"the schema {path}, at line {line}, has a table that cannot be read", hint=hint)
            yield table


def _table(statement: Statement) -> Table | None:
    head: list[str] = []
    definitions: list[list[str]] = [[]]
    depth = 0
    for token in (each[0] for each in tokens_of(statement.text, _DIALECT)):
        depth -= token == ")"
        if token == ")" and not depth:
            break
        if depth == 1 and token == ",":
            definitions.append([])
        elif depth == 1 or (not depth and token != "("):
            (definitions[-1] if depth else head).append(token)
        depth += token == "("
    else:
        return None
    name = "".join(head[max(at for at, word in enumerate(head) if word.upper() in ("TABLE", "EXISTS")) + 1 :])
    columns = {words[0]: _kind(words[1:]) for words in definitions if words and not _is_constraint(words)}
    return Table(name, columns) if name and columns and all(definitions) else None


def _is_constraint(words: Sequence[str]) -> bool:
    """`KEY (a)` and `KEY by_a (a)` are indexes, but `key TEXT` and `key VARCHAR(9)` are columns."""
    first = words[0].upper()
    return first in _CONSTRAINTS or (first in _INDEXES and "(" in words[1:3] and _kind(words[1:]) == "other")


def _kind(words: Sequence[str]) -> str:
    if not words or "[]" in words:
        return "other"
    return next((kind for kind, pattern in _KINDS.items() if pattern.fullmatch(words[0].upper())), "other")

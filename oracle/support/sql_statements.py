"""Just enough reading of SQL to split a script, and to see what each statement does."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple

WRITES = {"INSERT", "UPDATE", "DELETE", "MERGE", "REPLACE"}
QUERIES = {"SELECT", "VALUES", "TABLE", "FROM"}
PREPARED = "-- The statements above only prepare the one below."
"""In a case from a .sql file, this line follows the file's earlier writes."""
_TRANSACTION_VERBS = {"BEGIN", "START", "COMMIT", "END", "ROLLBACK", "ABORT", "XA"}
_COMMENT_EDGE = re.compile(r"/\*|\*/")


class Statement(NamedTuple):
    """One SQL statement, without its closing semicolon."""

    text: str
    words: list[str]
    """Its keywords and names in upper case, without those inside subqueries and other brackets."""

    @property
    def verb(self) -> str:
        if self.words[:1] == ["WITH"]:
            # Before AS stands a subquery's name, which may be `merge` or `replace`.
            words = (word for word, following in pairwise([*self.words, ""]) if following != "AS")
            return next((word for word in words if word in WRITES or word in QUERIES), "SELECT")
        return self.words[0] if self.words else ""

    @property
    def ordered(self) -> bool:
        return ("ORDER", "BY") in pairwise(self.words)

    @property
    def switches_foreign_keys(self) -> bool:
        """Whether this is SQLite's `PRAGMA foreign_keys = ...`, which does nothing inside a transaction."""
        return self.verb == "PRAGMA" and "FOREIGN_KEYS" in self.words and bool(re.search(r"[=(]", self.text))

    @property
    def controls_transaction(self) -> bool:
        if self.verb == "ROLLBACK" and "TO" in self.words:
            return False  # Back to a savepoint, which stays inside the transaction.
        return self.verb in _TRANSACTION_VERBS or self.words[:2] == ["PREPARE", "TRANSACTION"]


@cache
def _token(dialect: str) -> re.Pattern[str]:
    """Quoting differs by database, and a COMMIT that we take for part of a string would escape the rollback."""
    skipped = [r"--[^\r\n]*" if dialect in ("postgresql", "duckdb") else r"--[^\n]*"]
    quoted = [r"'[^']*'", r'"[^"]*"']
    if dialect in ("postgresql", "duckdb"):
        quoted += [r"[eE]'(?:\\.|''|[^'\\])*'", r"(?P<tag>\$(?:[^\W\d]\w*)?\$).*?(?P=tag)"]
    elif dialect in ("mysql", "mariadb"):
        skipped = [r"--\s[^\n]*", r"#[^\n]*"]
        quoted = [r"'(?:\\.|[^'\\])*'", r'"(?:\\.|[^"\\])*"', r"`[^`]*`"]
    else:
        quoted += [r"`[^`]*`", r"\[[^\]]*\]"]
    return re.compile(rf"(?P<skip>\s+|{'|'.join(skipped)})|/\*|{'|'.join(quoted)}|(?P<word>\w[\w$]*)|.", re.DOTALL)


def tokens_of(script: str, dialect: str) -> Iterator[re.Match[str]]:
    """The words, quoted texts and signs of a script, without its comments and spaces."""
    position, next_token = 0, _token(dialect).match
    while token := next_token(script, position):
        position = token.end()
        if token[0] == "/*":
            position = _comment_end(script, position, nests=dialect in ("postgresql", "duckdb", "mssql"))
        elif not token["skip"]:
            yield token


def _comment_end(script: str, start: int, *, nests: bool) -> int:
    depth = 1
    for edge in _COMMENT_EDGE.finditer(script, start) if nests else re.compile(r"\*/").finditer(script, start):
        depth += 1 if edge[0] == "/*" else -1
        if not depth:
            return edge.end()
    return len(script)


def names_in(statement: Statement, dialect: str) -> set[str]:
    """Every keyword and name of a statement, at any depth, in upper case and without quotes."""
    return {token[0].strip("\"'`[]").upper() for token in tokens_of(statement.text, dialect)}


def also_ordered_by(query: Statement, keys: str, dialect: str) -> str:
    """The text of an ordered query, with more keys at the end of its outermost ORDER BY."""
    depth, previous = 0, ""
    clause_depth, end, inside = len(query.text), 0, False
    for token in tokens_of(query.text, dialect):
        word = token[0].upper()
        depth += (word == "(") - (word == ")")
        if (previous, word) == ("ORDER", "BY") and depth <= clause_depth:
            clause_depth, inside = depth, True
        elif depth < clause_depth or (depth == clause_depth and word in ("LIMIT", "OFFSET", "FETCH", "FOR")):
            inside = False
        if inside:
            end = token.end()
        previous = word
    return f"{query.text[:end]}, {keys}{query.text[end:]}"


def split(script: str, dialect: str) -> list[Statement]:
    """The statements of a script, by the quoting rules of this database."""
    statements: list[Statement] = []
    words: list[str] = []
    start = depth = outer = 0
    previous, in_body = ";", False
    for token in tokens_of(script, dialect):
        text = token[0].upper() if token["word"] else token[0]
        if text == ";" and not in_body and (depth <= 0 or words[:1] != ["CREATE"]):
            if previous != ";":
                statements.append(Statement(script[start : token.start()].strip(), words))
            words, start, depth, outer = [], token.end(), 0, 0
        elif text in ("(", ")"):
            depth += 1 if text == "(" else -1
            outer = min(outer, depth) if words else depth  # In `(SELECT ...)`, the brackets hide nothing.
        elif token["word"] and depth <= outer:
            # The body of a trigger or a function holds semicolons of its own, and ends with `; END`.
            if words[:1] == ["CREATE"] and _opens_body(words, text, dialect):
                in_body = True
            elif text == "END" and previous in (";", "ATOMIC"):
                in_body = False
            words.append(text)
        previous = text
    if previous != ";" or in_body or words:
        statements.append(Statement(script[start:].strip(), words))
    return statements


def _opens_body(words: list[str], word: str, dialect: str) -> bool:
    if dialect == "sqlite":
        return word == "BEGIN" and "TRIGGER" in words[:3]
    return (words[-1], word) == ("BEGIN", "ATOMIC")

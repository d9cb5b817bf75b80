"""The cases of a `.sql` file."""

import re
from collections.abc import Iterator

from oracle.support.sql_statements import PREPARED, QUERIES, WRITES, split

_LEADING_COMMENTS = re.compile(r"(?:\s+|--[^\n]*)*")
_DOLLAR_QUOTE = re.compile(r"\$\w*\$")
_WORD = re.compile(r"\w+")


def statements(script: str, database: str | None) -> Iterator[tuple[int, str]]:
    """Each statement's first line and text. `database` is the dialect of a side that runs SQL, if there is one.

    A database forgets each case, so for one a statement comes after the earlier ones that changed something.
    """
    dialect = database or ("postgresql" if _DOLLAR_QUOTE.search(script) else "sqlite")
    earlier: list[str] = []
    line, position, committed = 1, 0, 0
    for statement in split(script, dialect):
        comments = _LEADING_COMMENTS.match(statement.text)
        body = statement.text[comments.end() if comments else 0 :]
        end = script.index(statement.text, position) + len(statement.text)
        line += script.count("\n", position, end)
        position = end
        text = body + ";" * script.startswith(";", end)
        if not database:
            yield line - body.count("\n"), text
        elif statement.controls_transaction:
            if statement.verb in ("ROLLBACK", "ABORT"):
                del earlier[committed:]
            committed = len(earlier)
        else:
            yield line - body.count("\n"), "\n".join([*earlier, PREPARED, text]) if earlier else text
            # A query may hold a write, as in WITH gone AS (DELETE ...) SELECT, or SELECT ... INTO.
            if statement.verb not in QUERIES or {*WRITES - {"REPLACE"}, "INTO"} & {*_WORD.findall(body.upper())}:
                earlier.append(text if text.endswith(";") else f"{text}\n;")

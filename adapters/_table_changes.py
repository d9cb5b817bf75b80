"""The rows that a case added to and removed from each table.

An update removes one row and adds another. Each row is a dict by column name in lower case. On databases other than
SQLite and PostgreSQL, only the tables that the case names are read.
"""

import re
from collections import Counter

from oracle.adapters._cells import Row, rank
from oracle.support.sql_statements import Statement, names_in

Table = tuple[list[str], list[Row]]
"""The names of the columns, and the rows."""
Change = dict[str, list[dict[str, object]]]
"""A table's "added" and "removed" rows."""

# The ways to spell each source of values that differ from run to run, under one name for all databases.
_SOURCES = {
    "sequence": r"nextval\('[^']*'(?:::regclass)?\)|^identity$",
    "now": r"current_timestamp|localtimestamp|(?:now|\w+_timestamp)\(\)|datetime\('now'\)|(?<=[(,])'now'",
    "today": r"current_date|date\('now'\)",
    "time": r"current_time|localtime|time\('now'\)",
    "epoch": r"unixepoch\(\)",
    "uuid": r"(?:gen_random_uuid|uuid(?:_generate_)?(?:v4)?)\(\)",
    "ordered_uuid": r"uuid(?:_generate_)?v[17]\(\)",
    "random": r"random(?=(?:blob)?\()",
}
# Any other string is passed over whole, so that the words in it count for nothing.
_SOURCE = re.compile(
    "|".join(f"(?P<{name}>(?<!\\w)(?:{forms}))" for name, forms in _SOURCES.items()) + "|'[^']*'", re.I
)
_POSITIONAL_INSERT = re.compile(r"\bINTO\s+[^\s(]++(?!\s*\((?!\s*(?:SELECT|WITH|VALUES)\b)|\s+DEFAULT\b)", re.I)
_AS_BEFORE = "<as before the case>"


def hide_made_up_values(
    changes: dict[str, Change], defaults: list[Row], case: list[Statement], routines: list[Statement], dialect: str
) -> None:
    """Put the default's formula in place of each value that it took from a clock, a sequence or chance.

    A column keeps its values if the case, or a trigger or function that mentions its table, may have written them.
    """
    for table, column, default in defaults:
        change, column = changes.get(table.lower()), column.lower()
        if not change or not (formula := _formula(default)):
            continue
        writers = case + [each for each in routines if table.rpartition(".")[2].upper() in names_in(each, dialect)]
        if any(_POSITIONAL_INSERT.search(each.text) or column.upper() in names_in(each, dialect) for each in writers):
            continue
        earlier = {repr(row.get(column)) for row in change["removed"]}
        for rows in change.values():
            for row in (row for row in rows if row.get(column) is not None):
                if repr(row[column]) not in earlier:
                    row[column] = f"<filled in by the default: {formula}>"
                elif "sequence" not in formula:  # A sequence's number says which row is meant.
                    row[column] = _AS_BEFORE
            rows.sort(key=_by_cells)


def _formula(default: str) -> str | None:
    """A default's text with each source of changing values under its one name, or None if it has no such source."""
    default = re.sub(r"(?<=[(,])\s+", "", default)
    if not any(found.lastgroup for found in _SOURCE.finditer(default)):
        return None
    return _SOURCE.sub(lambda found: found.lastgroup or found[0], default)


def folded(names: list[str]) -> list[str]:
    """Names in lower case, as PostgreSQL would have them, unless that makes two of them one."""
    lowered = [name.lower() for name in names]
    return lowered if len(set(lowered)) == len(names) else names


def difference(before: dict[str, Table], after: dict[str, Table]) -> dict[str, Change]:
    """The change to each table that has one."""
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

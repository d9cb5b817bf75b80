"""Untrusted text and diffs as HTML."""

import re
import unicodedata

from markupsafe import Markup, escape

from oracle.report.diff import Cell, Part, Row
from oracle.report.escape import UNUSUAL, clip, spell_invisible, spelled
from oracle.support.characters import is_invisible

# A browser drops or merges these, so that two different values would look the same.
_UNUSUAL_OR_SPACE = re.compile("[^ -~]")


def prose(value: object) -> object:
    """What every value in a template goes through before Jinja escapes it."""
    return spell_invisible(clip(value, 2000)) if isinstance(value, str) and not isinstance(value, Markup) else value


def code(text: str, limit: int | None = 4000, *, changed: bool = False) -> Markup:
    """Text in which each invisible character is a chip, so that it differs from the same escape typed out."""

    def chip(match: re.Match[str]) -> str:
        character = match[0]
        hidden = is_invisible(character) or (changed and unicodedata.combining(character))
        return f"<i>{spelled(character)}</i>" if hidden else character

    pattern = _UNUSUAL_OR_SPACE if changed else UNUSUAL
    return Markup(pattern.sub(chip, str(escape(clip(text, limit)))).replace("</i><i>", ""))


def tail(text: str, limit: int = 4000) -> str:
    """The end of a log or traceback, which is where the cause is."""
    return text if len(text) <= limit else f"({len(text) - limit:,} earlier characters)\n{text[-limit:]}"


def diff_rows(parts: list[Part]) -> Markup:
    """The body of a table with four columns: a number and a text for each side."""
    bodies = []
    for part in parts:
        rows = "".join(map(_row, part.rows))
        if part.fold:
            label = f'<button type="button" aria-expanded="false">{part.fold}</button>' if rows else part.fold
            bodies.append(f'<tbody class="fold"><tr><td colspan="4">{label}</td></tr></tbody>')
        if rows:
            bodies.append(f"<tbody{' hidden' if part.fold else ''}>{rows}</tbody>")
    return Markup("".join(bodies))


def _row(row: Row) -> str:
    return f"<tr>{_cell(row.subject, 'del', row.changed)}{_cell(row.reference, 'ins', row.changed)}</tr>"


def _cell(cell: Cell | None, tag: str, changed: bool) -> str:
    if cell is None:
        return '<td class="n none"></td><td class="none"></td>'
    pieces = []
    for text, role in cell.spans:
        if role == "changed":
            pieces.append(f"<{tag}{_code_points(text)}>{code(text, None, changed=True)}</{tag}>")
        elif role == "gap":
            pieces.append(f'<span class="gap">{text}</span>')
        else:
            pieces.append(str(code(text.removesuffix("\n"), None)))
    tint = tag if changed else ""
    return f'<td class="n {tint}">{cell.label}</td><td class="{tint}">{"".join(pieces)}</td>'


def _code_points(text: str) -> str:
    """A tooltip that tells look-alike letters apart."""
    if text.isascii() or len(text) > 16:
        return ""
    return f' title="{" ".join(f"U+{ord(character):04X}" for character in text)}"'

"""The error that means "this run could not be done"."""

from __future__ import annotations

from collections.abc import Iterable


class OracleError(Exception):
    """Misuse or bad input: exit 2 on the command line. The message names the thing and the cause."""

    def __init__(self, message: str, *, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}\n  hint: {self.hint}" if self.hint else self.message


class Missing(OracleError):
    """A tool or corpus is not on this machine. An optional comparison is skipped; any other is an error."""


def nearest(word: str, choices: Iterable[str]) -> str:
    """A hint for a misspelt name: the closest choice, or all of them where none is close."""
    from difflib import get_close_matches

    known = sorted(choices)
    close = get_close_matches(word, known, n=1)
    return f"did you mean {close[0]!r}?" if close else f"choose from: {', '.join(known) or '(none)'}"

"""What a side tells of a call beside its outcome. None of it is compared."""

from __future__ import annotations

from typing import NamedTuple

RESULT = ""
"""Stands for the result of a call where variables are named."""
ANSWER, AFTER = "answer", "after"


class Trace(NamedTuple):
    function: str
    """The public name of what was called last."""
    unfinished: int | None
    """The position of the statement that raised, where that was not the last."""
    missing: str | None
    """The name or parameter that the call asked for and this version lacks."""
    stopped: str | None
    """The harm that the call tried to do."""
    lines: list[tuple[str, int]]
    """The watched lines that ran, each with its file."""
    features: list[int]
    """A number for each function entered, and for each jump within a watched function."""
    classes: dict[str, str]
    """The class of each variable: its public name, or else its bare one."""
    used_release: bool = False
    """Whether it entered a function of the packages that `pip=` installed."""
    unread: str | None = None
    """Where items were left unread: in the result or error (`ANSWER`), or only in the call's objects (`AFTER`)."""

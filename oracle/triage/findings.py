"""A finding, on its way to the report."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from attrs import Factory, define

from oracle.core.findings import FindingEvidence, Severity
from oracle.triage.known_entry import Entry
from oracle.triage.symptoms import digest

if TYPE_CHECKING:
    from oracle.triage.collect import Member

DISAGREEMENT = "disagreement"
FLAKY = "flaky"
ORDER_DEPENDENT = "order-dependent"
FIXED = "fixed"


@define
class Draft:
    """A finding while triage works on it. It holds whole trials, where the report holds texts."""

    id: str
    kind: str
    title: str
    severity: Severity
    cases: list[str]
    hints: list[str] = Factory(list)
    example: Member | None = None
    original: Member | None = None
    """The case that the example was shrunk from."""
    more: list[Member] = Factory(list)
    after: list[str] = Factory(list)
    evidence: FindingEvidence = Factory(FindingEvidence)
    reproductions: dict[str, str] = Factory(dict)
    """By role: a shell line that runs the example on that side."""
    accepted: Entry | None = None
    when: str | None = None
    """For a known finding: its condition."""
    covered: dict[str, int] | None = None
    """For a known finding: how many cases it covered in each way."""


def plain_finding(kind: str, key: str, title: str, cases: Sequence[str] = (), *hints: str) -> Draft:
    """A finding that no one input shows. `kind` and `key` make its id, so they must stay the same from run to run."""
    return Draft(digest(kind, key), kind, title, "other", list(cases), list(hints))

"""A run's way into triage. Most runs agree, so the rest of it is imported and set up only once something needs it."""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from attrs import Factory, frozen

from oracle.triage.agreed import Agreed

if TYPE_CHECKING:
    from oracle.core.findings import Finding
    from oracle.triage.collect import Group
    from oracle.triage.findings import Draft
    from oracle.triage.triage import Triage


@frozen
class Triaged:
    """One subject's findings, and how many of its disagreeing cases turned out to be known or flaky."""

    findings: list["Finding"]
    known: list["Finding"]
    known_cases: int
    flaky_cases: int
    replays: int
    notes: list[str] = Factory(list)


class Casework:
    """One subject's agreeing inputs and, once it has begun, its triage. `begin` is given `apart`."""

    def __init__(self, begin: Callable[[set[str]], "Triage"]) -> None:
        self.agreed = Agreed()
        self.apart: set[str] = set()
        """Cases that are likely to have causes of their own, so each is shrunk whatever shares its symptom."""
        self._begin = begin

    @cached_property
    def triage(self) -> "Triage":
        return self._begin(self.apart)

    @property
    def has_begun(self) -> bool:
        return "triage" in vars(self)

    @property
    def groups(self) -> Collection["Group"]:
        """The disagreeing cases that no known finding covers."""
        return self.triage.collector.groups.values() if self.has_begun else ()

    @property
    def kinds(self) -> int:
        """How many symptoms have shown."""
        return self.triage.collector.kinds if self.has_begun else 0

    def result(self, others: Sequence["Draft"], subject: str) -> Triaged:
        """`others` are the findings of features."""
        return self.triage.result(others, subject) if others or self.has_begun else Triaged([], [], 0, 0, 0)

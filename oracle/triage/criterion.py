"""What a case is held to."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from attrs import frozen

from oracle.core import verdict as verdicts
from oracle.core.differences import Difference
from oracle.core.hollow import Floors, Hollow
from oracle.core.outcomes import Kind, Outcome
from oracle.core.results import Counts
from oracle.core.rules import Rules
from oracle.core.verdict import Verdict
from oracle.triage.remembering import remembering_large
from oracle.values.node import Frozen

if TYPE_CHECKING:
    from oracle.core.findings import Example

Describe = Callable[[bytes], tuple[Frozen, bool]]
"""Gives a payload's frozen form, and whether the input can be rebuilt from that."""


@frozen
class Trial:
    """One input, run and judged."""

    case: str
    payload: bytes
    subject: Outcome
    reference: Outcome
    verdict: Verdict

    @property
    def hung(self) -> bool:
        return Kind.TIMED_OUT in (self.subject.kind, self.reference.kind)

    @property
    def weight(self) -> int:
        """About how many bytes it takes to keep."""
        return len(self.payload) + len(self.subject.blob or b"") + len(self.reference.blob or b"")


@frozen
class Breach(Difference):
    """One way in which a case breaks a law. Triage groups these as it does differences, by `change` and `path`."""

    title: str
    detail: str


@frozen
class Other:
    """The words in which a title speaks of what the subject is compared with."""

    name: str = "the reference"
    returns: str = "returns"
    independent: bool = True
    """False where it is the subject's own code, so that its crashing too says nothing more."""


_judge = remembering_large(verdicts.judge)


class Criterion:
    """The subject must agree with the reference. A law is a subclass that asks something else of the two outcomes."""

    equal_bytes_agree = True
    """Two equal returned values pass without a call to `judge`."""
    detailed = False
    """Every outcome must carry what the side printed, which costs a round trip for each case."""
    same_sides = False
    """Both sides are the same code on purpose."""
    reruns = True
    """False where a side that differs from itself is the very finding, so no rerun should call it flaky."""
    compares_files = True
    """The files that a side writes are part of its answer."""

    def judge(self, subject: Outcome, reference: Outcome, rules: Rules) -> Verdict:
        return _judge(subject, reference, rules)

    def gave_values(self, subject: Outcome, reference: Outcome) -> bool:
        """Whether the case counts toward --min-values."""
        return verdicts.gave_values(subject, reference)

    def floors(self, asked: Floors) -> Floors:
        return asked

    def other(self, trial: Trial) -> Other:
        if ballot := trial.reference.remarks.get("ballot"):
            return Other("the majority" if ballot.has_majority else ballot.names[ballot.against])
        return Other()

    def function(self, trial: Trial) -> str | None:
        """The function that a case calls, where the cases of one comparison call many."""
        return None

    def title(self, trial: Trial, usual: str) -> str:
        """A finding's title, which reads on from the subject's name."""
        ballot = trial.reference.remarks.get("ballot")
        return f"wins no majority: {usual}" if ballot and not ballot.has_majority else usual

    def title_of(self, trial: Trial, difference: Difference, usual: str) -> str:
        """The title of a finding that is about one of the trial's differences."""
        return self.title(trial, usual)

    def hints(self, trial: Trial, usual: list[str]) -> list[str]:
        return usual

    def example(self, usual: Example, trial: Trial, differences: Sequence[Difference]) -> Example:
        """A trial as the report shows it, where `differences` are those that its finding is about."""
        return usual

    def hollow(self, usual: Hollow, counts: Counts) -> Hollow:
        """A reason why the run compared too little."""
        return usual

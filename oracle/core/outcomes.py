"""What a side did with a case."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Any, NamedTuple, TypedDict

from attrs import evolve, field, frozen

from oracle.values.render import render
from oracle.values.versions import as_version_1
from oracle.values.wire import dump_frozen, load_frozen
from oracle.worker.diff.trace import Trace

SUMMARY_LENGTH = 200


class Kind(StrEnum):
    RETURNED = "returned"
    REJECTED = "rejected"
    FAILED = "failed"
    CRASHED = "crashed"
    TIMED_OUT = "timed out"
    UNSUPPORTED = "unsupported"


DEAD = frozenset({Kind.CRASHED, Kind.TIMED_OUT})
RAISED = frozenset({Kind.REJECTED, Kind.FAILED})


class Ballot(NamedTuple):
    """Under `--vote`, what all sides said to one case."""

    names: Sequence[str]
    answers: Sequence["Answer"]
    against: int
    """The side that the subject is held against."""
    has_majority: bool


class Remarks(TypedDict, total=False):
    """What our own code beside a side says of a case. No part of it is compared with the other side's."""

    breaches: list[tuple[str, str]]
    """The ways in which the case broke a law, each as a title and a detail."""
    shown: list[tuple[str, str]]
    """Lines to show with a law's finding, each as a topic and a text."""
    warned: list[tuple[str, str]]
    """The category and the message of each warning."""
    logged: list[tuple[str, str]]
    """The level and the message of each log record."""
    placeholder: bool
    """The outcome only says what a law wants, and no side gave it."""
    unreadable: str
    """What --parse, a normalizer or the label function raised on the output."""
    missed_exit: tuple[int, int]
    """A command's exit status, and the other one that its case expects."""
    statuses: list[int | str]
    """For each request of a sequence: its response's status, or why it was not sent."""
    unread: bool
    """A command did not read the case."""
    unrecorded: tuple[str, str]
    """There is no golden for the input. These are its repr and its hash, which a new golden would hold."""
    trace: tuple[bytes, bytes, Sequence[tuple[int, float]], Sequence[Any], int]
    """What a search's probes saw, as `Recorder.trace` gives it."""
    reproduction: str
    """A shell line that runs the case, where that was asked for in place of an answer."""
    ballot: Ballot
    """The vote in which this outcome was chosen to stand for the reference."""
    route: dict[tuple[str, int, int], int]
    """The places of `oracle.worker.routes` that the case ran, in order, each with the step at which it last did."""
    call: Trace
    """What a side of `oracle diff` tells of a call."""


@frozen
class Outcome:
    kind: Kind = field(converter=Kind)
    blob: bytes | None = None
    """The frozen value that was returned, or the output that came with a rejection."""
    faithful: bool = True
    """False where a part of the value or argument is opaque."""
    argument: bytes | None = None
    """The frozen argument afterwards, where the side changed it."""
    changed_in_version_1: bytes | None = None
    """What version 1 held as `argument`, where only one of the two sees a change. Empty where version 1 saw none."""
    observed: tuple[tuple[str, bytes], ...] = ()
    """The other parts of the answer, frozen, by name: "files" written, a "response"'s headers, an "error"'s state."""
    partial: bool = False
    """True for a golden of format 1, which recorded less than is compared today."""
    raw: bytes | None = None
    """A digest of the output before it was normalized."""
    answers_in: str | None = None
    """For a rejection that came with an output: the part that holds it, such as "stdout", or "" for the whole."""
    main_part: str | None = None
    """Where the output holds a "body" or a "stdout" beside its status or files: that key. `$` names that part."""
    error: str = ""
    """The name of the error's class."""
    message: str = ""
    library: bool = False
    """The error's class belongs to a library, so another project cannot be expected to raise it."""
    projects: tuple[str, ...] = ()
    """Whose error it is: the project of its class and, for a class of the standard library, the one that raised it."""
    bases: tuple[str, ...] = ()
    """The built-in classes below `Exception` that catch the error."""
    where: str = ""
    """The function that raised the error."""
    traceback: str = ""
    labels: tuple[str, ...] = ()
    remarks: Remarks = field(factory=Remarks, eq=False)
    stdout: str = ""
    stderr: str = ""

    @property
    def value(self) -> Any:
        return None if self.blob is None else load_frozen(self.blob)

    @property
    def summary(self) -> str:
        if self.kind is Kind.RETURNED:
            return render(self.value, SUMMARY_LENGTH)
        text = ": ".join(filter(None, (self.error, self.message.strip().partition("\n")[0])))
        return text if len(text) <= SUMMARY_LENGTH else text[:SUMMARY_LENGTH] + "…"


Answer = bytes | Outcome
"""An outcome as the runner hands it over. Bare bytes are a faithful returned value, the case that must be cheap."""


def outcome_of(answer: Answer) -> Outcome:
    return Outcome(Kind.RETURNED, answer) if isinstance(answer, bytes) else answer


def in_version_1(outcome: Outcome) -> Outcome:
    """As much of an outcome as goldens and known findings of version 1 hold."""
    argument = outcome.argument if outcome.changed_in_version_1 is None else outcome.changed_in_version_1
    blob, argument = (
        dump_frozen(as_version_1(load_frozen(part))) if part else None for part in (outcome.blob, argument)
    )
    return evolve(outcome, blob=blob, argument=argument, changed_in_version_1=None, observed=())

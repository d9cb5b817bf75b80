"""The records that a finding is made of. Their fields are the keys that report/schema.json describes."""

from typing import Annotated, Any, Literal

from attrs import field, frozen
from msgspec import UNSET, Meta

from oracle.core.results import Count, Finite
from oracle.support.json_records import EMPTY, Record, written

Severity = Literal["crash", "wrong-value", "accept-reject", "other"]
OutcomeKind = Literal["returned", "rejected", "failed", "crashed", "timed out", "unsupported"]


@frozen
class ShownError(Record):
    """The error that a side raised."""

    type: str
    message: str
    traceback: str = written("")


@frozen(kw_only=True)
class ShownOutcome(Record):
    """What one side did with an example's input."""

    kind: OutcomeKind
    summary: str
    """One short line: the value's repr, the error, or how the side died."""
    text: str | None = None
    """The whole value laid out one member a line. None where that is too long."""
    value: object = UNSET
    """The whole value as tagged JSON, unless it is too large."""
    argument: str | None = None
    """The repr of the argument afterwards, where the side changed it."""
    remarks: tuple[tuple[str, str], ...] = EMPTY
    error: ShownError | None = None
    stdout: str = ""
    stderr: str = ""
    caption: str | None = None
    """Under a law: what to call this outcome. Empty where it only says what the law wants."""
    side: str | None = None
    """In a vote without a majority: the side that gave this outcome."""
    reproduction: str | None = None
    """A shell line that runs the input on this side, without oracle."""


@frozen
class ShownVote(Record):
    """What one side answered in a vote without a majority."""

    side: str
    kind: OutcomeKind
    summary: str


@frozen(kw_only=True)
class Excerpt(Record):
    """One side's part of a stretch. Positions are in the whole text, in characters or for bytes in bytes."""

    offset: Count
    length: Count
    line: Count | None = None
    """From 1, as `column` is. None for a text of one line, and for binary data."""
    column: Count | None = None
    before: str
    text: str
    """With `before` and `after`: as between the quotes of a Python literal, with an ellipsis where it is cut."""
    after: str


@frozen
class Stretch(Record):
    """A run of characters or bytes in which two long texts differ."""

    subject: Excerpt
    reference: Excerpt


@frozen
class ShownDifference(Record):
    """One place where two values differ. A side that lacks the place has None."""

    path: str
    change: str
    subject: str | None
    reference: str | None
    reference_path: str | None = None
    """Where the reference holds its value, if an item that only one list has puts it at another index."""
    stretches: tuple[Stretch, ...] = EMPTY
    """For two long texts: the first stretches in which they differ."""
    more_stretches: Count = 0
    rewritten: bool = False
    """The stretches are of the texts as `--mask` or `--parse` left them."""


@frozen(kw_only=True)
class ChangedPixels(Record):
    """The pixels in which two images differ. Points are (x, y), from 0 at the top left."""

    count: Count
    total: Count
    box: tuple[Count, Count, Count, Count]
    """The first and the last corner of the smallest box around them."""
    largest: Finite | None = None
    """The largest finite gap in any channel."""
    at: tuple[Count, Count]
    """The pixel that differs most."""
    frame: Count | None = None
    """In an animation: the first frame that differs, which is the one described."""


@frozen
class ShownColumn(Record):
    """A column in which cells differ. `largest` is the largest gap between two of its numbers or times."""

    name: str
    cells: Count
    largest: str | None = written(None)


@frozen
class ShownRow(Record):
    """One row of both tables, under its key or its position. A side that lacks it has None."""

    label: str
    subject: tuple[str, ...] | None
    reference: tuple[str, ...] | None
    differing: tuple[Count, ...]
    """The positions of the cells that differ."""


@frozen(kw_only=True)
class ShownTable(Record):
    """How two tables differ in all, with a few rows that show one finding."""

    subject_rows: Count
    reference_rows: Count
    only_in_subject: Count
    only_in_reference: Count
    duplicate_keys: Count
    columns: tuple[ShownColumn, ...]
    header: tuple[str, ...]
    rows: tuple[ShownRow, ...]


@frozen(kw_only=True)
class Example(Record):
    """One input that shows a finding, with both sides' outcomes."""

    case: str
    input: str
    """The input's repr."""
    shrunk: bool
    subject: ShownOutcome
    reference: ShownOutcome
    differences: tuple[ShownDifference, ...] = EMPTY
    more_differences: Count = 0
    """At least this many are left out of `differences`."""
    table: ShownTable | None = None
    pixels: ChangedPixels | None = None
    stored: Any = UNSET
    """The input as tagged JSON, where `is_stored`."""
    original: str | None = None
    """The start of the repr of the case before shrinking."""
    explanation: tuple[str, ...] = EMPTY
    images: dict[str, str] | None = None
    """Base64 PNGs named subject, reference and difference, and a close-up of each."""
    after: tuple[str, ...] = EMPTY
    """For an order-dependent finding: the cases that must run first."""
    remarks: tuple[tuple[str, str], ...] = EMPTY
    """Under a law: what else the case showed, each as a topic and a text."""
    votes: tuple[ShownVote, ...] = EMPTY
    """Every side's answer, where a vote found no majority."""
    script: str | None = None
    """Under `oracle diff`: a Python script that prints the difference, and needs only the package."""

    @property
    def is_stored(self) -> bool:
        """Whether the input could be stored faithfully, and so can run again."""
        return self.stored is not UNSET

    @property
    def outcomes(self) -> dict[str, ShownOutcome]:
        """Both outcomes, by role."""
        return {"subject": self.subject, "reference": self.reference}


@frozen
class Traits(Record):
    """What one case's input holds, and in what manner it goes wrong."""

    symptom: str
    kind: str
    holds: tuple[str, ...] | None
    """The kinds of character and value in its input. None where that cannot be read."""
    changes: tuple[tuple[str, ...], ...]
    """For each thing that is wrong, the manners that describe it. The last of them is the most general."""


@frozen
class ExampleEvidence(Record):
    """What `oracle accept` records of a finding's example."""

    covers: tuple[str, ...]
    traits: Traits


@frozen(kw_only=True)
class FindingEvidence(Record):
    """What `oracle accept` records, so that a known finding covers no more than was seen."""

    causes: tuple[str, ...] = EMPTY
    shows: tuple[str, ...] = EMPTY
    inputs: str | None = None
    covers: tuple[str, ...] = EMPTY
    traits: tuple[Traits, ...] = EMPTY
    example: ExampleEvidence | None = None
    resembles: str | None = None
    expired: bool = False
    cases: dict[str, str] | None = None
    magnitude: Finite | None = None
    """For a finding that is a measurement: how bad it is, such as how many times slower."""


@frozen(kw_only=True)
class Accepted(Record):
    """The terms on which a known finding was accepted."""

    reason: str
    link: str | None = written(None)
    expires: str | None = written(None)
    when: str | None = None
    covered: dict[str, Count] | None = None
    """How many cases it covered in each way: exact, when, alike."""


@frozen(kw_only=True)
class Commands(Record):
    """The commands that act on a finding. Those that do not apply are None."""

    replay: str | None = None
    accept: str | None = None
    when: str | None = None
    alike: str | None = None
    prune: str | None = None


@frozen(kw_only=True)
class Finding(Record):
    """One cause of disagreement, with its cases and its smallest example."""

    id: Annotated[str, Meta(pattern=r"^[0-9a-f]{8}\Z")]
    subject: str
    function: str | None = None
    """Under `oracle diff`: the public dotted name of what the example calls."""
    title: str
    """Reads on from the function's name, or else from the subject's."""
    kind: str = written("disagreement")
    severity: Severity
    count: Count
    cases: tuple[str, ...] = field(repr=False)
    hints: tuple[str, ...] = EMPTY
    example: Example | None = None
    """None where no one input shows the finding, as for a label that never fired."""
    more: tuple[Example, ...] = field(default=EMPTY, repr=False)
    accepted: Accepted | None = None
    evidence: FindingEvidence = field(default=FindingEvidence(), repr=False)
    commands: Commands = field(default=Commands())

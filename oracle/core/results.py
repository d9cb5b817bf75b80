"""The records that a run's report is made of. Their fields are the keys that report/schema.json describes."""

import sys
from typing import Annotated, Any, Literal

from attrs import field, frozen
from msgspec import UNSET, Meta

from oracle.core.hollow import Hollow
from oracle.support.json_records import EMPTY, Record, written

Count = Annotated[int, Meta(ge=0)]
Finite = Annotated[float, Meta(ge=-sys.float_info.max, le=sys.float_info.max)]
Status = Literal["agree", "disagree", "hollow", "error"]
EntryStatus = Literal[Status, "skipped"]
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


@frozen(kw_only=True)
class Counts(Record):
    """How many cases ran, and what became of them. The others add up to `cases`."""

    cases: Count
    agreed: Count
    both_raised: Count
    disagreed: Count
    known: Count
    flaky: Count
    unsupported: Count

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(**{name: self[name] + other[name] for name in ("cases", *COUNTED)})


COUNTED = ("agreed", "both_raised", "disagreed", "known", "flaky", "unsupported")
NO_CASES = Counts(cases=0, **dict.fromkeys(COUNTED, 0))


@frozen
class LoadedSide(Record):
    """A side's name and what tells one copy of it from another: empty before it loads, and None if it has none."""

    name: str
    version: str | None = ""
    file: str | None = ""
    python: str | None = ""


@frozen
class RuleUse(Record):
    """How many cases a rule turned into agreement, and whether it applied to any difference."""

    rule: str
    cases: Count
    matched: bool = written(True)
    absent_from: Count = 0
    """Where its path was never found: in how many cases it was looked for."""


@frozen
class ErrorPair(Record):
    """Two error classes that differed where two rejections agreed."""

    subject: str
    reference: str
    count: Count


@frozen
class UnsupportedCases(Record):
    """The cases that were left out for one reason. At most the first hundred are named."""

    reason: str
    count: Count
    cases: tuple[str, ...]


@frozen
class SourceLine(Record):
    """A line that did not run or, with `never_to`, one that ran and never went on to those lines."""

    number: int
    text: str
    never_to: tuple[int, ...] = ()
    """A negative number stands for leaving the function."""


@frozen
class FileCoverage(Record):
    """How much of one file ran. `missing` names lines and branches, as in "4-7, 12->15"."""

    path: str
    percent: Finite
    missing: str
    changed: tuple[int, ...] = ()
    """The lines that differ from the reference's revision or release."""
    changed_missing: tuple[int, ...] = ()
    source: tuple[SourceLine, ...] = EMPTY
    """The first of the lines that `missing` names."""
    more_source: Count = 0


@frozen
class CoverageScore(Record):
    """How much of the subject's source the cases ran."""

    percent: Finite
    files: tuple[FileCoverage, ...]


@frozen
class Survivor(Record):
    """A mutant that no case caught. `input` is the repr of one that would."""

    path: str
    line: int
    diff: str
    reached: bool
    input: str | None = None


@frozen(kw_only=True)
class MutationScore(Record):
    """How many mutants the cases caught. `partial` says which part of the source was mutated, if not all."""

    total: Count
    caught: Count
    partial: str | None = None
    survivors: tuple[Survivor, ...] = EMPTY


@frozen(kw_only=True)
class Recipe(Record):
    """What replay, pin and accept need to build a comparison again."""

    sides: tuple[dict[str, Any], ...] | None = written(None)
    subject: Count = written(0)
    options: dict[str, Any] = field(factory=dict)
    root: str = written(".")
    baseline: str = written("oracle-known.json")
    config: str | None = None
    table: str | None = None
    profile: str | None = written(None, beside="config")
    test: str | None = None
    check: dict[str, Any] | None = written(None, beside="laws")
    laws: dict[str, Any] | None = None
    source: str | None = None
    unpack: bool | None = None
    files: bool | None = None


@frozen(kw_only=True)
class ComparisonResult(Record):
    """The report's entry for one subject of one comparison."""

    name: str
    status: EntryStatus
    seed: int
    subject: LoadedSide | None = None
    reference: LoadedSide | None = None
    counts: Counts
    findings: tuple[Finding, ...]
    """What fails the run, most severe first."""
    rerun: str | None = None
    recipe: Recipe = field(default=Recipe(), repr=False)
    known: tuple[Finding, ...] = EMPTY
    hollow: tuple[Hollow, ...] = EMPTY
    error: str | None = None
    skipped: str | None = None
    notes: tuple[str, ...] = EMPTY
    rules: tuple[RuleUse, ...] = EMPTY
    unsupported: tuple[UnsupportedCases, ...] = EMPTY
    replays: Count | None = None
    error_pairs: tuple[ErrorPair, ...] = EMPTY
    labels: dict[str, Count] | None = None
    faults: dict[str, Count] | None = None
    coverage: CoverageScore | None = None
    mutation: MutationScore | None = None
    shard: dict[str, object] | None = field(default=None, repr=False)
    """What `oracle merge` needs. It has a version of its own, and only the merge reads it."""
    agreed_inputs: str | None = field(default=None, repr=False)
    law: str | None = None


@frozen
class SearchPoint(Record):
    """How far the search had come at one moment. `findings` counts symptoms."""

    seconds: Finite
    branches: Count
    findings: Count


@frozen(kw_only=True)
class ComparisonTiming(Record):
    """What may differ between two runs of one comparison with one seed."""

    seconds: Finite | None = None
    subject_seconds: Finite | None = None
    reference_seconds: Finite | None = None
    earlier_findings_rerun: Count | None = None
    timed_cases: Count | None = None
    search: tuple[SearchPoint, ...] = EMPTY
    search_inputs: Count | None = None


@frozen(kw_only=True)
class Timing(Record):
    """How long the run took, and each comparison by its name."""

    comparisons: dict[str, ComparisonTiming] = field(factory=dict)
    seconds: Finite | None = None


@frozen
class AgreementMatrix(Record):
    """For three or more sides: `agreed[i][j]` of the `compared[i][j]` cases agree between sides i and j."""

    name: str
    sides: tuple[str, ...]
    agreed: tuple[tuple[int, ...], ...]
    compared: tuple[tuple[int, ...], ...]


@frozen(kw_only=True)
class Report(Record):
    """Everything that a run found. Every report format is drawn from it."""

    oracle: Literal[1] = written(1)
    status: Status
    timing: Timing
    comparisons: tuple[ComparisonResult, ...]
    matrices: tuple[AgreementMatrix, ...] = EMPTY
    hollow: tuple[Hollow, ...] = EMPTY
    """Reasons that concern the whole run, such as every comparison being skipped."""
    interrupted: bool = False
    unfinished: bool = False
    """A later run was to replace this report, and did not finish."""

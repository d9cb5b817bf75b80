"""The records that a report is made of, findings aside. Their fields are the keys in report/schema.json."""

import sys
from typing import Annotated, Any, Literal

from attrs import field, frozen
from msgspec import Meta

import oracle  # it loads `Finding` on first use, and so not in a run that agrees
from oracle.core.hollow import Hollow
from oracle.support.json_records import EMPTY, Record, written

Count = Annotated[int, Meta(ge=0)]
Finite = Annotated[float, Meta(ge=-sys.float_info.max, le=sys.float_info.max)]
Status = Literal["agree", "disagree", "hollow", "error"]
EntryStatus = Literal[Status, "skipped"]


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
    findings: tuple["oracle.Finding", ...]
    """What fails the run, most severe first."""
    rerun: str | None = None
    recipe: Recipe = field(default=Recipe(), repr=False)
    known: tuple["oracle.Finding", ...] = EMPTY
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

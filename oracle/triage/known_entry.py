"""The record of one finding that someone has accepted."""

import datetime
from typing import Annotated, Any

from attrs import Factory, evolve, field, frozen
from msgspec import UNSET, Meta

from oracle.core.findings import Finding
from oracle.core.results import ComparisonResult, Report
from oracle.support.json_records import EMPTY, written
from oracle.triage.agreed import Agreed
from oracle.triage.conditions import parse_condition
from oracle.triage.likeness import Likeness, likeness_of
from oracle.triage.witness import PATTERN
from oracle.values.tagged import from_tagged


@frozen
class KnownExample:
    """The example of a known finding, which each run tries again."""

    case: str
    stored: Any = UNSET
    """Its input as tagged JSON, where that could be stored."""
    shows: tuple[str, ...] = EMPTY
    """Digests of how it differed."""


@frozen(kw_only=True)
class Entry:
    """One accepted finding, with what is needed to tell its cases from those of a new bug."""

    id: Annotated[str, Meta(pattern=r"^[0-9a-f]{8}\Z")]
    comparison: str
    title: str
    reason: Annotated[str, Meta(min_length=1)]
    link: str | None = None
    expires: str | None = None
    when: str | None = None
    """A condition under which it covers any case whose outcomes are of one of its `kinds`."""
    kinds: list[str] = Factory(list)
    alike: bool = False
    """It covers the new cases that fit its `likeness` and shrink to one of its `causes`."""
    likeness: Likeness | None = None
    example: KnownExample | None = None
    causes: list[str] = Factory(list)
    count: int = written(0)
    inputs: str = written("")
    """A digest of all inputs of the run that it was accepted from."""
    agreed: str = field(default="", repr=False)
    """The inputs that agreed in that run. Entries share them, so the file holds them apart."""
    cases: dict[str, Annotated[str, Meta(pattern=r"^[0-9a-f]+( [0-9a-f]+)*\Z")]] = Factory(dict)
    """The ids that a finding without inputs covers. In format 1, up to 1,000 cases of any finding, with digests."""
    covers: list[Annotated[str, Meta(pattern=rf"^(?:{PATTERN})\Z")]] = Factory(list)
    """A `Witness` for every accepted case."""
    magnitude: Annotated[float, Meta(gt=0)] | None = None
    """How bad a measured finding was when it was accepted."""

    def __attrs_post_init__(self) -> None:
        # Each of these raises a ValueError where the file is damaged.
        Agreed(self.agreed)
        if self.expires is not None:
            datetime.date.fromisoformat(self.expires)
        if self.when is not None:
            parse_condition(self.when)
        if self.stored_example:
            from_tagged(self.stored_example.stored)

    @property
    def stored_example(self) -> KnownExample | None:
        """Its example, if that can run again."""
        return self.example if self.example and self.example.stored is not UNSET else None

    @property
    def unlisted(self) -> int:
        """How many cases of the run that it was accepted from are not on record, as in format 1."""
        return 0 if self.covers else self.count - len(self.cases)

    def joined(self, other: "Entry") -> "Entry":
        """This entry, with the cases and causes of one from a later run."""
        likeness = self.likeness.joined(other.likeness) if self.likeness and other.likeness else None
        return evolve(
            self,
            likeness=likeness or self.likeness or other.likeness,
            kinds=sorted({*self.kinds, *other.kinds}),
            causes=list(dict.fromkeys([*self.causes, *other.causes])),
            covers=sorted({*self.covers, *other.covers}),
        )

    @property
    def expired(self) -> bool:
        return self.expires is not None and datetime.date.fromisoformat(self.expires) < datetime.date.today()


def entry_from(finding: Finding, comparison: ComparisonResult, reason: str) -> Entry:
    """An entry for a finding of one of a report's comparisons."""
    evidence, example = finding.evidence, finding.example
    covers, traits = evidence.covers, evidence.traits
    if evidence.example:
        covers, traits = (*evidence.example.covers, *covers), (evidence.example.traits, *traits)
    return Entry(
        id=finding.id,
        comparison=comparison.name,
        title=finding.title,
        reason=reason,
        kinds=sorted({each.kind for each in traits}),
        likeness=likeness_of(traits) if traits else None,
        example=KnownExample(example.case, example.stored, evidence.shows) if example else None,
        causes=list(evidence.causes),
        count=finding.count,
        inputs=evidence.inputs or "",
        agreed=(comparison.agreed_inputs or "") if evidence.causes else "",
        cases=evidence.cases or {},
        covers=sorted(set(covers)),
        magnitude=evidence.magnitude,
    )


def earlier_findings(report: Report) -> list[Entry]:
    """The findings of a report whose inputs can run again, each with its run's inputs described in `reason`."""
    try:
        return [
            entry_from(finding, evolve(entry, agreed_inputs=None), entry.recipe.source)
            for entry in report.comparisons
            for finding in entry.findings
            if finding.kind == "disagreement" and finding.example and finding.example.is_stored and entry.recipe.source
        ]
    except ValueError:  # They only seed the next run, so damaged ones are no loss.
        return []

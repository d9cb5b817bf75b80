"""What a shard's report carries under "shard", so that a merge can judge what no one shard can."""

from collections.abc import Sequence

from attrs import Factory, evolve, frozen
from msgspec import UNSET

from oracle.core.findings import Finding
from oracle.core.hollow import Evidence, Floors, Hollow, Variety
from oracle.core.outcomes import Kind, Outcome
from oracle.core.results import ComparisonResult
from oracle.core.rules import Rules
from oracle.plan.options.record import Options
from oracle.support.json_records import from_json
from oracle.values.tagged import from_tagged, to_tagged
from oracle.values.wire import dump_frozen, load_frozen

VERSIONS = (1, 2)
"""Those that can be read. The last is written."""

_TOTALS = ("cases", "values", "rejections", "unsupported")
_FLAGS = ("any_output", "any_emptied", "any_left")


@frozen(kw_only=True)
class StoredOutcome:
    """An outcome whose values are tagged JSON. A part that it lacks is UNSET."""

    kind: Kind
    error: str
    message: str
    raw: str | None
    blob: object = UNSET
    argument: object = UNSET
    observed: dict[str, object] = Factory(dict)


@frozen(kw_only=True)
class StoredVariety:
    """A `Variety`. Its first outcome matters only while no other has differed from it."""

    count: int
    varied: bool
    varied_before_rules: bool
    first: StoredOutcome | None = None


@frozen(kw_only=True)
class Seen:
    """An `Evidence`: the shard's counts toward the floors of the whole run."""

    cases: int
    values: int
    rejections: int
    unsupported: int = 0
    errors: dict[str, int]
    any_output: bool
    any_emptied: bool = False
    any_left: bool = False
    outputs: StoredVariety
    generated: StoredVariety


@frozen
class Rank:
    """The order in which one run would prefer a finding's example, and its largest rounding error."""

    size: tuple[int, int, str]
    error: float


@frozen
class Doubt:
    """A finding that stands if the run had these `inputs` and the shards have more such cases than are `allowed`."""

    known: str
    inputs: str | None
    allowed: int
    finding: Finding


@frozen(kw_only=True)
class Shard:
    """The parts of a shard's summary that its entry does not show, and what it takes to join its findings."""

    version: int
    complete: bool
    """Whether all of the shard's cases ran."""
    inputs: int
    """Its part of the checksum of the inputs."""
    known: str = ""
    """A digest of the known findings."""
    hollow: tuple[Hollow, ...] = ()
    floors: Floors
    seen: Seen
    measures: dict[str, object] = Factory(dict)
    ranks: dict[str, Rank]
    if_same_inputs: tuple[Doubt, ...]
    if_everywhere: tuple[Finding, ...]


@frozen
class _MeasuresOfVersion1:
    run: dict[str, object]
    regions: object = None
    unmade: dict[str, str] = Factory(dict)


_JUDGED_AGAIN = (
    "min-cases",
    "min-values",
    "unsupported",
    "rules",
    "no-output",
    "one-value",
    "labels",
    "faults",
    "min-cov",
)


def shard_in(entry: ComparisonResult, options: Options) -> Shard:
    """Read a shard of any version, as the newest holds it."""
    shard = from_json(Shard, entry.shard)
    if shard.version == VERSIONS[-1]:
        return shard
    old, floors = from_json(_MeasuresOfVersion1, entry.shard), shard.floors
    measures: dict[str, object] = {"shard": old.run}
    if entry.faults is not None:
        # Version 1 lowered the floor itself for the inputs that were broken on purpose.
        share = floors.min_values / options.min_values if options.min_values else 1.0
        floors = evolve(floors, min_values=options.min_values or floors.min_values)
        measures["faults"] = {"ran": entry.faults, "unmade": old.unmade, "sound_share": share}
    if entry.labels is not None:
        measures["labels"] = entry.labels
    if options.cov:
        measures["coverage"] = old.regions or {}
    return evolve(
        shard,
        known=str(old.run["the known findings"]),
        hollow=tuple(reason for reason in entry.hollow if reason.check not in _JUDGED_AGAIN),
        floors=evolve(floors, max_unsupported=options.max_unsupported),
        seen=evolve(shard.seen, unsupported=entry.counts.unsupported),
        measures=measures,
    )


def stored(evidence: Evidence) -> Seen:
    """One shard's evidence, as its report holds it."""
    return Seen(
        **{name: getattr(evidence, name) for name in (*_TOTALS, *_FLAGS)},
        errors=dict(evidence.errors),
        outputs=_stored_variety(evidence.outputs),
        generated=_stored_variety(evidence.generated),
    )


def _stored_variety(variety: Variety) -> StoredVariety:
    kept = StoredVariety(count=variety.count, varied=variety.varied, varied_before_rules=variety.varied_before_rules)
    if variety.varied or not (first := variety.first):
        return kept
    outcome = StoredOutcome(
        kind=first.kind,
        error=first.error,
        message=first.message,
        raw=first.raw.hex() if first.raw else None,
        blob=_tagged(first.blob),
        argument=_tagged(first.argument),
        observed={name: _tagged(blob) for name, blob in first.observed},
    )
    return evolve(kept, first=outcome)


def _tagged(blob: bytes | None) -> object:
    return UNSET if blob is None else to_tagged(load_frozen(blob))


def _blob(tagged: object) -> bytes | None:
    return None if tagged is UNSET else dump_frozen(from_tagged(tagged))


def evidence_of(shards: Sequence[Seen], rules: Rules) -> Evidence:
    """The evidence that these shards add up to."""
    whole = Evidence(rules)
    for name in _TOTALS:
        setattr(whole, name, sum(getattr(seen, name) for seen in shards))
    for name in _FLAGS:
        setattr(whole, name, any(getattr(seen, name) for seen in shards))
    for seen in shards:
        whole.errors.update(seen.errors)
        _add_variety(whole.outputs, seen.outputs)
        _add_variety(whole.generated, seen.generated)
    return whole


def _add_variety(whole: Variety, part: StoredVariety) -> None:
    count = whole.count + part.count
    if first := part.first:
        outcome = Outcome(first.kind, _blob(first.blob), error=first.error, message=first.message)
        observed = tuple((name, dump_frozen(from_tagged(tagged))) for name, tagged in first.observed.items())
        raw = bytes.fromhex(first.raw) if first.raw else None
        whole.see(evolve(outcome, argument=_blob(first.argument), observed=observed, raw=raw))
    elif part.varied:
        whole.first, whole.varied = whole.first or Outcome(Kind.RETURNED), True
    whole.varied_before_rules |= part.varied_before_rules
    whole.count = count

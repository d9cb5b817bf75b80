"""Whether the whole run is hollow. A shard may be so by itself, and shards that are not may add up to one that is."""

from collections.abc import Iterator, Sequence
from typing import Any

from attrs import asdict, evolve

from oracle.core.hollow import Evidence, Floors, Hollow, Variety
from oracle.core.outcomes import Kind, Outcome
from oracle.engine.labels import silent_labels
from oracle.features.coverage.summary import shortfall
from oracle.features.faults.extension import unmet_faults
from oracle.plan.options.record import Options
from oracle.report.words import Json
from oracle.values.tagged import from_tagged, to_tagged
from oracle.values.wire import dump_frozen, load_frozen

_JUDGED_AGAIN = {
    "min-cases",
    "min-values",
    "unsupported",
    "rules",
    "no-output",
    "one-value",
    "labels",
    "faults",
    "min-cov",
}
"""Any other reason of a shard's, such as two sides being one, holds for the whole."""
_VARIETIES = ("outputs", "generated")
_FLAGS = ("any_output", "any_emptied", "any_left")
_BLOBS = ("blob", "argument")


def stored(evidence: Evidence) -> Json:
    return {
        **{name: getattr(evidence, name) for name in ("cases", "values", "rejections")},
        "errors": dict(evidence.errors),
        **{name: getattr(evidence, name) for name in _FLAGS},
        **{name: _stored_variety(getattr(evidence, name)) for name in _VARIETIES},
    }


def _stored_variety(variety: Variety) -> Json:
    kept: dict[str, Any] = {name: getattr(variety, name) for name in ("count", "varied", "varied_before_rules")}
    if (first := variety.first) and not variety.varied:
        blobs = {name: to_tagged(load_frozen(blob)) for name in _BLOBS if (blob := getattr(first, name)) is not None}
        raw = first.raw and first.raw.hex()
        blobs["observed"] = {name: to_tagged(load_frozen(blob)) for name, blob in first.observed}
        kept["first"] = {"kind": str(first.kind), "error": first.error, "message": first.message, "raw": raw, **blobs}
    return kept


def _evidence(shards: Sequence[Json], options: Options) -> Evidence:
    whole = Evidence(options.rules)
    for seen in shards:
        whole.cases += seen["cases"]
        whole.values += seen["values"]
        whole.rejections += seen["rejections"]
        whole.errors.update(seen["errors"])
        for name in _FLAGS:
            setattr(whole, name, getattr(whole, name) or seen.get(name, False))
        for name in _VARIETIES:
            _add_variety(getattr(whole, name), seen[name])
    return whole


def _add_variety(whole: Variety, part: Json) -> None:
    count = whole.count + part["count"]
    if first := part.get("first"):
        blobs: dict[str, Any] = {name: dump_frozen(from_tagged(first[name])) for name in _BLOBS if name in first}
        blobs["observed"] = tuple(
            (name, dump_frozen(from_tagged(part))) for name, part in first.get("observed", {}).items()
        )
        raw = first["raw"] and bytes.fromhex(first["raw"])
        whole.see(Outcome(first["kind"], error=first["error"], message=first["message"], raw=raw, **blobs))
    elif part["varied"]:
        whole.first, whole.varied = whole.first or Outcome(Kind.RETURNED), True
    whole.varied_before_rules |= part["varied_before_rules"]
    whole.count = count


def hollow_reasons(entry: Json, shards: Sequence[Json], options: Options) -> list[Json]:
    """`entry` is the whole run's so far. It has no findings, so no shard had any, and each gave its reasons."""
    reasons = [reason for shard in shards for reason in shard["hollow"] if reason["check"] not in _JUDGED_AGAIN]
    reasons += map(asdict, _unmet(entry, options, [shard["shard"] for shard in shards]))
    floors = [evolve(Floors(**shard["shard"]["floors"]), max_unsupported=options.max_unsupported) for shard in shards]
    evidence = _evidence([shard["shard"]["seen"] for shard in shards], options)
    evidence.unsupported = entry["counts"]["unsupported"]
    own = list(map(asdict, evidence.reasons(max(floors, key=lambda each: each.min_values))))
    # A criterion may ask more than the floors do. What it says of every shard that had a case is true of them all.
    starved = [
        [reason for reason in shard["hollow"] if reason["check"] == "min-values"]
        for shard in shards
        if shard["counts"]["cases"]
    ]
    reasons += own or (starved[0] if starved and all(starved) else [])
    return list({reason["message"]: reason for reason in reasons}.values())


def _unmet(entry: Json, options: Options, shards: Sequence[Json]) -> Iterator[Hollow]:
    """What the features ask of a whole run. `shards` is what each carries for the merge."""
    if "faults" in entry:
        reasons = {kind: why for shard in reversed(shards) for kind, why in shard.get("unmade", {}).items()}
        whole = all(shard["complete"] for shard in shards)
        yield from unmet_faults(options.faults, entry["faults"], reasons, whole=whole)
    yield from silent_labels(options.require_label, entry.get("labels", {}))
    if options.cov:
        yield from shortfall(entry.get("coverage"), options)

"""Writes a summary under "shard" in a shard's report, and reads it back for a merge."""

from typing import Any

from attrs import asdict

from oracle.core.hollow import Evidence, Floors, Hollow, Variety
from oracle.core.outcomes import Kind, Outcome
from oracle.engine.extension import Measure
from oracle.engine.summary import Summary
from oracle.plan.options.record import Options
from oracle.report.words import Json
from oracle.values.tagged import from_tagged, to_tagged
from oracle.values.wire import dump_frozen, load_frozen

VERSIONS = (1, 2)
"""Those that can be read. The last is written."""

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
_TOTALS = ("cases", "values", "rejections", "unsupported")
_VARIETIES = ("outputs", "generated")
_FLAGS = ("any_output", "any_emptied", "any_left")
_BLOBS = ("blob", "argument")


def stored(summary: Summary) -> Json:
    """The parts of a summary that the rest of its entry does not show."""
    return {
        "version": VERSIONS[-1],
        "hollow": list(map(asdict, summary.hollow)),
        "floors": summary.floors and asdict(summary.floors),
        "seen": _stored_evidence(summary.evidence),
        "measures": {name: measure for name, [measure] in summary.measures.items()},
    }


def upgraded(entry: Json, options: Options) -> Json:
    """A shard's entry as the newest version holds it."""
    shard = entry["shard"]
    if shard["version"] == VERSIONS[-1]:
        return entry
    floors = {**shard["floors"], "max_unsupported": options.max_unsupported}
    measures: dict[str, Measure] = {"shard": shard["run"]}
    if "faults" in entry:
        # Version 1 lowered the floor itself for the inputs that were broken on purpose.
        share = floors["min_values"] / options.min_values if options.min_values else 1.0
        floors["min_values"] = options.min_values or floors["min_values"]
        measures["faults"] = {"ran": entry["faults"], "unmade": shard.get("unmade", {}), "sound_share": share}
    if "labels" in entry:
        measures["labels"] = entry["labels"]
    if options.cov:
        measures["coverage"] = shard["regions"] or {}
    hollow = [reason for reason in entry["hollow"] if reason["check"] not in _JUDGED_AGAIN]
    seen = {**dict.fromkeys(_FLAGS, False), **shard["seen"], "unsupported": entry["counts"]["unsupported"]}
    known = shard["run"]["the known findings"]
    new = {"floors": floors, "measures": measures, "hollow": hollow, "seen": seen, "known": known}
    return {**entry, "shard": {**shard, **new}}


def summary_in(entry: Json, options: Options) -> Summary:
    """The summary that a shard's entry was concluded from. `complete` is about its own slice of the cases."""
    shard = entry["shard"]
    return Summary(
        **{name: entry[name] for name in ("counts", "findings", "known", "notes", "rules", "unsupported")},
        error_pairs={(each["subject"], each["reference"]): each["count"] for each in entry.get("error_pairs", ())},
        agreed_inputs=entry.get("agreed_inputs"),
        hollow=[Hollow(**reason) for reason in shard["hollow"]],
        evidence=_evidence(shard["seen"], options),
        floors=Floors(**shard["floors"]),
        measures={name: [measure] for name, measure in shard["measures"].items()},
        complete=shard["complete"],
    )


def _stored_evidence(evidence: Evidence) -> Json:
    return {
        **{name: getattr(evidence, name) for name in (*_TOTALS, *_FLAGS)},
        "errors": dict(evidence.errors),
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


def _evidence(seen: Json, options: Options) -> Evidence:
    evidence = Evidence(options.rules)
    evidence.errors.update(seen["errors"])
    for name in (*_TOTALS, *_FLAGS):
        setattr(evidence, name, seen[name])
    for name in _VARIETIES:
        _restore_variety(getattr(evidence, name), seen[name])
    return evidence


def _restore_variety(variety: Variety, part: Json) -> None:
    variety.count, variety.varied = part["count"], part["varied"]
    variety.varied_before_rules = part["varied_before_rules"]
    if first := part.get("first"):
        blobs: dict[str, Any] = {name: dump_frozen(from_tagged(first[name])) for name in _BLOBS if name in first}
        blobs["observed"] = tuple(
            (name, dump_frozen(from_tagged(part))) for name, part in first.get("observed", {}).items()
        )
        raw = first["raw"] and bytes.fromhex(first["raw"])
        variety.first = Outcome(Kind(first["kind"]), error=first["error"], message=first["message"], raw=raw, **blobs)
    elif variety.varied:
        variety.first = Outcome(Kind.RETURNED)

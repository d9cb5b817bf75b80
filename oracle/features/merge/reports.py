"""The report of the whole run."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from oracle.engine.entries import error_pairs
from oracle.engine.result import Result
from oracle.engine.session import REPORT_VERSION, concluded
from oracle.errors import OracleError
from oracle.features.coverage import summary
from oracle.features.merge.findings import joined_findings
from oracle.features.merge.hollow import hollow_reasons
from oracle.features.merge.shards import Named, by_comparison
from oracle.plan.options.record import Options
from oracle.report.words import Json
from oracle.support import shell
from oracle.triage.agreed import Agreed
from oracle.triage.symptoms import masked

_NAMED_UNSUPPORTED = 100
_Key = TypeVar("_Key")


def merge(reports: Sequence[Named]) -> Result:
    try:
        comparisons = [_entry(shards) for shards in by_comparison(reports)]
        whole = [report for _, report in reports]
        report = {"oracle": REPORT_VERSION, "status": "", "timing": _timing(whole), "comparisons": comparisons}
        matrices = _matrices(whole)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        # The schema leaves open what a shard carries for the merge, so damage there shows only when it is used.
        message = f"a shard's report is damaged: {type(error).__name__}: {error}"
        raise OracleError(
            message, hint="give the files as `oracle compare --shard I/N --json FILE` wrote them"
        ) from error
    return concluded(report | ({"matrices": matrices} if matrices else {}))


def _entry(shards: Sequence[Json]) -> dict[str, Any]:
    entry = {key: value for key, value in shards[0].items() if key not in ("shard", "agreed_inputs")}
    options = {name: value for name, value in entry["recipe"]["options"].items() if name != "shard"}
    entry["recipe"] = {**entry["recipe"], "options": options}
    if "rerun" in entry:
        entry["rerun"] = _without_shard(entry["rerun"])
    if entry["status"] == "skipped":
        return entry
    joined, counts = joined_findings(shards), _summed(shard["counts"] for shard in shards)
    counts["known"] -= joined.no_longer_known
    counts["disagreed"] += joined.no_longer_known
    entry |= {
        "counts": counts,
        "findings": joined.findings,
        "known": joined.known,
        "notes": _notes(shards),
        "rules": _rules(shards),
        "unsupported": _unsupported(shards),
    }
    if joined.findings:
        entry["agreed_inputs"] = Agreed(*(shard.get("agreed_inputs", "") for shard in shards)).stored()
    if pairs := [pair for shard in shards for pair in shard.get("error_pairs", ())]:
        entry["error_pairs"] = error_pairs(_summed({(p["subject"], p["reference"]): p["count"]} for p in pairs))
    for key in ("labels", "faults"):
        if tables := [shard[key] for shard in shards if key in shard]:
            entry[key] = dict(sorted(_summed(tables).items()))
    if regions := [shard["shard"]["regions"] for shard in shards if shard["shard"]["regions"]]:
        entry["coverage"] = summary.summarize(summary.joined(regions))
    settings: dict[str, Any] = {name: tuple(item) if isinstance(item, list) else item for name, item in options.items()}
    hollow = [] if joined.findings else hollow_reasons(entry, shards, Options(**settings))
    return entry | {"hollow": hollow, "status": "disagree" if joined.findings else "hollow" if hollow else "agree"}


def _summed(tables: Iterable[Mapping[_Key, int]]) -> dict[_Key, int]:
    total: Counter[_Key] = Counter()
    for table in tables:
        total.update(table)
    return dict(total)


def _without_shard(command: str) -> str:
    words = shlex.split(command)
    kept = [word for before, word in zip(["", *words], words, strict=False) if "--shard" not in (before, word)]
    return shell.command(word for word in kept if not word.startswith("--shard="))


def _notes(shards: Sequence[Json]) -> list[str]:
    """A note that not every shard has may be true of its own cases only."""
    said = Counter(note for shard in shards for note in shard["notes"])
    notes = (
        note if said[note] == len(shards) else f"shard {number}: {note}"
        for number, shard in enumerate(shards, 1)
        for note in shard["notes"]
    )
    return list(dict.fromkeys(notes))


def _rules(shards: Sequence[Json]) -> list[Json]:
    rules: dict[str, list[Json]] = defaultdict(list)
    for rule in (rule for shard in shards for rule in shard["rules"]):
        rules[rule["rule"]].append(rule)
    return [
        {"rule": name, "cases": sum(each["cases"] for each in parts), "matched": any(each["matched"] for each in parts)}
        for name, parts in rules.items()
    ]


def _unsupported(shards: Sequence[Json]) -> list[Json]:
    reasons: dict[str, list[Json]] = defaultdict(list)
    for each in (each for shard in shards for each in shard["unsupported"]):
        reasons[masked(each["reason"])].append(each)
    return [
        {
            "reason": parts[0]["reason"],
            "count": sum(each["count"] for each in parts),
            "cases": [case for each in parts for case in each["cases"]][:_NAMED_UNSUPPORTED],
        }
        for _, parts in sorted(reasons.items())
    ]


def _matrices(reports: Sequence[Json]) -> list[Json]:
    matrices: dict[str, list[Json]] = defaultdict(list)
    for matrix in (matrix for report in reports for matrix in report.get("matrices", ())):
        matrices[matrix["name"]].append(matrix)

    def added(tables: Iterable[list[list[int]]]) -> list[list[int]]:
        return [list(map(sum, zip(*rows, strict=True))) for rows in zip(*tables, strict=True)]

    return [
        {**parts[0], **{key: added(part[key] for part in parts) for key in ("agreed", "compared")}}
        for parts in matrices.values()
    ]


def _timing(reports: Sequence[Json]) -> Json:
    """Shards run side by side, so the run took as long as the slowest. The sides' own times add up."""
    comparisons: dict[str, dict[str, float]] = {}
    for name, part in (pair for report in reports for pair in report["timing"].get("comparisons", {}).items()):
        whole = comparisons.setdefault(name, {"seconds": 0, "subject_seconds": 0, "reference_seconds": 0})
        whole["seconds"] = max(whole["seconds"], part.get("seconds", 0))
        for key in ("subject_seconds", "reference_seconds"):
            whole[key] = round(whole[key] + part.get(key, 0), 4)
    return {"comparisons": comparisons, "seconds": max(report["timing"].get("seconds", 0) for report in reports)}

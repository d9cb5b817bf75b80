"""The report of the whole run."""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from oracle.engine.conclusion import conclude
from oracle.engine.result import Result
from oracle.engine.session import REPORT_VERSION, concluded
from oracle.errors import OracleError
from oracle.features.merge.shards import Named, by_comparison, options_of
from oracle.features.merge.summaries import total
from oracle.report.words import Json
from oracle.support import shell


def merge(reports: Sequence[Named]) -> Result:
    """The result that one run of all the shards' cases would have had."""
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
    asked = options_of(entry)
    return conclude(entry, total(shards, asked), asked)


def _without_shard(command: str) -> str:
    words = shlex.split(command)
    kept = [word for before, word in zip(["", *words], words, strict=False) if "--shard" not in (before, word)]
    return shell.command(word for word in kept if not word.startswith("--shard="))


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

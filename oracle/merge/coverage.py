"""--cov over shards: a line or branch is missed only where every shard missed it."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from oracle.report.words import Json

if TYPE_CHECKING:
    from oracle.engine.run import Run

_KINDS = ("lines", "branches")


def regions_of(run: "Run", subject: int) -> Json:
    """By file and function: the lines and branches that this shard ran and missed."""
    from oracle.coverage.extension import Coverage

    meter = next(extension for extension in run.extensions if isinstance(extension, Coverage))
    files = json.loads((meter.folders[subject] / "report.json").read_bytes())["files"]
    keys = [f"{state}_{kind}" for state in ("executed", "missing") for kind in _KINDS]
    return {
        path: {name: {key: region[key] for key in keys} for name, region in file["functions"].items() if name}
        for path, file in files.items()
    }


def joined_coverage(shards: Sequence[Json]) -> Json:
    from oracle.coverage.summary import gaps

    files, ran, total = [], 0, 0
    for path, functions in shards[0].items():
        regions = [_joined([shard[path][name] for shard in shards]) for name in functions]
        done, missed = (
            sum(len(region[f"{state}_{kind}"]) for region in regions for kind in _KINDS)
            for state in ("executed", "missing")
        )
        if done or missed:
            missing = ", ".join(text for _, text in sorted(gap for region in regions for gap in gaps(region)))
            files.append({"path": path, "percent": 100 * done / (done + missed), "missing": missing})
            ran, total = ran + done, total + done + missed
    return {"percent": 100 * ran / total, "files": files}


def _joined(regions: Sequence[Json]) -> dict[str, Any]:
    joined: dict[str, Any] = {}
    for kind in _KINDS:
        ran, missed = (
            [{tuple(item) if kind == "branches" else item for item in region[key]} for region in regions]
            for key in (f"executed_{kind}", f"missing_{kind}")
        )
        joined |= {f"executed_{kind}": set.union(*ran), f"missing_{kind}": set.intersection(*missed)}
    return joined

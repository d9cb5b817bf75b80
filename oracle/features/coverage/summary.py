"""Turns the workers' coverage data into the report's figures."""

import json
import warnings
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from oracle.errors import OracleError
from oracle.worker.coverage.meter import DATA, FILES

Regions = dict[str, dict[str, dict[str, Any]]]
"""By file and function: the lines and branches that ran and were missed."""

_KINDS = ("lines", "branches")


def regions_in(folder: Path) -> Regions:
    """Only the bodies of functions count. The rest runs on import, whatever the cases are, and would pad the figure."""

    def region(measured: dict[str, Any]) -> dict[str, Any]:
        kept = {f"{state}_{kind}": measured[f"{state}_{kind}"] for state in ("executed", "missing") for kind in _KINDS}
        return kept | {"executed_lines": sorted({*measured["executed_lines"]} - {*measured["excluded_lines"]})}

    return {
        path: {name: region(measured) for name, measured in file["functions"].items() if name}
        for path, file in _measured(folder).items()
    }


def joined(parts: Sequence[Regions]) -> Regions:
    """Of several runs over one source. A line or branch is missed only where every run missed it."""

    def region(path: str, name: str) -> dict[str, Any]:
        def sets(key: str) -> list[set[Any]]:
            return [{tuple(x) if isinstance(x, list) else x for x in part[path][name][key]} for part in parts]

        ran = {f"executed_{kind}": set.union(*sets(f"executed_{kind}")) for kind in _KINDS}
        return ran | {f"missing_{kind}": set.intersection(*sets(f"missing_{kind}")) for kind in _KINDS}

    parts = [part for part in parts if part] or [{}]
    return {path: {name: region(path, name) for name in functions} for path, functions in parts[0].items()}


def summarize(regions: Regions) -> dict[str, Any] | None:
    """None where the source has no function."""
    files, ran, total = [], 0, 0
    for path, functions in regions.items():
        done, missed = (
            sum(len(region[f"{state}_{kind}"]) for region in functions.values() for kind in _KINDS)
            for state in ("executed", "missing")
        )
        if done or missed:
            missing = sorted(gap for region in functions.values() for gap in _gaps(region))
            share = 100 * done / (done + missed)
            files.append({"path": path, "percent": share, "missing": ", ".join(text for _, text in missing)})
            ran, total = ran + done, total + done + missed
    return {"percent": 100 * ran / total, "files": files} if total else None


def _measured(folder: Path) -> dict[str, Any]:
    try:
        import coverage
    except ImportError:
        raise OracleError("--cov needs coverage.py", hint="install oracle-difftest[cov]") from None
    meter, report = coverage.Coverage(str(folder / DATA), branch=True, config_file=False), folder / "report.json"
    try:
        with warnings.catch_warnings(action="ignore"):
            meter.combine([str(folder)])
            meter.get_data().add_arcs({path: [] for path in json.loads((folder / FILES).read_bytes())})
            meter.json_report(json.loads((folder / FILES).read_bytes()), outfile=str(report))
    except coverage.CoverageException as error:
        raise OracleError(f"cannot measure coverage: {error}", hint="name only valid Python with --cov") from None
    finally:
        meter.get_data().close(force=True)
    files: dict[str, Any] = json.loads(report.read_bytes())["files"]
    return files


def _gaps(region: dict[str, Any]) -> Iterator[tuple[int, str]]:
    """Runs of lines that were missed, and the branches not taken between lines that were not."""
    missing = set(region["missing_lines"])
    for missed, run in groupby(sorted({*missing, *region["executed_lines"]}), missing.__contains__):
        first, *rest = run
        if missed:
            yield first, f"{first}-{rest[-1]}" if rest else str(first)
    for start, end in region["missing_branches"]:
        if not missing & {start, end}:
            yield start, f"{start}->{end if end > 0 else 'exit'}"

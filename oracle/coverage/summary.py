"""Turns the workers' coverage data into the report's figures."""

import json
import warnings
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from oracle.coverage.meter import DATA, FILES
from oracle.errors import OracleError


def summarize(folder: Path) -> dict[str, Any] | None:
    """None where the source has no function.

    Only the bodies of functions count. The rest runs on import, whatever the cases are, and would pad the figure.
    """
    files, ran, total = [], 0, 0
    for path, measured in _measured(folder).items():
        functions = [region for name, region in measured["functions"].items() if name]
        done = sum(len(region["executed_branches"]) + region["summary"]["covered_lines"] for region in functions)
        missed = sum(len(region["missing_branches"]) + len(region["missing_lines"]) for region in functions)
        if done or missed:
            missing = ", ".join(text for _, text in sorted(gap for region in functions for gap in gaps(region)))
            files.append({"path": path, "percent": 100 * done / (done + missed), "missing": missing})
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


def gaps(region: dict[str, Any]) -> Iterator[tuple[int, str]]:
    """Runs of lines that were missed, and the branches not taken between lines that were not."""
    missing = set(region["missing_lines"])
    for missed, run in groupby(sorted({*missing, *region["executed_lines"]}), missing.__contains__):
        first, *rest = run
        if missed:
            yield first, f"{first}-{rest[-1]}" if rest else str(first)
    for start, end in region["missing_branches"]:
        if not missing & {start, end}:
            yield start, f"{start}->{end if end > 0 else 'exit'}"

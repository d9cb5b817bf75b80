"""The folder .oracle/, where runs leave their reports for `accept`, `replay` and the next run."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from oracle.errors import OracleError, nearest
from oracle.support.files import write_atomically

if TYPE_CHECKING:
    from oracle.core.findings import Finding
    from oracle.core.results import ComparisonResult, Report

FOLDER = ".oracle"
NOT_SAVED = f"note: {FOLDER}/ cannot be written here, so this run was not saved for replay, accept or pin"
_RED = re.compile(rb'{\s*"oracle": \d+,\s*"status": "(disagree|error)"')
_PYTEST_RUN = ".pytest-run-"
_EARLIER = "report.earlier"
"""The report of the last run that finished. It has this name only until another run finishes."""


def writable(parent: Path) -> bool:
    """Whether the folder can be written in `parent`. Where it cannot, runs go on and keep nothing."""
    return os.access(parent / FOLDER if os.path.isdir(parent / FOLDER) else parent, os.W_OK | os.X_OK)


def state_folder(parent: Path) -> Path:
    """The folder, made if need be. It keeps itself out of git."""
    folder = parent / FOLDER
    if not (folder / ".gitignore").exists():
        write_atomically(folder / ".gitignore", "*\n")
    return folder


def folder_name(test: str) -> str:
    """A test's id as a folder's name, which no other test shares, on any file system."""
    from hashlib import blake2b

    readable = re.sub(r"[^\w.-]+", "-", test, flags=re.ASCII).strip("-.")[-100:]
    return f"{readable}-{blake2b(test.encode(errors='surrogatepass'), digest_size=3).hexdigest()}"


def _is_red(report: Path) -> bool:
    with report.open("rb") as file:
        return bool(_RED.match(file.read(100)))


def set_aside(folder: Path) -> None:
    """Call this as a run begins. A last run that was not red can then no longer pass for this one."""
    with suppress(OSError):
        if _is_red(folder / "report.json"):
            return
        (folder / "report.json").replace(folder / _EARLIER)
        (folder / "report.html").unlink()


def save(report: "Report", parent: Path, name: str = "") -> bool:
    """Save a run in `parent`, or a test's under its folder's `name`. False where the folder is read-only."""
    from oracle.report.formats import write_reports

    if not writable(parent):
        return False
    folder = state_folder(parent) / name
    finished = report.status != "error" and not report.interrupted
    supersedes = finished or any(entry.findings for entry in report.comparisons)
    if not supersedes:
        with suppress(OSError, OracleError):
            write_atomically(folder / _EARLIER, _with_findings(folder).read_bytes())
    write_reports(report, {form: str(folder / f"report.{form}") for form in ("json", "html")})
    if supersedes:
        (folder / _EARLIER).unlink(missing_ok=True)
    return True


def note_pytest_run(parent: Path, run_id: str) -> None:
    """Mark when a pytest run made its first comparison. Tests' reports from before that are of earlier runs."""
    mark = parent / FOLDER / f"{_PYTEST_RUN}{run_id}"
    with suppress(OSError):  # it is marked already, or the folder is missing or read-only
        mark.touch(exist_ok=False)
        for earlier in set(mark.parent.glob(f"{_PYTEST_RUN}*")) - {mark}:
            earlier.unlink()


def _with_findings(folder: Path) -> Path:
    return folder / (_EARLIER if os.path.exists(folder / _EARLIER) else "report.json")


def own_report() -> str:
    """The path of the last run's report, where that run finished or said why it did not."""
    path, here = f"{FOLDER}/report.json", Path.cwd()
    if os.path.exists(path) and not writable(here):
        message = f"{FOLDER}/ is read-only, so {path} may be older than the last run"
        raise OracleError(message, hint=f"to show it anyway: oracle report {path}")
    if not os.path.exists(path) and _with_findings(here / FOLDER).exists():
        raise OracleError("the last run left no report", hint="it did not finish, or was a passing assert_agree")
    return path


def previous(folder: Path) -> "Report | None":
    """The report left here, if it has findings. It only seeds the next run, so a damaged one is no loss."""
    with suppress(OSError, OracleError):
        if _is_red(path := _with_findings(folder)):
            from oracle.report.formats import load_report

            return load_report(path)
    return None


def reports(
    *, latest_only: bool, start: Path | None = None, file: str | None = None
) -> Iterator[tuple[Path, "Report"]]:
    """Each report with the folder that its run began in, newest first. A pytest run may leave many.

    With `file`, it is that report alone. Unless it lies in its run's own folder, the run is taken to have begun here.
    """
    from oracle.report.formats import load_findings, load_report

    start = start or Path.cwd()
    if file is not None:
        kept_in = (folder.parent for folder in Path(file).resolve().parents if folder.name == FOLDER)
        yield next(kept_in, start), load_findings(file)
        return
    home = next((folder for folder in (start, *start.parents) if (folder / FOLDER).is_dir()), start)
    own = _with_findings(home / FOLDER)
    paths = sorted([*own.parent.glob(own.name), *own.parent.glob("*/report.json")], key=lambda p: -p.stat().st_mtime_ns)
    if not paths:
        raise OracleError(f"there is no report in {FOLDER}/", hint="run oracle compare, or the failing test, first")
    if latest_only:
        began = max((mark.stat().st_mtime_ns for mark in own.parent.glob(f"{_PYTEST_RUN}*")), default=0)
        paths = [path for path in paths if path.stat().st_mtime_ns >= began]
    if latest_only and own in paths:
        paths = paths[: paths.index(own)] or [own]
    for path in paths:
        yield home, load_report(path)


def find(
    identity: str, start: Path | None = None, file: str | None = None
) -> tuple[Path, "ComparisonResult", "Finding"]:
    """The newest finding whose id starts so: where its run began, its comparison's entry, and itself."""
    seen = []
    for home, report in reports(latest_only=False, start=start, file=file):
        found = [(entry, each) for entry in report.comparisons for each in (*entry.findings, *entry.known)]
        seen += [finding.id for _, finding in found]
        matching = [(entry, finding) for entry, finding in found if identity and finding.id.startswith(identity)]
        if len({finding.id for _, finding in matching}) > 1:
            raise OracleError(f"several findings start with {identity}", hint="give more of the id")
        if matching:
            return home, *matching[0]
    hint = nearest(identity, seen[:20])
    if file is None:
        hint = "; ".join(filter(None, [hint, "for an earlier run, name its saved report with --report FILE"]))
    raise OracleError(f"{file or 'the last run'} has no finding {identity}", hint=hint)

"""Rendering, writing and loading reports."""

import json
import os
import sys
from codecs import BOM_UTF8
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path

from oracle.core.results import Report
from oracle.errors import OracleError, nearest
from oracle.report.validation import check_consistency
from oracle.support.files import write_atomically
from oracle.support.json_records import from_json, to_text

FORMATS = ("json", "html", "junit", "markdown")
STDOUT = "-"
_GIVE_A_REPORT = "give a file that `oracle compare --json FILE` wrote; every run leaves one in .oracle/report.json"


def render(report: Report, format: str) -> str:
    _check_format(format)
    if format == "json":
        # `#` occurs only inside strings, where the escape means the same and no CI log takes it for a command.
        return to_text(report, indent=1).replace("##", r"#\u0023") + "\n"
    return str(import_module(f"oracle.report.{format}").render(report))


def check_paths(paths: Mapping[str, str]) -> None:
    """Refuse, before a run and without touching anything, the paths that `write_reports` would fail on after it."""
    taken: dict[str, str] = {}
    for format, path in paths.items():
        _check_format(format)
        if path != STDOUT and (cause := _obstacle(path)):
            raise OracleError(
                f"cannot write the {format} report to {path}: {cause}", hint=f"give --{format} another file"
            )
        place = path if path == STDOUT else os.path.realpath(path)
        if place in taken and place != os.devnull:
            where = "stdout" if path == STDOUT else path
            raise OracleError(f"--{taken[place]} and --{format} both write to {where}", hint="give each its own file")
        taken[place] = format


def write_reports(report: Report, paths: Mapping[str, str]) -> None:
    """Write each format to its path. One that fails does not cost the others: its error is raised last."""
    errors = []
    # Stdout comes last, since a reader such as `head` may close it.
    for format, path in sorted(paths.items(), key=lambda item: item[1] == STDOUT):
        content = render(report, format)
        if path == STDOUT:
            _print(content)
            continue
        try:
            write_atomically(Path(path), content)
        except OracleError as error:
            errors.append(error)
    if errors:
        raise errors[0]


def load_report(path: str | os.PathLike[str]) -> Report:
    """A saved JSON report, checked well enough that every format can draw it."""
    try:
        report = json.loads(_read(path))
    except (ValueError, RecursionError) as error:
        raise OracleError(f"the report {path} is not valid JSON: {error}", hint=_GIVE_A_REPORT) from None
    return _checked(report, path)


def load_findings(path: str | os.PathLike[str]) -> Report:
    """A JSON report, or as much of one as an HTML report carries: enough to act on its findings, not to draw it."""
    from oracle.report.embedded import unpacked

    content = _read(path)
    if not content.removeprefix(BOM_UTF8).lstrip().startswith(b"<"):
        return load_report(path)
    try:
        report = unpacked(content)
    except (ValueError, RecursionError) as error:
        raise OracleError(f"the report {path} is damaged: {error}", hint="run the comparison again") from None
    if report is None:
        message = f"{path} carries no findings: its run had none, or it is not an HTML report of this release"
        raise OracleError(message, hint=_GIVE_A_REPORT)
    return _checked(report, path)


def _read(path: str | os.PathLike[str]) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise OracleError(f"cannot read the report {path}: {error.strerror}", hint=_GIVE_A_REPORT) from None


def _checked(report: object, path: str | os.PathLike[str]) -> Report:
    if not isinstance(report, dict) or "oracle" not in report:
        raise OracleError(f'{path} is not a report: it has no "oracle" key', hint=_GIVE_A_REPORT)
    if isinstance(report["oracle"], int) and report["oracle"] > 1:
        message = f"the report {path} has format {report['oracle']}, and this oracle reads format 1"
        raise OracleError(message, hint="upgrade oracle-difftest")
    try:
        loaded = from_json(Report, report)
        check_consistency(loaded)
    except (ValueError, RecursionError) as error:
        raise OracleError(f"the report {path} is damaged: {error}", hint="run the comparison again") from None
    return loaded


def _print(content: str) -> None:
    # As bytes where stdout takes them, since HTML and XML declare UTF-8 whatever the locale is.
    if hasattr(sys.stdout, "buffer"):
        sys.stdout.flush()
        sys.stdout.buffer.write(content.encode())
    else:
        sys.stdout.write(content)
    sys.stdout.flush()


def _check_format(format: str) -> None:
    if format not in FORMATS:
        raise OracleError(f"there is no report format {format!r}", hint=nearest(format, FORMATS))


def _obstacle(path: str) -> str | None:
    if not path:
        return "the path is empty"
    if path.endswith(os.sep) or os.path.isdir(path):
        return "it is a folder"
    try:
        os.stat(path)
    except FileNotFoundError:
        pass
    except OSError as error:
        return error.strerror
    else:
        if not os.access(path, os.W_OK):
            return "it is read-only"
        if not os.path.isfile(path):
            return None  # A device or a pipe is written in place.
    folder = next(parent for parent in Path(path).resolve().parents if parent.exists())
    return None if os.access(folder, os.W_OK | os.X_OK) else f"{folder} is read-only"

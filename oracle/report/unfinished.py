"""Turns an earlier run's reports red as a new run begins, so that none stays green if that run never finishes."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from attrs import evolve

from oracle.core.results import NO_CASES, ComparisonResult, Report, Timing
from oracle.errors import OracleError
from oracle.report.formats import STDOUT, load_report, render
from oracle.support.files import replace_or_empty

_MESSAGE = "the last run that was to write this report did not finish\n  hint: see what it printed, and run it again"
_UNFINISHED = ComparisonResult(name="oracle", status="error", error=_MESSAGE, seed=0, counts=NO_CASES, findings=())
_HEAD_BYTES = 2048
# How each of our formats begins. Any other file may be the user's own, named by mistake, and is left alone.
_OURS = re.compile(
    r'(?P<json>\s*\{\s*"oracle": ?1,)'
    r"|\s*<!doctype html>.*<title>[^<]* · oracle</title>"
    r'|<\?xml[^>]*>\s*<testsuites name="oracle"'
    r"|## \S+ oracle: ",
    re.DOTALL,
)


def mark_unfinished(paths: Iterable[tuple[str, str]], *, spare_shards: bool = False) -> None:
    """`paths` holds pairs of a format and a file. A JSON report keeps its findings, and any other is replaced."""
    for format, path in paths:
        if path == STDOUT or not os.path.isfile(path) or not os.access(path, os.R_OK | os.W_OK):
            continue
        with open(path, "rb") as file:
            ours = _OURS.match(file.read(_HEAD_BYTES).decode(errors="replace"))
        if not ours:
            continue
        report = Report(status="error", timing=Timing(), comparisons=())
        if ours["json"]:
            try:
                report, format = load_report(path), "json"
            except OracleError:
                continue  # It is damaged, so no command believes it.
        if report.unfinished or (spare_shards and any(each.shard is not None for each in report.comparisons)):
            continue
        report = evolve(report, status="error", unfinished=True, comparisons=(_UNFINISHED, *report.comparisons))
        replace_or_empty(Path(path), render(report, format))

"""Turns an earlier run's reports red as a new run begins, so that none stays green if that run never finishes."""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from oracle.report.formats import STDOUT, render
from oracle.support.files import replace_or_empty

_MESSAGE = "the last run that was to write this report did not finish\n  hint: see what it printed, and run it again"
_COUNTS = ("cases", "agreed", "both_raised", "disagreed", "known", "flaky", "unsupported")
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
        report: dict[str, Any] = {"oracle": 1, "status": "error", "timing": {}, "comparisons": []}
        try:
            if ours["json"]:
                report, format = json.loads(Path(path).read_bytes()), "json"
            if report.get("unfinished") or (spare_shards and any("shard" in each for each in report["comparisons"])):
                continue
            content = render(_with_error(report), format)
        except (ValueError, LookupError, TypeError):
            continue  # It is damaged, so no command believes it.
        replace_or_empty(Path(path), content)


def _with_error(report: dict[str, Any]) -> dict[str, Any]:
    counts = dict.fromkeys(_COUNTS, 0)
    entry = {"name": "oracle", "status": "error", "error": _MESSAGE, "seed": 0, "counts": counts, "findings": []}
    return {**report, "status": "error", "unfinished": True, "comparisons": [entry, *report["comparisons"]]}

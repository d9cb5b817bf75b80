"""Withdraws the reports of the run before, even where this run's flags or config turn out to be wrong."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import click

from oracle.report.formats import FORMATS
from oracle.report.unfinished import mark_unfinished
from oracle.state import last_run

# The file may not be valid TOML, so its report paths are found without parsing it.
_SETTING = re.compile(rf"""^\s*({"|".join(FORMATS)})\s*=\s*(["'])(.+?)\2""", re.MULTILINE)


class Earlier:
    """The reports that a command line would replace, read from it without checking it."""

    def __init__(self, command: click.Command, args: Sequence[str]) -> None:
        self._name = command.name
        self._given = command.make_context(
            command.name, list(args), resilient_parsing=True, ignore_unknown_options=True, allow_extra_args=True
        ).params

    def withdraw(self) -> None:
        """The last run, and the reports that flags name. A report that this command reads is left as it is."""
        given = self._given
        read = {os.path.realpath(file) for file in (*(given.get("files") or ()), given.get("file")) if file}
        paths = [(form, path) for form in FORMATS if (path := given.get(form)) and os.path.realpath(path) not in read]
        if self._name != "report" and os.path.realpath(Path(last_run.FOLDER, "report.json")) not in read:
            last_run.set_aside(Path(last_run.FOLDER))
        mark_unfinished(paths, spare_shards=self._name in ("merge", "report"))

    def withdraw_configured(self) -> None:
        """Every report that the config file names, for when an error hides which of them this run would write."""
        from oracle.plan.config import nearby_files
        from oracle.plan.sides import Side

        given = self._given
        names_sides = any(side and not Side(side).is_bare_name for side in given.get("sides") or [given.get("side")])
        if "config" not in given or (names_sides and not given["profile"]):
            return
        for file in [Path(given["config"])] if given["config"] else nearby_files(Path.cwd()):
            with suppress(OSError):
                text = file.read_text(encoding="utf-8-sig", errors="replace")
                if file.name != "pyproject.toml" or "tool.oracle" in text:
                    mark_unfinished((form, str(file.parent / path)) for form, _, path in _SETTING.findall(text))
                    return

"""The goldens of a `golden:DIR` side that no case asks for."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from oracle.features.goldens.changes import flag, shown
from oracle.triage.findings import Finding, plain_finding
from oracle.worker.golden.folder import Folder, file_name

if TYPE_CHECKING:
    from oracle.engine.run import Run

_KIND = "orphan-golden"


def folder_of(run: "Run", side: int) -> Folder:
    launch = run.launches[side]
    return Folder(Path(launch.root or run.comparison.root, os.path.expanduser(str(launch.target).partition(":")[2])))


def orphan_finding(run: "Run", side: int, cases: Collection[str]) -> Finding | None:
    """The finding, if any, for the goldens of this side whose ids are not among all the run's `cases`."""
    folder = folder_of(run, side)
    orphans = [golden["case"] for golden in folder.others(set(map(file_name, cases))) if "input" in golden]
    if run.options.include:
        from oracle.inputs.listing import matcher

        orphans = list(filter(matcher(run.options.include), orphans))
    title = f"has no case for an orphan golden in {shown(folder.path)}"
    return plain_finding(_KIND, _KIND, title, orphans, f"to remove it, add {flag('update')}") if orphans else None

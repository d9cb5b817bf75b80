"""Tells results that an earlier run has left, by code that has changed since they were written.

Age alone would prove nothing, since Gradle keeps the results of tests that no change touches, and CI may restore them
into a newer checkout. So only the newest file counts, and git must confirm the change.
"""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from oracle.environments.git import git
from oracle.errors import Missing
from oracle.report.words import some
from oracle.tools.gate.manifest import not_run
from oracle.tools.gate.results import Results


def stale(files: Sequence[Results]) -> Iterator[str]:
    """A line that says why, if code in the tests' own language is newer than all of the results."""
    newest = max((file.path for file in files), key=os.path.getmtime)
    if not (changed := _changed_after(os.path.getmtime(newest))):
        return
    tracked = [name for name in _listed("ls-files") if Path(name).suffix]
    idle = not_run(tracked, [test for file in files for test in file.tests])
    languages = {Path(name).suffix for name in {*tracked} - {*idle}}
    if code := [name for name in changed if Path(name).suffix in languages]:
        yield f"{some(code, len(code))} changed after {newest} was written; run the tests again"


def _changed_after(moment: float) -> list[str]:
    """The tracked files below this folder that were written later, and not merely by a checkout."""
    uncommitted = _listed("diff", "--name-only", "--relative", "HEAD")
    committed = _listed("log", "--name-only", "--relative", "--format=", f"--since=@{int(moment)} +0000")
    return sorted(
        {name for name in uncommitted + committed if os.path.isfile(name) and os.path.getmtime(name) > moment}
    )


def _listed(*arguments: str) -> list[str]:
    """The paths that a git command prints. There are none outside a work tree, or without git."""
    try:
        return [name for name in git(Path.cwd(), *arguments, "-z", problem=None).split("\0") if name]
    except Missing:
        return []

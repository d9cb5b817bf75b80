"""Holds a side to the project's source, whatever copy is installed and whatever bytecode is left from before."""

import functools
import json
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from attrs import evolve

from oracle.environments.installs import Copy, installed_copies
from oracle.report.escape import one_line
from oracle.runner.launch import Hook, Launch
from oracle.runner.layout import source_folders
from oracle.worker.environments.sources import REPLACEMENTS
from oracle.worker.targets import COMMANDS, parse_target

STARTUP = Path(__file__).parents[1] / "worker" / "environments" / "startup"
"""A Python with this folder on PYTHONPATH installs our import hooks when it starts."""
IMPORTS = "oracle.worker.environments.imports"


def on_source(launch: Launch, root: Path, *, at_revision: bool = False, in_process: bool = False) -> Launch:
    """The launch, with no stale copy of the project in its way. For a revision, every copy counts as stale."""
    if not launch.forked:  # a function is imported already
        _drop_stale_bytecode([str(root), *source_folders(root)])
    # The side's own PYTHONPATH names the code that it is meant to run.
    meant = {(root / entry).resolve() for entry in launch.own_path}
    copies = installed_copies(root, [os.path.abspath(entry) for entry in sys.path])
    copies = [copy for copy in copies if copy.installed.parent.resolve() not in meant]
    if not copies:
        return launch
    hooks: list[Hook] = []
    target = parse_target(launch.target)
    # Coverage and mutation look at the source, so it runs even in place of a current copy, where that costs nothing.
    imported_by_name = bool(target.code) and not (launch.forked or in_process)
    replacements = {}
    for copy in copies:
        uncompiled = None if at_revision else copy.uncompiled_change()
        stale = bool(uncompiled) or copy.is_stale()
        if stale or (copy.source if at_revision else imported_by_name and copy.gives_way()):
            replacements[copy.name] = {
                "installed": str(copy.installed),
                "source": copy.source and str(copy.source),
                "built": [] if at_revision else _modules(copy),
                "uncompiled": uncompiled,
                "stale": stale,
            }
            if stale and not at_revision and target.kind in COMMANDS and copy.source:
                _say_once(f"the installed {copy.name} is out of date, so commands that import it get {copy.source}")
    if replacements:
        variables = {REPLACEMENTS: json.dumps(replacements)}
        if not (launch.environment or in_process):
            inherited = launch.env.get("PYTHONPATH", os.environ.get("PYTHONPATH"))
            variables["PYTHONPATH"] = os.pathsep.join(filter(None, [str(STARTUP), inherited]))
        hooks += [(f"{IMPORTS}:export", (variables,)), ("oracle.worker.environments.sources:install", ())]
    return evolve(launch, before=(*hooks, *launch.before), own_packages=tuple(copy.name for copy in copies))


@functools.cache
def _say_once(line: str) -> None:
    print(one_line(line), file=sys.stderr, flush=True)


def _modules(copy: Copy) -> list[str]:
    return [file for file in copy.built_files() if file.endswith((".py", ".so"))]


def _drop_stale_bytecode(folders: Iterable[str]) -> None:
    """Python takes a source for unchanged if its size and its whole seconds are, so it misses a quick edit."""
    for folder in folders:
        with suppress(OSError):
            for compiled in Path(folder, "__pycache__").glob("*.pyc"):
                with suppress(OSError):
                    source = Path(folder, f"{compiled.name.partition('.')[0]}.py")
                    if source.stat().st_ctime_ns >= compiled.stat().st_mtime_ns:
                        compiled.unlink()
            with os.scandir(folder) as entries:
                inner = [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]
            _drop_stale_bytecode(filter(_holds_modules, inner))


def _holds_modules(folder: str) -> bool:
    return any(os.path.exists(os.path.join(folder, sign)) for sign in ("__pycache__", "__init__.py"))

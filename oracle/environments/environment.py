"""Prepares the interpreter, release and revision that a side's `@python=`, `@pip=` and `@git=` name."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path

from attrs import evolve, frozen

from oracle.environments.interpreters import Interpreter, find_interpreter, inspect
from oracle.environments.releases import Release, install
from oracle.environments.revisions import Revision, check_out
from oracle.environments.today import STARTUP
from oracle.environments.variables import lasting
from oracle.errors import OracleError
from oracle.runner.layout import source_folders
from oracle.worker.environments import imports


@frozen
class Environment:
    """Where a side runs: any of another interpreter, a release and a revision."""

    root: Path
    """Where the side's relative paths would start without it."""
    interpreter: Interpreter | None = None
    release: Release | None = None
    revision: Revision | None = None

    @property
    def label(self) -> str:
        parts = (
            self.interpreter and self.interpreter.executable,
            self.release and self.release.folder,
            self.revision and self.revision.folder,
        )
        return " ".join(str(part) for part in parts if part)

    @property
    def python(self) -> str | None:
        if self.release:
            return str(self.release.programs / "python")
        return self.interpreter.executable if self.interpreter else None

    @property
    def foreign(self) -> bool:
        """Whether its Python is another than the one that oracle runs in."""
        return self.interpreter is not None and not self.interpreter.is_ours

    def moved(self, path: str | Path) -> Path:
        return (self.revision and self.revision.moved(path)) or Path(path)

    def path_today(self) -> list[str]:
        """The import path that the side would have with this interpreter alone."""
        inherited = [] if self.foreign else map(os.path.abspath, sys.path)
        return [str(self.root), *inherited, *source_folders(self.root)]

    def path(self) -> list[str]:
        """The front of a Python side's import path."""
        front = [self.release.packages] if self.release else []
        if self.revision:
            # Ahead of an installed copy, and whichever layout the project had then.
            front += [self.moved(self.root), *map(Path, source_folders(self.moved(self.root)))]
        return list(dict.fromkeys(map(str, [*front, *map(self.moved, self.path_today())])))

    def installed_files(self) -> dict[str, str]:
        """The top-level name of each file in an installed copy of the project, where the side wants a revision."""
        sites = [*self.path_today(), *(self.interpreter.sites if self.interpreter else ())]
        return {
            str(file.locate()): file.parts[0].partition(".")[0]
            for copy in (self.revision.installed_copies(dict.fromkeys(sites)) if self.revision else ())
            for file in copy.files or ()
        }

    def variables(self, own: Mapping[str, str]) -> dict[str, str]:
        """What holds the programs that a side starts to this environment. `own` is the side's `env`."""
        given, found = {**os.environ, **own}, {}
        programs = [self.release.programs] if self.release else []
        programs += [self.interpreter.programs()] if self.interpreter else []
        modules = [STARTUP]
        if self.release:
            found[imports.PACKAGES] = str(self.release.packages)
        if revision := self.revision:
            found |= {imports.WORK_TREE: str(revision.work_tree), imports.CHECKOUT: str(revision.folder)}
            found[imports.INSTALLED] = " ".join(sorted(set(self.installed_files().values())))
            found |= revision.moved_variables(given)
            given |= found
            modules += [Path(entry) for entry in self.path() if imports.within(entry, str(revision.folder))]
        elif self.foreign:
            modules += map(Path, self.path_today())  # the project is not installed there
        for name, front in (("PATH", programs), ("PYTHONPATH", modules)):
            found[name] = os.pathsep.join(filter(None, [*map(str, front), given.get(name)]))
        return found

    def changes(self) -> tuple[object, ...]:
        """What really sets it apart from no environment at all."""
        python = self.interpreter if self.foreign else None
        return (
            python and (os.path.realpath(python.prefix), os.path.realpath(python.executable)),
            self.release.changes(self.path_today()) if self.release else (),
            self.revision.changes() if self.revision else (),
        )


def prepare(
    asked: Mapping[str, list[str]], root: Path, build: str | None, own: Mapping[str, str], *, cache: bool
) -> Environment:
    """Find, install, check out and build what is asked for, unless the cache has it."""
    for kind, values in asked.items():
        if not all(value.strip() for value in values):
            raise OracleError(f"@{kind}= has no value", hint="as in @python=3.12, @pip=packaging==21.3 or @git=main")
        if kind != "pip" and len(values) > 1:
            raise OracleError(f"a side has @{kind}= {len(values)} times", hint="give one side for each")
    found = Environment(root)
    if "python" in asked:
        found = evolve(found, interpreter=find_interpreter(asked["python"][0], root))
    if "pip" in asked:
        found = evolve(
            found, release=install(asked["pip"], found.interpreter or inspect(sys.executable), root, cache=cache)
        )
    if "git" in asked:

        def variables(revision: Revision) -> dict[str, str]:
            return {**own, **evolve(found, revision=revision).variables(own)}

        sites = found.interpreter.sites if found.interpreter else sys.path
        packages = sorted(record.name for site in sites for record in Path(site).glob("*.dist-info"))
        tools = found.python or sys.executable, packages, lasting({**os.environ, **own}, build or "")
        found = evolve(found, revision=check_out(asked["git"][0], root, build, tools, variables, cache=cache))
    return found

"""Says what each side really loaded, and makes a run hollow where an environment changed nothing."""

import filecmp
import os
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from attrs import evolve

from oracle.core.hollow import Hollow
from oracle.engine.extension import Extension
from oracle.environments.environment import Environment
from oracle.environments.imports import LOADED, within
from oracle.environments.interpreters import Interpreter
from oracle.environments.resolve import IMPORTS, Placed
from oracle.environments.revisions import Revision
from oracle.report.words import plural, some
from oracle.runner.launch import Launch


def recording(launch: Placed, record: Path) -> Placed:
    """The launch, made to leave in the folder `record` a link to each file that it loads from its environment."""
    record.mkdir(exist_ok=True)
    return evolve(launch, before=((f"{IMPORTS}:export", ({LOADED: str(record)},)), *launch.before))


def files_used(launch: Placed, record: Path, own: str | None) -> set[str]:
    """The files that the side loaded or named, with its `own`, and the prefix of each Python that it ran."""
    target = str(launch.target)
    golden = launch.root and target.startswith("golden:") and str(launch.root / target.removeprefix("golden:"))
    return {*map(os.readlink, record.iterdir()), *launch.named_files, *(file for file in (own, golden) if file)}


class SameFiles(Extension):
    def launches(self, launches: list[Launch]) -> list[Launch]:
        for index, launch in enumerate(launches):
            if isinstance(launch, Placed):
                launches[index] = recording(launch, self._record(index))
        return launches

    def loaded(self) -> None:
        for index, launch in self._placed():
            place, hello = launch.place, self.run.hellos[index]
            version = hello.version or (place.release.describe() if place.release else None)
            if place.revision:
                version = " at ".join(filter(None, [version, place.revision.commit[:10]]))
            python = place.interpreter.version if place.interpreter else hello.python
            file = hello.file or launch.program
            if version == f"Python {python}":
                version, file = None, place.python
            self.run.hellos[index] = evolve(hello, version=version, file=file, python=python)

    def finish(self) -> None:
        run, last = self.run, len(self.run.launches) - 1
        used = {
            index: files_used(launch, self._record(index), run.hellos[index].file) for index, launch in self._placed()
        }
        for subject, tally in enumerate(run.tallies):
            sides = range(last + 1) if run.options.vote else (subject, last)
            reasons: list[Hollow] = []
            for index, launch in self._placed():
                if index in sides:
                    tally.notes += _account(launch, used[index])
                    reasons += unused(launch, used[index])
            if not run.comparison.standard.same_sides:
                reasons += [reason for other in sides if other != subject for reason in self._alike(subject, other)]
            tally.hollow += reasons[:1]

    def _placed(self) -> list[tuple[int, Placed]]:
        return [(index, launch) for index, launch in enumerate(self.run.launches) if isinstance(launch, Placed)]

    def _record(self, index: int) -> Path:
        return self.run.runner.scratch / f"loaded-{index}"

    def _alike(self, a: int, b: int) -> Iterator[Hollow]:
        run = self.run
        ours, theirs = run.launches[a], run.launches[b]
        if ours.environment == theirs.environment:
            return  # the engine's own check covers these
        yield from self._not_todays(a, b)
        yield from self._not_todays(b, a)
        given = [run.comparison.sides[index] for index in (a, b)]
        settings = [(side.target, side.options, side.env, side.cwd, side.map, side.fresh) for side in given]
        same_code = settings[0] == settings[1] or (
            settings[0][1:] == settings[1][1:] and run.hellos[a].identity == run.hellos[b].identity
        )
        if same_code and _place(ours).changes() == _place(theirs).changes():
            why, hint = _sameness(_place(theirs if isinstance(theirs, Placed) else ours))
            yield Hollow("same-sides", f"{ours.name} and {theirs.name} are the same code: {why}", hint)

    def _not_todays(self, then: int, now: int) -> Iterator[Hollow]:
        """Where the side that stands for the work tree runs the revision's code as well."""
        launch, other, file = self.run.launches[then], self.run.launches[now], self.run.hellos[now].file
        if not isinstance(launch, Placed) or not (revision := launch.place.revision) or other.environment:
            return
        hint = "install the project again, best with pip install -e ."
        if file and within(file, str(revision.folder)):
            yield Hollow("same-sides", f"{other.name} also loaded {revision.describe()}: {file}", hint)
        site = sysconfig.get_path("platlib")
        if self.run.comparison.sides[then].target != other.target or (file and not within(file, site)):
            return
        # An install that is not editable keeps running the code of the day that it was made.
        modules = {link.name: link.readlink() for link in self._record(then).iterdir() if link.is_file()}
        copies = {old: Path(site, *old.parts[-_depth(name, old) :]) for name, old in modules.items()}
        stale = copies and all(_identical(old, copy) for old, copy in copies.items())
        if stale and _changed(revision, _files(revision, {str(old) for old in copies})):
            message = f"{other.name} runs an installed copy that is still {revision.describe()}, not the work tree"
            yield Hollow("same-sides", message, hint)


def _depth(module: str, file: Path) -> int:
    return module.count(".") + 1 + file.name.startswith("__init__.")


def _identical(a: Path, b: Path) -> bool:
    return b.is_file() and filecmp.cmp(a, b, shallow=False)


def _files(revision: Revision, used: set[str]) -> list[str]:
    return [os.path.relpath(file, revision.folder) for file in _under(used, revision.folder) if os.path.isfile(file)]


def _changed(revision: Revision, names: list[str]) -> list[str]:
    return [name for name in names if not _identical(revision.folder / name, revision.work_tree / name)]


def _place(launch: Launch) -> Environment:
    return launch.place if isinstance(launch, Placed) else Environment(Path())


def _sameness(place: Environment) -> tuple[str, str]:
    if place.revision:
        hint = "name the revision from before your change, such as @git=HEAD~1"
        return f"both are {place.revision.describe()}, with no tracked file changed", hint
    if place.release:
        return f"both have {place.release.describe()}", "name another release, as in @pip=NAME==VERSION"
    return f"both run under {place.python}", "name another interpreter"


def _under(used: set[str], folder: Path) -> list[str]:
    return sorted(file for file in used if within(file, str(folder)) and file != str(folder))


def unused(launch: Placed, used: set[str]) -> Iterator[Hollow]:
    """Why a side that used these files did not run what its suffixes name."""
    place = launch.place
    if place.revision and not _under(used, place.revision.folder):
        hint = "it runs something installed; name the project's own module, script or built program"
        yield Hollow("same-sides", f"{launch.name} loaded no file of {place.revision.describe()}", hint)
    if place.revision and (copies := sorted(used.intersection(place.installed_files()))):
        message = f"{launch.name} loaded an installed copy of the project, not {place.revision.describe()}: {copies[0]}"
        yield Hollow(
            "same-sides", message, "install the project with pip install -e ., or put its folder on PYTHONPATH"
        )
    if place.release and not set(_under(used, place.release.folder)) - _interpreters(place.release.programs):
        hint = "name the package that the side imports or runs"
        yield Hollow("same-sides", f"{launch.name} loaded no file of {place.release.describe()}", hint)
    if place.interpreter and not place.release and not _ran(place.interpreter, used):
        hint = "start the command with `python`; a script's #! line may name another interpreter"
        yield Hollow("same-sides", f"{launch.name} never ran {place.interpreter.executable}", hint)


def _ran(interpreter: Interpreter, used: set[str]) -> bool:
    started = os.path.realpath(interpreter.prefix) in map(os.path.realpath, used)
    return started or bool(_under(used, interpreter.programs()))


def _interpreters(folder: Path) -> set[str]:
    return {str(program) for program in folder.glob("python*") if program.is_symlink()}


def _account(launch: Placed, used: set[str]) -> Iterator[str]:
    release, revision = launch.place.release, launch.place.revision
    if release and _under(used, release.packages):
        yield f"{launch.name} loaded {release.describe()} from {release.packages}"
    if revision and (files := _files(revision, used)):
        differing = _changed(revision, files)
        verdict = f"changed since: {some(differing, len(differing), 5)}" if differing else "NONE has changed since"
        yield f"{launch.name} loaded {plural(len(files), 'file')} of {revision.describe()}; {verdict}"

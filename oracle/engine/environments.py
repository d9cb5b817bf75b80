"""Says what each side really loaded, and makes a run hollow where an environment changed nothing."""

import filecmp
import os
from collections.abc import Iterator
from pathlib import Path

from attrs import evolve

from oracle.core.hollow import Hollow
from oracle.engine.extension import Batch, Contribution, Ended, Extension, Running
from oracle.environments.environment import Environment
from oracle.environments.interpreters import Interpreter
from oracle.environments.resolve import Placed
from oracle.environments.revisions import Revision
from oracle.environments.today import IMPORTS
from oracle.report.words import plural, some
from oracle.runner.launch import Hello, Launch
from oracle.worker.environments.imports import LOADED, READ_TODAY, within
from oracle.worker.targets import parse_target


def recording(launch: Placed, record: Path) -> Placed:
    """The launch, made to leave in the folder `record` a link to each file that it loads from its environment."""
    record.mkdir(exist_ok=True)
    return evolve(launch, before=((f"{IMPORTS}:export", ({LOADED: str(record)},)), *launch.before))


def files_used(launch: Placed, record: Path, own: str | None) -> set[str]:
    """The files that the side loaded or named, with its `own`, and the prefix of each Python that it ran."""
    target = parse_target(launch.target)
    golden = launch.root and target.kind == "golden" and str(launch.root / target.argument)
    links = (link for link in record.iterdir() if not link.name.startswith(READ_TODAY))
    return {*map(os.readlink, links), *launch.named_files, *(file for file in (own, golden) if file)}


class SameFiles(Extension):
    """Records the files that each side with an environment loads."""

    _cases_name_files = False
    """True where a case may hold a path into the work tree, so that a side which reads there reads its input."""

    def counted_launch(self, side: int, launch: Launch) -> Launch:
        return recording(launch, self._record(side)) if isinstance(launch, Placed) else launch

    def hello(self, launch: Launch, hello: Hello) -> Hello:
        if not isinstance(launch, Placed):
            return hello
        place = launch.place
        version = hello.version or (place.release.describe() if place.release else None)
        if place.revision:
            version = " at ".join(filter(None, [version, place.revision.commit[:10]]))
        python = place.interpreter.version if place.interpreter else hello.python
        file = hello.file or launch.program
        if version == f"Python {python}":
            version, file = None, place.python
        return evolve(hello, version=version, file=file, python=python)

    def on_start(self, run: Running) -> None:
        self._launches, self._hellos = run.launches, run.hellos

    def on_batch(self, batch: Batch) -> None:
        for _, launch in self._placed():
            if launch.place.revision and not self._cases_name_files:
                folder = bytes(launch.place.revision.work_tree)
                self._cases_name_files = any(folder in each or b"pathlib" in each for each in batch.payloads)

    def finish(self, ended: Ended) -> Contribution:
        subject, last = ended.subject, len(self._launches) - 1
        sides = range(last + 1) if self.options.vote else (subject, last)
        notes: list[str] = []
        reasons: list[Hollow] = []
        for index, launch in self._placed():
            if index in sides:
                used = files_used(launch, self._record(index), self._hellos[index].file)
                notes += _account(launch, used)
                reasons += [*unused(launch, used), *self._read_todays(index, launch)]
        if not self.comparison.criterion.same_sides:
            reasons += [reason for other in sides if other != subject for reason in self._alike(subject, other)]
        return Contribution(notes=notes, hollow=reasons[:1])

    def _placed(self) -> list[tuple[int, Placed]]:
        return [(index, launch) for index, launch in enumerate(self._launches) if isinstance(launch, Placed)]

    def _record(self, index: int) -> Path:
        return self.scratch / f"loaded-{index}"

    def _read_todays(self, index: int, launch: Placed) -> Iterator[Hollow]:
        revision = launch.place.revision
        if revision is None or self._cases_name_files:
            return
        read = sorted(os.readlink(link) for link in self._record(index).glob(f"{READ_TODAY}*"))
        names = [os.path.relpath(file, revision.work_tree) for file in read if revision.moved(file)]
        for name in _changed(revision, [name for name in names if (revision.folder / name).is_file()]):
            message = f"{launch.name} read {name} from the work tree, and it has changed since {revision.describe()}"
            yield Hollow("same-sides", message, "find that file from __file__, the current folder or a variable")

    def _alike(self, a: int, b: int) -> Iterator[Hollow]:
        ours, theirs = self._launches[a], self._launches[b]
        if ours.environment == theirs.environment:
            return  # the engine's own check covers these
        yield from self._not_todays(a, b)
        yield from self._not_todays(b, a)
        given = [self.comparison.sides[index] for index in (a, b)]
        settings = [
            ((side.target, side.serve), side.options, side.env, side.cwd, side.map, side.fresh) for side in given
        ]
        same_code = settings[0] == settings[1] or (
            settings[0][1:] == settings[1][1:] and self._hellos[a].identity == self._hellos[b].identity
        )
        if same_code and _place(ours).changes() == _place(theirs).changes():
            why, hint = _sameness(_place(theirs if isinstance(theirs, Placed) else ours))
            yield Hollow("same-sides", f"{ours.name} and {theirs.name} are the same code: {why}", hint)

    def _not_todays(self, then: int, now: int) -> Iterator[Hollow]:
        """Where the side that stands for the work tree runs the revision's code as well."""
        launch, other, file = self._launches[then], self._launches[now], self._hellos[now].file
        if not isinstance(launch, Placed) or not (revision := launch.place.revision) or other.environment:
            return
        if file and within(file, str(revision.folder)):
            hint = "take the revision's copy off the import path"
            yield Hollow("same-sides", f"{other.name} also loaded {revision.describe()}: {file}", hint)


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
    elif place.revision and launch.driver and not _changed(place.revision, _files(place.revision, used)):
        # The new file may hold the very code that was changed, as after a rename.
        message = (
            f"{launch.driver.name} is not committed, so {launch.name} ran today's copy, and no file that it loaded "
            f"has changed since {place.revision.describe()}"
        )
        yield Hollow("same-sides", message, "let that file only call the code that you changed")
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
    if launch.driver:
        yield f"{launch.driver.name} is not committed, so {launch.name} ran today's copy of it"
    if revision and (files := _files(revision, used)):
        differing = _changed(revision, files)
        changed = f"; changed since: {some(differing, len(differing), 5)}" if differing else ""
        if any(file.endswith(".py") for file in files) or parse_target(launch.target).kind == "golden":
            counted = plural(len(files), "file")
            yield f"{launch.name} loaded {counted} of {revision.describe()}{changed or '; NONE has changed since'}"
        else:  # Only Python tells what it loads.
            named = some(files, len(files), 5)
            yield f"{launch.name} ran {named} of {revision.describe()}, with whatever that loads{changed}"

"""Moves a side's launch into its environment."""

import glob
import os
import re
import shlex
import shutil
from collections.abc import Callable
from pathlib import Path

from attrs import asdict, evolve, frozen

from oracle.environments.environment import Environment, prepare
from oracle.environments.revisions import Revision
from oracle.environments.today import IMPORTS
from oracle.errors import OracleError
from oracle.plan.sides import importable
from oracle.runner.launch import Hook, Launch
from oracle.worker.diff.names import is_test
from oracle.worker.environments.imports import within
from oracle.worker.loading import import_name
from oracle.worker.targets import COMMANDS, parse_target
from oracle.worker.written.events import CLASS_PATH_OPTIONS

_MAPPED = "oracle.worker.wrappers:Mapped"


@frozen(kw_only=True)
class Placed(Launch):
    """A launch with an environment."""

    place: Environment
    program: str | None = None
    """For a command: the program that it runs."""
    named_files: tuple[str, ...] = ()
    """For a command: the program, and the files and folders that its arguments name."""
    driver: Path | None = None
    """The side's own file, where that is not committed, so that today's copy calls the revision's code."""


def in_environment(
    launch: Launch, environment: dict[str, list[str]], *, root: Path, build: str | None, cache: bool = True
) -> Launch:
    """The launch, moved into the interpreter, release or revision that `environment` names."""
    place = prepare(environment, launch.root or root, build, launch.env, cache=cache)
    variables = place.variables(launch.env)
    placed = Placed(**asdict(launch, recurse=False), place=place)
    placed = evolve(placed, environment=place.label, before=((f"{IMPORTS}:export", (variables,)), *launch.before))
    if place.revision:
        home = place.moved(place.root)
        home.mkdir(parents=True, exist_ok=True)
        options = {name: _moved_option(value, place.revision) for name, value in launch.options.items()}
        alias = str(place.revision.folder), str(place.revision.work_tree)
        placed = evolve(placed, root=home, cwd=home, options=options, alias=alias)
    if is_command(launch):
        # Our adapter stays in our own interpreter. Only what it starts is moved.
        # A program that only today's PATH has is looked for too, so that the error can say that the revision lacks it.
        search_path = os.pathsep.join([variables["PATH"], *os.get_exec_path({**os.environ, **launch.env})])
        placed = _as_command(evolve(placed, path=tuple(Environment(place.root).path_today())), search_path)
    else:
        # The dynamic linker reads its variables when the worker starts, before any hook runs.
        linker = {name: value for name, value in variables.items() if name.startswith(("LD_", "DYLD_"))}
        placed = _as_python(evolve(placed, env={**launch.env, **linker}))
    return _with_todays_helpers(placed) if place.revision else placed


def _moved_option(value: object, revision: Revision) -> object:
    if isinstance(value, Path):
        return Path(revision.meant(str(value)))
    if type(value) in (list, tuple):
        return type(value)(_moved_option(item, revision) for item in value)  # type: ignore[attr-defined, call-arg]
    if type(value) is dict:
        return {key: _moved_option(item, revision) for key, item in value.items()}
    return revision.moved_text(value) if type(value) is str else value


def is_command(launch: Launch) -> bool:
    """Whether the side starts a program, which its adapter drives from our own interpreter."""
    return parse_target(launch.target).kind in COMMANDS


def _as_python(launch: Placed) -> Placed:
    place, target = launch.place, str(launch.target)
    home, _, name = target.rpartition(":")
    if (parsed := parse_target(target)).bundled:
        if code := parsed.code:
            if place.interpreter and tuple(map(int, place.interpreter.version.split(".")[:2])) < (3, 11):
                hint = "start its server instead, as in 'serve:python -m uvicorn app:app --port {port}'"
                raise OracleError(f"{parsed.kind}: needs Python 3.11 or later", hint=hint)
            launch = _as_python(evolve(launch, target=code))
            return evolve(launch, target=f"{parsed.kind}:{launch.target}{parsed.argument.removeprefix(code)}")
        if place.revision and parsed.kind != "http":
            target = place.revision.moved_text(target)
    elif file := _file_of(home, place.root, place.path_today()):
        module = _module_name(file) if home.endswith(".py") else home
        if place.release and "." in module and (place.release.packages / module.partition(".")[0]).is_dir():
            target = f"{module}:{name}"  # by its path, it would be today's file whatever the release holds
        elif place.revision and (moved := place.revision.moved(file)):
            if _is_driver(file, moved, place.revision):
                return _through_driver(launch, file, moved)
            if home.endswith(".py"):
                target = f"{moved}:{name}"
                _require(moved, home, place.revision)
            elif not _file_of(home, place.root, [*place.path(), str(moved.parent)]):
                _require_compiled(moved, home, place.revision)
    return _importing(launch, target)


def _is_driver(file: Path, moved: Path, revision: Revision) -> bool:
    """A new module of a package is no driver. It is the code under test, and the revision has no version of it."""
    module = _module_name(file)
    is_outside = is_test(module) or ("." not in module)
    return is_outside and not [*moved.parent.glob(f"{glob.escape(moved.stem)}.*")] and revision.is_uncommitted(file)


def _through_driver(launch: Placed, file: Path, moved: Path) -> Placed:
    module = _module_name(file)
    launch = _importing(launch, f"{module}:{str(launch.target).rpartition(':')[2]}")
    load = f"{IMPORTS}:load_helper", (module, str(file), module.rpartition(".")[0])
    path = str(moved.parents[module.count(".")]), *(launch.path or ())
    return evolve(launch, driver=file, before=(*launch.before, load), path=path)


def _importing(launch: Placed, target: str) -> Placed:
    place = launch.place
    before = (launch.before[0], (f"{IMPORTS}:install", ()), *launch.before[1:])
    own = [str(place.moved(place.root / entry)) for entry in launch.own_path]
    launch = evolve(launch, target=target, python=place.python, path=(*own, *place.path()), before=before)
    return _map_helpers(launch, _by_name) if place.foreign else launch


def _as_command(launch: Placed, search_path: str) -> Placed:
    place = launch.place
    target = parse_target(launch.target)
    kind, command = target.kind, target.argument
    try:
        words = shlex.split(command.rpartition("#")[0] if kind == "mcp" else command)
    except ValueError:
        return launch  # the adapter says what is wrong with it
    files = {}
    for position, word in enumerate(words):
        name = word.partition("=")[2] if word.startswith("-") else word
        # `today` is what the word means without the revision, and `meant` is what the adapter will take it for.
        today, meant = (root / os.path.expanduser(name) for root in (place.root, place.moved(place.root)))
        if position == 0 and os.sep not in word:
            today = meant = Path(shutil.which(word, path=search_path) or os.devnull)
        file = place.moved(today)
        may_be_folder = os.sep in name or (position and words[position - 1] in CLASS_PATH_OPTIONS)
        if not any(map(os.path.exists if may_be_folder else os.path.isfile, (today, file))):
            continue
        if position and place.revision and place.revision.meant(name) == name and os.path.isabs(name):
            file = today
        elif place.revision and file != today:
            _require(file, name, place.revision)
        if place.revision and file != meant:
            command = _respelled(command, name, str(file))
        files[position] = str(file)
    if place.revision:
        command = place.revision.moved_text(command)  # paths inside an argument, as in sh -c '...' or a class path
    return evolve(launch, target=f"{kind}:{command}", program=files.get(0), named_files=tuple(files.values()))


def _respelled(command: str, old: str, new: str) -> str:
    """The command with one path changed. The rest keeps its quotes, which decide what is a placeholder."""
    spellings = "|".join(map(re.escape, [f'"{old}"', f"'{old}'", old.replace(" ", "\\ ")]))
    changed, count = re.subn(rf"(?<![^\s=])(?:{spellings})(?![^\s#])", lambda _: shlex.quote(new), command, count=1)
    if not count:
        raise OracleError(f"cannot move {old} to its revision", hint="write that path as an argument of its own")
    return changed


def _require(file: Path, name: str, revision: Revision) -> None:
    if not file.exists():
        built = "the build did not make it" if revision.build else "if it is built, add --build COMMAND"
        hint = f"today's file cannot stand in, or both sides would run it; name a revision that has it, or, {built}"
        raise OracleError(f"{name} does not exist at {revision.describe()}", hint=hint)


def _require_compiled(file: Path, name: str, revision: Revision) -> None:
    _require(next(file.parent.glob(f"{file.stem}.*so"), file), name, revision)


def _file_of(home: str, root: Path, path: list[str]) -> Path | None:
    """The source file of "a.b" or "a/b.py", found without importing it."""
    if home.endswith(".py"):
        candidates = [root / home]
    else:
        stem = home.replace(".", os.sep)
        candidates = [Path(entry, name) for entry in path for name in (f"{stem}/__init__.py", f"{stem}.py") if stem]
    return next((file for file in candidates if os.path.isfile(file)), None)


def _module_name(file: Path) -> str:
    return ".".join(import_name(str(file.resolve().with_name(file.name)))[1])


def _map_helpers(launch: Placed, change: Callable[[object], object]) -> Placed:
    """Change each function that serves the comparison and is no part of the side."""
    return evolve(
        launch,
        normalize=tuple(map(change, launch.normalize)),
        labels=launch.labels and change(launch.labels),
        wrap=tuple((hook, (change(args[0]),) if hook == _MAPPED else args) for hook, args in launch.wrap),
    )


def _by_name(function: object) -> str:
    if name := importable(function):
        return name
    hint = "define it at the top of a file that this Python can import, and name it as 'file.py:name'"
    raise OracleError(f"cannot send {function!r} to another Python", hint=hint)


def _with_todays_helpers(launch: Placed) -> Placed:
    """Both sides need one and the same normalizer, and the revision may have another, or none."""
    place, loads = launch.place, dict[Path, Hook]()
    assert place.revision
    own = _file_of((parse_target(launch.target).code or "").rpartition(":")[0], place.root, place.path())

    def todays(function: object) -> object:
        home, _, name = function.rpartition(":") if isinstance(function, str) else ("", "", "")
        file = _file_of(home, place.root, place.path_today())
        if file is None or place.moved(file) == file or within(str(file), str(Path(__file__).parents[1])):
            return function
        if file == launch.driver:
            return f"{_module_name(file)}:{name}"
        if place.moved(file) == own:
            return f"{own}:{name}"  # a second copy of the side's module would have other classes
        hook = f"{IMPORTS}:load_helper", (f"_helper_{len(loads)}", str(file), _module_name(file).rpartition(".")[0])
        return f"{loads.setdefault(file, hook)[1][0]}:{name}"

    launch = _map_helpers(launch, todays)
    return evolve(launch, before=(*launch.before, *loads.values()))

"""Which version of a side a machine has: two machines must not answer for one side with different code."""

import json
import os
import shlex
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from attrs import evolve, frozen

from oracle.environments.side_variables import bearing_on
from oracle.runner.launch import Hello, Launch
from oracle.runner.loop import Runner
from oracle.worker.loaded_code import file_digest, joint_digest
from oracle.worker.targets import parse_target

JVM_SIDES = ("java", "javap", "java-sources", "expected-members", "compile-back")
_PROBE = "oracle.worker.loaded_code"
_JVM_FILES = (".class", ".jar", ".java")


@frozen
class Build:
    platform: str
    parts: dict[str, str]
    """The side's version and its Python's, and a digest of each file that it names."""
    modules: dict[str, tuple[str | None, str]]
    """By top-level name of what the side imports: its version where it is an installed release, and a digest."""
    preloaded: list[str]
    """What came with the interpreter, so that there is no telling whether the side imports it."""
    variables: dict[str, str]


def build_of(runner: Runner, launch: Launch, hello: Hello) -> Build:
    before, wrap = ((f"{_PROBE}:begin", ()), *launch.before), (*launch.wrap, (f"{_PROBE}:Probe", ()))
    probe = runner.pool(
        evolve(launch, before=before, wrap=wrap, parse=None, normalize=(), labels=None, mask=None, files=None)
    )
    found = json.loads(probe.call(None).value)
    probe.abort()
    parts = {"its version": str(hello.version), "Python": str(hello.python)}
    parts["its source file"] = (
        file_digest(hello.file) if hello.file and hello.file.endswith((".py", "js", "ts")) else "none"
    )
    root = launch.root or runner.limits.root
    scripts = dict(_command_files(launch, root))
    parts |= {f"the file {name}": file_digest(path) for name, path in scripts.items()}
    parts |= _data_files(launch, root)
    variables = bearing_on(launch, [*found["own"], *scripts.values()], found["modules"])
    return Build(sys.platform, parts, found["modules"], found["preloaded"], variables)


def _command_files(launch: Launch, root: Path) -> Iterator[tuple[str, str]]:
    """The program, and each file that an argument names. A script that a machine lacks would fail on both sides."""
    target = parse_target(launch.target)
    for position, word in enumerate(
        shlex.split(target.argument) if target.kind in ("cmd", "worker", "compile-back") else ()
    ):
        name = word.partition("=")[2] if word.startswith("-") else word
        path = os.path.join(root, os.path.expanduser(name))
        if position == 0 and os.sep not in word:
            path = shutil.which(word, path=launch.env.get("PATH")) or ""
        yield name, path if os.path.isfile(path) else ""


def _data_files(launch: Launch, root: Path) -> Iterator[tuple[str, str]]:
    """A stale jar would answer for the new one."""
    target = parse_target(launch.target)
    for name in _paths(target.kind, target.argument, launch) if target.kind in (*JVM_SIDES, "sql") else ():
        place = root / os.path.expanduser(name)
        found = place.parent.glob("*.jar") if place.name == "*" else place.rglob("*") if place.is_dir() else [place]
        files = [file for file in found if file.is_file() and (file == place or file.suffix in _JVM_FILES)]
        yield f"the path {name}", joint_digest(files) if files else "missing"


def _paths(kind: str, argument: str, launch: Launch) -> Iterator[str]:
    """The class paths, sources and other files of a bundled side. A JDK is known by its version."""
    given = [value for key, value in launch.options.items() if key in ("classpath", "sources", "pinned", "init")]
    words = shlex.split(argument) if kind == "compile-back" else argument.split(",")
    for word in words:
        if word.startswith("classpath=") or (kind in ("java-sources", "expected-members") and "=" not in word):
            given.append(word.removeprefix("classpath="))
    for value in given:
        for entry in value if isinstance(value, list | tuple) else [value]:
            yield from filter(None, str(entry or "").split(os.pathsep))


def difference(ours: Build, theirs: Build) -> str | None:
    return next(_differences(ours, theirs), None)


def _differences(ours: Build, theirs: Build) -> Iterator[str]:
    for part, here in ours.parts.items():
        if (there := theirs.parts.get(part, "missing")) != here:
            yield f"{part} is {there} there and {here} here"
    for name in sorted(ours.modules.keys() & theirs.modules.keys()):
        versions, digests = zip(ours.modules[name], theirs.modules[name], strict=True)
        # A checkout bears the version of the last release, whatever has changed in it since.
        marks = versions if all(versions) else digests
        if marks[0] != marks[1]:
            yield f"the module {name} is {marks[1]} there and {marks[0]} here"
    for name, _ in sorted(ours.variables.items() ^ theirs.variables.items()):
        yield f"the variable {name} is not as it is here; set it alike, or give it in the side's env"
    # An optional accelerator changes which code runs. On another platform, one package imports other modules anyway.
    if ours.platform == theirs.platform:
        for name in sorted(ours.modules.keys() - {*theirs.modules, *theirs.preloaded}):
            yield f"the module {name} is not imported there"
        for name in sorted(theirs.modules.keys() - {*ours.modules, *ours.preloaded}):
            yield f"the module {name} is imported only there"

"""Which version of a side a machine has: two machines must not answer for one side with different code."""

import json
import os
import shlex
import shutil
from collections.abc import Iterator

from attrs import evolve

from oracle.cluster.probe import file_digest
from oracle.runner.launch import Hello, Launch
from oracle.runner.loop import Runner

Build = dict[str, str]
"""By part of a side: its version, or a digest of it."""

_PROBE = "oracle.cluster.probe"
_COMMANDS = ("cmd", "worker")


def build_of(runner: Runner, launch: Launch, hello: Hello) -> Build:
    before, wrap = ((f"{_PROBE}:begin", ()), *launch.before), (*launch.wrap, (f"{_PROBE}:Probe", ()))
    probe = runner.pool(evolve(launch, before=before, wrap=wrap))
    modules: Build = json.loads(probe.ready().version or "{}")
    probe.abort()
    own = {"its version": str(hello.version), "Python": str(hello.python)}
    if hello.file and hello.file.endswith(".py"):
        own[os.path.basename(hello.file)] = file_digest(hello.file)
    return own | dict(_command_files(launch, runner)) | modules


def _command_files(launch: Launch, runner: Runner) -> Iterator[tuple[str, str]]:
    """The program, and each file that an argument names. A script that a machine lacks would fail on both sides."""
    scheme, _, command = str(launch.target).partition(":")
    for position, word in enumerate(shlex.split(command) if scheme in _COMMANDS else ()):
        name = word.partition("=")[2] if word.startswith("-") else word
        path = os.path.join(launch.root or runner.limits.root, os.path.expanduser(name))
        if position == 0 and os.sep not in word:
            path = shutil.which(word, path=launch.env.get("PATH")) or ""
        yield f"the file {name}", file_digest(path) if os.path.isfile(path) else "missing"


def difference(ours: Build, theirs: Build) -> str | None:
    """Only parts that both have count, since one package loads other modules on another platform."""
    differing = (part for part in ours if theirs.get(part, ours[part]) != ours[part])
    return next((f"{part} is {theirs[part]} there and {ours[part]} here" for part in differing), None)

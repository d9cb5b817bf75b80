"""What a worker needs to know to start."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from attrs import Factory, field, frozen

from oracle.runner.masking import Mask
from oracle.values.freeze import MAX_ITEMS
from oracle.values.node import MAX_DEPTH
from oracle.worker.protocol import Hook as Hook
from oracle.worker.protocol import Settings

UNPACKED: Hook = ("oracle.worker.wrappers:Unpacked", ())


class Inherited(str):
    """A side's string that is loaded in a fork, so that the side sees what a test has patched."""

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)


@frozen(kw_only=True)
class Launch:
    """One side as the runner starts it. A string `target` gets a fresh interpreter, and any other is forked."""

    target: object
    args: tuple[object, ...] = ()
    options: Mapping[str, object] = Factory(dict)
    name: str = "the side"

    python: str | None = None
    """Another interpreter. It does not inherit this one's import path."""
    path: tuple[str, ...] | None = None
    """The front of the import path. By default the root, this interpreter's own, and then the source folders."""
    root: Path | None = None
    """Where the side's relative paths start, if not at the run's root."""
    env: Mapping[str, str] = Factory(dict)
    cwd: Path | None = None
    hash_seed: int | None = None
    environment: str = ""
    """Which other interpreter, release or revision this is. Empty for the one that oracle runs in."""
    alias: tuple[str, str] | None = None
    """The folder of the revision's copy, and the work tree that it stands for in the side's answers."""
    own_packages: tuple[str, ...] = ()
    """The project's packages that are also installed. They count as its own code wherever they are imported from."""
    fresh: bool = False
    """A new process for every case."""
    own_import: bool = False
    """Each worker is a new interpreter that imports the side itself, and never a fork of a host."""

    before: tuple[Hook, ...] = ()
    """Called before the side is imported."""
    wrap: tuple[Hook, ...] = ()
    """`Wrapper` classes, innermost first. Each is called with the adapter so far and its arguments."""
    parse: str | None = None
    normalize: tuple[object, ...] = ()
    labels: object = None
    messages: bool = False
    """The message of an error that ends an iterator is part of its value."""
    public: bool = False
    """Objects are frozen by what a caller can see."""
    files: Mapping[str, Any] | None = None
    """How to watch the files that the side writes, as `Watch` takes it. None where they are not compared."""
    mask: Mask | None = field(default=None, eq=False, repr=False)
    """Takes secrets out of its answers and of what it prints."""

    @property
    def forked(self) -> bool:
        return isinstance(self.target, Inherited) or not isinstance(self.target, str)

    @property
    def own_path(self) -> list[str]:
        """The folders of a PYTHONPATH in the side's `env`. They name the code that it is meant to run."""
        return [entry for entry in self.env.get("PYTHONPATH", "").split(os.pathsep) if entry]


@frozen(kw_only=True)
class Limits:
    """How one run treats all its workers."""

    root: Path
    seed: int = 0
    jobs: int = 1
    timeout: float = 10.0
    start_timeout: float = 120.0
    max_memory: int = 4 << 30
    max_output: int = 256 << 20
    max_capture: int = 16 << 10
    max_depth: int = MAX_DEPTH
    max_items: int = MAX_ITEMS
    in_process: bool = False
    cache: bool = True
    repeat_requests: bool = False
    unsupported: tuple[str, ...] = ()


@frozen(kw_only=True)
class Hello:
    """What a worker says of the side that it loaded."""

    name: str | None
    version: str | None
    file: str | None
    python: str | None
    identity: str
    max_workers: int | None
    batched: bool
    in_turn: bool
    notes: tuple[str, ...]
    repeatable: bool
    shrinkable: bool
    takes_class_files: bool
    reproduces: bool = False
    """It can give a shell line for an input."""
    case_check: tuple[Any, ...] | None = ()
    """How it takes a case apart, for `oracle.inputs.intake`. None where it never runs the side."""
    argument_keys: tuple[str, ...] = ()
    """The keys of a case that become a command's arguments, unless the user allows any arguments."""


def worker_settings(launch: Launch, limits: Limits, scratch: Path, watchers: Sequence[Hook] = ()) -> Settings:
    """The launch as plain data, which is all that a worker without attrs can read."""
    claimed = [("oracle.worker.identity:count_as_own", (launch.own_packages,))] if launch.own_packages else []
    return Settings(
        context={
            "root": str(launch.root or limits.root),
            "scratch": str(scratch),
            "side": launch.name,
            "seed": limits.seed,
            "timeout": limits.timeout,
            "jobs": limits.jobs,
            "max_output": limits.max_output,
            "cache": limits.cache,
            "repeat_requests": limits.repeat_requests,
            "unsupported": limits.unsupported,
        },
        target=launch.target,
        args=launch.args,
        options=dict(launch.options),
        before=(*claimed, *launch.before),
        wrap=launch.wrap,
        watchers=watchers,
        parse=launch.parse,
        normalize=launch.normalize,
        labels=launch.labels,
        messages=launch.messages,
        public=launch.public,
        files=launch.files,
        max_output=limits.max_output,
        max_depth=limits.max_depth,
        max_items=limits.max_items,
    )

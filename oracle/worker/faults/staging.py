"""Faults that lie around an input, not in it. A worker sets each up for one case, in the scratch folder."""

from __future__ import annotations

import fcntl
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from oracle.adapter import Adapter, Failed, Unsupported, context
from oracle.worker.copies import InputFile, input_folder, without_folder
from oracle.worker.faults import deletion, tools
from oracle.worker.faults.archive import read_archive
from oracle.worker.wrappers import Wrapper, run_one

Scene = tuple[object, str]
"""What the side is given, and the folder to leave out of any path in its output."""

_CLIMB = "../" * 64


class Staged:
    """The case as it is sent, shown and stored."""

    def __init__(self, fault: str, input: object, **details: object) -> None:
        self.fault = fault
        self.input = input
        vars(self).update(details)


class Staging(Wrapper):
    """Sets up a `Staged` case's fault, and runs the side while it lasts."""

    def __init__(self, inner: Adapter) -> None:
        super().__init__(inner)
        assert context.scratch
        self._home = Path(context.scratch)  # a law may give the side another scratch folder later

    def run(self, input: object, /) -> object:
        if not isinstance(input, Staged):
            return run_one(self.inner, input)
        if not self.calls_side:  # so nothing would meet the fault
            return run_one(self.inner, input.input)
        with ExitStack() as stack:
            scene = _SCENES.get(input.fault.partition("=")[0], _on_disk)
            argument, folder = stack.enter_context(scene(self._home, **vars(input)))
            output = run_one(self.inner, argument)

            def tidy(value: object) -> object:
                return without_folder(folder + os.sep, value, {}) if folder else value

            # A coroutine or generator has done nothing yet, so the fault must last until it has.
            if hasattr(output, "__await__"):
                return _awaited(output, stack.pop_all(), tidy)
            if hasattr(output, "__anext__"):
                return _streamed(output, stack.pop_all(), tidy)
            if type(output).__name__ in ("generator", "map", "filter"):
                return _iterated(output, stack.pop_all(), tidy)
            return tidy(output)

    def reproduction(self, input: object, /) -> str | None:
        return None if isinstance(input, Staged) else self.inner.reproduction(input)


async def _awaited(output: Any, scene: ExitStack, tidy: Callable[[object], object]) -> Any:
    with scene:
        return tidy(await output)


async def _streamed(output: Any, scene: ExitStack, tidy: Callable[[object], object]) -> Any:
    with scene:
        return iter([tidy(item) async for item in output])


def _iterated(output: Any, scene: ExitStack, tidy: Callable[[object], object]) -> Iterator[Any]:
    with scene:
        yield from map(tidy, output)


@contextmanager
def _on_disk(home: Path, fault: str, input: InputFile, neighbours: dict[str, bytes] | None = None) -> Iterator[Scene]:
    folder = input_folder()
    path = input.write(folder)
    for name, content in (neighbours or {}).items():
        (path.parent / Path(name).name).write_bytes(content)
    with ExitStack() as stack:
        if fault == "missing":
            path.unlink()
        elif fault == "unreadable":
            path.chmod(0)
            if os.access(path, os.R_OK):
                raise Unsupported(
                    "unreadable cannot be staged: this user may read any file; run as one who is not root"
                )
        elif fault == "deleted":
            stack.enter_context(deletion.when_opened(path))
        context.in_place = True
        stack.callback(setattr, context, "in_place", False)
        yield path, folder


@contextmanager
def _traversal(home: Path, fault: str, input: Any, entry: str) -> Iterator[Scene]:
    """The entry climbs to the root and comes down into the scratch folder, wherever the side unpacks it."""
    is_file = isinstance(input, InputFile)
    data = input.content if is_file else input
    # Every side must get the same bytes, so they share the target, and take turns.
    shared = home.parent / f"outside-{zlib.crc32(data):08x}"
    shared.mkdir(exist_ok=True)
    target = shared / f"escaped{Path(entry).suffix}"
    archive = read_archive(data)
    data = archive.write([*archive.entries, (_CLIMB + str(target).lstrip("/"), dict(archive.entries)[entry])])
    with open(shared / "turn", "w") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        target.unlink(missing_ok=True)
        try:
            yield InputFile(input.name, data) if is_file else type(input)(data), str(shared).lstrip("/")
        finally:
            if target.exists():
                raise Failed("it unpacked a ../ entry outside its own folder", kind="PathTraversal")


@contextmanager
def _tool(home: Path, fault: str, input: object) -> Iterator[Scene]:
    with tools.broken(home, *fault.split("=")):
        yield input, ""


_SCENES: dict[str, Any] = {"traversal": _traversal, "tool-hangs": _tool, "tool-crashes": _tool}

"""A file as an input. Each side gets a copy of its own, so none can spoil the corpus or what the other side reads."""

from __future__ import annotations

import copy
import os
import shutil
import tempfile
from pathlib import Path, PurePath
from typing import Any

from oracle.adapter import context
from oracle.worker.wrappers import Wrapper, run_one
from oracle.worker.written.journal import describe_all
from oracle.worker.written.watch import watching

BESIDE_INPUT = "<input folder>"
"""How the name of a file begins that a side wrote beside its input file."""


class InputFile:
    """The case as it is sent, shown and stored. With its content inside, it replays without the corpus."""

    def __init__(self, name: str, content: bytes | None) -> None:
        self.name = name
        self.content = content

    def write(self, folder: str) -> Path:
        """Make it the only file in a folder."""
        shutil.rmtree(folder, ignore_errors=True)
        os.makedirs(folder, 0o700, exist_ok=True)
        # An archive may name its entries "../x" or "/x".
        parts = [part for part in self.name.split("/") if part not in ("", ".", "..")]
        path = Path(folder, *parts or ["input"])
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.content or b"")
        return path


def input_folder() -> str:
    """Its name is the same in every worker, since error messages quote it."""
    return os.path.join(context.scratch or tempfile.mkdtemp(), "oracle-input")


class OwnCopy(Wrapper):
    """Gives a side an `InputFile` as the path of a real file."""

    def run(self, input: object, /) -> Any:
        if not isinstance(input, InputFile):
            return run_one(self.inner, input)
        # The last case's file is removed only now, since its output may have been a generator that read from it.
        folder = input_folder()
        path = input.write(folder)
        try:
            return without_folder(folder + os.sep, run_one(self.inner, path), {})
        finally:
            # A change to the file is a change to the argument, and is compared as one.
            input.content = path.read_bytes() if path.is_file() else None
            if watching() and (beside := _written_beside(path, folder)):
                context.observe("files", beside)

    def reproduction(self, input: object, /) -> str | None:
        return self.inner.reproduction(input.write(input_folder()) if isinstance(input, InputFile) else input)


def _written_beside(path: Path, folder: str) -> dict[str, Any]:
    files = describe_all(folder, but=str(path))
    names = sorted(name for name in files if not str(path).startswith(name.rstrip(os.sep) + os.sep))
    return {BESIDE_INPUT + name.removeprefix(folder): files[name] for name in names}


def without_folder(folder: str, value: Any, seen: dict[int, Any], depth: int = 0) -> Any:
    """`value` with paths made relative to `folder`, which differs between the sides through no fault of theirs."""
    kind = type(value)
    if kind is str:
        return value.replace(folder, "")
    if kind is bytes:
        return value.replace(os.fsencode(folder), b"")
    if isinstance(value, PurePath):
        return kind(f"{value}{os.sep}".replace(folder, ""))
    if id(value) in seen or depth > 100:
        return seen.get(id(value), value)
    seen[id(value)] = value

    def inner(item: object) -> Any:
        return without_folder(folder, item, seen, depth + 1)

    result = value
    if kind.__name__ in ("generator", "map", "filter"):
        result = map(lambda item: without_folder(folder, item, {}), value)  # noqa: C417
    elif isinstance(value, dict):
        pairs = [(inner(key), inner(item)) for key, item in value.items()]
        if any(new[0] is not old[0] or new[1] is not old[1] for new, old in zip(pairs, value.items())):
            result = copy.copy(value)
            result.clear()
            for key, item in pairs:
                result[key] = item
    elif kind in (list, tuple, set, frozenset) or (isinstance(value, tuple) and hasattr(kind, "_make")):
        items = list(map(inner, value))
        if any(new is not old for new, old in zip(items, value)):
            result = getattr(kind, "_make", kind)(items)
    elif not callable(value) and type(state := getattr(value, "__dict__", None)) is dict and kind is not type(os):
        changed = inner(state)
        if changed is not state:
            result = copy.copy(value)
            vars(result).update(changed)
    seen[id(value)] = result
    return result

"""The test files that must have run, and which of them a test case belongs to."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from glob import glob
from pathlib import Path

from oracle.errors import OracleError
from oracle.tools.gate.results import Test

Name = tuple[str, ...]


def is_glob(text: str) -> bool:
    """Whether the text holds a wildcard, and is not the name of a file."""
    return not os.path.exists(text) and any(character in text for character in "*?[")


def read_manifest(source: str) -> list[str]:
    """The files that a manifest lists, or that a glob finds. A glob that finds none stays, as a file that never ran."""
    try:
        lines = [source] if is_glob(source) else Path(source).read_text("utf-8-sig").split("\n")
    except (OSError, UnicodeDecodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        hint = "give a text file with a test file's path on each line, or a quoted glob"
        raise OracleError(f"cannot read the manifest {source}: {cause}", hint=hint) from None
    entries = [entry for line in lines if (entry := line.strip()) and not entry.startswith("#")]
    if not entries:
        raise OracleError(f"the manifest {source} lists no test files", hint="put a path or a glob on each line")
    return [path for entry in entries for path in (is_glob(entry) and sorted(glob(entry, recursive=True))) or [entry]]


def not_run(files: Iterable[str], tests: Iterable[Test]) -> list[str]:
    """The files in which no test ran."""
    index = _Index(files)
    ran = set()
    for places in {test.places for test in tests if test.ran}:
        ran.add(next(filter(None, map(index.find, places)), None))
    return [file for file in index.files if file not in ran]


class _Index:
    """Finds a file by a runner's name for it.

    Runners name a file by a path or a dotted name, from a root of their own, with or without its extension and the
    classes in it. So names are split into parts, and match where one is the end of the other.
    """

    def __init__(self, files: Iterable[str]) -> None:
        self.files = list(dict.fromkeys(map(_relative, files)))
        self._whole: dict[Name, set[str]] = defaultdict(set)
        self._ends: dict[Name, set[str]] = defaultdict(set)
        for file in self.files:
            for name in (_parts(file), _parts(os.path.splitext(file)[0])):
                self._whole[name].add(file)
                for start in range(len(name)):
                    self._ends[name[start:]].add(file)

    def find(self, place: str) -> str | None:
        """The one file that `place` names. A name that fits several shows nothing about any of them."""
        name = _parts(_relative(place))
        while name:
            if found := self._whole.get(name) or self._ends.get(name) or self._shorter(name):
                return next(iter(found)) if len(found) == 1 else None
            # Only a class may follow a file's name. Dropping more would credit a.py with the tests of a/b.py.
            if not (name[-1][0].isupper() or name[-1].isdigit()):
                break
            name = name[:-1]
        return None

    def _shorter(self, name: Name) -> set[str]:
        """The files that the manifest names by only the end of `name`, unless `name` is plainly another file."""
        for start in range(1, len(name)):
            if files := self._whole.get(name[start:]):
                return {file for file in files if not _are_two(file, os.path.join(*name[:start], file))}
        return set()


def _are_two(first: str, second: str) -> bool:
    return os.path.exists(first) and os.path.exists(second) and not os.path.samefile(first, second)


def _relative(path: str) -> str:
    path = path.replace("\\", "/").removeprefix("res://")
    return os.path.normpath(path).removeprefix(os.getcwd() + os.sep)


def _parts(name: str) -> Name:
    return tuple(re.findall(r"[^/.$:]+", name))

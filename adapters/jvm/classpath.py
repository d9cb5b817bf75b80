"""Class files by name, from jars and folders.

A manifest's Class-Path is followed, and the JDK's own classes are not searched.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from oracle import OracleError, Unavailable, context

if TYPE_CHECKING:
    from zipfile import ZipFile

Entries = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


def paths_of(entries: Entries) -> list[Path]:
    """The parts of a class path, given as a list or as Java spells it. `DIR/*` is every jar in DIR."""
    parts = os.fspath(entries).split(os.pathsep) if isinstance(entries, str | os.PathLike) else entries
    paths: list[Path] = []
    for part in filter(None, parts):
        path = Path(context.root, Path(part).expanduser()).absolute()
        wanted = path.parent if path.name == "*" else path
        if not wanted.exists():
            raise Unavailable(f"{wanted} does not exist; build it first, or correct the path")
        paths += sorted([*wanted.glob("*.jar"), *wanted.glob("*.JAR")]) if path.name == "*" else [path]
    if not paths:
        raise OracleError(f"the path {entries!r} names nothing", hint="name a jar or a folder")
    return paths


def _manifest_class_path(jar: ZipFile, folder: Path) -> list[Path]:
    """What Java searches right after this jar. It passes over entries that do not exist."""
    entry = jar.NameToInfo.get("META-INF/MANIFEST.MF")
    # A line that starts with a space continues the one before it, and a blank line ends the main section.
    text = re.sub(rb"\r\n?", b"\n", jar.read(entry) if entry else b"").replace(b"\n ", b"").partition(b"\n\n")[0]
    found = re.search(r"^Class-Path: (.*)", text.decode(errors="replace"), re.IGNORECASE | re.MULTILINE)
    paths = (folder / unquote(url.removeprefix("file:")) for url in (found[1].split() if found else ()))
    return [path for path in paths if path.exists()]


class SearchPath:
    """Finds a file in the first archive or folder that has it. Unlike javap's own search, it never tries the JDK."""

    def __init__(self, entries: Entries) -> None:
        from zipfile import BadZipFile, ZipFile

        self.paths = paths_of(entries)
        self._places: list[Path | ZipFile] = []
        waiting, seen = list(self.paths), set()
        while waiting:
            path = waiting.pop(0)
            if path.resolve() in seen:
                continue
            seen.add(path.resolve())
            try:
                self._places.append(place := path if path.is_dir() else ZipFile(path))
                if isinstance(place, ZipFile):
                    waiting[:0] = _manifest_class_path(place, path.parent)
            except (BadZipFile, OSError) as error:
                self.close()
                raise OracleError(f"cannot read {path}: {error}", hint="name a jar, a zip or a folder") from None

    def read(self, name: str) -> bytes | None:
        if name.startswith("/") or ".." in name.split("/"):
            return None
        for place in self._places:
            if isinstance(place, Path):
                if os.path.isfile(place / name):
                    return (place / name).read_bytes()
            elif entry := place.NameToInfo.get(name):
                return place.read(entry)
        return None

    def starting_with(self, prefix: str) -> list[str]:
        """The files whose paths start with `prefix`, in its own folder."""
        folder, slash, stem = prefix.rpartition("/")
        found: list[str] = []
        for place in self._places:
            if not isinstance(place, Path):
                found += (name for name in place.NameToInfo if name.startswith(prefix))
            elif (place / folder).is_dir():
                found += (folder + slash + name for name in os.listdir(place / folder) if name.startswith(stem))
        return [name for name in found if "/" not in name[len(prefix) :]]

    def close(self) -> None:
        for place in self._places:
            if not isinstance(place, Path):
                place.close()

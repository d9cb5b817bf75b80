"""A folder of goldens. It may hold other files too, and those are never changed."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import count
from pathlib import Path

from oracle.errors import OracleError
from oracle.worker.golden.format import MARK, Golden, Newer, decode

SUFFIX = ".golden.json"
Stamp = tuple[int, ...]

_PLAIN = re.compile(r"(?!(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|\Z))[a-z0-9_][a-z0-9_.-]{0,99}")
_UNSAFE = re.compile(r"[^A-Za-z0-9_-]+")
_HEAD = 400
_CHUNK = 1 << 16


@lru_cache(1)
def file_name(case: str) -> str:
    """A name that no other id has, on any disk. A lower-case id of plain characters is kept as it is."""
    if _PLAIN.fullmatch(case):
        return case + SUFFIX
    readable = _UNSAFE.sub("_", case).strip("_-")[-90:]
    return f"{readable or 'case'}~{hashlib.sha256(case.encode(errors='surrogatepass')).hexdigest()[:12]}{SUFFIX}"


def picture_name(name: str, number: int) -> str:
    """The file name of a golden's picture."""
    return f"{name.removesuffix('.json')}.{number}.png"


class Folder:
    """Reads the goldens in one folder."""

    def __init__(self, path: Path) -> None:
        if path.exists() and not path.is_dir():
            raise OracleError(f"{path} is not a folder", hint="goldens are kept in a folder, one file for each case")
        self.path = path
        self._prefix = os.path.join(path, "")

    def text(self, name: str) -> bytes | None:
        try:
            # A file object would double the calls to the system, which are much of what a small golden costs.
            descriptor = os.open(self._prefix + name, os.O_RDONLY)
            try:
                chunks = []
                while chunk := os.read(descriptor, _CHUNK):
                    chunks.append(chunk)
                return b"".join(chunks)
            finally:
                os.close(descriptor)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise OracleError(f"cannot read {self.path / name}: {error.strerror}", hint="move it away") from None

    def stamp(self, name: str) -> Stamp:
        """The file's size, and what else changes if it does. Empty where there is no file."""
        try:
            status = os.stat(self._prefix + name)
        except OSError:
            return ()
        return status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns

    def read(self, case: str) -> Golden | None:
        """The case's golden. A file there that is damaged, newer or not a golden is an error."""
        name = file_name(case)
        text = self.text(name)
        return None if text is None else self._decoded(name, text, pictures=True)

    def recorder(self, name: str) -> str | None:
        """The comparison or test that recorded this file: "" where it does not say, None where there is no file."""
        if (text := self.text(name)) is None:
            return None
        golden = self._decoded(name, text, pictures=False)
        return str(golden.get("comparison") or golden.get("test", ""))

    def others(self, claimed: Collection[str]) -> Iterator[Golden]:
        """The goldens, without their pictures, that do not have one of these file names."""
        for name in sorted(os.listdir(self.path)) if self.path.is_dir() else ():
            if name.endswith(SUFFIX) and name not in claimed and self.is_ours(name):
                golden = self._decoded(name, self.text(name) or b"", pictures=False)
                if file_name(golden["case"]) == name:  # under another name, it is somebody's own copy
                    yield golden

    def is_ours(self, name: str) -> bool:
        try:
            with (self.path / name).open("rb") as file:
                return MARK.encode() in file.read(_HEAD)
        except OSError:
            return False

    def pictures(self, name: str, *, start: int = 1) -> Iterator[str]:
        """The names of the pictures that we wrote for a golden."""
        for number in count(start):
            if not self.is_ours(picture_name(name, number)):
                return
            yield picture_name(name, number)

    def _decoded(self, name: str, text: bytes, *, pictures: bool) -> Golden:
        def picture(number: int) -> bytes:
            if (png := self.text(picture_name(name, number))) is None:
                raise ValueError(f"its picture {picture_name(name, number)} is gone")
            return png

        try:
            return decode(text, picture if pictures else None)
        except Newer as error:
            raise OracleError(f"cannot read {self.path / name}: {error}", hint="upgrade oracle") from None
        except ValueError as error:
            problem = f"is damaged: {error}" if MARK.encode() in text else "is not a golden"
            hint = "restore it, or move it away and record it again; it is never overwritten"
            raise OracleError(f"{self.path / name} {problem}", hint=hint) from None

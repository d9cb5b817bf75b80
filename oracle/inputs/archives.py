"""The files of a zip or tar archive, read in place."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from oracle.errors import OracleError
from oracle.inputs.listing import LITTER, Entry
from oracle.inputs.recognize import HEAD, refuse_pointer

if TYPE_CHECKING:
    from tarfile import TarFile, TarInfo
    from zipfile import ZipFile, ZipInfo

_ZIP = (".zip", ".jar", ".war", ".ear", ".aar", ".whl")
_TAR = (".tar", ".tgz", ".tar.gz", ".tbz2", ".tar.bz2", ".txz", ".tar.xz")


def is_archive(path: Path) -> bool:
    """Whether the file's name is that of a zip or tar archive."""
    return path.name.lower().endswith(_ZIP + _TAR)


def members(path: Path, limit: int) -> list[Entry]:
    """The files in an archive that expands to at most `limit` bytes. It stays open for as long as they are kept."""
    with _reading(str(path)):
        with path.open("rb") as file:
            refuse_pointer(f"the archive {path}", file.read(HEAD))
        entries = _zip_members(path, limit) if path.name.lower().endswith(_ZIP) else _tar_members(path, limit)
    return [entry for entry in entries if LITTER.isdisjoint(entry.id.split("/"))]


def members_of_many(limit: int) -> Callable[[Path], list[Entry]]:
    """`members`, with only a few archives open at a time: there may be more than a process has file descriptors."""
    opened = lru_cache(maxsize=8)(partial(members, limit=limit))

    def read(path: Path, place: int) -> bytes:
        return opened(path)[place].read()

    return lambda path: [Entry(e.id, e.size, partial(read, path, place)) for place, e in enumerate(opened(path))]


@contextmanager
def _reading(what: str) -> Iterator[None]:
    try:
        yield
    except OracleError:
        raise
    # Damage surfaces as a dozen unrelated classes, from zipfile, tarfile and each decompressor.
    except Exception as error:
        cause = str(error).partition("\n")[0].rstrip(":") or type(error).__name__
        hint = "it may be damaged, cut short or encrypted; fetch it again, or unpack it and name the folder"
        raise OracleError(f"cannot read the archive {what}: {cause}", hint=hint) from None


def _check_expansion(path: Path, size: int, limit: int) -> None:
    if size > limit:
        raise OracleError(
            f"the archive {path} expands to {size:,} bytes or more, past the limit of {limit:,}",
            hint="if you trust it, raise --max-archive",
        )


def _zip_members(path: Path, limit: int) -> list[Entry]:
    from zipfile import ZipFile

    archive = ZipFile(path)
    files = sorted((info for info in archive.infolist() if not info.is_dir()), key=lambda info: info.filename)
    _check_expansion(path, sum(info.file_size for info in files), limit)
    return [Entry(info.filename, info.file_size, partial(_read_zip, archive, info)) for info in files]


def _read_zip(archive: ZipFile, info: ZipInfo) -> bytes:
    from oracle.worker.zip_entries import read_entry

    with _reading(f"{archive.filename} at {info.filename}"):
        return read_entry(archive, info)


def _tar_members(path: Path, limit: int) -> list[Entry]:
    import tarfile

    archive = tarfile.open(path)  # noqa: SIM115
    stream = archive.fileobj
    assert stream is not None
    weakref.finalize(archive, stream.close)
    files, total = [], 0
    for info in archive:
        total += info.size + tarfile.BLOCKSIZE
        _check_expansion(path, total, limit)
        files.append(info)
    # tarfile takes a damaged or missing header for the end, and the files after it would be left out in silence.
    stream.seek(archive.offset)
    end = stream.read(1 << 20)
    if not end or end.strip(b"\0"):
        raise tarfile.ReadError(f"no valid header after {len(files):,} entries")
    # The archive's own order is kept, since a compressed stream can only go back by starting again.
    return [
        Entry(info.name.removeprefix("./"), size, partial(_read_tar, archive, info))
        for info in files
        if (size := _tar_size(archive, info)) is not None
    ]


def _tar_size(archive: TarFile, info: TarInfo) -> int | None:
    """The size of a file, or of the one in the archive that a link leads to. None for anything else."""
    if info.isfile():
        return info.size
    try:
        member = archive.extractfile(info)
    except (KeyError, RecursionError):
        return None
    return None if member is None else member.seek(0, 2)


def _read_tar(archive: TarFile, info: TarInfo) -> bytes:
    with _reading(f"{archive.name!s} at {info.name}"):
        member = archive.extractfile(info)
        assert member is not None
        return member.read()

"""Reads a zip or tar from memory, and writes it again with other entries. Workers import this."""

from __future__ import annotations

import io
import struct
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

Entries = Sequence[tuple[str, bytes]]

_COMPRESSORS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\xfd7zXZ\0": "lzma"}
_LOCAL_SIZE = 22  # where a zip entry's own header declares its uncompressed size


class Inapplicable(Exception):
    """A fault cannot be made from this input."""


class Archive:
    """`form` is "zip", "tar", or the module that compressed a tar. A folder's name ends with a slash."""

    def __init__(self, form: str, entries: Entries) -> None:
        self.form = form
        self.entries = entries

    def write(self, entries: Entries, *, last_declares: int | None = None) -> bytes:
        """The same bytes for the same entries, on any day. The last one may lie about its size."""
        if self.form == "zip":
            return _zip(entries, last_declares)
        data = _tar(entries, last_declares)
        if self.form == "tar":
            return data
        options = {"mtime": 0} if self.form == "gzip" else {}
        return bytes(import_module(self.form).compress(data, **options))


def archive_form(data: object) -> str | None:
    """The form of an archive by its first bytes: zip, tar or a compression. None for anything else."""
    if not isinstance(data, (bytes, bytearray)):
        return None
    if data.startswith((b"PK\3\4", b"PK\5\6")):
        return "zip"
    if data[257:262] == b"ustar":
        return "tar"
    return next((name for magic, name in _COMPRESSORS.items() if data.startswith(magic)), None)


def read_archive(data: object, limit: int = sys.maxsize) -> Archive:
    """The entries of a zip or tar. It raises `Inapplicable` for anything else."""
    form = archive_form(data)
    if form is None or not isinstance(data, (bytes, bytearray)):
        raise Inapplicable("the input is no zip or tar; --corpus opens an archive that it names, so name its folder")
    try:
        return Archive(form, (_zip_entries if form == "zip" else _tar_entries)(io.BytesIO(data), limit))
    except Inapplicable:
        raise
    # Damage surfaces as a dozen unrelated classes, from zipfile, tarfile and each decompressor.
    except Exception as error:
        raise Inapplicable(f"the input cannot be read as an archive ({type(error).__name__})") from None


def _check(size: int, limit: int) -> None:
    if size > limit:
        raise Inapplicable(f"the archive expands past the limit of {limit:,} bytes; raise --max-input")


def _zip_entries(file: io.BytesIO, limit: int) -> Entries:
    from zipfile import ZipFile

    from oracle.worker.zip_entries import read_entry

    with ZipFile(file) as archive:
        _check(sum(info.file_size for info in archive.infolist()), limit)
        return [(info.filename, read_entry(archive, info)) for info in archive.infolist()]


def _tar_entries(file: io.BytesIO, limit: int) -> Entries:
    import tarfile

    entries, total = [], 0
    with tarfile.open(fileobj=file) as archive:
        for info in archive:
            total += info.size + tarfile.BLOCKSIZE
            _check(total, limit)
            if info.isdir():
                entries.append((f"{info.name}/", b""))
            elif info.isfile() and (member := archive.extractfile(info)):
                entries.append((info.name, member.read()))
    return entries


def _zip(entries: Entries, last_declares: int | None) -> bytes:
    from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

    file = io.BytesIO()
    with warnings.catch_warnings(), ZipFile(file, "w") as archive:
        warnings.filterwarnings("ignore", "Duplicate name")
        for name, content in entries:
            info = ZipInfo(name)
            info.external_attr = 0o40755 << 16 | 0x10 if name.endswith("/") else 0o100644 << 16
            archive.writestr(info, content, ZIP_DEFLATED, 1)
        if last_declares:
            info.file_size = last_declares  # the directory at the end is yet to be written
    data = bytearray(file.getvalue())
    if last_declares:
        struct.pack_into("<I", data, info.header_offset + _LOCAL_SIZE, min(last_declares, 2**32 - 2))
    return bytes(data)


def _tar(entries: Entries, last_declares: int | None) -> bytes:
    import tarfile

    blocks = []
    for number, (name, content) in enumerate(entries, 1):
        info = tarfile.TarInfo(name)
        info.size = last_declares if last_declares and number == len(entries) else len(content)
        if name.endswith("/"):
            info.type, info.mode = tarfile.DIRTYPE, 0o755
        blocks += [info.tobuf(), content, bytes(-len(content) % tarfile.BLOCKSIZE)]
    return b"".join([*blocks, bytes(2 * tarfile.BLOCKSIZE)])

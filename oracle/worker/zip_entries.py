"""Reads a zip entry without inflating far past the size that it declares. Standard library of Python 3.9 only."""

from __future__ import annotations

from functools import partial
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

_SIP = 64  # compressed bytes; so few can end only a block or two of bzip2


def read_entry(archive: ZipFile, info: ZipInfo) -> bytes:
    with archive.open(info) as member:
        if info.compress_type in (ZIP_STORED, ZIP_DEFLATED):
            # An unbounded read would inflate all that is there, whatever size the entry declares.
            return member.read(info.file_size + 1)
        # For the other methods zipfile inflates all that one read takes in, and 4 kB of bzip2 can hold gigabytes.
        vars(member)["MIN_READ_SIZE"] = _SIP
        content = bytearray()
        for piece in iter(partial(member.read, _SIP), b""):
            content += piece
        return bytes(content)

"""Turns folders, pictures and large values into something worth recording. Each works as a normalizer.

A side under another interpreter may import this, so it needs only the standard library of Python 3.9.
"""

from __future__ import annotations

import hashlib
import io
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from oracle.values.fingerprint import fingerprint
from oracle.values.node import headroom
from oracle.values.output import OutputFreezer
from oracle.values.versions import Revised, as_version_1


def tree(folder: str | os.PathLike[str]) -> dict[str, Any]:
    """Each file below `folder` with its bytes, by relative path. Links are not followed."""
    return _entries(Path(folder), Path.read_bytes)


def digest(value: Any) -> Any:
    """A SHA-256 that changes whenever `value` does. A `Path` stands for what its file or folder holds."""
    if value is None or (type(value) is bytes and not value):
        return value  # as a hash, no output would pass for an answer
    if isinstance(value, os.PathLike):
        path = Path(value)
        value = _entries(path, _file_hash) if path.is_dir() else _file_hash(path)
    freezer = OutputFreezer()
    frozen = freezer.whole(value)
    if not freezer.faithful:
        raise ValueError("a part of the value cannot be compared, so a hash would miss its changes")
    now, earlier = ({"sha256": hash_of(form)} for form in (frozen, as_version_1(frozen)))
    return now if now == earlier else Revised(now, earlier)


def image(source: bytes | str | os.PathLike[str]) -> Any:
    """The picture in a file or in its bytes, so that pixels are compared and not their encoding."""
    from PIL import Image

    return Image.open(io.BytesIO(source if isinstance(source, bytes) else Path(source).read_bytes()))


def hash_of(frozen: Any) -> str:
    with headroom():
        # Which characters a repr escapes depends on the Python's Unicode tables, so all are escaped.
        return hashlib.sha256(fingerprint(frozen).encode("ascii", "backslashreplace")).hexdigest()


def _entries(folder: Path, content: Callable[[Path], Any], prefix: str = "") -> dict[str, Any]:
    found: dict[str, Any] = {}
    for path in sorted(folder.iterdir()):
        name = prefix + path.name
        if path.is_symlink():
            found[name] = {"link": os.readlink(path)}
        elif path.is_dir():
            found.update(_entries(path, content, f"{name}/") or {f"{name}/": {"kind": "empty folder"}})
        elif not path.is_file():
            found[name] = {"kind": "special file"}
        else:
            found[name] = {"executable": content(path)} if path.stat().st_mode & 0o100 else content(path)
    return found


def _file_hash(path: Path) -> str:
    hashed = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            hashed.update(chunk)
    return hashed.hexdigest()

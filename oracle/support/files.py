"""Writes files so that no reader ever sees half of one, and shows their paths."""

import os
from contextlib import suppress
from pathlib import Path

from oracle.errors import OracleError


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace `path` with `content` (text as UTF-8) in one step, making its folder if need be."""
    data = content.encode() if isinstance(content, str) else content
    try:
        if path.exists() and not path.is_file():
            # Renaming over a device or a pipe, such as /dev/null, would replace it.
            path.write_bytes(data)
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{os.urandom(6).hex()}.tmp")
        try:
            draft.write_bytes(data)
            if target.exists():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        hint = "free some space or choose another path"
        raise OracleError(f"cannot write {path}: {error.strerror}", hint=hint) from None


def replace_or_empty(path: Path, content: str) -> None:
    """A full disk, or a folder that is read-only, takes no new file. An empty report is not green either."""
    try:
        write_atomically(path, content)
    except OracleError:
        with suppress(OSError):
            os.truncate(path, 0)


def can_write_in(folder: Path) -> bool:
    """Whether the folder takes new files, or could be made."""
    folder = folder.absolute()
    return os.access(next(filter(os.path.exists, (folder, *folder.parents))), os.W_OK | os.X_OK)


def shortened(path: Path) -> str:
    """A path as messages show it: from the current folder, where it lies below that."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)

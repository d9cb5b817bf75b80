"""The files of a folder or a glob, listed without being read."""

import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator
from fnmatch import translate
from pathlib import Path

from attrs import frozen

from oracle.errors import Missing, OracleError

# What version control, file managers and our own runs leave in a folder is nobody's test input.
LITTER = frozenset({".git", ".hg", ".svn", ".oracle", ".DS_Store", "__MACOSX"})
_LARGEST_TEXT = 16 << 20


@frozen
class Entry:
    """One file of a corpus."""

    id: str
    """Its path inside the corpus, with forward slashes."""
    size: int
    read: Callable[[], bytes]
    path: Path | None = None
    """Where it is on disk, unless it is inside something else."""


def file_entry(case_id: str, path: Path) -> Entry:
    """The entry for a file on disk."""

    def read() -> bytes:
        try:
            return path.read_bytes()
        except OSError as error:
            raise unreadable(path, error) from None

    try:
        return Entry(case_id, path.stat().st_size, read, path)
    except OSError as error:
        raise unreadable(path, error) from None


def unreadable(path: Path, error: OSError) -> OracleError:
    """The error for an input file that cannot be read."""
    return OracleError(
        f"cannot read {path}: {error.strerror or error}", hint="restore it, or leave it out of the inputs"
    )


def read_text(root: Path, name: str, what: str) -> str:
    """A small UTF-8 file that the user named. `what` is its noun in an error, such as "grammar"."""
    path = root / os.path.expanduser(name)
    try:
        if path.stat().st_size > _LARGEST_TEXT:
            raise OracleError(f"the {what} {name} is past the limit of {_LARGEST_TEXT:,} bytes")
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        raise Missing(f"the {what} {name} does not exist", hint=f"relative paths start from {root}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise OracleError(f"the {what} {name} is not UTF-8 text at line {line}", hint="save it as UTF-8") from None
    except OSError as error:
        raise unreadable(path, error) from None


def walk(folder: Path, prefix: str = "", above: frozenset[str] = frozenset()) -> Iterator[tuple[str, Path]]:
    """The id and path of each file below `folder`. Links are followed, except back into a folder being walked."""
    real = os.path.realpath(folder)
    if real in above:
        return
    try:
        with os.scandir(folder) as found:
            children = sorted((child for child in found if child.name not in LITTER), key=lambda child: child.name)
        for child in children:
            if child.is_dir():
                yield from walk(folder / child.name, f"{prefix}{child.name}/", above | {real})
            # Pipes and devices would block. A broken link stays, so that reading it says what is missing.
            elif child.is_file() or not os.path.exists(child.path):
                yield prefix + child.name, folder / child.name
    except OSError as error:
        raise unreadable(folder, error) from None


def is_glob(spec: str) -> bool:
    """Whether the text holds a wildcard."""
    return any(character in spec for character in "*?[")


def expand(pattern: str, root: Path) -> list[tuple[str, Path]]:
    """The files that a glob names, and those in the folders that it names. Ids start at its first wild part."""
    parts = Path(pattern).parts
    first_wild = next(index for index, part in enumerate(parts) if is_glob(part))
    base = root.joinpath(*parts[:first_wild])
    files: dict[str, Path] = {}
    for name in glob.glob("/".join(parts[first_wild:]), root_dir=base, recursive=True):
        path = base / name
        if path.is_dir():
            files.update(walk(path, name.rstrip("/") + "/"))
        elif path.is_file() or not path.exists():
            files[name] = path
    return sorted(files.items())


def matcher(patterns: Iterable[str]) -> Callable[[str], bool]:
    """Tests ids against globs. `*` crosses folders, `**/` may match none, and a glob without `/` may match the name."""
    choices: list[str] = []
    for pattern in patterns:
        whole = pattern.removeprefix("./") + ("*" if pattern.endswith("/") else "")
        first, *rest = whole.split("**/")
        spellings = {first}
        for part in rest:
            spellings = {start + folders + part for start in spellings for folders in ("", "*/")}
        if "/" not in whole:
            spellings.add(f"*/{whole}")
        choices += map(translate, sorted(spellings))
    match = re.compile("|".join(choices)).match
    return lambda case_id: match(case_id) is not None

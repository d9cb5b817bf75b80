"""Which files a smoke test loads."""

import os
from collections.abc import Iterator, Sequence
from glob import glob

from oracle.errors import OracleError
from oracle.inputs.listing import is_glob, matcher

_NOT_SOURCE = ("__pycache__", "node_modules", "site-packages")
_CHECKERS = {
    "node": ("*.js", "*.mjs", "*.cjs"),
    "ruby": ("*.rb",),
    "php": ("*.php",),
    "perl": ("*.pl", "*.pm"),
    "luac": ("*.lua",),
    "godot": ("*.gd",),
    "bash": ("*.sh", "*.bash"),
    "sh": ("*.sh",),
}


def usual_patterns(command: str | None) -> Sequence[str]:
    """Empty for a program whose files are not known."""
    if command is None:
        return ("*.py",)
    return _CHECKERS.get(os.path.basename(command.split()[0]), ())


def find_files(paths: Sequence[str], include: Sequence[str], exclude: Sequence[str], command: str | None) -> list[str]:
    """Each file once. Globs match its path as given, or its path inside the folder that was named."""
    patterns = include or usual_patterns(command)
    wanted, unwanted = matcher(patterns), matcher(exclude)
    found: dict[str, str] = {}
    for given in paths:
        named = [given] if os.path.lexists(given) or not is_glob(given) else sorted(glob(given, recursive=True))
        if not named or not os.path.lexists(named[0]):
            raise OracleError(f"there is nothing at {given}", hint=f"relative paths start from {os.getcwd()}")
        for path in named:
            is_folder = os.path.isdir(path)
            if is_folder and not patterns:
                raise OracleError(f"which files of {path} is {command!r} for?", hint="say so, as in --include '*.js'")
            if path == given and not (is_folder or command or wanted(path)):
                raise OracleError(f"{path} is not a Python module", hint="load it with --with COMMAND")
            for file in _walk(path) if is_folder else [path]:
                names = os.path.normpath(file), os.path.relpath(file, path if is_folder else os.curdir)
                chosen = any(map(wanted, names)) if is_folder or include or not command else True
                if chosen and not (exclude and any(map(unwanted, names))):
                    found.setdefault(os.path.realpath(file), names[0])
    return sorted(found.values())


def _walk(top: str) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise OracleError(f"cannot read {error.filename}: {error.strerror}", hint="fix its permissions")

    seen = set()
    for folder, folders, files in os.walk(top, onerror=refuse, followlinks=True):
        real = os.path.realpath(folder)
        if real in seen or (folder != top and ("pyvenv.cfg" in files or "conda-meta" in folders)):
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in _NOT_SOURCE)
        yield from (os.path.join(folder, name) for name in sorted(files) if not name.startswith("."))

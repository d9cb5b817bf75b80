"""Finds the Python that `@python=` names."""

import ast
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from attrs import frozen

from oracle.environments.store import Site, provide
from oracle.errors import Missing, OracleError

OLDEST = (3, 9)
_VERSION = re.compile(r"(?P<kind>python|pypy)?(?P<number>\d+(?:\.\d+){0,2})")
# Python 2 must get far enough to say its version.
_PROBE = """
import site, sys
sites = getattr(site, "getsitepackages", list)() + [site.USER_SITE] * bool(site.ENABLE_USER_SITE)
facts = sys.executable, tuple(sys.version_info[:3]), "pypy" if "PyPy" in sys.version else "python", sys.prefix, sites
print("\\n" + getattr(__builtins__, "ascii", repr)(facts))
"""
# Version managers keep interpreters off PATH, or put shims there that work only for the version in use.
_MANAGED = (
    ("PYENV_ROOT", "~/.pyenv", "versions/*"),
    ("UV_PYTHON_INSTALL_DIR", "~/.local/share/uv/python", "*"),
    ("ASDF_DATA_DIR", "~/.asdf", "installs/python/*"),
    ("MISE_DATA_DIR", "~/.local/share/mise", "installs/python/*"),
)


@frozen
class Interpreter:
    """A Python, as it described itself."""

    executable: str
    version_info: tuple[int, ...]
    kind: str
    prefix: str
    sites: list[str]
    """Where its packages are installed."""

    @property
    def version(self) -> str:
        return ".".join(map(str, self.version_info))

    @property
    def is_ours(self) -> bool:
        return os.path.samefile(self.prefix, sys.prefix) and os.path.samefile(self.executable, sys.executable)

    def programs(self) -> Path:
        """A folder for the front of PATH, in which `python` and `python3` are this interpreter."""
        if Path(self.prefix, "pyvenv.cfg").exists() or Path(self.prefix, "conda-meta").exists():
            return Path(self.executable).parent

        def make(site: Site) -> Iterator[Path]:
            # Its own folder may be /usr/bin, which would change every other program too.
            for name in ("python", "python3"):
                (site.folder / name).write_text(f'#!/bin/sh\nexec {shlex.quote(self.executable)} "$@"\n')
                (site.folder / name).chmod(0o755)
                yield site.folder / name

        return provide("python", self.executable, make)


def find_interpreter(wanted: str, root: Path) -> Interpreter:
    """Find a Python by its version, its name or path, or the folder of its virtual environment."""
    if version := _VERSION.fullmatch(wanted):
        found = _by_version(version["kind"] or "python", tuple(map(int, version["number"].split("."))))
    else:
        found = _by_path(wanted, root)
    if found is None:
        hint = "install it (for example with `uv python install`), or give the interpreter's path"
        raise Missing(f"@python={wanted}: there is no such Python on this machine", hint=hint)
    if found.version_info < OLDEST:
        raise OracleError(f"@python={wanted} is Python {found.version}", hint="a side needs Python 3.9 or later")
    return found


def _by_path(wanted: str, root: Path) -> Interpreter | None:
    path = root / os.path.expanduser(wanted)
    if not path.exists():
        program = None if os.sep in wanted else shutil.which(wanted)
        return inspect(program) if program else None
    return inspect(str(path / "bin" / "python" if path.is_dir() else path))


def _by_version(kind: str, number: tuple[int, ...]) -> Interpreter | None:
    for candidate in _candidates(kind + ".".join(map(str, number[:2]))):
        try:
            found = inspect(candidate)
        except OracleError:
            continue
        if found.kind == kind and found.version_info[: len(number)] == number:
            return found
    return None


def _candidates(name: str) -> Iterator[str]:
    folders = [Path(sys.executable).parent, *map(Path, os.get_exec_path())]
    for variable, default, pattern in _MANAGED:
        homes = Path(os.environ.get(variable) or default).expanduser().glob(pattern)
        newest_first = sorted(homes, key=lambda home: [*map(int, re.findall(r"\d+", home.name))], reverse=True)
        folders += [home / "bin" for home in newest_first]
    return (str(folder / name) for folder in dict.fromkeys(folders) if os.access(folder / name, os.X_OK))


def inspect(program: str) -> Interpreter:
    """Run a Python and ask it for its version and folders."""
    hint = "give a version such as 3.12, an interpreter's path, or a virtual environment's folder"
    try:
        # From "/", so that no file of the user's stands in for a module.
        argv = [os.path.abspath(program), "-c", _PROBE]
        answer = subprocess.run(argv, cwd="/", input=b"", capture_output=True, timeout=60, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise OracleError(f"cannot run {program}: {error}", hint=hint) from None
    try:
        return Interpreter(*ast.literal_eval(answer.stdout.splitlines()[-1].decode()))
    except (IndexError, SyntaxError, TypeError, ValueError):
        said = answer.stderr.decode(errors="replace").strip().splitlines()[-5:]
        raise OracleError("\n".join([f"{program} is not a working Python", *said]), hint=hint) from None

"""Tells which code a side loaded. It runs in a side's worker, so it keeps to the standard library of Python 3.9."""

from __future__ import annotations

import hashlib
import json
import sys
import zipfile
from collections.abc import Iterable
from pathlib import Path

from oracle.adapter import Adapter
from oracle.worker.identity import is_library, package_version

_before: set[str] = set()


def begin() -> None:
    """What is loaded by now came with the interpreter, and not with the side."""
    _before.update(sys.modules)


def file_digest(path: str | Path) -> str:
    digest = hashlib.sha256()
    try:
        if str(path).endswith(".jar") and zipfile.is_zipfile(path):
            # Two builds of one source differ in the times of their entries.
            with zipfile.ZipFile(path) as jar:
                digest.update(ascii(sorted((entry.filename, entry.CRC) for entry in jar.infolist())).encode())
        else:
            with open(path, "rb") as file:
                while block := file.read(1 << 20):
                    digest.update(block)
    except (OSError, zipfile.BadZipFile):
        return "missing"
    return "sha256 " + digest.hexdigest()[:12]


def joint_digest(paths: Iterable[Path]) -> str:
    """The same for like files in another folder."""
    listing = sorted(f"{path.name} {file_digest(path)}" for path in paths)
    return "sha256 " + hashlib.sha256(json.dumps(listing).encode()).hexdigest()[:12]


class Probe(Adapter):
    """Takes the place of the side once that is imported, so the side is never set up. It lists what was loaded."""

    def __init__(self, side: object) -> None:
        pass

    def run(self, input: object, /) -> str:
        return self._loaded

    def setup(self) -> None:
        files: dict[str, set[Path]] = {}
        versions = {}
        for name, module in list(sys.modules.items()):
            package, file = name.partition(".")[0], getattr(module, "__dict__", {}).get("__file__")
            standard = package in getattr(sys, "stdlib_module_names", ()) and is_library(module)
            if name in _before or not isinstance(file, str) or standard or package.startswith("_sysconfig"):
                continue
            if package == "oracle":
                continue
            # A file whose name is taken is imported under one made from its path, which differs between machines.
            package = package if "." in name or Path(file).stem == "__init__" else Path(file).name.partition(".")[0]
            files.setdefault(package, set()).add(Path(file))
            if name == package and Path(file).name == "__init__.py":
                # The rest of a package may be imported only when a case needs it.
                files[package].update(Path(file).parent.rglob("*.py"))
            if is_library(module):
                versions[package] = package_version(module)
        modules = {package: (versions.get(package), joint_digest(paths)) for package, paths in files.items()}
        own = [str(path) for package, paths in files.items() if package not in versions for path in paths]
        preloaded = sorted({name.partition(".")[0] for name in _before})
        self._loaded = json.dumps({"modules": modules, "preloaded": preloaded, "own": own})

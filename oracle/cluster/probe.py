"""Tells which code a side loaded. It runs in a side's worker, so it keeps to the standard library of Python 3.9."""

from __future__ import annotations

import hashlib
import json
import sys
from pathlib import Path
from typing import Any

from oracle.adapter import Adapter
from oracle.worker.identity import is_library, package_version

_before: set[str] = set()


def begin() -> None:
    """What is loaded by now came with the interpreter, and not with the side."""
    _before.update(sys.modules)


def file_digest(path: str | Path) -> str:
    try:
        return "sha256 " + hashlib.sha256(Path(path).read_bytes()).hexdigest()[:12]
    except OSError:
        return "missing"


class Probe(Adapter):
    """Takes the place of the side once that is imported, so the side is never set up. Its version is its answer."""

    def __init__(self, side: Any) -> None:
        pass

    def version(self) -> str:
        found = {}
        for name, module in list(sys.modules.items()):
            package, file = name.partition(".")[0], getattr(module, "__dict__", {}).get("__file__")
            standard = package in getattr(sys, "stdlib_module_names", ()) and is_library(module)
            if name in _before or not isinstance(file, str) or standard or package.startswith("_sysconfig"):
                continue
            if package == "oracle":
                continue
            if is_library(module) and (version := package_version(module)):
                found[package] = version
            elif name == package and Path(file).name == "__init__.py":
                # The rest of a package may be imported only when a case needs it.
                folder = Path(file).parent
                found.update({str(path.relative_to(folder.parent)): file_digest(path) for path in folder.rglob("*.py")})
            else:
                found[f"the module {name}"] = file_digest(file)
        return json.dumps(found)

"""Finds the source that a path or a package's name stands for, without importing it. Workers use this too."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from importlib.machinery import PathFinder
from importlib.util import find_spec


def locate(name: str, root: str, nearby: Sequence[str] = ()) -> list[str]:
    """The real paths of its file or folders. `nearby` are folders that will be on the import path."""
    path = os.path.join(root, name)
    if os.path.exists(path):
        return [os.path.realpath(path)]
    package, *inner = name.split(".")
    if not all(part.isidentifier() for part in (package, *inner)):
        return []
    try:
        # An import hook may put the project's source in place of an installed copy, so the path alone cannot tell.
        near = PathFinder.find_spec(package, [*nearby, root])
        spec = near if near and near.has_location else find_spec(package) or near
    except ValueError:
        return []
    places = [*(spec.submodule_search_locations or [spec.origin or ""])] if spec else []
    for part in inner:
        places = [os.path.join(place, part + suffix) for place in places for suffix in ("", ".py")]
    return [os.path.realpath(place) for place in places if os.path.exists(place)]


def python_files(path: str) -> Iterator[str]:
    """A folder's hidden folders, environments and build output are not its source."""
    if os.path.isfile(path) and path.endswith(".py"):
        yield path
    for folder, folders, files in os.walk(path):
        folders[:] = sorted(name for name in folders if not _foreign(os.path.join(folder, name)))
        yield from (os.path.realpath(os.path.join(folder, name)) for name in sorted(files) if _is_source(name))


def _is_source(name: str) -> bool:
    return name.endswith(".py") and not name.startswith(".")


def _foreign(folder: str) -> bool:
    name = os.path.basename(folder)
    if name in ("build", "node_modules", "site-packages"):
        return not os.path.exists(os.path.join(folder, "__init__.py"))
    return name.startswith(".") or os.path.exists(os.path.join(folder, "pyvenv.cfg"))

"""Where a project keeps its Python packages."""

from functools import lru_cache
from pathlib import Path

# Where each build backend's table under [tool] names the folder that holds the packages. "*" is every item of a list.
_FOLDERS = (
    ("setuptools", "package-dir", ""),
    ("setuptools", "packages", "find", "where", "*"),
    ("poetry", "packages", "*", "from"),
    ("hatch", "build", "sources", "*"),
    ("hatch", "build", "targets", "wheel", "sources", "*"),
    ("pdm", "build", "package-dir"),
    ("maturin", "python-source"),
    ("uv", "build-backend", "module-root"),
)
# These name the packages themselves.
_PACKAGES = (
    ("hatch", "build", "packages", "*"),
    ("hatch", "build", "targets", "wheel", "packages", "*"),
    ("scikit-build", "wheel", "packages", "*"),
)


def source_folders(project: Path) -> list[str]:
    """The folders below a project that hold its packages: those that pyproject.toml declares, and src/."""
    tools = _pyproject(project).get("tool")
    folders = [project / name for keys in _FOLDERS for name in _texts(tools, keys)]
    folders += [(project / name).parent for keys in _PACKAGES for name in _texts(tools, keys)]
    return [
        str(folder)
        for folder in dict.fromkeys([*folders, project / "src"])
        if folder != project and folder.is_dir() and not (folder / "__init__.py").exists()
    ]


def declared_name(project: Path) -> str | None:
    """The name that pyproject.toml gives the project."""
    table = _pyproject(project)
    return next(iter(_texts(table, ("project", "name")) + _texts(table, ("tool", "poetry", "name"))), None)


def _pyproject(project: Path) -> dict[str, object]:
    try:
        return _parsed((project / "pyproject.toml").read_text("utf-8"))
    except (OSError, ValueError):
        return {}


@lru_cache  # each side of each comparison asks several times
def _parsed(text: str) -> dict[str, object]:
    import tomllib

    return tomllib.loads(text)


def _texts(value: object, keys: tuple[str, ...]) -> list[str]:
    if not keys:
        return [value] if isinstance(value, str) else []
    if keys[0] == "*":
        return [text for item in value for text in _texts(item, keys[1:])] if isinstance(value, list | dict) else []
    return _texts(value.get(keys[0]), keys[1:]) if isinstance(value, dict) else []

"""The virtual environment that `@pip=` asks for. It holds the named releases, in front of all that is installed.

It is made again after a change to the requirements, the interpreter, uv's settings and variables, compilers' flags, or
a local wheel, project or constraints file. An override in uv's settings that would replace a requirement is an error.
"""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.metadata import Distribution, distributions
from pathlib import Path
from urllib.parse import unquote, urlsplit

from attrs import frozen

from oracle.environments.installs import canonical
from oracle.environments.interpreters import Interpreter
from oracle.environments.store import Site, files_in, provide, stamp
from oracle.environments.variables import lasting
from oracle.errors import Missing, OracleError
from oracle.support.files import can_write_in
from oracle.support.secrets import hide_in_url

_PLAIN = ("--quiet", "--color=never", "--no-python-downloads")
_OPTION = re.compile(r"^\s*(?:-[rce]|--(?:requirement|constraint|editable))[\s=]*")
_NAME = re.compile(r"\s*([A-Za-z0-9][\w.-]*)\s*(?:$|[\[<>=!~;(])")
_SOURCES = re.compile(r"index|find-links|override|constraint|^(url|pip)$")
# uv's variables, but for credentials and those that only say how it works, and the ones that compilers read.
_SETTINGS = re.compile(
    r"UV_(?!CACHE_DIR|HTTP_|CONCURRENT_|RUN_|INTERNAL_|.*(PASSWORD|TOKEN)$).*|CC|CXX|(C|CXX|CPP|LD|RUST)FLAGS|CMAKE_ARGS"
)


@frozen
class Release:
    """A virtual environment with the requirements of `@pip=` installed."""

    requirements: tuple[str, ...]
    folder: Path
    base: Interpreter

    @property
    def programs(self) -> Path:
        return self.folder / "bin"

    @property
    def packages(self) -> Path:
        return _packages(self.folder)

    def named(self) -> list[Distribution]:
        """What the requirements name, or all that was installed where one of them is a file or a URL."""
        installed = {canonical(each.name): each for each in distributions(path=[str(self.packages)])}
        names = [canonical(found[1]) if (found := _NAME.match(text)) else "" for text in self.requirements]
        return [installed[name] for name in (names if installed.keys() >= set(names) else sorted(installed))]

    def describe(self) -> str:
        return ", ".join(f"{each.name} {each.version}" for each in self.named())

    def changes(self, path: Sequence[str]) -> tuple[str, ...]:
        """The named releases, less those that a side with this import path would load in any case."""
        return tuple(
            f"{each.name} {each.version} {self.folder if each.read_text('direct_url.json') else ''}"
            for each in self.named()
            if not self._is_installed(each, path)
        )

    def _is_installed(self, release: Distribution, path: Sequence[str]) -> bool:
        installed = next(iter(distributions(name=release.name, path=self.base.sites)), None)
        if installed is None or installed.version != release.version:
            return False
        # A work tree keeps its version number while its code changes.
        modules = {file.parts[0].partition(".")[0] for file in release.files or ()} - {""}
        local = [entry for entry in path if entry not in self.base.sites]
        shadowed = any(spec and spec.has_location for spec in (PathFinder.find_spec(name, local) for name in modules))
        return not (shadowed or installed.read_text("direct_url.json") or release.read_text("direct_url.json"))


def install(requirements: Sequence[str], base: Interpreter, root: Path, *, cache: bool = True) -> Release:
    """Install the requirements with uv, unless the cache has them."""
    local = {text: path for text in requirements if (path := _local(text, root))}
    lists = [f"--requirements={path}" for path in local.values() if path.suffix == ".txt"]
    named = [text for text in requirements if text not in local or local[text].suffix != ".txt"]
    wanted = " ".join(map(hide_in_url, requirements))

    def make(site: Site) -> list[Path]:
        def uv(*arguments: str, **settings: str) -> None:
            argv = [_uv(), *_PLAIN, *arguments]
            hint = "check the requirement, and the index and overrides that uv takes from uv.toml or pyproject.toml"
            # Through a hard link, an edit here would reach uv's cache. An editable install would be today's code.
            variables = {**_uv_variables(), "UV_LINK_MODE": "copy", "UV_NO_EDITABLE": "1", **settings}
            site.run(argv, cwd=root, env=variables, failure=f"cannot install {wanted}", hint=hint)

        uv("venv", "--no-project", "--python", base.executable, str(site.folder))
        # uv would not notice that a folder's code has changed, or a wheel in a local index.
        rebuild = ["--reinstall"] if local or pointed_to or not cache else []
        # The project's overrides replace a requirement without a word, but cannot get past a constraint.
        pins = site.folder / "constraints.txt"
        from_index = (text for text in named if _NAME.match(text) and text not in local and "@" not in text)
        pins.write_text("".join(re.sub(r"\[.*?\]", "", text) + "\n" for text in from_index))
        options = ["--python", str(site.folder / "bin" / "python"), *rebuild, *lists]
        constraints = [*os.environ.get("UV_CONSTRAINT", "").split(), pins.as_uri()]  # an option would replace these
        uv("pip", "install", *options, "--", *named, UV_CONSTRAINT=" ".join(constraints))
        line = f"import site; [*map(site.addsitedir, {base.sites!a})]\n"
        (_packages(site.folder) / "zz_oracle_base.pth").write_text(line)
        return [*files_in(site.folder), *_wheels_used(_packages(site.folder), pointed_to)]

    # A local project is built, and a requirements file may name variables, so there any variable counts.
    built = any(path.suffix != ".whl" for path in local.values())
    variables = [item for item in lasting(os.environ) if built or _SETTINGS.fullmatch(item[0])]
    configuration = list(_configuration(root))
    pointed_to = _pointed_to(configuration, root)
    files = _with_nested([*local.values(), *(path for path in pointed_to if path.is_file())], root)
    key = requirements, base, variables, configuration, pointed_to, [(path, _contents(path)) for path in files]
    return Release(tuple(requirements), provide("pip", key, make, doing=f"installing {wanted}", cache=cache), base)


def project_of(requirement: str) -> str | None:
    """The name in the index that a requirement asks for. None for a file or a URL."""
    found = _NAME.match(requirement)
    is_file = "@" in requirement or requirement.endswith((".whl", ".tar.gz", ".zip", ".txt"))
    return canonical(found[1]) if found and not is_file else None


def newest_release(requirement: str, python: Interpreter | None, root: Path) -> str | None:
    """The version that uv would choose, under the user's own settings for it. None where nothing matches."""
    options = "--no-deps", "--no-header", "--no-annotate", "--resolution=highest"
    argv = [
        _uv(),
        *_PLAIN,
        "pip",
        "compile",
        *options,
        "--python",
        python.executable if python else sys.executable,
        "-",
    ]
    done = subprocess.run(
        argv, input=requirement, cwd=root, env=_uv_variables(), capture_output=True, text=True, check=False
    )
    if found := re.search(r"^[\w.,\[\]-]+==([^\s;]+)", done.stdout, re.MULTILINE):
        return found[1]
    if "No solution found" in done.stderr:
        return None
    hint = "check the index that uv takes from uv.toml or pyproject.toml"
    raise OracleError(f"cannot look up {requirement}\n{hide_in_url(done.stderr)}".strip(), hint=hint)


def releases_between(project: str, after: str, last: str | None, python: Interpreter | None, root: Path) -> list[str]:
    """The versions that this Python can install, oldest first. uv cannot list them, so it is asked for each."""
    found: list[str] = []
    start, end = after.partition("+")[0], f",<={last.partition('+')[0]}" if last else ""
    while version := newest_release(f"{project}>={start},!={start}{end}", python, root):
        if version in found:
            raise OracleError(f"uv gives {project} {version} whatever is asked", hint="remove the override for it")
        found.insert(0, version)
        end = f",<={version.partition('+')[0]},!={version}"
    return found


def _uv_variables() -> dict[str, str]:
    uv_cache = os.environ.get("UV_CACHE_DIR") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "uv")
    return {**os.environ, **({} if can_write_in(Path(uv_cache).expanduser()) else {"UV_NO_CACHE": "1"})}


def _configuration(root: Path) -> Iterator[tuple[Path, object]]:
    """Each file that uv may take settings from, with those settings."""
    user = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    system = (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep)
    files = [folder / name for folder in (root, *root.parents) for name in ("uv.toml", "pyproject.toml")]
    files += [Path(folder, "uv", "uv.toml") for folder in (user, *system, "/etc")]
    files += [root / chosen] if (chosen := os.environ.get("UV_CONFIG_FILE")) else []
    for file in files:
        with suppress(OSError, ValueError):  # uv says what is wrong with a file
            table = tomllib.loads(file.read_text("utf-8"))
            if settings := table.get("tool", {}).get("uv") if file.name == "pyproject.toml" else table:
                yield file, settings


def _pointed_to(configuration: list[tuple[Path, object]], root: Path) -> list[Path]:
    """The local indexes, folders of wheels and lists of constraints that uv's settings name."""

    def texts(value: object) -> Iterator[str]:
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict):
            yield from texts([item for key, item in value.items() if _SOURCES.search(key.lower().replace("_", "-"))])
        elif isinstance(value, list):
            yield from (text for item in value for text in texts(item))

    variables = {name: re.split(r"[\s,]+", value) for name, value in os.environ.items() if name.startswith("UV_")}
    named = [(file.parent, text) for file, table in [*configuration, (root / "uv", variables)] for text in texts(table)]
    paths = (_local(text if ":" in text else os.path.join(".", text), folder) for folder, text in named if text)
    return sorted({path for path in paths if path})


def _wheels_used(packages: Path, places: Iterable[Path]) -> Iterator[Path]:
    """The files in local indexes that have the name and version of something installed. They may be built again."""
    installed = tuple(f"{canonical(record.stem)}-" for record in packages.glob("*.dist-info"))
    return (file for place in places for file in files_in(place) if canonical(file.name).startswith(installed))


def _local(requirement: str, root: Path) -> Path | None:
    """The file or folder that a requirement names. A bare name means the index, even beside a folder of that name."""
    text = re.sub(r"^[\w.-]+(\[.*\])?\s*@\s*|\[[^/]*\]$", "", requirement)
    if text.startswith("file:"):
        text = unquote(urlsplit(text).path)
    path = root / os.path.expanduser(text)
    is_path = os.sep in text or text.startswith(".") or text.endswith((".whl", ".tar.gz", ".zip", ".txt"))
    return path.resolve() if is_path and os.path.exists(path) else None


def _with_nested(paths: Iterable[Path], root: Path) -> list[Path]:
    """These, and the files and folders that the requirements files among them name."""
    found = list(paths)
    for path in found:
        for line in path.read_text("utf-8-sig", "replace").splitlines() if path.suffix in (".txt", ".in") else ():
            text = _OPTION.sub("", re.sub(r"(^|\s)#.*|\s;.*", "", line)).strip()
            # A nested file is found from the one that names it, and a project from where uv runs.
            named = (_local(f"./{text}", path.parent) if text.endswith((".txt", ".in")) else None, _local(text, root))
            found += [each for each in dict.fromkeys(named) if each and each not in found]
    return found


def _contents(path: Path) -> object:
    def is_output(folder: Path) -> bool:
        # Further down, or with an __init__.py, a folder of that name may be source code.
        built = folder.name in ("build", "target") and folder.parent == path and not (folder / "__init__.py").exists()
        return built or folder.name.startswith(".") or folder.name.endswith(".egg-info")

    return [(file, stamp(file)) for file in (files_in(path, skip=is_output) if path.is_dir() else [path])]


def _packages(folder: Path) -> Path:
    return next(folder.glob("lib/*/site-packages"))


def _uv() -> str:
    try:
        from uv import find_uv_bin
    except ImportError:
        if program := shutil.which("uv"):
            return program
        raise Missing("@pip= needs uv", hint="pip install 'oracle-difftest[pip]'") from None
    return find_uv_bin()

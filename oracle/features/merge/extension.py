"""What a shard records of the code and data that its sides ran, so that a merge can refuse one that is out of date."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from oracle import __version__
from oracle.engine.extension import Contribution, Ended, Extension, Running
from oracle.environments.git import git
from oracle.environments.installs import project_files, work_tree_above
from oracle.environments.side_version import build_of
from oracle.worker.loaded_code import file_digest

_SOURCE = re.compile(r"\.(pyx?|pxd|[cm]?[jt]sx?|sh|rb|p[lm]|php|lua|go|rs|java|kt|scala|cs|[ch](c|pp)?|sql)$")
_DATA = re.compile(r"\.(json|toml|ya?ml|ini|cfg|csv)$")
_PROSE = re.compile(r"\.(md|rst)$")
_REPORT = re.compile(rb'\s*(\{\s*"oracle"|$)')

# Each job of a CI matrix may have its own credentials, addresses and number.
_OF_THE_JOB = re.compile(r"TOKEN|SECRET|KEY|PASS|URL|DSN|HOST|PORT|SHARD|INDEX|JOB")


class Shard(Extension):
    """Records the facts that all shards must share, each under the words that an error would use for it."""

    def on_start(self, run: Running) -> None:
        files = [hello.file if hello.file and hello.file.endswith(".py") else None for hello in run.hellos]
        sources = [file and file_digest(file) for file in files]
        self._facts = dict([("the sides' source", sources), *_sides(run), *_project(run)])

    def finish(self, ended: Ended) -> Contribution:
        assert ended.census
        inputs = {"the inputs": ended.census.digest, "the content of the inputs": ended.census.content}
        return Contribution(measure={"oracle's version": __version__, **inputs, **self._facts})


def _sides(run: Running) -> Iterator[tuple[str, object]]:
    """What each side imports or runs, which may lie outside the project or be built."""
    for number, (side, launch, hello) in enumerate(zip(run.comparison.sides, run.launches, run.hellos, strict=True), 1):
        if launch.forked or side.golden or run.comparison.options.in_process:
            continue
        build = build_of(run.runner, launch, hello)
        for name, (version, digest) in build.modules.items():
            yield f"the module {name} of side {number}", version or digest
        # Python is held to its minor version only. A name may hold a secret or a path of one machine.
        files = [
            digest for part, digest in build.parts.items() if re.match(r"the (file|path) (?!(.*/)?python[\d.]*$)", part)
        ]
        yield f"the programs and files that side {number} names", _digest(files)
        variables = {name: value for name, value in build.variables.items() if not _OF_THE_JOB.search(name)}
        yield f"the variables that side {number} reads", variables


def _project(run: Running) -> Iterator[tuple[str, object]]:
    """A side may import a module or open a file for one case only, so all the project's files count."""
    root = run.comparison.root.resolve()
    top = work_tree_above(root) if shutil.which("git") else None
    tracked = _listed(top, "--recurse-submodules") if top else []
    if top and tracked:
        untracked = set(_listed(top, "--others", "--exclude-standard")).intersection(project_files(top))
        files = {*tracked, *filter(_is_source, untracked)}
    else:
        top, files = root, {file for file in project_files(root) if _is_source(file) or _DATA.search(file.name)}
    # Shards that share a folder write these between their runs.
    written = [root / side.argument for side in run.comparison.sides if side.golden]
    written = [root / ".oracle", *(written if run.comparison.options.update else ())]
    kept = [file for file in files if file.is_file() and not any(map(file.is_relative_to, written))]
    for kind, chosen in ("source", filter(_is_source, kept)), ("other", filter(_is_data, kept)):
        yield f"the project's {kind} files", _digest(f"{file.relative_to(top)} {file_digest(file)}" for file in chosen)


def _listed(work_tree: Path, *options: str) -> list[Path]:
    return [work_tree / name for name in git(work_tree, "ls-files", "-z", *options, problem=None).split("\0") if name]


def _is_source(file: Path) -> bool:
    return bool(_SOURCE.search(file.name))


def _is_data(file: Path) -> bool:
    if _is_source(file) or _PROSE.search(file.name) or not os.access(file, os.R_OK):
        return False
    with file.open("rb") as opened:
        return not _REPORT.match(opened.read(64))


def _digest(lines: Iterable[str]) -> str:
    return hashlib.sha256(os.fsencode("\n".join(sorted(lines)))).hexdigest()[:12]

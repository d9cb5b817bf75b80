"""The copy of the project that `@git=` asks for. The user's repository is only ever read."""

import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from importlib.metadata import Distribution
from pathlib import Path
from urllib.parse import unquote

from attrs import frozen

from oracle.environments.git import commit_named, environment, git, submodules, work_tree_of, write_files
from oracle.environments.imports import counterpart
from oracle.environments.store import Site, files_in, provide


@frozen
class Revision:
    name: str
    commit: str
    work_tree: Path
    folder: Path
    build: str | None

    def describe(self) -> str:
        return self.commit[:10] if self.commit.startswith(self.name) else f"{self.name} ({self.commit[:10]})"

    def moved(self, path: str | Path) -> Path | None:
        """Where a path of the project lies at this revision."""
        found = counterpart(str(path), str(self.work_tree), str(self.folder))
        return Path(found) if found else None

    def changes(self) -> tuple[str | None, ...]:
        """What sets it apart from the work tree: nothing, where every tracked file is the same."""
        tree = git(self.work_tree, "rev-parse", f"{self.commit}^{{tree}}")
        current = git(self.work_tree, "rev-parse", "--verify", "--quiet", "HEAD^{tree}", problem=None)
        status = "status", "--porcelain", "--untracked-files=no", "--ignore-submodules=untracked"
        return (tree, self.build) if self.build or tree != current or git(self.work_tree, *status) else ()

    def installed_copies(self, sites: Iterable[str]) -> Iterator[Distribution]:
        """What was installed from a part of the project that has changed since. No revision can stand in for it."""
        for record in (record for site in sites for record in Path(site).glob("*.dist-info/direct_url.json")):
            origin = json.loads(record.read_bytes())
            if "dir_info" not in origin or origin["dir_info"].get("editable"):
                continue
            source = Path(unquote(origin["url"].removeprefix("file://"))).resolve()
            if source.is_relative_to(self.work_tree) and git(
                self.work_tree, "--literal-pathspecs", "diff-index", "--name-only", self.commit, "--", str(source)
            ):
                yield Distribution.at(record.parent)


def check_out(
    name: str,
    root: Path,
    build: str | None,
    tools: object,
    variables: Callable[[Revision], Mapping[str, str]],
    *,
    cache: bool,
) -> Revision:
    """`tools` is whatever else decides what a build gives, and `variables` are those that it runs with."""
    work_tree = work_tree_of(root, "@git=")
    commit = commit_named(work_tree, name)
    inside = os.path.relpath(root.resolve(), work_tree)

    def make(site: Site) -> list[Path]:
        write_files(work_tree, commit, site.folder, [site.lock])
        tracked = files_in(site.folder)
        if build:
            _lend_history(work_tree, commit, site.folder)
            (site.folder / inside).mkdir(parents=True, exist_ok=True)
            site.run(
                ["/bin/sh", "-c", build],
                cwd=site.folder / inside,
                env=environment() | dict(variables(Revision(name, commit, work_tree, site.folder, build))),
                failure=f"the build of {name} failed: {build}",
                hint=f"its files are in {site.folder}" if cache else "run without --no-cache to keep its files",
            )
        return [file for file in tracked if os.path.lexists(file)]

    present = [path for path, own in submodules(work_tree, commit) if own]
    key = work_tree, commit, present, build and (build, inside, tools)
    folder = provide("git", key, make, doing=f"{'building' if build else 'checking out'} {name}", cache=cache)
    return Revision(name, commit, work_tree, folder, build)


def _lend_history(work_tree: Path, commit: str, folder: Path) -> None:
    """Builds ask git for their version, so the folder becomes a repository that reads the user's objects."""
    hashes = "sha1" if len(commit) == 40 else "sha256"
    git(folder, "init", f"--object-format={hashes}", "--template=", GIT_DEFAULT_REF_FORMAT="files")
    objects, shallow = (work_tree / git(work_tree, "rev-parse", "--git-path", name) for name in ("objects", "shallow"))
    tags = git(work_tree, "for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
    own = folder / ".git"
    (own / "objects" / "info" / "alternates").write_bytes(bytes(objects) + b"\n")
    (own / "packed-refs").write_bytes(os.fsencode(tags and f"{tags}\n"))
    (own / "HEAD").write_text(f"{commit}\n")
    if shallow.exists():
        shutil.copy(shallow, own)
    git(folder, "read-tree", commit)

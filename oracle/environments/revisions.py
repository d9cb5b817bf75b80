"""The copy of the project that `@git=` asks for. The user's repository is only ever read."""

import os
import shutil
import subprocess
from collections.abc import Callable, Mapping
from pathlib import Path

from attrs import frozen

from oracle.environments.imports import counterpart
from oracle.environments.store import Site, files_in, provide
from oracle.errors import Missing, OracleError

# Inside a git hook these point at the user's own repository and index.
_LOCAL_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
_PLAIN = ("core.sparseCheckout=false", "core.splitIndex=false", "core.fsmonitor=false", "core.hooksPath=/dev/null")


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
        tree = _git(self.work_tree, "rev-parse", f"{self.commit}^{{tree}}")
        current = _git(self.work_tree, "rev-parse", "--verify", "--quiet", "HEAD^{tree}", check=False)
        if self.build or tree != current or _git(self.work_tree, "status", "--porcelain", "--untracked-files=no"):
            return tree, self.build
        return ()


def check_out(
    name: str, root: Path, build: str | None, tools: object, variables: Callable[[Revision], Mapping[str, str]]
) -> Revision:
    """`tools` is whatever else decides what a build gives, and `variables` are those that it runs with."""
    if not shutil.which("git"):
        raise Missing("@git= needs git", hint="install it")
    work_tree = Path(_git(root, "rev-parse", "--show-toplevel", hint="@git= must run inside a git work tree")).resolve()
    hint = "in a shallow clone, fetch it first; a remote's branch is written origin/NAME"
    found = _git(root, "rev-parse", "--verify", "--end-of-options", name, problem=f"no revision {name!r}", hint=hint)
    commit = _git(root, "rev-parse", "--verify", f"{found}^{{commit}}", problem=f"{name!r} is not a commit")
    inside = os.path.relpath(root.resolve(), work_tree)

    def make(site: Site) -> list[Path]:
        _write_files(site, work_tree, commit, site.folder)
        tracked = files_in(site.folder)
        if build:
            _lend_history(work_tree, commit, site.folder)
            (site.folder / inside).mkdir(parents=True, exist_ok=True)
            site.run(
                ["/bin/sh", "-c", build],
                cwd=site.folder / inside,
                env=_environment() | dict(variables(Revision(name, commit, work_tree, site.folder, build))),
                failure=f"the build of {name} failed: {build}",
                hint=f"its files are in {site.folder}",
            )
        return [file for file in tracked if os.path.lexists(file)]

    key = work_tree, commit, _submodules_present(work_tree), build and (build, inside, tools)
    folder = provide("git", key, make, doing=f"{'building' if build else 'checking out'} {name}")
    return Revision(name, commit, work_tree, folder, build)


def _write_files(site: Site, repository: Path, commit: str, folder: Path) -> None:
    # Unlike `git archive`, this keeps what export-ignore names. Unlike `git worktree`, it leaves no trace.
    index = site.folder.with_suffix(".index")
    for stale in (index, index.with_suffix(".index.lock")):
        stale.unlink(missing_ok=True)
    settings = [word for setting in _PLAIN for word in ("-c", setting)]
    site.run(
        ["git", *settings, f"--work-tree={folder}", "read-tree", "--reset", "-u", "--no-recurse-submodules", commit],
        cwd=repository,
        env=_environment() | {"GIT_INDEX_FILE": str(index)},
        failure=f"cannot check out {commit[:10]} of {repository}",
        hint="fetch it first",
    )
    index.unlink(missing_ok=True)
    for entry in _git(repository, "ls-tree", "-r", "-d", "-z", commit).split("\0"):
        facts, _, path = entry.partition("\t")
        if facts.startswith("160000") and (repository / path / ".git").exists():
            _write_files(site, repository / path, facts.split()[2], folder / path)


def _submodules_present(work_tree: Path) -> list[str]:
    if not (work_tree / ".gitmodules").exists():
        return []
    return _git(work_tree, "submodule", "--quiet", "foreach", "--recursive", "pwd").splitlines()


def _lend_history(work_tree: Path, commit: str, folder: Path) -> None:
    """Builds ask git for their version, so the folder becomes a repository that reads the user's objects."""
    _git(folder, "init", f"--object-format={'sha1' if len(commit) == 40 else 'sha256'}", "--template=")
    objects, shallow = (work_tree / _git(work_tree, "rev-parse", "--git-path", name) for name in ("objects", "shallow"))
    tags = _git(work_tree, "for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
    own = folder / ".git"
    (own / "objects" / "info" / "alternates").write_bytes(bytes(objects) + b"\n")
    (own / "packed-refs").write_bytes(os.fsencode(tags and f"{tags}\n"))
    (own / "HEAD").write_text(f"{commit}\n")
    if shallow.exists():
        shutil.copy(shallow, own)
    _git(folder, "read-tree", commit)


def _environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _LOCAL_VARIABLES}


def _git(folder: Path, *arguments: str, check: bool = True, problem: str = "", hint: str | None = None) -> str:
    argv = ["git", "--no-optional-locks", *arguments]
    answer = subprocess.run(argv, cwd=folder, env=_environment(), input=b"", capture_output=True, check=False)
    if check and answer.returncode:
        said = answer.stderr.decode(errors="replace").strip()
        raise OracleError(f"{problem or 'git failed'} in {folder}\n{said}", hint=hint)
    return os.fsdecode(answer.stdout).removesuffix("\n")

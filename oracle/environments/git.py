"""Reading a git repository, for `@git=` and `oracle red-first`. Nothing here writes to it."""

import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from oracle.errors import Missing, OracleError

# Inside a hook these point into the user's own repository. They are `git rev-parse --local-env-vars`, without the
# settings, which may hold safe.directory.
_LOCAL_VARIABLES = (
    "GIT_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX",
    "GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_GRAFT_FILE", "GIT_SHALLOW_FILE",
)  # fmt: skip
_PLAIN = ("core.splitIndex=false", "core.fsmonitor=false", "core.hooksPath=/dev/null")


def environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _LOCAL_VARIABLES}


def git(
    folder: Path,
    *arguments: str,
    problem: str | None = "git failed",
    hint: str | None = None,
    locks: Sequence[int] = (),
    **variables: str,
) -> str:
    """What git prints. With no `problem`, a failure is no error. git shares `locks`, in case it outlives us."""
    argv = ["git", "--no-optional-locks", *(word for setting in _PLAIN for word in ("-c", setting)), *arguments]
    try:
        done = subprocess.run(
            argv, cwd=folder, env=environment() | variables, input=b"", capture_output=True, pass_fds=locks, check=False
        )
    except FileNotFoundError as error:
        raise Missing(f"cannot run git: there is no {error.filename}", hint="install git 2.30 or later") from None
    if problem and done.returncode:
        raise OracleError(f"{problem}\n{done.stderr.decode(errors='replace')}".strip(), hint=hint)
    return os.fsdecode(done.stdout).removesuffix("\n")


def work_tree_of(folder: Path, user: str) -> Path:
    problem, hint = f"git finds no work tree at {folder}", f"{user} must run inside a git work tree"
    return Path(git(folder, "rev-parse", "--show-toplevel", problem=problem, hint=hint)).resolve()


def commit_named(work_tree: Path, name: str) -> str:
    """Like `git checkout`, this takes a branch from a remote where there is no other: CI makes no local branches.

    `A...B` is the last commit that the two have in common, and either is HEAD if it is left out.
    """
    if len(pair := name.split("...")) == 2 and not name.startswith(":"):
        ends = [each or "HEAD" for each in pair]
        problem = f"{ends[0]} and {ends[1]} have no commit in common"
        hint = "a shallow clone, as CI makes, must fetch more history first (fetch-depth: 0 in GitHub Actions)"
        return git(
            work_tree, "merge-base", *(commit_named(work_tree, each) for each in ends), problem=problem, hint=hint
        )

    def find(revision: str) -> str:
        return git(work_tree, "rev-parse", "--quiet", "--verify", "--end-of-options", revision, problem=None)

    found = find(name)
    if not found and (branch := re.match(r"[^~^:@*?\[]+", name)):
        refs = git(work_tree, "for-each-ref", "--format=%(refname)", f"refs/remotes/*/{branch[0]}").splitlines()
        if len(refs) > 1:
            choices = " or ".join(ref.removeprefix("refs/remotes/") for ref in refs)
            raise OracleError(f"several remotes have a branch {branch[0]!r}", hint=f"write {choices}")
        found = find(refs[0] + name[branch.end() :]) if refs else ""
    if not found.isalnum():
        hint = "check its name; a shallow clone, as CI makes, must fetch it first (fetch-depth: 0 in GitHub Actions)"
        raise OracleError(f"no revision {name!r} in {work_tree}", hint=hint)
    # In a second step, since a name such as :/text would swallow the suffix.
    if commit := find(f"{found}^{{commit}}"):
        return commit
    raise OracleError(f"{name!r} is not a commit in {work_tree}", hint="name a branch, a tag or a commit that it has")


def submodules(repository: Path, commit: str) -> Iterator[tuple[str, str | None]]:
    """The path and commit of each submodule at a commit, outer ones first. One that is not checked out has None."""
    problem = f"cannot read the commit {commit[:10]} of {repository}"
    for entry in git(repository, "ls-tree", "-r", "-d", "-z", commit, problem=problem, hint="fetch it").split("\0"):
        facts, _, path = entry.partition("\t")
        if facts.startswith("160000"):
            own = facts.split()[2] if (repository / path / ".git").exists() else None
            yield path, own
            if own:
                yield from ((f"{path}/{inner}", each) for inner, each in submodules(repository / path, own))


def checkout_settings(repository: Path) -> list[object]:
    """What decides, besides the commit, which bytes a checkout writes: line endings, filters and Git LFS."""
    names = r"^(core\.(autocrlf|eol|symlinks|attributesfile)$|filter\.|lfs\.(fetch|skip))"
    settings = git(repository, "config", "--get-regexp", names, problem=None)
    home = Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"))
    attributes = [
        repository / git(repository, "rev-parse", "--git-path", "info/attributes"),
        repository
        / (git(repository, "config", "--path", "core.attributesFile", problem=None) or home / "git/attributes"),
    ]
    variables = sorted(item for item in os.environ.items() if item[0].startswith(("GIT_LFS_", "GIT_ATTR_")))
    return [settings, variables, [file.read_bytes() for file in attributes if file.is_file()]]


def write_files(work_tree: Path, commit: str, folder: Path, locks: Sequence[int] = ()) -> None:
    """Fill an empty folder as a checkout would, filters and submodules included.

    Unlike `git archive`, this keeps what export-ignore names. Unlike `git worktree`, it leaves no trace.
    """
    index = folder.with_name(f"{folder.name}.index")
    for path, own in [("", commit), *submodules(work_tree, commit)]:
        if own is None:
            continue
        for stale in (index, folder.with_name(f"{index.name}.lock")):
            stale.unlink(missing_ok=True)
        git(
            work_tree / path,
            *("-c", "core.sparseCheckout=false", f"--work-tree={folder / path}"),
            *("read-tree", "--reset", "-u", "--no-recurse-submodules", own),
            problem=f"cannot check out {own[:10]} of {work_tree / path}",
            hint="a partial clone, or one with Git LFS, may have to fetch its files first",
            locks=locks,
            GIT_INDEX_FILE=str(index),
        )
    index.unlink(missing_ok=True)

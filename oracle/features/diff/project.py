"""Works out what `oracle diff` compares where the user does not say: which packages, and which versions."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from oracle.environments.git import commit_named, git, work_tree_of
from oracle.errors import OracleError
from oracle.plan.sides import Side
from oracle.runner.layout import declared_name, source_folders
from oracle.worker.diff.names import is_test

_ENVIRONMENT = re.compile(r"(pip|python|git)=")
_NOT_PACKAGES = {
    "docs",
    "doc",
    "examples",
    "scripts",
    "tools",
    "setup",
    "noxfile",
    "tasks",
    "manage",
    "build",
    "testing",
}


def packages_of(root: Path, given: Sequence[str], old: str | None = None) -> list[str]:
    """The given packages, or else the project's own, with any that it had in the version `old`."""
    for name in given:
        if not all(map(str.isidentifier, name.split("."))):
            raise OracleError(f"{name!r} is not the name of a package", hint="give the name that is imported")
    if given:
        return list(given)
    folders = [*map(Path, source_folders(root)), root]
    patterns = ("*.py", "*/*.py", "*/*/__init__.py")
    versions = [[file for folder in folders for pattern in patterns for file in folder.glob(pattern)]]
    if old and not _ENVIRONMENT.match(old):
        commit = commit_named(work_tree_of(root, "oracle diff with a revision"), old)
        names = git(root, "ls-tree", "-r", "--name-only", "-z", commit).split("\0")
        versions.append([root / name for name in names if name.endswith(".py")])
    declared = re.sub(r"[-.]", "_", declared_name(root) or root.name).lower()
    if found := sorted({name for files in versions for name in _packages_among(files, folders, declared)}):
        return found
    raise OracleError(f"there is no Python package in {root}", hint="name one, as in: oracle diff PACKAGE")


def _packages_among(files: Sequence[Path], folders: Sequence[Path], declared: str) -> list[str]:
    """`folders` are the project's source folders and then its root, where not every folder of code is a package."""
    packages, modules = [], []
    for folder in folders:
        paths = [file.relative_to(folder).parts for file in files if file.is_relative_to(folder)]
        modules.append(_own(path[0].removesuffix(".py") for path in paths if len(path) == 1))
        packages.append(
            _own(
                first
                for first, *rest in paths
                if rest == ["__init__.py"] or (rest and (folder != folders[-1] or first.lower() == declared))
            )
        )
    named = [name for found in modules for name in found if name.lower() == declared]
    return next(filter(None, [*packages, named, *modules]), [])


def _own(names: Iterable[str]) -> list[str]:
    importable = (name for name in names if name.isidentifier() and not name.startswith("_"))
    return sorted({name for name in importable if not (is_test(name) or name in _NOT_PACKAGES)})


def side_for(packages: Sequence[str], what: str | None, root: Path) -> Side:
    """`what` is a revision, or the suffix of a side without its @. None is the work tree."""
    target = f"calls:{','.join(packages)}"
    if what is None:
        return Side(target, name="the work tree")
    if _ENVIRONMENT.match(what):
        return Side(f"{target}@{what}", name=what)
    # The commit is named by its hash, so that a pinned test or a replay still means it after the branch has moved.
    work_tree = work_tree_of(root, "oracle diff with a revision")
    return Side(f"{target}@git={commit_named(work_tree, what)}", name=what.removesuffix("..."))


def where_the_branch_began(root: Path) -> str:
    """The revision at which this branch left the default branch."""
    work_tree = work_tree_of(root, "oracle diff without --old")
    default = git(work_tree, "symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD", problem=None)
    for name in filter(None, (default, "main", "master", "origin/main", "origin/master")):
        if git(work_tree, "rev-parse", "--quiet", "--verify", name, problem=None):
            return f"{name}..."
    raise OracleError("there is no branch main or master to compare with", hint="name a revision with --old")

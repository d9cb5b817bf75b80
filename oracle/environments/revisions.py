"""The copy of the project that `@git=` asks for. The user's repository is only ever read.

Its files are those that `git checkout` would write, with line endings and filters such as Git LFS, and all of them even
in a sparse checkout. A checkout is made again after a change to the commit, the submodules that are checked out, git's
filters and attributes, or the list of Node packages. A build is also made again after a change to its command, its
variables, the tags, the installed Python packages, the folders on PATH, or a file that the command or a variable names.
"""

import json
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from importlib.metadata import Distribution
from pathlib import Path
from urllib.parse import unquote

from attrs import frozen

from oracle.environments import node_modules
from oracle.environments.git import (
    checkout_settings,
    commit_named,
    environment,
    git,
    submodules,
    work_tree_of,
    write_files,
)
from oracle.environments.store import Site, files_in, provide, stamp
from oracle.environments.variables import installed_programs, lasting
from oracle.worker.environments.imports import counterpart

# These say where the user and the tools keep their own things, and never where the project's files are.
_NOT_MOVED = re.compile(r"_|HOME|OLDPWD|TMPDIR|TEMP|TMP|(ORACLE|GIT|XDG|PYTEST|COVERAGE|COV_CORE)_.*")
_PATH = re.compile(r"""/[^\s:;,'"=<>|&)]+""")
_CODE = (".so", ".dylib", ".a", ".node", ".wasm", ".jar", ".class", ".py", ".js", ".mjs", ".cjs", ".sh", ".rb", ".pm")


@frozen
class Revision:
    """A commit of the project, checked out in a folder of its own."""

    name: str
    commit: str
    work_tree: Path
    folder: Path
    build: str | None
    building: bool = False
    """True while the build has yet to make its files."""

    def describe(self) -> str:
        return self.commit[:10] if self.commit.startswith(self.name) else f"{self.name} ({self.commit[:10]})"

    def moved(self, path: str | Path) -> Path | None:
        """Where a path of the project lies at this revision."""
        found = counterpart(str(path), str(self.work_tree), str(self.folder))
        return Path(found) if found else None

    def meant(self, path: str) -> str:
        """What an absolute path that a side is given stands for at this revision.

        Data and tools that git does not track have no other version, so they are shared. Code that was built from
        today's source is not.
        """
        moved = self.moved(path) if os.path.isabs(path) else None
        if moved is None:
            return path
        today = self.work_tree / moved.relative_to(self.folder)
        if not moved.exists() and today.exists() and not self._is_tracked(today):
            hidden = today.relative_to(self.work_tree).parts[0].startswith(".")
            files = files_in(today) if today.is_dir() else [today]
            if hidden or not ((self.building and today.is_dir()) or any(map(_is_code, files))):
                return path
        return f"{moved}{os.sep if path.endswith(os.sep) else ''}"

    def moved_text(self, text: str) -> str:
        """A text with each path into the work tree moved, as in a list of folders, a compiler's flags or a URL."""
        parts = text.split(os.pathsep)
        if all(map(os.path.exists, filter(None, parts))):
            return os.pathsep.join(map(self.meant, parts))
        # The work tree's own path may hold a space, and another path may lead there through a link.
        inside = rf"{re.escape(str(self.work_tree))}(?![\w.-])(?:{_PATH.pattern})?"
        return re.sub(rf"{inside}|(?<![\w./-])(?!//){_PATH.pattern}", lambda found: self.meant(found[0]), text)

    def moved_variables(self, variables: Mapping[str, str]) -> dict[str, str]:
        """The new value of each variable that points into the work tree."""
        moved = {name: self.moved_text(value) for name, value in variables.items() if not _NOT_MOVED.fullmatch(name)}
        return {name: value for name, value in moved.items() if value != variables[name]}

    def _is_tracked(self, path: Path) -> bool:
        return bool(git(self.work_tree, "--literal-pathspecs", "ls-files", "--", str(path), problem=None))

    def is_uncommitted(self, file: Path) -> bool:
        """Whether a file is new work, which neither HEAD has nor a build made. Git ignores what builds make."""
        listing = "--literal-pathspecs", "ls-files", "--cached", "--others", "--exclude-standard", "--", str(file)
        committed = git(self.work_tree, "--literal-pathspecs", "ls-tree", "HEAD", "--", str(file), problem=None)
        return not committed and bool(git(self.work_tree, *listing, problem=None))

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
    """Check out a revision and build it, unless the cache has it.

    `tools` is whatever else decides what a build gives, and `variables` are those that it runs with.
    """
    work_tree = work_tree_of(root, "@git=")
    commit = commit_named(work_tree, name)
    inside = os.path.relpath(root.resolve(), work_tree)

    packages = node_modules.installed_folders(work_tree, root.resolve())

    def make(site: Site) -> list[Path]:
        revision = Revision(name, commit, work_tree, site.folder / _folder_name(work_tree), build, building=True)
        revision.folder.mkdir()
        write_files(work_tree, commit, revision.folder, [site.lock])
        kept = files_in(revision.folder)
        if build:
            # Node also looks in the folders above. There, an `npm install` in the build cannot write through the links.
            for folder in packages:
                node_modules.lend(folder, site.folder / "node_modules", revision.moved)
            hint = f"its files are in {revision.folder}" if cache else "run without --no-cache to keep its files"
            kept += _build(site, revision, inside, environment() | dict(variables(revision)), hint)
        for folder in packages:
            copy = revision.folder / folder.relative_to(work_tree)
            if not any(copy.glob("[!.]*")):
                node_modules.lend(folder, copy, revision.moved)
        return [file for file in kept if os.path.lexists(file)]

    present = [path for path, own in submodules(work_tree, commit) if own]
    settings = [checkout_settings(work_tree / path) for path in ("", *present)]
    lent = [(each, each.resolve(), build and stamp(each)) for at in packages for each in node_modules.packages_in(at)]
    built = build and (build, inside, tools, _tags(work_tree), _programs(work_tree))
    doing = f"{'building' if build else 'checking out'} {name}"
    home = provide("git", (work_tree, commit, present, settings, lent, built), make, doing=doing, cache=cache)
    return Revision(name, commit, work_tree, home / _folder_name(work_tree), build)


def _folder_name(work_tree: Path) -> str:
    """The copy has the work tree's name, which some builds take for the project's."""
    return work_tree.name or "root"


def _programs(work_tree: Path) -> list[tuple[str, int]]:
    return [each for each in installed_programs(os.environ) if not Path(each[0]).resolve().is_relative_to(work_tree)]


def _build(site: Site, revision: Revision, inside: str, variables: dict[str, str], hint: str) -> list[Path]:
    """Run the build. Gives the code that it made, and the files elsewhere that it was pointed to and did not write."""
    assert revision.build
    _lend_history(revision.work_tree, revision.commit, revision.folder)
    (revision.folder / inside).mkdir(parents=True, exist_ok=True)
    command = revision.moved_text(revision.build)
    texts = [command, *(value for name, value in lasting(variables, command))]
    programs = (shutil.which(word, path=variables.get("PATH")) for word in command.split() if word.isidentifier())
    named = [*filter(None, programs), *(path for text in texts for path in _PATH.findall(text))]
    before = {file: stamp(file) for path in named if os.path.isfile(path) and (file := Path(path).resolve())}
    failure = f"the build of {revision.name} failed: {revision.build}"
    site.run(["/bin/sh", "-c", command], cwd=revision.folder / inside, env=variables, failure=failure, hint=hint)
    made = files_in(revision.folder, skip=lambda folder: folder.name in (".git", "node_modules"))
    return [*filter(_is_code, made), *(file for file, was in before.items() if file.exists() and stamp(file) == was)]


def _is_code(file: Path) -> bool:
    return file.name.endswith(_CODE) or ".so." in file.name or os.access(file, os.X_OK)


def _tags(work_tree: Path) -> str:
    return git(work_tree, "for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")


def _lend_history(work_tree: Path, commit: str, folder: Path) -> None:
    """Builds ask git for their version, so the folder becomes a repository that reads the user's objects."""
    hashes = "sha1" if len(commit) == 40 else "sha256"
    git(folder, "init", f"--object-format={hashes}", "--template=", GIT_DEFAULT_REF_FORMAT="files")
    objects, shallow = (work_tree / git(work_tree, "rev-parse", "--git-path", name) for name in ("objects", "shallow"))
    tags = _tags(work_tree)
    own = folder / ".git"
    (own / "objects" / "info" / "alternates").write_bytes(bytes(objects) + b"\n")
    (own / "packed-refs").write_bytes(os.fsencode(tags and f"{tags}\n"))
    (own / "HEAD").write_text(f"{commit}\n")
    if shallow.exists():
        shutil.copy(shallow, own)
    git(folder, "read-tree", commit)

"""Runs `oracle diff` on this project's pure core, to see what the last change to its code did.

    python -m tests.self_diff [REVISION]

The old version is REVISION, or else the newest commit whose core has other code than the work tree's. So a commit that
changes only comments, docstrings or type hints is looked past. CONTRIBUTING.md says how a deliberate change passes.

A worker has imported `oracle` before it loads a side, so no side can be another version of that name. Both versions are
therefore copied under another name, to a repository of their own in build/. It stays there, for the findings' scripts.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from fnmatch import fnmatchcase
from pathlib import Path

from oracle.environments.changes import Changes

CORE = ("oracle/core", "oracle/values")
COPIED = ("oracle", "adapters", "tests/core", "tests/support.py", "tests/warm")
MEANT = "tests/core/meant_changes.txt"
UNREACHED = "unreached"
COPY, FOLDER = "oracle_copy", Path("build/self-diff")
PACKAGES = [folder.replace("oracle/", f"{COPY}.") for folder in CORE]
LONG_TESTS = ("matching", "model", "results", "soundness", "table_cells", "tables")
"""These run whole comparisons, or loops with too many calls to replay in a minute."""
TESTS = ["pytest", "-q", "--tb=line", "tests/core", *(f"--ignore=tests/core/test_{name}.py" for name in LONG_TESTS)]
SETTINGS = "[pytest]\npythonpath = .\nmarkers = integration\naddopts = -m 'not hypothesis and not integration'\n"
OUR_NAME = re.compile(rb"\boracle(?=\.\w| import )|(?<=import )oracle\b")


def git(*words, check=True):
    return subprocess.run(["git", *map(str, words)], stdout=subprocess.PIPE, text=True, check=check).stdout.strip()


def oracle(*words):
    return subprocess.run([Path(sys.executable).with_name("oracle"), *words], cwd=FOLDER).returncode


def export(revision, paths, folder):
    """Write these paths as a revision has them. None is the work tree."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    if revision is None:
        names = git("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *paths).split("\0")
        for name in filter(os.path.isfile, names):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(name, folder / name)
    elif present := git("ls-tree", "--name-only", revision, "--", *paths).splitlines():
        archive = subprocess.run(["git", "archive", revision, *present], stdout=subprocess.PIPE, check=True)
        subprocess.run(["tar", "-xC", folder], input=archive.stdout, check=True)
    return {str(file.relative_to(folder)): str(file) for file in folder.rglob("*") if file.is_file()}


def last_other_version():
    """None if the history that this clone has shows none."""
    parents = git("log", "--first-parent", "--format=%P", "--", *CORE).splitlines()
    with tempfile.TemporaryDirectory() as scratch:
        today = export(None, CORE, Path(scratch, "new"))
        for revision in ["HEAD", *(line.split()[0] for line in parents if line)]:
            if Changes(today, export(revision, CORE, Path(scratch, revision))).all:
                return revision
    return None


def copy_renamed(revision, folder):
    for file in map(Path, export(revision, COPIED, folder).values()):
        if file.suffix == ".py":
            file.write_bytes(OUR_NAME.sub(COPY.encode(), file.read_bytes()))
    (folder / "oracle").rename(folder / COPY)
    for link in ("adapters", "fixtures"):
        (folder / COPY / link).unlink(missing_ok=True)
    if (folder / "adapters").exists():
        (folder / "adapters").rename(folder / COPY / "adapters")
    (folder / "pytest.ini").write_text(SETTINGS)


def make_repository(old):
    """Its one commit is the old version, and its work tree is today's."""
    with tempfile.TemporaryDirectory() as scratch:
        copy_renamed(old, Path(scratch, "old"))
        copy_renamed(None, FOLDER)
        git("init", "-q", "-b", "before", FOLDER)
        there = "--git-dir", FOLDER / ".git", "--work-tree", Path(scratch, "old")
        who = "-c", "user.name=oracle", "-c", "user.email=oracle@localhost"
        git(*there, "add", "--all", "--force")
        git(*there, "update-ref", "HEAD", git(*who, *there, "commit-tree", "-m", old, git(*there, "write-tree")))


def meant_since(old):
    """The names in the lines that were added since the old version. Older lines were about other changes."""
    earlier = git("show", f"{old}:{MEANT}").splitlines() if git("ls-tree", old, "--", MEANT) else []
    added = [line for line in Path(MEANT).read_text().splitlines() if line not in earlier]
    entries = [line.split(maxsplit=1) for line in added if line.strip() and not line.startswith("#")]
    if bare := [entry[0] for entry in entries if len(entry) == 1]:
        sys.exit(f"error: {MEANT} gives no reason after {bare[0]}")
    return [name for name, _ in entries]


def judge(comparison, meant):
    names = {each.get("function", each["id"]).replace(COPY, "oracle") for each in comparison["findings"]}
    for reason in comparison["hollow"]:
        if reason["check"] != "changed-lines":
            sys.exit(f"error: {reason['message']}")
        names.add(UNREACHED)
    if unexplained := sorted(name for name in names if not any(fnmatchcase(name, pattern) for pattern in meant)):
        lines = "".join(f"\n  {name}  REASON" for name in unexplained)
        sys.exit(f"error: the change is not shown to be harmless. If you mean it, add to {MEANT}:{lines}")
    print(f"passed, since {MEANT} explains: {', '.join(sorted(names))}")


def main(old=None):
    old = old or (Path(".git").exists() and last_other_version())
    if not old:
        message = (
            "the core was not compared: no earlier version of it is here (in a shallow clone: git fetch --unshallow)"
        )
        sys.exit(f"error: {message}") if os.environ.get("CI") else print(f"skipped: {message}")
        return
    print("the core, against", git("log", "-1", "--format=%h (%s)", old, "--"), flush=True)
    meant = meant_since(old)
    make_repository(old)
    if oracle("record", *PACKAGES, "-o", "calls", "--", *TESTS) not in (0, 1):  # a test that fails still gives calls
        sys.exit("error: the core's tests did not run, so there are no calls to compare")
    # A search would find other things on another machine, and fail a commit that its author saw pass.
    status = oracle("diff", *PACKAGES, "--old=before", "--calls=calls", "--search=0", "--json=report.json")
    if status not in (1, 3):
        sys.exit(status)
    [comparison] = json.loads((FOLDER / "report.json").read_text())["comparisons"]
    judge(comparison, meant)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Runs today's tests on today's source and on the other one.

Today's source is copied too. Otherwise a test that only fails for being in a copy would count as red.
"""

import filecmp
import os
import tempfile
from pathlib import Path

from oracle.environments.git import git
from oracle.errors import OracleError
from oracle.tools.red_first.checkout import Checkout, files_in
from oracle.tools.red_first.suite import Suite
from oracle.tools.red_first.verdict import failure, judge
from oracle.tools.verdict import Verdict


def red_first(suite: Suite, *, rev: str | None, patch: Path | None) -> Verdict:
    """Check that new tests pass today, and fail on the source at `rev` or with `patch` applied."""
    checkout, place = suite.checkout, f"at {rev}" if rev else "with the patch"
    with tempfile.TemporaryDirectory(prefix="oracle-") as scratch:
        today, other, past = (Path(scratch).resolve() / str(n) / checkout.root.name for n in range(3))
        checkout.copy(today)
        if rev:
            checkout.export(rev, other)
            for name in filter(checkout.is_test, files_in(other)):
                (other / name).unlink()
        else:
            checkout.copy(other)
            problem, hint = (
                f"cannot apply {patch}",
                "make it with git diff, from today's source to the source with the bug",
            )
            file = str(Path(patch or "").resolve())
            git(other, "apply", "--whitespace=nowarn", file, problem=problem, hint=hint, GIT_DIR=os.devnull)
        checkout.copy(other, checkout.is_test)
        if _same_source(today, other):
            hint = "name the revision from before the fix; where the source looks like a test, name it with --source"
            return failure(1, f"the source {place} is the same as today's, so no test can fail there", hint)
        here = suite.run(today)
        if here.status is None:
            raise OracleError(f"the tests ran for more than {suite.timeout:g} s", hint="raise --timeout")
        there = suite.run(other)
        if not (rev and here.tests):
            return judge(here, there, None, place)
        _as_it_was(checkout, rev, past)
        return judge(here, there, suite.run(past), place)


def _same_source(today: Path, other: Path) -> bool:
    ours, theirs = ({name for name in files_in(copy) if not (copy / name).is_symlink()} for copy in (today, other))
    return ours == theirs and all(filecmp.cmp(today / name, other / name, shallow=False) for name in ours)


def _as_it_was(checkout: Checkout, rev: str, copy: Path) -> None:
    """The revision with its own tests. A new test file is there but empty, since the command may name it."""
    checkout.export(rev, copy)
    added = {name for name in checkout.files if checkout.is_test(name) and not os.path.lexists(copy / name)}
    checkout.copy(copy, added.__contains__)
    for name in added:
        (copy / name).unlink()
        if name.endswith(".py"):
            (copy / name).touch()

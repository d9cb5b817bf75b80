"""Runs the user's test command in a scratch copy, and reads what became of each test."""

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from attrs import frozen

from oracle.environments.git import environment
from oracle.errors import OracleError
from oracle.runner.reaper import Reaper
from oracle.tools.gate.results import Test, read
from oracle.tools.red_first.checkout import Checkout

PLACEHOLDER = "{junit}"
NOT_IMPORTED = re.compile(
    r"collection failure|\b(?:ImportError|ModuleNotFoundError|ERR_MODULE_NOT_FOUND)\b|Cannot find module"
    r"|AttributeError: module '[\w.]+' has no attribute|does not provide an export named"
    r"|AttributeError: <module .*> (?:has no|does not have the) attribute"
)
_TAIL_LINES = 15
_TAIL_BYTES = 1 << 20


@frozen
class Ran:
    """What one run of the test command gave."""

    status: int | None
    """None where it ran out of time."""
    output: str
    tests: dict[str, Test] | None
    """None where the command wrote no JUnit XML."""

    @property
    def tail(self) -> list[str]:
        return self.output.rstrip().split("\n")[-_TAIL_LINES:]


@frozen
class Suite:
    """The user's test command, and where it writes its JUnit XML."""

    checkout: Checkout
    command: Sequence[str]
    junit: str | None
    timeout: float

    def run(self, copy: Path) -> Ran:
        """The copy's parent folder is the run's own, and is removed afterwards."""
        folder = copy / Path.cwd().resolve().relative_to(self.checkout.root)
        folder.mkdir(parents=True, exist_ok=True)
        own, log = copy.parent / "junit.xml", copy.parent / "output"
        for stale in self._reports(folder):
            stale.unlink()
        program, *arguments = self.command
        words = [self._moved(program, copy), *(self._moved(word, copy) for word in arguments)]
        reaper = Reaper(copy.parent)
        try:
            with log.open("wb") as output:
                process = subprocess.Popen(
                    [word.replace(PLACEHOLDER, str(own)) for word in words],
                    cwd=folder,
                    env={**self._environment(copy, own), "PWD": str(folder), reaper.mark: "1"},
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
            reaper.watch(process.pid)
            try:
                status: int | None = process.wait(self.timeout)
            except subprocess.TimeoutExpired:
                status = None
            finally:
                process.kill()
                process.wait()
            text = log.read_bytes()[-_TAIL_BYTES:].decode(errors="replace").replace(str(copy), str(self.checkout.root))
            return Ran(
                status, text, None if status is None else _tests([own] if own.exists() else self._reports(folder))
            )
        except OSError as error:
            hint = "give the command as separate words after --, as in: -- python -m pytest tests"
            raise OracleError(f"cannot run {program}: {error.strerror}", hint=hint) from None
        finally:
            reaper.close()

    def _reports(self, folder: Path) -> list[Path]:
        return sorted(folder.glob(self.junit)) if self.junit else []

    def _moved(self, word: str, copy: Path) -> str:
        """A path into the checkout becomes the same path in the copy, where the copy has it."""
        root = f"{self.checkout.root}/"
        before, found, rest = f"{word}/".partition(root)
        inside = copy / rest.partition("::")[0].rstrip("/")
        # An environment must keep its own path, by which its interpreter finds its packages.
        usable = found and inside.exists() and inside.resolve().is_relative_to(copy)
        return f"{before}{copy}/{rest}".removesuffix("/") if usable else word

    def _environment(self, copy: Path, junit: Path) -> dict[str, str]:
        inherited = [self._moved(each, copy) for each in os.environ.get("PYTHONPATH", "").split(os.pathsep) if each]
        options = ["--continue-on-collection-errors", f"--junitxml={junit}"]
        return {
            **environment(),
            "PYTHONPATH": os.pathsep.join([*inherited, *(str(copy / each) for each in self._import_roots())]),
            "PYTEST_ADDOPTS": f"{os.environ.get('PYTEST_ADDOPTS', '')} {shlex.join(options)}",
        }

    def _import_roots(self) -> list[Path]:
        """An installed copy of the project, editable or not, would give the tests today's source. These come first."""
        checkout, roots = self.checkout, {Path(), Path("src")}
        packages = {Path(name).parent for name in checkout.files if Path(name).name == "__init__.py"}
        for package in packages:
            if packages.isdisjoint(package.parents) and not checkout.is_test(f"{package}/__init__.py"):
                roots.add(package.parent)
        folders = {folder for name in checkout.files for folder in Path(name).parents}
        entries = (Path(entry).resolve() for entry in sys.path)
        roots |= {entry.relative_to(checkout.root) for entry in entries if entry.is_relative_to(checkout.root)}
        return sorted(roots & folders, key=lambda root: (len(root.parts), root))


def _tests(reports: Sequence[Path]) -> dict[str, Test] | None:
    tests: dict[str, Test] = {}
    for test in (test for report in reports for test in read(report).tests):
        # A test that fails in its teardown is listed twice.
        if test.name not in tests or tests[test.name].status != "failed":
            tests[test.name] = test
    return tests if reports else None

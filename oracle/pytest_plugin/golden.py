"""The `golden` fixture, and the check for goldens that no test uses any more."""

from __future__ import annotations

import functools
import sys
from collections import defaultdict
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from oracle import current_test

if TYPE_CHECKING:
    from oracle.golden.fixture import GoldenCheck

FOLDER = "goldens"
_OUTPUT = "oracle_goldens"
_LISTED = 30


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(_Ledger(config), _OUTPUT)


@pytest.fixture
def golden(request: pytest.FixtureRequest) -> GoldenCheck:
    """`golden(value)` holds a value to the one that --oracle-update recorded for this test."""
    from oracle.golden.fixture import GoldenCheck

    ledger, test = request.config.pluginmanager.getplugin(_OUTPUT), current_test.running()
    assert isinstance(ledger, _Ledger)
    assert test
    return GoldenCheck(_folder(request.path), _name(request.node), test, ledger.claimed[str(request.path)])


def _folder(test_file: Path) -> Path:
    return test_file.parent / FOLDER / test_file.stem


def _name(item: pytest.Item) -> str:
    # Not the node id, which depends on the root folder and on xdist's groups.
    return ".".join(node.name for node in item.listchain() if isinstance(node, pytest.Class | pytest.Item))


class _Ledger:
    """By test file: the tests that exist, those that passed, and the goldens used. xdist's workers hand theirs in."""

    def __init__(self, config: pytest.Config) -> None:
        self.collected: defaultdict[str, set[str]] = defaultdict(set)
        self.passed: defaultdict[str, set[str]] = defaultdict(set)
        self.claimed: defaultdict[str, set[str]] = defaultdict(set)
        self._lines: list[str] = []
        self._orphans: list[str] = []
        self._config = config
        self._has_goldens = functools.cache(lambda folder: (folder / FOLDER).is_dir())
        # Where only some of a file's tests are collected, one that is absent may still exist.
        self._whole_files = not (config.getoption("lf", False) or any("::" in arg for arg in config.args))
        self._partial: set[str] = set()

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if self._has_goldens(item.path.parent):
            self.collected[str(item.path)].add(_name(item))

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        report = yield
        if not report.passed:
            self._partial.add(str(collector.path))
        return report

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, Any]:
        report = yield
        if changes := sys.modules.get("oracle.golden.changes"):
            self._lines += changes.unannounced
            changes.unannounced.clear()
        if (file := str(item.path)) in self.collected:
            if not report.passed:
                self.passed[file].discard(_name(item))
            elif report.when == "call":
                self.passed[file].add(_name(item))
        return report

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if handed := getattr(node, "workeroutput", {}).get(_OUTPUT):
            *tables, partial, lines = handed
            for ours, theirs in zip((self.collected, self.passed, self.claimed), tables, strict=True):
                for file, names in theirs.items():
                    ours[file].update(_received(names))
            self._partial.update(partial)
            self._lines += lines

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        tables = self.collected, self.passed, self.claimed
        if (output := getattr(self._config, "workeroutput", None)) is not None:
            sent = [{file: _sent(names) for file, names in table.items()} for table in tables]
            output[_OUTPUT] = [*sent, sorted(self._partial), [_printable(line) for line in self._lines]]
        elif self.collected and session.exitstatus in (0, 1) and not self._config.getoption("collectonly"):
            from oracle.errors import OracleError

            try:
                self._settle_orphans()
            except OracleError as error:
                self._orphans.append(f"error: {error}")
            if self._orphans:
                session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def _settle_orphans(self) -> None:
        from oracle.golden.changes import Changes, refuse_under_ci, shown
        from oracle.golden.folder import Folder, file_name

        for file in [*self.collected, *self._deleted_files()]:
            if not _folder(Path(file)).is_dir():
                continue
            folder = Folder(_folder(Path(file)))
            unused = folder.others(self.claimed[file])
            orphans = [each["case"] for each in unused if "test" in each and self._is_done(file, each["test"])]
            if not self._config.getoption("oracle_update"):
                self._orphans += [f"orphan golden: {shown(folder.path / file_name(case))}" for case in orphans]
            elif orphans:
                if not self._config.getoption("oracle_force"):
                    refuse_under_ci("--oracle-update", "--oracle-force")
                changes = Changes(folder)
                for case in orphans:
                    changes.remove(case)
                changes.apply()
                self._lines.append(changes.describe())

    def _is_done(self, file: str, test: str) -> bool:
        """Whether a test has used all the goldens that it ever will: it passed, or it exists no more."""
        whole = self._whole_files and file not in self._partial
        return test in self.passed[file] or (whole and test not in self.collected.get(file, ()))

    def _deleted_files(self) -> Iterator[str]:
        asked = [self._config.invocation_params.dir / arg for arg in self._config.args]
        for parent in sorted({Path(file).parent for file in self.collected}):
            if any(parent.is_relative_to(path.resolve()) for path in asked):
                files = (parent / f"{folder.name}.py" for folder in sorted((parent / FOLDER).iterdir()))
                yield from (str(file) for file in files if not file.exists())

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._lines or self._orphans:
            terminalreporter.section("goldens")
        for lines, red in ((sorted(self._lines, key=lambda text: "\n  added" in text), False), (self._orphans, True)):
            for text in lines[:_LISTED]:
                terminalreporter.write_line(_printable(text), red=red)
            if len(lines) > _LISTED:
                terminalreporter.write_line(f"... and {len(lines) - _LISTED:,} more", red=red)
        if any(line.startswith("orphan") for line in self._orphans):
            terminalreporter.write_line("FAILED: no test uses these; to remove them: pytest --oracle-update", red=True)


def _printable(text: str) -> str:
    from oracle.report.escape import visible

    return visible(text)


def _sent(names: set[str]) -> list[bytes]:
    return [name.encode(errors="surrogatepass") for name in names]


def _received(names: list[bytes]) -> list[str]:
    return [name.decode(errors="surrogatepass") for name in names]

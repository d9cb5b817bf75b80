"""The `golden` fixture, and the check for goldens that no test uses any more."""

from __future__ import annotations

import functools
import sys
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from oracle.support import current_test

if TYPE_CHECKING:
    from oracle.features.goldens.fixture import GoldenCheck
    from oracle.worker.golden.folder import Folder

FOLDER = "goldens"
_OUTPUT = "oracle_goldens"
_LISTED = 30
_LEDGER = pytest.StashKey["_Ledger"]()


def pytest_configure(config: pytest.Config) -> None:
    config.stash[_LEDGER] = ledger = _Ledger(config)
    config.pluginmanager.register(ledger, _OUTPUT)
    # Another plugin's fixture of this name, such as pytest-golden's, must keep its meaning.
    installed = filter(_is_installed, config.pluginmanager.get_plugins())
    if not any(callable(getattr(plugin, "golden", None)) for plugin in installed):
        config.pluginmanager.register(_Fixture(), "oracle_golden_fixture")


def _is_installed(plugin: object) -> bool:
    """A conftest's fixture overrides ours by itself, and only in its own folder."""
    return not str(getattr(plugin, "__file__", "")).endswith("conftest.py")


class _Fixture:
    @pytest.fixture
    def golden(self) -> GoldenCheck:
        """`golden(value)` holds a value to the one that --oracle-update recorded for this test."""
        test = current_test.running()  # pytest's `request` would cost as much as the check itself
        assert test
        ledger: _Ledger = test.item.config.stash[_LEDGER]
        return ledger.check_for(test)


def _folder(test_file: Path) -> Path:
    # A doctest's file may have the stem of a module beside it.
    return test_file.parent / FOLDER / (test_file.stem if test_file.suffix == ".py" else test_file.name)


def _name(item: pytest.Item) -> str:
    # Not the node id, which depends on the root folder and on xdist's groups.
    if type(item.parent) is pytest.Module:
        return item.name
    return ".".join(node.name for node in item.listchain() if isinstance(node, pytest.Class | pytest.Item))


class _Ledger:
    """Records for each test file the tests that exist, ask for goldens and passed, and the goldens used.

    Under xdist, each worker sends its records to the controller.
    """

    def __init__(self, config: pytest.Config) -> None:
        self.collected: defaultdict[str, set[str]] = defaultdict(set)
        self.asking: defaultdict[str, set[str]] = defaultdict(set)
        self.passed: defaultdict[str, set[str]] = defaultdict(set)
        self.claimed: defaultdict[str, set[str]] = defaultdict(set)
        self._tables = self.collected, self.asking, self.passed, self.claimed
        self._folders: dict[str, Folder] = {}
        self._in_order: defaultdict[str, list[str]] = defaultdict(list)
        """The tests that ask for goldens and were selected."""
        self._checks: dict[str, Callable[[str, current_test.Test], GoldenCheck]] = {}
        self._lines: list[str] = []
        self._orphans: list[str] = []
        self._config = config
        self._has_goldens = functools.cache(lambda file: (Path(file).parent / FOLDER).is_dir())
        # Where only some of a file's tests are collected, one that is absent may still exist.
        self._whole_files = not (config.getoption("lf", False) or any("::" in arg for arg in config.args))
        self._partial: set[str] = set()

    def check_for(self, test: current_test.Test) -> GoldenCheck:
        if (file := str(test.item.path)) not in self._checks:
            from oracle.features.goldens.fixture import GoldenCheck
            from oracle.features.goldens.read_ahead import ReadAhead

            goldens = ReadAhead(self._folder_of(file), self._in_order[file])
            self._checks[file] = functools.partial(GoldenCheck, goldens, self.claimed[file])
        return self._checks[file](_name(test.item), test)

    def _folder_of(self, file: str) -> Folder:
        if file not in self._folders:
            from oracle.worker.golden.folder import Folder

            self._folders[file] = Folder(_folder(Path(file)))
        return self._folders[file]

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if self._has_goldens(file := str(item.path)):
            self.collected[file].add(name := _name(item))
            if "golden" in getattr(item, "fixturenames", ()):
                self.asking[file].add(name)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        for item in session.items if self.asking else ():
            if "golden" in getattr(item, "fixturenames", ()):
                self._in_order[str(item.path)].append(_name(item))

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if not report.passed:
            self._partial.add(str(collector.path))
        return report

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        passed = report.outcome == "passed"
        if (report.when == "call" or not passed) and (file := str(item.path)) in self.collected:
            (set.add if passed else set.discard)(self.passed[file], _name(item))
        return report

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: object) -> None:
        if handed := getattr(node, "workeroutput", {}).get(_OUTPUT):
            *tables, partial, lines = handed
            for ours, theirs in zip(self._tables, tables, strict=True):
                for file, names in theirs.items():
                    ours[file].update(_received(names))
            self._partial.update(partial)
            self._lines += lines

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if changes := sys.modules.get("oracle.features.goldens.changes"):
            self._lines += changes.unannounced
            changes.unannounced.clear()
        if (output := getattr(self._config, "workeroutput", None)) is not None:
            sent = [{file: _sent(names) for file, names in table.items()} for table in self._tables]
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
        files = [file for file in (*self.collected, *self._deleted_files()) if _folder(Path(file)).is_dir()]
        unused = {
            file: {
                each["case"]: each["test"]
                for each in self._folder_of(file).others(self.claimed[file])
                if "test" in each
            }
            for file in files
        }
        if not any(unused.values()):
            return
        from oracle.features.goldens.changes import Changes, refuse_under_ci
        from oracle.support.files import shortened
        from oracle.worker.golden.folder import file_name

        updating = self._config.getoption("oracle_update")
        heir = self._unrecorded(unused) if updating else None
        for file, tests in unused.items():
            folder = self._folder_of(file)
            changes = Changes(folder)
            for case in (case for case, test in tests.items() if self._is_done(file, test)):
                line = f"orphan golden: {shortened(folder.path / file_name(case))}"
                if not updating:
                    self._orphans.append(line)
                elif heir and tests[case] not in self.passed[file]:
                    why = f"{heir} may be its test under a new name"
                    self._orphans.append(f"kept {line}, since {why}; update that too, or delete the file")
                else:
                    changes.remove(case)
            if changes:
                if not self._config.getoption("oracle_force"):
                    refuse_under_ci("--oracle-update", "--oracle-force")
                changes.apply()
                self._lines.append(changes.describe())

    def _unrecorded(self, unused: dict[str, dict[str, str]]) -> str | None:
        """A test that asks for goldens, did not pass, and has none that wait for it."""
        for file, tests in self.asking.items():
            if waiting := tests - self.passed[file] - set(unused.get(file, {}).values()):
                return f"{Path(file).name}::{min(waiting)}"
        return None

    def _is_done(self, file: str, test: str) -> bool:
        """Whether a test has used all the goldens that it ever will: it passed, or it exists no more."""
        whole = self._whole_files and file not in self._partial
        return test in self.passed[file] or (whole and test not in self.collected.get(file, ()))

    def _deleted_files(self) -> Iterator[str]:
        asked = [self._config.invocation_params.dir / arg for arg in self._config.args]
        for parent in sorted({Path(file).parent for file in self.collected}):
            if any(parent.is_relative_to(path.resolve()) for path in asked):
                for name in sorted(folder.name for folder in (parent / FOLDER).iterdir()):
                    if not ((parent / f"{name}.py").exists() or (parent / name).is_file()):
                        yield str(parent / f"{name}.py")

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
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

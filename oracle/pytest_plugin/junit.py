"""Adds to pytest's JUnit XML what `oracle gate` needs and pytest leaves out. Without --junitxml it does nothing."""

from __future__ import annotations

from collections.abc import Generator

import pytest

from oracle.tools.gate import STOPPED, SUBTESTS_PASSED


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("xmlpath", None):
        config.pluginmanager.register(_Recorder(config), "oracle_junit")


class _Recorder:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._subtests: list[str] = []
        self._passed = False

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        """pytest calls this for pytest.exit() too. Where that was in a fixture, its own XML looks complete."""
        for plugin in self._config.pluginmanager.get_plugins():
            if hasattr(plugin, "add_global_property"):
                plugin.add_global_property(STOPPED, excinfo.typename)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "setup":
            self._subtests, self._passed = [], False
        elif hasattr(report, "context"):
            self._subtests.append(report.outcome)
        elif report.when == "call":
            self._passed = report.passed

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Generator[None, object, object]:
        """pytest writes a test with one skipped subtest just as it writes a skipped test."""
        if self._passed and {"passed", "skipped"} <= set(self._subtests):
            item.user_properties.append((SUBTESTS_PASSED, self._subtests.count("passed")))
        return (yield)

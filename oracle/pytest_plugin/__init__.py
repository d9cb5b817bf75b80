"""The pytest plugin. It loads in every test run of every user, so it imports almost nothing."""

from __future__ import annotations

from collections.abc import Generator

import pytest

from oracle.pytest_plugin import plain_imports
from oracle.support import current_test

_OPTIONS = {
    "seed": ("N|random", "use this seed in every comparison"),
    "max_examples": ("N", "generate this many cases in each comparison"),
    "no_skip": (None, "treat a missing tool or corpus as an error, even in an optional comparison"),
    "update": (None, "write goldens instead of comparing with them"),
    "force": (None, "allow --oracle-update even under CI"),
    "take_over": (None, "let --oracle-update change another comparison's goldens"),
    "in_process": (None, "run the sides in this process, for a debugger"),
}
"""The flags that set an option of every comparison: the name of each one's value, if it takes one, and its help."""
_PARTS = (
    "oracle.pytest_plugin.tiers",
    "oracle.pytest_plugin.golden",
    "oracle.pytest_plugin.junit",
    "oracle.pytest_plugin.earlier",
)
_GIVEN = pytest.StashKey[dict[str, object]]()


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    add = parser.getgroup("oracle", "differential testing").addoption
    for name, (metavar, text) in _OPTIONS.items():
        kind = {"metavar": metavar} if metavar else {"action": "store_true"}
        add(f"--oracle-{name.replace('_', '-')}", help=text, **kind)
    add("--oracle-profile", metavar="NAME", help="apply [profiles.NAME] of the config file")
    add("--oracle-replay", metavar="ID", help="run only the stored input of this finding")
    plain_imports.install()
    for part in _PARTS:
        pluginmanager.import_plugin(part)


def pytest_configure(config: pytest.Config) -> None:
    given = {name: config.getoption(f"oracle_{name}") for name in _OPTIONS}
    config.stash[_GIVEN] = {name: value for name, value in given.items() if value is not None and value is not False}


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, object, object]:
    config, option = item.config, item.config.option
    test = current_test.Test(
        item.nodeid, config.rootpath, dict(config.stash[_GIVEN]), option.oracle_profile, option.oracle_replay
    )
    test.item = item
    current_test.tests.append(test)
    try:
        result = yield
    finally:
        current_test.tests.pop()
    if test.replay and not test.replayed:
        pytest.exit(f"{test.id} no longer makes the comparison that found {test.replay}", pytest.ExitCode.USAGE_ERROR)
    return result


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    reports = [report for outcome in ("passed", "failed") for report in terminalreporter.stats.get(outcome, ())]
    for report in reports:
        count = dict(getattr(report, "user_properties", ())).get(current_test.KNOWN)
        if count and not hasattr(report, "context"):  # a subtest's report repeats its test's properties
            terminalreporter.write_line(f"oracle: {count} known finding{'s' * (count > 1)} in {report.nodeid}")

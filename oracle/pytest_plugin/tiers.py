"""Test tiers and time budgets."""

from __future__ import annotations

import ast
import os
from collections import Counter
from collections.abc import Generator, Iterator
from typing import Any

import pytest

from oracle.errors import nearest

_MARKERS = {
    "integration": "needs a tool, a server or a new environment",
    "soak": "a long test",
    "bench": "a benchmark",
}
_TIERS = ("unit", *_MARKERS)
_ON_DEMAND = frozenset({"soak", "bench"})
_OVER = "oracle over budget"
_SHARED_BUDGET = pytest.StashKey[float | None]()
_LEFT_OUT = pytest.StashKey[dict[str, int]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("oracle").addoption
    tiers = f"run only these tiers: {', '.join(_TIERS)} or all"
    budget = "fail a test that takes longer (500ms, 2s); under CI, only report it"
    add("--oracle-tier", action="append", metavar="TIERS", help=tiers)
    add("--oracle-budget", metavar="TIME", help=budget)
    parser.addini("oracle_tiers", "the tiers that run without being asked for; by default, all", type="args")
    parser.addini("oracle_budget", budget)


def pytest_configure(config: pytest.Config) -> None:
    for name, meaning in _MARKERS.items():
        config.addinivalue_line("markers", f"{name}: {meaning} (see --oracle-tier)")
    config.addinivalue_line("markers", "oracle_budget(time): this test's own time budget, or None for no budget")
    # A mistake is refused here, since one that an xdist worker meets is shown as an internal error.
    _named(config.getoption("oracle_tier") or [], "--oracle-tier")
    _named(config.getini("oracle_tiers"), "oracle_tiers")
    try:
        config.stash[_SHARED_BUDGET] = _seconds(config.option.oracle_budget or config.getini("oracle_budget") or None)
    except ValueError as error:
        raise pytest.UsageError(str(error)) from None


@pytest.hookimpl(trylast=True)  # after any hook that adds markers
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    chosen = _named(config.getoption("oracle_tier") or [], "--oracle-tier")
    usual = _named(config.getini("oracle_tiers"), "oracle_tiers")
    if not chosen and not usual:
        return  # the project has not asked for tiers, so its markers mean what it wants them to
    running = chosen or usual | set(_selected_markers(config.getoption("markexpr")))
    by_name = set() if chosen else _named_tests(config)
    kept: list[pytest.Item] = []
    dropped: list[pytest.Item] = []
    for item in items:
        asked = _tiers_of(item) & running or (str(item.path), item.nodeid.partition("::")[2].split("[")[0]) in by_name
        (kept if asked else dropped).append(item)
    if not dropped:
        return
    items[:] = kept
    config.hook.pytest_deselected(items=dropped)
    config.stash[_LEFT_OUT] = dict(Counter(max(_tiers_of(item)) for item in dropped))
    # xdist tells its controller nothing of deselected tests.
    getattr(config, "workeroutput", {})["oracle_left_out"] = config.stash[_LEFT_OUT]


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any) -> None:
    if left_out := getattr(node, "workeroutput", {}).get("oracle_left_out"):
        node.config.stash[_LEFT_OUT] = left_out


def _tiers_of(item: pytest.Item) -> set[str]:
    marked = {marker.name for marker in item.iter_markers()} & _MARKERS.keys()
    return marked & _ON_DEMAND or marked or {"unit"}


def _named(words: list[str], where: str) -> set[str]:
    names = {name for word in words for name in word.strip(", ").replace(" ", "").split(",")}
    if unknown := sorted(names - {*_TIERS, "all"}):
        raise pytest.UsageError(f"{where}: there is no tier {unknown[0]!r}; {nearest(unknown[0], (*_TIERS, 'all'))}")
    return set(_TIERS) if "all" in names else names


def _selected_markers(expression: str) -> Iterator[str]:
    """The markers that `-m` asks for. "not integration" matches a soak test too, but does not ask for one."""

    def wanted(node: ast.AST, positive: bool) -> Iterator[str]:
        if isinstance(node, ast.Name) and positive:
            yield node.id
        for child in ast.iter_child_nodes(node):
            yield from wanted(child, positive != isinstance(node, ast.UnaryOp))

    try:
        return wanted(ast.parse(expression.strip()), True)
    except SyntaxError:
        return iter(())


def _named_tests(config: pytest.Config) -> set[tuple[str, str]]:
    """The file and name of each test that the command line names, as an editor's run button does."""
    parts = (argument.partition("::") for argument in config.args)
    return {
        (os.path.abspath(config.invocation_params.dir / file), test.split("[")[0]) for file, _, test in parts if test
    }


def _seconds(budget: object) -> float | None:
    if budget is None:
        return None
    from oracle.plan.options.values import duration

    try:
        return duration(budget)
    except ValueError as error:
        raise ValueError(f"a test's time budget cannot be {budget!r}: {error}") from None


def _overrun(item: pytest.Item, seconds: float) -> str | None:
    marker = item.get_closest_marker("oracle_budget")
    if marker:
        budget = _seconds(marker.args[0] if marker.args else marker.kwargs.get("time", ""))
    elif not (budget := item.config.stash[_SHARED_BUDGET]) or _tiers_of(item) & _ON_DEMAND:
        return None
    return f"took {seconds:.3g} s, over its budget of {budget:g} s" if budget and seconds > budget else None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    # Fixtures are not timed: a shared one would be charged to whichever test came first.
    if report.when != "call" or not report.passed or hasattr(report, "wasxfail"):
        return report
    try:
        overrun = _overrun(item, report.duration)
    except ValueError as error:
        report.outcome, report.longrepr = "failed", str(error)
        return report
    # A shared runner's speed says little about the tests.
    if overrun and os.environ.get("CI", "").lower() not in ("", "0", "false"):
        report.user_properties.append((_OVER, overrun))
    elif overrun:
        report.outcome, report.longrepr = "failed", f"the test passed, but {overrun}"
    return report


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter, config: pytest.Config) -> None:
    for report in terminalreporter.stats.get("passed", ()):
        if overrun := dict(getattr(report, "user_properties", ())).get(_OVER):
            terminalreporter.write_line(f"oracle: {report.nodeid} {overrun}; CI is set, so that only reports")
    for tier, count in sorted(config.stash.get(_LEFT_OUT, {}).items()):
        tests = f"{count} {tier} test{'s' * (count > 1)}"
        terminalreporter.write_line(f"oracle: {tests} did not run; ask with --oracle-tier {tier}", yellow=True)

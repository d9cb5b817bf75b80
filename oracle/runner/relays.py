"""Brings back what a test would have seen had a side run in its own process: coverage, logs, warnings, mock calls."""

import logging
import pickle
import sys
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from oracle.runner.launch import Hook, Launch
from oracle.support import current_test

if TYPE_CHECKING:
    from unittest.mock import NonCallableMock

    from _pytest.logging import LogCaptureHandler
    from coverage import Coverage

WARNINGS: Hook = (f"{__name__}:_watch_warnings", ())
_MOST_WARNINGS = 100


class Relay(NamedTuple):
    start: Hook
    """Called in the worker before the side loads. It returns a function, which gives the news as the worker leaves."""
    deliver: Callable[[Any], None]
    """Called in this process with the news."""


def relays_for(launch: Launch, reached: Iterable[object]) -> list[Relay]:
    """`reached` holds the live objects that a forked side can reach."""
    relays = []
    coverage = sys.modules.get("coverage")
    if not launch.environment and hasattr(coverage, "Coverage") and coverage and (meter := coverage.Coverage.current()):
        relays.append(Relay(("oracle.worker.tracing:start", (_what_to_trace(meter),)), partial(_add_lines, meter)))
    if launch.forked and uses_fixture("caplog"):
        relays.append(Relay((_watch_logs, ()), _add_logs))
    if launch.forked and current_test.running():
        relays.append(Relay(WARNINGS, _add_warnings))
    if mock := sys.modules.get("unittest.mock"):
        mocks: list[Any] = [value for value in reached if issubclass(type(value), mock.NonCallableMock)]
        if roots := [each for each in mocks if vars(each).get("_mock_new_parent") is None]:
            relays.append(Relay((_watch_mocks, (roots,)), partial(_add_calls, roots)))
    return relays


def uses_fixture(*names: str) -> bool:
    test = current_test.running()
    return bool(test) and not set(names).isdisjoint(getattr(test and test.item, "fixturenames", ()))


def _what_to_trace(meter: "Coverage") -> dict[str, object]:
    # Only coverage's private record has the sources as absolute paths, and the test may have changed folder.
    sources = meter._inorout
    assert sources, "the meter has started"
    return {
        "branch": meter.get_option("run:branch"),
        "source": list(getattr(sources, "source_dirs", None) or getattr(sources, "source", ())) or None,
        "source_pkgs": list(sources.source_pkgs) or None,
        "include": list(sources.include) or None,
        "omit": [*sources.omit, *([] if "oracle" in sources.source_pkgs else [f"{Path(__file__).parent.parent}/*"])],
    }


def _add_lines(meter: "Coverage", news: dict[str, list[Any]]) -> None:
    from coverage.files import relative_filename

    if meter.get_option("run:relative_files"):
        news = {relative_filename(file): lines for file, lines in news.items()}
    data = meter.get_data()
    (data.add_arcs if meter.get_option("run:branch") else data.add_lines)(news)


def _caplog() -> "LogCaptureHandler":
    test = current_test.running()
    assert test
    handler: LogCaptureHandler = test.item.config.pluginmanager.get_plugin("logging-plugin").caplog_handler
    return handler


def _watch_logs() -> Callable[[], list[dict[str, object]]]:
    handler = _caplog()
    handler.reset()

    def fields(record: logging.LogRecord) -> dict[str, object]:
        return {name: _portable(value) for name, value in vars(record).items()} | {
            "msg": record.getMessage(),
            "args": (),
            "exc_info": None,
        }

    return lambda: list(map(fields, handler.records))


def _add_logs(records: list[dict[str, object]]) -> None:
    for fields in records:
        _caplog().handle(logging.makeLogRecord(fields))


def _watch_warnings() -> Callable[[], list[tuple[str, object, str, int]]]:
    seen: dict[tuple[str, object, str, int], None] = {}

    def record(message: Warning | str, category: type[Warning], filename: str, lineno: int, *_: object) -> None:
        if len(seen) < _MOST_WARNINGS:
            seen[str(message), category, filename, lineno] = None

    warnings.showwarning = record  # type: ignore[assignment]
    return lambda: [(text, _portable(category), file, line) for text, category, file, line in seen]


def _add_warnings(seen: list[tuple[str, object, str, int]]) -> None:
    for text, category, file, line in seen:
        kind = category if isinstance(category, type) and issubclass(category, Warning) else Warning
        warning = kind.__new__(kind, text)  # its own constructor may want other arguments
        warnings.showwarning(warning, kind, file, line)


def _watch_mocks(
    mocks: list["NonCallableMock"],
) -> Callable[[], list[tuple[int, str, list[object], dict[str, object]]]]:
    earlier = [len(mock.mock_calls) for mock in mocks]
    return lambda: [
        (index, name, list(map(_portable, args)), {key: _portable(value) for key, value in keywords.items()})
        for index, mock in enumerate(mocks)
        for name, args, keywords in mock.mock_calls[earlier[index] :]
    ]


def _add_calls(mocks: list["NonCallableMock"], calls: list[tuple[int, str, list[object], dict[str, object]]]) -> None:
    for index, name, args, keywords in calls:
        called = mocks[index]
        with suppress(AttributeError):  # the side gave its copy of the mock an attribute that this one lacks
            for step in filter(None, name.replace("()", ".return_value").split(".")):
                called = getattr(called, step)
            called._increment_mock_call(*args, **keywords)  # this records a call, and runs no side effect


def _portable(value: object) -> object:
    """The value, or its repr where it cannot travel to another process."""
    try:
        pickle.loads(pickle.dumps(value))
    except Exception:
        return repr(value)
    return value

"""Measures a worker's lines for the coverage.py that is running in the parent, as under pytest-cov."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any


def start(settings: dict[str, Any]) -> Callable[[], dict[str, list[Any]]]:
    """Returns a function that stops measuring, and gives the lines or arcs that ran in each file."""

    import coverage

    meter = coverage.Coverage(data_file=None, config_file=False, **settings)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        meter.start()

    def finish() -> dict[str, list[Any]]:
        meter.stop()
        warnings.simplefilter("ignore")  # coverage warns of each source that this one worker did not import
        data = meter.get_data()
        read = data.arcs if settings["branch"] else data.lines
        return {file: list(ran) for file in data.measured_files() if (ran := read(file))}

    return finish

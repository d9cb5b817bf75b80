"""Runs coverage.py inside a worker. It needs only that and the standard library of Python 3.9."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from typing import Any

from oracle.adapter import Adapter, context
from oracle.errors import OracleError
from oracle.worker.coverage.files import locate, python_files
from oracle.worker.loading import import_name
from oracle.worker.observers import Observer, observers
from oracle.worker.wrappers import Wrapper, overrides

FILES = "files.json"
DATA = "data"

_running: list[Any] = []


def start(names: Sequence[str], side_file: str | None, folder: str) -> None:
    """Called before the side is imported. It leaves the list of source files in `folder`, where the data will go."""
    try:
        import coverage
    except ImportError:
        hint = "install oracle-difftest[cov], or coverage in the subject's own environment"
        raise OracleError("--cov needs coverage.py", hint=hint) from None
    # Loading `path/to/file.py:name` will put this folder on the import path.
    nearby = [import_name(os.path.abspath(os.path.join(context.root, side_file)))[0]] if side_file else []
    places = []
    for name in names:
        found = locate(name, context.root, nearby)
        if not any(True for place in found for _ in python_files(place)):
            raise OracleError(f"--cov {name} has no Python source", hint="give a package, a module, a folder or a file")
        places += found
    with open(os.path.join(folder, f"{FILES}.{os.getpid()}"), "w") as draft:
        json.dump([file for place in places for file in python_files(place)], draft)
    os.replace(draft.name, os.path.join(folder, FILES))
    # A pattern has no way to quote these, but "?" matches each.
    patterns = [place.translate(dict.fromkeys(b"[]*", "?")) + "/*" * os.path.isdir(place) for place in places]
    meter = coverage.Coverage(
        os.path.join(folder, DATA), data_suffix=True, branch=True, include=patterns, config_file=False
    )
    meter.set_option("run:disable_warnings", ["no-data-collected", "already-imported"])
    meter.start()
    _running.append(meter)


class Metered(Wrapper, Observer):
    """Saves what `start` measures when the worker leaves."""

    def __init__(self, inner: Adapter) -> None:
        super().__init__(inner)
        self._meter = _running.pop()
        observers.append(self)
        self.in_turn = inner.in_turn
        for method in ("run", "run_batch"):
            if overrides(inner, method):
                setattr(self, method, getattr(inner, method))

    def news(self, *, last: bool) -> None:
        if last:
            self._meter.save()  # to a file of this process's own

    def teardown(self) -> None:
        try:
            super().teardown()
        finally:
            self._meter.stop()
            self._meter.save()

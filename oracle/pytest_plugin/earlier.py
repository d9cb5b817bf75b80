"""Turns the last run's JUnit XML into an error as pytest starts.

pytest writes its XML only as it ends, so a run that is killed would leave the last one's for `oracle gate`.
"""

from __future__ import annotations

import os
from pathlib import Path

import pytest

_UNFINISHED = """<?xml version="1.0" encoding="utf-8"?>
<testsuites><testsuite name="pytest" tests="1" errors="1"><testcase classname="pytest" name="the run is complete">
<error message="the last run that was to write this report did not finish" /></testcase></testsuite></testsuites>
"""


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """This runs before a wrong flag or a broken conftest.py can end the run."""
    given = vars(early_config.known_args_namespace)
    if not given.get("xmlpath") or any(given.get(flag) for flag in ("help", "version", "markers")):
        return
    path = Path(os.path.expanduser(os.path.expandvars(given["xmlpath"])))
    if os.path.isfile(path) and os.access(path, os.R_OK | os.W_OK):
        from oracle.support.files import replace_or_empty

        with path.open("rb") as file:
            is_report = b"<testsuite" in file.read(100)
        if is_report:
            replace_or_empty(path, _UNFINISHED)

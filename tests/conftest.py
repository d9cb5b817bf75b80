import os

import pytest

from oracle import Unavailable
from oracle.errors import Missing
from oracle.support import current_test

UNDER_CI = bool(os.environ.get("CI"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """A test whose tool this machine lacks is skipped, except in CI, which installs them all."""
    try:
        return (yield)
    except (Missing, Unavailable) as error:
        if UNDER_CI:
            raise
        pytest.skip(str(error))


@pytest.fixture(autouse=True, scope="session")
def _as_a_user():
    """Tests see the environment of a user's own machine, and not this test run's."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("CI", "GITHUB_ACTIONS", "ORACLE_PROFILE", "PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE"):
            patch.delenv(name, raising=False)
        # Its plugin would double the time that each pytest takes to start, and so flatter the benchmarks.
        patch.setenv("PYTEST_ADDOPTS", "-p no:schemathesis")
        yield


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty current folder, which also takes the reports of a failing assert_agree."""
    monkeypatch.chdir(tmp_path)
    current_test.running().root = tmp_path
    return tmp_path

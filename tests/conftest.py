import gc
import os

import pytest

from oracle import Unavailable
from oracle.errors import Missing
from oracle.runner.kept.standard import StandardState
from oracle.support import current_test
from tests.warm import servers

OTHER_PLUGINS_OFF = "-p no:schemathesis -p no:anyio -p no:platformdirs"
UNDER_CI = bool(os.environ.get("CI"))


@pytest.fixture
def pytester(pytester, monkeypatch):
    monkeypatch.setenv("PYTEST_ADDOPTS", OTHER_PLUGINS_OFF)  # pytest's own fixture has removed it
    return pytester


@pytest.fixture
def cold():
    """Each command of this test gets a new interpreter."""
    servers.wanted = False


def pytest_addoption(parser):
    parser.addoption("--cold", action="store_true", help="start a new interpreter for every command that a test runs")


def pytest_collection_finish():
    """Each collection of garbage, and each search for patches, would go through all that was imported."""
    StandardState()  # it finds the tables of codecs through the collector, and no worker is kept without them
    gc.freeze()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    servers.wanted = not (item.config.getoption("cold") or item.get_closest_marker("bench"))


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
        # These plugins would triple the time that each pytest takes to start, and so flatter the benchmarks.
        patch.setenv("PYTEST_ADDOPTS", OTHER_PLUGINS_OFF)
        servers.variables = dict(os.environ)
        yield
    servers.close()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty current folder, which also takes the reports of a failing assert_agree."""
    monkeypatch.chdir(tmp_path)
    current_test.running().root = tmp_path
    return tmp_path

import pytest

from tests.environments.projects import Project


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ORACLE_CACHE_DIR", str(tmp_path / "cache"))


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty git repository, which is also the current folder."""
    made = Project(tmp_path / "project")
    monkeypatch.chdir(made.path)
    return made

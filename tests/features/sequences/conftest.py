import pytest


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    """The ids that servers made are kept in the cache, and these servers are gone after each test."""
    monkeypatch.setenv("ORACLE_CACHE_DIR", str(tmp_path / "cache"))

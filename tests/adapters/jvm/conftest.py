import pytest

import oracle


@pytest.fixture(autouse=True)
def no_stored_answers(monkeypatch):
    """These tests are about what the tools say now."""
    monkeypatch.setattr(oracle.context, "cache", False)

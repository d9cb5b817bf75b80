"""Driving an adapter directly, as a worker would."""

from contextlib import contextmanager
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


@contextmanager
def running(adapter):
    adapter.setup()
    try:
        yield adapter
    finally:
        adapter.teardown()

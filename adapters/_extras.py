"""The optional libraries that some adapters need."""

import sys
from importlib.util import find_spec

from oracle import Unavailable


def require(module: str, extra: str) -> None:
    if find_spec(module) is None:
        raise Unavailable(f"this side needs {module}: pip install 'oracle-difftest[{extra}]'")


def import_httpx() -> None:
    """Without its command line, which is slow to import and draws a random number. After that, no fork is kept."""
    require("httpx", "http")
    if "httpx" not in sys.modules:
        sys.modules["httpx._main"] = None  # type: ignore[assignment]  # httpx does without one that it cannot import
        try:
            import httpx  # noqa: F401
        finally:
            del sys.modules["httpx._main"]

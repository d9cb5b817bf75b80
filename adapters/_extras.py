"""The optional libraries that some adapters need."""

from importlib.util import find_spec

from oracle import Unavailable


def require(module: str, extra: str) -> None:
    if find_spec(module) is None:
        raise Unavailable(f"this side needs {module}: pip install 'oracle-difftest[{extra}]'")

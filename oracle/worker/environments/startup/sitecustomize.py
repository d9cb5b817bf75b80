"""Python runs this at start-up in every process that a side with an environment starts, since PYTHONPATH names it."""

import os
import sys
from importlib.machinery import PathFinder


def _run(name: str, path: "list[str]") -> object:
    spec = PathFinder.find_spec(name, path)
    if spec is None or spec.loader is None:
        return None
    module = type(sys)(name)
    module.__file__, module.__spec__ = spec.origin, spec
    spec.loader.exec_module(module)
    return module


_here = os.path.dirname(__file__)
sys.path[:] = [entry for entry in sys.path if entry != _here]
if "ORACLE_REPLACEMENTS" in os.environ:
    _run("sources", [os.path.dirname(_here)]).install()  # type: ignore[attr-defined]
_run("imports", [os.path.dirname(_here)]).install()  # type: ignore[attr-defined]
_run("sitecustomize", sys.path)  # the one that this file stands in front of

"""Python runs this at start-up in every process of a recorded command, since PYTHONPATH names its folder."""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

_here = os.path.dirname(__file__)
sys.path[:] = [entry for entry in sys.path if entry != _here]

# The recorder is loaded by its location, since this Python may not have oracle. Afterwards the name is free again, so
# that the command can import an oracle of its own.
_package = sys.modules["oracle"] = type(sys)("oracle")
_package.__path__ = [os.path.dirname(os.path.dirname(os.path.dirname(_here)))]
_package.__spec__ = ModuleSpec("oracle", None, is_package=True)
_hooks = __import__("oracle.worker.diff.hooks", fromlist=["install"])
if _hooks.PACKAGES in os.environ:  # a command may start a child with PYTHONPATH and no other variable
    _hooks.install()
for _name in [name for name in sys.modules if name.partition(".")[0] == "oracle"]:
    del sys.modules[_name]

_next = PathFinder.find_spec("sitecustomize", sys.path)  # the one that this file stands in front of
if _next and _next.loader:
    _module = type(sys)("sitecustomize")
    _module.__file__, _module.__spec__ = _next.origin, _next
    _next.loader.exec_module(_module)

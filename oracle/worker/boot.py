"""The script that a fresh interpreter runs: python boot.py CHANNEL COUNTER [CONTROL], all file descriptors."""

import os
import sys


def main() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != os.path.realpath(here)]
    # The package is loaded by its location. Putting its parent on the path would bring all its neighbours along,
    # and they would shadow the other environment's own.
    from importlib.machinery import ModuleSpec, SourceFileLoader

    home = os.path.dirname(here)
    loader = SourceFileLoader("oracle", os.path.join(home, "__init__.py"))
    package = sys.modules["oracle"] = type(sys)("oracle")
    package.__spec__ = ModuleSpec("oracle", loader, origin=loader.path, is_package=True)
    package.__path__ = package.__spec__.submodule_search_locations = [home]
    package.__file__ = loader.path
    loader.exec_module(package)

    from oracle.worker.serve import serve

    channel, counter, *control = map(int, sys.argv[1:])
    del sys.argv[1:]
    serve(channel, counter, control=control[0] if control else None)


if __name__ == "__main__":
    main()

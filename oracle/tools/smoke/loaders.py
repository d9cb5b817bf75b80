"""The two ways to load a file, as adapters. A case is the file's absolute path."""

import importlib
import importlib.util
import os
import sys

from oracle.adapter import Adapter, Failed, Unsupported, context
from oracle.values.messages import message_of

_SKIPS = ("Skipped", "SkipTest")


class Importer(Adapter):
    """Imports a Python file. Each needs a new process, or it could lean on what an earlier one imported."""

    def run(self, path: str, /) -> None:
        try:
            # A module that the worker has loaded already, or has bytecode for, is held to its source too.
            with open(path, "rb") as file:
                source = file.read()
            compile(source, path, "exec", dont_inherit=True)
            if not _runs_when_imported(path, source):
                _import(path)
        except BaseException as error:
            raise _verdict(error) from None


def _runs_when_imported(path: str, source: bytes) -> bool:
    """Whether a file is a build script, or a package's program with nothing to hold it back."""
    folder, name = os.path.split(path)
    if name == "setup.py":
        in_package = os.path.isfile(os.path.join(folder, "__init__.py"))
        return not in_package or b"setuptools" in source or b"distutils" in source
    return name == "__main__.py" and b"\nif __name__ ==" not in source


def _verdict(error: BaseException) -> Exception:
    name = type(error).__name__
    if name in _SKIPS:
        return Unsupported(message_of(error))
    if isinstance(error, SyntaxError) and error.filename:
        return Failed(f"{error.msg}\nat {error.filename}:{error.lineno or 1}", kind=name)
    import traceback

    frames = [each for each in traceback.extract_tb(error.__traceback__) if each.filename != __file__]
    theirs = [each for each in frames if _holds(context.root, each.filename) and "site-packages" not in each.filename]
    place = "".join(f"\nat {each.filename}:{each.lineno}: {each.line}" for each in (theirs or frames)[-1:])
    if isinstance(error, SystemExit):
        return Failed(f"SystemExit({error.code!r}){place}", kind="exits")
    return Failed(message_of(error) + place, kind=name)


def _import(path: str) -> None:
    folder = _home(path)
    try:
        _import_from(folder, path)
    except ImportError as error:
        # Nothing marks a namespace package, until one of its modules imports by a relative name.
        wider = next(
            (entry for entry in (os.path.join(context.root, "src"), context.root) if _holds(entry, folder)), ""
        )
        if not wider or not str(error).startswith("attempted relative import"):
            raise
        _import_from(wider, path)


def _holds(outer: str, inner: str) -> bool:
    return inner.startswith(outer.rstrip(os.sep) + os.sep)


def _home(path: str) -> str:
    """The folder that the file's name starts from: the one above its outermost package, or else its own."""
    home = folder = os.path.dirname(path)
    while os.path.basename(folder).isidentifier():
        is_package = os.path.isfile(os.path.join(folder, "__init__.py"))
        if not is_package and (folder == context.root or not _holds(context.root, folder)):
            break
        folder = os.path.dirname(folder)
        home = folder if is_package else home
    return home


def _import_from(folder: str, path: str) -> None:
    parts = os.path.relpath(path, folder).removesuffix(".py").split(os.sep)
    if parts[-1] == "__init__" and len(parts) > 1:
        parts.pop()
    in_package = os.path.dirname(path) != folder
    # The package here outranks an installed one. A loose http.py must not hide the standard library's from others.
    sys.path.insert(0 if in_package else len(sys.path), folder)
    name = ".".join(parts)
    if in_package:
        if not _holds(os.path.realpath(folder), os.path.realpath(_file_of(parts[0]))):
            for loaded in [loaded for loaded in sys.modules if loaded.partition(".")[0] == parts[0]]:
                del sys.modules[loaded]
        if len(parts) > 1:
            importlib.import_module(".".join(parts[:-1]))
    elif name in sys.modules or name in sys.stdlib_module_names:
        name = f"{name}_smoke"
    if os.path.realpath(_file_of(name)) != os.path.realpath(path):
        # By its place and not its name, which could lead to another file.
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec
        assert spec.loader
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


def _file_of(module: str) -> str:
    return getattr(sys.modules.get(module), "__file__", None) or os.devnull


class Checker(Adapter):
    """Runs a command on each file where it lies, so that the file's neighbours can be found."""

    def __init__(self, command: str) -> None:
        from oracle.adapters._argv import launchable

        self._argv = launchable(command)

    def run(self, path: str, /) -> None:
        import subprocess

        from oracle.adapters._child import describe_exit

        # What it prints goes where the worker's own output does, which is captured within bounds.
        argv = [word.replace("{}", path) for word in self._argv]
        if status := subprocess.call(argv) or _check_as_module(argv, path):
            raise Failed(f"the command {describe_exit(status)}", kind="fails")


def _check_as_module(argv: list[str], path: str) -> int:
    """`node --check` exits 0, without parsing it, on a file that it only guesses to be an ES module."""
    import subprocess

    is_node = any(os.path.basename(word) in ("node", "nodejs") for word in argv)
    if not is_node or {"--check", "-c"}.isdisjoint(argv) or path not in argv or path.endswith((".mjs", ".cjs")):
        return 0
    with open(path, "rb") as file:
        source = file.read()
    from_stdin = [word for word in argv if word != path]
    if not subprocess.run([*from_stdin, "--input-type=commonjs"], input=source, capture_output=True).returncode:
        return 0
    return subprocess.run([*from_stdin, "--input-type=module"], input=source).returncode

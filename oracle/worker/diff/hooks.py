"""Makes a Python process record its calls to some packages."""

from __future__ import annotations

import builtins
import os
import re
import sys
from _thread import get_ident
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from types import CodeType

from oracle.worker.diff.instrument import RECORDER, instrument
from oracle.worker.diff.names import Names, is_test
from oracle.worker.diff.recorder import Recorder
from oracle.worker.diff.spelling import temporary_folder

PACKAGES = "ORACLE_RECORD_PACKAGES"
FOLDER = "ORACLE_RECORD_FOLDER"
"""Each process writes a file of its own there, with a line of JSON for each call."""
HOOKS = "__oracle_hooks__"
"""The built-in name of this module in a recorded process, where it cannot be imported."""

_STANDARD = os.path.join(os.path.dirname(os.__file__), "")
_INSTALLED = re.compile(r"[/\\](site|dist)-packages[/\\]")
_ORACLE = os.path.dirname(os.path.dirname(os.path.dirname(__file__))) + os.sep
_RECORDING_CODE = os.path.dirname(__file__) + os.sep


def install() -> None:
    """From now on, every module that may call the packages is rewritten as it is imported, and so is every doctest."""
    temporary_folder()
    names = Names(os.environ[PACKAGES].split())
    path = os.path.join(os.environ[FOLDER], f"{os.getpid()}.jsonl")
    setattr(builtins, RECORDER, Recorder(names, os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)))
    setattr(builtins, HOOKS, sys.modules[__name__])
    tops = "|".join(re.escape(package.partition(".")[0]) for package in names.packages)
    imports_them = re.compile(rf"^\s*(?:import|from) (?:{tops})\b".encode(), re.MULTILINE)
    usual = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        file, module = loader.path, loader.name
        installed = _INSTALLED.search(file)
        if module == "doctest" and not installed:
            source = loader.get_data(file) + f"\ncompile = {HOOKS}.rewritten\n".encode()
            return compile(source, file, "exec", dont_inherit=True)
        is_package = names.covers(module) and not module.endswith(".__main__")
        if is_package or file.startswith(_ORACLE) or (file.startswith(_STANDARD) and not installed):
            return usual(loader, name)
        source = loader.get_data(file)
        if installed and not (imports_them.search(source) or (is_test(module) and module.startswith(names.packages))):
            return usual(loader, name)
        return rewritten(source, file, "exec")  # no bytecode is read or written for it

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
    _hide_from_audit_hooks()


def _hide_from_audit_hooks() -> None:
    """A rewritten hook enters the recorder, which raises audit events itself, so those must not reach the hook."""
    add, getframe = sys.addaudithook, sys._getframe
    looking: set[int] = set()  # the threads that are looking at a frame, which raises events too

    def addaudithook(hook: Callable[[str, tuple[object, ...]], object]) -> None:
        def filtered(event: str, args: tuple[object, ...]) -> None:
            if (thread := get_ident()) in looking:
                return
            looking.add(thread)
            try:
                cause = getframe().f_back
                is_ours = cause is not None and cause.f_code.co_filename.startswith(_RECORDING_CODE)
            finally:
                looking.remove(thread)
            if not is_ours:
                hook(event, args)

        add(filtered)

    sys.addaudithook = addaudithook


def rewritten(source: str | bytes, file: str, mode: str, flags: int = 0, dont_inherit: bool = True) -> CodeType:
    """Like `compile`, for code whose calls are recorded. What cannot be rewritten runs as it is."""
    try:
        tree = instrument(source, file, mode, getattr(builtins, RECORDER).sites)
        code: CodeType = compile(tree, file, mode, flags, dont_inherit)  # type: ignore[call-overload]
    except (SyntaxError, ValueError, RecursionError):
        code = compile(source, file, mode, flags, dont_inherit)
    return code


def run_script() -> None:
    """Do what `python FILE` or `python -c CODE` does. Python compiles those where no hook can reach."""
    del sys.argv[0]
    main = vars(sys.modules["__main__"])
    source: str | bytes
    if sys.argv[0] == "-c":
        source, file = sys.argv.pop(1), "<string>"
    else:
        file = main["__file__"] = os.path.abspath(sys.argv[0])
        sys.path[0] = os.path.dirname(file)
        with open(file, "rb") as script:
            source = script.read()
    exec(rewritten(source, file, "exec"), main)


def run_doctests() -> None:
    """Run the examples in the packages' docstrings, and in the files that the arguments name."""
    import doctest

    temporary_folder()
    names = Names(os.environ[PACKAGES].split())
    names.import_all()
    for name, module in list(sys.modules.items()):
        if names.covers(name):
            try:
                doctest.testmod(module, report=False)
            except Exception as error:
                print(f"the doctests of {name} cannot be read: {error}")
    for file in sys.argv[1:]:
        doctest.testfile(file, module_relative=False, report=False, encoding="utf-8")

"""What a worker can tell about the code that it loaded: where it is from, and whether it is the other side's too."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Iterable
from types import CodeType, FunctionType, ModuleType

from oracle.adapter import Adapter
from oracle.values.fingerprint import fingerprint
from oracle.values.freeze import Freezer
from oracle.worker.loading import Function

_DEPTH = 4
_own: set[str] = set()


def implementation(adapter: Adapter) -> object:
    return adapter.function if isinstance(adapter, Function) else adapter


def module_of(thing: object) -> ModuleType | None:
    while isinstance(thing, functools.partial):
        thing = thing.func
    return sys.modules.get(getattr(thing, "__module__", None) or type(thing).__module__)


def package_version(module: ModuleType | None) -> str | None:
    package = sys.modules.get(module.__name__.partition(".")[0]) if module else None
    if package is None or package.__name__ == "oracle" or is_standard(package):
        return None
    version = vars(package).get("__version__")
    return version if isinstance(version, str) else None


def count_as_own(packages: tuple[str, ...]) -> None:
    """These packages are the project's, even where this worker imports them from an installed copy."""
    _own.update(packages)


def is_library(module: ModuleType | None) -> bool:
    """Whether a module is part of the standard library or of an installed package that is not the project's."""
    if module is None or module.__name__ in ("builtins", "__main__"):
        return False
    if any(f"{module.__name__}.".startswith(f"{package}.") for package in _own):
        return False
    folders = (getattr(module, "__file__", None) or "").split(os.sep)
    return "site-packages" in folders or "dist-packages" in folders or is_standard(module)


def is_standard(module: ModuleType) -> bool:
    file = getattr(module, "__file__", None)
    if file is None:  # only the spec has the true name of some, such as _io
        return getattr(vars(module).get("__spec__"), "name", module.__name__) in sys.builtin_module_names
    return file.startswith(os.path.dirname(os.__file__) + os.sep) and "-packages" not in file


def stateful(thing: object) -> bool:
    """Whether a callable carries state of its own from one call to the next."""
    if isinstance(thing, (Adapter, type)):
        return False
    if isinstance(thing, functools.partial):
        return stateful(thing.func) or any(map(_mutable, (*thing.args, *thing.keywords.values())))
    if isinstance(thing, FunctionType):
        return bool(thing.__closure__) or any(map(_mutable, thing.__defaults__ or ()))
    if hasattr(thing, "__self__"):
        return not (thing.__self__ is None or isinstance(thing.__self__, (ModuleType, type, str, bytes)))
    return hasattr(thing, "__dict__") or hasattr(thing, "__slots__")


def is_constant(thing: object, depth: int = 0) -> bool:
    """Whether a value, or all that a function holds in its closure and defaults, can never change."""
    if isinstance(thing, FunctionType):
        if thing.__closure__ and _assigns_cells(thing.__code__):
            return False
        cells = [cell.cell_contents for cell in thing.__closure__ or () if "empty>" not in repr(cell)]
        parts = [*cells, *(thing.__defaults__ or ()), *(thing.__kwdefaults__ or {}).values()]
    elif isinstance(thing, functools.partial):
        parts = [thing.func, *thing.args, *thing.keywords.values()]
    elif isinstance(thing, (tuple, frozenset)):
        parts = list(thing)
    else:
        return not _mutable(thing) or (callable(thing) and not stateful(thing))
    return depth < _DEPTH and all(is_constant(part, depth + 1) for part in parts)


def _assigns_cells(code: CodeType) -> bool:
    from opcode import opmap

    inner = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return opmap["STORE_DEREF"] in code.co_code[::2] or any(map(_assigns_cells, inner))


def _mutable(value: object) -> bool:
    return not (value is None or isinstance(value, (int, float, str, bytes, tuple, frozenset, type, FunctionType)))


def identity_of(thing: object) -> str:
    """Text that two workers share only where they hold the same code with the same settings."""
    try:
        return _identify(thing, 0)
    except Exception:  # a proxy or a mock may answer anything when asked for an attribute
        return f"#{id(thing)}"


def _identify(thing: object, depth: int) -> str:
    def each(things: Iterable[object]) -> str:
        return ",".join(_identify(item, depth + 1) for item in things)

    if depth > _DEPTH:
        return f"#{id(thing)}"
    if isinstance(thing, FunctionType):
        code = thing.__code__
        if not os.path.isfile(code.co_filename) and not code.co_filename.startswith("<frozen"):
            return f"#{id(thing)}"
        cells = [cell.cell_contents for cell in thing.__closure__ or () if "empty>" not in repr(cell)]
        place = (os.path.realpath(code.co_filename), code.co_firstlineno, thing.__qualname__)
        body = (code.co_code, code.co_names, repr(code.co_consts) if "<" in thing.__qualname__ else "")
        return f"{place}{body}({each([*cells, thing.__defaults__, thing.__kwdefaults__])})"
    if isinstance(thing, functools.partial):
        return f"partial({each([thing.func, *thing.args, *sorted(thing.keywords), *thing.keywords.values()])})"
    if isinstance(thing, ModuleType):
        return f"{thing.__name__}:{getattr(thing, '__file__', '')}"
    if isinstance(thing, type):
        return f"#{id(thing)}" if "<" in thing.__qualname__ else f"{each([module_of(thing)])}:{thing.__qualname__}"
    if callable(thing) and hasattr(thing, "__qualname__"):
        inner = [getattr(thing, name, None) for name in ("__self__", "__func__", "__wrapped__")]
        if any(item is not None for item in inner) or not hasattr(thing, "__dict__"):
            return f"{thing.__qualname__}({each([module_of(thing), *inner])})"
    if isinstance(thing, Adapter):
        return f"{each([type(thing), *vars(thing), *vars(thing).values()])}"
    freezer = Freezer(max_depth=_DEPTH, homes=False, consume=False)
    frozen = freezer.whole(thing)
    return f"{each([type(thing)])}{fingerprint(frozen)}" if freezer.faithful else f"#{id(thing)}"

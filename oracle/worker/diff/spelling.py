"""Writes live values as Python source, without using them up and without reading a package's private state."""

from __future__ import annotations

import functools
import io
import os
import re
import sys
import tempfile
import weakref
from collections.abc import Callable, Iterable, Sequence
from enum import Enum
from types import BuiltinMethodType, FunctionType, MethodType, ModuleType

from oracle.worker.diff.history import Step, Variable
from oracle.worker.diff.names import Names, is_private, is_test

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_LONGEST = 20_000
_MOST_PARTS = 2_000
_LITERALS = (type(None), bool, int, bytes, range, type(...))
_WRITTEN_BY_REPR = {"datetime": "", "re": "", "decimal": "decimal.", "fractions": "fractions.", "uuid": "uuid."}
_LOCKS = {"lock": "threading.Lock()", "RLock": "threading.RLock()"}
CONTAINERS = (list, tuple, dict, set, frozenset)


@functools.cache
def temporary_folder() -> str:
    """Call it before the user's code runs, but not on import: it writes a file, which would rule out a host."""
    return os.path.join(tempfile.gettempdir(), "")


class Unspellable(Exception):
    """A value cannot be written as source. The message says what it is."""


class Helper(Unspellable):
    """What is called is a function of the test's own, so no call is lost."""


class Objects:
    """The variable that stands for each live object. It keeps none of them alive, since a test may check that."""

    def __init__(self) -> None:
        self.by_id: dict[int, tuple[Callable[[], object] | None, type, Variable | Callable[[], Variable]]] = {}

    def add(self, value: object, variable: Variable | Callable[[], Variable]) -> None:
        """`variable` may be a function that makes it when it is first needed."""
        reference = weakref.ref(value) if type(value).__weakrefoffset__ else None
        self.by_id[id(value)] = reference, type(value), variable

    def forget_unless_among(self, result: object, given: Sequence[Variable]) -> None:
        """Without a weak reference, a result at a known address is new, unless the call was given that very object."""
        if (known := self.by_id.get(id(result))) and known[0] is None and known[2] not in given:
            del self.by_id[id(result)]

    def get(self, value: object) -> Variable | None:
        if id(value) not in self.by_id:
            return None
        reference, cls, variable = self.by_id.pop(id(value))
        if cls is not type(value) or (reference and reference() is not value):
            return None  # another object has taken its address
        variable = variable if isinstance(variable, Variable) else variable()
        self.by_id[id(value)] = reference, cls, variable
        return variable


def is_data(value: object) -> bool:
    """Whether a value is written as what it holds, whatever call made it."""
    cls = type(value)
    return cls in (*_LITERALS, *CONTAINERS, str, float, complex, slice) or (
        cls.__module__ in _WRITTEN_BY_REPR and cls.__name__ not in ("Match", "Context")
    )


class Speller:
    """Writes the values of one statement, and notes what the statement then needs."""

    def __init__(self, names: Names, objects: Objects) -> None:
        self._names, self._objects = names, objects
        self._uses: list[Variable] = []
        self._imports: set[str] = set()
        self._of_package = False
        self._parts = 0

    def step(self, text: str) -> Step:
        if len(text) > _LONGEST:
            raise Unspellable("a very large value")
        return Step(text, self._uses, self._imports, of_package=self._of_package)

    def argument(self, value: object) -> str:
        """Like `spell`, but what a call could change or use up gets a variable, to be looked at afterwards."""
        if type(value) not in (list, dict, set, bytearray, io.StringIO, io.BytesIO):
            return self.spell(value)
        inner = Speller(self._names, self._objects)
        return self.use(Variable(inner.step(inner.spell(value)), type(value)))

    def refuse_helper(self, function: object) -> None:
        try:
            is_helper = (variable := self._objects.get(function)) and variable.is_helper
        except Unspellable:
            is_helper = type(function) is FunctionType
        if is_helper:
            raise Helper

    def use(self, variable: Variable) -> str:
        self._uses.append(variable)
        return variable.name

    def imported(self, name: str) -> str:
        """Note the import that a dotted name needs."""
        module = name
        while module not in sys.modules and "." in module:
            module = module.rpartition(".")[0]
        self._imports.add(name.rpartition(".")[0] if module == name and self._names.covers(name) else module)
        return name

    def spell(self, value: Any) -> str:
        self._parts += 1
        if self._parts > _MOST_PARTS:
            raise Unspellable("a very large value")
        cls = type(value)
        if is_data(value):
            return self._data(value)
        if name := self._names.of(value):
            self._of_package = True
            return self.imported(name)
        if issubclass(cls, Enum) and str(value.name).isidentifier():
            return f"{self.spell(cls)}.{value.name}"
        if variable := self._objects.get(value):
            return self.use(variable)
        if cls is ModuleType:
            return self._module(value.__name__)
        if cls is MethodType and is_test(type(value.__self__).__module__) and not self._objects.get(value.__self__):
            return self._of_test_case(value.__func__, value.__self__)
        if cls in (MethodType, BuiltinMethodType) and not isinstance(value.__self__, (ModuleType, type(None))):
            return self.member(value.__self__, value.__name__)
        return self._by_name(value) or self._of_library(value)

    def _of_test_case(self, method: Any, owner: object) -> str:
        """A test case cannot be made again, so its method gets a stand-in with the attributes that it names."""
        names = [name for name in method.__code__.co_names if hasattr(owner, name)]
        attributes = ", ".join(f"{name}={self.spell(getattr(owner, name))}" for name in names)
        self._imports.add("types")
        return f"types.MethodType({self.spell(method)}, types.SimpleNamespace({attributes}))"

    def member(self, owner: object, name: str) -> str:
        if is_private(name) or not name.isidentifier():
            raise Unspellable("a private name")
        return f"({self.spell(owner)}).{name}" if type(owner) is int else f"{self.operand(owner)}.{name}"

    def operand(self, value: object) -> str:
        """A value, in brackets where it needs them beside an operator."""
        text = self.spell(value)
        return f"({text})" if text.startswith(("-", "lambda ", "lambda:")) else text

    def _all(self, values: Iterable[object]) -> str:
        return ", ".join(map(self.spell, values))

    def _data(self, value: Any) -> str:
        cls = type(value)
        if cls is str:
            return repr(self._in_scratch(value) if value.startswith(temporary_folder()) else value)
        if cls is float:
            return repr(value) if value - value == 0 else f"float('{value}')"
        if cls is complex:
            return f"complex({self._all((value.real, value.imag))})"
        if cls is slice:
            return f"slice({self._all((value.start, value.stop, value.step))})"
        if cls is list:
            return f"[{self._all(value)}]"
        if cls is tuple:
            return f"({self._all(value)}{',' * (len(value) == 1)})"
        if cls is dict:
            return "{" + ", ".join(f"{self.spell(key)}: {self.spell(item)}" for key, item in value.items()) + "}"
        if cls in (set, frozenset):
            items = "{" + ", ".join(sorted(map(self.spell, value))) + "}" if value else ""
            return items if items and cls is set else f"{cls.__name__}({items})"
        if cls in _LITERALS:
            return repr(value)
        self._imports.add(cls.__module__)
        if cls is re.Pattern:
            return f"re.compile({value.pattern!r}, {value.flags})"
        if (zone := getattr(value, "tzinfo", None)) and not is_data(zone):
            return f"{value.replace(tzinfo=None)!r}.replace(tzinfo={self.spell(zone)})"
        return _WRITTEN_BY_REPR[cls.__module__] + repr(value)

    def _in_scratch(self, path: str) -> str:
        """A test's temporary file will be gone, so the call gets a copy of it in its own scratch folder."""
        name = os.path.basename(path)
        if os.path.isfile(path) and os.path.getsize(path) < _LONGEST:
            with open(path, "rb") as file:
                write = Step(f"pathlib.Path({name!r}).write_bytes({file.read()!r})", (), ["pathlib"], of_package=False)
            self.use(Variable(write, bytes, name=name))
        return "." if os.path.isdir(path) else name

    def _module(self, name: str) -> str:
        if is_test(name) or name == "__main__" or (self._names.covers(name) and not self._names.is_public(name)):
            raise Unspellable("a private or test module")
        self._of_package |= self._names.covers(name)
        self._imports.add(name)
        return name

    def _by_name(self, value: Any) -> str | None:
        """A function or class of another library."""
        if not callable(value):
            return None
        home = getattr(value, "__module__", None) or getattr(getattr(value, "__objclass__", None), "__module__", None)
        name = getattr(value, "__qualname__", None)
        if not isinstance(home, str) or not isinstance(name, str) or self._names.covers(home):
            return None
        for module in (home.partition(".")[0].lstrip("_"), home):
            if (
                functools.reduce(lambda at, part: getattr(at, part, None), name.split("."), sys.modules.get(module))
                is value
            ):
                return name if module == "builtins" else f"{self._module(module)}.{name}"
        return None

    def _of_library(self, value: Any) -> str:
        cls = type(value)
        if cls in (io.StringIO, io.BytesIO):
            return f"{self.spell(cls)}({value.getvalue()[value.tell() :]!r})"
        if cls.__module__ == "_thread" and cls.__name__ in _LOCKS:
            self._imports.add("threading")
            return _LOCKS[cls.__name__]
        if cls.__module__.startswith("pathlib"):
            self._imports.add("pathlib")
            return f"pathlib.{'Path' if hasattr(value, 'stat') else cls.__name__}({self.spell(str(value))})"
        if cls.__module__ == "numpy" and hasattr(value, "tolist") and value.size < _MOST_PARTS:
            self._imports.add("numpy")
            return f"numpy.array({self.spell(value.tolist())}, {value.dtype.str!r})" + "[()]" * (not value.shape)
        if cls.__module__ == "collections" and isinstance(value, dict):
            factory = [value.default_factory] if hasattr(value, "default_factory") else []
            return f"{self.spell(cls)}({self._all([*factory, dict(value)])})"
        if cls.__module__ == "builtins" and cls.__name__.startswith("dict_") and "iterator" not in cls.__name__:
            return self.spell(list(value))
        if not self._names.owns(cls) and (dates := [base for base in cls.__mro__ if base.__module__ == "datetime"]):
            return self.spell(dates[0](*value.__reduce__()[1]))  # as a library that freezes time makes them
        if cls is bytearray:
            return f"bytearray({bytes(value)!r})"
        if cls.__module__ == "builtins" and cls.__name__.endswith("iterator"):
            maker, args, *position = value.__reduce__()
            if maker is iter and len(args) == 1:
                return f"iter({self.spell(args[0][position[0] :] if position and position[0] else args[0])})"
        made = "that no public call made" if self._names.owns(cls) else "that cannot be written as source"
        raise Unspellable(f"a {cls.__name__} {made}")

"""What a class lets a caller read from its instances, beside what they store: properties and class attributes.

A property can make new objects without end, as a path's parent does. So properties are followed two objects deep, and
not into a second object of the same class. What a property changes in its own object is put back.
"""

from __future__ import annotations

import enum
import functools
import os
import sys
from collections.abc import Callable
from types import GetSetDescriptorType, MemberDescriptorType

# Like the standard library, these compute their properties from what is stored. Some take very long, or ask the clock.
_SETTLED_LIBRARIES = frozenset(
    {"numpy", "pandas", "polars", "pyarrow", "PIL", "pydantic", "scipy", "sympy", "mpmath", "networkx", "torch"}
    | {"xarray", "dask", "shapely", "bs4", "pendulum"}
)
_STANDARD_LIBRARY = os.path.dirname(functools.__file__) + os.sep


class Members:
    """The public members that `cls` has from classes that could be under test."""

    def __init__(self, cls: type) -> None:
        self.properties: list[str] = []
        self.constants: list[str] = []
        self.private_caches: dict[str, Callable[[object], object]] = {}
        owners = {name: base for base in reversed(cls.__mro__) for name in vars(base) if type(name) is str}
        own = {base for base in cls.__mro__ if not is_settled(base)}
        for name, base in sorted(owners.items()):
            member = vars(base)[name]
            if base not in own:
                continue
            if name.startswith("_"):
                if isinstance(member, functools.cached_property):
                    self.private_caches[name] = member.func
            elif issubclass(cls, enum.Enum) and name in cls.__members__:
                continue
            elif _is_property(member, base):
                self.properties.append(name)
            elif not callable(member) and not hasattr(type(member), "__get__") and name != "model_config":
                self.constants.append(name)


def is_settled(cls: type) -> bool:
    """Whether `cls` is a part of the standard library or of one of `_SETTLED_LIBRARIES`."""
    name = str(cls.__module__)
    module = sys.modules.get(name)
    if name in ("types", "abc", "enum", "pydantic.main") and getattr(module, cls.__name__, None) is not cls:
        return not cls.__flags__ & (1 << 9)  # a class that is made at run time names the module that made it
    if name.partition(".")[0] in _SETTLED_LIBRARIES or name in sys.builtin_module_names:
        return True
    file = getattr(module, "__file__", None) or ""
    return file.startswith(_STANDARD_LIBRARY) and "-packages" not in file[len(_STANDARD_LIBRARY) :]


def _is_property(member: object, owner: type) -> bool:
    kind = type(member)
    if not hasattr(kind, "__get__") or kind in (MemberDescriptorType, GetSetDescriptorType):
        return False
    if any("property" in base.__name__.lower() for base in kind.__mro__):
        return True
    # A project's own descriptor. Another library's may be a relation, which would query a database.
    same_project = str(kind.__module__).partition(".")[0] == str(owner.__module__).partition(".")[0]
    return same_project and not callable(member)

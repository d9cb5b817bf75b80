"""A side as a user gives it: what to run, and how."""

import functools
import re
import sys
from collections.abc import Callable, Mapping
from typing import Any

from attrs import Factory, field, frozen

from oracle.adapter import Adapter
from oracle.errors import OracleError, nearest
from oracle.runner.launch import Hook
from oracle.worker.identity import is_library
from oracle.worker.targets import PYTHON, bundled_kind, parse_target

_ENVIRONMENT = re.compile(r"@(python|pip|git)=")
_SUFFIX = re.compile(r"(?=@(?:python|pip|git)=|#[\w.-]+(?:@|$))")


@frozen
class Side:
    """A side with settings of its own. Where none are needed, the string, callable or adapter will do."""

    side: str | Adapter | Callable[..., object]
    name: str | None = None
    options: Mapping[str, object] = Factory(dict)
    """Keyword arguments for the adapter's class, or for the function."""
    env: Mapping[str, str] = Factory(dict)
    cwd: str | None = None
    fresh: bool = False
    """A new process for every case."""
    map: str | Callable[..., object] | None = None
    """A function that turns each case into this side's input."""
    build: str | None = None
    """The command that builds this side at @git=REV."""
    parsed: bool = False
    """Its outputs are values already, its strings too, so --parse leaves them alone."""
    wrap: tuple[Hook, ...] = ()
    hash_seed: int | None = None
    serve: str | None = None
    """The command that starts the server of a side such as "http://localhost:{port}". It has {port} in it too."""

    target: object = field(init=False, eq=False, repr=False)
    """What to run: `side` without its environment."""
    kind: str = field(init=False, eq=False, repr=False)
    """A bundled kind such as "cmd" or "golden", "python" for any other string, or "object"."""
    argument: str = field(init=False, eq=False, repr=False)
    """What follows the kind in a side string, such as the command or the folder."""
    environment: dict[str, list[str]] = field(init=False, eq=False, repr=False)
    """What follows @python=, @pip= and @git=, under those words."""

    def __attrs_post_init__(self) -> None:
        pieces = _ENVIRONMENT.split(self.side) if isinstance(self.side, str) else []
        target = pieces[0] if pieces else self.side
        environment: dict[str, list[str]] = {}
        for word, value in zip(pieces[1::2], pieces[2::2], strict=True):
            environment.setdefault(word, []).append(value)
        parsed = parse_target(target)
        kind = "scenario" if bundled_kind(target) == "scenario" else parsed.kind
        if self.serve is not None and parsed.kind != "http":
            raise OracleError("serve is for a side that is a URL", hint='write side = "http://localhost:{port}"')
        derived = {"target": target, "kind": kind, "argument": parsed.argument, "environment": environment}
        for name, item in derived.items():
            object.__setattr__(self, name, item)  # the record is frozen

    @property
    def is_bare_name(self) -> bool:
        """Whether it is a name that the config file may define."""
        return self.kind == PYTHON and ":" not in self.argument

    @property
    def parts(self) -> list[str]:
        """A side string in pieces: what to run, and each suffix. An object has none."""
        return _SUFFIX.split(self.side) if isinstance(self.side, str) else []

    @property
    def golden(self) -> bool:
        return self.kind == "golden"

    @property
    def may_hold_secrets(self) -> bool:
        texts = [text for text in (self.side, self.build, self.serve) if isinstance(text, str)]
        return bool(self.env or self.options) or any(without_secrets(text) != text for text in texts)

    @property
    def label(self) -> str:
        return self.name or _name("".join([f"serve:{self.serve}", *self.parts[1:]]) if self.serve else self.side)

    def as_table(self) -> dict[str, Any] | None:
        """The side as a config file would give it, or None where it exists only in this process."""
        table = {key: value for key in _TYPES if (value := getattr(self, key))}
        for key in {"side", "map"} & table.keys():
            table[key] = importable(table[key])
        return None if None in table.values() else table


_TYPES: dict[str, type] = {
    "side": str, "name": str, "options": dict, "env": dict, "cwd": str, "fresh": bool, "map": str, "build": str,
    "parsed": bool, "serve": str,
}  # fmt: skip


def as_side(given: object) -> Side:
    """The `Side` for a side string, a callable or an adapter."""
    if isinstance(given, Side):
        return given
    if not (isinstance(given, str | Adapter) or callable(given)) or (isinstance(given, str) and not given.strip()):
        raise OracleError(
            f"{given!r:.80} is not a side", hint="give a callable, an Adapter or a string such as 'json:loads'"
        )
    return Side(given)


def from_table(given: object, where: str) -> Side:
    """A side from a config file: a string, or a table with `side` and its settings."""
    table: dict[str, Any] = given if isinstance(given, dict) else {"side": given}
    for key, value in table.items():
        if key not in _TYPES:
            raise OracleError(f"{where} has no setting {key!r}", hint=nearest(key, _TYPES))
        if not isinstance(value, _TYPES[key]):
            raise OracleError(
                f"{where}: {key} cannot be {without_secrets(f' {value!r}')[1:]}",
                hint=f"expected a {_TYPES[key].__name__}",
            )
    if not table.get("side"):
        raise OracleError(f"{where} does not say what to run", hint='add side = "module:function"')
    env = {
        key: str(value).lower() if isinstance(value, bool) else str(value)
        for key, value in table.get("env", {}).items()
    }
    return Side(**{**table, "env": env})


def importable(thing: object) -> str | None:
    """The string that names this very function, class, or adapter without state."""
    if isinstance(thing, str):
        return thing
    if isinstance(thing, Adapter):
        return None if vars(thing) or type(thing).__init__ is not Adapter.__init__ else importable(type(thing))
    module, name = sys.modules.get(getattr(thing, "__module__", "")), getattr(thing, "__qualname__", "")
    found: object = module
    for part in name.split("."):
        found = getattr(found, part, None)
    if module is None or found is not thing:
        return None

    file = getattr(module, "__file__", None)
    return f"{file if file and not is_library(module) else module.__name__}:{name}"


def without_secrets(text: str) -> str:
    """A side string or a command, with *** for each credential."""
    if "://" in text:
        from oracle.support.secrets import hide_in_url

        text = hide_in_url(text)
    if " " not in text:
        return text
    from oracle.support.credentials import hidden

    return "".join(map(hidden, _SUFFIX.split(text)))


def _name(side: object) -> str:
    if isinstance(side, str):
        return without_secrets(side)
    if isinstance(side, Adapter) or (isinstance(side, type) and issubclass(side, Adapter)):
        adapter = side if isinstance(side, type) else type(side)
        return without_secrets(side.name) if isinstance(side.name, str) else adapter.__name__
    if isinstance(side, functools.partial):
        return f"partial({_name(side.func)})"
    named = side if hasattr(side, "__qualname__") else type(side)
    module, name = getattr(named, "__module__", None), getattr(named, "__qualname__", "")
    return f"{module}:{name}".replace("<locals>.", "") if module else str(name)

"""Tells what kind of side a string names. No other module looks at a side string's prefix."""

from __future__ import annotations

BUNDLED = {
    "asgi": "oracle.adapters.apps.side:Asgi",
    "calls": "oracle.worker.diff.side:Calls",
    "cmd": "oracle.adapters.command:Command",
    "compile-back": "oracle.adapters.jvm.compile_back:CompileBack",
    "expected-members": "oracle.adapters.jvm.expected_members:ExpectedMembers",
    "golden": "oracle.worker.golden.adapter:Golden",
    "http": "oracle.adapters.http:Http",
    "https": "oracle.adapters.http:Http",
    "java": "oracle.adapters.jvm.method:Java",
    "java-sources": "oracle.adapters.jvm.sources:Sources",
    "javap": "oracle.adapters.javap:Javap",
    "mcp": "oracle.adapters.mcp:Mcp",
    "node": "oracle.adapters.node:Node",
    "scenario": "oracle.worker.scenarios.side:Scenario",
    "serve": "oracle.adapters.apps.served:Served",
    "sql": "oracle.adapters.sql:Sql",
    "worker": "oracle.adapters.worker:Worker",
    "wsgi": "oracle.adapters.apps.side:Wsgi",
}
"""The adapter of each bundled kind of side. Its class has the same word as its `side_kind`."""

APPS = ("asgi", "wsgi")
"""The kinds that import a Python web app."""
WEB = ("http", "serve", *APPS)
"""The kinds whose cases are HTTP requests."""
COMMANDS = ("cmd", "worker", "mcp", "serve")
"""The kinds whose argument is a command line."""

FORMS = {
    "asgi": (":", "asgi:MODULE:APP"),
    "java": (".", "java:CLASS.METHOD"),
    "node": (":", "node:FILE:EXPORT"),
    "serve": (" ", "serve:COMMAND, with {port} in the command"),
    "wsgi": (":", "wsgi:MODULE:APP"),
}
"""Python modules often have these names. So what follows must hold this mark too, or it is a function of theirs."""

PYTHON = "python"
"""The kind of any other string: a function or class to import, or an installed adapter."""
OBJECT = "object"
"""The kind of a callable or an adapter that was given as itself."""


class Target:
    """What a side runs, without its environment. For "cmd:jq ." the kind is "cmd" and the argument is "jq ."."""

    __slots__ = ("argument", "kind")

    def __init__(self, kind: str, argument: str = "") -> None:
        self.kind = kind
        """A key of `BUNDLED`, or else `PYTHON` or `OBJECT`. An https URL is of the kind "http"."""
        self.argument = argument
        """What a bundled adapter is made with, or the whole name of Python code."""

    @property
    def bundled(self) -> bool:
        return self.kind in BUNDLED

    @property
    def code(self) -> str | None:
        """The "module:name" or "file.py:name" of the Python code that the worker imports for it, if there is any."""
        if self.kind in APPS:
            parts = split_app(self.argument)
            return parts[0] if parts else None
        return self.argument if self.kind == PYTHON else None


def parse_target(target: object) -> Target:
    """The kind and the argument of a side string that has no environment, or of any object."""
    if not isinstance(target, str):
        return Target(OBJECT)
    prefix, _, rest = target.partition(":")
    if prefix in ("http", "https"):
        return Target("http", target)
    if prefix in BUNDLED and (prefix not in FORMS or FORMS[prefix][0] in rest):
        return Target(prefix, rest)
    return Target(PYTHON, target)


def split_app(argument: str) -> tuple[str, bool, str] | None:
    """From "module:make()/path" to the app's name, whether that is a factory, and the path. None if it is not so."""
    import re

    found = re.fullmatch(r"([^:]+:[\w.]+)(\(\))?([/?].*)?", argument, re.DOTALL)
    return (found[1], bool(found[2]), found[3] or "") if found else None


def bundled_kind(adapter: object) -> str | None:
    """The kind that this adapter's very class says it is. A user's subclass may behave otherwise, so it has none."""
    return vars(type(adapter)).get("side_kind")

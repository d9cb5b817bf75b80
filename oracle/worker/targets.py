"""Tells what kind of side a string names. No other module looks at a side string's prefix."""

from __future__ import annotations

BUNDLED = {
    "calls": "oracle.worker.diff.side:Calls",
    "cmd": "oracle.adapters.command:Command",
    "compile-back": "oracle.adapters.jvm.compile_back:CompileBack",
    "expected-members": "oracle.adapters.jvm.expected_members:ExpectedMembers",
    "golden": "oracle.worker.golden.adapter:Golden",
    "http": "oracle.adapters.http:Http",
    "https": "oracle.adapters.http:Http",
    "java-sources": "oracle.adapters.jvm.sources:Sources",
    "javap": "oracle.adapters.javap:Javap",
    "mcp": "oracle.adapters.mcp:Mcp",
    "scenario": "oracle.worker.scenarios.side:Scenario",
    "sql": "oracle.adapters.sql:Sql",
    "worker": "oracle.adapters.worker:Worker",
}
"""The adapter of each bundled kind of side. Its class has the same word as its `side_kind`."""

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


def parse_target(target: object) -> Target:
    """The kind and the argument of a side string that has no environment, or of any object."""
    if not isinstance(target, str):
        return Target(OBJECT)
    prefix, _, rest = target.partition(":")
    if prefix in ("http", "https"):
        return Target("http", target)
    return Target(prefix, rest) if prefix in BUNDLED else Target(PYTHON, target)


def bundled_kind(adapter: object) -> str | None:
    """The kind that this adapter's very class says it is. A user's subclass may behave otherwise, so it has none."""
    return vars(type(adapter)).get("side_kind")

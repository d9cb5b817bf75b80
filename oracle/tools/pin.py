"""A finding as a pytest regression test."""

import ast
import os
import re
from collections.abc import Mapping
from typing import Any

from oracle.core.findings import Finding
from oracle.core.results import ComparisonResult
from oracle.errors import OracleError
from oracle.plan.options.declare import Role
from oracle.plan.options.record import names_with
from oracle.replay import stored_example
from oracle.values.fingerprint import fingerprint
from oracle.values.node import headroom
from oracle.values.render import render
from oracle.values.tagged import from_tagged
from oracle.worker.targets import PYTHON, parse_target


def pinned_test(entry: ComparisonResult, finding: Finding) -> str:
    """The source of a test that fails while the finding's input disagrees, and passes once it agrees."""
    recipe, example = entry.recipe, stored_example(finding)
    options = {
        name: value for name, value in recipe.options.items() if name in names_with(Role.ONE_CASE) and name != "name"
    }
    options |= {"unpack": True} if recipe.unpack else {}
    if recipe.check:
        call, sides, options = "assert_holds", [recipe.check], options | (recipe.laws or {})
    elif recipe.sides:
        call, sides = (
            "assert_agree",
            list(recipe.sides) if options.get("vote") else [recipe.sides[recipe.subject], recipe.sides[-1]],
        )
    else:
        hint = f"add this input to the comparison's own: {example.input[:500]}"
        raise OracleError(
            "its sides cannot be named from another file: they are local objects, or have settings", hint=hint
        )
    named = [_side(side, recipe.root) for side in sides]
    arguments = [f"[{', '.join(named)}]"] if options.get("vote") else named
    inputs = f"pinned({example.case!r}, {_input(example.stored, files=bool(recipe.files))})"
    arguments += [f"inputs={inputs}", *(f"{name}={value!r}" for name, value in options.items())]
    imports = sorted({call, "pinned", *(["Side"] if any(side.startswith("Side(") for side in named) else [])})
    words = re.sub(r"[^a-z0-9]+", "_", finding.title.lower())[:60].strip("_")
    lines = "".join(f"        {argument},\n" for argument in arguments)
    return (
        f"from oracle import {', '.join(imports)}\n\n\n"
        f"def test_{finding.id}_no_longer_{words}():\n    {call}(\n{lines}    )\n"
    )


def _side(table: Mapping[str, Any], root: str) -> str:
    table = dict(table)
    file, colon, name = table["side"].rpartition(".py:")
    if colon and parse_target(table["side"]).kind in (PYTHON, "scenario"):
        table["side"] = f"{os.path.relpath(os.path.join(root, file))}{colon}{name}"
    side = repr(table.pop("side"))
    return f"Side({side}, {', '.join(f'{key}={value!r}' for key, value in table.items())})" if table else side


def _input(stored: Any, *, files: bool) -> str:
    """A literal where one reads back as the very input, and else its tagged form."""
    frozen = from_tagged(stored)
    literal = render(frozen)
    try:
        with headroom():
            if fingerprint(ast.literal_eval(literal)) == fingerprint(frozen):
                return literal
    except (ValueError, SyntaxError, RecursionError, MemoryError):
        pass
    return f"tagged={stored!r}" + ", file=True" * files

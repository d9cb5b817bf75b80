"""Writes a plain Python script that prints how a call differs, and says the same in words."""

import ast
import textwrap
from collections.abc import Sequence

from attrs import frozen

from oracle.core.differences import ABSENT, EXTRA, MISSING, ORDER, TYPE, Difference
from oracle.core.outcomes import Kind, Outcome
from oracle.core.paths import Path
from oracle.features.diff.call import Call, needed
from oracle.values.node import Node
from oracle.values.render import render
from oracle.values.wire import load_frozen
from oracle.worker.diff.varying import varies
from oracle.worker.diff.view import (
    ASYNCHRONOUS,
    CATCHES,
    ERROR,
    INSIDE,
    ITERATOR,
    MOST_ITEMS,
    RAISES,
    RETURN_VALUE,
    TRUTH,
)

_IMPORTS = ("import asyncio", "import itertools", "import os", "import pathlib", "import tempfile", "import warnings")
_RESULT = "result"
_FUNCTIONS = ("len()", "bool()", "str()", "repr()", RETURN_VALUE)
_HELPERS = {
    "asyncio.run(collect(": """async def collect(iterator, most):
    items = []
    async for item in iterator:
        items.append(item)
        if len(items) == most:
            break
    return items""",
    "return_value(": """def return_value(generator):
    while True:
        try:
            next(generator)
        except StopIteration as stop:
            return stop.value""",
}
"""The functions that a script may need, by the text that shows their use."""


@frozen
class Place:
    """The part of an outcome that a difference lies in, or the nearest part around it that Python can name."""

    expression: str
    """It starts from the call's result, or from a variable."""
    subject: object
    reference: object
    raises: bool = False
    """True where reading it raises on a side."""
    attempt: str | None = None
    """Where `expression` starts from `error` instead: the expression that raises that error."""


def part(outcome: Outcome, start: str) -> object:
    blob = outcome.blob if start == "root" else dict(outcome.observed).get(start)
    return load_frozen(blob) if blob else ABSENT


def place_of(path: Path, subject: Outcome, reference: Outcome) -> Place:
    (_, start), *steps = path
    values = [part(subject, start), part(reference, start)]
    expression, attempt = "error" if start == "error" else _RESULT, None
    if start == "after" and steps:
        expression, values = steps[0][1], [_member(value, steps[0]) for value in values]
        del steps[0]
    if all(type(value) is Node and value.type == "awaitable" for value in values):
        expression = f"asyncio.new_event_loop().run_until_complete({expression})"
    for kind, key in steps:
        inner = [_member(value, (kind, key)) for value in values]
        if (kind, key) == ("attr", INSIDE):
            values = inner
            continue
        if (kind, key) == ("attr", ERROR) and not any(each is ABSENT for each in inner):
            expression, attempt, values = "error", _items(expression, values), inner
            continue
        if (
            kind == "attr"
            and key in (RAISES, ERROR, "message")
            and any(_member(each, ("attr", RAISES)) is not ABSENT for each in values)
        ):
            return Place(_items(expression, values), values[0], values[1], raises=True, attempt=attempt)
        if kind == "attr" and key.startswith(CATCHES):
            test = f"isinstance({expression}, {key.removeprefix(CATCHES)})"
            return Place(test, inner[0] is True, inner[1] is True, attempt=attempt)
        if kind == "attr" and _is_seen_by_name(values):
            expression = f"{key[:-2]}({expression})" if key in _FUNCTIONS else f"{expression}.{key}"
        elif kind != "attr" and not any(each is ABSENT for each in inner) and _is_literal(key):
            expression = f"{_items(expression, values)}[{render(key)}]"
        else:
            break
        values = inner
    raises = any(value is ABSENT or _member(value, ("attr", RAISES)) is not ABSENT for value in values)
    return Place(_items(expression, values), values[0], values[1], raises=raises, attempt=attempt)


def _member(value: object, step: tuple[str, object]) -> object:
    kind, key = step
    if kind == "attr":
        unstated = True if key == TRUTH else None if key == RETURN_VALUE else ABSENT
        return value.attrs.get(str(key), unstated) if type(value) is Node else ABSENT
    while type(value) is Node:
        value = value.content
    if isinstance(value, dict):
        return value.get(key, ABSENT) if _is_literal(key) else ABSENT
    return value[key] if isinstance(value, list | tuple) and isinstance(key, int) and key < len(value) else ABSENT


def _is_literal(key: object) -> bool:
    return all(map(_is_literal, key)) if type(key) is tuple else isinstance(key, str | bytes | int | float | None)


def _is_seen_by_name(values: Sequence[object]) -> bool:
    """False for an object of the standard library, whose frozen fields need not be attributes. Its repr tells all."""
    return not any(type(value) is Node and value.type in ("datetime", "date", "time", "timedelta") for value in values)


def _items(expression: str, values: Sequence[object]) -> str:
    """The expression for the items of what is only iterable, and else the expression itself."""
    lengths = (len(value.content) + 1 for value in values if type(value) is Node and type(value.content) is list)
    most = max([MOST_ITEMS, *lengths])
    if all(type(value) is Node and value.type == ASYNCHRONOUS for value in values):
        return f"asyncio.run(collect({expression}, {most}))"
    if all(type(value) is Node and value.type != "awaitable" and type(value.content) is list for value in values):
        return f"list(itertools.islice({expression}, {most}))"
    return expression


def script(call: Call, subject: Outcome, reference: Outcome, differences: Sequence[Difference]) -> str:
    *before, last = call.lines or ["pass"]
    is_expression = bool(call.steps) and isinstance(call.steps[-1], ast.Expr)
    failing = [side for side in (subject, reference) if side.kind is not Kind.RETURNED]
    start = differences[0].path[0][1] if differences else ""
    caught = "print(type(error).__name__, error)"
    guarded, run = bool(failing), [f"{_RESULT} = {last}" if is_expression else last]
    if start != "root" and type(result := part(reference, "root")) is Node and result.type == ITERATOR:
        reading = [_items(_RESULT, [result])]
        raises = any(_member(part(side, "root"), ("attr", RAISES)) is not ABSENT for side in (subject, reference))
        run += _guarded(reading, "pass") if raises else reading
    if not differences:
        body = [f"print(repr({last}))"] if is_expression else [last, "print('done')"]
    elif start == "warnings":
        body = ["with warnings.catch_warnings(record=True) as caught:", "    warnings.simplefilter('always')"]
        body += _indented(_guarded(run, "pass") if failing else run)
        body, guarded = [*body, "print([(each.category.__name__, str(each.message)) for each in caught])"], False
    elif start == "printed":
        body = run
    elif start == "files":
        body = [
            *run,
            "print({str(file): file.read_bytes() for file in sorted(pathlib.Path().rglob('*')) if file.is_file()})",
        ]
    else:
        place = place_of(differences[0].path, subject, reference)
        is_text = (last if place.expression == _RESULT else place.expression).startswith("repr(")
        shown = place.expression if is_text else f"repr({place.expression})"
        if varies(place.subject):  # one run may come out as the old version does
            shown = f"sorted({{{shown} for _ in range(20)}})"
        elif differences[0].change == TYPE and Node in (type(place.subject), type(place.reference)):
            shown = f"type({place.expression}).__name__"
        elif {type(place.subject), type(place.reference)} in ({set}, {frozenset}):
            shown = f"sorted({place.expression}, key=repr)"
        elif type(place.reference) is Node and _is_in_keys(differences[0], place.reference):
            shown = f"list({place.expression})"
        if start == "error" or place.attempt:
            body, guarded = [last] if start == "error" else [run[0], str(place.attempt)], True
            caught = f"print(repr(getattr(error, {place.expression[6:]!r}, None)))"
            caught = caught if place.expression[6:].isidentifier() else f"print({shown})"
        elif start == "root":
            inline = f"({last})" if not isinstance(getattr(call.steps[-1], "value", None), _ATOMS) else last
            body, guarded = [f"print({shown.replace(_RESULT, inline, 1)})"], place.raises
        else:
            run = [last] if len(run) == 1 else run
            body, guarded = [*(_guarded(run, "pass") if failing else run), f"print({shown})"], place.raises
    early = [
        trace.unfinished for side in failing if (trace := side.remarks.get("call")) and trace.unfinished is not None
    ]
    first = min(early, default=len(call.statements) - 1)
    lines = [*call.imports, *before, *body]
    if any("files" in dict(side.observed) for side in (subject, reference)):
        lines.insert(len(call.imports), "os.chdir(tempfile.mkdtemp())")
    if guarded:
        lines = [*lines[:first], *_guarded(lines[first:], caught)]
    if harm := getattr(subject.remarks.get("call"), "stopped", None):
        lines.insert(0, f"# Careful: the new version will try to {harm}, and here nothing stops it.")
    used = [helper for use, helper in _HELPERS.items() if any(use in line for line in lines)]
    lines[len(call.imports) : len(call.imports)] = used
    text = "\n".join(lines)
    return "\n".join([*(line for line in needed(_IMPORTS, text) if line not in call.imports), text]) + "\n"


_ATOMS = (ast.Call, ast.Attribute, ast.Subscript, ast.Name)


def _is_in_keys(difference: Difference, mapping: Node) -> bool:
    """Whether a mapping has its keys in another order, or has other keys and a `repr` that need not show them."""
    has_other_keys = difference.change in (EXTRA, MISSING) and difference.path[-1][0] == "key"
    return difference.change == ORDER or (has_other_keys and "len()" in mapping.attrs)


def _guarded(lines: Sequence[str], handler: str) -> list[str]:
    return ["try:", *_indented(lines), "except BaseException as error:", f"    {handler}"]


def _indented(lines: Sequence[str]) -> list[str]:
    return [textwrap.indent(line, "    ") for line in lines]

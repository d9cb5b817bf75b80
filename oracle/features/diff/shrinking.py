"""Makes a call that shows a difference smaller."""

import ast
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from oracle.features.diff.call import Call, literal, members, parsed, parts_of, with_members

_LOT = 12
_MOST_TRIES, _MOST_SECONDS = 600, 3.0


def shrink(text: str, first_kept: Callable[[Sequence[str]], str | None]) -> str:
    """`first_kept` gives the first of some calls that still shows the difference."""
    tried, deadline = {text}, time.monotonic() + _MOST_SECONDS
    while len(tried) < _MOST_TRIES and time.monotonic() < deadline and (call := parsed(text)):
        smaller = (each for each in _smaller(call) if (len(each), each) < (len(text), text))
        new = (each for each in smaller if each not in tried and parsed(each))
        if not (lot := list(dict.fromkeys(islice(new, _LOT)))):
            break
        kept = first_kept(lot)
        tried.update(lot[: lot.index(kept)] if kept else lot)
        text = kept or text
    return text


def _smaller(call: Call) -> Iterator[str]:
    """The boldest cuts come first."""
    lines, last = call.lines, len(call.lines) - 1
    yield from call.beginnings()
    makers = set(call.variables.values())
    yield call.with_lines(line for at, line in enumerate(lines) if at in makers or at == last)
    for position in range(last)[::-1]:
        yield call.with_lines(call.without(position))
    for name, position in call.variables.items():
        yield from _inlined(call, name, position)
    for node in (*call.calls, *call.values):
        for source in _simpler(call, node):
            changed = parsed(call.replacing(node, source))
            yield changed.with_lines(changed.lines) if changed else call.text


def _inlined(call: Call, name: str, position: int) -> Iterator[str]:
    """The call with data in place of the variable that holds it."""
    step = call.steps[position]
    later = (part for each in call.steps[position + 1 :] for part in ast.walk(each))
    uses = [part for part in later if isinstance(part, ast.Name) and part.id == name]
    made = getattr(step, "value", None)
    if made in call.values and len(uses) == 1 and uses[0] in call.values:
        changed = Call(call.replacing(uses[0], call.source(made)))
        yield changed.with_lines(changed.lines[:position] + changed.lines[position + 1 :])


def _simpler(call: Call, node: ast.expr) -> Iterator[str]:
    value = literal(node)
    if isinstance(value, str | bytes):
        yield from (repr(value[:start] + value[end:]) for start, end in _cuts(len(value)))  # type: ignore[operator]
    elif isinstance(value, int | float) and not isinstance(value, bool):
        yield from map(repr, (type(value)(0), type(value)(1), round(value, 1), type(value)(value // 10)))
    elif items := members(call, node):
        yield from (with_members(call, node, items[:start] + items[end:]) for start, end in _cuts(len(items)))
        if node in call.values:
            yield from map(call.source, parts_of(node)[:3])


def _cuts(length: int) -> Iterator[tuple[int, int]]:
    size = length
    while size:
        yield from ((start, start + size) for start in range(0, length, size))
        size //= 2

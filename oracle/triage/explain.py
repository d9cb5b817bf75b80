"""DeepDiff's account of a disagreement. It has no say in the verdict, and sees only a small part of it."""

import sys
from functools import cache
from typing import TYPE_CHECKING, Any

from oracle.core.differences import ABSENT, Difference
from oracle.core.paths import show
from oracle.values.node import ARRAY, ATOM, Frozen, Node, children, elements
from oracle.values.render import render

if TYPE_CHECKING:
    from deepdiff import DeepDiff

_MAX_PARTS = 300
_MAX_TEXT = 2_000
_LINES = 10
_ARRAY_LIBRARIES = ("numpy", "pandas", "polars", "pydantic")


def explanation(values: tuple[Frozen, Frozen] | None, first: Difference) -> list[str]:
    """DeepDiff's lines about both values or, where they are large or not given, about their first difference."""
    subject, reference, place = first.subject, first.reference, show(first.path)
    if values and first.path[0][1] == "root" and all(map(_small, values)):
        (subject, reference), place = values, "root"
    if subject is ABSENT or reference is ABSENT or not (_small(subject) and _small(reference)):
        return []
    deep_diff = _deep_diff()
    try:
        classes: dict[str, type] = {}
        found = deep_diff(
            _live(reference, classes),
            _live(subject, classes),
            ignore_private_variables=False,
            ignore_nan_inequality=True,
            zip_ordered_iterables=True,
            threshold_to_diff_deeper=0,
            verbose_level=2,
        )
        lines = sorted(found.pretty().splitlines())
    except Exception:  # it raises on bytes keys, surrogates and more; both values are shown regardless
        return []
    return [line.replace("root", place, 1)[:300] for line in lines[:_LINES]]


@cache
def _deep_diff() -> "type[DeepDiff]":
    """DeepDiff imports every array library that is installed, which can take longer than the run, and we give it none.

    So it is loaded without them, as a copy that the user's own `import deepdiff` never gets.
    """
    hidden = [] if "deepdiff" in sys.modules else [name for name in _ARRAY_LIBRARIES if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        from deepdiff import DeepDiff
    finally:
        for name in [name for name in sys.modules if hidden and (name in hidden or name.split(".")[0] == "deepdiff")]:
            del sys.modules[name]
    return DeepDiff


def _small(value: Frozen) -> bool:
    pending, parts = [value], 0
    while pending and parts <= _MAX_PARTS:
        item = pending.pop()
        parts += 1 + (_MAX_PARTS if isinstance(item, (str, bytes)) and len(item) > _MAX_TEXT else 0)
        pending += children(item)[: _MAX_PARTS + 1]
    return parts <= _MAX_PARTS


class _StandIn:
    def __repr__(self) -> str:
        return f"{type(self).__name__}({vars(self)})"

    def __dir__(self) -> list[str]:
        """DeepDiff would go through `__dict__` as well as each attribute, which doubles its work at every level."""
        return list(vars(self))


def _live(value: Any, classes: dict[str, type]) -> object:
    """An object of a class with the same name and attributes, for each node."""
    kind = type(value)
    if kind is str and not value.isprintable():
        return repr(value)[1:-1]  # DeepDiff quotes a text as it is, and each change must stay on one line
    if kind is dict:
        return {render(key) if type(key) is Node else key: _live(item, classes) for key, item in value.items()}
    if kind in (list, tuple):
        return kind(_live(item, classes) for item in value)
    if kind in (set, frozenset):
        return kind(render(item) if children(item) else _live(item, classes) for item in value)
    if kind is not Node:
        return value
    if value.content is not None:
        return (
            render(value)
            if value.kind == ATOM
            else _live(elements(value) if value.kind == ARRAY else value.content, classes)
        )
    if value.type not in classes:
        classes[value.type] = type(value.type, (_StandIn,), {})
    stand_in = classes[value.type]()
    vars(stand_in).update(_live(value.attrs, classes))
    return stand_in

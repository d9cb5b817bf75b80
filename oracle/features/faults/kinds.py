"""Every kind of fault, and how `--faults` names them."""

import re
from collections.abc import Callable, Iterable
from functools import partial

from attrs import frozen

from oracle.errors import OracleError, nearest
from oracle.features.faults import archives, content, jars
from oracle.features.faults.good import Good, Variants

ALL = "all"
_HANGING_INPUTS = (0, 9, 99)  # each case may cost a whole time limit


def _of_path(fault: str, good: Good) -> Variants:
    yield "", good.staged(fault, good.file)


def _of_tool(fault: str, tool: str, good: Good) -> Variants:
    if fault != "tool-hangs" or good.position in _HANGING_INPUTS:
        yield "", good.staged(f"{fault}={tool}")


GROUPS: dict[str, dict[str, Callable[[Good], Variants]]] = {
    "bytes": {"truncate": content.truncate, "flip": content.flip, "empty": content.empty, "junk": content.junk},
    "classes": {"future-version": jars.future_version, "bad-magic": jars.bad_magic},
    "archives": {
        "traversal": archives.traversal,
        "huge-size": archives.huge_size,
        "no-entries": archives.no_entries,
        "duplicate": archives.duplicate,
    },
    "jars": {
        "only-resources": jars.only_resources,
        "class-folder": jars.class_folder,
        "multi-release": jars.multi_release,
        "duplicate-across": jars.duplicate_across,
        "stale-sources": jars.stale_sources,
        "unrelated-sources": jars.unrelated_sources,
    },
    "paths": {name: partial(_of_path, name) for name in ("missing", "unreadable", "deleted")},
}
KINDS = {name: make for group in GROUPS.values() for name, make in group.items()}
TOOL_KINDS = ("tool-hangs", "tool-crashes")
STAGED = frozenset({"traversal", "duplicate-across", "stale-sources", "unrelated-sources", *GROUPS["paths"]})


@frozen
class Kind:
    """A kind of fault, and the function that makes its cases. `tool` is the program that it breaks, if any."""

    name: str
    make: Callable[[Good], Variants]
    tool: str | None = None


def parse(given: Iterable[str]) -> dict[str, list[Kind]]:
    """The kinds that each word of `--faults` stands for."""
    words = [word.strip() for text in given for word in text.split(",")]
    return {word: _kinds(word) for word in [word for word in words if word] or words}


def _kinds(word: str) -> list[Kind]:
    fault, _, tool = word.partition("=")
    if fault in TOOL_KINDS:
        if not re.fullmatch(r"\w[\w.+-]*", tool, re.ASCII):
            hint = f"give the name that the side looks up on PATH, as in {fault}=git"
            raise OracleError(f"--faults {word!r} does not name a program", hint=hint)
        return [Kind(word, partial(_of_tool, fault, tool), tool)]
    if word not in (*KINDS, *GROUPS, ALL):
        choices = (*KINDS, *GROUPS, ALL, *(f"{name}=PROGRAM" for name in TOOL_KINDS))
        raise OracleError(f"--faults has no kind {word!r}", hint=nearest(word, choices))
    return [Kind(name, KINDS[name]) for name in (KINDS if word == ALL else GROUPS.get(word, [word]))]

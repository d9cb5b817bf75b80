"""Which paths an audit event, a command line or a value names."""

from __future__ import annotations

import os
from itertools import islice

from oracle.values.node import Node
from oracle.values.packed import TEXT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

# By audit event: for each path that it changes, which argument that is, and which is the descriptor of its folder.
CHANGING: dict[str, tuple[tuple[int, int | None], ...]] = {
    "open": ((0, None),), "os.truncate": ((0, None),), "os.chmod": ((0, 2),), "os.mkdir": ((0, 2),),
    "os.remove": ((0, 1),), "os.rmdir": ((0, 1),), "shutil.rmtree": ((0, None),),
    "os.rename": ((1, 3), (0, 2)), "os.link": ((1, 3),), "os.symlink": ((1, 2),),
}  # fmt: skip
CLASS_PATH_OPTIONS = ("-cp", "-classpath", "--class-path")

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_LONGEST_PATH = 1024
_NO_PATHS = frozenset({int, float, bool, bytes, type(None)})


def changed_paths(event: str, args: tuple[Any, ...]) -> list[str]:
    """The paths that one of the `CHANGING` events is about to change, as the code spelt them."""
    if event == "open" and not args[2] & _WRITING:
        return []
    return [
        os.fsdecode(args[place])
        for place, folder in CHANGING[event]
        if not isinstance(args[place], int) and (folder is None or args[folder] in (None, -1))
    ]


def words_of(argv: Sequence[Any]) -> dict[str, bool]:
    """What may be a path among a program's arguments or in a shell's script, each with whether `>>` appends to it."""
    arguments = [os.fsdecode(argument) for argument in argv]
    words = {}
    for previous, word in zip(arguments, arguments[1:]):
        if previous == "-c" and arguments[0].endswith("sh"):
            import re

            for appends, *spellings in re.findall(r"""(>>\s*)?(?:"([^"]*)"|'([^']*)'|([^\s"'<>|;&()=]+))""", word):
                name = "".join(spellings)
                # Of a path with a variable in it, only the folder before the variable is known.
                words[os.path.dirname(name.partition("$")[0]) + os.sep if "$" in name else name] = bool(appends)
        elif previous not in CLASS_PATH_OPTIONS:
            words[word] = False
            if "=" in word:
                words[word.partition("=")[2]] = False
            elif word.startswith("-"):
                words[word[2:]] = False  # as in -o/tmp/out
    return {word: appends for word, appends in words.items() if word.strip(os.sep) and _may_be_path(word)}


def paths_in(value: Any, most: int) -> list[str]:
    """The path objects, and the strings with a slash or a dot, among the `most` outermost parts of a value."""
    found, parts = [], [value]
    for part in parts:
        kind = type(part)
        if kind is str:
            if ("." in part or os.sep in part) and _may_be_path(part):
                found.append(part)
        elif kind in _NO_PATHS:
            continue
        elif kind is dict:
            parts += islice(part.values(), most - len(parts))
        elif kind is list or kind is tuple or kind is set or (issubclass(kind, tuple) and hasattr(kind, "_fields")):
            parts += islice(part, most - len(parts))
        elif kind is Node and part.type == "PosixPath":
            found += filter(_may_be_path, [part.content])
        elif kind is Node and part.packed:  # asking for its content would make an object of every cell
            parts += part.packed.cells(slice(most - len(parts))) if part.packed.dtype == TEXT else ()
        elif kind is Node:
            parts += [part.content, part.attrs][: most - len(parts)]
        elif str(kind.__module__).startswith("pathlib"):
            found += filter(_may_be_path, [str(part)])
        elif hasattr(kind, "__dataclass_fields__"):
            parts += islice(getattr(part, "__dict__", {}).values(), most - len(parts))
    return found


def _may_be_path(text: str) -> bool:
    return len(text) < _LONGEST_PATH and text.isprintable()

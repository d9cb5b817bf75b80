"""The files, or parts of them, that --source names."""

import ast
import os
import re
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import decode_source
from pathlib import Path

from attrs import Factory, define

from oracle.environments.installs import installed_copies
from oracle.errors import OracleError, nearest
from oracle.features.mutation.mutants import Mutant, mutants_of
from oracle.worker.coverage.files import locate, python_files


@define
class Sources:
    texts: dict[str, bytes] = Factory(dict)
    """By real path: the text as UTF-8 with plain newlines."""
    mutants: list[Mutant] = Factory(list)
    parts: list[str] = Factory(list)
    """The choices that are less than a whole file."""


def read_sources(names: Sequence[str], root: Path, *, messages: bool = False, sparing: Sequence[str] = ()) -> Sources:
    """Each name is a file, a folder or a package, or a file with `:FIRST-LAST` or `:function`.

    `sparing` names functions, as module:name, that get no mutants.
    """
    sources, mutants = Sources(), dict[Mutant, None]()
    copies = installed_copies(root, sys.path)
    nearby = [str(copy.source.parent) for copy in copies if copy.source and copy.gives_way()]
    for name in names:
        place, part = name.rsplit(":", 1) if ".py:" in name and not (root / name).exists() else (name, "")
        files = [file for found in locate(place, str(root), nearby) for file in python_files(found)]
        if not files:
            hint = "give a .py file, a folder or a package; a part of a file is FILE:10-40 or FILE:function"
            raise OracleError(f"--source {name} has no Python source", hint=hint)
        for path in files:
            try:
                with warnings.catch_warnings(action="ignore"):
                    text = sources.texts[path] = decode_source(Path(path).read_bytes()).encode()
                    found = mutants_of(path, text, messages=messages)
                    lines = _lines(part, text, name) if part else None
            except (OSError, SyntaxError, ValueError, RecursionError) as error:
                hint = "fix it, or name the other files with --source"
                raise OracleError(f"cannot mutate {shown(path)}: {error}", hint=hint) from None
            mutants |= dict.fromkeys(mutant for mutant in found if lines is None or mutant.line in lines)
        if part:
            sources.parts.append(f"{shown(files[0])}:{part}")
    spared = [(path, _named_lines(name, path, text)) for path, text in sources.texts.items() for name in sparing]
    sources.mutants = [m for m in mutants if not any(m.path == path and m.line in lines for path, lines in spared)]
    return sources


def shown(path: str) -> str:
    return os.path.relpath(path) if Path(path).is_relative_to(Path.cwd().resolve()) else path


def _named_lines(name: str, path: str, text: bytes) -> range:
    home, _, function = name.rpartition(":")
    ending = os.path.normpath(home.removesuffix(".py") if home.endswith(".py") else home.replace(".", "/"))
    if path.removesuffix(".py").removesuffix("/__init__").endswith("/" + ending.lstrip("./")):
        with suppress(OracleError):  # it is no `def`
            return _lines(function, text, name)
    return range(0)


def _lines(part: str, text: bytes, name: str) -> range:
    if numbers := re.fullmatch(r"(\d+)(?:-(\d+))?", part):
        return range(int(numbers[1]), int(numbers[2] or numbers[1]) + 1)
    node: ast.Module | ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef = ast.parse(text.decode())
    for word in part.split("."):
        inner = {n.name: n for n in node.body if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)}
        if word not in inner:
            raise OracleError(f"--source {name}: there is no function or class {word!r}", hint=nearest(word, inner))
        node = inner[word]
        lines = range(node.lineno, (node.end_lineno or 0) + 1)
    return lines

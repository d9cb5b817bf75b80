"""What a golden says of the comparison that recorded it. Only that comparison's --update may change it."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from weakref import WeakKeyDictionary

from oracle.inputs.case_files import CaseFile
from oracle.inputs.chained import Chain
from oracle.inputs.corpus import Corpus
from oracle.plan.comparison import Comparison
from oracle.support import current_test

_XDIST_GROUP = re.compile(r"@[^\]]*\Z")
_updates: WeakKeyDictionary[current_test.Test, Counter[Path]] = WeakKeyDictionary()
"""How often each test has updated each folder."""
_taken: WeakKeyDictionary[object, set[Path]] = WeakKeyDictionary()
"""The folders that each pytest run has taken over."""


def owner_of(comparison: Comparison, folder: Path, subject: str) -> str:
    """The words by which a golden names this comparison.

    Such as "shlex:split on ../cases.json". Paths start at the folder, so every checkout gives the same words.
    """
    test, folder = current_test.running(), folder.resolve()
    roots = [comparison.root, *([test.root] if test else [])]

    def portable(path: str, root: Path = comparison.root) -> str:
        if os.path.isabs(path) and not any(map(Path(path).is_relative_to, roots)):
            return Path(path).name  # it lies elsewhere on each machine
        return os.path.relpath(root.resolve() / path, folder)

    words = [comparison.options.name or subject]
    if inputs := sorted(map(portable, _files(comparison))):
        words.append(f"on {', '.join(inputs)}")
    if test:
        file, _, name = _XDIST_GROUP.sub("", test.id).partition("::")
        words.append(f"in {portable(file, test.root)}::{name}")
        if test.options.get("update"):
            # Each call in the test is a comparison of its own, so its place says all, and its subject may change.
            calls = _updates.setdefault(test, Counter())
            calls[folder] += 1
            words = [f"call {calls[folder]}", words[-1]]
    if profile := comparison.origin.profile or (test and (test.profile or os.environ.get("ORACLE_PROFILE"))):
        words.append(f"with profile {profile}")
    return " ".join(words)


def first_to_update(folder: Path) -> bool:
    """Whether no other call under --oracle-take-over has had this folder. Two would take it from each other."""
    test = current_test.running()
    if not (test and test.options.get("take_over")):
        return True
    taken: set[Path] = _taken.setdefault(test.item.config, set())
    first = folder.resolve() not in taken
    taken.add(folder.resolve())
    return first


def _files(comparison: Comparison) -> Iterator[str]:
    yield from (*comparison.options.corpus, *comparison.options.cases)
    for source in Chain([comparison.inputs]).leaves if comparison.inputs else ():
        yield from source.paths if isinstance(source, Corpus) else [source.path] if isinstance(source, CaseFile) else ()

"""Corpora of class files: the JDK's modules, our fixtures, folders of jars, and the names of a jar's classes."""

import os
import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from oracle.adapter import Unavailable
from oracle.errors import Missing, OracleError
from oracle.inputs.archives import members, members_of_many
from oracle.inputs.listing import Entry, walk
from oracle.inputs.source import Supply, sample

Keep = Callable[[str], bool]
Files = list[tuple[str, Path]]

PER_JAR = 100
"""The sample from each jar of a folder that was not asked for with `jars:`. ~/.m2 may hold a million classes."""


def named_corpus(spec: str, supply: Supply, keep: Keep) -> list[Entry] | None:
    """The files that `keep` accepts of the corpus that `spec` names, or None where it is no such name."""
    kind, colon, argument = spec.partition(":")
    try:
        if kind == "jvm-fixtures":
            entries = _fixtures(argument, supply)
        elif kind == "jdk" and colon:
            from oracle.adapters.jvm.modules import module_jar

            entries = _classes(module_jar(argument), supply)
        elif kind == "class-names" and colon:
            entries = _class_names(argument, supply)
        elif kind == "jars" and colon:
            return _jars(argument, supply, keep)
        else:
            return None
    except Unavailable as error:
        hint = getattr(error, "hint", None)
        raise Missing(f"the corpus {spec} is not available: {error.args[0]}", hint=hint) from None
    return [entry for entry in entries if keep(entry.id)]


def classes_in_jars(spec: str, files: Files, supply: Supply, wanted: Keep | None) -> list[Entry] | None:
    """The classes in a folder's jars, where the run cannot mean the jar files themselves. Otherwise None."""
    jars = _only_jars(files)
    if not jars or any(name.endswith(".class") for name, _ in files):
        return None
    if wanted is not None:
        # A filter that no file passes can only be about what is inside the jars.
        return None if any(wanted(name) for name, _ in files) else _jar_classes(jars, supply, wanted, None)
    if supply.class_files:
        return _jar_classes(jars, supply, None, PER_JAR, more=f"jars:{spec}")
    supply.note(f"each jar in {spec} is one case; for the classes inside them, use --corpus jars:{spec}")
    return None


def _classes(jar: Path, supply: Supply) -> list[Entry]:
    return [entry for entry in members(jar, supply.max_archive) if entry.id.endswith(".class")]


def _fixtures(part: str, supply: Supply) -> list[Entry]:
    from oracle.fixtures.jvm import jars, why_unavailable

    entries = _classes(jars(part or "java").binary, supply)
    if not part:
        if reason := why_unavailable("kotlin"):
            supply.note(f"skipped the Kotlin part of jvm-fixtures: {reason}")
        else:
            entries += _classes(jars("kotlin").binary, supply)
    return entries


def _class_names(source: str, supply: Supply) -> list[Entry]:
    """Binary names, as Class.forName takes them. A multi-release jar's other variants have no name of their own."""
    path = supply.root / os.path.expanduser(source)
    if source and path.is_dir():
        files: Iterable[str] = (name for name, _ in walk(path))
    elif path.exists() or (named := named_corpus(source, supply, lambda name: True)) is None:
        files = (entry.id for entry in _classes(_existing(source, supply), supply))
    else:
        files = (entry.id for entry in named)
    names = (
        file.removesuffix(".class").replace("/", ".")
        for file in files
        if file.endswith(".class") and not re.search(r"^META-INF/|(^|/)(module|package)-info\.class$", file)
    )
    return [Entry(name, len(name), partial(os.fsencode, name)) for name in names]


def _jars(argument: str, supply: Supply, keep: Keep) -> list[Entry]:
    source, option, size = argument.partition(",per-jar=")
    if option and not re.fullmatch("[1-9][0-9]*", size):
        raise OracleError(f"per-jar needs a count of 1 or more, not {size!r}", hint=f"try jars:{source},per-jar=50")
    path = _existing(source, supply)
    jars = _only_jars(list(walk(path))) if path.is_dir() else [(path.name, path)]
    if not jars:
        raise Missing(f"there are no jars in {path}", hint="for a folder of class files, name it without jars:")
    return _jar_classes(jars, supply, keep, int(size) if option else None, more=f"jars:{source}")


def _existing(source: str, supply: Supply) -> Path:
    path = supply.root / os.path.expanduser(source)
    if not source or not path.exists():
        raise Missing(f"the jar or folder {source!r} does not exist", hint=f"relative paths start from {supply.root}")
    return path


def _only_jars(files: Files) -> Files:
    """Each jar once, under its own name where that is there: Debian links to most under a second."""
    by_target: dict[Path, tuple[str, Path]] = {}
    jars = [(name, path) for name, path in files if name.lower().endswith(".jar")]
    for name, path in sorted(jars, key=lambda jar: jar[1].is_symlink()):
        by_target.setdefault(path.resolve(), (name, path))
    return sorted(by_target.values())


def _jar_classes(jars: Files, supply: Supply, keep: Keep | None, per_jar: int | None, more: str = "") -> list[Entry]:
    inside = members_of_many(supply.max_archive)
    chosen: list[Entry] = []
    total = 0
    for jar_name, jar in jars:
        if not jar.exists():
            supply.note(f"left out {jar_name}, which is a link to nothing")
            continue
        # An id keeps the path inside the jar, so META-INF/versions/N/ sets a multi-release variant apart.
        classes = {entry.id: entry for entry in inside(jar) if entry.id.endswith(".class")}
        entries = [Entry(f"{jar_name}/{name}", entry.size, entry.read) for name, entry in classes.items()]
        entries = [entry for entry in entries if keep is None or keep(entry.id)]
        total += len(entries)
        if per_jar:
            entries = [entry for _, entry in sample(((entry.id, entry) for entry in entries), per_jar, supply.seed)]
        chosen += entries
    if len(chosen) < total:
        supply.note(
            f"took {len(chosen):,} of the {total:,} classes in {len(jars):,} jars, at most {per_jar} from each; "
            f"--corpus {more} takes all"
        )
    return chosen

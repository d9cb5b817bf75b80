"""Faults of any zip or tar."""

from functools import partial

from oracle.features.faults.good import Good, Variants
from oracle.features.faults.jars import other_version
from oracle.worker.faults.archive import Inapplicable

# The first fits a signed 32-bit number, so that a reader may well try to allocate it.
_HUGE = {"2GB": 2**31 - 16, "1TB": 2**40}


def _a_file(good: Good, purpose: str) -> tuple[str, bytes]:
    """A class where there is one, since a reader of jars may look at nothing else."""
    files = [entry for entry in good.archive.entries if not entry[0].endswith("/")]
    if not files:
        raise Inapplicable("the archive holds no file")
    return good.random(purpose).choice([entry for entry in files if entry[0].endswith(".class")] or files)


def traversal(good: Good) -> Variants:
    """The archive with one more entry, whose name climbs out of its folder."""
    name, _ = _a_file(good, "traversal")
    if isinstance(good.value, list | tuple | dict):
        raise Inapplicable("the archive must be the side's only argument")
    yield "", good.staged("traversal", entry=name)


def huge_size(good: Good) -> Variants:
    """The archive with an entry that declares a huge size."""
    archive, liar = good.archive, _a_file(good, "huge-size")
    entries = [*(entry for entry in archive.entries if entry is not liar), liar]
    for label, size in _HUGE.items():
        yield f"-{label}", good.holding(partial(archive.write, last_declares=size), entries)


def no_entries(good: Good) -> Variants:
    """An archive of the same form with no entries."""
    if not good.archive.entries:
        raise Inapplicable("the archive is empty")
    yield "", good.holding(good.archive.write, [])


def duplicate(good: Good) -> Variants:
    """The archive with one entry twice, with different contents."""
    name, content = _a_file(good, "duplicate")
    other = other_version(name, "duplicate") if name.endswith(".class") else content + b"\n"
    yield "", good.holding(good.archive.write, [*good.archive.entries, (name, other)])

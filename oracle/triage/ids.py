"""Gives findings ids that stay the same when a side's revision or release is named otherwise."""

import re
from collections.abc import Sequence

from oracle.triage.known_entry import Entry
from oracle.triage.symptoms import digest

# A name may go on with " vs SIDE", ": LAW", a test's "[PARAMETERS]" or another suffix.
_REVISION = re.compile(r"(@git=)(?:(?!@(?:python|pip)=)[^\s:\[])+")
_RELEASE = re.compile(r"(@pip=[\w.-]+(?:\[[\w,.-]*\])?)[<>=!~][\w.*+,<>=!~-]*")


def without_versions(name: str) -> str:
    """A comparison's name, less the revisions and the releases' numbers in its sides."""
    return _RELEASE.sub(r"\1", _REVISION.sub(r"\1", name))


class Ids:
    """Makes the ids of one subject's findings."""

    def __init__(self, name: str, names: Sequence[str], entries: Sequence[Entry]) -> None:
        """`names` are those of all subjects of the run. Where only their versions tell them apart, those count."""
        self.name = name
        is_alone = [*map(without_versions, names)].count(without_versions(name)) == 1
        self._stem = without_versions(name) if is_alone else name
        self._earlier_stems = sorted({entry.comparison for entry in entries} - {self._stem})
        self._known = {identity for entry in entries for identity in (entry.id, *entry.causes)}

    def of(self, *key: object) -> str:
        """A known finding keeps its id, though in format 1 that was made from the comparison's whole name."""
        earlier = (digest(stem, *key) for stem in self._earlier_stems)
        return next((each for each in earlier if each in self._known), None) or digest(self._stem, *key)


def is_of_another_version(entry: Entry, name: str) -> bool:
    """Whether a known finding was accepted for this comparison, but with another revision or release."""
    return entry.comparison != name and without_versions(entry.comparison) == without_versions(name)

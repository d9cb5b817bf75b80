"""Keeps track of how much of a change the compared calls have run, and says so."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from oracle.core.hollow import Hollow
from oracle.environments.changes import Change, Changes
from oracle.environments.resolve import Placed
from oracle.report.words import plural, some
from oracle.runner.launch import Launch
from oracle.worker.diff.survey import Member

_NAMED = 8


class Reach:
    """Every pair is the new version's and then the old one's."""

    def __init__(
        self, changes: Changes, files: Sequence[Mapping[str, str]], apis: Sequence[Mapping[str, Member]], root: Path
    ) -> None:
        self._changes, self._root = changes, root
        self._new_api, self._old_api = apis
        self._names = {path: f"the old {name}" for name, path in files[1].items()}
        self._names |= {path: name for name, path in files[0].items()}
        self._reached: set[Change] = set()

    def add(self, reached: Mapping[Change, set[int]]) -> bool:
        """Note what a compared call has run. True if it was the first to run some of that."""
        is_first = any(change not in self._reached or not lines <= change.ran for change, lines in reached.items())
        for change, lines in reached.items():
            change.ran |= lines
        self._reached.update(reached)
        return is_first

    def spans(self, file: str, lines: Iterable[int]) -> list[str]:
        """Lines as a report names them, such as pkg/time.py:210-212."""
        name = self._names.get(file, file)
        shown = os.path.relpath(file) if Path(file).is_relative_to(self._root) and name[:4] != "the " else name
        if not file.endswith(".py"):
            return [shown] if list(lines) else []
        runs: list[list[int]] = []
        for line in sorted(lines):
            runs[-1].append(line) if runs and line == runs[-1][-1] + 1 else runs.append([line])
        return [f"{shown}:{run[0]}" + f"-{run[-1]}" * (len(run) > 1) for run in runs]

    def account(self) -> tuple[str, list[Hollow]]:
        """How many changed lines ran and which did not, and the reason to call the run hollow if none did."""
        changes = [each for each in self._changes.all if each.ran or each in self._comparable]
        total, ran = sum(len(each.lines) for each in changes), sum(len(each.ran) for each in changes)
        if not total:
            return "no line changed that such a call could run" if self._changes.all else "no line of it changed", []
        missed = [span for each in changes for span in self.spans(each.file, each.lines.keys() - each.ran)]
        words = f"{ran:,} of {plural(total, 'changed line')} ran"
        words += f"; not run: {some(missed, len(missed), _NAMED)}" * bool(missed)
        if self._reached:
            return words, []
        message = f"no call that was compared ran the changed code: {some(missed, len(missed))}"
        hint = "add a test that calls it through a public name, or name such a command with --from"
        return words, [Hollow("changed-lines", message, hint)]

    @cached_property
    def _comparable(self) -> set[Change]:
        """Without data that nothing reads, and without what only new public names use, which have no old version."""
        public = {name.rpartition(".")[2] for name in self._old_api}
        added = self._changes.serving_only([each for each in self._changes.all if self._is_addition(each)])
        return {each for each in self._changes.all if any(each.lines.values()) or each.last_name in public} - added

    def _is_addition(self, change: Change) -> bool:
        """A new `__eq__` is none, since it takes the place of the one that every class has."""
        if not change.is_new or ("." in change.name and change.last_name == "__eq__" and self._is_old_class(change)):
            return False
        if not change.span:  # a data file, which no call has opened
            return True
        places = (each.place for name, each in self._new_api.items() if name not in self._old_api)
        return any(place and place[0] == change.file and place[1] in change.span for place in places)

    def _is_old_class(self, change: Change) -> bool:
        return any(name.endswith(f".{change.name.rpartition('.')[0]}") for name in self._old_api)


def unused_releases(launches: Sequence[Launch]) -> list[Hollow]:
    """For a run in which no call was seen to enter a release. Calls into compiled code cannot be seen."""
    releases = [each.place.release for each in launches if isinstance(each, Placed) and each.place.release]
    if not releases or any(next(each.packages.rglob("*.so"), None) for each in releases):
        return []
    hint = "add a test that uses it; if it only holds data or acts on import, add --min-values 0"
    return [Hollow("changed-lines", f"no call that was compared ran code of {releases[-1].describe()}", hint)]

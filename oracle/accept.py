"""Records findings of the last run as known, and removes the entries that are fixed. Only a person's command does."""

import fcntl
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from oracle import last_run
from oracle.errors import OracleError
from oracle.triage.baseline import Entry, entry_from, load_baseline, save_baseline
from oracle.triage.findings import FIXED
from oracle.triage.present import NOT_ACCEPTABLE

Key = tuple[str, str]
"""An entry's comparison and id."""


@frozen
class Found:
    baseline: Path
    comparison: Mapping[str, Any]
    finding: Mapping[str, Any]

    @property
    def key(self) -> Key:
        return self.comparison["name"], self.finding["id"]


def _found(home: Path, entry: Mapping[str, Any], finding: Mapping[str, Any], baseline: str | None) -> Found:
    return Found(Path(baseline) if baseline else home / entry["recipe"]["baseline"], entry, finding)


def latest(baseline: str | None) -> list[Found]:
    """Every finding of the last run."""
    return [
        _found(home, entry, finding, baseline)
        for home, report in last_run.reports(latest_only=True)
        for entry in report["comparisons"]
        for finding in entry["findings"]
    ]


def named(ids: Sequence[str], baseline: str | None) -> list[Found]:
    chosen = [_found(*last_run.find(identity), baseline) for identity in ids]
    for found in chosen:
        if why := refusal(found):
            raise OracleError(f"cannot accept {found.finding['id']}: {why}")
    return chosen


def refusal(found: Found) -> str | None:
    kind = found.finding.get("kind")
    if kind == FIXED:
        return "it is fixed; remove it with oracle accept --prune"
    if kind in NOT_ACCEPTABLE:
        return f"it is {kind}, so no rerun could tell when it is fixed; follow its hint instead"
    return None


def accept(chosen: Sequence[Found], reason: str, link: str | None, expires: str | None) -> None:
    def add(entries: dict[Key, Entry], found: Found) -> None:
        terms: dict[str, Any] = {"reason": reason, "link": link, "expires": expires}
        if "accepted" in found.finding and found.key in entries:
            entries[found.key] = evolve(entries[found.key], **terms)
        else:
            entries[found.key] = entry_from(found.finding, found.comparison, **terms)

    _edit(chosen, add)


def prune(fixed: Sequence[Found]) -> None:
    _edit(fixed, lambda entries, found: entries.pop(found.key, None))


def _edit(chosen: Sequence[Found], change: Callable[[dict[Key, Entry], Found], object]) -> None:
    for path in dict.fromkeys(found.baseline for found in chosen):
        with _locked(path):
            entries = {(entry.comparison, entry.id): entry for entry in load_baseline(path)}
            for found in chosen:
                if found.baseline == path:
                    change(entries, found)
            save_baseline(path, entries.values())


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Two commands at once must not lose each other's entries. The file gets replaced, so its folder is locked."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        folder = os.open(path.parent, os.O_RDONLY)
    except OSError as error:
        raise OracleError(f"cannot write {path}: {error.strerror}", hint="name another file with --baseline") from None
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)

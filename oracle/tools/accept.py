"""Records findings of the last run as known, and removes the entries that are fixed. Only a person's command does."""

import fcntl
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from attrs import asdict, evolve, frozen

from oracle.core.findings import Finding
from oracle.core.results import ComparisonResult
from oracle.errors import OracleError
from oracle.plan.secrecy import is_named
from oracle.state import last_run
from oracle.state.known_findings import load_baseline, save_baseline
from oracle.triage.conditions import parse_condition
from oracle.triage.findings import DISAGREEMENT, FIXED
from oracle.triage.ids import without_versions
from oracle.triage.known_entry import Entry, entry_from
from oracle.triage.present import NOT_ACCEPTABLE

Key = tuple[str, str]
"""An entry's comparison, without its sides' versions, and its id."""

_NOTES = ("reason", "link", "expires")


@frozen
class Found:
    """A finding of an earlier run, with the file of known findings that it belongs in."""

    baseline: Path
    comparison: ComparisonResult
    finding: Finding

    @property
    def key(self) -> Key:
        return without_versions(self.comparison.name), self.finding.id

    @property
    def has_inputs(self) -> bool:
        return self.finding.kind == DISAGREEMENT


@frozen
class Terms:
    """What was given to `oracle accept`."""

    reason: str | None = None
    link: str | None = None
    expires: str | None = None
    when: str | None = None
    alike: bool = False

    def __attrs_post_init__(self) -> None:
        try:
            if self.when is not None:
                parse_condition(self.when)
        except ValueError as error:
            raise OracleError(str(error), hint="as in: --when 'input < 0 and subject == reference + 1'") from None
        # Findings offer --reason '...', ready to paste.
        if not any(map(str.isalnum, self.reason or "")) and (self.reason is not None or not self.widens):
            raise _no_reason()

    @property
    def widens(self) -> bool:
        return self.alike or self.when is not None


def _no_reason() -> OracleError:
    return OracleError("a known finding needs a reason", hint="add --reason 'why this may stay'")


def _found(home: Path, entry: ComparisonResult, finding: Finding, baseline: str | None) -> Found:
    return Found(Path(baseline) if baseline else home / entry.recipe.baseline, entry, finding)


def latest(baseline: str | None, report_file: str | None) -> list[Found]:
    """Every finding of the last run, or of a saved report."""
    return [
        _found(home, entry, finding, baseline)
        for home, report in last_run.reports(latest_only=True, file=report_file)
        for entry in report.comparisons
        for finding in entry.findings
    ]


def named(ids: Sequence[str], baseline: str | None, terms: Terms, report_file: str | None) -> list[Found]:
    chosen = [_found(*last_run.find(identity, file=report_file), baseline) for identity in ids]
    for found in chosen:
        if why := refusal(found):
            raise OracleError(f"cannot accept {found.finding.id}: {why}")
        if terms.widens and not found.has_inputs:
            message = f"cannot widen {found.finding.id}: no one input shows it"
            raise OracleError(message, hint="accept it without --when and --alike")
    return chosen


def refusal(found: Found) -> str | None:
    kind = found.finding.kind
    if kind == FIXED:
        return "it is fixed; remove it with oracle accept --prune"
    if kind in NOT_ACCEPTABLE:
        return f"it is {kind}, so no rerun could tell when it is fixed; follow its hint instead"
    return None


def accept(chosen: Sequence[Found], terms: Terms) -> list[tuple[Found, Entry]]:
    """Each finding with the entry that now stands for it."""
    done = []

    def add(entries: dict[Key, Entry], found: Found) -> None:
        entry = _entry_for(found, terms, entries)
        entries[without_versions(entry.comparison), entry.id] = entry
        done.append((found, entry))

    _edit(chosen, add)
    return done


def _entry_for(found: Found, terms: Terms, entries: Mapping[Key, Entry]) -> Entry:
    name, identity = found.key
    evidence = found.finding.evidence
    given = {key: value for key, value in asdict(terms).items() if value and (found.has_inputs or key in _NOTES)}
    fresh = entry_from(found.finding, found.comparison, terms.reason or "to be given")
    if terms.when is not None and not terms.alike:
        # A finding may hold cases of a second bug. The condition says which are meant, so the others stay red.
        fresh = evolve(fresh, covers=[], cases={}) if found.has_inputs else fresh
    earlier = entries.get((name, evidence.resembles or ""))
    if found.finding.accepted or evidence.expired:
        if found.key not in entries:
            message = f"cannot change {identity}: it is not in {found.baseline.name}"
            raise OracleError(message, hint="if known= states it, edit that test")
        entry = entries[found.key].joined(fresh)
        if not terms.widens or entry.expired:
            entry = evolve(entry, link=entry.link if terms.widens else None, expires=None)
    elif terms.widens and earlier and not (terms.when and earlier.when not in (None, terms.when)):
        entry = earlier.joined(fresh)
    elif terms.reason or (terms.widens and earlier):
        entry = evolve(fresh, reason=earlier.reason) if earlier else fresh
    else:
        raise _no_reason()
    if terms.alike and found.has_inputs and not entry.likeness:
        raise OracleError(f"an older oracle found {identity}", hint="run the comparison again, and then accept")
    return evolve(entry, **given)


def prune(fixed: Sequence[Found]) -> None:
    _edit(fixed, lambda entries, found: entries.pop(found.key, None))


def _edit(chosen: Sequence[Found], change: Callable[[dict[Key, Entry], Found], object]) -> None:
    for path in dict.fromkeys(found.baseline for found in chosen):
        with _locked(path):
            entries = {}
            for entry in load_baseline(path):
                names = (found.comparison.name for found in chosen)
                name = next((name for name in names if is_named(entry, name)), entry.comparison)
                entries[without_versions(name), entry.id] = evolve(entry, comparison=name)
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

"""Finds the first commit or release that shows a finding, by running its example on versions in between."""

from collections.abc import Callable, Sequence
from enum import Enum

from attrs import evolve, frozen

from oracle.core.findings import Example, Finding
from oracle.core.results import ComparisonResult
from oracle.engine.session import run_all
from oracle.environments.history import Line, Version, lines_to
from oracle.errors import OracleError
from oracle.plan.comparison import Comparison
from oracle.replay import example_comparison, stored_example


class Seen(Enum):
    SHOWS = "shows it"
    AGREES = "agrees"
    SKIPPED = "skipped"


@frozen
class Culprit:
    """Where a finding began. There are several `versions` only if all but the last had to be skipped."""

    noun: str
    versions: Sequence[Version]


def bisect(entry: ComparisonResult, finding: Finding, say: Callable[[str], None]) -> Culprit:
    """One side stays as it is, and the other goes back through its history. `say` hears of each version tried."""
    example = stored_example(finding)
    comparison = example_comparison(entry, finding)
    if comparison.law or comparison.options.vote:
        hint = "compare the subject with an earlier version of itself, and bisect that finding"
        raise OracleError("bisect needs a subject and a reference, which a law or a vote lacks", hint=hint)
    sides = comparison.sides[entry.recipe.subject], comparison.sides[-1]
    comparison = evolve(comparison, sides=sides)
    lines = lines_to(sides, comparison.root)
    seen, why = _look(comparison, example)
    if seen is not Seen.SHOWS:
        raise OracleError(f"finding {finding.id} no longer shows: {why}", hint="run its whole comparison again")

    def look(line: Line, version: Version) -> Seen:
        pair = (version.side, sides[1]) if line.role == 0 else (sides[0], version.side)
        seen, why = _look(evolve(comparison, sides=pair), example)
        say(f"{seen.value:<9}{version.label}" + f" ({why})" * (seen is Seen.SKIPPED))
        return seen

    # Where it shows at the start of one line, the change came on the other.
    for line in lines:
        if (at_start := look(line, line.start)) is not Seen.SHOWS:
            found = _narrowed(line, look)
            unbounded = at_start is Seen.SKIPPED and not all(version.parents for version in found)
            return Culprit(line.noun, [line.start, *found] if unbounded else found)
    hint = "the two sides differed before that; compare with an older version"
    raise OracleError(f"finding {finding.id} already shows where the histories of its sides meet", hint=hint)


def _narrowed(line: Line, look: Callable[[Line, Version], Seen]) -> list[Version]:
    """Each try is the version that best halves the suspects, merges included. A set of versions is an int's bits."""
    ancestry: list[int] = []
    for place, version in enumerate(line.versions):
        ancestry.append(1 << place)
        for parent in version.parents:
            ancestry[place] |= ancestry[parent]
    suspects, untried = ancestry[-1], list(range(len(ancestry) - 1))
    while untried := [place for place in untried if suspects >> place & 1]:
        half = suspects.bit_count() / 2
        distances = {place: abs((ancestry[place] & suspects).bit_count() - half) for place in untried}
        untried.remove(place := min(untried, key=distances.__getitem__))
        seen = look(line, line.versions[place])
        if seen is not Seen.SKIPPED:
            suspects &= ancestry[place] if seen is Seen.SHOWS else ~ancestry[place]
    return [version for place, version in enumerate(line.versions) if suspects >> place & 1]


def _look(comparison: Comparison, example: Example) -> tuple[Seen, str]:
    """What two sides do with the example, and the same in words."""
    try:
        result = run_all([comparison])
    except OracleError as error:
        return Seen.SKIPPED, f"it does not load: {error.message.strip().splitlines()[0]}"
    if result.record.interrupted:
        raise KeyboardInterrupt
    [entry] = result.comparisons
    if any(each.example and _alike(each.example, example) for each in entry.findings):
        return Seen.SHOWS, ""
    if entry.findings:
        return Seen.SKIPPED, f"it differs in another way: {entry.findings[0].title}"
    if entry.counts.agreed or entry.counts.both_raised:
        return Seen.AGREES, "the sides agree on its example"
    return Seen.SKIPPED, "the example could not be compared"


def _alike(a: Example, b: Example) -> bool:
    """Whether both end in the same ways, and differ in a common place. The values there may have changed since."""
    endings = [[(side.kind, side.error and side.error.type) for side in each.outcomes.values()] for each in (a, b)]
    ours, theirs = ({difference.path for difference in each.differences} for each in (a, b))
    return endings[0] == endings[1] and bool(ours & theirs or not (ours or theirs))

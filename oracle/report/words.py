"""What every format says alike: the verdict, the counts, the notes. Nothing here is escaped yet."""

from collections.abc import Iterator, Sequence

from attrs import asdict

from oracle.core.findings import Accepted, Finding, ShownOutcome, ShownVote
from oracle.core.results import (
    COUNTED,
    AgreementMatrix,
    ComparisonResult,
    ComparisonTiming,
    FileCoverage,
    LoadedSide,
    MutationScore,
    Report,
    SourceLine,
    Survivor,
)

INTERRUPTED = "the run was stopped early; this is what it had found so far"
_REASONS = 10


def plural(count: int, noun: str) -> str:
    """As in "1 case" or "1,200 cases"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some(names: Sequence[str], total: int, limit: int = 3) -> str:
    """The first few of `total` names."""
    shown = names[:limit]
    return ", ".join(shown) + (f" and {total - len(shown):,} more" if total > len(shown) else "")


def duration(seconds: float) -> str:
    """A time in the unit that suits it, as in "12 ms" or "3 min 5 s"."""
    if 0 < seconds < 0.0001:
        return f"{seconds * 1e6:.2g} µs" if seconds < 0.00001 else f"{seconds * 1e6:.0f} µs"
    if seconds < 0.001:
        return f"{seconds * 1000:.2f} ms"
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds // 60:.0f} min {seconds % 60 // 1:.0f} s"


def percent(value: float) -> str:
    """Rounded down, so that only the whole reads as 100%."""
    return f"{int(value * 10 + 1e-9) / 10:g}%"


def status_of(comparison: ComparisonResult, report: Report) -> str:
    """A comparison's status as drawn: "agree" only where nothing else in the report speaks against it."""
    if comparison.status != "agree":
        return comparison.status
    doubts = {
        "error": comparison.error,
        "disagree": comparison.findings,
        "interrupted": report.interrupted,
        "hollow": comparison.hollow,
        "skipped": comparison.skipped,
    }
    return next((status for status, doubt in doubts.items() if doubt), "agree")


def verdict(report: Report) -> str:
    """The run's status as drawn, ranked as the exit codes are. "partial" is agreement with comparisons skipped."""
    if report.interrupted:
        return "interrupted"
    statuses = {status_of(comparison, report) for comparison in report.comparisons}
    for status in ("error", "disagree", "hollow"):
        if status == report.status or status in statuses:
            return status
    if report.hollow or "agree" not in statuses:
        return "hollow"
    return "partial" if "skipped" in statuses else "agree"


def headline(report: Report) -> str:
    """The whole run in a few words, none of them untrusted."""
    comparisons = report.comparisons
    findings = plural(sum(len(comparison.findings) for comparison in comparisons), "finding")
    known = sum(len(comparison.known) for comparison in comparisons)
    aside = f", apart from {plural(known, 'known finding')}" if known else ""
    skipped = sum(status_of(comparison, report) == "skipped" for comparison in comparisons)
    laws = all(comparison.law for comparison in comparisons)
    if (score := _score_of(report)) and not report.hollow and verdict(report) in ("agree", "hollow"):
        return score
    return {
        "interrupted": f"Interrupted, with {findings} so far",
        "error": "The run could not be done",
        "disagree": f"A law is broken: {findings}" if laws else f"The sides disagree: {findings}",
        "hollow": "Hollow: too little was compared",
        "partial": f"{plural(skipped, 'comparison')} skipped; the rest agree{aside}",
        "agree": f"The laws hold{aside}" if laws else f"The sides agree{aside}",
    }[verdict(report)]


def _score_of(report: Report) -> str | None:
    """The mutation score, where every comparison has one. It is then what the run was for."""
    scores = [comparison.mutation for comparison in report.comparisons if comparison.mutation]
    total, caught = sum(score.total for score in scores), sum(score.caught for score in scores)
    if not total or len(scores) < len(report.comparisons):
        return None
    text = f"Mutation score {percent(100 * caught / total)}"
    if caught == total:
        text += f": caught {caught:,} of {plural(total, 'mutant')}"
    else:
        text += f": {total - caught:,} of {plural(total, 'mutant')} survived"
    return text + ", in a part of the source" * any(score.partial for score in scores)


def tone(report: Report) -> str:
    """The verdict, but "survivors" for a run that passed though planted bugs went unnoticed."""
    survived = any(each.mutation and each.mutation.caught < each.mutation.total for each in report.comparisons)
    return "survivors" if survived and verdict(report) == "agree" else verdict(report)


def counts(comparison: ComparisonResult) -> list[tuple[str, int]]:
    """The parts that the cases fall into, without the empty ones."""
    names = {"agreed": "held", "both_raised": "rejected", "disagreed": "broke it"} if comparison.law else {}
    return [(names.get(key) or key.replace("_", " "), count) for key in COUNTED if (count := comparison.counts[key])]


def timing(comparison: ComparisonResult, report: Report) -> ComparisonTiming:
    return report.timing.comparisons.get(comparison.name, ComparisonTiming())


def tally(comparison: ComparisonResult, report: Report) -> str:
    """As in "2 findings in 318 cases (290 agreed, 28 disagreed); seed 0; 1.2 s"."""
    text = plural(comparison.counts.cases, "case")
    if comparison.findings:
        text = f"{plural(len(comparison.findings), 'finding')} in {text}"
    if parts := counts(comparison):
        text += f" ({', '.join(f'{count:,} {name}' for name, count in parts)})"
    text += f"; seed {comparison.seed}"
    seconds = timing(comparison, report).seconds
    return text if seconds is None else f"{text}; {duration(seconds)}"


def side_times(comparison: ComparisonResult, report: Report) -> str | None:
    times = timing(comparison, report)
    if not (times.subject_seconds and times.reference_seconds):
        return None
    subject, reference = times.subject_seconds, times.reference_seconds
    return f"subject {duration(subject)}, reference {duration(reference)} ({subject / reference:.2f}x)"


def side(described: LoadedSide) -> str:
    """A side's name with whatever tells one copy of it from another."""
    python = described.python
    details = [described.version, python and f"Python {python}", described.file]
    known = ", ".join(detail for detail in details if detail)
    return f"{described.name} ({known})" if known else described.name


def outcome(result: ShownOutcome | ShownVote) -> str:
    """As in "returned 3" or "rejected ValueError: no"."""
    kind, summary = result.kind, result.summary
    if summary.startswith(kind):
        return summary
    return f"{kind}{' ' if kind == 'returned' else ': '}{summary}" if summary else kind


def coverage_by_way(accepted: Accepted) -> str:
    """How many cases a known finding covered in each way, as in "9 as accepted, 4 where input < 0"."""
    covered = accepted.covered or {}
    ways = {"exact": "as accepted", "when": f"where {accepted.when}", "alike": "alike"}
    return ", ".join(f"{covered[way]:,} {text}" for way, text in ways.items() if covered.get(way))


def acceptance(accepted: Accepted) -> str:
    """A known finding's reason, link and last day, and what it covered."""
    link, expires = accepted.link, accepted.expires
    text = f"{accepted.reason}{f' ({link})' if link else ''}{f', until {expires}' if expires else ''}"
    return f"{text}; covers {ways}" if (ways := coverage_by_way(accepted)) else text


def commands(finding: Finding) -> list[tuple[str, str]]:
    """The commands that act on a finding, each after its purpose."""
    return [(purpose, command) for purpose, command in asdict(finding.commands).items() if command]


def reproductions(finding: Finding) -> list[tuple[str, str]]:
    """The shell lines that run a finding's input without oracle, each after the side that it runs."""
    outcomes = finding.example.outcomes if finding.example else {}
    return [(outcome.side or role, outcome.reproduction) for role, outcome in outcomes.items() if outcome.reproduction]


def not_run(file: FileCoverage) -> str:
    """The lines and branches of a file that did not run. Changed lines come first, where no cut can hide them."""
    changed = ", ".join(map(str, file.changed_missing))
    return f"{changed} (changed); in all {file.missing}" if changed else file.missing


def partly_run(line: SourceLine) -> str:
    """For a line that ran: the way that it never went on."""
    ways = (f"go on to line {end}" if end > 0 else "leave the function" for end in line.never_to)
    return f"ran, but did not {' or '.join(ways)}" if line.never_to else ""


def mutation_score(mutation: MutationScore) -> str:
    total, caught = mutation.total, mutation.caught
    text = f"caught {caught:,} of {plural(total, 'mutant')}" + (f" ({percent(100 * caught / total)})" if total else "")
    return f"{text}; only part of the source: {mutation.partial}" if mutation.partial else text


def after_mutation(comparison: ComparisonResult) -> tuple[str, str | None]:
    """What to do about a comparison's survivors, and the command that helps with it."""
    survivors = comparison.mutation.survivors if comparison.mutation else ()
    if any(survivor.input is not None for survivor in survivors):
        return "add the inputs that catch survivors to the cases", None
    advice = "add a case for each survivor that changes what the code does"
    if not comparison.rerun or " --search" in comparison.rerun:
        return advice, None
    return f"{advice}; a search can find such cases", f"{comparison.rerun} --search 30s"


def survival(survivor: Survivor) -> str:
    return "reached, not noticed" if survivor.reached else "never reached"


def notes(comparison: ComparisonResult) -> Iterator[tuple[str, str]]:
    """Labelled remarks that qualify a verdict: what was loosened, left out or rerun."""
    if comparison.shard is not None:
        yield "note", "this is one shard; oracle merge gives the verdict"
    for note in comparison.notes:
        yield "note", note
    for rule in comparison.rules:
        effect = f"turned {plural(rule.cases, 'case')} into agreement"
        idle = f"matched nothing in {plural(rule.absent_from, 'case')}" if rule.absent_from else "excused no difference"
        yield "rule", f"{rule.rule} {effect if rule.matched else idle}"
    pairs = comparison.error_pairs
    for pair in pairs[:_REASONS]:
        classes = f"{pair.subject} agreed with {pair.reference} on {plural(pair.count, 'case')}"
        yield "errors", f"{classes}; --errors type would tell them apart"
    if rest := pairs[_REASONS:]:
        yield "errors", f"{plural(len(rest), 'more pair')} of classes agreed; the JSON report names them"
    groups = comparison.unsupported
    for group in groups[:_REASONS]:
        named = f" ({some(group.cases, group.count)})" if group.cases else ""
        yield "unsupported", f"{plural(group.count, 'case')}{named}: {group.reason}"
    if others := groups[_REASONS:]:
        yield "unsupported", f"{plural(sum(group.count for group in others), 'more case')}; the JSON report says why"
    if comparison.replays:
        yield "note", f"reran {plural(comparison.replays, 'stored example')}, counted apart"


def facts(comparison: ComparisonResult, report: Report) -> Iterator[tuple[str, str]]:
    """What was run and how, then the notes."""
    law = comparison.law
    if comparison.subject:
        yield "subject", side(comparison.subject)
    if law:
        yield "law", law
    elif comparison.reference:
        yield "reference", side(comparison.reference)
    seconds, times = timing(comparison, report).seconds, None if law else side_times(comparison, report)
    took = "" if seconds is None else f"; took {duration(seconds)}"
    yield "run", f"seed {comparison.seed}{took}{f'; {times}' if times else ''}"
    yield from notes(comparison)


def agreement(matrix: AgreementMatrix) -> list[list[str]]:
    """A matrix's cells, as "agreed/compared"."""
    sides, agreed, compared = range(len(matrix.sides)), matrix.agreed, matrix.compared
    return [["-" if i == j else f"{agreed[i][j]:,}/{compared[i][j]:,}" for j in sides] for i in sides]

"""The report as lines of text: for a terminal, a log, or a failing test."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TextIO

from oracle.core.findings import Example, Finding, ShownTable
from oracle.core.results import AgreementMatrix, ComparisonResult, FileCoverage, MutationScore, Report
from oracle.report import differences, tables, words
from oracle.report.escape import one_line
from oracle.report.words import plural

# A line is a run of (text, rich style) pieces. Whatever is untrusted has been escaped by the time it is in one.
Line = list[tuple[str, str]]

FULL_FINDINGS = 10
BRIEF_FINDINGS = 20
_ROWS = 10
_DIFFERENCES = 5
_OUTPUT_LINES = 5
_SOURCE_LINES = 3
_WIDTH = 200
_PROSE = 2000
_STYLES = {"agree": "bold green", "disagree": "bold red", "error": "bold red"}


def show(report: Report, file: TextIO) -> None:
    """Print the report, in colour where `file` is a terminal. No line is wrapped, so commands can be copied."""
    encoding = getattr(file, "encoding", None) or "utf-8"
    lines = [
        [(text.encode(encoding, "backslashreplace").decode(encoding), style) for text, style in line]
        for line in _report(report)
    ]
    if file.isatty():
        from rich.console import Console
        from rich.text import Text

        Console(file=file, soft_wrap=True).print(Text("\n").join(Text.assemble(*line) for line in lines))
    else:
        file.write(text_of(lines) + "\n")
    file.flush()


def plain(report: Report) -> str:
    """The report without colour."""
    return text_of(_report(report))


def text_of(lines: Iterable[Line]) -> str:
    return "\n".join("".join(text for text, _ in line) for line in lines)


def _report(report: Report) -> Iterator[Line]:
    comparisons = report.comparisons
    for comparison in comparisons:
        body = [*_findings(comparison), *remarks(comparison, report), *problems(comparison)]
        if body and len(comparisons) > 1:
            yield [(f"== {one_line(comparison.name, _WIDTH)}", "bold")]
        yield from body
        if body and body[-1]:
            yield []
    for matrix in report.matrices:
        yield from _matrix(matrix)
    for comparison in comparisons:
        yield summary(comparison, report)
    yield from run_problems(report)
    # The last line is the one that people read, so it must hold for the whole run.
    verdict = words.verdict(report)
    statuses = [words.status_of(each, report) for each in comparisons]
    if verdict != "interrupted" and (statuses != [verdict] or comparisons[0].mutation):
        yield [(words.headline(report), _STYLES.get(words.tone(report), "bold yellow"))]


def summary(comparison: ComparisonResult, report: Report) -> Line:
    status = words.status_of(comparison, report)
    ran = comparison.counts.cases or status not in ("skipped", "error")
    text = f" {one_line(comparison.name, _WIDTH)}" + (f": {words.tally(comparison, report)}" if ran else "")
    return [(f"{status}:", _STYLES.get(status, "bold yellow")), (one_line(text), "")]


def _findings(comparison: ComparisonResult) -> Iterator[Line]:
    findings, known = comparison.findings, comparison.known
    for finding in findings[:FULL_FINDINGS]:
        yield heading(finding)
        yield from details(finding)
        yield []
    rest = findings[FULL_FINDINGS:]
    yield from _first(map(_brief, rest), BRIEF_FINDINGS, len(rest), "finding")
    if rest:
        yield []
    yield from _first(map(_known, known), _ROWS, len(known), "known finding")


def heading(finding: Finding, style: str = "bold red") -> Line:
    title = one_line(f"{finding.function or finding.subject} {finding.title}", 2 * _WIDTH)
    count = f" ({plural(finding.count, 'case')})" if finding.count else ""
    return [(f"[{one_line(finding.id)}] ", style), (title, "bold"), (count, "")]


def _brief(finding: Finding) -> Line:
    example = finding.example
    return [*heading(finding), (f"  input {one_line(example.input, 40)}" if example else "", "dim")]


def _known(finding: Finding) -> Line:
    reason = f": {one_line(words.acceptance(finding.accepted), _PROSE)}" if finding.accepted else ""
    return [("known: ", "cyan"), (text_of([heading(finding)]) + reason, "")]


def details(finding: Finding) -> Iterator[Line]:
    """What goes under a finding's heading."""
    example = finding.example
    if example:
        yield from _example(example)
    others = [case for case in finding.cases[:4] if not example or case != example.case]
    if others:
        total = max(finding.count, len(finding.cases)) - bool(example)
        yield _field("also" if example else "cases", words.some(others, total))
    if finding.accepted:
        yield _field("accepted", words.acceptance(finding.accepted))
    for hint in finding.hints:
        yield _field("hint", hint, "yellow", limit=_PROSE)
    for side, line in words.reproductions(finding):
        shown = line if len(line) <= _PROSE else f"{plural(len(line), 'character')}, in the HTML and JSON reports"
        yield _field("shell" if side == "subject" else "vs shell", shown, "cyan", limit=None)
    for purpose, command in words.commands(finding):
        yield _field(purpose, command, "cyan", limit=None)


def _example(example: Example) -> Iterator[Line]:
    origin = f"  ({'shrunk from ' if example.shrunk else ''}case {one_line(example.case, _WIDTH)})"
    if example.script:
        for number, line in enumerate(example.script.rstrip("\n").split("\n")):
            yield _field("" if number else "script", line, "bold", limit=None)
        yield _field("", origin.strip(), "dim")
    else:
        yield [*_field("input", example.input, "bold"), (origin, "dim")]
    if after := example.after:
        yield _field("after", words.some(after, len(after), _ROWS))
    if example.votes:
        yield _field("vote", "no majority", "bold")
        yield from (_field("", f"{vote.side} {words.outcome(vote)}", limit=2 * _WIDTH) for vote in example.votes)
    for role, style in () if example.votes else (("subject", "red"), ("reference", "green")):
        result = example.outcomes[role]
        if result.caption == "" or (example.table and result.kind == "returned" and result.argument is None):
            continue
        yield _field(result.caption or role, words.outcome(result), style)
        if result.argument is not None:
            yield _field("", f"and left its argument as {result.argument}", style)
    for topic, text in example.remarks:
        yield _field(topic, text)
    yield from _table(example.table) if example.table else _differences(example)
    for role, result in example.outcomes.items():
        yield from _captured(f"{role}'s stdout", result.stdout)
        yield from _captured(f"{role}'s stderr", result.stderr)


def _differences(example: Example) -> Iterator[Line]:
    if example.pixels:
        yield _field("pixels", differences.pixels(example.pixels))
    places, rest = differences.places(example, _DIFFERENCES)
    for index, place in enumerate(places):
        yield [
            *_field("" if index else "differs", f"{place.where}: "),
            *_quote(place.subject, "red"),
            (" vs ", "dim"),
            *_quote(place.reference, "green"),
            (f"  ({one_line(place.change, _WIDTH)})", "dim"),
        ]
    if rest:
        yield _field("", rest, "dim")


def _quote(quote: differences.Quote | None, colour: str) -> Line:
    if quote is None:
        return [("(absent)", colour)]
    if not (quote.changed or quote.after):
        return [(one_line(quote.before, _WIDTH // 2), colour)]
    # Escaped as one text, since the pieces of a CI log's command may lie in several parts.
    text = one_line("".join(quote))
    if text != "".join(quote):
        return [(text, colour)]
    return [(quote.before, colour), (quote.changed, f"{colour} reverse"), (quote.after, colour)]


def _table(table: ShownTable) -> Iterator[Line]:
    yield _field("rows", tables.row_counts(table))
    for index, column in enumerate(table.columns[:_ROWS]):
        yield _field("" if index else "columns", tables.column_counts(column))
    if len(table.columns) > _ROWS:
        yield _field("", f"and {plural(len(table.columns) - _ROWS, 'more column')}", "dim")
    for line in tables.as_text(table, _WIDTH):
        yield [*_field("", ""), *line]


def _captured(name: str, output: str) -> Iterator[Line]:
    if not output:
        return
    # The end, since that is where a dying process says why.
    lines = output.removesuffix("\n").split("\n")
    yield _field("printed", name + (f", last {_OUTPUT_LINES} lines" if len(lines) > _OUTPUT_LINES else ""), "dim")
    for line in lines[-_OUTPUT_LINES:]:
        yield _field("", f"| {line.expandtabs(4)}")


def _field(label: str, text: str, style: str = "", *, limit: int | None = _WIDTH) -> Line:
    return [(f"  {one_line(label):<10} ", "dim"), (one_line(text, limit), style)]


def _labelled(label: str, text: str, style: str = "dim") -> Iterator[Line]:
    first, *rest = text.rstrip("\n").split("\n")
    yield [(f"{label}: ", style), (one_line(first, _PROSE), "")]
    for line in rest:
        yield [(one_line(line if line.startswith("  ") else f"  {line}", _PROSE), "")]


def _first(lines: Iterable[Line], limit: int, total: int, noun: str) -> Iterator[Line]:
    yield from islice(lines, limit)
    if total > limit:
        yield [(f"... and {plural(total - limit, f'more {noun}')}; the JSON report has all", "dim")]


def remarks(comparison: ComparisonResult, report: Report) -> Iterator[Line]:
    """Notes, rules, unsupported cases, labels, coverage and the mutation score."""
    sides = {
        role: side for role, side in (("subject", comparison.subject), ("reference", comparison.reference)) if side
    }
    # Where a side asks for a release, a revision or an interpreter, it matters what each one really loaded.
    if any("@" in side.name for side in sides.values()):
        for role, side in sides.items():
            if (described := words.side(side)) != side.name:
                yield from _labelled(role, described)
    for label, text in words.notes(comparison):
        yield from _labelled(label, text)
    if labels := comparison.labels:
        counted = [f"{label} {count:,}" for label, count in sorted(labels.items(), key=lambda item: -item[1])]
        yield from _labelled("labels", words.some(counted, len(counted), _ROWS))
    if any(each.kind == "slowdown" for each in comparison.findings) and (times := words.side_times(comparison, report)):
        yield from _labelled("time", times)
    if coverage := comparison.coverage:
        yield from _labelled("coverage", words.percent(coverage.percent))
        files = sorted((file for file in coverage.files if file.missing), key=lambda file: file.percent)
        for file in files[:_ROWS]:
            yield from _uncovered(file)
        yield from _first((), _ROWS, len(files), "file")
    if mutation := comparison.mutation:
        yield from _mutation(mutation)
        if mutation.survivors:
            advice, command = words.after_mutation(comparison)
            yield from _labelled("next", f"{advice}: {command}" if command else advice, "yellow")


def _uncovered(file: FileCoverage) -> Iterator[Line]:
    yield [(one_line(f"  {file.path} {words.percent(file.percent)}, missing {words.not_run(file)}", _WIDTH), "")]
    for line in file.source[:_SOURCE_LINES]:
        how = words.partly_run(line)
        yield [
            (f"  {line.number:>6} | ", "dim"),
            (one_line(line.text.strip(), _WIDTH), ""),
            (how and f"  ({how})", "dim"),
        ]
    if rest := len(file.source[_SOURCE_LINES:]) + file.more_source:
        yield [(f"{'':9}and {plural(rest, 'more line')}", "dim")]


def _mutation(mutation: MutationScore) -> Iterator[Line]:
    survivors = mutation.survivors
    for survivor in survivors[:BRIEF_FINDINGS]:
        yield from _labelled("survived", f"{survivor.path}:{survivor.line} ({words.survival(survivor)})", "yellow")
        for line in survivor.diff.rstrip("\n").split("\n")[: 2 * _ROWS]:
            yield [(one_line(f"  {line}", _WIDTH), {"-": "red", "+": "green"}.get(line[:1], "dim"))]
        if survivor.input is not None:
            yield _field("caught by", survivor.input)
    yield from _first((), BRIEF_FINDINGS, len(survivors), "survivor")
    yield from _labelled("mutation", words.mutation_score(mutation))


def problems(comparison: ComparisonResult) -> Iterator[Line]:
    """Why a comparison was skipped, failed or is hollow, and how to run a red one again."""
    if comparison.skipped:
        yield from _labelled("skipped", comparison.skipped, "bold yellow")
    if comparison.error:
        yield from _labelled("error", comparison.error, "bold red")
    yield from _hollow(comparison)
    if comparison.rerun and comparison.status in ("disagree", "hollow"):
        yield [("rerun: ", "dim"), (one_line(comparison.rerun), "cyan")]


def run_problems(report: Report) -> Iterator[Line]:
    """What is wrong with the run as a whole."""
    yield from _hollow(report)
    if report.interrupted:
        yield from _labelled("interrupted", words.INTERRUPTED, "bold yellow")


def _hollow(owner: Report | ComparisonResult) -> Iterator[Line]:
    for reason in owner.hollow:
        yield from _labelled("error", reason.message, "bold red")
        if reason.commonest:
            yield [("  most often: ", "dim"), (one_line(reason.commonest, _WIDTH), "")]
        if reason.hint:
            yield from _labelled("  hint", reason.hint, "yellow")


def _matrix(matrix: AgreementMatrix) -> Iterator[Line]:
    yield from _labelled("agreement", matrix.name)
    names = [one_line(f"{number}. {name}", _WIDTH) for number, name in enumerate(matrix.sides, 1)]
    cells = words.agreement(matrix)
    left = max(map(len, names), default=0)
    width = max((len(cell) for row in cells for cell in row), default=0) + 2
    header = [f"{number}." for number in range(1, len(names) + 1)]
    for name, row in zip(["", *names], [header, *cells], strict=True):
        yield [(f"  {name:<{left}}{''.join(cell.rjust(width) for cell in row)}", "")]
    yield []

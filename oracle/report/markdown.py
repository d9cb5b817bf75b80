"""Markdown for a pull request's comment or a step summary.

Untrusted text appears only as code, the one place where GitHub makes no link, mention, emoji or markup of it.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from oracle.core.findings import Finding
from oracle.core.results import COUNTED, ComparisonResult, Report
from oracle.report import terminal, words
from oracle.report.escape import one_line
from oracle.report.terminal import Line, text_of
from oracle.report.words import plural

# GitHub refuses a comment of over 65,536 characters.
_LIMIT = 60_000
_TABLE_ROWS = 100
_MARKS = {"agree": "\u2705", "disagree": "\u274c", "error": "\u274c"}
_WARNING = "\u26a0\ufe0f"


def render(report: Report) -> str:
    blocks, size = [], 0
    for block in _blocks(report):
        size += len(block.encode()) + 2
        if size > _LIMIT:
            blocks.append("**Cut short to fit a comment.** The JSON report has everything.")
            break
        blocks.append(block)
    return "\n\n".join(blocks) + "\n"


def _blocks(report: Report) -> Iterator[str]:
    # What passed comes last, where a cut costs least.
    comparisons = sorted(report.comparisons, key=lambda comparison: words.status_of(comparison, report) == "agree")
    yield f"## {_MARKS.get(words.tone(report), _WARNING)} oracle: {words.headline(report)}"
    yield from _fenced(terminal.run_problems(report))
    if comparisons:
        counted = [name.replace("_", " ").capitalize() for name in COUNTED]
        header = ["Comparison", "Status", "Findings", "Cases", *counted, "Seed"]
        yield _table(header, [_row(comparison, report) for comparison in comparisons[:_TABLE_ROWS]], words_in=2)
    if rest := comparisons[_TABLE_ROWS:]:
        yield f"And {plural(len(rest), 'more comparison')}."
    for comparison in comparisons:
        body = list(_comparison(comparison, report))
        if body and len(comparisons) > 1:
            yield f"### {_code(comparison.name)}"
        yield from body
    for matrix in report.matrices:
        yield f"### Who agrees with whom in {_code(matrix.name)}"
        names = [_code(name) for name in matrix.sides]
        yield _table(
            ["", *names], [[name, *row] for name, row in zip(names, words.agreement(matrix), strict=True)], words_in=1
        )


def _row(comparison: ComparisonResult, report: Report) -> list[str]:
    status, counts = words.status_of(comparison, report), comparison.counts
    numbers = [len(comparison.findings), *(counts[key] for key in ("cases", *COUNTED))]
    cells = [f"{number:,}" for number in numbers]
    return [_code(comparison.name), f"{_MARKS.get(status, _WARNING)} {status}", *cells, str(comparison.seed)]


def _comparison(comparison: ComparisonResult, report: Report) -> Iterator[str]:
    yield from _fenced([*terminal.remarks(comparison, report), *terminal.problems(comparison)])
    findings, known = comparison.findings, comparison.known
    for finding in findings[: terminal.FULL_FINDINGS]:
        yield "\n\n".join([_heading(finding), *_fenced(terminal.details(finding))])
    if rest := findings[terminal.FULL_FINDINGS :]:
        yield _folded(plural(len(rest), "more finding"), rest)
    if known:
        yield _folded(plural(len(known), "known finding"), known)


def _heading(finding: Finding) -> str:
    count = f" ({plural(finding.count, 'case')})" if finding.count else ""
    title = f"{finding.function or finding.subject} {finding.title}"
    reason = f": {_code(words.acceptance(finding.accepted))}" if finding.accepted else ""
    return f"**{finding.id}** {_code(title)}{count}{reason}"


def _folded(summary: str, findings: Sequence[Finding], limit: int = 50) -> str:
    items = [f"- {_heading(finding)}" for finding in findings[:limit]]
    if len(findings) > limit:
        items.append(f"- and {len(findings) - limit:,} more in the JSON report")
    return "\n".join([f"<details><summary>{summary}</summary>", "", *items, "", "</details>"])


def _table(header: list[str], rows: list[list[str]], *, words_in: int) -> str:
    """A table whose first `words_in` columns hold words, and the rest numbers."""
    rule = ["---" if column < words_in else "--:" for column in range(len(header))]
    # A pipe ends a cell even inside a code span.
    lines = (" | ".join(cell.replace("|", r"\|") for cell in row) for row in [header, rule, *rows])
    return "\n".join(f"| {line} |" for line in lines)


def _fence(text: str, shortest: int) -> str:
    """A run of backticks that `text` cannot close."""
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    text = one_line(text, 300)
    fence = _fence(text, 1)
    padding = " " if "`" in text or not text else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def _fenced(lines: Iterable[Line]) -> Iterator[str]:
    if text := text_of(lines):
        fence = _fence(text, 3)
        yield f"{fence}text\n{text}\n{fence}"

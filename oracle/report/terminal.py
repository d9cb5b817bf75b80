"""The report as lines of text: for a terminal, a log, or a failing test."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TextIO

from oracle.report import words
from oracle.report.escape import one_line
from oracle.report.words import Json, plural

# A line is a run of (text, rich style) pieces. Whatever is untrusted has been escaped by the time it is in one.
Line = list[tuple[str, str]]

FULL_FINDINGS = 10
BRIEF_FINDINGS = 20
_ROWS = 10
_DIFFERENCES = 3
_OUTPUT_LINES = 5
_WIDTH = 200
_PROSE = 2000
_STYLES = {"agree": "bold green", "disagree": "bold red", "error": "bold red"}


def show(report: Json, file: TextIO) -> None:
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


def plain(report: Json) -> str:
    """The report without colour."""
    return text_of(_report(report))


def text_of(lines: Iterable[Line]) -> str:
    return "\n".join("".join(text for text, _ in line) for line in lines)


def _report(report: Json) -> Iterator[Line]:
    comparisons = report["comparisons"]
    for comparison in comparisons:
        body = [*_findings(comparison), *remarks(comparison, report), *problems(comparison)]
        if body and len(comparisons) > 1:
            yield [(f"== {one_line(comparison['name'], _WIDTH)}", "bold")]
        yield from body
        if body and body[-1]:
            yield []
    for matrix in report.get("matrices", ()):
        yield from _matrix(matrix)
    for comparison in comparisons:
        yield summary(comparison, report)
    yield from run_problems(report)
    # The last line is the one that people read, so it must hold for the whole run.
    verdict = words.verdict(report)
    if verdict != "interrupted" and [words.status_of(each, report) for each in comparisons] != [verdict]:
        yield [(words.headline(report), _STYLES.get(verdict, "bold yellow"))]


def summary(comparison: Json, report: Json) -> Line:
    status = words.status_of(comparison, report)
    ran = comparison["counts"]["cases"] or status not in ("skipped", "error")
    text = f" {one_line(comparison['name'], _WIDTH)}" + (f": {words.tally(comparison, report)}" if ran else "")
    return [(f"{status}:", _STYLES.get(status, "bold yellow")), (one_line(text), "")]


def _findings(comparison: Json) -> Iterator[Line]:
    findings, known = comparison["findings"], comparison.get("known", [])
    for finding in findings[:FULL_FINDINGS]:
        yield heading(finding)
        yield from details(finding)
        yield []
    rest = findings[FULL_FINDINGS:]
    yield from _first(map(_brief, rest), BRIEF_FINDINGS, len(rest), "finding")
    if rest:
        yield []
    yield from _first(map(_known, known), _ROWS, len(known), "known finding")


def heading(finding: Json, style: str = "bold red") -> Line:
    title = one_line(f"{finding['subject']} {finding['title']}", 2 * _WIDTH)
    count = f" ({plural(finding['count'], 'case')})" if finding["count"] else ""
    return [(f"[{one_line(finding['id'])}] ", style), (title, "bold"), (count, "")]


def _brief(finding: Json) -> Line:
    example = finding.get("example")
    return [*heading(finding), (f"  input {one_line(example['input'], 40)}" if example else "", "dim")]


def _known(finding: Json) -> Line:
    reason = f": {one_line(words.acceptance(finding['accepted']), _PROSE)}" if "accepted" in finding else ""
    return [("known: ", "cyan"), (text_of([heading(finding)]) + reason, "")]


def details(finding: Json) -> Iterator[Line]:
    """What goes under a finding's heading."""
    example = finding.get("example")
    if example:
        yield from _example(example)
    others = [case for case in finding["cases"][:4] if not example or case != example["case"]]
    if others:
        total = max(finding["count"], len(finding["cases"])) - bool(example)
        yield _field("also" if example else "cases", words.some(others, total))
    if "accepted" in finding:
        yield _field("accepted", words.acceptance(finding["accepted"]))
    for hint in finding.get("hints", ()):
        yield _field("hint", hint, "yellow", limit=_PROSE)
    for purpose, command in finding.get("commands", {}).items():
        yield _field(purpose, command, "cyan", limit=None)


def _example(example: Json) -> Iterator[Line]:
    origin = f"  ({'shrunk from ' if example['shrunk'] else ''}case {one_line(example['case'], _WIDTH)})"
    yield [*_field("input", example["input"], "bold"), (origin, "dim")]
    if after := example.get("after"):
        yield _field("after", words.some(after, len(after), _ROWS))
    for role, style in (("subject", "red"), ("reference", "green")):
        result = example[role]
        if result.get("caption") == "":
            continue
        yield _field(result.get("caption", role), words.outcome(result), style)
        if "argument" in result:
            yield _field("", f"and left its argument as {result['argument']}", style)
    for topic, text in example.get("remarks", ()):
        yield _field(topic, text)
    yield from _differences(example)
    for role in ("subject", "reference"):
        for stream in ("stdout", "stderr"):
            yield from _captured(f"{role}'s {stream}", example[role].get(stream, ""))


def _differences(example: Json) -> Iterator[Line]:
    differences = words.telling_differences(example)
    for index, difference in enumerate(differences[:_DIFFERENCES]):
        sides = difference["subject"], difference["reference"]
        subject, reference = ("(absent)" if text is None else one_line(text, _WIDTH // 2) for text in sides)
        yield [
            *_field("" if index else "differs", f"{difference['path']}: "),
            (subject, "red"),
            (" vs ", "dim"),
            (reference, "green"),
            (f"  ({one_line(difference['change'], _WIDTH)})", "dim"),
        ]
    if len(differences) > _DIFFERENCES:
        yield _field("", "and more", "dim")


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


def remarks(comparison: Json, report: Json) -> Iterator[Line]:
    """Notes, rules, unsupported cases, labels, coverage and the mutation score."""
    sides = {role: comparison[role] for role in ("subject", "reference") if role in comparison}
    # Where a side asks for a release, a revision or an interpreter, it matters what each one really loaded.
    if any("@" in side["name"] for side in sides.values()):
        for role, side in sides.items():
            if (described := words.side(side)) != side["name"]:
                yield from _labelled(role, described)
    for label, text in words.notes(comparison):
        yield from _labelled(label, text)
    if labels := comparison.get("labels"):
        counted = [f"{label} {count:,}" for label, count in sorted(labels.items(), key=lambda item: -item[1])]
        yield from _labelled("labels", words.some(counted, len(counted), _ROWS))
    if any(each.get("kind") == "slowdown" for each in comparison["findings"]) and (
        times := words.side_times(comparison, report)
    ):
        yield from _labelled("time", times)
    if coverage := comparison.get("coverage"):
        yield from _labelled("coverage", words.percent(coverage["percent"]))
        files = sorted((file for file in coverage["files"] if file["missing"]), key=lambda file: file["percent"])
        rows = (f"  {file['path']} {words.percent(file['percent'])}, missing {file['missing']}" for file in files)
        yield from _first(([(one_line(row, _WIDTH), "")] for row in rows), _ROWS, len(files), "file")
    if mutation := comparison.get("mutation"):
        yield from _mutation(mutation)


def _mutation(mutation: Json) -> Iterator[Line]:
    survivors = mutation.get("survivors", [])
    for survivor in survivors[:BRIEF_FINDINGS]:
        yield from _labelled(
            "survived", f"{survivor['path']}:{survivor['line']} ({words.survival(survivor)})", "yellow"
        )
        for line in survivor["diff"].rstrip("\n").split("\n")[: 2 * _ROWS]:
            yield [(one_line(f"  {line}", _WIDTH), {"-": "red", "+": "green"}.get(line[:1], "dim"))]
        if "input" in survivor:
            yield _field("caught by", survivor["input"])
    yield from _first((), BRIEF_FINDINGS, len(survivors), "survivor")
    yield from _labelled("mutation", words.mutation_score(mutation))


def problems(comparison: Json) -> Iterator[Line]:
    """Why a comparison was skipped, failed or is hollow, and how to run a red one again."""
    if comparison.get("skipped"):
        yield from _labelled("skipped", comparison["skipped"], "bold yellow")
    if comparison.get("error"):
        yield from _labelled("error", comparison["error"], "bold red")
    yield from _hollow(comparison)
    if comparison.get("rerun") and comparison["status"] in ("disagree", "hollow"):
        yield [("rerun: ", "dim"), (one_line(comparison["rerun"]), "cyan")]


def run_problems(report: Json) -> Iterator[Line]:
    """What is wrong with the run as a whole."""
    yield from _hollow(report)
    if report.get("interrupted"):
        yield from _labelled("interrupted", words.INTERRUPTED, "bold yellow")


def _hollow(owner: Json) -> Iterator[Line]:
    for reason in owner.get("hollow", ()):
        yield from _labelled("error", reason["message"], "bold red")
        if reason.get("commonest"):
            yield [("  most often: ", "dim"), (one_line(reason["commonest"], _WIDTH), "")]
        if reason.get("hint"):
            yield from _labelled("  hint", reason["hint"], "yellow")


def _matrix(matrix: Json) -> Iterator[Line]:
    yield from _labelled("agreement", matrix["name"])
    names = [one_line(f"{number}. {name}", _WIDTH) for number, name in enumerate(matrix["sides"], 1)]
    cells = words.agreement(matrix)
    left = max(map(len, names), default=0)
    width = max((len(cell) for row in cells for cell in row), default=0) + 2
    header = [f"{number}." for number in range(1, len(names) + 1)]
    for name, row in zip(["", *names], [header, *cells], strict=True):
        yield [(f"  {name:<{left}}{''.join(cell.rjust(width) for cell in row)}", "")]
    yield []

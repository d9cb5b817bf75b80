"""One self-contained HTML page. It is drawn here in full; its script only filters, folds and copies."""

import re
from base64 import b64decode, b64encode
from collections import Counter
from functools import cache
from hashlib import sha256
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from oracle.core.results import ComparisonResult, Example, Finding, Report, ShownOutcome
from oracle.report import diff, markup, tables, words
from oracle.report.compiled import CompiledTemplates
from oracle.report.escape import clip, defuse
from oracle.report.plot import search_plot
from oracle.support.align import Aligner

# A caption, a CSS class and the rows.
Diff = tuple[str, str, list[diff.Part]]

SEVERITIES = {
    "crash": "Crashes",
    "wrong-value": "Wrong values",
    "accept-reject": "Accepts or rejects",
    "other": "Other",
}

# However much went wrong, the page stays small enough to open at once: findings are drawn open while there is
# room, then closed, then as one line each, then counted.
_OPEN_FINDINGS, _OPEN_BYTES = 20, 200_000
_FULL_FINDINGS, _FULL_BYTES = 300, 1_500_000
_ALL_FINDINGS, _ALL_BYTES = 1000, 3_000_000
_IMAGE_BYTES = 10_000_000
_MORE_EXAMPLES = 5
_TEMPLATES = Path(__file__).with_name("templates")


def render(report: Report) -> str:
    script = _asset("report.js")
    page = (
        _environment()
        .get_template("report.html.j2")
        .render(
            report=report,
            findings=_Findings(report).draw(),
            style=_asset("report.css"),
            script=script,
            script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        )
    )
    return defuse(page, "&#58;", "&#35;")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        bytecode_cache=CompiledTemplates(__file__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=markup.prose,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        optimized=False,
    )
    environment.globals.update(words=words, tables=tables, severities=SEVERITIES, search_plot=search_plot)
    environment.filters.update(code=markup.code, number="{:,}".format, web_link=_is_web_link)
    return environment


def _asset(name: str) -> Markup:
    return Markup((_TEMPLATES / name).read_text("utf-8"))


def _is_web_link(link: str | None) -> bool:
    return bool(link and re.fullmatch(r"https?://[!-~]{1,1900}", link))


class _Findings:
    """Draws the findings of one page, and keeps count of the room that they take."""

    def __init__(self, report: Report) -> None:
        self._comparisons = report.comparisons
        self._aligner = Aligner()
        self._anchors: Counter[str] = Counter()
        self._drawn = self._bytes = self._image_bytes = 0

    def draw(self) -> dict[str, object]:
        """New findings by severity, then the known ones."""
        groups: dict[str, list[tuple[int, Finding]]] = {key: [] for key in (*SEVERITIES, "known")}
        for index, comparison in enumerate(self._comparisons):
            for finding in comparison.findings:
                groups[finding.severity].append((index, finding))
            groups["known"] += [(index, finding) for finding in comparison.known]
        sections = [
            {
                "key": key,
                "title": SEVERITIES.get(key, "Known"),
                "total": len(members),
                "drawn": [self._finding(*member, key) for member in members if self._within(_ALL_FINDINGS, _ALL_BYTES)],
            }
            for key, members in groups.items()
            if members
        ]
        return {"sections": sections, "left_out": sum(map(len, groups.values())) - self._drawn}

    def _within(self, findings: int, size: int) -> bool:
        return self._drawn < findings and self._bytes < size

    def _finding(self, index: int, finding: Finding, group: str) -> Markup:
        full = self._within(_FULL_FINDINGS, _FULL_BYTES)
        examples = [finding.example, *finding.more[:_MORE_EXAMPLES]] if full and finding.example else []
        # Two comparisons may share an id, and each needs a link of its own.
        self._anchors[finding.id] += 1
        repeat = self._anchors[finding.id]
        images_before = self._image_bytes
        drawn = (
            _environment()
            .get_template("finding.html.j2")
            .render(
                finding=finding,
                anchor=finding.id + (f"-{repeat}" if repeat > 1 else ""),
                index=index,
                comparison=self._comparisons[index].name if len(self._comparisons) > 1 else None,
                full=full,
                open=self._within(_OPEN_FINDINGS, _OPEN_BYTES) and group != "known",
                examples=[self._example(example, finding, self._comparisons[index]) for example in examples],
            )
        )
        self._drawn += 1
        self._bytes += len(drawn.encode()) - (self._image_bytes - images_before)
        return Markup(drawn)

    def _example(self, example: Example, finding: Finding, comparison: ComparisonResult) -> dict[str, object]:
        subject, reference = example.subject, example.reference
        names = finding.subject, comparison.reference.name if comparison.reference else ""
        diffs = self._diffs(subject, reference)
        if subject.argument or reference.argument:
            after = [side.argument or example.input for side in (subject, reference)]
            diffs.append(("The argument afterwards", "", diff.lines(after[0], after[1], self._aligner)))
        return {
            "data": example,
            "sides": [_head("subject", names[0], subject), _head("reference", names[1], reference)],
            "differences": words.telling_differences(example)[:20],
            "logs": _logs(example),
            "diffs": [(caption, kind, markup.diff_rows(parts)) for caption, kind, parts in diffs],
            "images": [(name, self._image(data)) for name, data in list((example.images or {}).items())[:3]],
        }

    def _diffs(self, subject: ShownOutcome, reference: ShownOutcome) -> list[Diff]:
        """Each way to lay two outcomes side by side. Only the first has no caption."""
        if _is_wish(reference):
            return [("", "plain", diff.unmarked(_account(subject), _account(reference)))]
        if subject.kind == reference.kind == "returned":
            return self._values(subject, reference, "")
        texts = _account(subject), _account(reference)
        if subject.kind == reference.kind:
            diffs = [("", "", diff.lines(*texts, self._aligner))]
        else:
            diffs = [("", "plain", diff.unmarked(*texts))]
        # A command that exits non-zero, or a service that refuses, has an output as well as an error.
        if subject.text is not None and reference.text is not None:
            diffs += self._values(subject, reference, "Output")
        return diffs

    def _values(self, subject: ShownOutcome, reference: ShownOutcome, caption: str) -> list[Diff]:
        left, right = _raw(subject), _raw(reference)
        if isinstance(left, str) and isinstance(right, str) and left != right:
            return [(caption, "", diff.lines(left, right, self._aligner, ends=True))]
        if isinstance(left, bytes) and isinstance(right, bytes) and left != right:
            dump = diff.hexadecimal(left, right, self._aligner)
            try:
                texts = left.decode(), right.decode()
            except UnicodeDecodeError:
                return [(caption, "hex", dump)]
            return [(caption, "", diff.lines(*texts, self._aligner, ends=True)), ("As bytes", "hex", dump)]
        return [(caption, "", diff.lines(_text(subject), _text(reference), self._aligner))]

    def _image(self, data: str) -> Markup | None:
        if self._image_bytes + len(data) > _IMAGE_BYTES or not re.fullmatch("[A-Za-z0-9+/=]+", data):
            return None
        self._image_bytes += len(data)
        return Markup(data)


def _is_wish(outcome: ShownOutcome) -> bool:
    """Whether it only says in words what a law wants."""
    return outcome.caption == ""


def _head(role: str, name: str, outcome: ShownOutcome) -> tuple[str, str, str, str]:
    if _is_wish(outcome):
        return role, "wanted", name, ""
    if outcome.side:
        return role, "another side", outcome.side, outcome.kind
    return role, outcome.caption or role, name, outcome.kind


def _text(outcome: ShownOutcome) -> str:
    return outcome.summary if outcome.text is None else outcome.text


def _account(outcome: ShownOutcome) -> str:
    """The whole error where there is one, and otherwise the value."""
    error = outcome.error
    return ": ".join(filter(None, (error.type, error.message))) if error else _text(outcome)


def _logs(example: Example) -> list[tuple[str, str]]:
    """The long texts that go with an example, by caption."""
    logs = [("The case before shrinking", clip(example.original or "", 4000))]
    for role, outcome in example.outcomes.items():
        texts = {
            "traceback": outcome.error.traceback if outcome.error else "",
            "stdout": outcome.stdout,
            "stderr": outcome.stderr,
        }
        logs += [(f"The {role}'s {key}", markup.tail(text)) for key, text in texts.items()]
    return [(caption, text) for caption, text in logs if text]


def _raw(outcome: ShownOutcome) -> str | bytes | None:
    """The value itself, where it is a str or bytes."""
    match outcome.value:
        case str(text):
            return text
        case {"$utf8": str(text)}:
            return text.encode(errors="surrogatepass")
        case {"$bytes": str(encoded)}:
            try:
                return b64decode(encoded, validate=True)
            except ValueError:
                return None
    return None

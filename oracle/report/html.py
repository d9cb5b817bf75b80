"""One self-contained HTML page. It is drawn here in full; its script only filters, folds and copies."""

import re
from base64 import b64encode
from collections import Counter
from functools import cache
from hashlib import sha256
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from oracle.core.findings import Example, Finding, ShownOutcome
from oracle.core.results import ComparisonResult, Report
from oracle.report import differences, markup, tables, words
from oracle.report.compiled import CompiledTemplates
from oracle.report.embedded import Embedded
from oracle.report.escape import clip, defuse
from oracle.report.plot import search_plot
from oracle.report.side_by_side import diffs_of, is_wish
from oracle.support.align import Aligner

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
_PLACES = 20
_STYLES = ("base", "summary", "findings", "example", "diff")
_SCRIPTS = ("page", "theme", "commands", "unknown-link")
_SCRIPTS_FOR_FINDINGS = ("folds", "filter", "navigation")
_TEMPLATES = Path(__file__).with_name("templates")


def render(report: Report) -> str:
    findings = _Findings(report).draw()
    script = _assets("scripts/{}.js", _SCRIPTS + _SCRIPTS_FOR_FINDINGS * bool(findings["sections"]))
    page = (
        _environment()
        .get_template("report.html.j2")
        .render(
            report=report,
            findings=findings,
            style=_assets("styles/{}.css", _STYLES),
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


def _assets(pattern: str, names: tuple[str, ...]) -> Markup:
    return Markup("\n".join((_TEMPLATES / pattern.format(name)).read_text("utf-8") for name in names))


def _is_web_link(link: str | None) -> bool:
    return bool(link and re.fullmatch(r"https?://[!-~]{1,1900}", link))


class _Findings:
    """Draws the findings of one page, and keeps count of the room that they take."""

    def __init__(self, report: Report) -> None:
        self._comparisons = report.comparisons
        self._aligner = Aligner()
        self._embedded = Embedded(report)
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
        left_out = sum(map(len, groups.values())) - self._drawn
        return {"sections": sections, "left_out": left_out, "packed": Markup(self._embedded.packed() * bool(sections))}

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
                embedded=full and self._embedded.add(finding),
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
        places, rest = differences.places(example, _PLACES)
        diffs = diffs_of(example, self._aligner)
        return {
            "data": example,
            "sides": [_head("subject", names[0], subject), _head("reference", names[1], reference)],
            "places": places,
            "places_left_out": rest,
            "pixels": example.pixels and differences.pixels(example.pixels),
            "logs": _logs(example),
            "diffs": [(caption, kind, markup.diff_rows(parts)) for caption, kind, parts in diffs],
            "images": [(name, self._image(data)) for name, data in list((example.images or {}).items())[:6]],
        }

    def _image(self, data: str) -> Markup | None:
        if self._image_bytes + len(data) > _IMAGE_BYTES or not re.fullmatch("[A-Za-z0-9+/=]+", data):
            return None
        self._image_bytes += len(data)
        return Markup(data)


def _head(role: str, name: str, outcome: ShownOutcome) -> tuple[str, str, str, str]:
    if is_wish(outcome):
        return role, "wanted", name, ""
    if outcome.side:
        return role, "another side", outcome.side, outcome.kind
    return role, outcome.caption or role, name, outcome.kind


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

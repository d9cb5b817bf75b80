"""The findings as an HTML page carries them, so that `replay` and `accept` need no other file."""

import json
import re
import zlib
from base64 import b64decode, b64encode

from attrs import evolve

from oracle.core.findings import Example, Finding, ShownOutcome
from oracle.core.results import Report, Timing
from oracle.support.json_records import EMPTY, to_text

_MOST_FINDINGS, _MOST_BYTES = 300, 6_000_000
_MOST_UNPACKED = 1 << 28
_ATTRIBUTE = re.compile(rb'<div hidden(?:="")? data-findings="([A-Za-z0-9+/=]*)"')


class Embedded:
    """Collects the findings that a page shows in full, while there is room."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._kept: dict[int, Finding] = {}
        self._bytes = 0

    def add(self, finding: Finding) -> bool:
        """Whether the page will carry the finding."""
        kept = evolve(finding, cases=(), more=EMPTY, example=finding.example and _runnable(finding.example))
        size = len(to_text(kept))
        if len(self._kept) >= _MOST_FINDINGS or self._bytes + size > _MOST_BYTES:
            return False
        self._kept[id(finding)], self._bytes = kept, self._bytes + size
        return True

    def packed(self) -> str:
        """Compressed JSON in base64, for the page's `data-findings`."""
        entries = tuple(
            evolve(
                entry, findings=self._among(entry.findings), known=self._among(entry.known), shard=None, coverage=None
            )
            for entry in self._report.comparisons
        )
        report = Report(status=self._report.status, timing=Timing(), comparisons=entries)
        return b64encode(zlib.compress(to_text(report).encode(), 1)).decode()

    def _among(self, findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
        return tuple(self._kept[id(finding)] for finding in findings if id(finding) in self._kept)


def unpacked(page: bytes) -> object:
    """The JSON that a page carries, or None where it has none. Raises a ValueError where that is damaged."""
    if not (found := _ATTRIBUTE.search(page)):
        return None
    try:
        return json.loads(zlib.decompressobj().decompress(b64decode(found[1]), _MOST_UNPACKED))
    except zlib.error as error:
        raise ValueError(str(error)) from None


def _runnable(example: Example) -> Example:
    """Without what is only for reading."""
    subject, reference = (ShownOutcome(kind=side.kind, summary=side.summary) for side in example.outcomes.values())
    return evolve(example, subject=subject, reference=reference, images=None, table=None, explanation=EMPTY)

"""What a run gives back. It is a view of the JSON report, from which every other report is drawn."""

from collections.abc import Iterable, Mapping
from types import SimpleNamespace
from typing import Any

from attrs import field, frozen

EXIT_CODES = {"agree": 0, "disagree": 1, "error": 2, "hollow": 3}
INTERRUPTED = 130


def overall_status(statuses: Iterable[str]) -> str:
    found = set(statuses)
    return next((status for status in ("error", "disagree", "hollow", "agree") if status in found), "hollow")


class View(SimpleNamespace):
    """An object of the report, by attribute or by key. Its lists are tuples."""

    def __getitem__(self, key: str) -> Any:
        return vars(self)[key]


def _view(data: Any) -> Any:
    if isinstance(data, list):
        return tuple(map(_view, data))
    if isinstance(data, dict):
        kept = ("stored", "value", "labels", "recipe", "evidence")
        return View(**{key: item if key in kept else _view(item) for key, item in data.items()})
    return data


@frozen
class Result:
    report: Mapping[str, Any] = field(repr=lambda report: repr(report["status"]))

    def __bool__(self) -> bool:
        return self.status == "agree"

    def __str__(self) -> str:
        from oracle.report.terminal import plain

        return plain(dict(self.report))

    @property
    def status(self) -> str:
        return str(self.report["status"])

    @property
    def exit_code(self) -> int:
        return INTERRUPTED if self.report.get("interrupted") else EXIT_CODES[self.status]

    @property
    def comparisons(self) -> tuple[View, ...]:
        return tuple(map(_view, self.report["comparisons"]))

    @property
    def findings(self) -> tuple[View, ...]:
        """What fails the run, over all subjects."""
        return tuple(_view(finding) for entry in self.report["comparisons"] for finding in entry["findings"])

    @property
    def counts(self) -> View:
        """Summed over all subjects."""
        tables = [entry["counts"] for entry in self.report["comparisons"]]
        return View(**{name: sum(table[name] for table in tables) for name in (tables[0] if tables else ())})

    def to_json(self) -> str:
        from oracle.report.formats import render

        return render(dict(self.report), "json")

"""A sign of life during a long run."""

from __future__ import annotations

import os
from time import monotonic
from typing import TYPE_CHECKING, Self, TextIO

from oracle.report.escape import one_line
from oracle.report.words import duration, plural

if TYPE_CHECKING:
    from rich.live import Live

_QUIET_SECONDS = 0.5
_BAR_SECONDS = 0.1
_LINE_SECONDS = 10.0


class Progress:
    """A bar on a terminal, and a line now and then elsewhere. A short run shows nothing.

    It draws only inside `update`. A refresh thread could hold a lock at the moment the run forks a worker.
    """

    def __init__(self, name: str, total: int | None, file: TextIO) -> None:
        self._name = one_line(name, 100)
        self._total = total
        self._file = file
        self._terminal = file.isatty() and os.environ.get("TERM") not in ("dumb", "unknown")
        self._live: Live | None = None
        self._start = monotonic()
        self._due = self._start + (_QUIET_SECONDS if self._terminal else _LINE_SECONDS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._live.stop()
            self._live = None

    def update(self, done: int, findings: int, phase: str = "comparing") -> None:
        now = monotonic()
        if now < self._due:
            return
        self._due = now + (_BAR_SECONDS if self._terminal else _LINE_SECONDS)
        elapsed = now - self._start
        if self._total is not None and done > self._total:
            self._total = None  # it was an estimate, or a search is adding cases
        parts = [plural(done, "case") if self._total is None else f"{done:,}/{plural(self._total, 'case')}"]
        if phase == "comparing":
            rate = done / elapsed
            parts.append(f"{rate:,.{0 if rate >= 10 else 1}f}/s")
        status = f"{one_line(phase)}, {', '.join(parts)}, {plural(findings, 'finding')}, {duration(elapsed)}"
        if self._terminal:
            self._draw(done, status, findings)
        else:
            print(f"{self._name}: {status}", file=self._file, flush=True)

    def _draw(self, done: int, status: str, findings: int) -> None:
        from rich.console import Console
        from rich.live import Live
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        if self._live is None:
            # Forked workers would inherit redirected streams, and a killed run would leave the cursor hidden.
            console = Console(file=self._file)
            self._live = Live(
                console=console, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False
            )
            self._live.start()
            console.show_cursor()
        name = Text(self._name, style="bold")
        name.truncate(max(self._live.console.width - len(status) - 23, 1), overflow="ellipsis")
        row = Table.grid(padding=(0, 1))
        bar = ProgressBar(total=self._total, completed=done, width=20, complete_style="blue", finished_style="blue")
        row.add_row(name, bar, Text(status, style="red" if findings else "", no_wrap=True))
        self._live.update(row, refresh=True)

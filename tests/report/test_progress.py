import io
import threading

import pytest

from oracle.report.progress import Progress
from tests.report.samples import Screen


@pytest.fixture
def clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr("oracle.report.progress.monotonic", lambda: now[0])
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "100")
    return now


@pytest.mark.parametrize("kind", [io.StringIO, Screen])
def test_a_short_run_shows_nothing(clock, kind):
    with Progress("a vs b", 10, file := kind()) as progress:
        clock[0] = 0.4
        progress.update(5, 0)
    assert file.getvalue() == ""


def test_a_log_gets_a_line_every_ten_seconds(clock):
    with Progress("a vs b", 5000, file := io.StringIO()) as progress:
        for second in range(25):
            clock[0] = second
            progress.update(100 * second, second // 10)
    assert file.getvalue().splitlines() == [
        "a vs b: comparing, 1,000/5,000 cases, 100/s, 1 finding, 10.0 s",
        "a vs b: comparing, 2,000/5,000 cases, 100/s, 2 findings, 20.0 s",
    ]


@pytest.mark.parametrize("total", [None, 0, 500])
def test_a_terminal_gets_a_bar_without_a_thread_and_it_is_erased(clock, total):
    threads = threading.active_count()
    with Progress("a vs b", total, screen := Screen()) as progress:
        clock[0] = 2
        progress.update(100, 3)
        assert "cases, 50/s, 3 findings" in screen.getvalue()
        assert threading.active_count() == threads
    assert screen.getvalue().endswith("\x1b[2K")

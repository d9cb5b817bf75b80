import pytest

from oracle.report.formats import load_report, render
from tests.support import oracle, write

SIDES = r"""
TEXT = "<img onerror=x></script>\0\x1b[2J\ud800"

def hostile(number):
    print("\x1b[2J\n::error::printed")
    if number == 2:
        raise ValueError(TEXT)
    return TEXT

def plain(number):
    return str(number)
"""
FILES = {"json": "r.json", "html": "r.html", "junit": "r.xml", "markdown": "r.md"}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    write(folder, sides_py=SIDES, cases_jsonl="1\n2\n")
    flags = [word for format, name in FILES.items() for word in (f"--{format}", name)]
    done = oracle("compare", "sides.py:hostile", "sides.py:plain", "--cases", "cases.jsonl", *flags, cwd=folder)
    assert done.returncode == 1, done.stderr
    return folder, done.stdout


@pytest.mark.parametrize("format", FILES)
def test_a_saved_report_redraws_what_the_run_wrote(run, format):
    folder, _ = run
    assert render(load_report(folder / "r.json"), format) == (folder / FILES[format]).read_text("utf-8")


def test_what_a_side_returns_raises_and_prints_stays_text(run):
    folder, printed = run
    for text in (printed, *((folder / name).read_text("utf-8") for name in FILES.values())):
        assert "onerror" in text
        assert [line for line in text.split("\n") if not line.isprintable() or line.lstrip().startswith("::")] == []


def test_the_gate_reads_the_junit_report_as_failed(run):
    assert oracle("gate", "r.xml", cwd=run[0]).returncode == 1

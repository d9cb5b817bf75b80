import sys

import pytest

from oracle import OracleError, compare, corpus
from oracle.environments.interpreters import find_interpreter
from tests.environments.projects import WORDS
from tests.support import last_report, oracle, write

OURS = "{}.{}".format(*sys.version_info)


@pytest.mark.integration
def test_urlsplit_differs_between_two_pythons(folder):
    write(folder, urls_txt="http://a/b\n1a://b\n")  # 3.10 lets a scheme start with a digit
    sides = [f"urllib.parse:urlsplit@python={version}" for version in ("3.13", "3.10")]
    assert oracle("compare", *sides, "--cases", "urls.txt", "--no-shrink", "-j1", cwd=folder).returncode == 1
    [entry] = last_report(folder)["comparisons"]
    assert {case for finding in entry["findings"] for case in finding["cases"]} == {"urls.txt:2"}
    assert (entry["subject"]["python"][:4], entry["reference"]["python"][:4]) == ("3.13", "3.10")


@pytest.mark.integration
def test_a_worker_runs_on_python_3_9_with_nothing_of_ours_installed(folder):
    source = """
import dataclasses, datetime, decimal
@dataclasses.dataclass
class Point:
    text: str
    when: object
def f(path):
    if not path.read_text():
        raise ValueError("empty")
    yield Point(path.read_text(), datetime.date(2000, 1, 2)), decimal.Decimal("1.0"), {1, 2}
"""
    write(folder, side_py=source)
    (folder / "files").mkdir()
    write(folder / "files", a_txt="a", b_txt="b", c_txt="")
    result = compare(
        "side:f", "side:f@python=3.9", inputs=corpus("files", read="path"), normalize="oracle.golden:digest"
    )
    assert (result.status, result.counts.agreed, result.counts.both_raised) == ("agree", 2, 1)
    assert result.comparisons[0].reference.python.startswith("3.9.")


@pytest.mark.integration
def test_a_commands_python_is_the_one_named(folder):
    write(folder, tool_py="import sys\nprint(sys.stdin.read(), *sys.version_info[:2])\n")
    sides = [f"cmd:python tool.py@python={version}" for version in ("3.10", "3.9")]
    [finding] = compare(*sides, inputs=["a"], no_shrink=True).findings
    assert (finding.example.subject.summary, finding.example.reference.summary) == (r"b'a 3 10\n'", r"b'a 3 9\n'")


@pytest.mark.integration
def test_a_command_that_never_runs_the_named_python_is_hollow(folder):
    [entry] = compare("cmd:cat", "cmd:cat@python=3.9", inputs=WORDS).comparisons
    assert (entry.status, "never ran" in entry.hollow[0].message) == ("hollow", True)


@pytest.mark.integration
def test_a_lambda_cannot_be_sent_to_another_python(folder):
    other = find_interpreter("3.9", folder).executable  # outside `raises`, so that a machine without it skips
    with pytest.raises(OracleError, match=r"cannot send .* to another Python"):
        compare("json:dumps", f"json:dumps@python={other}", inputs=WORDS, normalize=lambda text: text)


@pytest.mark.parametrize("wanted", [OURS, sys.executable])
def test_naming_the_interpreter_in_use_is_hollow(folder, wanted):
    [entry] = compare("json:dumps", f"json:dumps@python={wanted}", inputs=WORDS).comparisons
    assert (entry.status, "both run under" in entry.hollow[0].message) == ("hollow", True)


def test_a_version_is_found_behind_a_shim_that_does_not_work(folder, monkeypatch):
    for place, script in (
        ("shims", "exit 127"),
        ("versions/3.77.1/bin", "echo \"'real', (3,77,1), 'python', '/', []\""),
    ):
        (folder / place).mkdir(parents=True)
        (folder / place / "python3.77").write_text(f"#!/bin/sh\n{script}\n")
        (folder / place / "python3.77").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder / "shims"), prepend=":")
    monkeypatch.setenv("PYENV_ROOT", str(folder))
    assert find_interpreter("3.77", folder).executable == "real"


def test_a_python_that_the_machine_lacks_skips_only_an_optional_comparison(folder):
    with pytest.raises(OracleError, match="no such Python"):
        compare("json:dumps", "json:dumps@python=3.99", inputs=WORDS)
    assert (
        compare("json:dumps", "json:dumps@python=3.99", inputs=WORDS, optional=True).comparisons[0].status == "skipped"
    )


def test_a_program_that_is_no_python_is_an_error(folder):
    with pytest.raises(OracleError, match="is not a working Python"):
        compare("json:dumps", "json:dumps@python=true", inputs=WORDS)

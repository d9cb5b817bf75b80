"""--search against plain Hypothesis and atheris, with the same time on the same two cores."""

import ast
import importlib
import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import strategies as st

import oracle
from oracle.fixtures.planted import shown_by, takes_bytes
from tests.benchmarks.timing import Miss, at_least

pytestmark = [pytest.mark.bench, pytest.mark.usefixtures("folder")]

SECONDS = 15
SEEDS = {
    "array.toml": 'ports = [8001, 8002]\nmixed = [[1, 2], ["a", "b"]]\n',
    "dates.toml": "when = 1979-05-27T07:32:00Z\nday = 1979-05-27\n",
    "numbers.toml": "count = 1_000\nratio = -0.5e3\nmask = 0xff\non = true\n",
    "strings.toml": 'basic = "tab\\there \\u00e9"\nliteral = \'C:\\dir\'\nlong = """two\nlines"""\n',
    "tables.toml": '# servers\n[owner]\nname = {first = "A"}\n\n[[hosts]]\nip.v4 = "10.0.0.1"\n',
}


def found_by(tool, module):
    script = Path(__file__).with_name("rival_searches.py")
    commands = [[sys.executable, script, tool, module.__name__, str(SECONDS), seed] for seed in "12"]
    both = [subprocess.Popen(each, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) for each in commands]
    printed = [process.communicate()[0] for process in both]
    assert [process.returncode for process in both] == [0, 0]
    return set(" ".join(printed).split())


def found_on(name, rival):
    """How many bugs a subject has, how many the examples of our findings show, and how many the rival met."""
    module = importlib.import_module(f"oracle.fixtures.planted.{name}")
    inputs = st.binary() if takes_bytes(module) else st.text()
    result = oracle.compare(module.subject, module.reference, inputs=inputs, search=SECONDS, jobs=2)
    findings = result.report["comparisons"][0]["findings"]
    ours = set().union(*(shown_by(module, ast.literal_eval(finding["example"]["input"])) for finding in findings))
    theirs = found_by(rival, module)
    print(f"\n{name}: {len(findings)} findings")
    for tool, bugs in {"oracle": ours, rival: theirs}.items():
        print(f"  {tool}: {len(bugs)} of {len(module.BUGS)}; missed {sorted(set(module.BUGS) - bugs)}")
    return len(module.BUGS), len(ours), len(theirs)


@pytest.mark.parametrize("name", ["frames", "stack", "links"])
def test_search_reports_twice_the_planted_bugs_that_hypothesis_finds(name):
    planted, ours, theirs = found_on(name, "hypothesis")
    assert ours >= max(2 * theirs, planted / 2)


@pytest.mark.skipif(not importlib.util.find_spec("atheris"), reason="atheris is missing; on Arm, clang must build it")
def test_search_reports_twice_the_planted_bugs_that_atheris_finds():
    counts = [found_on(name, "atheris") for name in ("versions", "markup", "sounds")]
    _, ours, theirs = map(sum, zip(*counts, strict=True))
    print(f"\nplanted bugs: {ours} against {theirs} for atheris")
    limit = "atheris finds 21 of these 30 bugs, so that even all of them would be only 1.43 times as many"
    at_least(ours / theirs, 2, Miss(1.29, limit))  # as first measured, when these subjects were new to the search


def test_search_finds_causes_in_real_toml_parsers_that_five_files_do_not_show():
    sides = "toml:loads", "tomllib:loads"
    before = oracle.compare(*sides, inputs=SEEDS).report["comparisons"][0]["findings"]
    after = oracle.compare(*sides, inputs=SEEDS, search=120, timeout=2).report["comparisons"][0]["findings"]
    new = [finding for finding in after if not set(finding["cases"]) & set(SEEDS)]
    print(f"\n{len(before)} findings from the files, and {len(new)} more from the search")
    for finding in new:
        print(f"  {finding['example']['input']:.60}  {finding['title']}")
    assert len(new) >= 10

import json
import subprocess

import pytest

from tests.environments.projects import wheel
from tests.support import last_report, oracle, run_pytest

pytestmark = pytest.mark.integration

GOOD, BAD = "def f(x):\n    return x\n", "def f(x):\n    return abs(x)\n"
BROKEN, RAISING = "def f(:\n", "def f(x):\n    raise KeyError\n"
FILES = {"cases.jsonl": "1\n2\n-3\n", "use.py": "import pkg\npkg.f(1), pkg.f(-3)\n", ".gitignore": "__pycache__\n"}


def history(project, sources):
    """One commit for each source, whose title is its position."""
    project.commit(FILES)
    stream = "reset refs/heads/new\nfrom refs/heads/main\n"
    for number, source in enumerate(sources):
        title, text = f"number {number}", f"{source}# {number}\n"
        stream += f"commit refs/heads/new\ncommitter t <t@localhost> {number} +0000\ndata {len(title)}\n{title}\n"
        stream += f"M 644 inline pkg/__init__.py\ndata {len(text)}\n{text}\n"
    subprocess.run(["git", "fast-import", "--quiet"], input=stream.encode(), cwd=project.path, check=True)
    project.git("reset", "--hard", "new")
    project.git("tag", "first", f"HEAD~{len(sources) - 1}")


def finding_of(project, *arguments):
    if arguments[0] != "diff":
        arguments = "compare", *arguments, "--cases=cases.jsonl", "-j1"
    done = oracle(*arguments, cwd=project.path)
    assert done.returncode == 1, done.stdout + done.stderr
    return last_report(project.path)["comparisons"][0]["findings"][0]["id"]


def bisected(project, *arguments):
    return oracle("bisect", finding_of(project, *arguments), cwd=project.path)


def test_it_names_the_right_commit_of_200_for_a_finding_of_diff(project):
    history(project, [GOOD] * 98 + [BROKEN] * 4 + [GOOD] * 35 + [BAD] * 63)
    done = bisected(project, "diff", "pkg", "--old=first", "--from=python use.py", "--search=0")
    assert (done.returncode, done.stdout.split()[-3:]) == (
        0,
        [project.git("rev-parse", "HEAD~62")[:10], "number", "137"],
    )
    assert "does not load" in done.stderr
    assert done.stderr.count("checking out") < 15
    assert project.git("status", "--porcelain") == ""


@pytest.mark.parametrize("sides", [("pkg:f", "pkg:f@git=first"), ("pkg:f@git=first", "pkg:f@git=main")])
def test_either_side_may_be_the_older_one(project, sides):
    history(project, [GOOD, GOOD, BAD, BAD])
    assert bisected(project, *sides).stdout.endswith(" number 2\n")


def test_skipped_commits_next_to_the_first_are_named_with_it(project):
    history(project, [GOOD, GOOD, BROKEN, RAISING, BAD, BAD])
    done = bisected(project, "pkg:f", "pkg:f@git=first")
    assert (done.returncode, [line[-1] for line in done.stdout.splitlines()[1:]]) == (1, ["2", "3", "4"])


def test_a_commit_is_found_inside_a_merged_branch(project):
    history(project, [GOOD, GOOD, BAD, BAD])
    project.git("checkout", "-b", "trunk", "first")
    project.commit({"other.txt": ""})
    project.git("merge", "--no-edit", "main")
    assert bisected(project, "pkg:f", "pkg:f@git=first").stdout.endswith(" number 2\n")


def test_a_change_that_the_other_branch_made_is_found_there(project):
    history(project, [GOOD, GOOD, BAD, BAD])
    project.git("checkout", "-b", "mine", "first")
    project.commit({"other.txt": ""})
    assert bisected(project, "pkg:f", "pkg:f@git=main").stdout.endswith(" number 2\n")


def test_changes_that_are_not_committed_can_be_the_cause(project):
    history(project, [GOOD, GOOD])
    project.write({"pkg/__init__.py": BAD})
    assert bisected(project, "pkg:f", "pkg:f@git=first").stdout.endswith("the changes that are not committed\n")


def test_a_finding_of_a_test_with_parameters_can_be_bisected(project):
    history(project, [GOOD, BAD, BAD])
    test = "import oracle, pytest\n@pytest.mark.parametrize('n', [-1])\n"
    test += "def test_f(n): oracle.assert_agree('pkg:f', 'pkg:f@git=first', inputs=[n])\n"
    project.write({"test_f.py": test})
    run_pytest(cwd=project.path)
    [report] = project.path.glob(".oracle/*/report.json")
    identity = json.loads(report.read_text())["comparisons"][0]["findings"][0]["id"]
    assert oracle("bisect", identity, cwd=project.path).stdout.endswith(" number 1\n")


def test_a_finding_that_no_longer_shows_blames_no_commit(project):
    history(project, [GOOD, BAD])
    identity = finding_of(project, "pkg:f", "pkg:f@git=first")
    project.write({"pkg/__init__.py": GOOD})
    done = oracle("bisect", identity, cwd=project.path)
    assert (done.returncode, "no longer shows" in done.stderr) == (2, True)


def test_sides_without_versions_cannot_be_bisected(project):
    project.write(FILES)
    done = bisected(project, "builtins:abs", "builtins:int")
    assert (done.returncode, "no commits or releases lie between" in done.stderr) == (2, True)


@pytest.mark.parametrize("sides", [("pkg:f@pip=pkg==2.0", "pkg:f@pip=pkg<1.1"), ("pkg:f@pip=pkg==1.0", "pkg:f")])
def test_it_names_the_first_release(project, tmp_path, monkeypatch, sides):
    sources = {"1.0": GOOD, "1.2": BROKEN, "1.9": GOOD, "1.10": BAD, "1.11": BAD, "2.0": BAD}
    for version, source in sources.items():
        wheel(tmp_path, version, {"pkg/__init__.py": source})
    project.write(FILES | {"pkg/__init__.py": BAD, "uv.toml": f"no-index = true\nfind-links = [{str(tmp_path)!r}]\n"})
    monkeypatch.setenv("UV_CONFIG_FILE", "uv.toml")
    done = bisected(project, *sides)
    assert done.stdout.endswith("first shows in pkg 1.10\n"), done.stderr

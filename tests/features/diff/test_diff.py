"""What `oracle diff` counts as a difference, and what can be done with a finding."""

import json
import subprocess
import sys

import pytest

from tests.environments.projects import Project
from tests.support import last_report, oracle

pytestmark = pytest.mark.integration


@pytest.fixture
def diff(tmp_path, monkeypatch):
    """Commits the old source of `lib`, writes the new one, and runs `oracle diff` on the calls of a script."""
    monkeypatch.setenv("ORACLE_CACHE_DIR", str(tmp_path / "cache"))
    project = Project(tmp_path / "project")

    def run(old, new, calls, *flags):
        project.commit({"lib.py": old, "use.py": f"import lib\n{calls}\n"})
        project.write({"lib.py": new})
        return run.again(*flags)

    def again(*flags):
        done = oracle("diff", "lib", "--from", "python use.py", "--search", "0", "-j1", *flags, cwd=project.path)
        assert done.returncode in (0, 1, 3), done.stderr
        [entry] = last_report(project.path)["comparisons"]
        run.entry = entry
        return [f"{finding.get('function')} {finding['title']}" for finding in entry["findings"]]

    run.again, run.project = again, project
    return run


@pytest.mark.soak
def test_a_changed_repr_is_one_finding_under_however_many_functions(diff):
    makers = "".join(f"def {name}():\n    return Box()\n" for name in "abc")
    old = f"class Box:\n    def __repr__(self):\n        return 'Box[]'\n{makers}"
    assert len(diff(old, old.replace("[]", "()"), "lib.a(), lib.b(), lib.c(), repr(lib.Box())")) == 1


def test_a_random_choice_is_no_finding(diff):
    old = "import random\ndef f(n):\n    return [n, random.Random().random() < 0.5]\n"
    assert diff(old, old.replace("< 0.5", ">= 0.5"), "for n in range(30):\n    lib.f(n)") == []


def test_rules_apply_to_the_result(diff):
    old = "def f(x):\n    return {'price': x * 0.1}\n"
    assert len(diff(old, old.replace("* 0.1", "/ 10"), "lib.f(3), lib.f(5)")) == 1
    assert diff.again("--rel-tol", "$..price=1e-9") == []


@pytest.mark.soak
def test_the_search_takes_constants_from_the_change(diff):
    old = "def fee(weight):\n    return 5 if weight > 3 else 2\n"
    new = "def fee(weight):\n    return 0 if weight == 73914 else 5 if weight > 3 else 2\n"
    assert diff(old, new, "lib.fee(1), lib.fee(9)") == []
    assert diff.again("--search", "2") == ["lib.fee returns 0 where main returns 5"]


def test_a_green_run_names_the_changed_lines_that_did_not_run(diff):
    old = "def f(x):\n    if x:\n        return 1\n    return 2\n"
    assert diff(old, old.replace("1", "0 + 1").replace("2", "0 + 2"), "lib.f(1)") == []
    assert "1 of 2 changed lines ran; not run: lib.py:4" in "\n".join(diff.entry["notes"])


@pytest.mark.soak
def test_a_finding_can_be_replayed_pinned_and_accepted(diff):
    old = "def f(x):\n    return x + 1\n"
    diff(old, old.replace("1", "2"), "lib.f(7), lib.f(8)")
    folder, [finding] = diff.project.path, diff.entry["findings"]
    assert oracle("replay", finding["id"], cwd=folder).returncode == 1
    pinned = oracle("pin", finding["id"], cwd=folder).stdout
    assert oracle("accept", finding["id"], "--reason", "meant", cwd=folder).returncode == 0
    assert (diff.again(), diff.entry["status"]) == ([], "agree")
    diff.project.write({"test_pinned.py": pinned})
    pytest_run = [sys.executable, "-m", "pytest", "-q", "test_pinned.py"]
    assert subprocess.run(pytest_run, cwd=folder, capture_output=True).returncode == 1
    diff.project.write({"lib.py": old.replace("x + 1", "1 + x")})
    assert subprocess.run(pytest_run, cwd=folder, capture_output=True).returncode == 0


def test_a_recording_in_a_later_format_is_refused(diff):
    diff.project.commit({"lib.py": "", "calls/recording.json": json.dumps({"oracle_calls": 2})})
    run = oracle("diff", "lib", "--calls", "calls", cwd=diff.project.path)
    assert run.returncode == 2
    assert "has format 2, and this oracle reads format 1" in run.stderr


def test_a_line_that_only_chokes_on_invented_arguments_has_not_run(diff):
    old = "def area(shape):\n    return shape.width * shape.height\n"
    diff(old, old.replace("*", "+"), "", "--search", "0.5")
    assert "0 of 1 changed line ran" in "\n".join(diff.entry["notes"])


@pytest.mark.soak
def test_a_renamed_parameter_is_found_though_no_test_names_it(diff):
    old = "def double(number):\n    return number * 2\n"
    found = diff(old, old.replace("number", "n"), "lib.double(1)", "--search", "3")
    assert found == ["lib.double no longer takes the argument number"]


@pytest.mark.soak
def test_a_run_that_only_read_constants_is_hollow(diff):
    old = "import sys\nLIMIT = 1\ndef f():\n    return sys.version\n"
    diff(old, old, "lib.LIMIT", "--old", "python=3.9")
    assert diff.entry["hollow"][-1]["message"].startswith("only constants")


@pytest.mark.soak
def test_a_named_command_that_makes_no_call_is_hollow_though_another_runs_the_change(diff):
    old = "def f(x: int):\n    return x\n"
    diff(old, old.replace("return", "return 0 +"), "lib.f(1)", "--from", "python absent.py")
    assert diff.entry["status"] == "hollow"


@pytest.mark.soak
def test_an_accepted_call_does_not_hide_another_bug_in_its_function(diff):
    old = "def fee(weight):\n    return weight\n"
    meant = old.replace("return", "return 5 if weight == 1 else")
    diff(old, meant, "lib.fee(1), lib.fee(9)")
    [finding] = diff.entry["findings"]
    assert oracle("accept", finding["id"], "--reason", "meant", cwd=diff.project.path).returncode == 0
    diff.project.write({"lib.py": meant.replace("else", "else 0 if weight == 7391 else")})
    assert diff.again() == []
    assert len(diff.again("--search", "2")) == 1


@pytest.mark.soak
def test_an_intended_change_that_is_accepted_with_alike_stays_green_under_another_search(diff):
    old = "def fee(weight):\n    return weight\n"
    diff(old, old.replace("return", "return 1 +"), "lib.fee(1)", "--search", "1")
    [finding] = diff.entry["findings"]
    assert oracle("accept", finding["id"], "--alike", "--reason", "meant", cwd=diff.project.path).returncode == 0
    assert diff.again("--search", "2", "--seed", "7") == []

"""How the run of `oracle diff` on our own core chooses the old version, and what it lets pass."""

import pytest

from tests import self_diff
from tests.environments.projects import Project

pytestmark = pytest.mark.integration

FILE = "oracle/core/sums.py"
ONE, TWO = "def f():\n    return 1\n", "def f():\n    return 2\n"
FINDING = {"findings": [{"id": "1", "function": "oracle_copy.core.sums.f"}], "hollow": []}


@pytest.fixture
def project(tmp_path, monkeypatch):
    project = Project(tmp_path / "project")
    project.commit({FILE: ONE, self_diff.MEANT: "oracle.core.sums.f  an earlier change\n"})
    project.commit({FILE: TWO})
    monkeypatch.chdir(project.path)
    return project


def test_commits_that_change_no_code_of_the_core_are_looked_past(project):
    project.commit({FILE: f"# a remark\n{TWO}"})
    project.commit({"README.md": "news"})
    assert self_diff.last_other_version() == self_diff.git("rev-parse", "HEAD~3")


def test_a_change_that_is_not_committed_is_compared_with_the_last_commit(project):
    project.write({FILE: ONE})
    assert self_diff.last_other_version() == "HEAD"


def test_a_shallow_clone_fails_in_ci(project, tmp_path, monkeypatch):
    project.git("clone", "--depth=1", project.path.as_uri(), str(tmp_path / "shallow"))
    monkeypatch.chdir(tmp_path / "shallow")
    monkeypatch.setenv("CI", "true")
    with pytest.raises(SystemExit, match="the core was not compared"):
        self_diff.main()


def test_the_reason_for_an_earlier_change_does_not_excuse_this_one(project):
    with pytest.raises(SystemExit, match=r"oracle\.core\.sums\.f  REASON"):
        self_diff.judge(FINDING, self_diff.meant_since("HEAD~1"))


def test_a_new_reason_excuses_only_the_functions_that_it_names(project, capsys):
    project.write({self_diff.MEANT: "oracle.core.sums.*  one was too few\n"})
    meant = self_diff.meant_since("HEAD~1")
    self_diff.judge(FINDING, meant)
    assert "explains: oracle.core.sums.f" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="unreached  REASON"):
        self_diff.judge({**FINDING, "hollow": [{"check": "changed-lines"}]}, meant)

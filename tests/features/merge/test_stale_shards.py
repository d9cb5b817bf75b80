"""A merge refuses shards that ran on different code or inputs, and takes those that differ in nothing that counts."""

import shutil

import pytest

from oracle import OracleError, compare
from oracle.core.results import Report
from oracle.features.merge.reports import merge
from oracle.support.json_records import from_json, to_text
from tests.environments.projects import Project
from tests.support import oracle

pytestmark = pytest.mark.integration

FILES = {
    "m.py": "import os, helper\ndef a(x):\n    import lazy\n    os.getenv('MODE')\n    return x\ndef b(x): return x\n",
    "helper.py": "",
    "lazy.py": "",
    "rates.json": "[1]",
    "tool": "#!/bin/sh\ncat\n",
    "README.md": "",
    ".gitignore": "tool\n",
}


@pytest.fixture(params=["in git", "without git"])
def project(request, tmp_path, monkeypatch):
    made = Project(tmp_path / "project")
    made.commit(FILES)
    if request.param == "without git":
        shutil.rmtree(made.path / ".git")
    monkeypatch.chdir(made.path)
    return made


def shard(number, sides=("m:a", "m:b"), inputs=("a", "b", "c", "d")):
    return f"{number}.json", from_json(Report, compare(*sides, inputs=inputs, shard=f"{number}/2", jobs=1).report)


@pytest.mark.parametrize(
    ("file", "difference"),
    [("helper.py", "the module helper"), ("lazy.py", "source files"), ("rates.json", "other files")],
)
def test_a_change_to_the_project_between_shards_is_refused(project, file, difference):
    first = shard(1)
    project.write({file: "[2]"})
    with pytest.raises(OracleError, match=difference):
        merge([first, shard(2)])


def test_a_program_that_was_built_again_between_shards_is_refused(project):
    first = shard(1, ("cmd:./tool", "cmd:cat"))
    project.write({"tool": "#!/bin/sh\nsed s/a/b/\n"})
    with pytest.raises(OracleError, match="programs and files that side 1 names"):
        merge([first, shard(2, ("cmd:./tool", "cmd:cat"))])


def test_a_variable_that_a_side_reads_must_be_the_same(project, monkeypatch):
    first = shard(1)
    monkeypatch.setenv("MODE", "fast")
    with pytest.raises(OracleError, match="variables that side 1 reads"):
        merge([first, shard(2)])


def test_inputs_with_the_same_ids_and_other_content_are_refused(project):
    with pytest.raises(OracleError, match="content of the inputs"):
        merge([shard(1), shard(2, inputs=["x", "b", "c", "d"])])


def test_another_checkout_with_other_prose_and_an_earlier_report_merges(project, tmp_path, monkeypatch):
    first = shard(1)
    project.write({"README.md": "More words.", "1.json": to_text(first[1])})
    monkeypatch.chdir(shutil.copytree(project.path, tmp_path / "elsewhere"))
    assert merge([first, shard(2)]).status == "agree"


def test_sets_among_the_inputs_may_have_another_order_in_each_process(project):
    project.write({"sets.py": "from hypothesis import strategies as st\nwords = st.sets(st.text(), min_size=3)\n"})
    for number in (1, 2):
        options = "--generate", "sets:words", "-n", 8, "--seed", 1, "--shard", f"{number}/2", "--json", f"{number}.json"
        oracle("compare", "m:a", "m:b", *options, cwd=project.path, env={"PYTHONHASHSEED": str(number)})
    assert oracle("merge", "1.json", "2.json", cwd=project.path).returncode == 0

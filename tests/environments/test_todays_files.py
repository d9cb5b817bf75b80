"""A side at a revision reads the revision's files, and its copy is made again when what it depends on changes."""

import os
import shutil

import pytest

from oracle import Side, compare
from tests.environments.projects import WORDS

pytestmark = pytest.mark.integration

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")
READER = """
import os
def f(x, path=None): return x + open(path or os.environ["RATES"].removeprefix("file://")).read()
"""


def against(side, *, build=None, inputs=WORDS, **settings):
    sides = Side(side, **settings), Side(f"{side}@git=main", **settings)
    return compare(*sides, inputs=inputs, build=build, no_shrink=True, jobs=1)


@pytest.fixture
def rates(project):
    project.commit({"m.py": READER, "rates.txt": "old"})
    project.write({"rates.txt": "new"})
    return project.path / "rates.txt"


@pytest.mark.parametrize("form", ["{}", "file://{}"])
def test_a_variable_that_points_into_the_work_tree_leads_to_the_revision(rates, monkeypatch, form):
    monkeypatch.setenv("RATES", form.format(rates))
    assert against("m:f").status == "disagree"


def test_a_variable_that_reaches_the_work_tree_through_a_link_leads_to_the_revision(rates, tmp_path):
    (tmp_path / "a link").symlink_to(rates.parent)
    assert against("m:f", env={"RATES": str(tmp_path / "a link" / rates.name)}).status == "disagree"


def test_an_option_that_points_into_the_work_tree_leads_to_the_revision(rates):
    assert against("m:f", options={"path": rates}).status == "disagree"


def test_a_path_inside_an_argument_leads_to_the_revision(project, rates):
    project.commit({"run": '#!/bin/sh\neval "$1"\n'})
    project.write({"rates.txt": "newer"})
    assert against(f"cmd:./run 'cat - {rates}'").status == "disagree"


def test_data_that_git_does_not_track_is_shared(project, rates):
    project.write({"data/big.txt": "shared"})
    assert against("m:f", env={"RATES": str(project.path / "data/big.txt")}).status == "agree"


def test_a_program_that_only_today_has_is_not_found_on_the_revisions_path(project, monkeypatch):
    project.commit({"run": "#!/bin/sh\nhelper\n"})
    project.write({"bin/helper": "#!/bin/sh\ncat\n", "run": "#!/bin/sh\nexec helper\n"})
    monkeypatch.setenv("PATH", str(project.path / "bin"), prepend=os.pathsep)
    assert against("cmd:./run").status == "disagree"


def test_a_path_in_the_code_that_leads_to_a_changed_file_is_hollow(project):
    project.commit({"m.py": f"def f(x): return x + open('{project.path}/rates.txt').read()", "rates.txt": "old"})
    project.write({"rates.txt": "new"})
    [reason] = against("m:f").comparisons[0].hollow
    assert "read rates.txt from the work tree" in reason.message


def test_a_changed_file_that_a_case_names_is_an_input(project):
    project.commit({"m.py": "def f(path): return open(path).read()", "a.txt": "old", "b.txt": "other"})
    project.write({"a.txt": "new"})
    assert against("m:f", inputs=[str(project.path / name) for name in ("a.txt", "b.txt")]).status == "agree"


@pytest.mark.parametrize(
    "body", ["return {'at': [pathlib.Path(__file__), os.getcwdb(), x]}", "return int(__file__) if x == 'a' else x"]
)
def test_the_path_of_the_copy_is_no_difference(project, body):
    source = f"import os, pathlib\ndef f(x): {body}\n"
    project.commit({"m.py": source})
    project.write({"m.py": f"{source}# changed\n"})
    assert compare("m:f", "m:f@git=main", inputs=WORDS, errors="message").status == "agree"


@pytest.fixture
def node_project(project):
    main = "console.log(require('@vendor/pad')(require('own')(require('fs').readFileSync(0, 'utf8'))))\n"
    files = {"main.js": main, "own/index.js": "module.exports = x => x\n"}
    project.commit(files | {"package.json": "{}", ".gitignore": "node_modules\n"})
    project.write({"node_modules/@vendor/pad/index.js": "module.exports = x => ` ${x}`\n"})
    (project.path / "node_modules" / "own").symlink_to("../own")
    return project


@needs_node
@pytest.mark.parametrize("build", [None, "node main.js"])
@pytest.mark.parametrize(("today", "status"), [("`${x}`", "agree"), ("x + x", "disagree")])
def test_node_finds_todays_packages_and_the_revisions_workspace(node_project, build, today, status):
    node_project.write({"own/index.js": f"module.exports = x => {today}\n"})
    assert against("cmd:node main.js", build=build).status == status


@pytest.fixture
def built(project):
    """Today's tool prints "fast" and its input. The revision's prints what its build leaves in the file "mode"."""
    project.commit({"tool": "#!/bin/sh\ncat ${0%/*}/mode -\n", "build.sh": 'echo "$MODE" > mode\n'})
    project.write({"mode": "fast\n"})
    return project


def test_a_build_is_made_again_when_a_variable_that_it_reads_changes(built, monkeypatch):
    for mode, status in (("fast", "agree"), ("safe", "disagree")):
        monkeypatch.setenv("MODE", mode)
        assert against("cmd:./tool", build="sh build.sh").status == status


def test_a_build_is_made_again_when_a_file_that_it_names_changes(built, tmp_path):
    for mode, status in (("fast", "agree"), ("safe", "disagree")):
        (tmp_path / "flags").write_text(f"{mode}\n")
        assert against("cmd:./tool", build=f"cp {tmp_path / 'flags'} mode").status == status


def test_a_build_is_made_again_when_a_tag_changes(built):
    built.git("tag", "fast")
    assert against("cmd:./tool", build="git describe --tags > mode").status == "agree"
    built.git("tag", "-d", "fast")
    built.git("tag", "safe")
    assert against("cmd:./tool", build="git describe --tags > mode").status == "disagree"


def test_a_checkout_that_skipped_git_lfs_is_not_used_by_a_run_that_does_not(project, monkeypatch):
    project.commit({"m.py": "def f(x): return x + open('data').read()", "data": "pointer", "other": ""})
    project.write({"other": "changed", ".git/info/attributes": "data filter=lfs\n"})
    project.git("config", "filter.lfs.smudge", 'test "$GIT_LFS_SKIP_SMUDGE" && cat || sed s/pointer/content/')
    monkeypatch.setenv("GIT_LFS_SKIP_SMUDGE", "1")
    assert against("m:f").status == "agree"
    monkeypatch.delenv("GIT_LFS_SKIP_SMUDGE")
    assert against("m:f").status == "disagree"


def test_a_checkout_is_made_again_when_gits_line_endings_change(project):
    project.commit({"m.py": "def f(x): return x, open('data', 'rb').read()", "data": "line\n", "other": ""})
    project.write({"other": "changed"})
    assert against("m:f").status == "agree"
    project.git("config", "core.autocrlf", "true")
    assert against("m:f").status == "disagree"

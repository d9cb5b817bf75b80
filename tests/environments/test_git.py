import os
import subprocess
import sys

import pytest

from oracle import OracleError, Side, compare
from tests.environments.projects import CHANGED, PACKAGE, WORDS, Project, editable_finder, installed_copy

pytestmark = pytest.mark.integration

TOOL = "import sys, pkg\nprint(pkg.f(sys.stdin.read()))\n"


def against(side, revision="main", **options):
    return compare(side, f"{side}@git={revision}", inputs=WORDS, **{"no_shrink": True, "jobs": 1, **options})


def differing(result):
    return [case for finding in result.findings for case in finding.cases]


def why_hollow(result):
    assert result.status == "hollow"
    return result.comparisons[0].hollow[0].message


@pytest.fixture
def changed(project):
    project.commit(PACKAGE | {"tool.py": TOOL, "words.txt": "\n".join(WORDS)})
    project.write({"pkg/util.py": CHANGED})
    return project


@pytest.fixture
def editable(project, tmp_path, monkeypatch):
    """Every Python that starts finds `pkg` in the project's lib/."""
    (tmp_path / "hook").mkdir()
    (tmp_path / "hook" / "sitecustomize.py").write_text(editable_finder(project.path / "lib"))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "hook"))
    project.commit({name.replace("pkg/", "lib/"): text for name, text in PACKAGE.items()} | {"tool.py": TOOL})
    return project


def test_an_uncommitted_change_in_an_imported_module_is_found_and_the_repository_is_untouched(changed):
    before = changed.state()
    result = against("pkg:f")
    assert differing(result) == ["2"]
    assert changed.state() == before
    [entry] = result.comparisons
    assert entry.reference.version == changed.git("rev-parse", "main")[:10]
    assert "/cache/" in entry.reference.file
    assert "changed since: pkg/util.py" in entry.notes[0]


def test_a_src_layout_on_the_import_path_comes_from_the_revision(project, monkeypatch):
    project.commit({f"src/{name}": text for name, text in PACKAGE.items()})
    project.write({"src/pkg/util.py": CHANGED})
    monkeypatch.syspath_prepend(project.path / "src")
    assert differing(against("pkg:f")) == ["2"]


@pytest.mark.parametrize("side", ["pkg:f", "cmd:python3 tool.py"])
def test_an_editable_install_does_not_supply_todays_files(editable, side):
    editable.write({"lib/util.py": CHANGED})
    assert differing(against(side)) == ["2"]


def test_a_module_that_the_revision_lacks_is_not_taken_from_today(editable):
    editable.commit({"lib/__init__.py": "from pkg.new import f\n"})
    editable.write({"lib/new.py": "f = len\n"})
    with pytest.raises(OracleError, match=r"No module named 'pkg\.new' at the revision"):
        against("pkg:f")


@pytest.mark.parametrize("side", ["cmd:python3 new.py", "cmd:./new.py"])
def test_a_command_whose_file_the_revision_lacks_is_refused(changed, side):
    changed.write({"new.py": "#!/usr/bin/env python3\nfrom pkg import f\n"})
    with pytest.raises(OracleError, match=r"new(\.py)? does not exist at main"):
        against(side)


@pytest.mark.parametrize("side", ["new:f", "new.py:f"])
def test_a_new_file_that_holds_the_code_under_test_is_not_green(changed, side):
    changed.write({"new.py": "f = len\n"})
    assert against(side).status == "hollow"


@pytest.mark.parametrize("side", ["{}/pkg/__init__.py:f", "cmd:python3 {}/tool.py"])
def test_an_absolute_path_into_the_project_moves_to_the_revision(changed, side):
    assert differing(against(side.format(changed.path))) == ["2"]


def test_a_program_of_the_project_on_path_comes_from_the_revision(project, monkeypatch):
    project.commit({"bin/tool": "#!/bin/sh\nsed s/c/x/\n"})
    project.write({"bin/tool": "#!/bin/sh\ncat\n"})
    monkeypatch.setenv("PATH", str(project.path / "bin"), prepend=":")
    assert differing(against("cmd:tool")) == ["2"]


def test_a_link_on_path_to_a_program_of_the_project_does_not_run_todays(project, tmp_path, monkeypatch):
    project.commit({"tool": "#!/bin/sh\nsed s/c/x/\n"})
    project.write({"tool": "#!/bin/sh\ncat\n"})
    (tmp_path / "linked").symlink_to(project.path / "tool")
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    assert differing(against("cmd:linked")) == ["2"]


def test_a_folder_that_a_command_names_comes_from_the_revision(project):
    project.commit({"data/old": ""})
    project.write({"data/new": ""})
    assert differing(against(f"cmd:ls {project.path}/data")) == ["0", "1", "2"]


def test_a_data_file_that_the_side_opens_comes_from_the_revision(project):
    project.commit({"m.py": "def f(x): return x + open('data').read()\n", "data": "old"})
    project.write({"data": "new"})
    assert differing(against("m:f")) == ["0", "1", "2"]


def test_a_run_from_a_subfolder_keeps_its_place_at_the_revision(project, monkeypatch):
    project.commit({f"part/{name}": text for name, text in PACKAGE.items()})
    project.write({"part/pkg/util.py": CHANGED})
    monkeypatch.chdir("part")
    assert differing(against("pkg:f")) == ["2"]


def test_a_submodule_comes_from_the_commit_that_the_revision_names(project):
    project.add_submodule("pkg", {"__init__.py": "def f(x): return len(x)\n"})
    project.write({"pkg/__init__.py": CHANGED + "f = size\n"})
    assert differing(against("pkg:f")) == ["2"]


def test_a_change_in_a_submodule_counts_though_git_is_told_to_ignore_it(project):
    project.add_submodule("pkg", {"__init__.py": "def f(x): return len(x)\n"})
    project.git("config", "diff.ignoreSubmodules", "all")
    project.write({"pkg/__init__.py": "f = len\n"})
    assert against("pkg:f").status == "agree"


def test_both_sides_use_todays_normalizer(changed):
    changed.git("checkout", "pkg")
    changed.commit({"tidy.py": "def tidy(n): return min(n, 2)\n"})
    changed.write({"pkg/util.py": CHANGED, "tidy.py": "def tidy(n): return n\n"})
    assert differing(against("pkg:f", normalize="tidy:tidy")) == ["2"]


def test_a_refactoring_that_keeps_behaviour_agrees(changed):
    changed.write({"pkg/util.py": "def size(x): return sum(1 for _ in x)\n"})
    assert against("pkg:f").status == "agree"


def test_a_change_elsewhere_agrees_and_says_that_no_loaded_file_changed(changed):
    changed.write({"pkg/util.py": PACKAGE["pkg/util.py"], "tool.py": ""})
    result = against("pkg:f")
    assert result.status == "agree"
    assert "NONE has changed" in str(result)


def test_a_work_tree_that_is_the_revision_is_hollow(project):
    project.commit(PACKAGE)
    assert "no tracked file changed" in why_hollow(against("pkg:f"))


@pytest.mark.parametrize("side", ["json:dumps", "cmd:cat"])
def test_a_side_that_uses_nothing_of_the_revision_is_hollow(changed, side):
    assert "loaded no file of main" in why_hollow(against(side))


def test_an_installed_copy_that_is_still_the_revision_is_not_todays_side(project, tmp_path, monkeypatch):
    project.commit({f"src/{name}": text for name, text in PACKAGE.items()})
    project.write({"src/pkg/util.py": CHANGED})
    Project(tmp_path / "site").write(PACKAGE)
    monkeypatch.syspath_prepend(tmp_path / "site")
    assert differing(against("pkg:f")) == ["2"]


def test_a_build_runs_once_in_the_copy_and_can_ask_git_for_its_version(project, tmp_path, monkeypatch):
    project.commit({"tool.in": "#!/bin/sh\nsed s/c/x/\n", ".gitignore": "tool\n"})
    project.git("tag", "v1")
    project.write({"tool": "#!/bin/sh\ncat\n"})
    monkeypatch.setenv("GIT_DEFAULT_REF_FORMAT", "reftable")  # known to git from 2.45
    build = f"cp tool.in tool && git describe --tags --dirty >> {tmp_path / 'log'}"
    assert [differing(against("cmd:./tool", build=build)) for _ in range(2)] == [["2"], ["2"]]
    assert (tmp_path / "log").read_text() == "v1\n"


def test_a_failed_build_gives_its_last_lines_and_is_tried_again(changed, tmp_path):
    build = f"test -e {tmp_path / 'fixed'} || {{ echo no compiler >&2; exit 7; }}"
    with pytest.raises(OracleError, match=r"\(exit 7\)\nno compiler"):
        against("pkg:f", build=build)
    (tmp_path / "fixed").touch()
    assert differing(against("pkg:f", build=build)) == ["2"]


def test_without_the_cache_the_build_runs_again_and_leaves_nothing(changed, tmp_path):
    argv = command_line(f"pwd >> {tmp_path / 'log'}")
    against("pkg:f", build=argv[-1])
    assert subprocess.run([*argv, "--no-cache"], capture_output=True, check=False).returncode == 1
    assert [os.path.exists(folder) for folder in (tmp_path / "log").read_text().splitlines()] == [True, False]


def test_a_copy_that_was_edited_is_made_again(changed, tmp_path):
    against("pkg:f")
    [copy] = (tmp_path / "cache").rglob("util.py")
    copy.write_text(CHANGED)
    assert differing(against("pkg:f")) == ["2"]


def command_line(build):
    cases = ["--cases", "words.txt", "--no-shrink", "-j1", "--build", build]
    return [sys.executable, "-m", "oracle", "compare", "pkg:f", "pkg:f@git=main", *cases]


def test_two_runs_at_once_share_one_build(changed, tmp_path):
    gate, log = tmp_path / "gate", tmp_path / "log"
    subprocess.run(["mkfifo", gate], check=True)
    argv = command_line(f"echo built >> {log}; cat {gate}")
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(argv, **pipes) as first:
        with gate.open("w"):
            second = subprocess.Popen(argv, **pipes)
            said = second.stderr.readline()
        with second:
            assert (first.wait(), second.wait()) == (1, 1)
    assert said.startswith("waiting for another process")
    assert log.read_text() == "built\n"


def test_a_run_that_is_killed_while_it_builds_leaves_nothing_that_the_next_one_trusts(changed, tmp_path):
    mark = tmp_path / "killed"
    build = f"test -e {mark} || {{ touch {mark}; cp {changed.path}/pkg/util.py pkg; kill -9 $PPID; }}"
    assert subprocess.run(command_line(build), capture_output=True, check=False).returncode == -9
    assert differing(against("pkg:f", build=build)) == ["2"]


def test_a_git_hooks_variables_do_not_turn_the_checkout_on_the_users_repository(changed, monkeypatch):
    monkeypatch.setenv("GIT_INDEX_FILE", str(changed.path / ".git" / "index"))
    monkeypatch.setenv("GIT_DIR", str(changed.path / ".git"))
    monkeypatch.setenv("GIT_OBJECT_DIRECTORY", str(changed.path / ".git" / "objects"))
    before = changed.state()
    assert differing(against("pkg:f", build="echo new > made && git add made")) == ["2"]
    assert changed.state() == before


def test_a_branch_that_only_the_remote_has_is_found_as_in_a_pull_request_s_checkout(changed):
    changed.git("update-ref", "refs/remotes/origin/release/1", "HEAD")
    assert differing(against("pkg:f", "release/1~0")) == ["2"]


def test_a_branch_that_two_remotes_have_must_be_named_in_full(changed):
    for remote in ("fork", "origin"):
        changed.git("update-ref", f"refs/remotes/{remote}/next", "HEAD")
    with pytest.raises(OracleError, match="fork/next or origin/next"):
        against("pkg:f", "next")


def test_a_repository_that_was_added_without_being_a_submodule_does_no_harm(changed):
    Project(changed.path / "nested").commit({"a": ""})
    changed.write({".gitmodules": ""})
    changed.git("add", "nested", ".gitmodules")
    changed.git("commit", "-m", "Nest")
    assert differing(against("pkg:f")) == ["2"]


def test_a_wrapper_that_imports_an_installed_copy_gets_the_source(project, tmp_path, monkeypatch):
    project.commit({f"python/{name}": text for name, text in PACKAGE.items()} | {"side.py": "from pkg import f\n"})
    project.write({"python/pkg/util.py": CHANGED})
    installed_copy(tmp_path / "site", project.path)
    monkeypatch.syspath_prepend(tmp_path / "site")
    assert differing(against("side:f")) == ["2"]


def test_an_installed_copy_of_a_part_that_has_not_changed_may_be_used(project, tmp_path, monkeypatch):
    project.commit({"vendor/setup.py": "", "side.py": "from pkg import f\n"})
    project.write({"side.py": "import pkg\nf = pkg.f\n"})
    installed_copy(tmp_path / "site", project.path / "vendor")
    monkeypatch.syspath_prepend(tmp_path / "site")
    assert against("side:f").status == "agree"


@pytest.mark.parametrize(
    ("revision", "message"),
    [
        ("nope", "no revision 'nope'"),
        ("--all", "no revision"),
        ("^main", "no revision"),
        ("main:pkg", "not a commit"),
        ("", "has no value"),
    ],
)
def test_a_revision_that_is_none_is_an_error(changed, revision, message):
    with pytest.raises(OracleError, match=message):
        against("pkg:f", revision)


def test_a_folder_outside_git_is_an_error(folder, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(folder.parent))
    with pytest.raises(OracleError, match="must run inside a git work tree"):
        compare("json:dumps", Side("json:dumps@git=main"), inputs=WORDS)

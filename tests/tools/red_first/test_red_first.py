import sys

import pytest

from tests.environments.projects import Project
from tests.support import oracle, write

pytestmark = pytest.mark.integration

BUGGY = "def half(n):\n    return n // 2\n"
FIXED = "def half(n):\n    return n / 2\n"
OLD_TEST = "from halves import half\ndef test_even():\n    assert half(4) == 2\n"
RED_TEST = "def test_odd():\n    assert half(3) == 1.5\n"
PYTEST = sys.executable, "-m", "pytest"


@pytest.fixture
def project(tmp_path):
    """HEAD has the bug, and the fix is not committed."""
    made = Project(tmp_path / "project")
    made.commit({"src/halves.py": BUGGY, "tests/test_old.py": OLD_TEST})
    made.write({"src/halves.py": FIXED})
    return made


def red_first(project, *command, flags=("--rev", "HEAD"), below=""):
    # The path is what an editable install gives: it leads to today's source.
    env = {"PYTHONPATH": str(project.path / "src"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return oracle("red-first", *flags, "--", *(command or PYTEST), cwd=project.path / below, env=env)


def test_new_tests_are_sorted_by_what_they_do_on_the_old_source(project):
    write(project.path / "src", thirds_py="")
    write(project.path / "tests", test_old_py=f"{OLD_TEST}{RED_TEST}def test_zero():\n    assert half(0) == 0\n")
    write(project.path / "tests", test_new_py="import thirds\ndef test_third():\n    pass\n")
    before = project.git("status", "--short", "--ignored")
    done = red_first(project, *PYTEST, project.path / "tests" / "test_old.py", "tests/test_new.py")
    assert done.stdout.splitlines() == [
        "fail at HEAD and pass here (1):",
        "  tests.test_old.test_odd: assert 1 == 1.5",
        "could not be imported at HEAD, which shows nothing about behaviour (1):",
        "  tests.test_new.test_third",
        "pass at HEAD too (1):",
        "  tests.test_old.test_zero",
        "red first: 1 test failed at HEAD and passed here",
    ]
    assert (done.returncode, project.git("status", "--short", "--ignored")) == (0, before)


def test_a_test_that_only_fails_to_import_is_not_red(project):
    write(project.path / "src", halves_py=f"{FIXED}NEW = 1\n")
    write(project.path / "tests", test_new_py="def test_new():\n    from halves import NEW\n")
    done = red_first(project)
    assert (done.returncode, "could not be imported" in done.stdout) == (1, True)


def test_a_test_that_only_fails_to_patch_a_new_name_is_not_red(project):
    write(project.path / "src", halves_py=f"{FIXED}NEW = 1\n")
    patches = (
        "import halves\nfrom unittest import mock\n"
        "def test_monkeypatch(monkeypatch):\n    monkeypatch.setattr(halves, 'NEW', 2)\n"
        "@mock.patch('halves.NEW', 2)\ndef test_mock():\n    pass\n"
    )
    write(project.path / "tests", test_new_py=patches)
    done = red_first(project)
    assert done.returncode == 1
    assert "could not be imported at HEAD, which shows nothing about behaviour (2):" in done.stdout


def test_an_old_test_that_failed_already_is_not_new(project):
    write(project.path / "tests", test_old_py=OLD_TEST + RED_TEST)
    project.git("commit", "-m", "Test", "tests")
    done = red_first(project)
    assert (done.returncode, "are not new" in done.stdout) == (1, True)


def test_a_test_that_fails_today_fails_the_check(project):
    write(project.path / "tests", test_old_py=f"{OLD_TEST}{RED_TEST}def test_broken():\n    assert 0\n")
    done = red_first(project)
    assert (done.returncode, "fail here (1):\n  tests.test_old.test_broken" in done.stdout) == (1, True)


def test_a_patch_puts_the_bug_back(project):
    write(project.path, bug_patch=project.git("diff", "-R"))
    write(project.path / "tests", test_old_py=OLD_TEST + RED_TEST)
    done = red_first(project, flags=("--patch", "bug.patch"))
    assert (done.returncode, "with the patch and pass here (1):\n  tests.test_old.test_odd" in done.stdout) == (0, True)


def test_unchanged_source_cannot_be_red(project):
    write(project.path / "src", halves_py=BUGGY)
    done = red_first(project)
    assert (done.returncode, "the same as today's" in done.stdout) == (1, True)


def test_a_command_that_runs_no_test_is_hollow(project):
    assert red_first(project, *PYTEST, "-k", "absent").returncode == 3


@pytest.mark.parametrize(("wanted", "code"), [("n / 2", 0), ("half", 1), ("absent", 1)])
def test_a_command_without_junit_is_judged_by_its_exit_status(project, wanted, code):
    assert red_first(project, "grep", wanted, "src/halves.py").returncode == code


def passes_there_too(project, *command, **settings):
    """For a command that does not depend on the fix, so that only a faulty copy can make it fail."""
    done = red_first(project, *command, **settings)
    assert (done.returncode, "passes at HEAD too" in done.stdout) == (1, True), done.stdout + done.stderr


def test_the_revision_has_its_submodules_with_what_was_built_in_them(project):
    project.add_submodule("data", {"table": "", ".gitignore": "built\n"})
    project.write({"data/built": ""})
    passes_there_too(project, "cat", "data/table", "data/built")


def test_a_submodule_that_is_gone_today_is_an_error(project):
    project.add_submodule("data", {"table": ""})
    project.git("rm", "data")
    done = red_first(project, "true")
    assert (done.returncode, "submodule data" in done.stderr) == (2, True)


def test_a_link_that_leaves_the_checkout_works_at_the_revision(project, tmp_path):
    write(tmp_path, shared="")
    (project.path / "link").symlink_to("../shared")
    project.git("add", "link")
    project.git("commit", "-m", "Link")
    passes_there_too(project, "cat", "link")


def test_a_file_that_git_lfs_did_not_fetch_is_an_error(project):
    project.commit({"src/halves.py": BUGGY, "model": "version https://git-lfs.github.com/spec/v1\noid sha256:0\n"})
    project.write({"model": "weights"})
    done = red_first(project, "grep", "weights", "model")
    assert (done.returncode, "model is only a Git LFS pointer" in done.stderr) == (2, True)


def test_a_git_hook_s_variables_do_not_make_a_subfolder_the_checkout(project, monkeypatch):
    monkeypatch.setenv("GIT_DIR", str(project.path / ".git"))
    assert red_first(project, "grep", "n / 2", "../src/halves.py", below="tests").returncode == 0


def test_a_revision_may_be_named_by_its_message(project):
    assert red_first(project, "grep", "n / 2", "src/halves.py", flags=("--rev", ":/a commit")).returncode == 0


def test_a_patch_is_applied_as_it_is_whatever_git_is_told_about_whitespace(project, tmp_path, monkeypatch):
    project.commit({"src/halves.py": "x \n"})
    project.write({"src/halves.py": "x\n"})
    write(tmp_path, bug_patch=project.git("diff", "-R"), config="[apply]\nwhitespace = fix\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    assert red_first(project, "grep", "x$", "src/halves.py", flags=("--patch", "../bug.patch")).returncode == 0


def test_any_runner_can_write_junit(project):
    script = "grep -q '//' src/halves.py && f='<failure/>'\n"
    script += "echo \"<testsuite><testcase name='t'>$f</testcase></testsuite>\" >$1"
    write(project.path / "tests", run_sh=script)
    done = red_first(project, "sh", "tests/run.sh", "{junit}")
    assert (done.returncode, "and pass here (1):\n  t\n" in done.stdout) == (0, True)


@pytest.mark.parametrize(
    ("flags", "command", "message"),
    [
        (("--rev", "absent"), PYTEST, "no revision 'absent'"),
        (("--patch", "src/halves.py"), PYTEST, "cannot apply src/halves.py"),
        (("--rev", "HEAD"), ("no-such-runner",), "cannot run no-such-runner"),
        ((), PYTEST, "give either --rev or --patch"),
    ],
)
def test_bad_input_is_an_error(project, flags, command, message):
    done = red_first(project, *command, flags=flags)
    assert (done.returncode, message in done.stderr) == (2, True)

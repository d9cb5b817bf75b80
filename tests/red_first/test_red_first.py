import subprocess
import sys

import pytest

from tests.support import oracle, write

pytestmark = pytest.mark.integration

BUGGY = "def half(n):\n    return n // 2\n"
FIXED = "def half(n):\n    return n / 2\n"
OLD_TEST = "from halves import half\ndef test_even():\n    assert half(4) == 2\n"
RED_TEST = "def test_odd():\n    assert half(3) == 1.5\n"
PYTEST = sys.executable, "-m", "pytest"


def git(folder, *args):
    identity = "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"
    return subprocess.run(["git", *identity, *args], cwd=folder, capture_output=True, text=True, check=True).stdout


@pytest.fixture
def project(tmp_path):
    """HEAD has the bug, and the fix is not committed."""
    for folder in ("src", "tests"):
        (tmp_path / folder).mkdir()
    write(tmp_path / "src", halves_py=BUGGY)
    write(tmp_path / "tests", test_old_py=OLD_TEST)
    git(tmp_path, "init")
    git(tmp_path, "add", ".")
    git(tmp_path, "commit", "-m", "Halve")
    write(tmp_path / "src", halves_py=FIXED)
    return tmp_path


def red_first(project, *command, flags=("--rev", "HEAD")):
    # The path is what an editable install gives: it leads to today's source.
    env = {"PYTHONPATH": str(project / "src"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return oracle("red-first", *flags, "--", *(command or PYTEST), cwd=project, env=env)


def test_new_tests_are_sorted_by_what_they_do_on_the_old_source(project):
    write(project / "src", thirds_py="")
    write(project / "tests", test_old_py=f"{OLD_TEST}{RED_TEST}def test_zero():\n    assert half(0) == 0\n")
    write(project / "tests", test_new_py="import thirds\ndef test_third():\n    pass\n")
    before = git(project, "status", "--short", "--ignored")
    done = red_first(project, *PYTEST, project / "tests" / "test_old.py", "tests/test_new.py")
    assert done.stdout.splitlines() == [
        "fail at HEAD and pass here (1):",
        "  tests.test_old.test_odd: assert 1 == 1.5",
        "could not be imported at HEAD, which shows nothing about behaviour (1):",
        "  tests.test_new.test_third",
        "pass at HEAD too (1):",
        "  tests.test_old.test_zero",
        "red first: 1 test failed at HEAD and passed here",
    ]
    assert (done.returncode, git(project, "status", "--short", "--ignored")) == (0, before)


def test_a_test_that_only_fails_to_import_is_not_red(project):
    write(project / "src", halves_py=f"{FIXED}NEW = 1\n")
    write(project / "tests", test_new_py="def test_new():\n    from halves import NEW\n")
    done = red_first(project)
    assert (done.returncode, "could not be imported" in done.stdout) == (1, True)


def test_an_old_test_that_failed_already_is_not_new(project):
    write(project / "tests", test_old_py=OLD_TEST + RED_TEST)
    git(project, "commit", "-m", "Test", "tests")
    done = red_first(project)
    assert (done.returncode, "are not new" in done.stdout) == (1, True)


def test_a_test_that_fails_today_fails_the_check(project):
    write(project / "tests", test_old_py=f"{OLD_TEST}{RED_TEST}def test_broken():\n    assert 0\n")
    done = red_first(project)
    assert (done.returncode, "fail here (1):\n  tests.test_old.test_broken" in done.stdout) == (1, True)


def test_a_patch_puts_the_bug_back(project):
    write(project, bug_patch=git(project, "diff", "-R"))
    write(project / "tests", test_old_py=OLD_TEST + RED_TEST)
    done = red_first(project, flags=("--patch", "bug.patch"))
    assert (done.returncode, "with the patch and pass here (1):\n  tests.test_old.test_odd" in done.stdout) == (0, True)


def test_unchanged_source_cannot_be_red(project):
    write(project / "src", halves_py=BUGGY)
    done = red_first(project)
    assert (done.returncode, "the same as today's" in done.stdout) == (1, True)


def test_a_command_that_runs_no_test_is_hollow(project):
    assert red_first(project, *PYTEST, "-k", "absent").returncode == 3


@pytest.mark.parametrize(("wanted", "code"), [("n / 2", 0), ("half", 1), ("absent", 1)])
def test_a_command_without_junit_is_judged_by_its_exit_status(project, wanted, code):
    assert red_first(project, "grep", wanted, "src/halves.py").returncode == code


def test_any_runner_can_write_junit(project):
    script = "grep -q '//' src/halves.py && f='<failure/>'\n"
    script += "echo \"<testsuite><testcase name='t'>$f</testcase></testsuite>\" >$1"
    write(project / "tests", run_sh=script)
    done = red_first(project, "sh", "tests/run.sh", "{junit}")
    assert (done.returncode, "and pass here (1):\n  t\n" in done.stdout) == (0, True)


@pytest.mark.parametrize(
    ("flags", "command", "message"),
    [
        (("--rev", "absent"), PYTEST, "cannot read the revision absent"),
        (("--patch", "src/halves.py"), PYTEST, "cannot apply src/halves.py"),
        (("--rev", "HEAD"), ("no-such-runner",), "cannot run no-such-runner"),
        ((), PYTEST, "give either --rev or --patch"),
    ],
)
def test_bad_input_is_an_error(project, flags, command, message):
    done = red_first(project, *command, flags=flags)
    assert (done.returncode, message in done.stderr) == (2, True)

import shutil

import pytest

from oracle import OracleError
from oracle.tools.smoke.api import assert_imports
from tests.support import oracle

pytestmark = pytest.mark.integration

GOOD = {
    "pkg/__init__.py": "",
    "pkg/good.py": "value = 1",
    "pkg/no_init/deep.py": "from ..good import value",
    "pkg/__main__.py": "raise SystemExit('the program ran')",
    "namespace/http.py": "import http.client",
    "namespace/relative.py": "from . import http",
    "scripts/a-script.py": "import neighbour",
    "scripts/neighbour.py": "print('noise')",
}
BROKEN = {
    "pkg/unused.py": ("def f(:", "SyntaxError"),
    "pkg/lost.py": ("import no_such_module", "ModuleNotFoundError"),
    "pkg/quits.py": ("import sys; sys.exit(0)", "exits"),
    "pkg/vanishes.py": ("import os; os._exit(0)", "dies"),
    "pkg/circle_b.py": ("from pkg.circle_a import a\nb = 1", "ImportError"),
    "other/__main__.py": ("def f(:", "SyntaxError"),
    "other/os.py": ("1 / 0", "ZeroDivisionError"),
    "other/json/__init__.py": ("1 / 0", "ZeroDivisionError"),
}
# This one loads, and after it so would circle_b.
CIRCLE = {"pkg/circle_a.py": "a = 1\nfrom pkg.circle_b import b"}
NOT_OURS = {"env/pyvenv.cfg": "", "env/lib/x.py": "(", ".tox/x.py": "(", "node_modules/x.py": "("}


def plant(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.fixture(scope="module")
def smoked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    plant(folder, GOOD | CIRCLE | NOT_OURS | {name: text for name, (text, _) in BROKEN.items()})
    return oracle("smoke", ".", cwd=folder)


@pytest.mark.parametrize("name", BROKEN)
def test_a_module_that_does_not_load_is_named_with_the_cause(smoked, name):
    assert f"{name}: {BROKEN[name][1]}: " in smoked.stdout


def test_no_other_module_is_blamed(smoked):
    assert (smoked.returncode, smoked.stdout.splitlines()[-1]) == (1, "failed: 8 of 17 modules did not load")


def test_a_module_that_hangs_is_named(folder):
    plant(folder, {"stuck.py": "import signal\nsignal.pause()"})
    with pytest.raises(AssertionError, match=r'(?s)stuck\.py: hangs.*"stuck\.py", line 2'):
        assert_imports(".", timeout="300ms")


@pytest.mark.parametrize(("floor", "status", "said"), [(2, 0, "passed: 2 modules"), (3, 3, "hollow: 2 modules")])
def test_too_few_modules_are_hollow(folder, floor, status, said):
    plant(folder, {"a.py": "", "b.py": "", "c.py": "(", "d.py": "import unittest\nraise unittest.SkipTest('no')"})
    finished = oracle("smoke", ".", "a.py", "--exclude", "c.py", "--min-modules", floor, cwd=folder)
    assert finished.returncode == status
    assert said in finished.stdout


def test_a_folder_without_modules_is_hollow(folder):
    with pytest.raises(AssertionError, match="hollow: 0 modules"):
        assert_imports(folder)


def test_a_command_loads_files_of_another_language(folder):
    plant(folder, {"bin/good one.sh": "echo hi", "bin/bad.sh": "if then", "bin/ignored.py": "("})
    finished = oracle("smoke", "bin", "--with", "sh -n {}", cwd=folder)
    assert finished.returncode == 1
    assert finished.stdout.startswith("bin/bad.sh: fails: the command exited with status 2\n    ")
    assert finished.stdout.endswith("1 of 2 files did not load\n")


@pytest.mark.parametrize(
    ("path", "options", "said"),
    [
        ("nowhere", {}, "there is nothing at nowhere"),
        ("*.lua", {}, "there is nothing at"),
        ("a.txt", {}, "not a Python module"),
        (".", {"command": "sh -n"}, "has no {} for the file"),
        (".", {"command": "cat {}"}, "which files"),
        ("a.txt", {"command": "no-such-checker {}"}, "was not found"),
        (".", {"min_module": 2}, "did you mean 'min_modules'"),
    ],
)
def test_misuse_is_an_error_and_not_a_verdict(folder, path, options, said):
    plant(folder, {"a.txt": ""})
    with pytest.raises(OracleError, match=said):
        assert_imports(path, **options)


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_node_checks_a_file_that_is_an_es_module_only_by_its_syntax(tmp_path):
    plant(tmp_path, {"broken.js": "import 'fs'; export const a = ;", "module.js": "export const a = 1"})
    plant(tmp_path, {"script.js": "#!/usr/bin/env node\nwith (Math) {}\nreturn"})
    printed = oracle("smoke", ".", "--with", "node --check {}", cwd=tmp_path).stdout.splitlines()
    assert (printed[0].partition(":")[0], printed[-1]) == ("broken.js", "failed: 1 of 3 files did not load")


@pytest.mark.parametrize("name", ["setup.py", "__main__.py"])
def test_a_module_with_the_name_of_a_program_is_imported_where_that_runs_nothing(tmp_path, name):
    plant(tmp_path, {"pkg/__init__.py": "", f"pkg/{name}": "import gone\nif __name__ == '__main__':\n    gone.main()"})
    assert "No module named 'gone'" in oracle("smoke", ".", cwd=tmp_path).stdout


def test_a_named_folder_with_nothing_to_load_is_hollow(tmp_path):
    plant(tmp_path, {"src/a.py": "", "web/a.js": "("})
    assert oracle("smoke", "src", "web", cwd=tmp_path).returncode == 3


def test_a_run_in_which_most_modules_skip_themselves_is_hollow(tmp_path):
    skips = "import unittest\nraise unittest.SkipTest"
    plant(tmp_path, {"a.py": "", "b.py": skips, "c.py": skips})
    assert oracle("smoke", ".", cwd=tmp_path).returncode == 3

"""Today's side is today's source, whatever is installed."""

import importlib
import json
import os
import py_compile
import shutil
import subprocess
import sys
import sysconfig

import pytest

from oracle import OracleError, Side, compare
from tests.environments.projects import CHANGED, PACKAGE, WORDS, Project, editable_finder, installed_copy

pytestmark = pytest.mark.integration

SCRIPT = f"#!{sys.executable}\nimport sys, pkg\nprint(pkg.f(sys.stdin.read()))\n"


def status(side, reference="builtins:len"):
    return compare(side, reference, inputs=WORDS, no_shrink=True, jobs=1).status


def under(folder, files):
    return {name.replace("pkg/", f"{folder}/"): text for name, text in files.items()}


@pytest.fixture
def site(project, tmp_path, monkeypatch):
    """A site-packages folder with a copy of the project, in which `pkg.f` is `len`."""
    folder = tmp_path / "site-packages"
    installed_copy(folder, project.path)
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("PYTHONPATH", str(folder))
    yield folder
    for name in ("pkg", "pkg.util"):
        sys.modules.pop(name, None)


@pytest.fixture
def stale(project, site):
    project.write(under("src/pkg", PACKAGE | {"pkg/util.py": CHANGED}))
    return site


@pytest.mark.parametrize("folder", ["src/pkg", "python/pkg", "packages/one/src/pkg", "lib"])
def test_the_source_wins_over_a_stale_install_in_any_layout(project, site, folder):
    project.write(under(folder, PACKAGE))
    assert status("pkg:f") == "agree"
    project.write({f"{folder}/util.py": CHANGED})
    assert status("pkg:f") == "disagree"


@pytest.mark.parametrize(
    "declaration",
    [
        "[tool.setuptools]\npackage-dir = {'' = 'code'}",
        "[tool.setuptools.packages.find]\nwhere = ['code']",
        "[tool.poetry]\npackages = [{include = 'pkg', from = 'code'}]",
        "[tool.hatch.build.targets.wheel]\npackages = ['code/pkg']",
        "[tool.maturin]\npython-source = 'code'",
    ],
)
def test_a_declared_source_folder_needs_no_install(project, declaration):
    project.write(under("code/pkg", PACKAGE) | {"pyproject.toml": declaration})
    assert status("pkg:f") == "agree"


def test_a_run_from_a_subfolder_finds_the_source_of_a_wheel_with_the_projects_name(project, site, monkeypatch):
    (site / "pkg-1.dist-info" / "direct_url.json").unlink()
    project.write(PACKAGE | {"pkg/util.py": CHANGED, "pyproject.toml": "project.name = 'Pkg'", "tests/data": ""})
    monkeypatch.chdir("tests")
    assert status("pkg:f") == "disagree"


def test_a_console_script_of_a_stale_install_runs_the_source(project, stale):
    project.write({"bin/tool": SCRIPT})
    assert status("cmd:bin/tool", "cmd:sh -c 'echo $(wc -c)'") == "disagree"


def test_a_command_that_is_given_another_copy_on_purpose_keeps_it(project, stale, tmp_path):
    project.write({"bin/tool": SCRIPT})
    other = shutil.copytree(stale, tmp_path / "other")
    assert status(f"cmd:env PYTHONPATH=$PYTHONPATH:{other} bin/tool", "cmd:bin/tool") == "disagree"


def test_a_sides_own_pythonpath_comes_before_the_source_and_the_install(project, site):
    project.write(under("src/pkg", PACKAGE) | under("old/pkg", PACKAGE | {"pkg/util.py": CHANGED}))
    assert status(Side("pkg:f", env={"PYTHONPATH": "old"})) == "disagree"


def test_a_function_that_was_imported_from_a_stale_install_is_refused(stale):
    with pytest.raises(OracleError, match=r"pkg comes from the installed copy .* out of date"):
        status(importlib.import_module("pkg").f, len)


def test_a_function_that_was_imported_from_a_current_install_runs(project, site):
    project.write(under("src/pkg", PACKAGE))
    assert status(importlib.import_module("pkg").f, len) == "agree"


def test_a_function_that_imports_the_project_when_called_gets_the_source(stale):
    assert status(lambda word: importlib.import_module("pkg").f(word), len) == "disagree"


def test_a_module_that_was_deleted_is_not_taken_from_the_install(project, site):
    project.commit(under("src/pkg", PACKAGE))
    (project.path / "src/pkg/util.py").unlink()
    with pytest.raises(OracleError, match=r"No module named 'pkg\.util'"):
        status("pkg:f")


def test_a_module_that_the_install_generated_is_taken_from_it(project, site):
    project.commit({"src/pkg/__init__.py": "from pkg.util import size\ndef f(x): return size(x) + 1\n"})
    assert status("pkg:f") == "disagree"


def test_a_compiled_module_that_is_older_than_its_source_is_refused(project, site):
    project.write(under("src/pkg", PACKAGE) | {"fast.c": ""})
    (site / "pkg" / f"_fast{sysconfig.get_config_var('EXT_SUFFIX')}").touch()
    assert status("pkg:f") == "agree"
    project.write({"fast.c": "int changed;"})
    with pytest.raises(OracleError, match=r"out of date with .*fast\.c"):
        status("pkg:f")


def test_the_error_classes_of_an_installed_project_are_its_own(project, site):
    source = "class A(Exception): pass\nclass B(Exception): pass\n" + "".join(
        f"def {name.lower()}(x):\n    if len(x) > 2: raise {name}\n    return x\n" for name in "AB"
    )
    project.write(under("src/pkg", PACKAGE | {"pkg/__init__.py": source}))
    (site / "pkg" / "__init__.py").write_text(source)
    assert status("pkg:a", "pkg:b") == "disagree"


def test_an_edit_of_the_same_size_in_the_same_second_is_not_hidden_by_bytecode(project):
    project.write(PACKAGE)
    util = project.path / "pkg" / "util.py"
    before = util.stat()
    py_compile.compile(str(util), invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
    util.write_text("size = str\n")
    os.utime(util, ns=(before.st_atime_ns, before.st_mtime_ns))
    subprocess.run([sys.executable, "-c", "import pkg; assert pkg.size is len"], check=True)
    assert status("pkg:f") == "disagree"


def test_an_editable_install_of_another_checkout_is_not_todays_side(project, tmp_path, monkeypatch):
    other = Project(tmp_path / "other")
    origin = json.dumps({"url": other.path.as_uri(), "dir_info": {"editable": True}})
    hook = {
        "site/sitecustomize.py": editable_finder(other.path / "pkg"),
        "site/pkg-1.dist-info/direct_url.json": origin,
    }
    other.write(PACKAGE | hook)
    monkeypatch.syspath_prepend(other.path / "site")
    monkeypatch.setenv("PYTHONPATH", str(other.path / "site"))
    project.write(PACKAGE | {"pkg/util.py": CHANGED, "pyproject.toml": "project.name = 'pkg'", "bin/tool": SCRIPT})
    assert status("cmd:bin/tool", "cmd:sh -c 'echo $(wc -c)'") == "disagree"


@pytest.mark.parametrize(("util", "name"), [(PACKAGE["pkg/util.py"], "src/pkg"), (CHANGED, "pkg")])
def test_coverage_measures_the_source_whatever_is_installed(project, site, util, name):
    project.write(under("src/pkg", PACKAGE | {"pkg/util.py": util}))
    assert compare("pkg:f", "builtins:len", inputs=WORDS[:2], cov=[name], min_cov=100, jobs=1).status == "agree"

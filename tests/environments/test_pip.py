import sys
from functools import cache
from pathlib import Path

import pytest

from oracle import OracleError, compare
from oracle.environments.environment import prepare
from oracle.environments.interpreters import inspect
from oracle.environments.releases import install
from tests.environments.projects import CHANGED, PACKAGE, WORDS, editable_finder, wheel
from tests.support import last_report, oracle, write

pytestmark = pytest.mark.integration

MAIN = {"pkg/cli.py": "import sys, pkg\ndef main(): print(pkg.f(sys.stdin.read()))\n"}


def differing(subject, reference):
    result = compare(subject, reference, inputs=WORDS, no_shrink=True, jobs=1)
    return [case for finding in result.findings for case in finding.cases]


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    return wheel(tmp_path_factory.mktemp("release"), "1.0", PACKAGE | MAIN, "tool = pkg.cli:main")


@pytest.fixture
def release(project, shared, monkeypatch):
    """The wheel of an earlier release, which is installed once for all these tests, while the project has changed."""
    project.write(PACKAGE | MAIN | {"pkg/util.py": CHANGED})
    monkeypatch.setenv("ORACLE_CACHE_DIR", str(shared.parent / "cache"))
    return shared


def test_packaging_differs_from_its_release_21_3_and_the_second_run_installs_nothing(folder, capfd):
    write(folder, versions_txt="1.0\nnot a version\n")
    sides = "packaging.version:parse", "packaging.version:parse@pip=packaging==21.3"
    flags = "--cases", "versions.txt", "--normalize", "builtins:str", "--no-shrink"
    first = oracle("compare", *sides, *flags, "-j1", cwd=folder)
    assert (first.returncode, first.stderr) == (1, "installing packaging==21.3\n")
    prepare({"pip": ["packaging==21.3"]}, folder, None, {}, cache=True)
    assert capfd.readouterr().err == ""
    [entry] = last_report(folder)["comparisons"]
    assert [finding["cases"] for finding in entry["findings"]] == [["versions.txt:2"]]
    assert (entry["reference"]["version"], "/pip-" in entry["reference"]["file"]) == ("21.3", True)


@pytest.mark.parametrize("side", ["pkg:f", "pkg/__init__.py:f", "side.py:f", "cmd:python side.py"])
def test_the_release_wins_over_the_projects_own_package(project, release, side):
    source = "import attrs, pkg, sys\nf = lambda x: pkg.f(x)\nif __name__ == '__main__': print(f(sys.stdin.read()))"
    project.write({"side.py": source})
    assert differing(side, f"{side}@pip={release}") == ["2"]


def test_a_releases_own_program_runs(release, tmp_path):
    newer = wheel(tmp_path, "2.0", PACKAGE | MAIN | {"pkg/util.py": CHANGED}, "tool = pkg.cli:main")
    assert differing(f"cmd:tool@pip={newer}", f"cmd:tool@pip={release}") == ["2"]


def installed(requirement, file="pkg/util.py", **options):
    return install([requirement], our_python(), Path.cwd(), **options).packages / file


@cache
def our_python():
    return inspect(sys.executable)


@pytest.fixture
def index(project, tmp_path, monkeypatch):
    """A folder of wheels in place of the registry."""
    (tmp_path / "an index").mkdir()
    project.write({"uv.toml": "no-index = true\n"})
    monkeypatch.setenv("UV_FIND_LINKS", (tmp_path / "an index").as_uri())
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv"))
    wheel(tmp_path / "an index", "1.0", PACKAGE)
    return tmp_path / "an index"


def test_a_wheel_that_was_built_again_is_installed_again(index):
    for source in ("first", "second"):
        url = wheel(index, "1.0", {"pkg/util.py": source}).as_uri()  # with %20 in it
        assert installed(f"pkg @ {url}").read_text() == source


def test_an_edit_of_an_installed_file_does_not_live_on_in_uv_s_cache(index):
    installed("pkg==1.0").write_text("edited")
    assert installed("pkg==1.0").read_text() == PACKAGE["pkg/util.py"]


def test_another_index_is_another_environment(index, tmp_path, monkeypatch):
    installed("pkg==1.0")
    wheel(tmp_path, "1.0", {"pkg/util.py": "patched"})
    monkeypatch.setenv("UV_FIND_LINKS", str(tmp_path))
    assert installed("pkg==1.0").read_text() == "patched"


def test_the_project_s_overrides_cannot_replace_the_release_that_was_asked_for(project, index):
    wheel(index, "2.0", PACKAGE)
    project.write({"uv.toml": "no-index = true\noverride-dependencies = ['pkg==2.0']\n"})
    with pytest.raises(OracleError, match=r"cannot install pkg\[extra\]==1\.0"):
        installed("pkg[extra]==1.0")


def test_without_the_cache_a_requirement_is_resolved_again_and_the_cache_stays_as_it_is(index):
    kept = installed("pkg")
    wheel(index, "2.0", {"pkg/util.py": "newer"})
    assert installed("pkg", cache=False).read_text() == "newer"
    assert kept.read_text() == PACKAGE["pkg/util.py"]


BACKEND = """
import pathlib, zipfile
def build_wheel(folder, *others, **more):
    with zipfile.ZipFile(f"{folder}/lib-1-py3-none-any.whl", "w") as wheel:
        for file in pathlib.Path("lib").rglob("*.py"):
            wheel.write(file)
        wheel.writestr("lib-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: lib\\nVersion: 1\\n")
        wheel.writestr("lib-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr("lib-1.dist-info/RECORD", "")
    return "lib-1-py3-none-any.whl"
"""


def test_a_folder_is_installed_again_after_a_change_in_a_package_named_build(folder):
    (folder / "new/lib/build").mkdir(parents=True)
    settings = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    write(folder / "new", pyproject_toml=settings, backend_py=BACKEND)
    (folder / "new/lib/__init__.py").touch()
    for source in ("f = len\n", "f = bool\n"):
        (folder / "new/lib/build/__init__.py").write_text(source)
        assert installed("./new", file="lib/build/__init__.py").read_text() == source


def test_a_password_in_a_requirement_is_not_shown(folder, monkeypatch, capfd):
    monkeypatch.setenv("UV_OFFLINE", "1")
    with pytest.raises(OracleError, match=r"cannot install http://\*\*\*@127") as caught:
        differing("json:dumps", "json:dumps@pip=http://me:hunter2@127.0.0.1/pkg-1.0-py3-none-any.whl")
    assert "hunter2" not in str(caught.value) + capfd.readouterr().err


def test_an_editable_install_does_not_add_its_modules_to_the_release(project, release):
    project.write(
        {"pkg/new.py": "f = len\n", "side.py": editable_finder(project.path / "pkg") + "from pkg.new import f"}
    )
    with pytest.raises(OracleError, match=r"No module named 'pkg\.new' in the release"):
        differing("side:f", f"side:f@pip={release}")


def test_a_side_that_uses_nothing_of_the_release_is_hollow(release):
    [entry] = compare("json:dumps", f"json:dumps@pip={release}", inputs=WORDS).comparisons
    assert (entry.status, "loaded no file of pkg 1.0" in entry.hollow[0].message) == ("hollow", True)


def test_the_release_that_is_installed_already_is_hollow(folder):
    import packaging

    side = "packaging.utils:canonicalize_name"
    [entry] = compare(side, f"{side}@pip=packaging=={packaging.__version__}", inputs=WORDS).comparisons
    assert (entry.status, "both have packaging" in entry.hollow[0].message) == ("hollow", True)


def test_a_release_installs_under_another_python(release):
    [entry] = compare("pkg:f", f"pkg:f@python=3.9@pip={release}", inputs=WORDS, no_shrink=True).comparisons
    assert (entry.counts.disagreed, entry.reference.version, entry.reference.python[:4]) == (1, "pkg 1.0", "3.9.")


def test_a_failed_install_is_an_error_with_the_installers_words(folder):
    write(folder, **{"pkg-1.0-py3-none-any_whl": "not a zip"})
    with pytest.raises(OracleError, match=r"(?s)cannot install .*\n(error: |.*Failed to)"):
        differing("json:dumps", "json:dumps@pip=./pkg-1.0-py3-none-any.whl")


def test_a_change_to_what_a_requirements_file_names_builds_a_new_environment(project, release):
    project.write({"all.txt": "-r more/inner.txt  # the rest\n", "more/inner.txt": f"{release}\n"})
    assert installed("all.txt").read_text() == PACKAGE["pkg/util.py"]
    project.write({"more/inner.txt": "./absent-1.0-py3-none-any.whl\n"})
    with pytest.raises(OracleError, match="cannot install"):
        installed("all.txt")


@pytest.mark.parametrize(("file", "table"), [("uv.toml", ""), ("pyproject.toml", "[tool.uv]\n")])
def test_other_settings_of_uv_are_another_environment(project, index, file, table):
    (project.path / "uv.toml").unlink()
    wheel(index, "2.0", {"pkg/util.py": "newer"})
    for resolution, source in (("lowest", PACKAGE["pkg/util.py"]), ("highest", "newer")):
        project.write({file: f"{table}no-index = true\nresolution = '{resolution}'\n"})
        assert installed("pkg>=1").read_text() == source


def test_a_wheel_that_was_built_again_in_a_local_index_is_installed_again(index):
    installed("pkg==1.0")
    wheel(index, "1.0", {"pkg/util.py": "patched"})
    assert installed("pkg==1.0").read_text() == "patched"


def test_a_change_to_a_file_of_constraints_is_another_environment(project, index, monkeypatch):
    wheel(index, "2.0", {"pkg/util.py": "newer"})
    monkeypatch.setenv("UV_CONSTRAINT", "pins.txt")
    for version, source in (("1.0", PACKAGE["pkg/util.py"]), ("2.0", "newer")):
        project.write({"pins.txt": f"pkg=={version}\n"})
        assert installed("pkg").read_text() == source

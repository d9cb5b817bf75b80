import shutil
import subprocess
import zipfile

import pytest
from uv import find_uv_bin

from tests.manual import README, TUTORIAL, run_examples
from tests.support import ROOT

pytestmark = pytest.mark.integration


def run(*command, cwd):
    return subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """The project's files as a repository of their own, so that building leaves nothing in the checkout."""
    folder = tmp_path_factory.mktemp("clone")
    for name in ("oracle", "adapters", "fixtures"):
        shutil.copytree(ROOT / name, folder / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder)
    for step in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "all"],
    ):
        subprocess.run(["git", *step], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture(scope="module")
def wheel(clone, tmp_path_factory):
    out = tmp_path_factory.mktemp("dist")
    built = run(find_uv_bin(), "build", "-o", out, cwd=clone)  # by way of the sdist
    assert built.returncode == 0, built.stderr
    return next(out.glob("*.whl"))


def test_the_wheel_holds_every_file_under_one_top_level_name(clone, wheel):
    tracked = run("git", "ls-files", "oracle", "adapters", "fixtures", cwd=clone).stdout.splitlines()
    wanted = {name if name.startswith("oracle/") else f"oracle/{name}" for name in tracked}
    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert held == wanted - {"oracle/adapters", "oracle/fixtures"}


@pytest.fixture(scope="module", params=["wheel", pytest.param("git", marks=pytest.mark.soak)])
def programs(request, clone, wheel, tmp_path_factory):
    """The bin folder of a new environment that has only the project and what it requires."""
    folder = tmp_path_factory.mktemp("installed")
    what = wheel if request.param == "wheel" else f"git+file://{clone}"
    for step in (("venv", "env"), ("pip", "install", "--python", "env", what)):
        done = run(find_uv_bin(), *step, cwd=folder)
        assert done.returncode == 0, done.stderr
    return folder / "env/bin"


@pytest.mark.parametrize("page", [README, pytest.param(TUTORIAL, marks=pytest.mark.soak)], ids=lambda page: page.name)
def test_a_page_runs_as_printed_from_an_installation(page, programs, tmp_path):
    run_examples(page, tmp_path, programs)
    assert (tmp_path / ".oracle/report.html").exists()

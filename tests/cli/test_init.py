import json
import os
import shlex
import subprocess
import sys
import tomllib

import pytest
import yaml

from tests.environments.projects import Project
from tests.support import last_report, oracle, write

pytestmark = pytest.mark.integration


def test_given_sides_and_inputs_become_the_comparison(tmp_path):
    write(tmp_path, cases_jsonl="1\n-2\n")
    oracle("init", "builtins:abs", "builtins:int", "--cases", "cases.jsonl", cwd=tmp_path)
    assert oracle("compare", cwd=tmp_path).returncode == 1
    assert last_report(tmp_path)["comparisons"][0]["findings"][0]["cases"] == ["cases.jsonl:2"]


def test_given_rules_are_saved_with_the_comparison(tmp_path):
    write(tmp_path, cases_jsonl="1\n2.0000001\n")
    rules = "--loose-types", "--rel-tol", "$=1e-6", "--min-cases", "2"
    oracle("init", "builtins:float", "builtins:int", "--cases", "cases.jsonl", *rules, cwd=tmp_path)
    assert oracle("compare", cwd=tmp_path).returncode == 0


def test_a_side_stays_text_in_the_config(tmp_path):
    side = 'cmd:jq ".a\\n" {}\n[comparisons.é😀]\x7f'
    oracle("init", side, "a:b", "sql:sqlite://", cwd=tmp_path)
    config = tomllib.loads((tmp_path / "oracle.toml").read_text())
    assert config == {"comparisons": {"main": {"subject": [side, "a:b"], "reference": "sql:sqlite://"}}}
    assert "oracle-difftest[sql]" in (tmp_path / "noxfile.py").read_text()


def test_files_that_exist_are_left_and_the_session_is_printed(tmp_path):
    write(tmp_path, oracle_toml="# mine", noxfile_py="import nox")
    done = oracle("init", cwd=tmp_path)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "oracle.toml": "# mine",
        "noxfile.py": "import nox",
    }
    assert "def differential(" in done.stdout


def test_the_table_that_is_printed_can_be_appended_to_an_earlier_one(tmp_path):
    oracle("init", "a:b", "c:d", cwd=tmp_path)
    table = oracle("init", "e:f", "g:h", cwd=tmp_path).stdout.split("\n\n")[1]
    comparisons = tomllib.loads((tmp_path / "oracle.toml").read_text() + table)["comparisons"]
    assert [each["subject"] for each in comparisons.values()] == ["a:b", "e:f"]


@pytest.mark.parametrize(("url", "warned"), [("file:///somewhere/oracle", True), ("https://example.org/o.zip", False)])
def test_a_session_that_installs_oracle_from_a_local_folder_is_pointed_out(tmp_path, url, warned):
    (installed := tmp_path / "oracle_difftest-1.dist-info").mkdir()
    (installed / "direct_url.json").write_text(json.dumps({"url": url}))
    printed = oracle("init", cwd=tmp_path).stdout
    assert f"oracle-difftest @ {url}" in (tmp_path / "noxfile.py").read_text()
    assert ("CI cannot reach" in printed) == warned


def test_a_broken_link_is_not_written_through(tmp_path):
    (tmp_path / "oracle.toml").symlink_to("elsewhere")
    assert "left oracle.toml" in oracle("init", cwd=tmp_path).stdout
    assert not (tmp_path / "elsewhere").exists()


def test_comparisons_in_pyproject_are_not_hidden_by_a_new_file(tmp_path):
    write(tmp_path, pyproject_toml='[project]\nname = "p"\n[tool.oracle.comparisons.a]\nsubject = "a:b"\n')
    oracle("init", cwd=tmp_path)
    assert not (tmp_path / "oracle.toml").exists()
    assert '"-e", "."' in (tmp_path / "noxfile.py").read_text()


def test_one_side_is_refused_and_nothing_is_written(tmp_path):
    done = oracle("init", "json:loads", cwd=tmp_path)
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])


def test_the_nox_session_runs_the_starter_config_as_it_is(tmp_path):
    oracle("init", cwd=tmp_path)
    command = [sys.executable, "-m", "nox", "-s", "differential", "--no-venv", "--no-install", "--", "-n", "30"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert last_report(tmp_path)["comparisons"][0]["counts"]["agreed"] == 30


def test_the_pull_request_job_runs_and_writes_a_comment(tmp_path):
    project = Project(tmp_path / "project")
    files = {"pkg/__init__.py": "def f(x):\n    return x\n", "test_f.py": "import pkg\ndef test_f(): pkg.f(-1)\n"}
    project.commit(files | {"pyproject.toml": "[project]\nname = 'pkg'\n[dependency-groups]\ntest = []\n"})
    project.git("update-ref", "refs/remotes/origin/main", "HEAD")
    project.commit({"pkg/__init__.py": "def f(x):\n    return abs(x)\n"})
    oracle("init", cwd=project.path)
    jobs = yaml.safe_load((project.path / ".github/workflows/oracle-diff.yml").read_text())["jobs"]
    install, run, _ = (step["run"] for step in jobs["diff"]["steps"] if "run" in step)
    assert install.endswith("-e . --group test")
    env = {**os.environ, "GITHUB_BASE_REF": "main", "ORACLE_CACHE_DIR": str(tmp_path / "cache")}
    command = f"{shlex.quote(sys.executable)} -m {run} --search 0"
    assert (
        subprocess.run(command, shell=True, cwd=project.path, env=env, capture_output=True, check=False).returncode == 1
    )
    comment = (project.path / "oracle-diff.md").read_text()
    assert "`pkg.f returns 1 where origin/main returns -1`" in comment
    assert "print(repr(pkg.f(-1)))" in comment

import shlex
import sys

import pytest

from tests.environments.projects import PACKAGE, Project, installed_copy
from tests.support import oracle, write

pytestmark = pytest.mark.integration

HELLO = """import json, sys
print(json.dumps({"protocol": 1, "name": "mine", "version": "4.2"}), flush=True)
for request in map(json.loads, sys.stdin):
"""
WORKER = f"worker:{shlex.quote(sys.executable)} -S side.py"


def test_a_sound_worker_passes_with_its_version(tmp_path):
    write(tmp_path, side_py=HELLO + " print(json.dumps({'id': request['id'], 'rejected': 'no'}), flush=True)")
    run = oracle("doctor", WORKER, cwd=tmp_path)
    assert run.returncode == 0
    assert "version: mine 4.2\n        protocol: " in run.stdout


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ("print('debug', flush=True)", "is not JSON while case text was open: 'debug'"),
        ("print(json.dumps({'id': request['id'], 'output': request['input'].upper()}), flush=True)", "when sent null"),
        ("print(json.dumps({'id': request['id'], 'output': 1}), end='')", "flush it"),
    ],
)
def test_a_worker_that_breaks_the_protocol_fails_with_the_reason(tmp_path, body, problem):
    config = f"[comparisons.a]\ntimeout = '1s'\nsubject = '''{WORKER} '''"
    write(tmp_path, side_py=f"{HELLO} {body}", oracle_toml=config)
    run = oracle("doctor", cwd=tmp_path)
    assert (run.returncode, problem in run.stdout) == (2, True), run.stdout


def test_every_configured_side_is_checked_once_and_an_optional_one_may_be_missing(tmp_path):
    config = """
    comparisons.a = {subject = "cmd:no-such-tool", reference = "cmd:nor-this", optional = true}
    comparisons.b = {subject = "json:lodas", reference = "json:loads"}
    comparisons.c = {subject = "json:dumps", reference = "json:loads"}
    """
    write(tmp_path, oracle_toml=config)
    run = oracle("doctor", cwd=tmp_path)
    assert [line.split() for line in run.stdout.splitlines() if line[0] != " "] == [
        ["missing", "cmd:no-such-tool"],
        ["missing", "cmd:nor-this"],
        ["FAILED", "json:lodas"],
        ["ok", "json:loads"],
        ["ok", "json:dumps"],
    ]
    assert (run.returncode, oracle("doctor", "-k", "a", cwd=tmp_path).returncode) == (2, 0)


def test_a_side_that_loads_nothing_of_its_revision_fails(tmp_path):
    project = Project(tmp_path / "project")
    project.commit({f"python/{name}": text for name, text in PACKAGE.items()} | {"own.py": "f = len\n"})
    installed_copy(tmp_path / "site", project.path)
    env = {"PYTHONPATH": str(tmp_path / "site"), "ORACLE_CACHE_DIR": str(tmp_path / "cache")}
    run = oracle("doctor", "pkg:f@git=main", "json:loads@git=main", cwd=project.path, env=env)
    assert [line.split()[0] for line in run.stdout.splitlines() if line[0] != " "] == ["ok", "FAILED"]
    assert (run.returncode, "loaded no file of main" in run.stdout) == (2, True)


def test_nothing_to_check_is_an_error(tmp_path):
    run = oracle("doctor", cwd=tmp_path)
    assert (run.returncode, "no sides were given" in run.stderr) == (2, True)

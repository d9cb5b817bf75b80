import json
import shutil
import subprocess
import sys

import pytest

from tests.support import last_report, oracle, write

pytestmark = pytest.mark.integration

COMPARE = ("compare", "new.py:price", "old.py:price", "--cases", "cases.json")


def implement(folder, net="n", tax="n"):
    write(folder, new_py=f"def price(n):\n    return {{'net': {net}, 'tax': {tax}}}\n")
    for cached in folder.glob("__pycache__/new.*"):
        cached.unlink()


def findings(folder):
    return last_report(folder)["comparisons"][0]["findings"]


def known(folder):
    return json.loads((folder / "oracle-known.json").read_text())


BUG = "n + (n > 20)"


@pytest.fixture(scope="module")
def templates(tmp_path_factory):
    """A project whose last run found the bug, and the same once that is accepted. Tests get copies."""
    found = tmp_path_factory.mktemp("found")
    write(found, old_py="def price(n): return {'net': n, 'tax': n}", cases_json=json.dumps(list(range(30))))
    implement(found, net=BUG)
    assert oracle(*COMPARE, cwd=found).returncode == 1
    accepted = shutil.copytree(found, tmp_path_factory.mktemp("accepted"), dirs_exist_ok=True)
    done = oracle("accept", findings(found)[0]["id"], "--reason", "rounds up", "--link", "ticket 4", cwd=accepted)
    assert done.returncode == 0
    return found, accepted


@pytest.fixture
def found(templates, tmp_path):
    return shutil.copytree(templates[0], tmp_path, dirs_exist_ok=True)


@pytest.fixture
def accepted(templates, tmp_path):
    return shutil.copytree(templates[1], tmp_path, dirs_exist_ok=True)


def test_a_known_finding_passes_stays_visible_and_fails_once_fixed_until_pruned(accepted):
    [entry] = known(accepted)["findings"]
    assert (entry["reason"], entry["link"], entry["example"]["stored"]) == ("rounds up", "ticket 4", 21)
    green = oracle(*COMPARE, cwd=accepted)
    assert (green.returncode, "rounds up" in green.stdout) == (0, True)
    assert last_report(accepted)["comparisons"][0]["counts"]["known"] == 9
    implement(accepted)
    assert oracle(*COMPARE, cwd=accepted).returncode == 1
    assert [finding["kind"] for finding in findings(accepted)] == ["fixed"]
    assert known(accepted)["findings"] == [entry]
    assert oracle("accept", "--prune", cwd=accepted).returncode == 0
    assert known(accepted) == {"oracle-known": 1, "findings": []}
    assert oracle(*COMPARE, cwd=accepted).returncode == 0


@pytest.mark.parametrize(
    ("second", "case"),
    [
        ({"net": BUG, "tax": "n + (n == 25)"}, "25"),
        ({"net": f"{BUG} + (n == 25)"}, "25"),
        ({"net": f"{BUG} + (n == 9)"}, "9"),
    ],
    ids=["another field", "the same field", "a case that agreed"],
)
def test_a_known_finding_does_not_hide_a_second_bug(accepted, second, case):
    implement(accepted, **second)
    assert oracle(*COMPARE, cwd=accepted).returncode == 1
    [finding] = findings(accepted)
    assert finding["count"] == 1
    assert finding["example"].get("original", finding["example"]["input"]) == case
    assert oracle("accept", "--all", "--reason", "this too", cwd=accepted).returncode == 0
    assert oracle(*COMPARE, cwd=accepted).returncode == 0


def test_a_known_finding_covers_new_inputs_with_its_cause_and_survives_a_run_without_its_cases(accepted):
    for inputs, count in (([1, 2, 500, 9000], 2), ([1, 2], 0)):
        write(accepted, cases_json=json.dumps(inputs))
        assert oracle(*COMPARE, cwd=accepted).returncode == 0
        assert [each["count"] for each in last_report(accepted)["comparisons"][0]["known"]] == [count]


def test_an_expired_entry_fails_again(accepted):
    data = known(accepted)
    data["findings"][0]["expires"] = "2001-01-01"
    (accepted / "oracle-known.json").write_text("\ufeff" + json.dumps(data))
    run = oracle(*COMPARE, cwd=accepted)
    assert (run.returncode, len(findings(accepted))) == (1, 1)
    assert "accepted until 2001-01-01" in run.stdout


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("<<<<<<< HEAD", "is damaged"),
        ('{"oracle-known": 2}', "newer oracle"),
        ('{"oracle-known": 1, "findings": [{}]}', "is damaged"),
    ],
)
def test_a_damaged_or_newer_baseline_is_refused_and_left_alone(found, text, words):
    (found / "oracle-known.json").write_text(text)
    for command in (("accept", "--all", "--reason", "x"), COMPARE):
        run = oracle(*command, cwd=found)
        assert (run.returncode, words in run.stderr) == (2, True)
    assert (found / "oracle-known.json").read_text() == text


def test_accepting_needs_a_reason_and_a_real_id(found):
    assert "needs a reason" in oracle("accept", "--all", cwd=found).stderr
    assert "needs a reason" in oracle("accept", "--all", "--reason", "...", cwd=found).stderr
    assert "has no finding zzzz" in oracle("accept", "zzzz", "--reason", "x", cwd=found).stderr
    assert not (found / "oracle-known.json").exists()


def test_replay_and_the_pinned_test_are_red_until_the_bug_is_fixed(found, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTEST_PLUGINS", "oracle.pytest_plugin")
    identity = findings(found)[0]["id"]
    write(found, test_pinned_py=oracle("pin", identity, cwd=found).stdout)
    (found / "cases.json").unlink()
    for status in (1, 0):
        assert oracle("replay", identity, cwd=found).returncode == status
        test = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=found, capture_output=True, check=False)
        assert test.returncode == status
        implement(found)


def test_replay_can_stop_in_the_subject(found):
    run = oracle("replay", findings(found)[0]["id"], "--pdb", cwd=found, input="p n * 1000\ncontinue\n")
    assert (run.returncode, "price()" in run.stdout, "21000" in run.stdout) == (1, True, True)


def test_the_last_runs_findings_run_first_so_another_sample_cannot_lose_them(found):
    identity = findings(found)[0]["id"]
    for seed in range(20):
        assert oracle(*COMPARE, "--sample", 2, "--seed", seed, cwd=found).returncode == 1
        assert [finding["id"] for finding in findings(found)] == [identity]
        if not findings(found)[0]["count"]:
            return
    pytest.fail("every sample held a disagreeing case")

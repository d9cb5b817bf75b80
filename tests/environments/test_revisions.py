"""What holds from one revision to another: ids, known findings, drivers, changed lines and the cache."""

import json
import os
import shutil
import time
from pathlib import Path

import pytest

from oracle.environments.environment import prepare
from oracle.environments.git import commit_named
from oracle.triage.ids import without_versions
from tests.support import last_report, oracle

pytestmark = pytest.mark.integration

GOOD, BAD = "def f(x):\n    return x\n", "def f(x):\n    return abs(x)\n"
DRIVER = "import pkg\ndef run(x): return [pkg.f(x)]\n"


@pytest.fixture
def changed(project):
    project.commit({"pkg.py": GOOD, "cases.jsonl": "1\n2\n-3\n"})
    project.write({"pkg.py": BAD})
    return project


def compared(project, *arguments):
    oracle("compare", *arguments, "--cases=cases.jsonl", "-j1", cwd=project.path)
    return last_report(project.path)["comparisons"][0]


def against(project, revision, *flags):
    return compared(project, "pkg:f", f"pkg:f@git={revision}", *flags)


@pytest.mark.parametrize(
    ("name", "lasting"),
    [
        ("a:f@git=HEAD@{1} vs a:f@git=origin/main~2[case]", "a:f@git= vs a:f@git=[case]"),
        ("a:f@git=v1@python=3.12: idempotent", "a:f@git=@python=3.12: idempotent"),
        ("a:f vs a:f@pip=a[x]>=1.0,<2@pip=b==3[case]", "a:f vs a:f@pip=a[x]@pip=b[case]"),
    ],
)
def test_only_versions_are_left_out_of_the_name_that_makes_ids(name, lasting):
    assert without_versions(name) == lasting


def test_a_finding_keeps_its_id_and_stays_known_under_another_name_of_the_revision(changed):
    [first], [second] = (against(changed, name)["findings"] for name in ("HEAD", "main"))
    assert first["id"] == second["id"]
    oracle("accept", first["id"], "--reason=It is meant.", cwd=changed.path)
    assert against(changed, "HEAD")["status"] == "agree"
    assert oracle("accept", first["id"], "--when=input < 0", cwd=changed.path).returncode == 0
    assert len(json.loads((changed.path / "oracle-known.json").read_text())["findings"]) == 1


@pytest.mark.parametrize("revision", ["main", "HEAD"])
def test_a_known_finding_of_format_1_keeps_its_id_and_stays_covered(changed, revision):
    stored = shutil.copy(Path(__file__).with_name("known_format_1.json"), changed.path / "oracle-known.json")
    entry = against(changed, revision)
    assert entry["status"] == "agree"
    assert [each["id"] for each in entry["known"]] == [json.loads(stored.read_text())["findings"][0]["id"]]


def test_a_known_finding_is_not_called_fixed_against_a_revision_that_never_showed_it(changed):
    changed.git("tag", "before")
    [finding] = against(changed, "before")["findings"]
    oracle("accept", finding["id"], "--reason=It is meant.", cwd=changed.path)
    changed.commit({})
    changed.write({"pkg.py": BAD + "# later\n"})
    assert against(changed, "main")["status"] == "agree"


def test_three_dots_name_the_commit_at_which_the_branch_began(changed):
    began = changed.git("rev-parse", "HEAD").strip()
    changed.commit({})
    changed.git("checkout", "-b", "mine", began)
    changed.commit({"pkg.py": BAD + "# mine\n"})
    assert commit_named(changed.path, "main...") == commit_named(changed.path, "mine...main") == began
    assert [against(changed, name)["status"] for name in ("main...", "main")] == ["disagree", "agree"]


@pytest.mark.parametrize("side", ["drive:run", "tools/drive.py:run", "tests.drive:run"])
def test_a_driver_that_is_not_committed_calls_the_revisions_code(changed, side):
    changed.write(dict.fromkeys(("drive.py", "tools/drive.py", "tests/drive.py"), DRIVER) | {"tests/__init__.py": ""})
    entry = compared(changed, side, f"{side}@git=main")
    assert [finding["cases"] for finding in entry["findings"]] == [["cases.jsonl:3"]], entry
    assert any("drive.py is not committed" in note for note in entry["notes"])


def test_a_driver_that_reaches_no_changed_file_makes_the_run_hollow(changed):
    changed.commit({"util.py": "same = int\n"})
    changed.git("mv", "pkg.py", "renamed.py")
    changed.write({"renamed.py": "import util\n" + GOOD})
    assert compared(changed, "renamed:f", "renamed:f@git=main")["status"] == "hollow"


@pytest.mark.parametrize("files", [{"lib/__init__.py": ""}, {".gitignore": "drive.py\n"}], ids=["package", "ignored"])
def test_a_new_module_of_a_package_or_an_ignored_file_is_no_driver(changed, files):
    changed.write(files | {"lib/drive.py": DRIVER})
    assert "does not exist at main" in compared(changed, "lib/drive.py:run", "lib/drive.py:run@git=main")["error"]


def test_coverage_marks_the_changed_lines_that_did_not_run(project):
    old = "def f(x):\n    if x > 9:\n        return max(\n            x, 1)\n"
    old += "    if x > 8:\n        return 8\n    return x\n"
    project.commit({"pkg.py": old, "cases.jsonl": "1\n2\n"})
    project.write({"pkg.py": "# A comment.\n" + old.replace("x, 1", "x, 2").replace("return x\n", "return +x\n")})
    entry = against(project, "main", "--cov=pkg")
    [file] = entry["coverage"]["files"]
    assert (file["missing"], file["changed"], file["changed_missing"]) == ("4, 7", [4, 8], [4])
    assert "1 of 2 changed lines ran; not run: pkg.py:4" in entry["notes"]


def test_old_checkouts_expire_but_not_one_that_is_in_use(changed, tmp_path):
    def checkouts():
        return {path.stem for path in (tmp_path / "cache").glob("*/git-*")}

    against(changed, "HEAD")
    [old] = checkouts()
    changed.commit({})
    held = prepare({"git": ["HEAD"]}, changed.path, None, {}, cache=True).revision.folder
    for path in (tmp_path / "cache").glob("*/git-*"):
        os.utime(path, (time.time() - 31 * 86_400,) * 2)
    changed.commit({"other.txt": ""})
    against(changed, "HEAD")
    assert old not in checkouts()
    assert (len(checkouts()), (held / "pkg.py").read_text()) == (2, BAD)
    changed.commit({"other.txt": "more"})
    against(changed, "HEAD")
    assert len(checkouts()) == 3

"""The JVM oracles through the real command line."""

from pathlib import Path

import pytest

from oracle.fixtures.jvm import jars
from tests.adapters.jvm.tools import needs_jdk
from tests.support import last_report, oracle

pytestmark = needs_jdk

HERE = Path(__file__).parent
READER = "oracle.fixtures.class_reader:members"
KINDS = ["type-added", "type-removed", "member-added", "member-removed", "flags-changed", "unchanged"]


def compare(*arguments, cwd, **settings):
    done = oracle("compare", *arguments, cwd=cwd, **settings)
    assert done.returncode != 2, done.stderr
    return done.returncode, last_report(cwd)["comparisons"][0]


def disagreeing(comparison):
    return [case for finding in comparison["findings"] for case in finding["cases"]]


@pytest.mark.parametrize(
    ("subject", "reference", "case"),
    [
        ("jawa_members", "javap", "fixtures/Names.class"),
        ("jawa_constants", "javap:constants", "fixtures/Constants.class"),
    ],
)
def test_the_fixtures_show_jawa_s_real_bugs(tmp_path, subject, reference, case):
    status, comparison = compare(f"{HERE}/sides.py:{subject}", reference, "--corpus", "jvm-fixtures", cwd=tmp_path)
    assert (status, disagreeing(comparison)) == (1, [case])
    assert comparison["counts"]["agreed"] >= 25


@pytest.mark.soak
def test_jawa_fails_on_java_base_only_at_module_info(tmp_path):
    status, comparison = compare(f"{HERE}/sides.py:jawa_members", "javap", "--corpus", "jdk:java.base", cwd=tmp_path)
    assert (status, disagreeing(comparison)) == (1, ["module-info.class"])
    assert comparison["counts"]["agreed"] > 6000


def test_a_folder_of_jars_means_their_classes_to_javap(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / "a.jar").symlink_to(jars().binary)
    status, comparison = compare(READER, "javap", "--corpus", "lib", cwd=tmp_path)
    assert (status, comparison["counts"]["agreed"]) == (0, 33)


def test_without_a_jdk_a_run_is_an_error_or_a_visible_skip(tmp_path):
    arguments = ["compare", READER, "javap", "--corpus", jars().binary]
    done = oracle(*arguments, cwd=tmp_path, env={"JAVA_HOME": str(tmp_path)})
    assert done.returncode == 2
    assert "apt install default-jdk-headless" in done.stdout + done.stderr
    oracle(*arguments, "--optional", cwd=tmp_path, env={"JAVA_HOME": str(tmp_path)})
    assert last_report(tmp_path)["comparisons"][0]["status"] == "skipped"


def diff_the_pair(*labels, versions=("v1", "v2"), cwd):
    corpora = [f"--corpus=class-names:jvm-fixtures:{version}" for version in versions]
    sides = f"{HERE}/differs.py:OnReader", f"{HERE}/differs.py:OnJavap"
    return compare(*sides, *corpora, "--read=text", f"--labels={HERE}/differs.py:kinds", *labels, cwd=cwd)


def required(kinds):
    return [f"--require-label={kind}" for kind in kinds]


def test_the_pair_makes_a_differ_give_every_kind_of_change(tmp_path):
    status, comparison = diff_the_pair(*required(KINDS), "--unreachable-label=moved=one package", cwd=tmp_path)
    assert status == 0
    assert {label for label, count in comparison["labels"].items() if count} == set(KINDS)


def test_a_kind_of_change_that_no_case_showed_makes_the_run_hollow(tmp_path):
    status, comparison = diff_the_pair(*required(KINDS), versions=["v1"], cwd=tmp_path)
    assert (status, comparison["labels"]["type-added"]) == (3, 0)


def test_a_kind_of_change_that_was_declared_unreachable_is_a_finding(tmp_path):
    labels = [*required(KINDS[1:]), "--unreachable-label=type-added=none is added"]
    status, comparison = diff_the_pair(*labels, cwd=tmp_path)
    assert (status, disagreeing(comparison)) == (1, ["api.TypeAdded"])

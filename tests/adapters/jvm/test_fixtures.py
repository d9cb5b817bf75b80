import hashlib
import os
import subprocess
from zipfile import ZipFile

import pytest

from oracle import OracleError, Unavailable
from oracle.adapters.javap import Javap
from oracle.adapters.jvm.builds import built
from oracle.adapters.jvm.expected_members import ExpectedMembers
from oracle.adapters.jvm.jdk import find_jdk
from oracle.adapters.jvm.sources import Sources
from oracle.fixtures.jvm import build, jars, why_unavailable
from tests.adapters.jvm.tools import classes, needs, needs_jdk
from tests.adapters.sides import running

pytestmark = needs_jdk


@pytest.mark.parametrize("part", ["java", pytest.param("kotlin", marks=[needs("kotlin"), pytest.mark.soak])])
def test_two_builds_have_the_same_sha256(part, tmp_path, monkeypatch):
    first = jars(part)
    monkeypatch.setenv("LC_ALL", "C")
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    digests = [[hashlib.sha256(jar.read_bytes()).digest() for jar in pair] for pair in (first, build(part, tmp_path))]
    assert digests[0] == digests[1]


def test_the_sources_jar_is_laid_out_by_package():
    with ZipFile(jars().sources) as jar:
        assert b"class NoDebug" in jar.read("fixtures/NoDebug.java")


def test_the_pair_has_a_stable_type_a_change_in_every_other_and_an_absent_supertype():
    old, new = classes("v1"), classes("v2")
    assert (old.keys() - new.keys(), new.keys() - old.keys()) == ({"TypeRemoved"}, {"TypeAdded"})
    assert {name for name in old if old[name] == new.get(name)} == {"Stable", "AbsentSupertype"}
    assert len(old) == 28
    assert b"absent/Base" in old["AbsentSupertype"]
    assert "Base" not in old | new


def test_no_oracle_initialises_a_class(tmp_path, monkeypatch):
    marker = tmp_path / "marker"
    monkeypatch.setenv("ORACLE_FIXTURE_MARKER", str(marker))
    binary, sources = jars()
    for adapter in (Javap("all", classpath=binary), ExpectedMembers(), Sources(sources, classpath=binary)):
        with running(adapter):
            assert adapter.run(classes()["Marker"])
    assert not marker.exists()
    subprocess.run([find_jdk().tool("java"), "-cp", binary, "fixtures.Marker"], check=True)
    assert marker.exists()


def test_the_probe_says_what_is_missing_and_does_not_raise(tmp_path, monkeypatch):
    monkeypatch.setenv("KOTLIN_HOME", str(tmp_path))
    assert why_unavailable() is None
    assert "no kotlinc" in why_unavailable("kotlin")
    assert "did you mean 'kotlin'" in why_unavailable("kotlni")
    with pytest.raises(Unavailable, match="no kotlinc"):
        jars("kotlin")
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    assert "no JDK" in why_unavailable()


class TestBuilds:
    @pytest.fixture(autouse=True)
    def own_cache(self, tmp_path, monkeypatch):
        monkeypatch.setenv("ORACLE_CACHE_DIR", str(tmp_path / "cache"))

    @staticmethod
    def make(key="key"):
        return built("thing", key, lambda folder: (folder / "out").write_bytes(os.urandom(8))) / "out"

    def test_a_build_is_used_again(self):
        assert self.make().read_bytes() == self.make().read_bytes()

    def test_a_damaged_build_is_made_again(self):
        self.make().write_bytes(b"damaged")
        assert self.make().read_bytes() != b"damaged"

    def test_a_build_that_failed_half_way_is_never_used(self):
        def fail(folder):
            (folder / "out").write_bytes(b"half")
            raise OracleError("failed")

        with pytest.raises(OracleError):
            built("thing", "key", fail)
        assert self.make().read_bytes() != b"half"

    def test_old_builds_are_removed(self):
        assert sum(path.exists() for path in [self.make(str(key)) for key in range(20)]) == 9

    def test_a_cache_folder_that_cannot_be_made_only_costs_time(self, tmp_path):
        (tmp_path / "cache").write_text("a file is in the way")
        assert len(self.make().read_bytes()) == 8

import resource
from zipfile import ZipFile

import pytest

from oracle.errors import Missing, OracleError
from oracle.inputs.corpus import corpus
from oracle.inputs.source import Supply
from tests.adapters.jvm.tools import needs


def jar(path, *names):
    path.parent.mkdir(parents=True, exist_ok=True)
    with ZipFile(path, "w") as archive:
        for name in ("META-INF/MANIFEST.MF", *names):
            archive.writestr(name, f"{path.name} {name}")


@pytest.fixture
def listed(tmp_path):
    jar(tmp_path / "repo/big/big-1.jar", *(f"p/C{number}.class" for number in range(150)))
    jar(tmp_path / "repo/small.jar", "p/A.class", "p/A$B.class", "META-INF/versions/11/p/A.class", "module-info.class")
    (tmp_path / "repo/alias.jar").symlink_to("small.jar")
    (tmp_path / "repo/small.pom").write_text("<project/>")

    def list_corpus(spec, include=None, **settings):
        supply = Supply(root=tmp_path, **settings)
        return {entry.id: entry.read() for entry in corpus(spec, include=include).listing(supply)}, supply.notes

    return list_corpus


def test_jars_gives_every_class_once_with_multi_release_variants_apart(listed):
    files, notes = listed("jars:repo")
    assert (len(files), notes) == (154, [])
    assert files["small.jar/p/A.class"] == b"small.jar p/A.class"
    assert files["small.jar/META-INF/versions/11/p/A.class"] == b"small.jar META-INF/versions/11/p/A.class"


def test_the_sample_is_per_jar_and_follows_the_seed(listed):
    files, notes = listed("jars:repo,per-jar=5")
    assert len(files) == 5 + 4
    assert notes == ["took 9 of the 154 classes in 2 jars, at most 5 from each; --corpus jars:repo takes all"]
    assert files == listed("jars:repo,per-jar=5")[0] != listed("jars:repo,per-jar=5", seed=1)[0]


def test_include_applies_before_the_sample(listed):
    assert list(listed("jars:repo,per-jar=1", "C77.class")[0]) == ["big/big-1.jar/p/C77.class"]


def test_a_plain_folder_is_its_classes_where_a_side_takes_class_files(listed):
    files, (note,) = listed("repo", class_files=True)
    assert len(files) == 100 + 4
    assert "--corpus jars:repo takes all" in note


def test_a_plain_folder_is_its_classes_where_only_they_can_match(listed):
    assert len(listed("repo", "*.class")[0]) == 154


def test_otherwise_a_plain_folder_is_its_files(listed):
    files, (note,) = listed("repo")
    assert set(files) == {"alias.jar", "big/big-1.jar", "small.jar", "small.pom"}
    assert "--corpus jars:repo" in note
    assert set(listed("repo", "*.jar", class_files=True)[0]) == {"alias.jar", "big/big-1.jar", "small.jar"}


def test_a_link_to_nothing_is_named(listed, tmp_path):
    (tmp_path / "repo/gone.jar").symlink_to("removed.jar")
    assert listed("jars:repo")[1] == ["left out gone.jar, which is a link to nothing"]


def test_a_damaged_jar_is_an_error_that_names_it(listed, tmp_path):
    (tmp_path / "repo/broken.jar").write_text("<html>404</html>")
    with pytest.raises(OracleError, match=r"broken\.jar"):
        listed("jars:repo")


def test_more_jars_than_file_descriptors(listed, tmp_path):
    for number in range(300):
        jar(tmp_path / f"many/{number}.jar", "A.class")
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    try:
        assert len(listed("jars:many")[0]) == 300
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_class_names_are_those_that_can_be_loaded(listed):
    assert listed("class-names:repo/small.jar")[0] == {"p.A": b"p.A", "p.A$B": b"p.A$B"}


@pytest.mark.parametrize("spec", ["jars:absent", "class-names:absent.jar", "jars:", "class-names:"])
def test_a_path_that_is_not_there_is_missing(listed, spec):
    with pytest.raises(Missing, match="does not exist"):
        listed(spec)


def test_a_bad_sample_size_is_refused(listed):
    with pytest.raises(OracleError, match="per-jar needs a count"):
        listed("jars:repo,per-jar=0")


@pytest.mark.parametrize("spec", ["jdk:java.base", "jvm-fixtures"])
def test_without_a_jdk_its_corpora_are_missing(listed, spec, tmp_path, monkeypatch):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    with pytest.raises(Missing, match="hint: install JDK"):
        listed(spec)


@pytest.mark.integration
@needs("java")
class TestWithAJdk:
    def test_a_module_is_its_class_files(self, listed):
        files, _ = listed("jdk:java.logging")
        assert {"module-info.class", "java/util/logging/Level.class"} < files.keys()
        assert {data[:4] for data in files.values()} == {b"\xca\xfe\xba\xbe"}

    def test_a_misspelt_module_names_the_nearest(self, listed):
        with pytest.raises(OracleError, match=r"did you mean 'java\.base'"):
            listed("jdk:java.bse")

    def test_without_kotlinc_that_part_is_skipped_visibly_unless_it_was_asked_for(self, listed, tmp_path, monkeypatch):
        monkeypatch.setenv("KOTLIN_HOME", str(tmp_path))
        files, (note,) = listed("jvm-fixtures")
        assert len(files) == 33
        assert note.startswith("skipped the Kotlin part of jvm-fixtures: no kotlinc")
        with pytest.raises(Missing, match="no kotlinc"):
            listed("jvm-fixtures:kotlin")

    @needs("kotlin")
    def test_the_fixtures_are_java_and_kotlin(self, listed):
        assert len(listed("jvm-fixtures")[0]) == 33 + 11

import psutil
import pytest

import oracle
from oracle import Crashed, OracleError, Rejected, Unavailable
from oracle.adapters.javap import Javap
from oracle.adapters.jvm.jdk import find_jdk
from oracle.fixtures import broken_readers, class_reader
from oracle.fixtures.jvm import jars
from tests.adapters.jvm.tools import classes, needs, needs_jdk, renamed
from tests.adapters.sides import running

pytestmark = needs_jdk


@pytest.fixture(scope="module")
def javap():
    with running(Javap()) as adapter:
        yield adapter


def jvms():
    return {child for child in psutil.Process().children() if "Disassembler" in child.cmdline()}


def test_members_are_every_field_and_method_with_their_flags(javap):
    assert javap.run(classes()["Operation"]) == {
        ("PLUS", "Lfixtures/Operation;", 0x4019),
        ("TIMES", "Lfixtures/Operation;", 0x4019),
        ("symbol", "Ljava/lang/String;", 0x11),
        ("$VALUES", "[Lfixtures/Operation;", 0x101A),
        ("values", "()[Lfixtures/Operation;", 0x9),
        ("valueOf", "(Ljava/lang/String;)Lfixtures/Operation;", 0x9),
        ("<init>", "(Ljava/lang/String;ILjava/lang/String;)V", 0x2),
        ("apply", "(II)I", 0x401),
        ("$values", "()[Lfixtures/Operation;", 0x100A),
        ("<clinit>", "()V", 0x8),
    }


@pytest.mark.parametrize(("part", "count"), [("java", 33), pytest.param("kotlin", 11, marks=needs("kotlin"))])
def test_our_reader_agrees_on_the_fixtures(javap, part, count):
    files = list(classes(part).values())
    assert len(files) == count
    assert list(javap.run_batch(files)) == list(map(class_reader.members, files))


@pytest.mark.parametrize("reader", broken_readers.READERS)
def test_each_planted_bug_shows_on_some_fixtures_and_not_on_all(javap, reader):
    def agrees(file):
        try:
            return reader(file) == javap.run(file)
        except ValueError:
            return False

    assert set(map(agrees, classes().values())) == {True, False}


def test_a_bad_class_in_a_batch_is_rejected_in_its_own_place(javap):
    good, other = classes()["Bridges"], classes()["Marker"]
    answers = list(javap.run_batch([good, good[:200], b"JUNK" + good[4:], b"", 7, other]))
    assert [type(answer) for answer in answers] == [set, Rejected, Rejected, Rejected, TypeError, set]
    assert answers[-1] == class_reader.members(other)


def test_an_error_that_javap_prints_while_reporting_success_is_a_rejection(javap):
    with pytest.raises(Rejected):
        javap.run(renamed(classes()["Modifiers"], b"[[I", b"[[Q"))


def test_a_batch_that_was_abandoned_does_not_leak_into_the_next(javap):
    next(javap.run_batch([classes()["Bridges"], classes()["Marker"]]))
    assert javap.run(classes()["Empty"]) == set()


def test_a_dead_jvm_is_a_crash_and_the_next_case_gets_a_new_one():
    others = jvms()
    with running(Javap()) as javap:
        javap.run(classes()["Empty"])
        (ours,) = jvms() - others
        ours.kill()
        with pytest.raises(Crashed, match="the JVM ended"):
            javap.run(classes()["Empty"])
        assert javap.run(classes()["Empty"]) == set()
    assert jvms() == others


def test_the_locale_and_ambient_java_options_change_nothing(monkeypatch):
    monkeypatch.setenv("LC_ALL", "C")
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-verbose:class -Duser.language=ja")
    with running(Javap()) as javap:
        assert ("𐐀", "I", 1) in javap.run(classes()["Names"])


def test_stored_answers_need_no_jvm_and_belong_to_one_view(monkeypatch, tmp_path):
    file, others = classes()["Bridges"], jvms()
    with running(Javap()) as first, running(Javap()) as second, running(Javap("declared")) as declared:
        monkeypatch.setenv("ORACLE_CACHE_DIR", str(tmp_path))
        monkeypatch.setattr(oracle.context, "cache", True)
        assert first.run(file) == second.run(file)
        assert len(jvms() - others) == 1
        assert declared.run(file) < first.run(file)


def test_with_a_classpath_the_input_is_a_name_and_the_jdk_s_classes_do_not_count():
    with running(Javap(f"classpath={jars().binary}")) as javap:
        for name in ("fixtures.Nesting$Inner", "fixtures/Nesting$Inner", b"fixtures.Nesting$Inner\n"):
            assert javap.run(name) == class_reader.members(classes()["Nesting$Inner"])
        with pytest.raises(Rejected, match="class not found"):
            javap.run("java.lang.String")


def test_the_input_may_be_a_path(javap, tmp_path):
    (tmp_path / "A.class").write_bytes(classes()["Marker"])
    assert javap.run(str(tmp_path / "A.class")) == class_reader.members(classes()["Marker"])


def test_a_subclass_s_run_is_used_for_batches():
    class Count(Javap):
        def run(self, input):
            return len(super().run(input))

    with running(Count()) as adapter:
        assert list(adapter.run_batch([classes()["Empty"], classes()["Marker"]])) == [0, 3]


def test_a_misspelt_view_or_option_names_the_nearest():
    with pytest.raises(OracleError, match="did you mean 'header'"):
        Javap("heder")
    with pytest.raises(OracleError, match="did you mean 'classpath'"):
        Javap("class-path=a.jar")


@pytest.mark.parametrize("java_home", ["", "/nowhere"])
def test_no_jdk_is_unavailable_with_the_way_to_install_one(monkeypatch, tmp_path, java_home):
    monkeypatch.setenv("JAVA_HOME", java_home)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Unavailable, match="apt install default-jdk-headless"):
        Javap().setup()


def test_the_jdk_behind_a_version_manager_s_stand_in_is_found(monkeypatch, tmp_path):
    jdk = find_jdk()
    (tmp_path / "javap").write_text(f'#!/bin/sh\nexec "{jdk.tool("javap")}" "$@"\n')
    (tmp_path / "javap").chmod(0o755)
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert find_jdk() == jdk

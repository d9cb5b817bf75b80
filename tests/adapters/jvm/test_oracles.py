"""expected-members, java-sources and compile-back."""

import shutil
from contextlib import closing

import pytest

from oracle import Crashed, Failed, OracleError, Rejected, Unsupported, context
from oracle.adapters.javap import Javap
from oracle.adapters.jvm.compile_back import CompileBack
from oracle.adapters.jvm.expected_members import ExpectedMembers
from oracle.adapters.jvm.javac import Javac
from oracle.adapters.jvm.jdk import find_jdk
from oracle.adapters.jvm.modules import module_jar
from oracle.adapters.jvm.sources import Sources
from oracle.fixtures.jvm import jars
from tests.adapters.jvm.tools import classes, needs, needs_jdk, renamed
from tests.adapters.sides import running

pytestmark = needs_jdk


@pytest.fixture(scope="module")
def javap():
    with running(Javap("members,declared,api")) as adapter:
        yield adapter


@pytest.fixture(scope="module")
def expected():
    with running(ExpectedMembers()) as adapter:
        yield adapter


def sort_out(adapter, javap, view, files):
    """The names of the classes that agree with javap, that are unsupported, and that do neither."""
    groups = set(), set(), set()
    for (name, file), answer in zip(files.items(), adapter.run_batch(list(files.values())), strict=True):
        groups[0 if answer == javap.run(file)[view] else 1 if isinstance(answer, Unsupported) else 2].add(name)
    return groups


@pytest.mark.parametrize(("part", "count"), [("java", 30), pytest.param("kotlin", 10, marks=needs("kotlin"))])
def test_every_fixture_has_the_members_that_it_expects(expected, javap, part, count):
    agreed, _, wrong = sort_out(expected, javap, "members", classes(part))
    assert (len(agreed), wrong) == (count, set())


def test_a_type_without_the_annotation_fails_unless_it_is_pinned(expected, tmp_path):
    with pytest.raises(Failed, match="annotate the type"):
        expected.run(classes("v1")["Stable"])
    (tmp_path / "pinned.txt").write_bytes(b"\xef\xbb\xbfapi.Stable  # generated\r\n\r\n")
    with running(ExpectedMembers(tmp_path / "pinned.txt")) as own:
        answers = own.run_batch([classes("v1")["Stable"], classes()["Nesting$1"]])
        assert list(map(type, answers)) == [Unsupported, Failed]


def test_the_annotation_may_be_the_user_s_own(expected):
    file = renamed(classes()["Marker"], b"Lfixtures/ExpectedMembers;", b"Lcom/example/ExpectedMembers;")
    assert ("<clinit>", "()V", 8) in expected.run(file)


def test_a_misspelt_flag_names_the_nearest(expected):
    with pytest.raises(Failed, match="did you mean 'static'"):
        expected.run(renamed(classes()["Marker"], b"static <clinit> ()V", b"statc <clinit> ()V"))


def test_sources_declare_what_their_binary_has(javap):
    with running(Sources(jars().sources)) as sources:
        agreed, unsupported, wrong = sort_out(sources, javap, "declared", classes())
    assert (len(agreed), wrong) == (29, set())
    assert unsupported == {"Nesting$1", "Nesting$1Local", "Operation$1", "Operation$2"}


def test_sources_of_another_version_are_told_apart_even_with_the_binary_on_the_class_path(javap):
    with running(Sources(f"{jars('v2').sources},classpath={jars('v1').binary}")) as sources:
        agreed, _, wrong = sort_out(sources, javap, "declared", classes("v1"))
    assert {"Stable", "AbsentSupertype", "BodyChanged"} <= agreed
    assert {"TypeRemoved", "MethodAdded", "FieldTypeChanged", "AccessNarrowed", "PrivateChanged"} <= wrong


def test_sources_in_a_folder_with_a_module_a_second_class_in_a_file_and_a_missing_library(tmp_path):
    texts = {
        "p/A.java": "package p; public class A { q.Library field; } class Second { int size; }",
        "q/Library.java": "package q; public class Library {}",
    }
    with closing(Javac(find_jdk())) as javac:
        files = javac.compile(texts)
    (tmp_path / "p").mkdir()
    (tmp_path / "p/A.java").write_text(texts["p/A.java"])
    (tmp_path / "module-info.java").write_text("module p { requires q; }")
    with running(Sources(tmp_path)) as sources:
        assert sources.run(files["p/Second"]) == {("size", "I", 0), ("<init>", "()V", 0)}
        with pytest.raises(Unsupported, match=r"cannot find the type q\.Library"):
            sources.run(files["p/A"])
        with pytest.raises(Rejected, match="no such class"):
            sources.run(files["q/Library"])


@pytest.mark.soak
def test_the_jdk_s_sources_declare_what_its_classes_have():
    if not (find_jdk().home / "lib" / "src.zip").exists():
        pytest.skip("the JDK has no src.zip")
    jar, name = module_jar("java.logging"), "java.util.logging.LogManager$LoggerWeakRef"
    with running(Sources(classpath=jar)) as sources, running(Javap("declared", classpath=jar)) as javap:
        assert sources.run(name) == javap.run(name)


@pytest.mark.skipif(not shutil.which("procyon"), reason="Procyon is not installed")
def test_procyon_round_trips_nested_classes(javap):
    with running(CompileBack("procyon {}", classpath=jars().binary)) as back:
        family = {name: file for name, file in classes().items() if name.startswith("Nesting")}
        agreed, _, wrong = sort_out(back, javap, "api", family)
        assert (len(agreed), wrong) == (5, set())


@pytest.fixture(scope="module")
def scripted(tmp_path_factory):
    """Compile-back of one class, with a decompiler that runs a given shell script."""
    script = tmp_path_factory.mktemp("decompiler") / "decompile.sh"
    script.touch()
    with running(CompileBack(f"sh {script} {{}}")) as back:

        def run(text, file):
            script.write_text(text)
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(context, "repeating", True)  # Otherwise the same class is not decompiled again.
                return back.run(file)

        yield run


def test_a_decompiler_may_write_files_and_a_lost_member_shows(scripted, javap):
    file = classes("v1")["Stable"]
    surface = scripted("mkdir out; echo 'package api; public class Stable {}' > out/Stable.java; echo done", file)
    assert javap.run(file)["api"]["members"] - surface["members"] == {("same", "()I", 1)}


def test_a_class_of_the_jdk_compiles_within_its_module(scripted):
    file = renamed(classes("v1")["Stable"], b"api/Stable", b"java/util/Stable")
    surface = scripted("echo 'package java.util; class Stable { public RegularEnumSet<?> hidden; }'", file)
    assert surface["members"] == {("hidden", "Ljava/util/RegularEnumSet;", 1)}


@pytest.mark.parametrize(
    ("script", "kind"),
    [("exit 3", "does not decompile"), ("true", "does not decompile"), ("echo 'class Other {}'", "class is lost")],
)
def test_a_decompiler_that_gives_no_class_fails(scripted, script, kind):
    with pytest.raises(Failed) as caught:
        scripted(script, classes("v1")["Stable"])
    assert caught.value.kind == kind


@pytest.mark.parametrize("script", ["kill -SEGV $$", "sh -c 'kill -SEGV $$'; exit $?"])
def test_a_decompiler_that_dies_is_a_crash_even_behind_a_launcher(scripted, script):
    with pytest.raises(Crashed, match="killed by SIGSEGV"):
        scripted(script, classes("v1")["Stable"])


def test_source_that_does_not_compile_is_a_failure_with_javac_s_message(scripted):
    with pytest.raises(Failed, match=r"Stable\.java:1: error: cannot find symbol") as caught:
        scripted("echo 'package api; class Stable extends Absent {}'", classes("v1")["Stable"])
    assert caught.value.kind == "does not compile"


def test_a_class_s_name_cannot_lead_out_of_the_scratch_folder(scripted):
    with pytest.raises(Rejected, match="not a class name"):
        scripted("true", renamed(classes("v1")["Stable"], b"api/Stable", b"../Stable"))


@pytest.mark.parametrize("name", ["Nesting", "Nesting$Inner"])
def test_nested_classes_need_a_classpath(scripted, name):
    with pytest.raises(Unsupported, match="name their jar"):
        scripted("true", classes()[name])


def test_a_command_without_a_place_for_the_file_is_refused():
    with pytest.raises(OracleError, match="to stand for the class file"):
        CompileBack("procyon")

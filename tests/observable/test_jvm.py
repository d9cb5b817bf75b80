"""A difference planted in anything that a JVM side reads of a class is found."""

from contextlib import closing
from zipfile import ZipFile

import pytest

from oracle import OracleError, compare
from oracle.adapters.javap import VIEWS, Javap
from oracle.adapters.jvm.javac import Javac
from oracle.adapters.jvm.jdk import find_jdk
from tests.adapters.jvm.tools import needs_jdk

pytestmark = [*needs_jdk, pytest.mark.usefixtures("folder")]
MARK = "@interface M { int v() default 0; }"
# By the view that must show it: the declaration of a class @, and a word of it with what replaces that.
CHANGES = {
    "members": ("class @ { private int a; }", "int", "long"),
    "declared": ("class @ { final void f() {} }", "final", "static"),
    "header": ("class @ implements Cloneable {}", "Cloneable", "java.io.Serializable"),
    "signatures": ("class @ { java.util.List<Long> a; }", "Long", "Byte"),
    "exceptions": ("class @ { void f() throws Error {} }", "Error", "Exception"),
    "constants": ("class @ { static final double A = 0.0; }", "0.0", "-0.0"),
    "annotations": ("class @ { void f(@M(v = 1) int a) {} }", "1", "2"),
    "annotation-defaults": ("@interface @ { int v() default 1; }", "1", "2"),
    "annotation-tags": ("@interface @ { int v() default 1; }", "int v", "byte v"),
    "inner-classes": ("class @ { private class B {} }", "private", "protected"),
    "record-components": ("record @ (int a, int b) {}", "int a, int b", "int b, int a"),
    "permitted-subclasses": ("sealed interface @ { record Bb() implements @ {} }", "Bb", "Cc"),
    "nesting": ("class @ { class Bb {} }", "Bb", "Cc"),
    "parameters": ("class @ { void f(int one) {} }", "one", "two"),
    "code": ("class @ { int f() { return 100001; } }", "100001", "100002"),
    "api": ("class @ { public void f() {} }", "public", "private"),
}
NAMES = {view: "C" + view.replace("-", "_") for view in CHANGES}


def write_jar(path, files):
    with ZipFile(path, "w") as jar:
        for name, content in files.items():
            jar.writestr(name, content)


@pytest.fixture(scope="module")
def jars(tmp_path_factory):
    """A folder with old.jar and new.jar, and the sources of each."""
    folder = tmp_path_factory.mktemp("jars")
    with closing(Javac(find_jdk())) as javac:
        for version in ("old", "new"):
            sources = {"M.java": MARK, "Same.java": "class Same { int a; }", f"{version}.java": "class Moved {}"}
            for view, (text, old, new) in CHANGES.items():
                text = text.replace(old, new) if version == "new" else text
                sources[f"{NAMES[view]}.java"] = text.replace("@ ", f"{NAMES[view]} ")
            classes = javac.compile(sources, "-parameters")
            requires = "requires java.sql;" * (version == "new")
            classes |= javac.compile({"module-info.java": f"module m {{ {requires} }}"})
            write_jar(folder / f"{version}.jar", {f"{name}.class": data for name, data in classes.items()})
            write_jar(folder / f"{version}-sources.jar", sources)
    return folder


def found(result):
    return {case for finding in result.findings for case in finding.cases}


def test_each_view_finds_a_difference_of_its_kind(jars):
    inputs = NAMES | {"source-file": "Moved", "module": "module-info", "control": "Same"}
    assert inputs.keys() == {*VIEWS, "control"}
    views = {name: view for view, name in inputs.items()}

    def side(version):
        class OneView(Javap):
            def run(self, name):
                answer = super().run(name)
                return answer.get(views[name], answer)

        return OneView("all", classpath=jars / f"{version}.jar")

    assert found(compare(side("new"), side("old"), inputs=inputs)) == set(VIEWS)


def test_sources_that_declare_other_members_are_found(jars):
    inputs = {"type": NAMES["members"], "flags": NAMES["declared"], "control": "Same"}
    classpath = f"classpath={jars}/old.jar"
    result = compare(f"java-sources:{jars}/new-sources.jar,{classpath}", f"javap:declared,{classpath}", inputs=inputs)
    assert found(result) == {"type", "flags"}


def test_a_decompiler_that_changes_the_api_is_found(jars, tmp_path):
    (tmp_path / "decompile.sh").write_text(
        f"case $1 in *Same*) echo 'class Same {{ int a; }}';; *) echo 'class {NAMES['api']} {{}}';; esac"
    )
    classpath = f"classpath={jars}/old.jar"
    inputs = {"api": NAMES["api"], "control": "Same"}
    sides = f"compile-back:{classpath} sh decompile.sh {{}}", f"javap:api,{classpath}"
    assert found(compare(*sides, inputs=inputs, timeout=60)) == {"api"}


def test_a_wrong_line_of_expected_members_is_found():
    source = "@interface ExpectedMembers { String[] value(); }"
    lines = {"Control": "a I", "Name": "b I", "Type": "a J", "Flags": "final a I"}
    for name, line in lines.items():
        source += f'@ExpectedMembers({{"{line}", "<init> ()V"}}) class {name} {{ int a; }}'
    with closing(Javac(find_jdk())) as javac:
        classes = javac.compile({"A.java": source})
    inputs = {name: classes[name] for name in lines}
    assert found(compare("expected-members", "javap", inputs=inputs)) == {"Name", "Type", "Flags"}


def test_a_class_is_found_through_a_manifest_s_class_path(jars):
    write_jar(jars / "app.jar", {"META-INF/MANIFEST.MF": "Class-Path: app.jar absent.jar ne\r\n w.jar\r\n"})
    sides = [f"javap:classpath={jars}/{name}.jar" for name in ("app", "old")]
    assert found(compare(*sides, inputs={"changed": NAMES["members"], "control": "Same"})) == {"changed"}


@pytest.mark.parametrize("read", ["bytes", "path"])
def test_a_classpath_that_class_files_would_not_use_is_an_error(jars, read):
    sides = [f"javap:classpath={jars}/{name}.jar" for name in ("new", "old")]
    with pytest.raises(OracleError, match="would not use its classpath"):
        compare(*sides, corpus=str(jars / "old.jar"), read=read)

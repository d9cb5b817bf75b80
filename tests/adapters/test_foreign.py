"""`java:` and `node:`: how they find their function and pass it arguments. tests/observable has what they compare."""

from pathlib import Path

import pytest

from oracle import OracleError, Rejected, Unsupported, compare
from oracle.adapters.jvm.builds import javac
from oracle.adapters.jvm.jdk import find_jdk
from oracle.adapters.jvm.method import Java
from oracle.adapters.node import Node
from tests.adapters.jvm.tools import needs
from tests.environments.projects import Project
from tests.support import last_report, oracle

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("folder")]
needs_java = needs("java")
JARS = Path("/usr/share/java")


@pytest.fixture
def loaded():
    sides = []

    def load(side):
        side.setup()
        sides.append(side)
        return side.run

    yield load
    for side in sides:
        side.teardown()


@needs_java
@pytest.mark.skipif(not (JARS / "commons-lang.jar").exists(), reason="needs libcommons-lang-java")
@pytest.mark.skipif(not (JARS / "commons-lang3.jar").exists(), reason="needs libcommons-lang3-java")
def test_commons_lang_2_and_3_read_some_numbers_differently(folder):
    sides = [
        f"java:org.apache.commons.{name}.math.NumberUtils.createNumber,classpath={JARS}/commons-{name}.jar"
        for name in ("lang3", "lang")
    ]
    assert oracle("compare", *sides, "--generate", 'st.text("09.e")', cwd=folder).returncode == 1
    [comparison] = last_report(folder)["comparisons"]
    assert {"'9e9'", "'09'"} & {finding["example"]["input"] for finding in comparison["findings"]}


@needs_java
def test_an_overloaded_method_is_never_guessed():
    with pytest.raises(OracleError, match=r"abs is overloaded(.|\n)*abs\(int\), abs\(long\)"):
        Java("java.lang.Math.abs").setup()


@needs_java
def test_the_number_of_arguments_chooses_among_methods(loaded):
    parse = loaded(Java("java.lang.Long.parseLong"))
    assert [parse("9007199254740993"), parse("11", 2)] == [2**53 + 1, 3]
    with pytest.raises(Rejected) as refusal:
        parse("x")
    assert refusal.value.kind == "NumberFormatException"
    with pytest.raises(Unsupported, match="takes 1 or 2 or 4 arguments, not 3"):
        parse("1", 2, 3)


@needs_java
@pytest.mark.parametrize(
    ("method", "fits", "misfits"),
    [
        ("abs(int)", 2**31 - 1, [2**31, 1.5, None, True, "1"]),
        ("abs(double)", 2**53, [2**53 + 1]),
        ("abs(float)", 0.5, [0.1 + 0.2, 1e300, 2**24 + 1]),
    ],
)
def test_an_argument_is_never_cut_to_fit_its_parameter(loaded, method, fits, misfits):
    call = loaded(Java(f"java.lang.Math.{method}"))
    assert call(fits) == fits
    for misfit in misfits:
        with pytest.raises(Unsupported, match="cannot hold"):
            call(misfit)


@needs_java
def test_a_method_that_sorts_its_argument_agrees_with_a_function_that_does():
    result = compare("java:java.util.Arrays.sort(long[])", list.sort, inputs=[[2, 1], [2**40, 3, 4]], jobs=1)
    assert (result.status, result.counts.agreed) == ("agree", 2)


@needs_java
@pytest.mark.soak
def test_a_class_is_built_and_loaded_at_its_revision(folder, monkeypatch):
    monkeypatch.chdir((project := Project(folder / "project")).path)
    source = "record Item(long n) {} class Prices { static long total(Item item, int... more) { return %s; } }"
    project.commit({"Prices.java": source % "item.n() + more.length", ".gitignore": "out"})
    project.write({"Prices.java": source % "item.n() + more[0]"})
    javac(find_jdk(), "-d", "out", "Prices.java")
    side, inputs = "java:Prices.total,classpath=out", {"same": [{"n": 1}, 1], "other": [{"n": 1}, 5, 5]}
    build = f"{find_jdk().tool('javac')} -d out Prices.java"
    result = compare(side, f"{side}@git=main", inputs=inputs, unpack=True, build=build, no_shrink=True, no_cache=True)
    assert [finding.cases for finding in result.findings] == [("other",)]


def test_an_export_is_found_in_a_package_that_only_import_can_load(folder, loaded):
    package = folder / "node_modules" / "halves"
    package.mkdir(parents=True)
    (package / "package.json").write_text('{"type": "module", "exports": {"import": "./main.js"}}')
    (package / "main.js").write_text("export const by = {n: await 2n, half(x) { return x / this.n }};")
    assert loaded(Node("halves:by.half"))(2**70 + 2) == 2**69 + 1


@pytest.mark.parametrize("name", ["parse", "toString"])
def test_a_missing_export_is_an_error_that_lists_the_others(folder, name):
    (folder / "lib.js").write_text("exports.read = () => 1;")
    with pytest.raises(OracleError, match=f"lib.js exports no function {name}\n  hint: it exports: read"):
        Node(f"lib.js:{name}").setup()


def test_a_pair_is_not_passed_whole_to_a_function_of_two_arguments(folder):
    (folder / "lib.js").write_text("exports.add = (a, b) => a + b; exports.wrong = (a, b) => a + (b && 1);")
    sides, inputs = ["node:lib.js:wrong", "node:lib.js:add"], [(1, 2), (3, 1)]
    with pytest.raises(OracleError, match="add --unpack"):
        compare(*sides, inputs=inputs)
    assert compare(*sides, inputs=inputs, unpack=True, no_shrink=True).counts.disagreed == 1


def test_two_spellings_of_one_export_are_hollow(folder):
    (folder / "lib.js").write_text("exports.twice = (a) => 2 * a;")
    assert compare("node:lib.js:twice", "node:./lib.js:twice", inputs=[1, 2]).status == "hollow"


def test_a_module_imports_the_files_of_its_revision(folder, monkeypatch):
    monkeypatch.chdir((project := Project(folder / "project")).path)
    project.commit({"lib.mjs": "export {f} from './inner.mjs';", "inner.mjs": "export const f = (a) => a;"})
    project.write({"inner.mjs": "export const f = (a) => Math.abs(a);"})
    sides = "node:lib.mjs:f", f"node:{project.path}/lib.mjs:f@git=main"
    result = compare(*sides, inputs=[1, 2], no_cache=True)
    assert (result.status, "NONE has changed" in str(result)) == ("agree", False)
    assert compare(*sides, inputs=[1, -2], no_cache=True, no_shrink=True).counts.disagreed == 1

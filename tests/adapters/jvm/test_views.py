import math
from contextlib import closing

import pytest

from oracle import Failed
from oracle.adapters.javap import Javap
from oracle.adapters.javap.views import NEED_NO_ATTRIBUTES
from oracle.adapters.jvm.javac import Javac
from oracle.adapters.jvm.jdk import find_jdk
from oracle.fixtures import class_reader
from tests.adapters.jvm.class_files import Hostile, Writer
from tests.adapters.jvm.tools import NEWER_JDK, classes, needs, needs_jdk, needs_newer_jdk
from tests.adapters.sides import running

pytestmark = needs_jdk
STRING = "Ljava/lang/String;"


@pytest.fixture(scope="module")
def javap():
    with running(Javap("all")) as adapter:
        yield adapter


@pytest.fixture(scope="module")
def compiler():
    with closing(Javac(find_jdk())) as javac:
        yield javac


@pytest.fixture(scope="module")
def newer():
    with running(Javap("all", jdk=NEWER_JDK)) as adapter:
        yield adapter


@pytest.fixture
def view(javap):
    return lambda name, fixture: javap.run(classes()[fixture])[name]


def test_header(view):
    assert view("header", "Bridges") == {
        "name": "fixtures/Bridges",
        "flags": 0x21,
        "super": "java/lang/Object",
        "interfaces": ["java/lang/Comparable", "java/util/function/Supplier", "java/lang/Cloneable"],
        "version": [61, 0],
    }
    assert view("header", "Shape$Open")["interfaces"] == ["fixtures/Shape"]


def test_declared_leaves_out_what_the_compiler_adds(view):
    assert {name for name, *_ in view("members", "Operation") - view("declared", "Operation")} == {
        "$VALUES",
        "$values",
        "<clinit>",
    }


def test_signatures(view):
    signatures = view("signatures", "Generics")
    assert signatures["class"].startswith("<T::Ljava/lang/Comparable<-TT;>;:Ljava/io/Serializable;Self:")
    assert signatures["table:Ljava/util/Map;"] == f"Ljava/util/Map<{STRING}+Ljava/util/List<-[TT;>;>;"


def test_exceptions(view):
    assert view("exceptions", "Modifiers") == {"locked:()V": ["java/lang/InterruptedException", "java/io/IOException"]}


def test_constants_are_exact(view):
    expected = {
        "YES:Z": 1,
        "BYTE:B": -128,
        "LETTER:C": 0xE9,
        "INT:I": -(2**31),
        "LONG:J": 2**63 - 1,
        "FLOAT:F": 13421773 / 2**27,
        "NEGATIVE_ZERO:D": -0.0,
        "INFINITE:D": math.inf,
        f"EMPTY:{STRING}": "",
        f"SPACES:{STRING}": "  both ends  ",
        f"NUL:{STRING}": "\0é",
        f"SURROGATES:{STRING}": "𐐀 and half: \ud801",
        f"LIKE_JAVAP:{STRING}": "\n}\nError: no\n  int x;\n    descriptor: I\n    flags: (0x0001) \\u0020",
    }
    assert repr(view("constants", "Constants")) == repr(expected)


def test_annotation_values_that_look_like_punctuation(view):
    first, second = view("annotations", "Annotated")["class"][0]["values"]["value"]
    assert first == {"type": "fixtures/Tag", "values": {"value": "first"}}
    assert second["values"] == {
        "value": '"],\n)',
        "numbers": [],
        "types": [{"class": "[I"}, {"class": "V"}],
        "letters": ["'", "\n", " ", ",", "\\"],
    }


def test_annotations_of_members_parameters_and_types(view):
    annotations = view("annotations", "Annotated")
    assert annotations[f"doomed:(I{STRING})V"] == [
        {"type": "java/lang/Deprecated", "values": {"since": "2", "forRemoval": True}, "visible": True},
        {"type": "fixtures/Tag", "values": {"value": "parameter"}, "visible": True, "parameter": 1},
    ]
    assert annotations["names:Ljava/util/List;"][1] == {
        "type": "fixtures/Tag$OnType",
        "values": {},
        "visible": False,
        "target": "FIELD, location=[TYPE_ARGUMENT(0)]",
    }


def test_annotation_defaults(view):
    defaults = {key.partition(":")[0]: value for key, value in view("annotation-defaults", "Tag").items()}
    assert defaults == {
        "numbers": [1, -2],
        "types": [],
        "on": {"enum": "java/lang/annotation/ElementType", "name": "FIELD"},
        "letters": ["a"],
        "small": 1,
        "big": 2**40,
        "ratio": 13421773 / 2**27,
        "strict": False,
        "since": {"type": "java/lang/Deprecated", "values": {"since": "1"}},
    }


def test_inner_classes(view):
    inner = view("inner-classes", "Nesting")
    assert inner["fixtures/Nesting$1"] == {"name": None, "outer": None, "modifiers": []}
    assert inner["fixtures/Nesting$1Local"] == {"name": "Local", "outer": None, "modifiers": []}
    assert inner["fixtures/Nesting$Nested"] == {
        "name": "Nested",
        "outer": "fixtures/Nesting",
        "modifiers": ["protected", "static"],
    }


def test_record_components(view):
    assert view("record-components", "Pair") == [
        {"name": "first", "descriptor": "Ljava/lang/Object;", "signature": "TA;"},
        {"name": "second", "descriptor": "Ljava/util/List;", "signature": "Ljava/util/List<+TA;>;"},
        {"name": "rest", "descriptor": "[I", "signature": None},
    ]
    assert view("record-components", "Empty") is None


def test_permitted_subclasses(view):
    assert set(view("permitted-subclasses", "Shape")) == {f"fixtures/Shape${n}" for n in ("Circle", "Open", "Polygon")}


def test_parameter_names_even_where_they_run_into_their_flags(view):
    assert view("parameters", "Modifiers")["last:(II)V"] == [
        {"name": "aParameterNameThatFillsItsColumn", "modifiers": []},
        {"name": "anotherNameThatOverflowsItsColumn", "modifiers": ["final"]},
    ]


def test_a_class_without_debug_information_has_no_names_or_source_file(view):
    assert (view("parameters", "NoDebug"), view("source-file", "NoDebug")) == ({}, None)
    assert view("source-file", "Nesting$1") == "Nesting.java"


def test_code_names_instructions_by_number(view):
    code = view("code", "Control")
    assert code["sparse:(I)I"]["instructions"][1] == "lookupswitch -1000: @2, 1000: @4, default: @6"
    assert code[f"guarded:({STRING})I"]["handlers"] == [[0, 2, 3, "java/lang/NumberFormatException"]]


def test_code_does_not_depend_on_the_layout_of_the_constant_pool(javap, compiler):
    method = 'String f(int n) { return n > 0 ? "some" : n + " items"; }'
    crowd = 'Object g(long n) { return new Object[] {"a" + n, %s}; }' % ", ".join(f'"{n}"' for n in range(300))  # noqa: UP031
    files = [compiler.compile({"A.java": f"class A {{ {first} {method} }}"})["A"] for first in ("", crowd)]
    alone, crowded = (javap.run(file)["code"] for file in files)
    assert alone[f"f:(I){STRING}"] == crowded[f"f:(I){STRING}"]


def test_api_ignores_bodies_and_private_members_and_nothing_else(javap):
    old, new = classes("v1"), classes("v2")
    same = {name for name in old.keys() & new.keys() if javap.run(old[name])["api"] == javap.run(new[name])["api"]}
    assert same == {"Stable", "AbsentSupertype", "BodyChanged", "PrivateChanged"}


MODULE = """
module m {
    requires transitive java.logging;
    exports p to java.sql;
    opens p;
    uses Runnable;
    provides Runnable with p.A;
}
"""


def test_module_and_its_api(javap, compiler):
    provider = "package p; public class A implements Runnable { public void run() {} }"
    file = compiler.compile({"module-info.java": MODULE, "p/A.java": provider}, "--module-version", "2")["module-info"]
    views, version = javap.run(file), javap.found_jdk.version
    assert views["module"] == {
        "name": "m",
        "flags": 0,
        "version": "2",
        "requires": [
            {"name": "java.base", "flags": 0x8000, "version": version},
            {"name": "java.logging", "flags": 0x20, "version": version},
        ],
        "exports": [{"name": "p", "flags": 0, "to": ["java.sql"]}],
        "opens": [{"name": "p", "flags": 0, "to": []}],
        "uses": ["java/lang/Runnable"],
        "provides": [{"name": "java/lang/Runnable", "with": ["p/A"]}],
    }
    assert views["api"]["module"]["exports"] == {"p": ["java.sql"]}


def test_nesting(view):
    assert view("nesting", "Nesting$Inner")["host"] == "fixtures/Nesting"


def test_the_quick_views_match_the_full_listing(javap):
    files = [*classes().values(), *(Hostile(seed).content for seed in range(10))]
    with running(Javap(",".join(NEED_NO_ATTRIBUTES))) as quick:
        expected = [{name: answer[name] for name in NEED_NO_ATTRIBUTES} for answer in javap.run_batch(files)]
        assert list(quick.run_batch(files)) == expected


@needs_newer_jdk
@pytest.mark.parametrize("part", ["java", pytest.param("kotlin", marks=needs("kotlin"))])
def test_a_newer_jdk_gives_the_same_views(javap, newer, part):
    files = list(classes(part).values())
    assert newer.version() != javap.version()
    assert list(newer.run_batch(files)) == list(map(javap.run, files))


@needs_newer_jdk
def test_class_flags_that_the_jvm_ignores_do_not_stop_a_newer_javap(javap, newer):
    """jlink writes such classes into every java.base."""
    flags = class_reader.ClassReader().constant_pool(classes()["Bridges"])[1] + 1
    file = bytearray(classes()["Bridges"])
    file[flags] |= 0x02
    assert newer.run(file) == javap.run(file)
    assert newer.run(file)["header"]["flags"] == 0x23


@needs_newer_jdk
def test_an_operand_that_a_newer_javap_leaves_out_is_an_error(javap, newer):
    w = Writer()
    file = w.file(methods=[w.member("f", "()V", w.code(b"\xa9\1"))], major=49)
    assert javap.run(file)["code"]["f:()V"]["instructions"] == ["ret 1"]
    with pytest.raises(Failed, match="no operand for ret"):
        newer.run(file)

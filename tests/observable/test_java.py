"""A difference planted in anything that a caller of a Java method can see is found."""

import json

import pytest

from oracle import compare
from oracle.adapters.jvm.builds import javac
from oracle.adapters.jvm.jdk import find_jdk
from oracle.adapters.jvm.method import Java
from tests.adapters.jvm.tools import needs_jdk

pytestmark = [*needs_jdk, pytest.mark.usefixtures("folder")]
# Two expressions. The case is [the row's name, 2, 1], and `a` is that list.
DIFFERENT = {
    "a getter of an exception": tuple(f'fail(new java.text.ParseException("no", {n}))' for n in (1, 2)),
    "a field of an exception": tuple(f"fail(new Refusal({n}, null))" for n in (404, 409)),
    "an object in an exception": tuple(f"fail(new Refusal(1, List.of(new Point({n}))))" for n in (1, 2)),
    "a field of an exception that ends a stream": tuple(
        f"java.util.stream.Stream.generate(() -> {{ throw new Refusal({n}, null); }})" for n in (404, 409)
    ),
    "a long for an int": ("1L", "1"),
    "a float for a double": ("0.5f", "0.5"),
    "a long's last digit": ("Long.MAX_VALUE", "Long.MAX_VALUE - 1"),
    "which item is the long": ("List.of(1, 1L)", "List.of(1L, 1)"),
    "a float's last bit": ("0.1f", "Math.nextUp(0.1f)"),
    "the sign of zero": ("-0.0", "0.0"),
    "NaN for infinity": ("Double.NaN", "1 / 0.0"),
    "a decimal's 30th digit": (
        'new BigDecimal("1e-30").add(BigDecimal.ONE)',
        'new BigDecimal("2e-30").add(BigDecimal.ONE)',
    ),
    "a decimal's scale": ('new BigDecimal("1.0")', 'new BigDecimal("1.00")'),
    "a char for a string": ("'a'", '"a"'),
    "a lone surrogate": (r'"\ud800"', r'"\ud801"'),
    "an enum for its name": ("Thread.State.NEW", '"NEW"'),
    "an empty Optional for null": ("Optional.empty()", "null"),
    "an array for a list": ("new int[] {1}", "List.of(1)"),
    "a byte": ("new byte[] {1}", "new byte[] {2}"),
    "a set's member": ("Set.of(1)", "Set.of(2)"),
    "a key that Python takes for another": ('Map.of(1, "a", 1L, "b")', 'Map.of(1, "b", 1L, "a")'),
    "a date's millisecond": ("new Date(1)", "new Date(2)"),
    "a time's nanosecond": ("java.time.Duration.ofNanos(1)", "java.time.Duration.ofNanos(2)"),
    "a record's component": ("new Point(1)", "new Point(2)"),
    "a private field": ("new Box(1)", "new Box(2)"),
    "a field beside a list's items": ("new Page(1)", "new Page(2)"),
    "what a stream gives": ("java.util.stream.IntStream.of(1)", "java.util.stream.IntStream.of(2)"),
    "what a future gives": ("CompletableFuture.supplyAsync(() -> 1)", "CompletableFuture.supplyAsync(() -> 2)"),
    "a changed argument": ("a.add(3)", "true"),
    "the class of a refusal": ("fail(new NumberFormatException())", "fail(new IllegalArgumentException())"),
    "the class of a failure": ("fail(new NullPointerException())", "fail(new IllegalStateException())"),
    "two objects that the JDK keeps closed": ("new Random(1)", "new Random(1)"),
    "two lambdas, which cannot be compared": ("(Runnable) () -> {}", "(Runnable) () -> {}"),
    "a reply that the method prints": (r'print("{\"id\": 1, \"output\": 1}", 2)', "1"),
}
ALIKE = {
    "the class of a list": ("new LinkedList<>(List.of(1))", "List.of(1)"),
    "the order of a map": ("new TreeMap<>(Map.of(1, 1, 2, 2L)).descendingMap()", "Map.of(1, 1, 2, 2L)"),
    "equal objects": ("new Box(1)", "new Box(1)"),
    "the machinery in an exception": tuple(f'fail(new Refusal(1, new StringReader("{n}")))' for n in (1, 2)),
    "the words of a refusal": ('fail(new NumberFormatException("a"))', 'fail(new NumberFormatException("b"))'),
    "what is written to stdout": ('print("x", 1)', "1"),
    "what is read from stdin": ("System.in.read()", "-1"),
}
SOURCE = """\
import java.io.*; import java.math.*; import java.util.*; import java.util.concurrent.*;
class %s {
    record Point(int x) {}
    static class Box { private int a; Box(int a) { this.a = a; } }
    static class Page extends ArrayList<Object> {
        private int total;
        Page(int total) { this.total = total; }
        public int getTotal() { return total; }
    }
    static class Refusal extends RuntimeException {
        public final int status;
        private final Object detail;
        Refusal(int status, Object detail) { this.status = status; this.detail = detail; }
        public Object detail() { return detail; }
    }
    static Object fail(Exception error) throws Exception { throw error; }
    static int print(String line, int result) {
        new PrintStream(new FileOutputStream(FileDescriptor.out)).println(line);
        return result;
    }
    static Object f(List<Object> a) throws Exception {
        switch ((String) a.get(0)) { %s }
        throw new Error();
    }
}
"""
PARTS = [
    b"\xff\0",
    'é\ud800\u2028"\\\n',
    2**31,
    2**70,
    -0.0,
    1e300,
    float("nan"),
    True,
    {1: None},
    {"$int": "1"},
    [[], {}],
]


def found(result):
    return {case for finding in result.findings for case in finding.cases}


def test_each_difference_is_found(folder):
    rows = DIFFERENT | ALIKE
    for side, name in enumerate(["New", "Old"]):
        cases = "".join(f"case {json.dumps(row)}: return {pair[side]};\n" for row, pair in rows.items())
        (folder / f"{name}.java").write_text(SOURCE % (name, cases))
    javac(find_jdk(), *folder.glob("*.java"))
    new = Java("New.f")
    new.repeatable = False  # which spares the reruns
    result = compare(new, "java:Old.f", inputs={row: [row, 2, 1] for row in rows}, jobs=1)
    assert found(result) == set(DIFFERENT)


def test_each_part_of_a_case_reaches_the_method_and_comes_back():
    side = "java:java.util.Collections.singletonList"
    assert compare(side, lambda part: [part], inputs=PARTS, jobs=1, min_cases=len(PARTS)).status == "agree"

"""A difference planted in anything that a caller of a JavaScript function can see is found."""

import json

import pytest

from oracle import compare
from oracle.adapters.node import Node

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("folder")]
THROW = "(() => {{ throw {} }})()".format
REFUSE = THROW("Object.assign(new Error('no'), {%s})").__mod__
# Two expressions. The case is [the row's name, 2, 1], and `a` is that array.
DIFFERENT = {
    "undefined for null": ("undefined", "null"),
    "an undefined member": ("({a: undefined})", "({})"),
    "a hole": ("[, 1]", "[undefined, 1]"),
    "a BigInt for a number": ("1n", "1"),
    "the last digit of a BigInt": ("2n ** 64n", "2n ** 64n + 1n"),
    "the sign of zero": ("-0", "0"),
    "NaN for null": ("[NaN]", "[null]"),
    "a lone surrogate": (r"'\ud800'", r"'\ud801'"),
    "a date's millisecond": ("new Date(1)", "new Date(2)"),
    "a date for its text": ("new Date(0)", "new Date(0).toJSON()"),
    "a set's member": ("new Set([1])", "new Set([2])"),
    "a map for an object": ("new Map([['a', 1]])", "({a: 1})"),
    "a key that Python takes for another": ("new Map([[1, 'a'], [true, 'b']])", "new Map([[1, 'c'], [true, 'b']])"),
    "an object as a key": ("new Map([[{a: 1}, 0]])", "new Map([[{a: 2}, 0]])"),
    "a symbol as a key": ("({[Symbol.for('a')]: 1})", "({[Symbol.for('a')]: 2})"),
    "a typed array's type": ("new Int16Array(1)", "new Int32Array(1)"),
    "a byte": ("Buffer.from([1])", "Buffer.from([2])"),
    "where a match is": ("'ab'.match(/b/)", "'b'.match(/b/)"),
    "a property beside a map's entries": tuple(f"Object.assign(new Map(), {{total: {n}}})" for n in (1, 2)),
    "a pattern's flag": ("/a/g", "/a/"),
    "a private field behind a getter": ("new Box(1)", "new Box(2)"),
    "a URL": ("new URL('a:b')", "new URL('a:c')"),
    "a returned error": ("new Error('a')", "new Error('b')"),
    "what toJSON hides": ("({a: 1, toJSON: null})", "({a: 2, toJSON: null})"),
    "what a promise gives": ("Promise.resolve(1)", "new Promise((give) => setTimeout(give, 1, 2))"),
    "a promise that is rejected": ("Promise.reject(new Error('no'))", "Promise.resolve()"),
    "what a generator yields": ("(function* () { yield 1 })()", "(function* () { yield 2 })()"),
    "what an async generator yields": ("(async function* () { yield 1 })()", "(async function* () { yield 2 })()"),
    "what a generator yields before it throws": tuple(f"(function* () {{ yield {n}; null.a }})()" for n in (1, 2)),
    "two objects that cannot be read": ("({get a() { throw 1 }})", "({get a() { throw 1 }})"),
    "a changed argument": ("void a.reverse()", "undefined"),
    "the class of an error": (THROW("new RangeError('no')"), THROW("new SyntaxError('no')")),
    "the code of an error": (THROW("Object.assign(new Error('no'), {code: 'A'})"), THROW("new Error('no')")),
    "a field of an error": tuple(REFUSE(f"status: {n}") for n in (404, 409)),
    "a field of an error that is called kind": tuple(REFUSE(f"kind: {n}") for n in (1, 2)),
    "an object in an error": tuple(REFUSE(f"at: [new Box(new Box({n}))]") for n in (1, 2)),
    "a getter of an error": tuple(
        THROW(f"new (class E extends Error {{ get at() {{ return {n} }} }})") for n in (1, 2)
    ),
    "a member of a group of errors": tuple(THROW(f"new AggregateError([new {n}Error])") for n in ("Range", "Type")),
    "a field of an error that ends a generator": tuple(
        f"(function* () {{ yield 1; {REFUSE(f'status: {n}')} }})()" for n in (404, 409)
    ),
    "a bug for a refusal": ("null.a", THROW("new Error('no')")),
    "two functions, which cannot be compared": ("() => 1", "() => 1"),
    "two objects that show nothing": ("new WeakMap()", "new WeakMap()"),
    "two promises that never settle": ("new Promise(() => {})", "new Promise(() => {})"),
    "a reply that the function prints": ("""(console.log('{"id": 1, "output": 1}'), 2)""", "1"),
}
ALIKE = {
    "the order of members": ("({a: 1, b: 2})", "({b: 2, a: 1})"),
    "the order of a set": ("new Set([1, 2n, {}])", "new Set([{}, 2n, 1])"),
    "a promise for its value": ("Promise.resolve(1)", "1"),
    "a cycle": ("((b) => (b.b = b))({})", "((b) => (b.b = b))({})"),
    "the same change to an argument": ("void a.pop()", "void a.splice(2)"),
    "the machinery in an error": tuple(
        REFUSE(f"retry() {{}}, _at: {n}, stream: fs.createReadStream('new.mjs', {{start: {n}}})") for n in (1, 2)
    ),
    "the words of an error": (THROW("new Error('a')"), THROW("new Error('b')")),
    "what is written to stdout": ("(fs.writeSync(1, 'x'), 1)", "1"),
    "what is read from stdin": ("fs.readFileSync(0, 'utf8')", "''"),
}
PARTS = [
    b"\xff\0",
    "é\ud800\u2028",
    2**70,
    -0.0,
    0.1,
    float("nan"),
    None,
    True,
    {1: 2},
    {"$int": "1"},
    {"__proto__": []},
]


def found(result):
    return {case for finding in result.findings for case in finding.cases}


def test_each_difference_is_found_between_a_module_and_a_commonjs_file(folder):
    rows = DIFFERENT | ALIKE
    ends = {
        "new.mjs": "import fs from 'fs'; export const f = (a) => rows[a[0]](a);",
        "old.cjs": "const fs = require('fs'); module.exports = Object.fromEntries([['f', (a) => rows[a[0]](a)]]);",
    }
    for side, (name, end) in enumerate(ends.items()):
        members = "".join(f"{json.dumps(row)}: (a) => {pair[side]},\n" for row, pair in rows.items())
        box = "class Box { #a; constructor(a) { this.#a = a } get a() { return this.#a } }"
        (folder / name).write_text(f"{box}\nconst rows = {{{members}}};\n{end}")
    inputs = {row: [row, 2, 1] for row in rows}
    new = Node("new.mjs:f")
    new.repeatable = False  # which spares the reruns
    result = compare(new, "node:old.cjs:f", inputs=inputs, jobs=1)
    assert found(result) == set(DIFFERENT)


def test_each_part_of_a_case_reaches_the_function_and_comes_back(folder):
    (folder / "echo.js").write_text("module.exports = (...parts) => parts;")
    result = compare("node:echo.js:default", lambda part: [part], inputs=PARTS, jobs=1, min_cases=len(PARTS))
    assert result.status == "agree"


@pytest.mark.parametrize(("name", "status"), [("parser", "disagree"), ("other", "agree")])
def test_the_fields_of_errors_count_between_releases_and_not_between_libraries(folder, name, status):
    for line, (alias, package) in enumerate({"new": "parser", "old": name}.items()):
        (home := folder / "node_modules" / alias).mkdir(parents=True)
        (home / "package.json").write_text(json.dumps({"name": package}))
        (home / "index.js").write_text(f"exports.f = (a) => a || {REFUSE(f'line: {line}')};")
    assert compare("node:new:f", "node:old:f", inputs=[0, 1], jobs=1, no_shrink=True).status == status


def test_a_file_that_the_case_names_is_compared(folder):
    write = "exports.%s = (path) => require('fs').writeFileSync(path, '%s');"
    (folder / "lib.js").write_text(write % ("old", 1) + write % ("new", 2))
    [finding] = compare("node:lib.js:new", "node:lib.js:old", inputs=["out.txt"], no_shrink=True).findings
    assert "out.txt" in finding.title

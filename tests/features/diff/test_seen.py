"""One run on a package with a planted difference in each thing that a caller can see."""

from textwrap import indent

import pytest

from tests.features.diff.test_projects import Shop, printed

pytestmark = pytest.mark.integration

HEADER = """import collections, io, sys, time, warnings
class Link:
    def __init__(self, inner, size): self.inner = Link(inner, size - 1) if size > 1 else inner
class Named(Link):
    def __init__(self, *children, flag=0): self.children, self.flag = list(children), flag
    def __repr__(self): return "Named"
"""
# By function: its parameters, the call's arguments, its body with `@` for what differs, and that in each version.
PLANTED = {
    "argument": ("items", "[2, 1]", "items.@", "copy()", "sort()"),
    "buffer": ("file", "io.StringIO()", "file.write(@)", "'a'", "'b'"),
    "warning": ("", "", "@", "pass", "warnings.warn('old', FutureWarning)"),
    "error_at_the_call": ("", "", "1 // 0\n@", "yield", "return"),
    "exit_status": ("", "", "sys.exit(@)", "1", "2"),
    "errno": ("", "", "raise OSError(@, 'no')", "5", "28"),
    "printed_bytes": ("", "", "sys.stdout.buffer.write(@)", "b'a'", "b'b'"),
    "end_of_long_output": ("", "", "print('x' * 200_000, @)", "1", "2"),
    "end_of_long_file": ("", "", "open('out', 'w').write('x' * 200_000 + @)", "'a'", "'b'"),
    "byte_array": ("", "", "return bytearray(@)", "b'a'", "b'b'"),
    "function": ("", "", "return @", "min", "max"),
    "default_factory": ("", "", "return collections.defaultdict(@)", "list", "set"),
    "returned_error": ("", "", "return [ValueError(@)]", "'too long'", "'too short'"),
    "beside_a_clock": ("", "", "return {'at': time.time(), 'n': @}", "1", "2"),
    "late_item": ("", "", "yield from range(20_000)\nyield @", "1", "2"),
    "long_iterator_that_ends_sooner": ("", "", "return iter(range(@))", "1_501", "1_500"),
    "late_error": ("", "", "yield from range(1_500)\n@", "pass", "1 // 0"),
    "late_inner_item": ("", "", "yield iter([0] * 60 + [@])", "1", "2"),
    "iterator_left_in_an_argument": ("box", "[]", "box.append(iter([0] * 1_500 + [@]))", "1", "2"),
    "generators_result": ("", "", "yield 0\nreturn @", "1", "2"),
    "generators_new_result": ("", "", "yield 0\nreturn @", "None", "2"),
    "generators_errno": ("", "", "yield 0\nraise OSError(@, 'no')", "5", "28"),
    "coroutines_errno": ("", "", "async def fail():\n    raise OSError(@, 'no')\nreturn fail()", "5", "28"),
    "leaf_of_a_tree": ("", "", "return Named(Named(Named(Named(flag=@))))", "1", "2"),
    "end_of_a_chain": ("", "", "return Link(@, 20)", "1", "2"),
    "last_of_many_leaves": ("", "", "return Named(Named(*[Named() for _ in range(300)], Named(flag=@)))", "1", "2"),
    "truth": ("", "", "class Box:\n    @\nreturn Box()", "pass", "def __len__(self): return 0"),
}
CLASSES = "class Base:\n    limit = 1\nclass Child(Base):\n    {}\n"


def source(version):
    return HEADER + "".join(
        f"def {name}({parameters}):\n{indent(body.replace('@', texts[version]), '    ')}\n"
        for name, (parameters, _, body, *texts) in PLANTED.items()
    )


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("seen")
    calls = "".join(f"try: shop.{name}({each[1]})\nexcept BaseException: pass\n" for name, each in PLANTED.items())
    old = source(0) + CLASSES.format("pass") + "class Gone:\n    def get(self): pass\n"
    shop = Shop(folder / "project")
    shop.change(
        {"shop.py": old, "use.py": f"import io, shop\n{calls}"}, {"shop.py": source(1) + CLASSES.format("limit = 2")}
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ORACLE_CACHE_DIR", str(folder / "cache"))
        assert shop.diff("shop", "--from", "python use.py", "--no-shrink") == 1, shop.output
    return shop


@pytest.mark.parametrize("name", [*PLANTED, "Child.limit", "Gone"])
def test_a_planted_difference_is_one_finding_whose_script_shows_it(shop, name):
    [script] = [each["example"]["script"] for each in shop.findings() if each["function"].startswith(f"shop.{name}")]
    assert printed(script, shop.path.with_name("old")) != printed(script, shop.path)

import builtins
import inspect
import textwrap
import tomllib
from tomllib import _parser
from types import FunctionType

import pytest

from oracle.worker.search.instrument import probed
from oracle.worker.search.recorder import Recorder


@pytest.fixture
def recorder():
    before = set(vars(builtins))
    yield Recorder()
    for name in set(vars(builtins)) - before:
        delattr(builtins, name)


def with_probes(source):
    """The function `f` of this source."""
    source, names = textwrap.dedent(source), {}
    exec(compile(source, "side.py", "exec", dont_inherit=True), names)
    names["f"].__code__ = probed(source, "side.py", 0)[names["f"].__code__]
    return names["f"]


def trace(recorder, function, value):
    recorder.start(logging=True)
    function(value)
    return recorder.trace()


@pytest.mark.parametrize(
    "body",
    [
        "if x: pass",
        "return x and 5",
        "return 1 if x else 2",
        "return [y for y in [x] if y]",
        "for _ in range(x): pass",
        "return (lambda: x or 1)()",
    ],
)
def test_each_way_through_a_construct_is_a_branch_of_its_own(recorder, body):
    f = with_probes(f"def f(x):\n    {body}")
    assert trace(recorder, f, 0)[0] != trace(recorder, f, 1)[0]


@pytest.mark.parametrize(
    ("body", "one", "other"),
    [
        ("return x > 5", 4, 5),
        ("return 0 <= x <= int('9')", 8, 9),
        ("return re.match('a(b)?', x)", "a", "ab"),
        ("return x.split(',')", "a", "a,b"),
        ("return x.strip()", "a", "a "),
    ],
)
def test_a_bound_and_what_a_text_method_found_are_branches_too(recorder, body, one, other):
    f = with_probes(f"import re\ndef f(x):\n    {body}")
    assert trace(recorder, f, one)[0] != trace(recorder, f, other)[0]


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("return x == 'ab' + x.upper()", "abQ"),
        ("return x.startswith(('GIF', 'PNG'))", "PNG"),
        ("return x in {'add': 1}", "add"),
        ("return TABLE.get(x)", "key"),
        ("return 'a' < x < 'zz'", "zz"),
        ("return re.match('[0-9]+', x)", ("[0-9]+", 0)),
        ("return re.sub('[0-9]+', '', x)", ("[0-9]+", 0)),
        ("return x.rstrip('=')", "="),
        ("match x:\n        case 'go': pass", "go"),
    ],
)
def test_what_an_input_was_compared_with_is_a_hint(recorder, body, wanted):
    f = with_probes(f"import re\nTABLE = {{'key': 1}}\ndef f(x):\n    {body}")
    assert {"q", wanted} in map(set, trace(recorder, f, "q")[3])


def test_a_comparison_is_reported_only_when_it_comes_closer_than_ever(recorder):
    f = with_probes("def f(x):\n    return x * 3 == 30")
    assert [[distance for _, distance in trace(recorder, f, x)[2]] for x in (1, 0, 9)] == [[27], [], [3]]


def test_operands_are_evaluated_once_and_in_order(recorder):
    f = with_probes("def f(x):\n    return (x.pop() < x.pop() < x.pop() < x.pop(), x)")
    assert f([9, 1, 3, 2]) == (False, [9])


def test_a_function_that_differs_from_its_source_gets_no_probes():
    mutant = compile("def f(x):\n    return x - 1", "side.py", "exec").co_consts[0]
    codes = probed("def f(x):\n    return x + 1", "side.py", 0)
    assert len(codes) == 1
    assert mutant not in codes


def test_a_real_parser_gives_the_same_with_probes(recorder, monkeypatch):
    text = 'a = [1, {b = "\\u00e9"}]\n[[t]]\nd = 1979-05-27T07:32:00Z'
    plain, codes = tomllib.loads(text), probed(inspect.getsource(_parser), _parser.__file__, 0)
    for function in [each for each in vars(_parser).values() if type(each) is FunctionType and each.__code__ in codes]:
        monkeypatch.setattr(function, "__code__", codes[function.__code__])
    assert tomllib.loads(text) == plain
    assert len(recorder.hits) > 50

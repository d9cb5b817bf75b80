import colorsys
import shlex
import textwrap
from pathlib import Path

import pytest

from oracle.features.mutation.mutants import mutants_of
from oracle.worker.mutation.program import Program, edited


def planted(text, **options):
    source = text.encode()
    return [edited(source, mutant.edit).decode() for mutant in mutants_of("m.py", source, **options)]


@pytest.mark.parametrize(
    ("text", "mutants"),
    [
        ("x = (é)  + b", ["x = (é)  - b"]),
        ("x = (a  # + c\n * b)", ["x = (a  # + c\n / b)"]),
        ("x //= b", ["x /= b"]),
        ("x = a < b <= c", ["x = a <= b <= c", "x = a < b < c"]),
        (
            "x = a not in b or c is not d",
            ["x = a in b or c is not d", "x = a not in b and c is not d", "x = a not in b or c is d"],
        ),
        ("x = not a, -b", ["x = a, -b", "x = not a, b"]),
        ("x = 7, True, b'a'", ["x = 8, True, b'a'", "x = 7, False, b'a'", "x = 7, True, b'XXa'"]),
        ("x = abs(a).lower()", ["x = (a).lower()", "x = abs(a)"]),
        ("x = min(a, b)", ["x = max(a, b)"]),
        ("x = [a for a in b if a]", ["x = [a for a in b if not (a)]"]),
        ("log(a)", ["pass"]),
        ("for a in b: break", ["for a in b: continue"]),
        ("def f(): return a", ["def f(): return None"]),
        ("raise E('why')", ["pass"]),
    ],
)
def test_each_kind_of_bug_is_a_small_edit(text, mutants):
    assert planted(text) == mutants


@pytest.mark.parametrize(
    "text",
    ['"""Words."""', "x: a | b", "__all__ = ['a']", "if __name__ == '__main__': f(1)", "x = 1  # pragma: no mutate"],
)
def test_what_is_not_behaviour_is_left_alone(text):
    assert planted(text) == []


def test_an_errors_text_is_changed_where_messages_are_compared():
    assert "raise E('XXwhy')" in planted("raise E('why')", messages=True)


def behaviour(code):
    """Without line numbers, which may differ, and the way that a method is looked up."""
    constants = [behaviour(each) if hasattr(each, "co_code") else repr(each) for each in code.co_consts]
    return code.co_qualname, code.co_names, code.co_freevars, code.co_flags, constants


@pytest.mark.parametrize("module", [colorsys, shlex, textwrap])
def test_compiling_one_function_gives_what_compiling_the_file_would(module):
    source = Path(module.__file__).read_bytes()
    program, mutants = Program("m.py", source), mutants_of("m.py", source)[::7]
    assert len(mutants) > 15
    for mutant in mutants:
        whole = Program("m.py", edited(source, mutant.edit)).code
        assert behaviour(program.mutated(mutant.edit)) == behaviour(whole)
        assert program.mutated(mutant.edit) != program.code

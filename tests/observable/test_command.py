"""A difference planted in anything that a command's user can observe, or in any part of a case, is found."""

import pytest

from oracle import Side, compare

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("folder")]
CASES = [{"args": ["-n", "a b"], "name": name, "stdin": f"{name}\r\n\0"} for name in ("one", "two")]
ECHO = 'printf "[%s]" "$@" "$MODE"; cat'
TRACEBACK = "printf 'Traceback (most recent call last):\\n%s: no\\n' {} >&2; exit 1"

# What the reference's script and the subject's end with.
ANSWERS = {
    "a byte of stdout": (r"printf '\376'", r"printf '\377'"),
    "a last newline": ("printf a", "echo a"),
    "a line ending": (r"printf 'a\n'", r"printf 'a\r\n'"),
    "stdout that follows stderr": ("echo >&2; echo a", "echo >&2; echo b"),
    "success": ("exit 0", "exit 1"),
    "the exit status": ("exit 1", "exit 2"),
    "the stdout of a refusal": ("echo a; exit 1", "echo b; exit 1"),
    "a traceback for a refusal": ("exit 1", TRACEBACK.format("KeyError")),
    "a traceback's class": (TRACEBACK.format("KeyError"), TRACEBACK.format("TypeError")),
    "stdout before a traceback": (f"echo a; {TRACEBACK.format('KeyError')}", f"echo b; {TRACEBACK.format('KeyError')}"),
    "a file before a traceback": (f": >a; {TRACEBACK.format('KeyError')}", TRACEBACK.format("KeyError")),
    "a signal": ("true", "kill -9 $$"),
    "a written file": ("true", ": >a"),
    "a file's name": (": >a", ": >b"),
    "a file's content": ("echo a >a", "echo b >a"),
    "a file of a refusal": ("echo a >a; exit 1", "echo b >a; exit 1"),
    "the executable bit": (": >a", ": >a; chmod +x a"),
    "a link's target": ("ln -s a l", "ln -s b l"),
    "an empty folder": ("true", "mkdir a"),
}
# What the subject's script starts with.
PARTS = {
    "the first of a list of arguments": 'shift; set -- -m "$@"',
    "the split of an argument": "set -- $*",
    "a single argument": 'set -- "$1" "$2" --name=',
    "stdin": "exec </dev/null",
    "the side's environment": "MODE=",
}


def run(folder, reference, subject, **options):
    (folder / "old.sh").write_text(reference)
    (folder / "new.sh").write_text(subject)
    sides = [Side(f"cmd:sh {name}.sh {{args}} --name={{name}}", env={"MODE": "x"}) for name in ("new", "old")]
    return compare(*sides, inputs=CASES, jobs=1, no_shrink=True, min_values=0, **options).status


@pytest.mark.parametrize("thing", ANSWERS)
def test_a_difference_in_an_answer_is_found(tmp_path, thing):
    assert run(tmp_path, *(f"{ECHO}; {end}" for end in ANSWERS[thing])) == "disagree"


@pytest.mark.parametrize("part", PARTS)
def test_a_command_that_loses_a_part_of_the_case_is_found(tmp_path, part):
    assert run(tmp_path, ECHO, f"{PARTS[part]}; {ECHO}") == "disagree"


def test_a_change_to_the_input_file_is_found():
    assert compare("cmd:sh -c 'cat $0; rm $0' {}", "cmd:cat {}", inputs=["a", "b"]).status == "disagree"


@pytest.mark.parametrize("end", ["echo a >a", "exit 3"])
def test_commands_that_differ_only_in_stderr_agree(tmp_path, end):
    assert run(tmp_path, f"{ECHO}; {end}", f"{ECHO}; echo note >&2; {end}") == "agree"

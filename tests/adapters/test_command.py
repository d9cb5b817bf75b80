import os
import shlex
import signal
import sys
from contextlib import suppress

import pytest

from oracle import Crashed, Failed, OracleError, Parts, Rejected, Unavailable, Unsupported, context
from oracle.adapters._tracebacks import failure
from oracle.adapters.command import Command


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.setattr(context, "root", str(tmp_path))
    started = []

    def start(command, **options):
        side = Command(command, **options)
        side.setup()
        started.append(side)
        return side

    yield start
    for side in started:
        side.teardown()


@pytest.mark.parametrize(
    ("case", "sent"),
    [(b"\xff\r\n\0", b"\xff\r\n\0"), ("é\r\n", "é\r\n".encode()), ({"a": [1, None]}, b'{"a": [1, null]}'), (b"", b"")],
)
def test_a_case_reaches_stdin_and_stdout_comes_back_unchanged(start, case, sent):
    output = start("cat").run(case)
    assert (type(output), output) == (bytes, sent)


@pytest.mark.parametrize("case", ["\ud800", {1, 2}])
def test_a_case_without_a_byte_form_is_unsupported(start, case):
    with pytest.raises(Unsupported, match="cannot be sent"):
        start("cat").run(case)


def test_large_input_output_and_stderr_do_not_deadlock(start):
    data = os.urandom(1 << 19).hex().encode()
    assert start("sh -c 'head -c 300000 /dev/zero >&2; cat'").run(data) == data


def test_a_command_need_not_read_its_input(start):
    assert start("echo done").run(bytes(1 << 20)) == b"done\n"


def test_the_input_file_has_the_extension_of_the_corpus_file(start, monkeypatch):
    monkeypatch.setattr(context, "case_ids", ["deep/a b.toml"])
    assert start("sh -c 'echo {}; cat {} -'").run(b"x") == b"input.toml\nx"


def test_an_extension_cannot_carry_shell_syntax(start, monkeypatch):
    monkeypatch.setattr(context, "case_ids", ["a.b;echo c"])
    assert start("sh -c 'echo {}'").run(b"") == b"input\n"


def test_suffix_names_the_extension_of_generated_cases(start):
    assert start("echo --in={}", suffix=".py").run("") == b"--in=input.py\n"


def test_doubled_braces_are_literal(start):
    assert start("sh -c 'echo {{}}; cat'").run("x") == b"{}\nx"


def test_a_path_case_is_copied_so_the_corpus_is_safe(start, tmp_path):
    (path := tmp_path / "a.txt").write_text("old")
    assert start("sh -c 'echo new >> {}'").run(path) == {"stdout": b"", "files": {"input.txt": b"oldnew\n"}}
    assert path.read_text() == "old"


def test_whatever_a_command_leaves_in_its_folder_is_part_of_its_value(start):
    output = start("sh -c 'mkdir -p a/b c; mv {} a/b/f; ln -s a l; mkfifo p; echo > x; chmod +x x'").run("data")
    assert isinstance(output, Parts)
    assert output["files"] == {
        "a/b/f": b"data",
        "c/": {"kind": "empty folder"},
        "input": None,
        "l": {"kind": "link", "target": b"a"},
        "p": {"kind": "special file", "type": "p"},
        "x": {"kind": "executable", "content": b"\n"},
    }


def test_each_case_starts_in_an_empty_folder_even_after_a_crash(start):
    side = start("sh")
    with pytest.raises(Crashed):
        side.run("touch left; kill -9 $$")
    assert side.run("ls -A; touch more")["stdout"] == b""
    assert side.run('ls -A; rmdir "$PWD"') == b""
    assert side.run("ls -A") == b""


def test_no_descriptor_is_left_open_however_a_case_ends(start):
    side, before = start("sh -c 'eval \"$1\"' sh {script}"), os.listdir("/dev/fd")
    for script in ["echo", "exit 1", "kill -9 $$", "x" * 3_000_000]:
        with suppress(Rejected, Crashed, Unsupported):
            side.run({"script": script, "stdin": bytes(1 << 20)})
    assert os.listdir("/dev/fd") == before


def test_the_path_of_the_folder_is_not_a_difference(start):
    assert start("pwd -P").run("") == b"<scratch>\n"


def test_arguments_that_name_files_resolve_against_the_root(start, tmp_path):
    (tmp_path / "f.txt").touch()
    (tmp_path / "test").mkdir()
    output = start("echo f.txt --config=f.txt ./test test . missing.txt").run("")
    assert output.decode() == f"{tmp_path}/f.txt --config={tmp_path}/f.txt {tmp_path}/test test . missing.txt\n"


def test_an_answer_written_to_a_file_of_the_user_ends_the_run(start, tmp_path):
    (tmp_path / "out.txt").touch()
    with pytest.raises(OracleError, match=r"out\.txt changed"):
        start("tee out.txt").run("answer")


def test_a_status_other_than_zero_is_a_rejection_with_its_output(start, capsys):
    with pytest.raises(Rejected, match="bad input") as caught:
        start("sh -c 'echo E501; echo bad input >&2; exit 3'").run("")
    assert (caught.value.kind, caught.value.output) == ("exit 3", {"status": 3, "stdout": b"E501\n"})
    assert capsys.readouterr().err == "bad input\n"


@pytest.mark.parametrize("script", ["kill -SEGV $$", "sh -c 'kill -SEGV $$'; exit $?"])
def test_a_signal_is_a_crash_even_behind_a_shell(start, script):
    with pytest.raises(Crashed, match="SIGSEGV"):
        start("sh").run(script)


@pytest.mark.parametrize("command", ["yes", "sh -c 'head -c 2000 /dev/zero > big'"])
def test_output_past_the_limit_is_a_crash(start, monkeypatch, command):
    monkeypatch.setattr(context, "max_output", 1000)
    with pytest.raises(Crashed, match="limit of 1,000 bytes"):
        start(command).run("")


def test_a_grandchild_that_holds_the_pipes_does_not_hold_the_case(start):
    stray = int(start("sh -c 'sleep 600 & echo $!'").run(""))
    assert os.getpgid(stray) == os.getpgid(0)
    os.kill(stray, signal.SIGKILL)


def test_a_python_traceback_is_a_failure_of_the_last_exception(start):
    with pytest.raises(Failed, match="Expecting value") as caught:
        start(f"{shlex.quote(sys.executable)} -S -").run("import json\ntry: 1/0\nexcept Exception: json.loads('')")
    assert caught.value.kind == "JSONDecodeError"


@pytest.mark.parametrize(
    ("stderr", "kind", "message"),
    [
        ('Exception in thread "main" java.lang.Error: no\n\tat A.main(A.java:1)\n', "Error", "no"),
        ("\nthread 'main' (7) panicked at src/main.rs:2:5:\noverflow\nnote: run with", "panic", "overflow"),
        ("thread 'main' panicked at 'old', src/main.rs:2:5\n", "panic", "'old', src/main.rs:2:5"),
        ("panic: nil map\n\ngoroutine 1 [running]:\nmain.main()\n", "panic", "nil map"),
        ("[eval]:1\nnull.a\n\nTypeError: no a\n    at [eval]:1:6\n\nNode.js v18.19.0\n", "TypeError", "no a"),
    ],
)
def test_the_tracebacks_of_other_languages_are_failures(stderr, kind, message):
    failed = failure(stderr)
    assert (failed.kind, str(failed)) == (kind, message)


@pytest.mark.parametrize("stderr", ["ValueError: bad\n", "fatal error: a.h: No such file\n"])
def test_an_error_message_is_not_a_traceback(stderr):
    assert failure(stderr) is None


def test_a_dict_case_fills_placeholders_and_stays_text(start):
    case = {"q": "a b; $(id) {n} {}", "n": -1, "flags": ["-x", "y z"], "stdin": "in"}
    output = start("""sh -c 'printf "[%s]" "$@"; cat' sh {q} --n={n} {n} {flags}""").run(case)
    assert output == b"[a b; $(id) {n} {}][--n=-1][-1][-x][y z]in"


def test_braces_that_are_quoted_are_the_commands_own(start):
    assert start("""sh -c 'echo "$@"; cat' sh '{a}' {a:.b}""").run({"a": 1}) == b'{a} {a:.b}\n{"a": 1}'
    assert start("awk '{print}'").run("line\n") == b"line\n"


def test_a_placeholder_in_double_quotes_is_refused_as_ambiguous(start):
    with pytest.raises(OracleError, match="double quotes"):
        start('sh -c "echo {a}"').run({"a": "; echo injected"})


@pytest.mark.parametrize(("case", "why"), [({}, "no key 'q'"), ({"q": "--help"}, "an option"), ({"q": "\0"}, "NUL")])
def test_a_case_that_cannot_fill_a_placeholder_is_unsupported(start, case, why):
    with pytest.raises(Unsupported, match=why):
        start("echo {q}").run(case)


@pytest.mark.parametrize(
    ("command", "error", "why"),
    [
        ("no-such-program-here", Unavailable, "install it"),
        ("", OracleError, "empty"),
        ("echo 'a", OracleError, "quotes"),
        ("cat | sort", OracleError, "sh -c"),
        ("cat 2>/dev/null", OracleError, "sh -c"),
        ("A=1 cat", OracleError, "env A=1"),
    ],
)
def test_a_command_that_cannot_start_says_why(start, command, error, why):
    with pytest.raises(error, match=why):
        start(command)


def test_a_script_without_an_interpreter_ends_the_run(start, tmp_path):
    (tmp_path / "tool").write_text("#!/no/such/interpreter\n")
    with pytest.raises(OracleError, match="chmod"):
        start("./tool")
    (tmp_path / "tool").chmod(0o755)
    with pytest.raises(OracleError, match="#!"):
        start("./tool").run("")


def test_two_spellings_of_one_command_have_one_identity(start, tmp_path):
    (tmp_path / "a.sh").touch()
    assert start("sh  'a.sh'").identity() == start("sh ./a.sh").identity() != start("sh -e a.sh").identity()

import shlex
import sys
from pathlib import Path

import pytest

from oracle import Crashed, Failed, OracleError, Rejected, Unsupported, context
from oracle.adapters.worker import Worker
from tests.adapters.sides import EXAMPLES, running

UNRULY = shlex.join([sys.executable, "-S", str(Path(__file__).with_name("unruly_worker.py"))])


def example(program, name):
    return running(Worker(shlex.join([program, str(EXAMPLES / "workers" / name)]), start_timeout=60))


@pytest.fixture
def worker():
    with running(Worker(UNRULY)) as side:
        yield side


def test_one_process_serves_every_case(worker):
    assert len({*worker.run_batch(["pid"] * 300), worker.run("pid")}) == 1


def test_the_version_comes_from_the_handshake(worker):
    assert worker.version() == "unruly 1"


def test_replies_are_matched_by_id_whatever_their_order(worker):
    assert list(worker.run_batch(["hold", "hold", 3, 4])) == ["hold", "hold", 3, 4]


def test_large_pipelined_requests_do_not_deadlock(worker):
    cases = [bytes([number]) * 200_000 for number in range(10)]
    assert list(worker.run_batch(cases)) == cases


def test_a_case_that_cannot_be_sent_leaves_the_others_in_place(worker):
    first, refused, last = worker.run_batch([1, {2}, 3])
    assert (first, type(refused), last) == (1, Unsupported, 3)


@pytest.mark.parametrize(
    ("fields", "error"),
    [('"rejected": "no"', Rejected), ('"failed": "no", "kind": "E"', Failed), ('"unsupported": "no"', Unsupported)],
)
def test_each_kind_of_reply_is_its_own_outcome(worker, fields, error):
    with pytest.raises(error, match="no"):
        worker.run(f'say {{"id": ID, {fields}}}')


def test_a_crash_is_pinned_on_its_case_and_the_worker_restarts(worker, capsys):
    outcomes = list(worker.run_batch([1, "die", 3, "die", 5]))
    assert [str(each) if isinstance(each, Crashed) else each for each in outcomes] == [
        *(1, "the worker exited with status 0"),
        *(3, "the worker exited with status 0"),
        5,
    ]
    assert "last words" in capsys.readouterr().err


def test_a_crash_that_no_case_causes_alone_is_still_reported(worker):
    outcomes = list(worker.run_batch([1, 2, "leak", 4]))
    assert [type(each) for each in outcomes] == [int, int, Crashed, int]


def test_an_abandoned_batch_does_not_answer_later_cases(worker):
    assert next(iter(worker.run_batch([1, "hang", 3]))) == 1
    assert worker.run(4) == 4


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("debug: here", "is not JSON while case c7 was open: 'debug: here'"),
        ('{"id": 99, "output": 1}', "answers no open request"),
        ('{"id": ID, "result": 1}', "unknown key 'result'"),
        ('{"id": ID}', "exactly one of"),
    ],
)
def test_a_line_that_is_no_reply_ends_the_run_and_is_quoted(worker, monkeypatch, line, problem):
    monkeypatch.setattr(context, "case_ids", ["c6", "c7"])
    with pytest.raises(OracleError, match=problem):
        list(worker.run_batch([1, f"say {line}"]))


def test_output_past_the_limit_is_a_crash(worker, monkeypatch):
    monkeypatch.setattr(context, "max_output", 1000)
    with pytest.raises(Crashed, match="limit"):
        worker.run("x" * 5000)
    assert worker.run(1) == 1


@pytest.mark.parametrize(
    ("command", "problem"),
    [
        ("sh -c 'echo no such module >&2; exit 3'", r"exited with status 3\n  \| no such module"),
        ("echo Welcome", "began with a line that is not JSON: 'Welcome'"),
        ("""echo '{"protocol": 2}'""", "another version"),
        ("""printf '{"protocol": 1}'""", "in the middle of the line"),
    ],
)
def test_a_worker_that_does_not_start_says_why(command, problem):
    with pytest.raises(OracleError, match=problem):
        Worker(command).setup()


def test_a_silent_program_is_not_waited_for_forever():
    with pytest.raises(OracleError, match="no handshake within"):
        Worker("cat", start_timeout=0.01).setup()


def test_sessions_need_the_workers_consent(worker):
    with pytest.raises(OracleError, match="does not offer sessions"), worker.session():
        pass


def test_a_session_does_not_go_on_in_a_new_process():
    with running(Worker(f"{UNRULY} --sessions")) as worker, worker.session() as call:
        with pytest.raises(Crashed, match="exited"):
            call("die")
        assert worker.run(1) == 1
        with pytest.raises(Crashed, match="earlier in this session"):
            call(1)


@pytest.mark.integration
def test_sessions_keep_their_states_apart_in_one_process():
    with example("node", "counter.js") as worker, worker.session() as first, worker.session() as second:
        assert [first(1), second(10), first(2), worker.run(5), second(20)] == [1, 10, 3, 5, 30]


@pytest.mark.integration
def test_the_node_example_parses_json():
    with example("node", "side.js") as worker:
        *values, error = worker.run_batch(['"\u2028é"', b"[1, null]", "[-0, 1e999]", 2**70, "{"])
    assert repr(values) == repr(["\u2028é", [1, None], [-0.0, float("inf")], float(2**70)])
    assert (type(error), error.kind) == (Rejected, "SyntaxError")


@pytest.mark.integration
def test_the_java_example_decodes_base64():
    with example("java", "Side.java") as worker:
        value, error, other = worker.run_batch([b"/wA=", b'"', "text"])
    assert (value, type(error), type(other)) == (b"\xff\0", Rejected, Unsupported)

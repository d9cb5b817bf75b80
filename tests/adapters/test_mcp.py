import os
import shlex
import sys
from pathlib import Path

import pytest

from oracle import Crashed, OracleError, Rejected, Unsupported, compare
from oracle.adapters.mcp import Mcp
from tests.adapters.sides import running

pytestmark = pytest.mark.integration
SERVER = shlex.join([sys.executable, str(Path(__file__).with_name("mcp_server.py"))])


@pytest.fixture(scope="module")
def tool():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MCP_TEST_VALUE", "passed on")
        with running(Mcp(f"{SERVER}#act")) as side:
            yield side


@pytest.mark.parametrize("case", [{"order": "é\r\n\u2028"}, "é\r\n\u2028", "é\r\n\u2028".encode()])
def test_a_text_result_is_its_bytes(tool, case):
    assert tool.run(case) == "é\r\n\u2028".encode()


def test_the_version_is_the_servers(tool):
    assert tool.version() == "tests 1.2"


def test_the_server_gets_the_whole_environment(tool):
    assert tool.run("environment") == b"passed on"


def test_structured_content_is_compared_where_it_says_more_than_the_text(tool):
    assert tool.run("restate") == b'{"a": 1}'
    assert tool.run("add") == {"body": b'{"a": 1}', "structured": {"a": True}}


def test_every_block_is_compared(tool):
    assert tool.run("twice") == {"content": [{"type": "text", "text": '{"a": 1}'}] * 2}


def test_a_tool_error_is_a_rejection_with_its_text(tool):
    with pytest.raises(Rejected) as caught:
        tool.run("refuse")
    assert caught.value.output == {"body": b"not that"}


def test_a_nested_tools_refusal_is_a_rejection(tool):
    with pytest.raises(Rejected, match="not that"):
        tool.run("ask to refuse")


@pytest.mark.parametrize("order", ["break", "ask to break", "ask to ask to break", "read file", "ask to read page/1"])
def test_an_uncaught_exception_at_any_depth_is_a_crash_since_its_class_is_withheld(tool, capsys, order):
    with pytest.raises(Crashed):
        tool.run(order)
    assert "KeyError" in capsys.readouterr().err


@pytest.mark.parametrize("case", [float("nan"), "\ud800", b"\xff", {1}])
def test_a_case_that_json_would_change_is_unsupported(tool, case):
    with pytest.raises(Unsupported, match="cannot be sent"):
        tool.run(case)


def test_a_dead_server_is_a_crash_and_is_started_again(tool, capsys):
    with pytest.raises(Crashed):
        tool.run("die")
    assert "last words" in capsys.readouterr().err
    assert tool.run("again") == b"again"


def test_a_read_only_tool_may_be_repeated(tool):
    assert tool.repeatable


def test_an_unknown_tool_lists_those_that_there_are():
    with pytest.raises(OracleError, match=r"no tool 'akt'\n  hint: choose from: act, hang"):
        Mcp(f"{SERVER}#akt").setup()


def test_a_server_that_does_not_start_is_quoted():
    with pytest.raises(OracleError, match=r"did not start.*\n  \| no config"):
        Mcp("sh -c 'echo no config >&2'#tool").setup()


def test_a_hung_server_is_a_timeout_and_is_killed_without_a_second_call(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as server:
        result = compare(f"mcp:{SERVER}#hang", "builtins:str", inputs=[str(pipe)], timeout=1)
        os.set_blocking(server.fileno(), True)
        assert server.read() == "hanging\n"  # The pipe ends only once the server is dead.
    assert "no answer after 1 s" in result.to_json()


def test_a_key_that_the_tool_does_not_take_stops_the_run():
    with pytest.raises(OracleError, match="case 1: no side uses its key 'odrer'"):
        compare(f"mcp:{SERVER}#act", f"mcp:env A=1 {SERVER}#act", inputs=[{"order": "a"}, {"odrer": "a"}])

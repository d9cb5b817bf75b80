"""Each thing that a client can see of a tool's result, and each argument of a case, decides the verdict."""

import shlex
import sys

import pytest

from oracle import Side, compare
from tests.adapters.server import serving

pytestmark = pytest.mark.integration

SERVER = """
import sys
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.shared.exceptions import MCPError
from mcp.types import CallToolResult

server = MCPServer(sys.argv[1])

@server.tool()
def number() -> int:
    return 1

@server.tool()
def digit() -> str:
    return "1"

@server.tool()
def broken() -> str:
    raise KeyError

@server.tool()
async def give(context: Context, result: dict = {}, call: str = "", error: dict = {}) -> CallToolResult:
    if error:
        raise MCPError(**error)
    try:
        return await server.call_tool(call, {}, context) if call else CallToolResult.model_validate(result)
    except ToolError as cause:
        raise ToolError(f"it went wrong: {cause}")

server.run()
"""


def text(text="1", block=(), **more):
    return {"result": {"content": [{"type": "text", "text": text, **dict(block)}], **more}}


def image(data="AA==", kind="image/png"):
    return {"result": {"content": [{"type": "image", "data": data, "mimeType": kind}]}}


def error(code=7, message="a", data=None):
    return {"error": {"code": code, "message": message, "data": data}}


# What is planted: the subject's arguments, the reference's, and whether they agree.
TABLE = {
    "control": (text(), text(), True),
    "same type": ({"call": "number"}, text(structuredContent={"result": 1}), True),
    "same refusal": (text(isError=True), text(isError=True), True),
    "same protocol error": (error(), error(), True),
    "text": (text("1"), text("2"), False),
    "type": ({"call": "number"}, {"call": "digit"}, False),
    "lost structured content": (text(), {"call": "number"}, False),
    "structured content": (text(structuredContent={"a": 1}), text(structuredContent={"a": 2}), False),
    "audience": (text(block={"annotations": {"audience": ["user"]}}), text(), False),
    "metadata": (text(_meta={"page": 1}), text(_meta={"page": 2}), False),
    "image": (image("AA=="), image("AQ=="), False),
    "image's type": (image(kind="image/gif"), image(), False),
    "refusal": (text(isError=True), text(), False),
    "refusal's text": (text("a", isError=True), text("b", isError=True), False),
    "error's code": (error(code=1), error(code=2), False),
    "error's message": (error(message="a"), error(message="b"), False),
    "error's data": (error(data=1), error(data=2), False),
    "crash in a nested tool": ({"call": "broken"}, {"call": "broken"}, False),
}


@pytest.fixture
def tool(tmp_path):
    (tmp_path / "server.py").write_text(SERVER)
    return lambda name: f"mcp:{shlex.join([sys.executable, str(tmp_path / 'server.py'), name])}#give"


def test_each_planted_difference_is_found_and_nothing_else(tool):
    new = Side(tool("new"), map=lambda what: TABLE[what][0])
    old = Side(tool("old"), map=lambda what: TABLE[what][1])
    result = compare(new, old, inputs=list(TABLE))
    found = {list(TABLE)[int(case)] for finding in result.findings for case in finding.cases}
    assert found == {what for what, (_, _, agree) in TABLE.items() if not agree}


def test_a_tool_and_an_http_service_are_compared_on_their_text_alone(tool):
    with serving() as server:
        assert compare(Side(tool("new"), map=text), f"{server.url}/echo", inputs=["a", "b"])

"""An MCP server, on the official SDK, with a tool for each kind of answer."""

import os
import sys
import time

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent, ToolAnnotations

server = MCPServer("tests", version="1.2")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
async def act(order: str, context: Context) -> CallToolResult:
    text = TextContent(type="text", text='{"a": 1}')
    if order.startswith("ask to "):
        return await server.call_tool("act", {"order": order.removeprefix("ask to ")}, context)
    match order:
        case "read file" | "read page/1":
            await context.read_resource(order.replace("read ", "test://"))
        case "refuse":
            raise ToolError("not that")
        case "break":
            raise KeyError(order)
        case "die":
            print("last words", file=sys.stderr, flush=True)
            os._exit(1)
        case "restate" | "add":
            return CallToolResult(content=[text], structured_content={"a": 1 if order == "restate" else True})
        case "twice":
            return CallToolResult(content=[text, text])
        case "environment":
            order = os.environ["MCP_TEST_VALUE"]
    return CallToolResult(content=[TextContent(type="text", text=order)])


@server.tool()
async def hang(pipe: str) -> str:
    with open(pipe, "w") as file:
        print("hanging", file=file, flush=True)
        time.sleep(600)


@server.resource("test://file")
def file() -> str:
    raise KeyError("file")


@server.resource("test://page/{number}")
def page(number: str) -> str:
    raise KeyError(number)


server.run()

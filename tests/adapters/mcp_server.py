"""An MCP server, on the official SDK, with a tool for each kind of answer."""

import os
import sys
import time

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent, ToolAnnotations

server = MCPServer("tests", version="1.2")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def act(order: str) -> CallToolResult:
    text = TextContent(type="text", text='{"a": 1}')
    match order:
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


server.run()

"""One search, offered as a command line, an HTTP server and an MCP tool.

python words.py search [--limit N] PREFIX  |  python words.py http PORT  |  python words.py mcp
"""

import argparse
import json
import keyword
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


def search(prefix: str, max_results: int = 10) -> str:
    """Python's keywords that start with a prefix, as JSON."""
    return json.dumps([word for word in keyword.kwlist if word.startswith(prefix)][:max_results])


def tool_arguments(case):
    """The MCP side's `map`: the tool has its own names for the parts of a case."""
    return {"prefix": case["q"], "max_results": case["limit"]}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        query = dict(parse_qsl(urlsplit(self.path).query, keep_blank_values=True))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(search(query["q"], int(query["limit"])).encode())

    def log_message(self, *arguments):
        pass


def serve_http(port):
    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        print(server.server_port, flush=True)
        server.serve_forever()


def serve_mcp():
    from mcp.server.mcpserver import MCPServer
    from mcp.types import ToolAnnotations

    server = MCPServer("words", version="1.0")
    server.tool(annotations=ToolAnnotations(read_only_hint=True))(search)
    server.run()


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    modes = parser.add_subparsers(dest="mode", required=True)
    modes.add_parser("mcp")
    modes.add_parser("http").add_argument("port", type=int)
    command = modes.add_parser("search")
    command.add_argument("--limit", type=int, default=10)
    command.add_argument("prefix")
    options = parser.parse_args()
    if options.mode == "mcp":
        serve_mcp()
    elif options.mode == "http":
        serve_http(options.port)
    else:
        print(search(options.prefix, options.limit))

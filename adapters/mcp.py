"""`mcp:COMMAND#TOOL`: one tool of an MCP server that runs over stdio.

A tool's error, or invalid parameters, is a rejection. Any other protocol error is a failure, with its code and text. In
`response`, "structured" says in which form the structured content repeats the text, so that a tool `-> int` differs
from one `-> str`. "meta" is the result's `_meta`, "block" a text block's annotations, and "data" an error's data.
"""

from __future__ import annotations

import json
import os
import re
import sys
import tempfile
from contextlib import ExitStack, suppress
from functools import partial
from typing import TYPE_CHECKING, TextIO, cast

from oracle import Adapter, Crashed, Failed, OracleError, Parts, Rejected, Unsupported, context
from oracle.adapters._argv import canonical, launchable
from oracle.adapters._child import last_lines
from oracle.adapters._extras import require

if TYPE_CHECKING:
    from mcp.types import CallToolResult, Tool

# All that the Python SDK says of an uncaught exception is the tool or resource that raised it. Each tool that called
# that one puts its own name, or its own words, in front. A deliberate error has ": " and its text after the last name.
_UNCAUGHT = re.compile(r"Error (?:executing tool|reading resource|creating resource from template) (?:(?!: ).)+\Z")
# The protocol keeps these keys of `_meta` for itself. They hold such things as the server's name.
_RESERVED = re.compile(r"[^./]+\.(?:modelcontextprotocol|mcp)[./]")


class Mcp(Adapter):
    """Calls the tool with each case as its arguments. `start_timeout` is in seconds."""

    side_kind = "mcp"
    rejects = Rejected
    max_workers = 1  # A server may keep state, so it gets its calls in order.

    def __init__(self, target: str, *, start_timeout: float = 30) -> None:
        self.command, _, self.tool = target.rpartition("#") if "#" in target else (target, "", "")
        self.start_timeout = start_timeout
        self.name = f"mcp:{target}"

    @staticmethod
    def import_libraries(_: str) -> None:
        from mcp import Client  # noqa: F401

    def setup(self) -> None:
        require("mcp", "mcp")
        self._argv = launchable(self.command)
        self._start()
        tools = self._tools
        if self.tool not in tools:
            self.teardown()
            problem = f"has no tool {self.tool!r}" if self.tool else "names no tool after a '#'"
            raise OracleError(f"{self.name} {problem}", hint=f"choose from: {', '.join(sorted(tools)) or '(none)'}")
        hints = tools[self.tool].annotations
        self.repeatable = context.repeat_requests or bool(hints and hints.read_only_hint)
        schema = tools[self.tool].input_schema
        self._parameters = list(schema.get("properties", ()))
        self._required = schema.get("required") or self._parameters
        self._takes_any = "properties" not in schema or bool(schema.get("additionalProperties"))

    def _start(self) -> None:
        from anyio.from_thread import start_blocking_portal
        from mcp import Client, StdioServerParameters, stdio_client

        with ExitStack() as stack:
            log = stack.enter_context(tempfile.NamedTemporaryFile("w", prefix="oracle-", dir=context.scratch))
            self._log = stack.enter_context(open(log.name, errors="backslashreplace"))
            server = StdioServerParameters(
                command=self._argv[0],
                args=self._argv[1:],
                env=dict(os.environ),  # The SDK would pass on only a few variables.
                cwd=context.root,
                encoding_error_handler="strict",  # Replacing bad bytes would make different answers equal.
            )
            self._portal = stack.enter_context(start_blocking_portal())
            # The SDK may ask twice, in the new way and then the old, so each has half of the time.
            transport = stdio_client(server, cast(TextIO, log))
            client = Client(transport, read_timeout_seconds=self.start_timeout / 2, validate_tool_results=False)
            try:
                self._client = stack.enter_context(self._portal.wrap_async_context_manager(client))
                self._tools = self._portal.call(self._list_tools)
            except Exception as error:
                cause: BaseException = error
                while isinstance(cause, BaseExceptionGroup):
                    cause = cause.exceptions[0]
                problem = f"{self.name} did not start: {cause}{last_lines(self._log.read())}"
                raise OracleError(problem, hint="the command must run an MCP server on stdin and stdout") from None
            self._running: ExitStack | None = stack.pop_all()

    async def _list_tools(self) -> dict[str, Tool]:
        page = await self._client.list_tools()
        tools = {tool.name: tool for tool in page.tools}
        while page.next_cursor and self.tool not in tools:
            page = await self._client.list_tools(cursor=page.next_cursor)
            tools |= {tool.name: tool for tool in page.tools}
        return tools

    def teardown(self) -> None:
        running, self._running = self._running, None
        if running:
            running.close()

    def version(self) -> str | None:
        server = self._client.server_info
        return f"{server.name} {server.version}".strip() if server else None

    def identity(self) -> str:
        return f"mcp:{canonical(self._argv)}#{self.tool}"

    def case_check(self) -> tuple[object, ...]:
        return () if self._takes_any else ("arguments", self._parameters)

    def run(self, case: object, /) -> bytes | Parts:
        from mcp.shared.exceptions import MCPError
        from mcp.types import CONNECTION_CLOSED, INVALID_PARAMS, PARSE_ERROR
        from pydantic import ValidationError

        arguments = self._arguments(case)
        if not self._running:
            self._start()
        try:
            # The run's own time limit applies, not the one for starting.
            result = self._portal.call(partial(self._client.call_tool, self.tool, arguments, float("inf")))
        except ValidationError as error:
            raise Crashed(f"the server's answer is not a tool result: {error}") from None
        except MCPError as error:
            if error.code not in (CONNECTION_CLOSED, PARSE_ERROR):
                context.observe("response", {"data": error.data})
                output = Parts(body=error.message.encode())
                if error.code == INVALID_PARAMS:
                    raise Rejected(error.message, kind="invalid params", output=output) from None
                raise Failed(error.message, kind=f"MCP error {error.code}", output=output) from None
            self._relay_stderr()
            self.teardown()
            raise Crashed(f"the server gave no valid answer: {error.message}") from None
        finally:
            self._relay_stderr()
        return self._output(result)

    def _relay_stderr(self) -> None:
        if self._running and (text := self._log.read()):
            print(text, end="", file=sys.stderr, flush=True)

    def _arguments(self, case: object) -> dict[str, object]:
        if not isinstance(case, dict):
            if len(self._required) != 1:
                raise Unsupported(f"each case must be a dict of the tool's arguments: {', '.join(self._parameters)}")
            case = {self._required[0]: case}
        try:
            # The SDK would turn NaN into null, and stop for good at a lone surrogate.
            text = json.dumps(case, ensure_ascii=False, allow_nan=False, default=_as_text).encode()
            arguments: dict[str, object] = json.loads(text)
        except (TypeError, ValueError, RecursionError) as error:
            raise Unsupported(f"the case cannot be sent as JSON: {error}") from None
        return arguments

    def _output(self, result: CallToolResult) -> bytes | Parts:
        blocks = [block.model_dump(mode="json", by_alias=True, exclude_none=True) for block in result.content]
        text = blocks[0]["text"] if len(blocks) == 1 and blocks[0]["type"] == "text" else None
        output = Parts(content=blocks) if text is None else Parts(body=text.encode())
        structured = result.structured_content
        form = "none" if structured is None else _restatement(structured, text)
        if form is None:
            output["structured"] = structured
        # A copy of the text is told by its form alone, so that the rules for the text need not be given twice.
        response: dict[str, object] = {"structured": form or "more than the text"}
        if meta := {key: value for key, value in (result.meta or {}).items() if not _RESERVED.match(key)}:
            response["meta"] = meta
        if text is not None and (rest := blocks[0].keys() - {"type", "text"}):
            response["block"] = {key: blocks[0][key] for key in sorted(rest)}
        context.observe("response", response)
        if result.is_error:
            if text is not None and _UNCAUGHT.search(text):
                # Not `Failed`: two failures agree by their class, and any two of these would look alike.
                raise Crashed(f"the server met an uncaught exception: {text}")
            if text is not None:
                text = text.removeprefix(f"Error executing tool {self.tool}: ")  # Two tools may differ in name.
                output["body"] = text.encode()
            raise Rejected((text or "")[:500], kind="tool error", output=output)
        return output["body"] if output.keys() == {"body"} else output


def _as_text(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, os.PathLike):
        return str(os.path.abspath(value))
    raise TypeError(f"it holds a {type(value).__name__}")


def _restatement(structured: object, text: str | None) -> str | None:
    """How the structured content repeats the text, as the protocol advises that it should. None if it says more."""
    if text is None:
        return None
    forms: dict[str, object] = {"the text as a string, under 'result'": {"result": text}}
    with suppress(ValueError, RecursionError):
        value = json.loads(text)
        forms |= {"the text as JSON": value, "the text as JSON, under 'result'": {"result": value}}
    given = json.dumps(structured, sort_keys=True)
    return next((name for name, form in forms.items() if json.dumps(form, sort_keys=True) == given), None)

"""The server's half of ASGI 3, for HTTP and the lifespan."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from oracle import OracleError
from oracle.adapters.apps.gateway import Draft, Gateway, Request
from oracle.values.messages import message_of

Message = Mapping[str, Any]
_REHEARSALS = 10
"""Python rewrites a function's bytecode during its first calls, which in a fork copies the page."""


async def _blank(scope: Message, receive: Any, send: Any) -> None:
    if scope["type"] == "http":
        await send({"type": "http.response.start", "status": 204})
        await send({"type": "http.response.body"})


class AsgiGateway(Gateway):
    interface = "ASGI"
    parameters = ("scope", "receive", "send")

    def warm_up(self) -> None:
        inspect.getsourcelines(_blank)  # FastAPI asks this of each endpoint, and the first time is slow.
        rehearsal = AsgiGateway(_blank)
        for _ in range(_REHEARSALS):
            rehearsal.start(10)
            rehearsal.answer(Request("GET", b"/", [], b""))
            rehearsal.stop(10)
        asyncio.set_event_loop(None)

    def start(self, seconds: float) -> None:
        self._loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self._loop)
        self._state: dict[str, object] = {}
        self._events: asyncio.Queue[Message] = asyncio.Queue()
        self._has_lifespan = True
        scope = {"type": "lifespan", "asgi": {"version": "3.0", "spec_version": "2.0"}, "state": self._state}
        self._lifespan = self._loop.create_task(self._live(scope))
        self._announce("startup", seconds)

    def stop(self, seconds: float) -> None:
        try:
            if not self._lifespan.done():
                self._announce("shutdown", seconds)
        finally:
            if left := asyncio.all_tasks(self._loop):
                for task in left:
                    task.cancel()
                self._loop.run_until_complete(asyncio.wait(left, timeout=1))
            self._loop.close()

    async def _live(self, scope: Message) -> None:
        problem = None
        try:
            await self._app(scope, self._events.get, self._on_lifespan)
        except (Exception, SystemExit) as error:
            # Raising is how an app says that it has no lifespan, but not once it has taken the event.
            if self._has_lifespan and self._events.empty():
                problem = f"{type(error).__name__}: {message_of(error)}"
        self._settle(problem)

    async def _on_lifespan(self, message: Message) -> None:
        if not message["type"].startswith("lifespan."):
            self._has_lifespan = False
            raise RuntimeError(f"{message['type']} is no message of the lifespan")
        self._settle(message.get("message") or "it gave no reason" if message["type"].endswith(".failed") else None)

    def _settle(self, problem: str | None) -> None:
        if not self._outcome.done():
            self._outcome.set_result(problem)

    def _announce(self, event: str, seconds: float) -> None:
        self._outcome: asyncio.Future[str | None] = self._loop.create_future()
        self._events.put_nowait({"type": f"lifespan.{event}"})
        self._loop.run_until_complete(asyncio.wait([self._outcome], timeout=seconds))
        if not self._outcome.done():
            raise OracleError(
                f"the app's {event} did not end within {seconds:g} s", hint="see the option start_timeout"
            )
        if problem := self._outcome.result():
            raise OracleError(f"the app's {event} failed: " + "\n".join(problem.strip().splitlines()[-10:]))

    def call(self, request: Request, draft: Draft) -> None:
        path, _, query = request.target.partition(b"?")
        scope = {
            "type": "http",
            "asgi": {"version": "3.0", "spec_version": "2.3"},
            "http_version": "1.1",
            "method": request.method,
            "scheme": "http",
            "path": unquote(path.decode("ascii")),
            "raw_path": path,
            "query_string": query,
            "root_path": "",
            "headers": [(name.lower(), value) for name, value in request.headers],
            "client": ("127.0.0.1", 50000),
            "server": ("127.0.0.1", 80),
            "state": self._state.copy(),
        }
        unread = [{"type": "http.request", "body": request.body, "more_body": False}]
        answered = asyncio.Event()

        async def receive() -> Message:
            if unread:
                return unread.pop()
            await answered.wait()
            return {"type": "http.disconnect"}

        async def send(message: Message) -> None:
            expected = None if draft.complete else "http.response.body" if draft.sent else "http.response.start"
            if message["type"] != expected:
                raise RuntimeError(f"the ASGI message {message['type']} came out of turn")
            if not draft.sent:
                draft.headers = [(b"" + name, b"" + value) for name, value in message.get("headers", ())]
                draft.status, draft.sent = message["status"], True
                return
            draft.add(message.get("body", b""))
            if not message.get("more_body"):
                draft.complete = True
                answered.set()

        self._loop.run_until_complete(self._app(scope, receive, send))

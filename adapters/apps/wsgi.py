"""The server's half of WSGI, as PEP 3333 gives it."""

from __future__ import annotations

import io
import sys
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote_to_bytes

from oracle.adapters.apps.gateway import HOST, Draft, Gateway, Request


class WsgiGateway(Gateway):
    interface = "WSGI"
    parameters = ("environ", "start_response")

    def call(self, request: Request, draft: Draft) -> None:
        def write(chunk: bytes) -> None:
            if draft.status is None:
                raise RuntimeError("the app did not call start_response")
            draft.add(chunk)
            draft.sent = True

        def start_response(status: str, headers: list[tuple[str, str]], exc_info: Any = None) -> Callable[..., None]:
            if exc_info and draft.sent:
                raise exc_info[1]
            if draft.status is not None and not exc_info:
                raise RuntimeError("the app called start_response twice")
            draft.headers = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers]
            draft.status = int(status.partition(" ")[0])
            return write

        chunks = self._app(_environ(request), start_response)
        try:
            for chunk in chunks:
                if chunk != b"":
                    write(chunk)
            write(b"")
            draft.complete = True
        finally:
            if hasattr(chunks, "close"):
                chunks.close()


def _environ(request: Request) -> dict[str, Any]:
    path, _, query = request.target.partition(b"?")
    environ: dict[str, Any] = {
        "REQUEST_METHOD": request.method,
        "SCRIPT_NAME": "",
        "PATH_INFO": unquote_to_bytes(path).decode("latin-1"),
        "QUERY_STRING": query.decode("latin-1"),
        "RAW_URI": request.target.decode("latin-1"),
        "REQUEST_URI": request.target.decode("latin-1"),
        "SERVER_NAME": HOST,
        "SERVER_PORT": "80",
        "SERVER_PROTOCOL": "HTTP/1.1",
        "REMOTE_ADDR": "127.0.0.1",
        "wsgi.version": (1, 0),
        "wsgi.url_scheme": "http",
        "wsgi.input": io.BytesIO(request.body),
        "wsgi.input_terminated": True,
        "wsgi.errors": sys.stderr,
        "wsgi.multithread": False,
        "wsgi.multiprocess": False,
        "wsgi.run_once": False,
    }
    for name, value in request.headers:
        key, text = name.decode("latin-1").upper().replace("-", "_"), value.decode("latin-1")
        key = key if key in ("CONTENT_TYPE", "CONTENT_LENGTH") else f"HTTP_{key}"
        environ[key] = f"{environ[key]}{'; ' if key == 'HTTP_COOKIE' else ','}{text}" if key in environ else text
    return environ

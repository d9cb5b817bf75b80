"""What a server does between a client and an app, whichever interface the app has."""

from __future__ import annotations

import inspect
import sys
import traceback
from typing import Any, NamedTuple

from oracle import Crashed, OracleError, context
from oracle.adapters._child import too_much_output
from oracle.adapters._request import is_header

HOST = "localhost"
Headers = list[tuple[bytes, bytes]]

# These frameworks turn an exception into a 500 and do not raise it again, but they send a signal first.
_SIGNALS = ("flask.signals", "django.core.signals")


class Request(NamedTuple):
    method: str
    target: bytes
    headers: Headers
    body: bytes


class Reply(NamedTuple):
    status: int
    headers: Headers
    body: bytes
    exception: str | None
    """The class of an exception that the app's code did not handle."""


class Draft:
    """A response while the app is giving it."""

    def __init__(self) -> None:
        self.status: int | None = None
        self.headers: Headers = []
        self.body = bytearray()
        self.sent = False
        """The status has gone to the client, so an error can no longer become a 500."""
        self.complete = False
        self.error: BaseException | None = None

    def add(self, chunk: bytes) -> None:
        self.body += chunk
        if len(self.body) > context.max_output:
            raise too_much_output()


class Gateway:
    """Calls an app as a server would. A subclass speaks one interface."""

    interface: str
    parameters: tuple[str, ...]

    def __init__(self, app: Any) -> None:
        self._app = app
        self._draft = Draft()
        try:
            inspect.signature(app, follow_wrapped=False).bind(*self.parameters)
        except TypeError:
            raise OracleError(
                f"it cannot be called with ({', '.join(self.parameters)}), as {self.interface} apps are",
                hint="write asgi: for FastAPI or Starlette, wsgi: for Flask, and create_app() for a factory",
            ) from None
        except ValueError:
            pass  # it shows no signature
        for name in _SIGNALS:
            if signal := getattr(sys.modules.get(name), "got_request_exception", None):
                signal.connect(self._on_exception)

    def warm_up(self) -> None:
        """Do once what every fork would do on first use, without running any of the app."""

    def start(self, seconds: float) -> None:
        """Bring the app up, within so many seconds."""

    def stop(self, seconds: float) -> None:
        """Let the app shut down."""

    def call(self, request: Request, draft: Draft) -> None:
        raise NotImplementedError

    def answer(self, request: Request) -> Reply:
        """What a client would get. Raises `Crashed` where that is no whole response."""
        draft = self._draft = Draft()
        try:
            self.call(request, draft)
        except BaseException as error:
            draft.error = error
            traceback.print_exc()
        if len(draft.body) > context.max_output:
            raise too_much_output()
        exception = None if draft.error is None else type(draft.error).__name__
        if isinstance(draft.error, MemoryError):
            raise Crashed("the app ran out of memory")
        if isinstance(draft.error, ModuleNotFoundError | ConnectionRefusedError):
            # Two apps that lack a package or their database would give the same 500, and have shown nothing.
            raise Crashed(f"the app could not run: {exception}: {draft.error}")
        if not draft.sent:
            return Reply(500, [(b"content-type", b"text/plain; charset=utf-8")], b"Internal Server Error", exception)
        if not draft.complete:
            raise Crashed(f"the app {f'raised {exception}' if exception else 'returned'} in the middle of its response")
        if not isinstance(draft.status, int) or not 200 <= draft.status < 600:
            raise Crashed(f"the app gave the status {draft.status!r}, which cannot end a request")
        bodiless = request.method == "HEAD" or draft.status in (204, 304)
        headers = [(name, value.strip(b" \t")) for name, value in draft.headers]
        _check_headers(headers, None if bodiless else len(draft.body))
        return Reply(int(draft.status), headers, b"" if bodiless else bytes(draft.body), exception)

    def _on_exception(self, sender: object, **_: object) -> None:
        self._draft.error = sys.exc_info()[1]


def _check_headers(headers: Headers, length: int | None) -> None:
    for name, value in headers:
        if not is_header(name.decode("latin-1"), value.decode("latin-1")):
            raise Crashed(f"the app's header {name!r} holds a character that HTTP does not allow")
        if length is not None and name.lower() == b"content-length" and not (value.isdigit() and int(value) == length):
            raise Crashed(f"the app's Content-Length is {value.decode('latin-1')}, and its body has {length} bytes")

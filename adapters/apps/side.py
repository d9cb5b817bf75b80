"""`asgi:MODULE:APP` and `wsgi:MODULE:APP`: an HTTP side whose app is called without a server."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Any

from oracle import OracleError
from oracle.adapters._extras import import_httpx
from oracle.adapters.apps.managed import Managed
from oracle.worker.identity import identity_of
from oracle.worker.loading import resolve, resolve_module
from oracle.worker.targets import split_app

if TYPE_CHECKING:
    import httpx

    from oracle.adapters.apps.hosting import Host

_imported: dict[str, Host] = {}
"""By the name of an app that no side has taken yet, what has watched its import."""


class App(Managed):
    """An HTTP side that calls a Python app. `app` is `module:name` or `module:factory()`, and may end in a path.

    With `fork=False` the app runs in the worker itself, and so is never made clean. Other options are `Http`'s.
    """

    gateway: str
    """The class that speaks the app's interface. It is imported only by a side that needs it."""

    def __init__(self, app: str, *, fork: bool = True, **options: Any) -> None:
        if not (parts := split_app(app)):
            raise OracleError(f"{app!r} names no app", hint="write module:app, file.py:app or module:create_app()")
        self._code, self._is_factory, path = parts
        self._fork = fork
        super().__init__(f"http://localhost{path}", **{**options, "concurrency": 1})
        self.name = f"{self.side_kind}:{app}"

    @staticmethod
    def import_app(code: str) -> None:
        """Called where a Python side would be imported, so that later workers are forks of this one."""
        if code not in _imported:
            import_httpx()
            from oracle.adapters.apps.hosting import Host

            with (host := Host()).listening():
                resolve(code)
            _imported[code] = host

    def open(self, url: httpx.URL) -> Host:
        self.import_app(self._code)
        host = _imported.pop(self._code)
        with host.listening():
            app = resolve(self._code)
            self.home = resolve_module(self._code)
            self._app_identity = identity_of(app) if self._is_factory else _names_of(app)
            gateway = resolve(self.gateway)(app() if self._is_factory else app)
        host.adopt(gateway, self.start_timeout, fork=self._fork)
        return host

    def identity(self) -> str:
        return f"{self.side_kind}:{self._app_identity}:{super().identity()}"


class Asgi(App):
    side_kind = "asgi"
    gateway = "oracle.adapters.apps.asgi:AsgiGateway"


class Wsgi(App):
    side_kind = "wsgi"
    gateway = "oracle.adapters.apps.wsgi:WsgiGateway"


def _names_of(app: object) -> str:
    """The first module to hold the app, so that a module which only imports it is no other side."""
    for module in list(sys.modules.values()):  # a module moves to the end when its import is done
        members = getattr(module, "__dict__", {})
        names = [name for name, member in list(members.items()) if member is app]
        if names and members.get("__file__"):
            return f"{os.path.realpath(members['__file__'])}:{names[0]}"
    return identity_of(app)

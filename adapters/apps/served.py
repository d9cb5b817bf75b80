"""`serve:COMMAND`, which a side's `serve` setting stands for: an HTTP side that starts its own server."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from oracle import OracleError, context
from oracle.adapters._argv import canonical, launchable
from oracle.adapters.apps.managed import Managed

if TYPE_CHECKING:
    import httpx

    from oracle.adapters.apps.server import Server

_LOCAL = re.compile(r"(http://(?:[^/?#]*@)?(?:localhost|127\.0\.0\.1|\[::1\])):\{port\}([/?].*)?", re.DOTALL)


class Served(Managed):
    """Runs `command` with a free port in place of `{port}`, and sends the cases to `url`."""

    side_kind = "serve"

    def __init__(self, command: str, *, url: str = "http://localhost:{port}", **options: Any) -> None:
        self.command = command.strip()
        if "{port}" not in command:
            hint = "a fixed port may be another server's; where yours reads a variable, write: env PORT={port} COMMAND"
            raise OracleError("its serve command has no {port}", hint=hint)
        if not (local := _LOCAL.fullmatch(url)):
            raise OracleError("its URL does not lead to its own server", hint="write http://localhost:{port}/PATH")
        # Requests name no port, so that a link which the server makes from `Host` is the same on both sides.
        super().__init__(local[1] + (local[2] or ""), **options)
        self.name = f"serve:{self.command}"

    def open(self, url: httpx.URL) -> Server:
        from oracle.adapters.apps.server import Server

        self._argv = launchable(self.command)
        return Server(self._argv, url.host, self.start_timeout)

    def start_afresh(self) -> bool:
        """A server is too slow to restart for each of a thousand sequences. It is for each rerun of one."""
        return (context.repeating or self.reset is not None) and super().start_afresh()

    def identity(self) -> str:
        return f"serve:{canonical(self._argv)}:{super().identity()}"

"""An HTTP side whose app oracle starts and stops, and so can bring back to its first state."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from oracle import OracleError, context
from oracle.adapters.http import Http

if TYPE_CHECKING:
    import httpx

    from oracle.adapters.apps.transport import Restartable


class Managed(Http):
    """`start_timeout` is how many seconds the app may take to start. A `reset` takes the place of a restart."""

    outlives_worker = False

    def __init__(self, url: str, *, start_timeout: float = 60, **options: Any) -> None:
        super().__init__(url, **options)
        self.start_timeout = start_timeout

    def open(self, url: httpx.URL) -> Restartable:
        """The transport to the app, which has not been started."""
        raise NotImplementedError

    def connect(self, url: httpx.URL) -> tuple[httpx.BaseTransport, bool]:
        if type(self.start_timeout) not in (int, float) or not self.start_timeout > 0:
            raise OracleError(f"start_timeout={self.start_timeout!r} is not a number of seconds")
        self._app = self.open(url)
        self._app.on_lasting_state = self._on_lasting_state
        self._app.ensure_running()
        return self._app, False

    def reproduction(self, case: object, /) -> None:
        """None, since no server is left for curl to call."""

    def start_afresh(self) -> bool:
        return self._app.make_clean() if self.reset is None else super().start_afresh()

    def _guard(self, method: str) -> None:
        """A request does no harm where a restart undoes it."""
        if self.reset is not None or self._app.why_not_clean():
            super()._guard(method)

    def _on_lasting_state(self, why: str) -> None:
        if self.reset is None:
            self.notes = [*self.notes, f"a restart does not bring {self.name} back to its first state, since {why}"]
            self.repeatable = context.repeat_requests

"""`http://...` and `https://...`: a request for each case."""

from __future__ import annotations

import base64
import hashlib
import socket
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from oracle import Adapter, Crashed, Failed, OracleError, Parts, Rejected, Unsupported, context
from oracle.adapters._child import too_much_output
from oracle.adapters._extras import require
from oracle.adapters._secrets import Secrets, hide_in_url

if TYPE_CHECKING:
    import httpx

_SAFE_METHODS = ("GET", "HEAD", "OPTIONS", "TRACE", "QUERY")
_MAX_REDIRECTS = 10


class Http(Adapter):
    """Sends each case as a request, and compares the status and the body. docs/services.md lists the options."""

    rejects = Rejected
    max_workers = 1  # A server has one state, so requests that change it must arrive in order.
    in_turn = True

    def __init__(
        self,
        url: str,
        *,
        method: str | None = None,
        headers: Mapping[str, str] | None = None,
        compare_headers: Sequence[str] = (),
        follow_redirects: bool = False,
        retries: int = 0,
        concurrency: int = 4,
    ) -> None:
        self.url = url
        self.method = method
        self.headers = headers or {}
        self.compare_headers = [compare_headers] if isinstance(compare_headers, str) else compare_headers
        self.follow_redirects = follow_redirects
        self.retries = retries
        self.concurrency = concurrency
        self.name = hide_in_url(url)
        compared = f" other than {', '.join(self.compare_headers)}" if compare_headers else ""
        self.notes = [f"response headers{compared} are not compared"]

    def setup(self) -> None:
        require("httpx", "http")
        import httpx

        from oracle.adapters._request import Requests

        for option, least in (("retries", 0), ("concurrency", 1)):
            if type(value := getattr(self, option)) is not int or value < least:
                raise OracleError(f"{self.name}: {option}={value!r} is not a whole number of at least {least}")
        self._secrets = Secrets()
        text = self._secrets.url(self.url)
        try:
            url = httpx.URL(text)
        except (httpx.InvalidURL, UnicodeError):
            url = httpx.URL()
        if url.scheme not in ("http", "https") or not url.host or set("{%") & set(url.host) or (url.port or 0) > 65535:
            hint = "write http://HOST:PORT/PATH; {key} may stand only in the path and the query"
            raise OracleError(f"{self.name} is not a valid URL", hint=hint)
        headers, proxy = self._common_headers(url), _proxy_for(url)
        self._requests = Requests(text, self.method, headers, proxied=bool(proxy))
        sent = url.scheme, url.netloc, url.raw_path, self.method, headers.raw, self.follow_redirects
        self._digest = hashlib.sha256(repr(sent).encode()).hexdigest()
        if not proxy:
            self._check_listening(url)
        # A bare transport, since httpx.Client would carry cookies from one case into the next. Certificates take
        # long to load, and plain HTTP never uses them.
        self._transport = httpx.HTTPTransport(proxy=proxy, verify=url.scheme == "https" or bool(proxy))
        self._pool = ThreadPoolExecutor(self.concurrency)
        self._dropped = ""

    def _common_headers(self, url: httpx.URL) -> httpx.Headers:
        import httpx

        from oracle.adapters._request import is_header

        headers = httpx.Headers({"accept": "*/*", "user-agent": "oracle"}, encoding="utf-8")
        if url.userinfo:
            headers["authorization"] = "Basic " + base64.b64encode(f"{url.username}:{url.password}".encode()).decode()
        if not isinstance(self.headers, Mapping):
            raise OracleError(f"{self.name}: headers is not a table", hint='write headers = {Name = "value"}')
        for name, template in self.headers.items():
            if not is_header(name, value := self._secrets.header(str(name), str(template))):
                raise OracleError(f"{self.name}: the header {name!r} holds a character that HTTP does not allow")
            headers[name] = value
        return headers

    def _check_listening(self, url: httpx.URL) -> None:
        """Connect without sending a request, which might change something."""
        from oracle.adapters._request import CONNECT_SECONDS

        address = url.host, url.port or (443 if url.scheme == "https" else 80)
        for attempt in range(self.retries, -1, -1):
            try:
                socket.create_connection(address, CONNECT_SECONDS).close()
                return
            except OSError as error:
                if not attempt:
                    hint = "start the server, or check the host and the port"
                    raise OracleError(f"cannot connect to {self.name}: {error}", hint=hint) from None
                time.sleep(0.5)

    def teardown(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        self._transport.close()

    def identity(self) -> str:
        return f"http:{self._digest}"

    def run(self, case: Any, /) -> bytes | Parts:
        return self._exchange(self._prepare(case))

    def run_batch(self, inputs: Sequence[Any], /) -> Iterator[Any]:
        """Overlap the requests that only read. One that may write waits for those before it, and runs alone."""
        flying: deque[Future[Any]] = deque()
        for case in inputs:
            try:
                request: httpx.Request | Unsupported = self._prepare(case)
            except Unsupported as refusal:
                request = refusal
            alone = isinstance(request, Unsupported) or not _harmless(request) or self.concurrency == 1
            while len(flying) > (0 if alone else 2 * self.concurrency):
                yield flying.popleft().result()
            if isinstance(request, Unsupported):
                yield request
            elif alone:
                yield self._outcome(request)
            else:
                flying.append(self._pool.submit(self._outcome, request))
        while flying:
            yield flying.popleft().result()

    def _prepare(self, case: Any) -> httpx.Request:
        request = self._requests.build(case)
        if not _harmless(request):
            if context.repeating:  # Shrinking can turn a GET's record into a body to POST.
                raise Unsupported(f"a {request.method} request is not repeated without --repeat-requests")
            self.repeatable = False
        return request

    def _outcome(self, request: httpx.Request) -> Any:
        try:
            return self._exchange(request)
        except (Rejected, Failed, Crashed, Unsupported) as error:
            return error

    def _exchange(self, request: httpx.Request) -> bytes | Parts:
        response, body = self._fetch(request)
        for _ in range(_MAX_REDIRECTS if self.follow_redirects else 0):
            if not (following := self._requests.following(request, response)):
                break
            response, body = self._fetch(request := following)

        status, body = response.status_code, self._secrets.mask(body)
        summary = " ".join(body[:300].decode(errors="replace").split())
        if status >= 500:
            raise Failed(summary, kind=f"HTTP {status}")
        if status == 200 and not self.compare_headers:
            return body
        output = Parts(status=status, body=body)
        # Where a redirect leads is its whole answer.
        if names := [*self.compare_headers, *(["location"] if 300 <= status < 400 else [])]:
            output["headers"] = {name.lower(): self._header(response, name.lower()) for name in names}
        if status >= 400:
            raise Rejected(summary, kind=f"HTTP {status}", output=output)
        return output

    def _header(self, response: httpx.Response, name: str) -> str | None:
        value: str | None = response.headers.get(name)
        own = str(self._requests.origin)
        if value and name == "location" and value.startswith(f"{own}/"):
            value = value.removeprefix(own)
        return value and self._secrets.mask_text(value)

    def _fetch(self, request: httpx.Request) -> tuple[httpx.Response, bytes]:
        import httpx

        from oracle.adapters._request import target_of

        for attempt in range(self.retries, -1, -1):
            try:
                return self._read(request)
            except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
                problem = self._secrets.mask_text(f"cannot connect to {self.name}: {error}{self._dropped}")
                time.sleep(0.5 if attempt else 0)
            except httpx.LocalProtocolError as error:
                raise Unsupported(self._secrets.mask_text(f"the case makes no valid request: {error}")) from None
            except httpx.RequestError as error:
                self._dropped = f"; before that it gave no answer to {request.method} {target_of(request).decode()}"
                # Two servers that both hang up have shown nothing, so this must not be a failure, which can agree.
                raise Crashed(self._secrets.mask_text(f"the server gave no valid response: {error}")) from None
        if "CERTIFICATE_VERIFY_FAILED" in problem:
            hint = "use the host name that the certificate has; to trust your own authority, set SSL_CERT_FILE"
            raise OracleError(problem, hint=hint)
        raise OracleError(problem, hint="check that the server is still running")

    def _read(self, request: httpx.Request) -> tuple[httpx.Response, bytes]:
        response = self._transport.handle_request(request)
        body = bytearray()
        try:
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > context.max_output:
                    raise too_much_output()
        finally:
            response.close()
        return response, bytes(body)


def _proxy_for(url: httpx.URL) -> str | None:
    from urllib.request import getproxies, proxy_bypass

    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(url.netloc.decode()):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _harmless(request: httpx.Request) -> bool:
    return context.repeat_requests or request.method in _SAFE_METHODS

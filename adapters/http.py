"""`http://...` and `https://...`: a request for each case."""

from __future__ import annotations

import hashlib
import os
import socket
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from copy import deepcopy
from functools import cached_property, partial
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple, TypeGuard

from oracle import Adapter, Crashed, Failed, OracleError, Parts, Rejected, Unsupported, context
from oracle.adapters._extras import import_httpx, require
from oracle.support.secrets import Secrets, hide_in_url
from oracle.worker.outputs import described
from oracle.worker.sequences.responses import Responses
from oracle.worker.sequences.steps import SAFE_METHODS, is_sequence, mistake_in

if TYPE_CHECKING:
    import httpx

    from oracle.adapters._made_ids import EarlierIds
    from oracle.adapters._response import Exchange
    from oracle.worker.sequences.steps import Step

_MAX_REDIRECTS = 10


class _Answer(NamedTuple):
    output: bytes | Parts | Exception
    response: dict[str, object] | None = None
    """What the headers tell a client to do."""


class Http(Adapter):
    """Sends each case as a request, and compares the response. See docs/reference/services.md."""

    side_kind = "http"
    rejects = Rejected
    max_workers = 1  # A server has one state, so requests that change it must arrive in order.
    in_turn = True
    outlives_worker = True
    """The server's state lasts from one run to the next, and so do the ids that it made."""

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
        reset: object = None,
    ) -> None:
        self.url = url
        self.method = method
        self.headers = headers or {}
        self.compare_headers = [compare_headers] if isinstance(compare_headers, str) else compare_headers
        self.follow_redirects = follow_redirects
        self.retries = retries
        self.concurrency = concurrency
        self.reset = reset
        self.name = hide_in_url(url)

    @classmethod
    def import_libraries(cls, _: str) -> None:
        import_httpx()
        import_module("oracle.adapters._request")
        import_module("oracle.adapters._response")
        if cls.connect is Http.connect:
            import_module("httpcore")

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
        headers = self._common_headers(url)
        self._transport, proxied = self.connect(url)
        self._requests = Requests(text, self.method, headers, proxied=proxied)
        sent = url.scheme, url.netloc, url.raw_path, self.method, headers.raw, self.follow_redirects
        self._digest = hashlib.sha256(repr(sent).encode()).hexdigest()
        self._pool = ThreadPoolExecutor(self.concurrency)
        self._dropped = ""

    def connect(self, url: httpx.URL) -> tuple[httpx.BaseTransport, bool]:
        """Open the transport that carries the requests, and say whether it goes through a proxy.

        A subclass may supply its own. It reads a request's path and query with `target_of`, since `request.url` holds
        only the origin, and answers with a response whose `stream` has not been read.
        """
        import httpx

        try:
            proxy = _proxy_for(url)
            # A bare transport, since httpx.Client would keep cookies. Certificates take long to load, and plain HTTP
            # never uses them.
            transport = httpx.HTTPTransport(proxy=proxy, verify=url.scheme == "https" or bool(proxy))
        except ImportError:
            hint = f"pip install 'httpx[socks]', or add {url.host} to no_proxy"
            raise OracleError(f"{self.name} is behind a SOCKS proxy, which httpx cannot use yet", hint=hint) from None
        except (ValueError, httpx.InvalidURL):  # Their text may quote the proxy's password.
            hint = "check http_proxy, https_proxy, all_proxy and no_proxy"
            raise OracleError(f"{self.name}: httpx cannot use the proxy settings", hint=hint) from None
        except OSError as error:
            hint = "check SSL_CERT_FILE and SSL_CERT_DIR"
            raise OracleError(f"{self.name}: the trusted certificates cannot be read: {error}", hint=hint) from None
        if not proxy:
            self._check_listening(url)
        return transport, bool(proxy)

    def _common_headers(self, url: httpx.URL) -> httpx.Headers:
        import httpx

        from oracle.adapters._curl import basic_authorization
        from oracle.adapters._request import DEFAULT_HEADERS, is_header

        headers = httpx.Headers(DEFAULT_HEADERS, encoding="utf-8")
        self._login = f"{url.username}:{url.password}" if url.userinfo else ""
        if self._login:
            headers["authorization"] = basic_authorization(self._login)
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

    def case_check(self) -> tuple[object, ...]:
        keys = self._requests.placeholders
        return ("placeholders", keys, ["body"]) if keys else ("request",)

    def run(self, case: object, /) -> bytes | Parts | Responses:
        if self._is_sequence(case):
            return self._play(case)
        output = _observed(self._answer(self._prepare(case)))
        if isinstance(output, Exception):
            raise output
        return output

    def reproduction(self, case: object, /) -> str | None:
        from oracle.adapters._curl import curl
        from oracle.adapters._curl_sequence import curl_sequence
        from oracle.support.case_credentials import in_case
        from oracle.support.credentials import in_settings

        one = partial(curl, follow_redirects=self.follow_redirects, login=self._login)
        if self._is_sequence(case):
            line = curl_sequence(case, self._requests, one, reset=self.reset)
        else:
            line = one(self._requests.build(case))
        # The line is for passing on, so the case's own credentials are left out too.
        steps = case if self._is_sequence(case) else [case]
        records = [each for each in steps if isinstance(each, dict)]
        secrets = deepcopy(self._secrets)
        secrets.add(*in_settings([[record.get("headers"), record.get("query")] for record in records], {}))
        # The passwords in a recorded or generated step are made up, and the line is of no use without them.
        made_up = [record for record in records if record.keys() & {"recorded", "operation"}]
        secrets.add(*in_case([step for step in steps if step not in made_up]))
        return secrets.as_variables(line, os.environ)

    def run_batch(self, inputs: Sequence[object], /) -> Iterator[object]:
        """Overlap the requests that only read. One that may write waits for those before it, and runs alone."""
        flying: deque[Future[_Answer]] = deque()
        for position, case in enumerate(inputs):
            if self._is_sequence(case):
                while flying:
                    yield _observed(flying.popleft().result())
                context.position = position or context.position
                try:
                    yield self._play(case)
                except (Crashed, Unsupported) as error:
                    yield error
                continue
            try:
                request: httpx.Request | Unsupported = self._prepare(case)
            except Unsupported as refusal:
                request = refusal
            alone = isinstance(request, Unsupported) or not _harmless(request.method) or self.concurrency == 1
            while len(flying) > (0 if alone else 2 * self.concurrency):
                yield _observed(flying.popleft().result())
            if isinstance(request, Unsupported):
                yield request
            elif alone:
                yield _observed(self._answer(request))
            else:
                flying.append(self._pool.submit(self._answer, request))
        while flying:
            yield _observed(flying.popleft().result())

    def start_afresh(self) -> bool:
        """Bring the server back to its first state before a sequence. False where there is no way to."""
        if self.reset is None:
            return False
        try:
            output = self._answer(self._requests.build(self.reset)).output
        except Unsupported as error:
            output = error
        if isinstance(output, Exception):
            raise OracleError(f"its reset was refused: {described(output)}", hint="check the option reset")
        return True

    def _is_sequence(self, case: object) -> TypeGuard[Sequence[Step]]:
        return not self._requests.placeholders and is_sequence(case)

    def _play(self, steps: Sequence[Step]) -> Responses:
        from oracle.adapters._sequence import Player

        if mistake := mistake_in(steps):
            raise Unsupported(mistake)
        methods = [self._requests.method_for(step).upper() for step in steps]
        if self.start_afresh():
            self._earlier_ids.forget()
        else:
            for method in methods:
                self._guard(method)
        return Player(steps, self._requests, self._exchange, self._earlier_ids).play()

    @cached_property
    def _earlier_ids(self) -> EarlierIds:
        from oracle.adapters._made_ids import EarlierIds

        return EarlierIds(str(self._requests.origin) if self.outlives_worker else None)

    def _prepare(self, case: object) -> httpx.Request:
        request = self._requests.build(case)
        self._guard(request.method)
        return request

    def _guard(self, method: str) -> None:
        """Let a request that may change state be sent only once."""
        if not _harmless(method):
            if context.repeating:  # Shrinking can turn a GET's record into a body to POST.
                raise Unsupported(f"a {method} request is not repeated without --repeat-requests")
            self.repeatable = False

    def _answer(self, request: httpx.Request) -> _Answer:
        try:
            exchange = self._exchange(request)
        except (Crashed, Unsupported) as error:
            return _Answer(error)
        return _Answer(_output(exchange), exchange.acted_on)

    def _exchange(self, request: httpx.Request) -> Exchange:
        from oracle.adapters._response import Exchange, acted_on

        response, body = self._fetch(request)
        responses = [response]
        for _ in range(_MAX_REDIRECTS if self.follow_redirects else 0):
            if not (following := self._requests.following(request, response)):
                break
            response, body = self._fetch(request := following)
            responses.append(response)
        # Where a redirect leads is its whole answer.
        names = [*map(str.lower, self.compare_headers), *(["location"] if 300 <= response.status_code < 400 else [])]
        parts = acted_on(responses, body, head=request.method == "HEAD", shown=self._shown, skipped=names)
        compared = {name: self._header(response, name) for name in names}
        return Exchange(response, self._secrets.mask(body), parts, compared)

    def _shown(self, header: str) -> str:
        return self._secrets.mask_text(self._requests.own_address.sub("", header))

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
        from oracle.adapters._response import read_body

        with closing(self._transport.handle_request(request)) as response:
            return response, read_body(response)


def _output(exchange: Exchange) -> bytes | Parts | Exception:
    status, body = exchange.response.status_code, exchange.body
    if status == 200 and not exchange.compared_headers:
        return body
    output = Parts(status=status, body=body)
    if exchange.compared_headers:
        output["headers"] = exchange.compared_headers
    if status < 400:
        return output
    summary = " ".join(body[:300].decode(errors="replace").split())
    return (Rejected if status < 500 else Failed)(summary, kind=f"HTTP {status}", output=output)


def _observed(answer: _Answer) -> bytes | Parts | Exception:
    """Report the headers. Call this when the answer's case has its turn, and never from the pool's threads."""
    if answer.response is not None:
        context.observe("response", answer.response)
    return answer.output


def _proxy_for(url: httpx.URL) -> str | None:
    """The proxy that an httpx.Client would choose. httpx has no public way to ask."""
    from httpx._utils import URLPattern, get_environment_proxies

    proxies = {URLPattern(pattern): proxy for pattern, proxy in get_environment_proxies().items()}
    return next((proxies[pattern] for pattern in sorted(proxies) if pattern.matches(url)), None)


def _harmless(method: str) -> bool:
    return context.repeat_requests or method in SAFE_METHODS

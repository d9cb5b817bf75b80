"""From a case to the HTTP request that it stands for.

A dict whose keys all name parts of a request is that request, and its path and query are added to the URL's. One that
has some other key too is unsupported, and must be written {"body": {...}} to be sent as JSON. A body goes as it is if
it is bytes, as UTF-8 if it is text, and otherwise as JSON. A placeholder in the URL is percent-encoded.
"""

import re
from collections.abc import Mapping
from typing import TypeGuard
from urllib.parse import quote, urlencode

import httpx

from oracle import Unsupported
from oracle.adapters._payload import FIELD, as_bytes, field
from oracle.support.secrets import VARIABLE
from oracle.worker.sequences.steps import REQUEST_KEYS

CONNECT_SECONDS = 5
DEFAULT_HEADERS = {"accept": "*/*", "user-agent": "oracle"}
_RECORD_KEYS = set(REQUEST_KEYS)
_METHOD = re.compile(r"[A-Za-z][A-Za-z-]*")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_HEADER_VALUE = re.compile(r"[^\x00-\x08\x0a-\x1f\x7f]*")
_PATH_CHARACTERS = "/%:@!$&'()*+,;=[]"


def is_header(name: object, value: str) -> bool:
    return bool(isinstance(name, str) and _HEADER_NAME.fullmatch(name) and _HEADER_VALUE.fullmatch(value))


class Requests:
    """Builds the requests of one side. No case can change the host that they go to."""

    def __init__(self, url: str, method: str | None, headers: httpx.Headers, *, proxied: bool) -> None:
        parts = re.fullmatch(r"([^/]*//[^/?#]*)([^#]*).*", url, re.DOTALL)
        assert parts
        self.origin = httpx.URL(parts[1]).copy_with(username=None, password=None)
        self.own_address = re.compile(re.escape(str(self.origin)) + r"(?![\w.:@-])")
        self._target = parts[2]
        self.base_path = self._target.partition("?")[0].rstrip("/")
        self.placeholders: list[str] = re.findall(FIELD, self._target)
        self._method = method
        self._headers = headers
        self._proxied = proxied

    def build(self, case: object) -> httpx.Request:
        try:
            if self.placeholders:
                if not isinstance(case, dict):
                    raise Unsupported("the URL has {key} placeholders, so each case must be a dict")
                target = re.sub(FIELD, lambda found: quote(as_bytes(field(case, found[1])), safe=""), self._target)
                return self._request(target, {"body": case["body"]} if "body" in case else {})
            return self._request(self._target, case if _is_record(case) else {"body": case})
        except (httpx.InvalidURL, UnicodeError) as error:
            raise Unsupported(f"the case makes no valid request: {error}") from None

    def method_for(self, record: Mapping[str, object]) -> str:
        """The method that a record is sent with."""
        return _text(record, "method", self._method or ("POST" if "body" in record else "GET"))

    def sets(self, header: str) -> bool:
        """Whether the user gave the side this header."""
        return header in self._headers and self._headers[header] != DEFAULT_HEADERS.get(header.lower())

    def path_for(self, url: str) -> str | None:
        """The `path` of a record that asks for a URL, or None where that does not lie below the side's own."""
        rest = url.partition("#")[0].removeprefix(f"{self.origin}{self.base_path}")
        return rest if rest[:1] in ("", "/", "?") else None

    def of_record(self, record: dict[str, object]) -> httpx.Request:
        """The request for a step of a sequence, which is a record however few keys it has."""
        return self.build(record if record.keys() == {"body"} else {"method": None, "path": None, **record})

    def _request(self, target: str, record: dict[str, object]) -> httpx.Request:
        path, _, query = target.partition("?")
        extra_path, _, extra_query = _text(record, "path", "").partition("?")
        if extra_path:
            path = f"{path.rstrip('/')}/{extra_path.removeprefix('/')}"
        query = "&".join(filter(None, [query, extra_query, _query(record.get("query"))]))
        target = quote(path or "/", _PATH_CHARACTERS) + (f"?{quote(query, _PATH_CHARACTERS + '?')}" if query else "")

        method = self.method_for(record)
        if not _METHOD.fullmatch(method):
            raise Unsupported(f"{method!r} is not an HTTP method")
        headers = self._headers.copy()
        body = record.get("body")
        # A record's null body is no body, but a bare case of None is the JSON document `null`.
        has_body = body is not None or record.keys() == {"body"}
        if has_body and isinstance(body, dict | list | tuple | int | float | None):
            headers.setdefault("content-type", "application/json")
        if record.get("headers"):
            headers.update(_headers(record["headers"]))
        return self._make(method, target.encode(), headers, as_bytes(body) if has_body else None)

    def _make(self, method: str, target: bytes, headers: httpx.Headers, body: bytes | None) -> httpx.Request:
        extensions: dict[str, object] = {"timeout": {"connect": CONNECT_SECONDS}}
        if self._proxied:  # A proxy needs the whole URL.
            url = self.origin.copy_with(raw_path=target)
            if url.raw_path != target:
                raise Unsupported("httpx would rewrite this path on its way to the proxy: add the host to no_proxy")
        else:  # Left to itself httpx would resolve `..`, but what the server makes of it is under test.
            url, extensions["target"] = self.origin, target
        return httpx.Request(method, url, headers=headers, content=body, extensions=extensions)

    def following(self, request: httpx.Request, response: httpx.Response) -> httpx.Request | None:
        """The request that a redirect asks for, unless it would take this side's credentials to another server."""
        if not response.has_redirect_location:
            return None
        try:
            url = self.origin.copy_with(raw_path=target_of(request)).join(response.headers["location"])
        except (httpx.InvalidURL, ValueError):
            return None
        if (url.scheme, url.netloc) != (self.origin.scheme, self.origin.netloc):
            return None
        if response.status_code == 303 or (response.status_code in (301, 302) and request.method == "POST"):
            return self._make("HEAD" if request.method == "HEAD" else "GET", url.raw_path, self._headers, None)
        return self._make(request.method, url.raw_path, request.headers, request.content or None)


def target_of(request: httpx.Request) -> bytes:
    """The path and query that a request asks for."""
    return bytes(request.extensions.get("target") or request.url.raw_path)


def _is_record(case: object) -> TypeGuard[dict[str, object]]:
    if not isinstance(case, dict) or not case:
        return False
    if case.keys() <= _RECORD_KEYS:
        return not (len(case) == 1 and isinstance(case.get("query"), str))  # That one is a GraphQL body.
    method, path = case.get("method"), case.get("path")
    if method in ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE") or (isinstance(path, str) and path.startswith("/")):
        # Sent as a body, a misspelt record would draw the same error from both servers, and agree.
        raise Unsupported(
            f"the case looks like a request record but has the key {min(map(repr, case.keys() - _RECORD_KEYS))}: "
            'a record has method, path, query, headers and body; write {"body": ...} to send it as JSON'
        )
    return False


def _text(record: Mapping[str, object], key: str, default: str) -> str:
    value = record.get(key)
    if value is not None and not isinstance(value, str):
        raise Unsupported(f"a request's {key} is a string, not a {type(value).__name__}")
    return value or default


def _query(query: object) -> str:
    if query is None or isinstance(query, str):
        return (query or "").removeprefix("?")
    if not isinstance(query, dict):
        raise Unsupported(f"a request's query is a string or a dict, not a {type(query).__name__}")
    lists = {key: value if isinstance(value, list | tuple) else [value] for key, value in query.items()}
    return urlencode([(key, as_bytes(value)) for key, values in lists.items() for value in values], quote_via=quote)


def _headers(headers: object) -> dict[bytes, bytes]:
    if not isinstance(headers, dict):
        raise Unsupported(f"a request's headers are a dict, not a {type(headers).__name__}")
    texts = {name: as_bytes(value).decode().strip(" \t") for name, value in headers.items()}
    for name, value in texts.items():
        if not is_header(name, value):
            raise Unsupported(f"the header {name!r} holds a character that HTTP does not allow")
        if VARIABLE.search(value):
            raise Unsupported("a case cannot read the environment: put ${NAME} in the side's `headers` option")
    return {name.encode(): value.encode() for name, value in texts.items()}

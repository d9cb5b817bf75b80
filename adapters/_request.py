"""From a case to the HTTP request that it stands for."""

import re
from typing import Any
from urllib.parse import quote, urlencode

import httpx

from oracle import Unsupported
from oracle.adapters._payload import FIELD, as_bytes, field
from oracle.adapters._secrets import VARIABLE

_RECORD_KEYS = {"method", "path", "query", "headers", "body"}
_METHOD = re.compile(r"[A-Za-z][A-Za-z-]*")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_HEADER_VALUE = re.compile(r"[^\x00-\x08\x0a-\x1f\x7f]*")
_PATH_CHARACTERS = "/%:@!$&'()*+,;=[]"


def is_header(name: Any, value: str) -> bool:
    return bool(isinstance(name, str) and _HEADER_NAME.fullmatch(name) and _HEADER_VALUE.fullmatch(value))


class Requests:
    """Builds the requests of one side. No case can change the host that they go to."""

    def __init__(self, url: str, method: str | None, headers: httpx.Headers) -> None:
        parts = re.fullmatch(r"([^/]*//[^/?#]*)([^#]*).*", url, re.DOTALL)
        assert parts
        self.origin = httpx.URL(parts[1]).copy_with(username=None, password=None)
        self._target = parts[2]
        self._has_fields = bool(re.search(FIELD, self._target))
        self._method = method
        self._headers = headers

    def build(self, case: Any) -> httpx.Request:
        try:
            if self._has_fields:
                if not isinstance(case, dict):
                    raise Unsupported("the URL has {key} placeholders, so each case must be a dict")
                target = re.sub(FIELD, lambda found: quote(as_bytes(field(case, found[1])), safe=""), self._target)
                return self._request(target, {"body": case["body"]} if "body" in case else {})
            return self._request(self._target, case if _is_record(case) else {"body": case})
        except (httpx.InvalidURL, UnicodeError) as error:
            raise Unsupported(f"the case makes no valid request: {error}") from None

    def _request(self, target: str, record: dict[str, Any]) -> httpx.Request:
        path, _, query = target.partition("?")
        extra_path, _, extra_query = _text(record, "path", "").partition("?")
        if extra_path:
            path = f"{path.rstrip('/')}/{extra_path.removeprefix('/')}"
        query = "&".join(filter(None, [query, extra_query, _query(record.get("query"))]))
        target = quote(path or "/", _PATH_CHARACTERS) + (f"?{quote(query, _PATH_CHARACTERS + '?')}" if query else "")

        method = _text(record, "method", self._method or ("POST" if "body" in record else "GET"))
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
        url = self.origin.copy_with(raw_path=target.encode())
        # httpx resolves `..` itself, but what the server makes of it is under test.
        extensions = {"target": target.encode()} if "/." in path else None
        content = as_bytes(body) if has_body else None
        return httpx.Request(method, url, headers=headers, content=content, extensions=extensions)


def _is_record(case: Any) -> bool:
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


def _text(record: dict[str, Any], key: str, default: str) -> str:
    value = record.get(key)
    if value is not None and not isinstance(value, str):
        raise Unsupported(f"a request's {key} is a string, not a {type(value).__name__}")
    return value or default


def _query(query: Any) -> str:
    if query is None or isinstance(query, str):
        return (query or "").removeprefix("?")
    if not isinstance(query, dict):
        raise Unsupported(f"a request's query is a string or a dict, not a {type(query).__name__}")
    lists = {key: value if isinstance(value, list | tuple) else [value] for key, value in query.items()}
    return urlencode([(key, as_bytes(value)) for key, values in lists.items() for value in values], quote_via=quote)


def _headers(headers: Any) -> dict[bytes, bytes]:
    if not isinstance(headers, dict):
        raise Unsupported(f"a request's headers are a dict, not a {type(headers).__name__}")
    texts = {name: as_bytes(value).decode().strip(" \t") for name, value in headers.items()}
    for name, value in texts.items():
        if not is_header(name, value):
            raise Unsupported(f"the header {name!r} holds a character that HTTP does not allow")
        if VARIABLE.search(value):
            raise Unsupported("a case cannot read the environment: put ${NAME} in the side's `headers` option")
    return {name.encode(): value.encode() for name, value in texts.items()}

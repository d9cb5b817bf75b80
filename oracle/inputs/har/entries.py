"""Reads the entries of an HTTP archive (HAR 1.2)."""

import base64
import binascii
import re
from datetime import datetime
from typing import Any, TypeVar
from urllib.parse import parse_qsl, unquote_plus, urlencode, urlsplit

from attrs import frozen

from oracle.errors import OracleError
from oracle.worker.sequences.fields import ABSENT, Given
from oracle.worker.sequences.steps import SAFE_METHODS

Value = TypeVar("Value")
Pairs = list[tuple[str, str]]

HINT = "save the recording again as HAR, with its content"
_KINDS = {dict: "an object", list: "an array", str: "a string", int: "a whole number"}


@frozen(kw_only=True)
class Entry:
    """One recorded request, and what its response gave."""

    index: int
    """Its place in the file."""
    started: float | None
    method: str
    url: str
    host: str
    headers: Pairs
    """With names in lower case."""
    body: bytes | None
    status: int
    """0 where no response came."""
    given: Given
    body_lost: bool
    """Whether the request had a body, or a part of one, that the archive lacks."""
    answer_lost: bool
    """Whether the archive lacks the body of a response that may have given ids."""

    def fields(self) -> Pairs:
        """The parameters of its query, and the outermost texts of its form or JSON body."""
        fields, body = parse_qsl(urlsplit(self.url).query), self.body or b""
        if isinstance(sent := Given((), body).body, dict):
            return fields + [(name, value) for name, value in sent.items() if isinstance(value, str) and value]
        is_form = "urlencoded" in dict(self.headers).get("content-type", "")
        return fields + parse_qsl(body.decode(errors="replace") if is_form else "")


class _Malformed(Exception):
    """Its argument names the place, and what is wrong there."""


def entries_of(document: object, name: str) -> list[Entry]:
    """The archive's HTTP requests, in the order in which they were sent."""
    entries: list[Entry] = []
    try:
        log = _member(document, "log", dict, "")
        for index, raw in enumerate(_member(log, "entries", list, "log.")):
            entries += filter(None, [_entry(raw, index, f"log.entries[{index}].")])
    except _Malformed as error:
        raise OracleError(f"{name} is not a valid HTTP archive: {error}", hint=HINT) from None
    if not entries:
        raise OracleError(f"{name} holds no HTTP request", hint="start recording before the requests are made")
    # The format leaves sorting to the reader, and proxies write an entry when its response ends.
    if all(entry.started is not None for entry in entries):
        entries.sort(key=lambda entry: entry.started or 0)
    return entries


def _member(holder: object, key: str, kind: type[Value], place: str, default: Value | None = None) -> Value:
    if not isinstance(holder, dict):
        raise _Malformed(f"{place.rstrip('.') or 'the file'} is not an object")
    value = holder.get(key)
    if value is None and default is not None:
        return default
    if not isinstance(value, kind):
        raise _Malformed(f"{place}{key} is {'missing' if value is None else f'not {_KINDS[kind]}'}")
    return value


def _pairs(holder: object, key: str, place: str) -> Pairs:
    items = enumerate(_member(holder, key, list, place, []))
    places = [(item, f"{place}{key}[{index}].") for index, item in items]
    return [(_member(item, "name", str, at), _member(item, "value", str, at, "")) for item, at in places]


def _entry(raw: Any, index: int, place: str) -> Entry | None:
    request, response = _member(raw, "request", dict, place), _member(raw, "response", dict, place, {})
    asked, answered = f"{place}request.", f"{place}response."
    url, method = _member(request, "url", str, asked), _member(request, "method", str, asked).upper()
    status = _member(response, "status", int, answered, 0)
    if method == "CONNECT" or status == 101 or re.match(r"(?!https?:)[a-z][a-z+.-]*:", url, re.IGNORECASE):
        return None  # a tunnel, a WebSocket, or an address such as data: that no server answers
    try:
        parts = urlsplit(url)
        port = "" if parts.port in (None, {"http": 80, "https": 443}.get(parts.scheme)) else f":{parts.port}"
    except ValueError:
        parts = urlsplit("")
    if not parts.hostname:
        raise _Malformed(f"{asked}url is not a whole URL")
    headers = [(name.lower(), value) for name, value in _pairs(request, "headers", asked)]
    if "cookie" not in dict(headers) and (cookies := _pairs(request, "cookies", asked)):
        headers.append(("cookie", "; ".join(map("=".join, cookies))))
    body, given = _sent(request, headers, asked), _given(response, answered)
    has_answer = 200 <= status < 300 and status not in (204, 205) and method not in ("HEAD", "OPTIONS")
    return Entry(
        index=index,
        started=_moment(raw.get("startedDateTime")),
        method=method,
        url=url,
        host=parts.hostname + port,
        headers=headers,
        body=body,
        status=max(status, 0),
        given=given,
        body_lost=_lacks_body(request, dict(headers), body),
        answer_lost=has_answer and _lacks_answer(response, given),
    )


def _moment(text: object) -> float | None:
    try:
        return datetime.fromisoformat(str(text)).timestamp()
    except (ValueError, OverflowError):
        return None


def _content(holder: dict[str, object], place: str) -> bytes:
    text = _member(holder, "text", str, place, "")
    if "base64" not in (holder.get("encoding"), holder.get("_encoding")):
        return text.encode(errors="surrogatepass")
    try:
        return base64.b64decode(text)
    except (binascii.Error, ValueError):
        raise _Malformed(f"{place}text is not base64") from None


def _sent(request: dict[str, object], headers: Pairs, place: str) -> bytes | None:
    """The request's body. Its media type is added to `headers` where they lack one."""
    data, inside = _member(request, "postData", dict, place, {}), f"{place}postData."
    media_type, body = _member(data, "mimeType", str, inside, ""), _content(data, inside)
    if not body and (fields := _pairs(data, "params", inside)):
        if "multipart" in media_type:
            body = _multipart(data["params"], dict(headers).get("content-type", media_type), inside)
        else:  # Some tools store the fields as they were sent, and others decode them.
            body = urlencode([(_decoded(name), _decoded(value)) for name, value in fields]).encode(errors="replace")
    if body and media_type and "content-type" not in dict(headers):
        headers.append(("content-type", media_type))
    return body or None


def _lacks_body(request: dict[str, Any], headers: dict[str, str], body: bytes | None) -> bool:
    """Browsers leave out an uploaded file and the end of a long body, and other tools may leave out every body."""
    data, may_send = request.get("postData") or {}, request["method"].upper() not in SAFE_METHODS
    length, size = headers.get("content-length", ""), request.get("bodySize")
    if length.isdecimal():
        size = int(length)
    elif not (may_send and type(size) is int and size >= 0):  # the format's -1 means that it is unknown
        announced = data.get("mimeType") or "chunked" in headers.get("transfer-encoding", "")
        return may_send and not body and bool(announced)
    if not body or size <= len(body):
        return bool(size > len(body or b""))
    if not data.get("text"):  # it was put together from its fields, and need not be as long as it was
        return any(field.get("fileName") and field.get("value") in (None, "", "(binary)") for field in data["params"])
    # One that is whole and still shorter has had its secrets taken out.
    return Given((), body).body is ABSENT and "urlencoded" not in headers.get("content-type", "")


def _lacks_answer(response: dict[str, Any], given: Given) -> bool:
    content, media_type = response.get("content") or {}, given.headers.get("content-type", "")
    may_be_json = "json" in media_type or media_type in ("", "x-unknown")
    return may_be_json and not content.get("text") and given.headers.get("content-length") != "0"


def _decoded(text: str) -> str:
    return unquote_plus(text) if re.search("%[0-9A-Fa-f]{2}", text) else text


def _multipart(fields: list[dict[str, object]], media_type: str, place: str) -> bytes:
    if not (found := re.search(r'boundary="?([^";]+)', media_type)):
        raise _Malformed(f"{place}mimeType has no boundary")
    body = ""
    for field in fields:
        file = f'; filename="{field["fileName"]}"' if field.get("fileName") else ""
        kind = f"Content-Type: {field['contentType']}\r\n" if field.get("contentType") else ""
        body += f'--{found[1]}\r\nContent-Disposition: form-data; name="{field["name"]}"{file}\r\n{kind}\r\n'
        body += f"{field.get('value') or ''}\r\n"
    return f"{body}--{found[1]}--\r\n".encode(errors="surrogatepass")


def _given(response: dict[str, object], place: str) -> Given:
    content = _member(response, "content", dict, place, {})
    headers = [("content-type", _member(content, "mimeType", str, f"{place}content.", ""))]
    if redirect := _member(response, "redirectURL", str, place, ""):
        headers.append(("location", redirect))
    headers += [("set-cookie", "=".join(cookie)) for cookie in _pairs(response, "cookies", place)]
    # Firefox joins repeated headers with newlines.
    headers += [(name, line) for name, value in _pairs(response, "headers", place) for line in value.split("\n")]
    return Given(headers, _content(content, f"{place}content."))

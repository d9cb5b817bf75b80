"""From an HTTP response to what a client gets out of it: the decoded body, and the headers that it acts on.

The media type counts where there is a body or the method is HEAD, and the charset only where it gives another text than
UTF-8 would. Of a cookie, HttpOnly, Secure, Partitioned, Path, SameSite and whether it is deleted count.
"""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterable, Sequence
from email.message import Message
from email.utils import mktime_tz, parsedate_tz
from functools import lru_cache
from time import time
from typing import Any, NamedTuple

import httpx

from oracle import context
from oracle.adapters._child import too_much_output

# Headers that are compared as text, and those that hold a list whose order, case and spacing mean nothing.
_TEXTS = (
    *("location", "link", "refresh", "content-disposition", "content-range"),
    *("access-control-allow-origin", "access-control-allow-credentials"),
)
_LISTS = (
    *("allow", "cache-control", "content-language"),
    *("access-control-allow-methods", "access-control-allow-headers", "access-control-expose-headers"),
)
_ENCODINGS = {"", "identity", "gzip", "x-gzip", "deflate", "br", "zstd"}
_QUOTED = re.compile(r'"(?:\\.|[^"\\])*"')
_SCHEME = re.compile(r"(?:^|,)\s*([\w-]+)(?=\s*(?:,|$)|\s+[^\s=])")


class Exchange(NamedTuple):
    """A response, with the side's credentials masked in its body."""

    response: httpx.Response
    body: bytes
    acted_on: dict[str, Any]
    """What its headers tell a client to do."""
    compared_headers: dict[str, str | None]


def read_body(response: httpx.Response) -> bytes:
    """The body with its content encodings undone. One that is cut short or damaged raises `httpx.DecodingError`."""
    body = _joined(response.iter_raw())
    for encoding in reversed(response.headers.get_list("content-encoding", split_commas=True)):
        try:
            body = body and _decoded(body, encoding.lower())
        except (OSError, EOFError, zlib.error) as error:
            raise httpx.DecodingError(f"its {encoding} body is damaged: {error}") from None
    return body


def _decoded(body: bytes, encoding: str) -> bytes:
    # httpx stops after gzip's first member, and does not notice a gzip or deflate stream that lacks its end.
    if encoding in ("gzip", "x-gzip"):
        return _joined([gzip.GzipFile(fileobj=io.BytesIO(body)).read(context.max_output + 1)])
    if encoding == "deflate":
        # Some servers leave out zlib's header, and clients accept that.
        has_header = body[0] & 15 == zlib.DEFLATED and int.from_bytes(body[:2]) % 31 == 0
        stream = zlib.decompressobj(zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS)
        decoded = _joined([stream.decompress(body, context.max_output + 1)])
        if not stream.eof or stream.unused_data:
            raise EOFError("the stream does not end where the body does")
        return decoded
    response = httpx.Response(200, headers={b"content-encoding": encoding.encode()}, content=iter([body]))
    return _joined(response.iter_bytes())


def _joined(chunks: Iterable[bytes]) -> bytes:
    body = bytearray()
    for chunk in chunks:
        body += chunk
        if len(body) > context.max_output:
            raise too_much_output()
    return bytes(body)


def acted_on(
    responses: Sequence[httpx.Response], body: bytes, *, head: bool, shown: Callable[[str], str], skipped: Sequence[str]
) -> dict[str, object]:
    """What the headers tell a client to do. `responses` are the redirects that were followed, and then the last one.

    `shown` takes out of a header's text what belongs to one side only, such as its own address. The headers
    in `skipped` are compared as part of the value.
    """
    lists = responses[-1].headers
    headers = dict(lists.items())  # which is far quicker to ask for what it lacks
    parts: dict[str, object] = {"media_type": None, **responses[-1].extensions.get("inside", {})}  # see apps/hosting.py
    if (body or head) and "content-type" in headers:
        parts |= _content_type(shown(headers["content-type"]), body)
    encodings = {name.lower() for name in lists.get_list("content-encoding", split_commas=True)}
    if body and (unknown := encodings - _ENCODINGS):  # The body is still in these, so they say what it means.
        parts["encoding"] = sorted(unknown)
    lines = [line for response in responses for line in response.headers.get_list("set-cookie")]
    parts["cookies"] = dict(_cookie(shown(line)) for line in lines)
    found: dict[str, object] = {name: shown(headers[name]) for name in _TEXTS if name in headers}
    for name in _LISTS:
        if name in headers:
            found[name] = sorted({shown(item).lower() for item in lists.get_list(name, split_commas=True) if item})
    if "www-authenticate" in headers:  # Only the schemes, since the rest may hold a nonce.
        found["www-authenticate"] = sorted(set(_SCHEME.findall(_QUOTED.sub("_", headers["www-authenticate"]).lower())))
    if "retry-after" in headers:  # Its value depends on the clock.
        found["retry-after"] = "present"
    return parts | {"headers": {name: value for name, value in found.items() if name not in skipped}}


@lru_cache(maxsize=256)
def _media_type_and_charset(header: str) -> tuple[str, str]:
    message = Message()
    message["content-type"] = header
    (media_type, _), *parameters = message.get_params() or [("", "")]
    kept = sorted(f"{name}={value}" for name, value in parameters if name not in ("", "charset", "boundary"))
    return "; ".join([media_type.lower(), *kept]), message.get_content_charset("utf-8")


def _content_type(header: str, body: bytes) -> dict[str, object]:
    media_type, charset = _media_type_and_charset(header)
    parts: dict[str, object] = {"media_type": media_type}
    # Frameworks differ in whether they name the charset. It counts where it changes the text that a client reads.
    try:
        if body.decode(charset, "replace") != body.decode("utf-8", "replace"):
            parts["charset"] = codecs.lookup(charset).name
    except (LookupError, ValueError):
        parts["charset"] = charset
    return parts


def _cookie(line: str) -> tuple[str, list[str]]:
    """A cookie's name, and the attributes that say who gets it. Its value and lifetime differ from run to run."""
    pair, *rest = line.split(";")
    split = (attribute.partition("=") for attribute in rest)
    attributes = {name.strip().lower(): value.strip() for name, _, value in split}
    kept: list[str] = [name for name in ("httponly", "partitioned", "secure") if name in attributes]
    if "path" in attributes:
        kept.append(f"path={attributes['path']}")
    if "samesite" in attributes:
        kept.append(f"samesite={attributes['samesite'].lower()}")
    if "max-age" in attributes:
        deleted = bool(re.fullmatch(r"0+|-\d+", attributes["max-age"]))
    else:
        expires = parsedate_tz(attributes.get("expires"))
        deleted = expires is not None and expires[0] <= 9999 and mktime_tz(expires) < time()
    return pair.partition("=")[0].strip(), [*kept, "deleted"] if deleted else kept

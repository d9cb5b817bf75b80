"""Finds the values in a response that a reference can name."""

from __future__ import annotations

import re
from contextlib import suppress
from urllib.parse import parse_qsl, unquote, urlsplit

from oracle.values.json_text import parse_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

ABSENT = object()

_JSON_TYPE = re.compile(r"\s*[\w.+-]+/(?:[\w.+-]+\+)?json\s*(?:;|$)", re.IGNORECASE)


class Given:
    """A response's headers, cookies and body, live or recorded."""

    def __init__(self, headers: Iterable[tuple[str, str]], body: bytes) -> None:
        self.headers: dict[str, str] = {}
        self.cookies: dict[str, str] = {}
        for name, value in headers:
            if name.lower() == "set-cookie":
                cookie, _, content = value.partition(";")[0].partition("=")
                self.cookies[cookie.strip()] = content.strip()
            else:
                self.headers[name.lower()] = value
        self.body: object = ABSENT
        """What the body holds if it can be read as JSON, whatever its media type."""
        with suppress(ValueError, RecursionError):
            self.body = parse_json(body.decode()) if body.strip() else ABSENT
        self.is_json = self.body is not ABSENT and bool(_JSON_TYPE.match(self.headers.get("content-type", "")))

    def at(self, field: Sequence[str]) -> object:
        """The value of a field, or `ABSENT`."""
        value: object = {"body": self.body, "headers": self.headers, "cookies": self.cookies}
        for name in field:
            is_index = bool(re.fullmatch(r"-?[0-9]+", name))
            try:
                if isinstance(value, str):
                    value = url_parts(value)[not is_index]
                if isinstance(value, dict):
                    value = value[next((each for each in (name, *name.split("|")) if each in value), name)]
                elif isinstance(value, list) and is_index:
                    value = value[int(name)]
                else:
                    return ABSENT
            except (LookupError, ValueError):
                return ABSENT
        return value


def url_parts(url: str) -> tuple[list[str], dict[str, str]]:
    """The segments of a URL's path, and its parameters. Raises ValueError for a text that cannot be one."""
    parts = urlsplit(url)
    return [unquote(segment) for segment in parts.path.split("/") if segment], dict(parse_qsl(parts.query))

"""Turns recorded requests into steps: with references for the ids that responses gave, and without credentials."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import unquote, unquote_plus, urlsplit

from oracle.inputs.har.credentials import StandIns, is_secret_header, secrets_in_text
from oracle.inputs.har.entries import Entry
from oracle.inputs.har.origins import Origins
from oracle.values.json_text import parse_json
from oracle.worker.sequences.naming import LONG, names_an_id, owner_of, resource_of
from oracle.worker.sequences.steps import SAFE_METHODS, escaped, field_name

Step = dict[str, Any]

_OF_THE_CLIENT = re.compile(
    r":.*|sec-.*|x-forwarded-.*|proxy-.*|cf-.*|x-amzn-trace-id|x-real-ip|forwarded|via|host|connection|keep-alive|te"
    r"|upgrade.*|content-length|transfer-encoding|expect|accept-encoding|user-agent|referer|dnt|priority|pragma"
    r"|cache-control|if-modified-since|if-unmodified-since|traceparent|tracestate|baggage|sentry-trace|postman-token"
)
"""Headers about the browser, its cache or the way to the recorded host. Sent again, they would mislead a side."""
_TOKEN = re.compile(rf"[\w-]{{{LONG},}}(?:\.[\w-]+)*")


def steps_of(entries: Sequence[Entry], recording: Sequence[Entry]) -> tuple[list[Step], set[str]]:
    """A step for each entry, and the names of the credentials that were left out or replaced."""
    writer = _Writer(StandIns(recording))
    return [writer.step(number, entry) for number, entry in enumerate(entries)], writer.withheld


class _Writer:
    def __init__(self, stand_ins: StandIns) -> None:
        self.withheld: set[str] = set()
        self._stand_ins = stand_ins
        self._origins = Origins()
        self._resource = ""
        self._ids_lost = False

    def step(self, number: int, entry: Entry) -> Step:
        url = urlsplit(entry.url)
        path = re.sub(r"(?i);jsessionid=[^/]*", "", url.path) or "/"
        self._resource = resource_of(path)
        step: Step = {"method": entry.method, "path": self._path(path)}
        if query := self._form(url.query, in_url=True):
            step["query"] = query
        headers = self._headers(entry)
        if entry.body is not None:
            step["body"] = self._body(entry.body, headers.get("content-type", ""))
            if isinstance(step["body"], dict | list) and headers.get("content-type") == "application/json":
                del headers["content-type"]
        if headers:
            step["headers"] = headers
        if self._ids_lost:
            step["unlinked"] = True
        self._ids_lost |= entry.answer_lost
        if 0 < entry.status < 400:
            made = self._origins.see_response(number, entry.given, path, writes=entry.method not in SAFE_METHODS)
            if made:
                step["ids"] = sorted(set(map(field_name, made)))
        return {**step, "recorded": entry.status}

    def _carried(self, text: str, owner: str | None, *, in_json: bool = False) -> str | None:
        """The reference for a value, if an earlier response gave it."""
        if origin := self._origins.find(text, owner):
            return str(origin.reference._replace(as_text=in_json and origin.is_number))
        return None

    def _owner(self, field: Sequence[str]) -> str | None:
        return owner_of(field, self._resource) if names_an_id(field) else None

    def _as_sent(self, text: str) -> str:
        """A text that the client made, though it may hold ids and credentials."""
        self._origins.see_sent(text)
        return self._stand_ins.within(
            _TOKEN.sub(lambda found: self._carried(found[0], None) or found[0], escaped(text))
        )

    def _path(self, path: str) -> str:
        segments = path.split("/")
        for index, segment in enumerate(list(segments)):
            owner = resource_of("/".join(path.split("/")[:index]))
            stem, dot, suffix = segment.partition(".")
            if reference := self._carried(unquote(segment), owner):
                segments[index] = reference
            elif suffix.isalpha() and (reference := self._carried(unquote(stem), owner)):
                segments[index] = reference + dot + suffix
            else:
                segments[index] = self._as_sent(segment)
        return "/".join(segments)

    def _form(self, text: str, *, in_url: bool) -> str:
        """A query or a form, spelled as it was recorded. A query loses its credentials, which are the client's own."""
        pairs = []
        for pair in filter(None, text.split("&")):
            raw_name, equals, raw = pair.partition("=")
            name, value = unquote_plus(raw_name), unquote_plus(raw)
            if reference := self._carried(value, self._owner([name])):
                pairs.append(f"{raw_name}={reference}")
            elif self._stand_ins.is_secret(name, value):
                self.withheld.add(name)
                pairs += [] if in_url else [f"{raw_name}={self._stand_ins.of(value)}"]
            else:
                self._origins.see_sent(value)
                pairs.append(self._as_sent(raw_name) + equals + self._as_sent(raw))
        return "&".join(pairs)

    def _headers(self, entry: Entry) -> dict[str, str]:
        kept: dict[str, list[str]] = {}
        for name, value in entry.headers:
            if _OF_THE_CLIENT.fullmatch(name) or (name, value) == ("accept", "*/*"):
                continue
            for each in self._cookies(value) if name == "cookie" else filter(None, [self._header(name, value)]):
                kept.setdefault(name, []).append(each)
        return {name: ("; " if name == "cookie" else ", ").join(values) for name, values in kept.items()}

    def _header(self, name: str, value: str) -> str | None:
        scheme, blank, token = value.rpartition(" ")
        if (reference := self._carried(token, self._owner([name]))) and (not scheme or scheme.isalpha()):
            return scheme + blank + reference
        if is_secret_header(name, value):
            self.withheld.add(name)
            return None
        # That one asks whether the browser's own copy is current, and a side would have no body to compare.
        return None if name == "if-none-match" and value != "*" else self._as_sent(value)

    def _cookies(self, header: str) -> list[str]:
        """Those that the recorded service set."""
        cookies = []
        for name, _, value in (cookie.strip().partition("=") for cookie in header.split(";") if cookie.strip()):
            if reference := self._origins.cookie(name, value):
                cookies.append(f"{name}={reference}")
            else:
                self.withheld.add("cookie")
        return cookies

    def _body(self, body: bytes, media_type: str) -> object:
        text = body.decode(errors="surrogateescape")
        if "x-www-form-urlencoded" in media_type and not text.startswith("{"):
            return self._form(text, in_url=False)
        with suppress(ValueError, RecursionError):
            # JSON that would not be written again as the same value, such as 1e999, stays a text.
            if "json" in media_type and isinstance(value := json.loads(body), dict | list):
                json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
                if value == parse_json(text):
                    return self._json(value, ("body",))
        text = self._text(text)
        try:
            text.encode()
        except UnicodeError:
            return self._stand_ins.within(body.decode(errors="surrogateescape")).encode(errors="surrogateescape")
        return text

    def _text(self, text: str) -> str:
        pieces, done = [], 0
        for name, (start, end) in secrets_in_text(text):
            reference = self._carried(text[start:end], None)
            self.withheld |= set() if reference else {name}
            pieces += [self._as_sent(text[done:start]), reference or self._stand_ins.of(text[start:end])]
            done = end
        return "".join([*pieces, self._as_sent(text[done:])])

    def _json(self, value: object, field: tuple[str, ...], label: str = "") -> object:
        """`label` says what a field called `value` holds: it is the `name` beside that, or the field around it."""
        if isinstance(value, dict):
            label = str(value.get("name") or value.get("type") or field[-1])
            return {key: self._json(item, (*field, key), label) for key, item in value.items()}
        if isinstance(value, list):
            return [self._json(item, field) for item in value]
        if type(value) not in (str, int):
            return value
        if reference := self._carried(str(value), self._owner(field), in_json=isinstance(value, str)):
            return reference
        name = label if label and field[-1] == "value" else field[-1]
        if self._stand_ins.is_secret(name, str(value)) and (isinstance(value, str) or len(str(value)) > 2):
            self.withheld.add(name)
            return self._stand_ins.of(str(value))
        return self._text(value) if isinstance(value, str) else value

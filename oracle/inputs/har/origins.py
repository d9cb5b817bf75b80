"""Finds, for a value in a recorded request, the earlier response that gave it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from oracle.support.credentials import is_credential
from oracle.worker.sequences.fields import Given, url_parts
from oracle.worker.sequences.naming import LONG, is_url, looks_made_up, names_an_id, owner_of, resource_of
from oracle.worker.sequences.steps import Reference, leaves

Field = tuple[str, ...]

_RANDOM_UUID = re.compile(r"[0-9a-f]{8}-?[0-9a-f]{4}-?4[0-9a-f]{3}-?[89ab][0-9a-f]{3}-?[0-9a-f]{12}", re.IGNORECASE)
_URL_HEADERS = ("location", "content-location")


class Origin(NamedTuple):
    """Where a value was given."""

    reference: Reference
    owner: str
    """The kind of thing that it names."""
    is_number: bool
    made: bool
    """Whether a request that writes got it, so that it names something new."""


class Origins:
    """The ids that the responses so far have given. A value that the client had sent before is none of them."""

    def __init__(self) -> None:
        self._by_text: defaultdict[str, list[Origin]] = defaultdict(list)
        self._chosen: set[str] = set()
        self._cookies: dict[tuple[str, str], Reference] = {}

    def see_sent(self, text: str) -> None:
        """Note a value that a request held, and no response had given."""
        if not text.isdecimal() or len(text) >= LONG:
            self._chosen.add(text)

    def see_response(self, step: int, given: Given, path: str, *, writes: bool) -> list[Field]:
        """Note a successful response's ids. Gives the fields that are plainly made anew each time, used or not."""
        self._cookies |= {cookie: Reference(step, ("cookies", cookie[0])) for cookie in given.cookies.items()}
        resource, fresh = resource_of(path), []
        located = given.at(("headers", "location", "-1"))
        for field, value in _values(given):
            text = str(value)
            in_url = field[-1].lstrip("-").isdigit() and isinstance(given.at(field[:-1]), str)
            named = text.isdecimal() if in_url else names_an_id(field) or field[0] == "cookies"
            if not (named or looks_made_up(text) or _is_secret(field, text)) or text in self._chosen:
                continue
            owner = resource_of(str(given.at(field[:-1]))) if in_url else owner_of(field, resource)
            known = self._by_text[text]
            is_own_id = field[-1] in ("id", "uuid") or field[:3] == ("headers", "location", "-1")
            is_random = (is_own_id and _RANDOM_UUID.fullmatch(text)) or (field[0] == "body" and _is_secret(field, text))
            if writes and ((is_random and not known) or (is_own_id and field[0] == "body" and text == located)):
                fresh.append(field)
            known.append(Origin(Reference(step, field), owner, type(value) is int, writes))
        return fresh

    def find(self, text: str, owner: str | None) -> Origin | None:
        """Where a value came from. A short one counts only as the id of an `owner`, since 1 is many things."""
        origins = self._by_text.get(text, [])
        if len(text) < LONG:
            origins = [each for each in origins if owner and each.owner == owner]
        # The first response made it, and the later ones only repeat it.
        return min(origins, key=lambda each: (not each.made, each.reference.step), default=None)

    def cookie(self, name: str, value: str) -> Reference | None:
        """The response that last set a cookie to this value."""
        return self._cookies.get((name, value))


def _is_secret(field: Sequence[str], text: str) -> bool:
    return is_credential(field[-1], text) and len(text) >= LONG


def _values(given: Given) -> Iterator[tuple[Field, str | int]]:
    """Each text and whole number of a response that a request might use, the body's first."""
    headers = {name: value for name, value in given.headers.items() if name in (*_URL_HEADERS, "etag") or "-" in name}
    for field, value in leaves({"body": given.body, "cookies": given.cookies, "headers": headers}):
        if type(value) is int or (isinstance(value, str) and value and not is_url(value) and field[-1] != "location"):
            if field[0] != "headers" or field[1] == "etag" or names_an_id(field):
                yield field, value
        elif isinstance(value, str) and (field[0] == "body" or field[1] in _URL_HEADERS):
            with suppress(ValueError):
                segments, parameters = url_parts(value)
                for index, segment in reversed(list(enumerate(segments, -len(segments)))):
                    yield (*field, str(index)), segment
                yield from (((*field, name), text) for name, text in parameters.items())

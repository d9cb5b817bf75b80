"""Tells from names and looks which values of a service are ids, and of what."""

from __future__ import annotations

import re
from functools import lru_cache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

LONG = 8
"""An id of this many characters is known by its text alone. A shorter one may equal any count by chance."""

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ID_WORDS = frozenset({"id", "uuid", "guid", "uid", "pk", "token", "cursor", "etag", "number"})
_ENVELOPES = frozenset({"body", "query", "data", "result", "results", "items", "content", "records", "value", "node"})
_OPAQUE = re.compile(rf"(?=.*\d)(?=.*[A-Za-z])[!-~]{{{LONG},}}|\d{{{LONG},}}|(?=.*[a-z])(?=.*[A-Z])[\w+/=-]{{20,}}")
_UUID = re.compile(r"(?i)[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}")
_RUN = re.compile(r"[A-Za-z0-9]+")
_PLAIN = re.compile(r"(?:[A-Z]?[a-z]*|[A-Z]+)\d*")
_TIME = re.compile(r"\d{4}-\d\d-\d\d(?:T|$)")


@lru_cache(maxsize=4096)
def _words(name: str) -> tuple[str, ...]:
    return tuple("id" if word == "ids" else word for word in map(str.lower, _WORD.findall(name)))


def _stem(word: str) -> str:
    """The same for a word and its plural."""
    return word.rstrip("eisy")


def _names(field: Sequence[str]) -> list[str]:
    return [name.partition("|")[0] for name in field if not name.lstrip("-").isdigit()]


def last_word(field: Sequence[str]) -> str:
    """The word that says what a field holds, such as "id" for `owner.userId` and `tag_ids.0`."""
    return next(iter(_words("".join(_names(field)[-1:]))[-1:]), "")


def names_an_id(field: Sequence[str]) -> bool:
    """Whether a field is called what ids are called."""
    return last_word(field) in _ID_WORDS


def looks_made_up(text: str) -> bool:
    """Whether a text looks like a token, and not like a word, an amount, a time or an address."""
    return bool(_OPAQUE.fullmatch(text)) and not (_TIME.match(text) or is_url(text) or "@" in text)


def looks_random(text: str) -> bool:
    """Whether a text looks made up, and is no row of words and numbers, as a slug or an article's code is."""
    return looks_made_up(text) and (bool(_UUID.fullmatch(text)) or not all(map(_PLAIN.fullmatch, _RUN.findall(text))))


def is_url(text: str) -> bool:
    """Whether a text is an address, or the path of one."""
    return text.startswith(("/", "http://", "https://")) and " " not in text


@lru_cache(maxsize=4096)
def resource_of(path: str) -> str:
    """The kind of thing that a path is about: "item" for `/v2/users/7/items/{id}`."""
    named = [part for part in path.partition("?")[0].split("/") if re.fullmatch(r"[A-Za-z_.-]+", part)]
    return _stem(last_word([named[-1].removesuffix(".json")])) if named else ""


def owner_of(field: Sequence[str], resource: str) -> str:
    """The kind of thing that a field is the id of: "user" for `user_id` and for `user.id`, or else the resource."""
    *outer, name = _names(field) or [""]
    words = _words(name)[:-1] or next((_words(key) for key in reversed(outer) if key not in _ENVELOPES), ())
    return _stem(words[-1]) if words else resource

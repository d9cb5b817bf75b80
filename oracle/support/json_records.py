"""Converts frozen attrs records to JSON and back. A field that was left at its default has no key in the JSON."""

import json
from typing import Any, Never, TypeVar

from attrs import field, fields

T = TypeVar("T")

_WRITTEN = "written"


class _Empty(tuple[Never, ...]):
    __slots__ = ()


EMPTY: tuple[Never, ...] = _Empty()
"""The default of a tuple field. It equals `()`, but only a tuple that was given is written to the JSON."""


class Record:
    """The base of records whose fields can be read by key, as in the JSON, as well as by attribute."""

    __slots__ = ()
    __iter__ = None  # Python would otherwise iterate by asking for the keys 0, 1 and so on.

    def __getitem__(self, key: str) -> Any:
        try:
            return getattr(self, key)
        except AttributeError:
            raise KeyError(key) from None


def written(default: T, *, beside: str | None = None) -> T:
    """A field that is written even at its default: always, or wherever the field named `beside` is not None."""
    return field(default=default, metadata={_WRITTEN: beside})


def to_text(record: object, *, indent: int | None = None) -> str:
    """A record as JSON text. Unlike msgspec's encoder, json's takes the lone surrogates that users' text may hold."""
    return json.dumps(record, default=_keys, indent=indent)


def as_json(record: object) -> Any:
    """A record, or any data that holds records, as the dicts and lists of its JSON."""
    return json.loads(to_text(record))


def from_json(kind: type[T], data: object) -> T:
    """Build a record from dicts and lists. Raises a ValueError that names the place where they do not fit."""
    import msgspec

    return msgspec.convert(data, kind)


def _keys(record: Any) -> dict[str, object]:
    kept = {}
    for each in fields(type(record)):
        value, beside = getattr(record, each.name), each.metadata.get(_WRITTEN, each.name)
        if value is not each.default or beside is None or (beside != each.name and record[beside] is not None):
            kept[each.name] = value
    return kept

"""Finds the credentials inside a case: in its fields, and in texts such as a form, JSON, XML or a multipart body."""

import json
import os
import re
from collections.abc import Iterator, Mapping

from oracle.support.credentials import in_settings

_NAMED_IN_TEXT = re.compile(
    r'"(?P<key>[\w-]+)"\s*:\s*"(?P<json>(?:[^"\\]|\\.)+)"'
    r'|name="(?P<field>[\w-]+)"\r?\n\r?\n(?P<part>[^\r\n]+)'
    r"|<(?:\w+:)?(?P<tag>[\w-]+)[^<>]*>(?P<xml>[^<>]+)</"
    r'|\b(?P<argument>\w+):\s*\\?"(?P<graphql>[^"\\]+)\\?"'
)
_FORM = re.compile(r"[\w.%\[\]-]+=[^\s&]*&\S+")
_SHORTEST = 4
"""A shorter value would also be found in the other words of a command."""


def named_in_text(text: str) -> Iterator[tuple[str, tuple[int, int]]]:
    """The name and the span of each value in a text that is JSON, multipart, XML, GraphQL or the like."""
    for found in _NAMED_IN_TEXT.finditer(text):
        assert found.lastindex
        yield found[found.lastindex - 1], found.span(found.lastindex)


def in_case(case: object) -> Iterator[str]:
    """Each credential as it is, and as it stands in a JSON body."""
    for secret in in_settings(_opened(case), {}):
        if len(secret) >= _SHORTEST:
            yield from (secret, json.dumps(secret, ensure_ascii=False)[1:-1])


def _opened(value: object) -> object:
    """The value, with the fields that each of its texts holds beside that text."""
    if isinstance(value, Mapping):
        return {key: _opened(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_opened(item) for item in value]
    if not isinstance(value, str | bytes):
        return value
    if _FORM.fullmatch(text := os.fsdecode(value)):
        return text.split("&")
    fields = [{name: text[start:end]} for name, (start, end) in named_in_text(text)]
    return [text, *fields] if fields else text

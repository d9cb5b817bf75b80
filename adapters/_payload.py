"""A case as the bytes or text that a program outside Python gets."""

import json
import os

from oracle import Unsupported, context

FIELD = r"(?<!\$)\{([A-Za-z_][A-Za-z0-9_]*)\}"
"""A `{key}` placeholder, which a dict case fills. `${NAME}` is not one."""
_BINARY = (bytes, bytearray, memoryview)


def as_bytes(value: object) -> bytes:
    """Bytes as they are, text as UTF-8, a path as its file's content, and anything else as JSON."""
    if isinstance(value, _BINARY):
        return bytes(value)
    if isinstance(value, os.PathLike):
        if context.in_place:
            raise Unsupported("this fault needs a side that is given the file's path, and not its content")
        with open(value, "rb") as file:
            return file.read()
    try:
        return (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise Unsupported(f"the case cannot be sent as bytes, UTF-8 or JSON: {error}") from None


def field(case: dict[object, object], key: str) -> object:
    """The value for the placeholder `{key}`. A missing one must not end the run, since shrinking drops keys."""
    if key not in case:
        raise Unsupported(f"the case has no key {key!r} to fill {{{key}}} with")
    return case[key]

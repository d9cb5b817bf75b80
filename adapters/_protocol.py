"""The lines that `worker:` sends and reads. worker.schema.json states the same rules for other languages."""

import base64
import json
import math
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from typing import NamedTuple

from oracle import Failed, Rejected, Unsupported

VERSION = 1
_SAFE_INTEGER = 2**53 - 1  # Past this, a reader that parses numbers as doubles loses digits.
_TAGS = ("$bytes", "$int", "$float", "$map")
_VERDICTS = ("output", "rejected", "failed", "unsupported")
_INTEGER = re.compile(r"-?[0-9]+")
_FLOAT = re.compile(r"NaN|-?Infinity|-?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?")


class Malformed(Exception):
    """A line that breaks the protocol. The message completes "the line ..."."""


def request(number: int, fields: dict[str, object]) -> bytes:
    try:
        return _encode({"id": number} | {key: _tag(value) for key, value in fields.items()}).encode() + b"\n"
    except RecursionError:
        raise Unsupported("the case is nested too deeply to send to a worker") from None


def _tag(value: object) -> object:
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, int):
        return value if abs(value) <= _SAFE_INTEGER else {"$int": str(Decimal(value))}  # str() stops at 4,300 digits.
    if isinstance(value, float):
        return value if math.isfinite(value) else {"$float": json.dumps(value)}
    if isinstance(value, bytes | bytearray):
        return {"$bytes": base64.b64encode(value).decode()}
    if isinstance(value, list | tuple):
        return [_tag(item) for item in value]
    if isinstance(value, dict):
        if all(isinstance(key, str) for key in value) and not (len(value) == 1 and next(iter(value)) in _TAGS):
            return {key: _tag(item) for key, item in value.items()}
        return {"$map": [[_tag(key), _tag(item)] for key, item in value.items()]}
    if isinstance(value, os.PathLike):
        return os.path.abspath(value)
    raise Unsupported(f"a {type(value).__name__} cannot be sent to a worker")


def _untag(pairs: list[tuple[str, object]]) -> object:
    if len(pairs) != 1 or pairs[0][0] not in _TAGS:
        return _mapping(pairs)
    match pairs[0]:
        case "$bytes", str(text):
            with suppress(ValueError):
                # The decoder forgives stray characters and padding, even when asked to validate.
                if base64.b64encode(data := base64.b64decode(text)).decode() == text:
                    return data
            raise Malformed('holds a "$bytes" that is not base64')
        case "$int", str(text) if _INTEGER.fullmatch(text):
            return int(Decimal(text))
        case "$float", str(text) if _FLOAT.fullmatch(text):
            return float(text)
        case "$map", list(items) if all(isinstance(item, list) and len(item) == 2 for item in items):
            return _mapping([(_key(key), item) for key, item in items])
    raise Malformed(f'holds a "{pairs[0][0]}" with the wrong kind of content')


def _key(value: object) -> object:
    if isinstance(value, dict):
        raise Malformed('holds a "$map" with an object as a key')
    return tuple(map(_key, value)) if isinstance(value, list) else value


def _mapping(pairs: Sequence[tuple[object, object]]) -> dict[object, object]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise Malformed("repeats a key in one object")  # Keeping either value could hide a difference.
    return mapping


def _integer(text: str) -> int | float:
    if text == "-0":
        return -0.0  # How Go, among others, writes negative zero.
    return int(text) if len(text) < 100 else int(Decimal(text))


_encode = json.JSONEncoder(separators=(",", ":")).encode
_decode = json.JSONDecoder(object_pairs_hook=_untag, parse_int=_integer).decode


def _message(line: bytes) -> dict[object, object]:
    try:
        message = _decode(line.decode())
    except UnicodeDecodeError:
        raise Malformed("is not UTF-8") from None
    except ValueError:
        raise Malformed("is not JSON") from None
    except RecursionError:
        raise Malformed("is nested too deeply to read") from None
    if not isinstance(message, dict):
        raise Malformed("is not a JSON object")
    return message


class Handshake(NamedTuple):
    """What a worker says of itself in its first line."""

    version: str
    has_sessions: bool


def handshake(line: bytes) -> Handshake:
    hello = _message(line)
    if type(hello.get("protocol")) is not int:
        raise Malformed("is not a handshake")
    if hello["protocol"] != VERSION:
        raise Malformed(f"asks for another version of the protocol than {VERSION}")
    for key in ("name", "version"):
        if not isinstance(hello.get(key), str):
            raise Malformed(f'needs a string "{key}"')
    if not isinstance(hello.get("sessions", False), bool):
        raise Malformed('needs true or false for "sessions"')
    return Handshake(f"{hello['name']} {hello['version']}", bool(hello.get("sessions")))


def reply(line: bytes) -> tuple[int, object]:
    """The request's id, and its output or the exception that stands for its outcome."""
    message = _message(line)
    number = message.get("id")
    if type(number) is not int:
        raise Malformed('has no integer "id"')
    if len(message) == 2 and "output" in message:
        return number, message["output"]
    if unknown := [key for key in message if key not in ("id", "kind", *_VERDICTS)]:
        raise Malformed(f"has the unknown key {unknown[0]!a:.40}")
    verdicts = [key for key in _VERDICTS if key in message]
    if len(verdicts) != 1:
        raise Malformed('needs exactly one of "output", "rejected", "failed" and "unsupported"')
    match verdicts[0], message[verdicts[0]], message.get("kind"):
        case "rejected", str(text), str() | None as kind:
            return number, Rejected(text, kind=kind)
        case "failed", str(text), str(kind):
            return number, Failed(text, kind=kind)
        case "unsupported", str(text), None:
            return number, Unsupported(text)
    raise Malformed('needs a string as its message, and a string "kind" with "failed" (optional with "rejected")')

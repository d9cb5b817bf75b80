"""The form of a sequence: a list of requests, in which `{0.id}` stands for the `id` that response 0 gave."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote, unquote

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping, Sequence
    from typing import Any, TypeGuard

    Step = dict[str, Any]

REQUEST_KEYS = ("method", "path", "query", "headers", "body")
NOTE_KEYS = ("ids", "recorded", "unlinked", "operation")
"""What a step may say beside its request: its response's server-made fields, its status in a recording, whether
that lacks an earlier response from which the step may have taken an id, and its name in an OpenAPI document."""
SAFE_METHODS = ("GET", "HEAD", "OPTIONS", "TRACE", "QUERY")
METHODS = (*SAFE_METHODS, "POST", "PUT", "PATCH", "DELETE")

_PARTS = ("body", "headers", "cookies")
_BARE = r'\{(?P<step>\d{1,9})\.(?P<field>[^.{}\s!"]+(?:\.[^.{}\s!"]+)*)(?P<text>!s)?\}'
_REFERENCE = re.compile(rf"(?P<open>\{{)?{_BARE}(?P<close>\}})?")


class Reference(NamedTuple):
    """A value in an earlier response."""

    step: int
    field: tuple[str, ...]
    """Starts with "body", "headers" or "cookies". Inside a URL, a number is a segment and a name a parameter."""
    as_text: bool = False
    """True where a number is to be sent as a string."""

    def __str__(self) -> str:
        return f"{{{self.step}.{field_name(self.field)}{'!s' * self.as_text}}}"


def read_field(name: str) -> tuple[str, ...]:
    """The field that a dotted name such as `owner.id` or `headers.location` stands for."""
    names = [unquote(each) for each in name.split(".")]
    if names[0] == "headers" and len(names) > 1:
        names[1] = names[1].lower()
    return tuple(names) if names[0] in _PARTS else ("body", *names)


def field_name(field: Sequence[str]) -> str:
    """The reverse of `read_field`."""
    short = field[0] == "body" and len(field) > 1 and field[1] not in _PARTS
    return ".".join(quote(name, safe="@$|").replace(".", "%2E") for name in field[short:])


def pieces(text: str) -> Sequence[str | Reference]:
    """A text as its references and what lies between them. `{{0.id}}` is the text `{0.id}`."""
    return _pieces(text) if "{" in text else [text] * bool(text)


@lru_cache(maxsize=1024)
def _pieces(text: str) -> Sequence[str | Reference]:
    found: list[str | Reference] = []
    done = 0
    for match in _REFERENCE.finditer(text):
        before, done = text[done : match.start()], match.end()
        if match["open"] and match["close"]:
            found.append(before + match[0][1:-1])
        else:
            reference = Reference(int(match["step"]), read_field(match["field"]), bool(match["text"]))
            found += [before + (match["open"] or ""), reference, match["close"] or ""]
    return [piece for piece in (*found, text[done:]) if piece != ""]


def escaped(text: str) -> str:
    """A text that `pieces` reads as itself."""
    return re.sub(_BARE, r"{\g<0>}", text) if "{" in text else text


def with_texts(value: Any, change: Callable[[str], object]) -> Any:
    """A copy of JSON-like data with each string changed. Keys stay."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {key: with_texts(item, change) for key, item in value.items()}
    return [with_texts(item, change) for item in value] if isinstance(value, (list, tuple)) else value


def leaves(value: object, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], object]]:
    """Each value without parts in JSON-like data, with the keys and indexes that lead to it."""
    if isinstance(value, (dict, list, tuple)):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*path, str(key)))
    else:
        yield path, value


def request_of(step: Step) -> Step:
    """The part of a step that is sent."""
    return {key: step[key] for key in REQUEST_KEYS if key in step}


def references_in(step: Step) -> Iterator[tuple[tuple[str, ...], Reference]]:
    """Each reference, with the place in the request where it stands."""
    for place, value in leaves(request_of(step)):
        if isinstance(value, str) and "{" in value:
            yield from ((place, piece) for piece in pieces(value) if isinstance(piece, Reference))


def renumbered(step: Step, numbers: Mapping[int, int]) -> Step:
    """The step, with each reference to an old number naming the new one."""

    def changed(text: str) -> str:
        return "".join(
            str(part._replace(step=numbers[part.step])) if isinstance(part, Reference) else escaped(part)
            for part in pieces(text)
        )

    return {**step, **with_texts(request_of(step), changed)}


def method_of(step: Mapping[str, object]) -> str:
    """The method that a step is sent with, unless the side has a `method` option."""
    return str(step.get("method") or ("POST" if "body" in step else "GET")).upper()


def is_sequence(case: object) -> TypeGuard[Sequence[Step]]:
    """Whether a case is a list of requests, and not a JSON array to be sent as one body."""
    if not isinstance(case, (list, tuple)) or not all(isinstance(step, dict) for step in case):
        return False
    return any(
        step.keys() <= {*REQUEST_KEYS, *NOTE_KEYS}
        and (step.get("method") in METHODS or str(step.get("path")).startswith("/"))
        for step in case
    )


def carries_ids(case: object) -> bool:
    """Whether a case is a sequence that cannot be played as so many separate requests."""
    return is_sequence(case) and any(step.keys() & set(NOTE_KEYS) or any(references_in(step)) for step in case)


def mistake_in(steps: Sequence[Step]) -> str | None:
    """What is wrong with a sequence as it is written."""
    for number, step in enumerate(steps):
        if unknown := step.keys() - {*REQUEST_KEYS, *NOTE_KEYS}:
            return f"step {number} has the key {min(map(repr, unknown))}; a request has {', '.join(REQUEST_KEYS)}"
        ids = step.get("ids", [])
        if not isinstance(ids, (list, tuple)) or not all(isinstance(name, str) and name for name in ids):
            return f'step {number} has ids that are not a list of fields, such as ["id"]'
        for _, reference in references_in(step):
            if reference.step >= number:
                return f"step {number} uses {reference}, which is not from an earlier step; steps count from 0"
    return None

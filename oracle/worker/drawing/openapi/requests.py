"""From a case of Schemathesis to a step of a sequence."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import requests

from oracle.worker.sequences.steps import Reference, escaped, with_texts

if TYPE_CHECKING:
    from oracle.worker.sequences.steps import Step

_MARK = "0carried0by0oracle0"
_BOUNDARY = "boundary0of0oracle"


class Marks:
    """Texts that stand for references while a request is encoded, and that no encoding changes."""

    def __init__(self) -> None:
        self._references: list[Reference] = []

    def of(self, reference: Reference) -> str:
        if reference not in self._references:
            self._references.append(reference)
        return f"{_MARK}{self._references.index(reference)}0x"

    def restored(self, text: str) -> str:
        text = escaped(text)
        if _MARK not in text:
            return text
        return re.sub(rf"{_MARK}(\d+)0x", lambda found: str(self._references[int(found[1])]), text)


def step_for(case: Any, prefix: str, marks: Marks) -> Step:
    """Parameters and bodies are encoded as the document says. A JSON body stays a value."""
    sent = case.as_transport_kwargs(base_url="http://localhost")
    request: Any = requests.PreparedRequest()
    request.prepare_headers(None)
    step: Step = {"method": case.method.upper(), "path": prefix + case.formatted_path}
    if query := request._encode_params(sent["params"] or ""):
        step["query"] = query
    headers = {name.lower(): str(value) for name, value in (case.headers or {}).items()}
    if sent["cookies"]:
        headers["cookie"] = "; ".join(f"{name}={value}" for name, value in sent["cookies"].items())
    media_type = sent["headers"].get("content-type")
    if sent.get("json") is not None:
        step["body"] = sent["json"] if isinstance(sent["json"], (dict, list)) else json.dumps(sent["json"])
    elif "data" in sent or "files" in sent:
        request.prepare_body(sent.get("data"), sent.get("files"))
        step["body"], media_type = _steady(request.body or b"", media_type or request.headers.get("content-type"))
    if media_type and (media_type != "application/json" or not isinstance(step.get("body"), (dict, list))):
        headers["content-type"] = media_type
    if headers:
        step["headers"] = headers
    return dict(with_texts(step, marks.restored))


def _steady(body: bytes | str, media_type: str | None) -> tuple[bytes | str, str | None]:
    """A body without the random boundary that it may have, and as text if it can be."""
    content = body if isinstance(body, bytes) else body.encode()
    if media_type and (boundary := media_type.partition("boundary=")[2]):
        content, media_type = (
            content.replace(boundary.encode(), _BOUNDARY.encode()),
            media_type.replace(boundary, _BOUNDARY),
        )
    with suppress(UnicodeError):
        return content.decode(), media_type
    return content, media_type

"""A golden as files: tagged JSON laid out for people and for line diffs, with its pictures beside it as PNG."""

from __future__ import annotations

import io
import json
import math
import re
from collections.abc import Callable
from typing import Any

from oracle.errors import Missing
from oracle.values.node import ARRAY, IMAGE, Node, elements
from oracle.values.tagged import from_tagged, to_tagged

MARK = "oracle_golden"
"""The key that holds the version. Near the start of a JSON or PNG file, it says that the file is ours."""
VERSION = 2
"""Version 1 has no "observed", and holds less of some objects. `decode` marks such a golden as "partial"."""

_KINDS = ("returned", "rejected", "failed")
_TEXTS = ("case", "comparison", "test", "input", "input_sha256", "outcome", "error", "message", "answers_in")
_VALUES = ("value", "argument", "observed")
_PNG_MODES = ("L", "LA", "RGB", "RGBA")
_MAX_LISTED = 10_000
_LINE = re.compile(r"[^\n]*\n|[^\n]+")

Golden = dict[str, Any]
"""The keys of a golden's file, less the version, with frozen values."""


class Newer(ValueError):
    """The golden is in a format that only a later oracle reads."""


def encode(golden: Golden) -> tuple[bytes, list[bytes]]:
    """The JSON file, and the pictures that it refers to by number from 1."""
    pictures: list[bytes] = []

    def readable(data: Any) -> Any:
        if type(data) is str and "\n" in data[:-1]:
            return {"$lines": _LINE.findall(data)}
        if type(data) is list:
            return [readable(item) for item in data]
        if type(data) is not dict:
            return data
        kind = data.get("$object", {}).get("kind")
        if kind == IMAGE and (png := _as_png(data)):
            pictures.append(png)
            others = {name: item for name, item in data["$object"]["attrs"].items() if name != "frames"}
            return {"$png": len(pictures), **others}
        if kind == ARRAY:
            data = _listed(data)
        return {key: readable(item) for key, item in data.items()}

    document = {MARK: VERSION, **{key: readable(to_tagged(item)) for key, item in golden.items() if key != "partial"}}
    return _laid_out(document), pictures


def with_owner(text: bytes, owner: str) -> bytes:
    """A sound golden's file, as recorded by another comparison."""
    document = json.loads(text)
    owned = {"comparison": to_tagged(owner)}
    return _laid_out({MARK: VERSION, "case": document["case"], **owned} | document | owned)


def _laid_out(document: dict[str, Any]) -> bytes:
    return (json.dumps(document, indent=2, ensure_ascii=False) + "\n").encode()


def decode(text: bytes, picture: Callable[[int], bytes] | None) -> Golden:
    """Raises ValueError where it is damaged. Without `picture`, each picture is left as None."""

    def restored(data: dict[str, Any]) -> Any:
        if "$lines" in data:
            return "".join(data["$lines"])
        if "$png" in data:
            if picture is None:
                return None
            node = _from_png(picture(int(data.pop("$png"))))
            node.attrs.update(from_tagged(data))
            return node
        return data

    try:
        document = json.loads(text, object_hook=restored if b'"$lines"' in text or b'"$png"' in text else None)
        version = document.pop(MARK)
        if version not in (1, VERSION):
            raise Newer(f"it is in format {version!r:.20}, and this oracle reads formats up to {VERSION}")
        golden = {key: item if type(item) is str else from_tagged(item) for key, item in document.items()}
    except (TypeError, KeyError, AttributeError, RecursionError) as error:
        raise ValueError(f"its structure is wrong ({type(error).__name__}: {error})") from None
    if odd := [key for key, item in golden.items() if key not in _VALUES and not (key in _TEXTS and type(item) is str)]:
        raise ValueError(f"{odd[0]!r} is unknown, or has the wrong type")
    if golden.get("outcome") not in _KINDS:
        raise ValueError(f"its outcome is not one of {', '.join(_KINDS)}")
    has_value = golden["outcome"] == "returned" or "answers_in" in golden
    for key in ("case", *["value"] * has_value, *["error"] * (golden["outcome"] != "returned")):
        if key not in golden:
            raise ValueError(f"it has no {key!r}")
    if type(golden.get("observed", {})) is not dict:
        raise ValueError("'observed' has the wrong type")
    return golden if version == VERSION else golden | {"partial": True}


def _listed(data: dict[str, Any]) -> dict[str, Any]:
    """A small array with its numbers spelled out, in place of their bytes."""
    body = data["$object"]
    if type(body.get("content")) is not dict or not body["content"].keys() & {"$bytes", "$utf8"}:
        return data
    try:
        array = from_tagged(data)
    except ValueError:  # it lies so deep that its shape was lifted out into a part of its own
        return data
    if math.prod(array.attrs["shape"]) > _MAX_LISTED or len(array.attrs["shape"]) > 32:
        return data
    return {"$object": {**body, "content": to_tagged(elements(array))}}


def _as_png(data: dict[str, Any]) -> bytes | None:
    """None where PNG cannot hold it exactly. Its pixels then stay in the JSON."""
    try:
        from PIL import Image, PngImagePlugin

        node = from_tagged(data)
    except (ImportError, ValueError):
        return None
    (mode, *size), *later_frames = node.attrs["frames"]
    if later_frames or mode not in _PNG_MODES or not all(size):
        return None
    buffer, info = io.BytesIO(), PngImagePlugin.PngInfo()
    info.add_text(MARK, str(VERSION))
    Image.frombytes(mode, (size[0], size[1]), node.content).save(buffer, "PNG", pnginfo=info)
    return buffer.getvalue()


def _from_png(png: bytes) -> Node:
    from oracle.values.freeze import Freezer

    try:
        from PIL import Image
    except ImportError:
        raise Missing(
            "a golden that holds a picture needs Pillow", hint="pip install 'oracle-difftest[images]'"
        ) from None
    try:
        with Image.open(io.BytesIO(png), formats=["PNG"]) as picture:
            picture.load()
            frozen: Node = Freezer().whole(picture)
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError(f"its picture cannot be read: {error}") from None
    return frozen

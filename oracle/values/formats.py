"""Reads text in the formats that `--parse` knows, without losing what tells two texts apart."""

from __future__ import annotations

import io

from oracle.errors import OracleError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from xml.etree.ElementTree import Element


def parse(text: str, form: str) -> object:
    """The value that a text holds. Raises ValueError where it is not in that format."""
    try:
        return FORMATS[form](text)
    except ImportError as error:
        package = "PyYAML" if form == "yaml" else "Python 3.11 or later"
        hint = f"install {package}; --parse root={form} reads the text in oracle's own Python, and not the side's"
        raise OracleError(f"--parse {form} needs the module {error.name}", hint=hint) from None


def _lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


def _json(text: str) -> object:
    from oracle.values.json_text import parse_json

    return parse_json(text)


def _json_lines(text: str) -> list[object]:
    return [_json(line) for line in _lines(text) if line.strip(" \t")]


def _csv(text: str) -> object:
    """Each row as a dict by the header's names. Where those would lose something, every line as a list."""
    import csv

    limit = csv.field_size_limit(max(len(text), csv.field_size_limit()))
    try:
        lines = list(csv.reader(io.StringIO(text, newline=""), strict=True))
    except csv.Error as error:
        raise ValueError(str(error)) from None
    finally:
        csv.field_size_limit(limit)
    if len(lines) < 2 or any(len(line) != len(set(lines[0])) for line in lines):
        return lines
    return [dict(zip(lines[0], line)) for line in lines[1:]]


def _toml(text: str) -> object:
    import tomllib

    return tomllib.loads(text)


def _yaml(text: str) -> object:
    from oracle.values.yaml_text import parse_yaml

    return parse_yaml(text)


def _xml(text: str) -> object:
    from xml.etree import ElementTree

    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise ValueError(str(error)) from None
    return {root.tag: _element(root)}


def _element(element: Element) -> dict[str, object]:
    """Attributes as "@name", and the children in their order. Blanks count only in an element that holds text."""
    members: dict[str, object] = {f"@{name}": value for name, value in element.attrib.items()}
    texts = [element.text or "", *(child.tail or "" for child in element)]
    if len(element):
        members["children"] = [{child.tag: _element(child)} for child in element]
        if "".join(texts).strip(" \t\r\n"):
            members["text"] = texts
    elif element.text:
        members["text"] = element.text
    return members


FORMATS: dict[str, Callable[[str], object]] = {
    "json": _json,
    "jsonl": _json_lines,
    "csv": _csv,
    "toml": _toml,
    "yaml": _yaml,
    "xml": _xml,
    "text": str,
    "lines": _lines,
}

"""Annotations. javap prints each twice, by constant-pool index and then spelt out; this reads the second."""

from __future__ import annotations

import re
from typing import Any

from oracle.adapters.javap.text import Attributes, NotUnderstood, number, unescape

_MAX_DEPTH = 100


def annotations_on(attributes: Attributes) -> list[dict[str, Any]]:
    """The annotations of a class or member, its parameters and the types in its signature, in a fixed order."""
    found = []
    for place in ("", "Parameter", "Type"):
        for visibility in ("Visible", "Invisible"):
            text = attributes.get(f"Runtime{visibility}{place}Annotations")
            if text is None:
                continue
            reader, parameter = _Reader(text), {}
            while not reader.take(r"\n*\Z"):
                if heading := reader.take(r"\n+ +parameter (\d+):(?:\\u0020)?"):
                    parameter = {"parameter": int(heading[1])}
                    continue
                target = reader.expect(r"\n+ +\d+: #\d+\(\S*\)(?:: (.+))?\n +")[1]
                where = {"target": target} if target else parameter
                found.append({**reader.annotation(), "visible": visibility == "Visible", **where})
    return found


def default_of(attributes: Attributes) -> Any:
    """The default of an annotation's element, or None."""
    text = attributes.get("AnnotationDefault")
    if text is None:
        return None
    reader = _Reader(text)
    reader.expect(r"\n +default_value: \S+\n +")
    value = reader.value()
    reader.expect(r"\n*\Z")
    return value


class _Reader:
    def __init__(self, text: str) -> None:
        self._text = text
        self._position = 0

    def take(self, pattern: str) -> re.Match[str] | None:
        found = re.compile(pattern).match(self._text, self._position)
        if found:
            self._position = found.end()
        return found

    def expect(self, pattern: str) -> re.Match[str]:
        found = self.take(pattern)
        if found is None:
            raise NotUnderstood(f"unexpected text in an annotation: {self._text[self._position :][:200]!r}")
        return found

    def annotation(self, depth: int = 0) -> dict[str, Any]:
        name = self.expect(r"[^(,\]\n]+")[0].replace(".", "/")
        values = {}
        if self.take(r"\("):
            while not self.take(r"\n +\)"):
                element = unescape(self.expect(r"\n +([^=\n]+)=")[1])
                values[element] = self.value(depth + 1)
        return {"type": name, "values": values}

    def value(self, depth: int = 0) -> Any:
        if depth > _MAX_DEPTH:
            raise NotUnderstood(f"annotations nest more than {_MAX_DEPTH} deep")
        if found := self.take(r'"([^"\\\n]*(?:\\.[^"\\\n]*)*)"'):
            return unescape(found[1])
        # A character is printed as it is, and a line break gets indented like any other.
        if found := self.take(r"'(?:(\n) +|(.))'"):
            return found[1] or found[2]
        if self.take(r"\["):
            items: list[Any] = []
            while not self.take(r"\]"):
                self.expect("," if items else "")
                items.append(self.value(depth + 1))
            return items
        if self.take("@"):
            return self.annotation(depth)
        if found := self.take(r"class (\[*(?:L[^;\n]+;|[A-Z]))"):
            return {"class": unescape(found[1])}
        if found := self.take(r"L([^;\n]+);\.([^,\]\n]+)"):
            return {"enum": unescape(found[1]), "name": unescape(found[2])}
        if found := self.take("true|false"):
            return found[0] == "true"
        return number(self.expect(r"(?:\((?:byte|short)\) )?([^,\]\n]+)")[1])

"""Annotations. javap prints each twice, by constant-pool index and then spelt out; this reads the second."""

import re

from oracle.adapters.javap.class_file import Cursor
from oracle.adapters.javap.listing import Attributes
from oracle.adapters.javap.text import NotUnderstood, escaped, one_line

_MAX_DEPTH = 100
_LAYOUT = re.compile(r"[ \n]*")
# By the target_type of a type annotation, the size of its target_info. That of a local variable is a table.
_TARGET_SIZES = {0x00: 1, 0x01: 1, 0x13: 0, 0x14: 0, 0x15: 0, 0x16: 1} | dict.fromkeys(range(0x47, 0x4C), 3)
_LOCAL_VARIABLE = (0x40, 0x41)


def annotations_on(attributes: Attributes, tags: list[str]) -> list[dict[str, object]]:
    """The annotations of a class or member, its parameters and the types in its signature, in a fixed order.

    `tags` gains the tag of each value, which tells a byte from an int and a char from a string.
    """
    found = []
    for place in ("", "Parameter", "Type"):
        for visibility in ("Visible", "Invisible"):
            if attribute := attributes.get(f"Runtime{visibility}{place}Annotations"):
                reader = _Reader(*attribute, tags)
                listed = reader.parameters() if place == "Parameter" else reader.annotations(on_types=bool(place))
                reader.finish()
                found += [annotation | {"visible": visibility == "Visible"} for annotation in listed]
    return found


def default_of(attributes: Attributes, tags: list[str]) -> object:
    """The default of an annotation's element, or None."""
    attribute = attributes.get("AnnotationDefault")
    if attribute is None:
        return None
    reader = _Reader(*attribute, tags)
    reader.expect(r"default_value: \S+\n")
    value = reader.value(0)
    reader.finish()
    return value


class _Reader:
    """Goes through an attribute's text and its bytes in step."""

    def __init__(self, text: str, cursor: Cursor, tags: list[str]) -> None:
        self._text, self._cursor, self._tags = text, cursor, tags
        self._position = 0

    def _next(self) -> int:
        layout = _LAYOUT.match(self._text, self._position)
        assert layout
        return layout.end()

    def _unexpected(self) -> NotUnderstood:
        return NotUnderstood(f"unexpected text in an annotation: {self._text[self._position :][:200]!r}")

    def expect(self, pattern: str) -> re.Match[str]:
        found = re.compile(pattern).match(self._text, self._next())
        if found is None:
            raise self._unexpected()
        self._position = found.end()
        return found

    def skip(self, literal: str) -> None:
        start, literal = self._next(), literal.strip(" ")
        if not self._text.startswith(literal, start):
            raise self._unexpected()
        self._position = start + len(literal)

    def finish(self) -> None:
        self.expect(r"\Z")

    def parameters(self) -> list[dict[str, object]]:
        found = []
        for index in self._cursor.rows(1):
            self.skip(f"parameter {index}:")
            found += [annotation | {"parameter": index} for annotation in self.annotations(on_types=False)]
        return found

    def annotations(self, *, on_types: bool) -> list[dict[str, object]]:
        found = []
        for _ in self._cursor.rows():
            if on_types:
                kind = self._cursor.number(1)
                self._cursor.take(6 * self._cursor.number() if kind in _LOCAL_VARIABLE else _TARGET_SIZES.get(kind, 2))
                self._cursor.take(2 * self._cursor.number(1))
            target = self.expect(r"\d+: #\d+\(\S*\)(?:: (.+))?\n")[1]
            found.append(self._annotation(0) | ({"target": target} if target else {}))
        return found

    def _class(self) -> str:
        descriptor = self._cursor.text()
        if not (descriptor.startswith("L") and descriptor.endswith(";")):
            raise NotUnderstood(f"{descriptor!r} is not a class's descriptor")
        return descriptor[1:-1]

    def _annotation(self, depth: int) -> dict[str, object]:
        name, elements, values = self._class(), self._cursor.rows(), {}
        self.skip(one_line(name.replace("/", ".")) + "(" * bool(elements))
        for _ in elements:
            element = self._cursor.text()
            if element in values:
                raise NotUnderstood(f"the annotation {name!r} has the element {element!r} twice")
            self.skip(f"{escaped(element)}=")
            values[element] = self.value(depth + 1)
        self.skip(")" * bool(elements))
        return {"type": name, "values": values}

    def value(self, depth: int) -> object:
        if depth > _MAX_DEPTH:
            raise NotUnderstood(f"annotations nest more than {_MAX_DEPTH} deep")
        tag = chr(self._cursor.number(1))
        self._tags.append(tag)
        if tag == "@":
            self.skip("@")
            return self._annotation(depth)
        if tag == "[":
            items = []
            self.skip("[")
            for index in self._cursor.rows():
                self.skip("," * bool(index))
                items.append(self.value(depth + 1))
            self.skip("]")
            return items
        if tag == "e":
            owner, name = self._class(), self._cursor.text()
            self.skip(escaped(f"L{owner};.{name}"))
            return {"enum": owner, "name": name}
        if tag in "cs":
            text = self._cursor.text()
            self.skip(f"class {escaped(text)}" if tag == "c" else f'"{escaped(text)}"')
            return {"class": text} if tag == "c" else text
        index = self._cursor.number()
        if tag == "C":
            return self.expect(r"'(?:\.\\n|(.))'")[1] or "\n"
        if tag == "Z":
            return self.expect("true|false")[0] == "true"
        return self._cursor.file.confirmed_number(self.expect(r"(?:\((?:byte|short)\) )?([^,\]\n]+)")[1], index)

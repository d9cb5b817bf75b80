"""The outline of what `javap -p -v` prints: the class's header, its members, and the text of their attributes."""

from __future__ import annotations

import re
from typing import NamedTuple

_HEADER = re.compile(
    r"^(?P<declaration>\S.*)\n"
    r"  minor version: (?P<minor>\d+)\n"
    r"  major version: (?P<major>\d+)\n"
    r"  flags: \(0x(?P<flags>\w{4})\).*\n"
    r"  this_class: #\d+ +// (?P<name>.+)\n"
    r"  super_class: #\d+(?: +// (?P<super>.+))?\n"
    r"  interfaces: (?P<interfaces>\d+), fields: (?P<fields>\d+), methods: (?P<methods>\d+), attributes: \d+\n"
    r"(?:Constant pool:\n(?: +#.*\n)*)?"
    r"\{\n",
    re.MULTILINE,
)
_MEMBER = re.compile(r"  (\S.*);\n    descriptor: (.+)\n    flags: \(0x(\w{4})\).*\n((?:    .*\n|\n)*)")
_TYPE_ARGUMENTS = re.compile(r"<[^<>]*>")
_ESCAPE = re.compile(r"\\(u[0-9a-f]{4}|.)")
_ESCAPED = {"b": "\b", "t": "\t", "n": "\n", "f": "\f", "r": "\r", '"': '"', "'": "'", "\\": "\\"}
_CONSTANT = re.compile(r""" = ("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.|\\u\w{4})'|\S+)$""")

INTERFACE, SYNTHETIC = 0x0200, 0x1000
# The flags that javap prints as a word before a member.
_FIELD_WORDS, _METHOD_WORDS = 0x00DF, 0x0D3F
_ABSTRACT_STATIC_PRIVATE = 0x040A


class NotUnderstood(Exception):
    """javap printed something that this parser has no sure reading of."""


class Member(NamedTuple):
    name: str
    descriptor: str
    flags: int
    constant: str | None
    """The value as `-constants` spells it."""
    attributes: str


class Listing:
    """One class. `class_file` only serves to confirm a name whose end the text leaves in doubt."""

    def __init__(self, text: str, class_file: bytes) -> None:
        header = _HEADER.search(text)
        if header is None:
            raise NotUnderstood(f"no class header in {text[:300]!r}")
        self._class_file = class_file
        self.declaration = header["declaration"]
        self.version = int(header["major"]), int(header["minor"])
        self.flags = int(header["flags"], 16)
        self.name = class_name(header["name"])
        self.super = class_name(header["super"]) if header["super"] else None
        self.interface_count = int(header["interfaces"])

        self.members: list[Member] = []
        fields, position = int(header["fields"]), header.end()
        for index in range(fields + int(header["methods"])):
            member = _MEMBER.match(text, position)
            if member is None:
                raise NotUnderstood(f"expected a member, found {text[position : position + 200]!r}")
            position = member.end()
            read = self._field if index < fields else self._method
            self.members.append(read(member[1], member[2], int(member[3], 16), member[4]))
        if not text.startswith("}\n", position):
            raise NotUnderstood(f"expected the end of the members, found {text[position : position + 200]!r}")
        self.attributes = text[position + 2 :]

    def _field(self, line: str, descriptor: str, flags: int, attributes: str) -> Member:
        constant = None
        if "    ConstantValue: " in attributes and (value := _CONSTANT.search(line)):
            line, constant = line[: value.start()], value[1]
        name = _after_type(_bare(line, flags & _FIELD_WORDS), descriptor)
        return Member(self._confirmed(name, line), descriptor, flags, constant, attributes)

    def _method(self, line: str, descriptor: str, flags: int, attributes: str) -> Member:
        rest = _bare(line, flags & _METHOD_WORDS)
        if self.flags & INTERFACE and not flags & _ABSTRACT_STATIC_PRIVATE:
            rest = rest.removeprefix("default ")
        # Type parameters leave the space that followed them.
        rest = rest.removeprefix(" ")
        if rest == "{}" or rest.startswith("{} throws "):
            name = "<clinit>"
        elif descriptor[-1] == "V" and rest.startswith(self.name.replace("/", ".") + "("):
            name = "<init>"
        else:
            returned = descriptor[-1] if descriptor[-1] != ";" else descriptor[_parameters_end(descriptor) :]
            # A class's name may hold parentheses too.
            opened = descriptor.count("(") - returned.count("(")
            name = self._confirmed(_after_type(rest, returned).rsplit("(", opened)[0], line)
        return Member(name, descriptor, flags, None, attributes)

    def _confirmed(self, name: str, line: str) -> str:
        """Kotlin and obfuscators put spaces and parentheses in names: such a one must be a constant of the class."""
        if not name.replace("$", "_").isidentifier():
            units = memoryview(name.encode("utf-16", "surrogatepass")[2:]).cast("H")
            encoded = "".join(map(chr, units)).encode("utf-8", "surrogatepass").replace(b"\0", b"\xc0\x80")
            if not name or b"\1" + len(encoded).to_bytes(4)[2:] + encoded not in self._class_file:
                raise NotUnderstood(f"cannot tell the member's name in {line!r}")
        return name


def erased(text: str) -> str:
    """`text` without its type arguments and type parameters."""
    count = "<" in text
    while count:
        text, count = _TYPE_ARGUMENTS.subn("", text)  # type: ignore[assignment]
    return text


def unescape(text: str) -> str:
    """Undo the Java escapes with which javap prints a constant."""
    if "\\" not in text:
        return text
    try:
        units = _ESCAPE.sub(lambda found: _ESCAPED.get(found[1]) or chr(int(found[1][1:], 16)), text)
    except ValueError:
        raise NotUnderstood(f"unknown escape in {text!r}") from None
    return units.encode("utf-16-be", "surrogatepass").decode("utf-16-be", "surrogatepass")


def class_name(text: str) -> str:
    """javap quotes a name that is no Java identifier."""
    return unescape(text[1:-1] if text[0] == text[-1] == '"' else text)


def _bare(line: str, modifiers: int) -> str:
    # Modifiers are counted, not recognised: an obfuscated class may be named `final`.
    return erased(line.split(" ", modifiers.bit_count())[-1])


def _after_type(text: str, descriptor: str) -> str:
    if " " in descriptor:
        spelt = descriptor.lstrip("[")[1:-1].replace("/", ".")
        if text.replace("$", ".").startswith(spelt.replace("$", ".")):
            text = text[len(spelt) :]
    return text.partition(" ")[2]


def _parameters_end(descriptor: str) -> int:
    if descriptor.count(")") == 1:
        return descriptor.index(")") + 1
    parameters = re.match(r"\((?:L[^;]*;|[^)L])*\)", descriptor)
    if parameters is None:
        raise NotUnderstood(f"not a method descriptor: {descriptor!r}")
    return parameters.end()

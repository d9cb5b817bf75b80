"""The outline of what `javap -p -v` prints: the class's header, its members, and the text of their attributes."""

from __future__ import annotations

import re
from functools import cached_property
from typing import NamedTuple

from oracle.adapters.javap.text import Attributes, NotUnderstood, class_name, erased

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

INTERFACE, SYNTHETIC = 0x0200, 0x1000
# The flags that javap prints as a word before a member.
_FIELD_WORDS, _METHOD_WORDS = 0x00DF, 0x0D3F
_ABSTRACT_STATIC_PRIVATE = 0x040A


class Member(NamedTuple):
    name: str
    descriptor: str
    flags: int
    printed: str
    """The text of its attributes."""

    @property
    def key(self) -> str:
        return f"{self.name}:{self.descriptor}"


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
        self._printed = text[position + 2 :]

    @cached_property
    def attributes(self) -> Attributes:
        return Attributes(self._printed, indent=0)

    @cached_property
    def member_attributes(self) -> dict[str, Attributes]:
        return {member.key: Attributes(member.printed, indent=4) for member in self.members}

    def has_constant(self, text: str) -> bool:
        """Whether the class file holds `text` as a whole string."""
        units = memoryview(text.encode("utf-16", "surrogatepass")[2:]).cast("H")
        encoded = "".join(map(chr, units)).encode("utf-8", "surrogatepass").replace(b"\0", b"\xc0\x80")
        return b"\1" + len(encoded).to_bytes(4)[2:] + encoded in self._class_file

    def variable_name(self, line: str, descriptor: str) -> str:
        """The name in the declaration of a field or a record component, which has no modifiers left."""
        return self._confirmed(_after_type(erased(line), descriptor), line + "\n", "\n")

    def _field(self, line: str, descriptor: str, flags: int, printed: str) -> Member:
        return Member(self.variable_name(_bare(line, flags & _FIELD_WORDS), descriptor), descriptor, flags, printed)

    def _method(self, line: str, descriptor: str, flags: int, printed: str) -> Member:
        rest = erased(_bare(line, flags & _METHOD_WORDS))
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
            name = self._confirmed(_after_type(rest, returned).rsplit("(", opened)[0], line, "(")
        return Member(name, descriptor, flags, printed)

    def _confirmed(self, name: str, line: str, follower: str) -> str:
        """Kotlin and obfuscators put spaces and parentheses in names: such a one must be a constant of the class."""
        plausible = name.replace("$", "_").isidentifier() or (name and self.has_constant(name))
        if not plausible or f" {name}{follower}" not in line:
            raise NotUnderstood(f"cannot tell the member's name in {line!r}")
        return name


def _bare(line: str, modifiers: int) -> str:
    # Modifiers are counted, not recognised: an obfuscated class may be named `final`.
    return line.split(" ", modifiers.bit_count())[-1]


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

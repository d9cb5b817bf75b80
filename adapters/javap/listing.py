"""The outline of what `javap -p -v` prints: the class's header, its members, and the text of their attributes."""

import re
from functools import cached_property
from typing import NamedTuple

from oracle import Rejected
from oracle.adapters.javap.class_file import ClassFile, Cursor
from oracle.adapters.javap.text import NotUnderstood, confirmed_name, one_line, rows

_HEADER = re.compile(
    r"^  minor version: (?P<minor>\d+)\n"
    r"  major version: (?P<major>\d+)\n"
    r"  flags: \(0x(?P<flags>[0-9a-f]{4})\).*\n"
    r"  this_class: #\d+ +// ?(?P<name>.*)\n"
    r"  super_class: #\d+(?: +// ?(?P<super>.*))?\n"
    r"  interfaces: \d+, fields: (?P<fields>\d+), methods: \d+, attributes: \d+\n"
    r"(?:Constant pool:\n(?: +#.*\n)*)?"
    r"\{\n",
    re.MULTILINE,
)
# A declaration may be indented like an attribute, where the name of its type starts with spaces.
_DECLARED = r"  (.*);\n    descriptor: (.+)\n"
_OWN_LINES = r"((?:    .*\n(?!    descriptor: )|\n)*)"
_MEMBER = re.compile(_DECLARED + r"    flags: \(0x([0-9a-f]{4})\).*\n" + _OWN_LINES)
_ATTRIBUTE = r"(\w+):(.*\n(?: .*\n|\n)*)"

SYNTHETIC = 0x1000


class Member(NamedTuple):
    """A field or a method."""

    name: str
    descriptor: str
    flags: int
    printed: str
    """The text of its attributes."""
    position: int
    """Where they start in the class file."""

    @property
    def key(self) -> str:
        return f"{self.name}:{self.descriptor}"


class Attributes:
    """Those of one class, member or record component, whose table is at `cursor`."""

    def __init__(self, printed: str, cursor: Cursor, *, indent: int) -> None:
        printed = ("\n" + printed).replace("\n" + " " * indent, "\n").lstrip("\n")
        self._texts = {row[1]: row[2] for row in rows(printed, _ATTRIBUTE)}
        self._file, self._places = cursor.file, cursor.attributes()

    def get(self, name: str) -> tuple[str, Cursor] | None:
        """An attribute's text, from the colon after its name and as if that name stood at the margin; and its bytes."""
        text, places = self._texts.get(name), self._places.get(name)
        if places is None:
            return None
        contents = {self._file.data[start:end] for start, end in places}
        if text is None and name == "InnerClasses" and contents == {b"\0\0"}:
            return None  # javap prints nothing for it.
        if text is None or len(contents) > 1:
            raise NotUnderstood(f"the {name} attribute is malformed, misplaced or repeated")
        return text.rstrip("\n") + "\n", Cursor(self._file, *places[0])

    def table(self, name: str, pattern: str) -> list[tuple[re.Match[str], Cursor]]:
        """The rows of an attribute that is one table. The caller reads each row's bytes from the cursor, in turn."""
        if (found := self.get(name)) is None:
            return []
        text, cursor = found
        return [(row, cursor) for row in rows(text.removeprefix("\n"), pattern, cursor.number())]


class Listing:
    """One class: javap's text, and the file that it is about."""

    def __init__(self, text: str, class_file: bytes) -> None:
        header = _HEADER.search(text)
        if header is None:
            raise NotUnderstood(f"no class header in {text[:300]!r}")
        file = self.file = ClassFile(class_file)
        self.version = int(header["major"]), int(header["minor"])
        self.flags = int(header["flags"], 16)
        cursor = file.at(file.header + 2)
        self.name = confirmed_name(header["name"], cursor.name())
        parent = cursor.optional_name()
        self.super = parent and confirmed_name(header["super"] or "", parent)
        # Where there is a generic signature, javap prints its interfaces instead, though the JVM ignores those.
        self.interfaces = cursor.names()

        self.members: list[Member] = []
        fields, position = int(header["fields"]), header.end()
        for index, (flags, name_index, descriptor_index, attributes) in enumerate(file.members):
            member = _MEMBER.match(text, position)
            name, descriptor = file.text(name_index), file.text(descriptor_index)
            if not (
                member
                and (member[2], int(member[3], 16)) == (one_line(descriptor), flags)
                and one_line(f" {name}" if index < fields else self._in_declaration(name)) in member[1]
            ):
                raise NotUnderstood(f"expected the member {name!r}, found {text[position : position + 200]!r}")
            position = member.end()
            self.members.append(Member(name, descriptor, flags, member[4], attributes))
        if not text.startswith("}\n", position):
            raise NotUnderstood(f"expected the end of the members, found {text[position : position + 200]!r}")
        self._printed = text[position + 2 :]
        # javap lists both, the JVM refuses the class, and a set would hide one.
        if len({member[:2] for member in self.members}) < len(self.members):
            raise Rejected("the class declares a field or a method twice")

    def _in_declaration(self, method: str) -> str:
        return (
            "{}" if method == "<clinit>" else f"{self.name.replace('/', '.')}(" if method == "<init>" else f" {method}("
        )

    @cached_property
    def attributes(self) -> Attributes:
        return Attributes(self._printed, self.file.at(self.file.end_of_members), indent=0)

    @cached_property
    def member_attributes(self) -> dict[str, Attributes]:
        found = {each.key: Attributes(each.printed, self.file.at(each.position), indent=4) for each in self.members}
        if len(found) < len(self.members):
            raise NotUnderstood("colons in their names give two members the same `name:descriptor`")
        return found

    @cached_property
    def components(self) -> list[tuple[str, str, Attributes]]:
        """The name, descriptor and attributes of each component of a record."""
        found = []
        for row, cursor in self.attributes.table("Record", _DECLARED + _OWN_LINES):
            name, descriptor = cursor.text(), cursor.text()
            if not row[1].endswith(one_line(f" {name}")) or row[2] != one_line(descriptor):
                raise NotUnderstood(f"expected the component {name!r}, found {row[0][:200]!r}")
            found.append((name, descriptor, Attributes(row[3], cursor, indent=4)))
        return found

    def is_synthetic(self, member: Member) -> bool:
        """Before Java 5 an attribute said so, which the quick listing leaves out."""
        if member.flags & SYNTHETIC:
            return True
        return self._has_synthetic_attribute and "Synthetic" in self.file.at(member.position).attributes()

    @cached_property
    def _has_synthetic_attribute(self) -> bool:
        return b"\1\0\tSynthetic" in self.file.data

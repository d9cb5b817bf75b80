"""The tables of a class file, for what javap's text leaves in doubt.

javap prints most names unquoted and drops the spaces that end a line, and a name may hold almost any character. So the
file says where a name ends and how many rows a table has, and javap must have printed just that.
"""

from __future__ import annotations

from struct import Struct
from struct import error as StructError

from oracle.adapters.javap.text import NotUnderstood, joined_surrogates, number

_MEMBER = Struct(">4H").unpack_from
_LENGTH = Struct(">2xI").unpack_from
_NUMBERS = {3: Struct(">i"), 4: Struct(">f"), 5: Struct(">q"), 6: Struct(">d")}
_UTF8, _WIDE = 1, (5, 6)
# By tag, the size of a constant with its tag, and javap's word for those that code can load.
_SIZES = {3: 5, 4: 5, 5: 9, 6: 9, 7: 3, 8: 3, 9: 5, 10: 5, 11: 5, 12: 5, 15: 4, 16: 3, 17: 5, 18: 5, 19: 3, 20: 3}
_KINDS = {3: "int", 4: "float", 5: "long", 6: "double", 7: "class", 8: "String"}
_KINDS |= {15: "MethodHandle", 16: "MethodType", 17: "Dynamic"}


class ClassFile:
    """A class file's bytes, read only as far as is needed to confirm what javap printed."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.members: list[tuple[int, int, int, int]] = []
        """Each one's flags, the indexes of its name and descriptor, and where its attributes start."""
        try:
            self.header = self._read_pool()
            """Where the class's flags start."""
            self.end_of_members = self._read_members(self.header + 8 + 2 * self._u2(self.header + 6))
        except (LookupError, StructError):
            raise NotUnderstood("the class file is cut short, or has an unknown kind of constant") from None

    def _read_pool(self) -> int:
        data, position, count = self.data, 10, self._u2(8)
        starts = self._starts = [0]
        while len(starts) < count:
            starts.append(position)
            tag = data[position]
            if tag == _UTF8:
                position += 3 + (data[position + 1] << 8 | data[position + 2])
            else:
                position += _SIZES[tag]
                if tag in _WIDE:
                    starts.append(0)
        return position

    def _read_members(self, position: int) -> int:
        for _ in ("fields", "methods"):
            count, position = self._u2(position), position + 2
            for _ in range(count):
                flags, name, descriptor, attributes = _MEMBER(self.data, position)
                self.members.append((flags, name, descriptor, position + 6))
                position += 8
                for _ in range(attributes):
                    position += 6 + _LENGTH(self.data, position)[0]
        return position

    def _u2(self, position: int) -> int:
        return self.data[position] << 8 | self.data[position + 1]

    def _start(self, index: int) -> int:
        if not (index < len(self._starts) and self._starts[index]):
            raise NotUnderstood(f"there is no constant #{index}")
        return self._starts[index]

    def kind(self, index: int) -> str | None:
        return _KINDS.get(self.data[self._start(index)])

    def text(self, index: int) -> str:
        data, start = self.data, self._start(index)
        if data[start] != _UTF8:
            raise NotUnderstood(f"the constant #{index} is not text")
        raw = data[start + 3 : start + 3 + (data[start + 1] << 8 | data[start + 2])]
        if raw.isascii():
            return raw.decode()
        try:
            return joined_surrogates(raw.replace(b"\xc0\x80", b"\0").decode("utf-8", "surrogatepass"))
        except UnicodeDecodeError:
            raise NotUnderstood(f"the constant #{index} is not in modified UTF-8") from None

    def name(self, index: int, part: int = 0) -> str:
        """The text that a class, string, module or package refers to, or one part of a name and type."""
        return self.text(self.at(self._start(index) + 1 + 2 * part).number())

    def confirmed_number(self, printed: str, index: int) -> int | float:
        """The number that javap printed, which must be the constant at `index`."""
        start, value = self._start(index), number(printed)
        form = _NUMBERS.get(self.data[start])
        if form is None or repr(form.unpack_from(self.data, start + 1)[0]) != repr(value):
            raise NotUnderstood(f"the constant #{index} is not {printed!r}")
        return value

    def at(self, position: int) -> Cursor:
        return Cursor(self, position, len(self.data))


class Cursor:
    """Reads on through a part of a class file. `text` and `name` take an index, and give what it refers to."""

    def __init__(self, file: ClassFile, position: int, end: int) -> None:
        self.file, self.position, self._end = file, position, end

    def take(self, size: int) -> bytes:
        self.position += size
        if self.position > self._end:
            raise NotUnderstood("an attribute is cut short")
        return self.file.data[self.position - size : self.position]

    def number(self, size: int = 2) -> int:
        return int.from_bytes(self.take(size))

    def rows(self, size: int = 2) -> range:
        return range(self.number(size))

    def text(self) -> str:
        return self.file.text(self.number())

    def name(self) -> str:
        return self.file.name(self.number())

    def names(self) -> list[str]:
        return [self.name() for _ in self.rows()]

    def optional_text(self) -> str | None:
        return self.file.text(index) if (index := self.number()) else None

    def optional_name(self) -> str | None:
        return self.file.name(index) if (index := self.number()) else None

    def attributes(self) -> dict[str, list[tuple[int, int]]]:
        """By name, where the content of each attribute starts and ends."""
        found: dict[str, list[tuple[int, int]]] = {}
        for _ in self.rows():
            name, size = self.text(), self.number(4)
            self.position += size
            found.setdefault(name, []).append((self.position - size, self.position))
        return found

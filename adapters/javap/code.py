"""Disassembly that does not depend on the layout of the constant pool.

Indexes go, and so do their traces: `ldc_w` is `ldc`, and a jump names an instruction's number, not a byte offset.
"""

from __future__ import annotations

import re

from oracle.adapters.javap.class_file import Cursor
from oracle.adapters.javap.listing import Listing
from oracle.adapters.javap.text import NotUnderstood, confirmed_name, confirmed_string, escaped, rows, whole

_CODE = (
    r"\n  stack=(\d+), locals=(\d+), args_size=\d+\n"
    r"((?: +-?\d+: .*\n| +default: .*\n| +\}\n)+)"
    r"(?:  Exception table:\n +from +to +target type\n((?:    .*\n)+))?"
    r"(?:  [A-Z]\w+:|\Z)"
)
_INSTRUCTION = r" +(\d+): (\w+) *(?:\{ // .*\n((?: +\S+: \d+\n)+) +\}|(?:#(\d+)(?:, +(\d+))? +// (.*))|(.*))\n"
_HANDLER = r" +(\d+) +(\d+) +(\d+) +(?:any|Class (.+))\n"
_BOOTSTRAP = r"  \d+: #\d+ (.*)\n    Method arguments:\n((?:      .*\n)*)"
_SHORT_FORMS = {"ldc_w": "ldc", "goto_w": "goto", "jsr_w": "jsr"}
_MAX_DEPTH, _MAX_LENGTH = 20, 1 << 20

_TABLESWITCH, _LOOKUPSWITCH, _WIDE, _IINC = 170, 171, 196, 132
_SIZES = {
    **dict.fromkeys((16, 18, *range(21, 26), *range(54, 59), 169, 188), 2),
    **dict.fromkeys((17, 19, 20, _IINC, *range(153, 169), *range(178, 185), 187, 189, 192, 193, 198, 199), 3),
    **dict.fromkeys((185, 186, 200, 201), 5),
    197: 4,
}


def code(listing: Listing) -> dict[str, dict[str, object]]:
    """The body of each method that has one, by name and descriptor."""
    constants = _Constants(listing)
    bodies = {key: attributes.get("Code") for key, attributes in listing.member_attributes.items()}
    return {key: _body(*body, constants) for key, body in bodies.items() if body}


def _body(text: str, cursor: Cursor, constants: _Constants) -> dict[str, object]:
    stack, local_count, listed, table = whole(_CODE, text, prefix=True).groups()
    instructions = rows(listed, _INSTRUCTION)
    cursor.take(4)
    bytecode = cursor.take(cursor.number(4))
    _require_all(instructions, bytecode)
    numbers = {row[1]: index for index, row in enumerate(instructions)}

    def at(offset: str) -> int:
        if offset not in numbers:
            raise NotUnderstood(f"offset {offset} is not the start of an instruction")
        return numbers[offset]

    def spell(row: re.Match[str]) -> str:
        _, name, cases, index, count, constant, operands = row.groups()
        name = _SHORT_FORMS.get(name, name)
        if cases:
            operands = ", ".join(f"{case[1]}: @{at(case[2])}" for case in rows(cases, r" +(\S+): (\d+)\n"))
        elif constant:
            kind, _, value = constant.partition(" ")
            operands = f"{kind} {constants.spell(kind, int(index), value)}"
            operands += f", {count}" if name == "multianewarray" else ""
        elif name in ("jsr", "ret", "ret_w") and not operands:
            raise NotUnderstood(f"this javap prints no operand for {name}; that of JDK 17 does")
        elif name.startswith(("if", "goto", "jsr")):
            operands = f"@{at(operands)}"
        return f"{name} {operands}" if operands else name

    def handler(row: re.Match[str]) -> list[int | str | None]:
        cursor.take(6)
        caught = cursor.optional_name()
        # A range may end just past the last instruction.
        end = len(numbers) if int(row[2]) == len(bytecode) else at(row[2])
        return [at(row[1]), end, at(row[3]), caught and confirmed_name(row[4] or "", caught)]

    handlers = list(map(handler, rows(table or "", _HANDLER, cursor.number())))
    spelt = list(map(spell, instructions))
    return {"stack": int(stack), "locals": int(local_count), "instructions": spelt, "handlers": handlers}


def _require_all(instructions: list[re.Match[str]], bytecode: bytes) -> None:
    """Each instruction must start where the one before it ends, or the listing has lost a line."""
    offset = 0
    for row in instructions:
        if int(row[1]) != offset or offset >= len(bytecode):
            raise NotUnderstood(f"expected an instruction at offset {offset}, found {row[0][:200]!r}")
        opcode = bytecode[offset]
        if opcode in (_TABLESWITCH, _LOOKUPSWITCH):
            cases = (row[3] or "").count("\n")
            offset += 4 - offset % 4 + (8 + 4 * cases if opcode == _TABLESWITCH else 8 * cases)
        elif opcode == _WIDE:
            offset += 6 if bytecode[offset + 1 : offset + 2] == bytes([_IINC]) else 4
        else:
            offset += _SIZES.get(opcode, 1)
    if offset != len(bytecode):
        raise NotUnderstood(f"the instructions end at offset {offset}, and the code at {len(bytecode)}")


class _Constants:
    """Spells a call site or a dynamic constant with its bootstrap method and arguments in place of their index."""

    def __init__(self, listing: Listing) -> None:
        self._file = listing.file
        self._bootstraps = []
        for row, cursor in listing.attributes.table("BootstrapMethods", _BOOTSTRAP):
            cursor.take(2)
            arguments = rows(row[2], r" +#\d+ ?(.*)\n", cursor.number())
            self._bootstraps.append((row[1], [(cursor.number(), argument[1]) for argument in arguments]))
        self._calls: dict[int, str] = {}

    def spell(self, kind: str, index: int, printed: str, depth: int = 0) -> str:
        if kind == "String":
            return f'"{escaped(confirmed_string(printed, self._file.name(index)))}"'
        if kind in ("int", "long", "float", "double"):
            value = self._file.confirmed_number(printed, index)
            # JDK 19 changed which digits Java prints for some numbers.
            return repr(value) if isinstance(value, float) else printed
        if kind.endswith("Dynamic"):
            bootstrap, name = whole(r"#(\d+):(.+)", printed).groups()
            return f"{name} by {self._call(int(bootstrap), depth)}"
        return printed

    def _call(self, bootstrap: int, depth: int) -> str:
        if bootstrap not in self._calls:
            if bootstrap >= len(self._bootstraps):
                raise NotUnderstood(f"there is no bootstrap method {bootstrap}")
            method, arguments = self._bootstraps[bootstrap]
            spelt = [self._argument(*argument, depth + 1) for argument in arguments] if depth < _MAX_DEPTH else None
            if spelt is None or sum(map(len, spelt)) > _MAX_LENGTH:
                raise NotUnderstood("dynamic constants nest too deep to be spelt out")
            self._calls[bootstrap] = f"{method} [{', '.join(spelt)}]"
        return self._calls[bootstrap]

    def _argument(self, index: int, printed: str, depth: int) -> str:
        """javap prints the int 1 and the string "1" alike here, and a class like the string of its name."""
        kind = self._file.kind(index)
        if kind is None:
            raise NotUnderstood(f"{printed!r} cannot be the argument of a bootstrap method")
        spelt = self.spell(kind, index, printed, depth)
        return spelt if kind == "String" else f"{kind} {spelt}"

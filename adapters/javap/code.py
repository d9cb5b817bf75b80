"""Disassembly that does not depend on the layout of the constant pool.

Indexes go, and so do their traces: `ldc_w` is `ldc`, and a jump names an instruction's number, not a byte offset.
"""

from __future__ import annotations

import re
from typing import Any

from oracle.adapters.javap.listing import Listing
from oracle.adapters.javap.text import NotUnderstood, number, rows, whole

_CODE = (
    r"\n  stack=(\d+), locals=(\d+), args_size=\d+\n"
    r"((?: +-?\d+: .*\n| +default: .*\n| +\}\n)+)"
    r"(?:  Exception table:\n +from +to +target type\n((?:    .*\n)+))?"
    r"(?:  [A-Z]\w+:|    \S.*: length = 0x|\Z)"
)
_INSTRUCTION = r" +(\d+): (\w+) *(?:\{ // .*\n((?: +\S+: \d+\n)+) +\}|(?:#\d+(?:, +(\d+))? +// (.*))|(.*))\n"
_BOOTSTRAP = r"  (\d+): #\d+ (.*)\n    Method arguments:\n((?:      .*\n)*)"
_SHORT_FORMS = {"ldc_w": "ldc", "goto_w": "goto", "jsr_w": "jsr"}
_MAX_DEPTH = 20


def code(listing: Listing) -> dict[str, dict[str, Any]]:
    bootstraps = {
        row[1]: [row[2], *(argument[1] for argument in rows(row[3], r" +#\d+ ?(.*)\n"))]
        for row in listing.attributes.rows("BootstrapMethods", _BOOTSTRAP)
    }
    texts = {key: attributes.get("Code") for key, attributes in listing.member_attributes.items()}
    return {key: _body(text, bootstraps) for key, text in texts.items() if text is not None}


def _body(text: str, bootstraps: dict[str, list[str]]) -> dict[str, Any]:
    stack, local_count, listed, table = whole(_CODE, text, prefix=True).groups()
    instructions = rows(listed, _INSTRUCTION)
    numbers = {row[1]: index for index, row in enumerate(instructions)}

    def at(offset: str) -> int:
        if offset not in numbers:
            raise NotUnderstood(f"offset {offset} is not the start of an instruction")
        return numbers[offset]

    def spell(row: re.Match[str]) -> str:
        _, name, cases, count, constant, operands = row.groups()
        name = _SHORT_FORMS.get(name, name)
        if cases:
            operands = ", ".join(f"{case[1]}: @{at(case[2])}" for case in rows(cases, r" +(\S+): (\d+)\n"))
        elif constant:
            operands = _constant(constant, bootstraps) + (f", {count}" if name == "multianewarray" else "")
        elif name.startswith(("if", "goto", "jsr")):
            operands = f"@{at(operands)}"
        return f"{name} {operands}" if operands else name

    handlers = [
        # A range may end just past the last instruction.
        [at(row[1]), len(numbers) if int(row[2]) > int(instructions[-1][1]) else at(row[2]), at(row[3]), row[4]]
        for row in rows(table or "", r" +(\d+) +(\d+) +(\d+) +(?:any|Class (.+))\n")
    ]
    spelt = list(map(spell, instructions))
    return {"stack": int(stack), "locals": int(local_count), "instructions": spelt, "handlers": handlers}


def _constant(text: str, bootstraps: dict[str, list[str]]) -> str:
    kind, _, value = text.replace("\\u0020", " ", text == "String\\u0020").partition(" ")
    if kind == "String":
        return f'String "{_with_last_space(value)}"'
    if kind in ("float", "double"):
        # JDK 19 changed which digits Java prints for some numbers.
        return f"{kind} {number(value)!r}"
    return f"{kind} {_dynamic(value, bootstraps, 0)}" if kind.endswith("Dynamic") else text


def _dynamic(text: str, bootstraps: dict[str, list[str]], depth: int) -> str:
    """A call site or dynamic constant, with its bootstrap method and arguments in place of their index."""
    found = re.fullmatch(r"#(\d+):(.+:.+)", text)
    if found is None or found[1] not in bootstraps or depth > _MAX_DEPTH:
        if depth:
            return _with_last_space(text)  # An argument that is any other kind of constant.
        raise NotUnderstood(f"no bootstrap method for {text!r}")
    method, *arguments = bootstraps[found[1]]
    spelt = ", ".join(f'"{_dynamic(argument, bootstraps, depth + 1)}"' for argument in arguments)
    return f"{found[2]} by {method} [{spelt}]"


def _with_last_space(text: str) -> str:
    """Undo the escape that Disassembler.java puts on a space at the end of a line."""
    stem = text.removesuffix("\\u0020")
    return stem + " " if stem != text and (len(stem) - len(stem.rstrip("\\"))) % 2 == 0 else text

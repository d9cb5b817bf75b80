"""`expected-members`: the members that a fixture says it has, as a second oracle beside javap."""

import os
import re
from pathlib import Path

import oracle
from oracle import Failed, OracleError, Unsupported, context
from oracle.adapters.javap import Javap
from oracle.adapters.jvm.classpath import Entries
from oracle.adapters.jvm.on_javap import Facts, OnJavap
from oracle.errors import nearest

_UNANNOTATED_FIXTURES = Path(oracle.__file__).parent / "fixtures" / "jvm" / "unannotated.txt"
_SHARED = {"public": 0x1, "private": 0x2, "protected": 0x4, "static": 0x8, "final": 0x10, "synthetic": 0x1000}
_FIELD = _SHARED | {"volatile": 0x40, "transient": 0x80, "enum": 0x4000}
_METHOD = _SHARED | {
    "synchronized": 0x20,
    "bridge": 0x40,
    "varargs": 0x80,
    "native": 0x100,
    "abstract": 0x400,
    "strict": 0x800,
}


class ExpectedMembers(OnJavap):
    """The lines of a type's `@ExpectedMembers`, in the shape of javap's `members`. The class is never loaded.

    The annotation may be in any package. `pinned` is a file that names, one a line, the types that go without it;
    by default, the list for the bundled fixtures.
    """

    side_kind = "expected-members"
    name = "expected-members"
    max_workers = 1

    def __init__(self, pinned: str | os.PathLike[str] | None = None, *, classpath: Entries | None = None) -> None:
        self.pinned = pinned
        self.javap = Javap("header,annotations", classpath=classpath)

    def setup(self) -> None:
        path = Path(context.root, Path(self.pinned).expanduser()) if self.pinned else _UNANNOTATED_FIXTURES
        try:
            lines = path.read_text(encoding="utf-8-sig").splitlines()
        except (OSError, UnicodeDecodeError) as error:
            hint = "give a UTF-8 file with one class name a line, such as a/B$1"
            raise OracleError(f"cannot read the pinned list {path}: {error}", hint=hint) from None
        self._pinned = {line.partition("#")[0].strip().removesuffix(".class").replace(".", "/") for line in lines}
        super().setup()

    def identity(self) -> str:
        return self.name

    def answer(self, input: object, facts: Facts) -> set[tuple[str, str, int]]:
        for annotation in facts["annotations"].get("class", ()):
            if re.search(r"(^|[/$])ExpectedMembers$", annotation["type"]):
                lines = annotation["values"].get("value", [])
                return set(map(_member, lines if isinstance(lines, list) else [lines]))
        if facts["header"]["name"] in self._pinned:
            raise Unsupported("it is on the pinned list of types without @ExpectedMembers")
        raise Failed(
            "annotate the type (with CLASS or RUNTIME retention), or name it in a file: expected-members:FILE",
            kind="no @ExpectedMembers",
        )


def _member(line: object) -> tuple[str, str, int]:
    """`public static main ([Ljava/lang/String;)V`. A name or descriptor with a space goes in backticks."""
    words = [word.strip("`") for word in re.findall(r"`[^`]*`|\S+", str(line))]
    if len(words) < 2:
        raise Failed(f"{line!r} should be flags, a name and a descriptor", kind="bad @ExpectedMembers")
    *modifiers, name, descriptor = words
    known = _METHOD if descriptor.startswith("(") else _FIELD
    for word in modifiers:
        if word not in known:
            raise Failed(f"{word!r} is no flag of {line!r}: {nearest(word, known)}", kind="bad @ExpectedMembers")
    return name, descriptor, sum(known[word] for word in set(modifiers))

"""What the adapters share that first ask javap which class they were given."""

from collections.abc import Iterator, Sequence
from typing import Any, TypedDict

from oracle import Adapter, Failed, Rejected, Unsupported
from oracle.adapters.javap import Javap
from oracle.adapters.javap.listing import SYNTHETIC


class _Header(TypedDict):
    name: str
    flags: int


class _Nested(TypedDict):
    name: str | None
    outer: str | None


class _Annotation(TypedDict):
    type: str
    values: dict[str, object]


Facts = TypedDict(
    "Facts",
    {
        "header": _Header,
        "inner-classes": dict[str, _Nested],
        "source-file": str | None,
        "annotations": dict[str, list[_Annotation]],
    },
)
"""The parts of javap's views that these sides read. Each side asks for only some of the views."""


class OnJavap(Adapter):
    """The base of a side whose answer starts from what javap says of the class."""

    takes_class_files = True
    shrinkable = False
    rejects = Rejected
    javap: Javap

    def setup(self) -> None:
        self.javap.setup()

    def teardown(self) -> None:
        self.javap.teardown()

    def version(self) -> str:
        return self.javap.version()

    def answer(self, input: object, facts: Facts) -> object:
        """The output for `input`, of which javap says `facts`."""
        raise NotImplementedError

    def run(self, input: object, /) -> Any:
        return self.answer(input, self.javap.run(input))

    def run_batch(self, inputs: Sequence[object], /) -> Iterator[object]:
        # A subclass that wraps `run` must not be bypassed.
        if type(self).run is not OnJavap.run:
            yield from map(self.run, inputs)
            return
        for input, facts in zip(inputs, self.javap.run_batch(inputs), strict=True):
            try:
                yield facts if isinstance(facts, Exception) else self.answer(input, facts)
            except (Rejected, Failed, Unsupported) as outcome:
                yield outcome


def java_path(facts: Facts) -> list[str]:
    """A top-level class's internal name, then the simple names that lead from it to the class of `facts`.

    `facts` holds the views header, inner-classes and source-file. A class that Java cannot name is unsupported.
    """
    name, nested, source = facts["header"]["name"], facts["inner-classes"], facts["source-file"]
    if name.rpartition("/")[2] in ("module-info", "package-info"):
        raise Unsupported("it describes a module or a package, not a class")
    if source and source.endswith((".kt", ".kts", ".scala", ".groovy", ".clj")):
        raise Unsupported("its source is not Java")
    if facts["header"]["flags"] & SYNTHETIC:
        raise Unsupported("the compiler made this class up")
    inner: list[str] = []
    while entry := nested.get(name):
        if not (entry["name"] and entry["outer"]):
            raise Unsupported("it is a local or anonymous class, or inside one")
        if len(inner) > len(nested):
            raise Rejected("the class is nested in itself")
        inner.insert(0, entry["name"])
        name = entry["outer"]
    return [name, *inner]

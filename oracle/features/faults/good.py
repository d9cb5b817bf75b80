"""A good input, opened so that broken ones can be made from it."""

import io
import pickle
from collections.abc import Callable, Iterator
from functools import cached_property
from random import Random
from typing import Any

from oracle.inputs.source import Supply
from oracle.values.payload import Foreign, pack, unpack_builtin
from oracle.worker.copies import InputFile
from oracle.worker.faults.archive import Archive, Inapplicable, read_archive
from oracle.worker.faults.staging import Staged

Variants = Iterator[tuple[str, Callable[[], bytes]]]
"""For each case that a fault makes of one input: what its label adds to the kind's name, and a maker of its payload."""

Content = str | bytes | bytearray


class Good:
    """One good input. Each property raises `Inapplicable` where the input is not of the sort that it reads."""

    def __init__(self, case: str, payload: bytes, position: int, supply: Supply, *, unpack: bool) -> None:
        self.position = position
        self._case, self._payload, self._supply, self._unpack = case, payload, supply, unpack

    def random(self, purpose: str) -> Random:
        """Seeded by the case's id, so that adding a file or a kind changes no other case."""
        return Random(f"{self._supply.seed}:{purpose}:{self._case}".encode(errors="surrogatepass"))

    @cached_property
    def value(self) -> Any:
        """The input itself."""
        try:
            return unpack_builtin(self._payload)
        except Foreign:
            return _FilesOnly(io.BytesIO(self._payload)).load()

    @cached_property
    def _argument(self) -> Any:
        """Where the input is a call's arguments: the key of the longest that is text or bytes."""
        value = self.value
        if not self._unpack or type(value) not in (list, tuple, dict):
            return None
        keys = value if type(value) is dict else range(len(value))
        texts = [key for key in keys if type(value[key]) in (str, bytes, bytearray)]
        return max(texts, key=lambda key: len(value[key]), default=None)

    @cached_property
    def content(self) -> Content:
        """The text or bytes to break."""
        value = self.value if self._argument is None else self.value[self._argument]
        if type(value) is InputFile:
            return value.content or b""
        if type(value) is str or type(value) is bytes or type(value) is bytearray:
            return value
        raise _unbreakable(type(value).__name__)

    @cached_property
    def archive(self) -> Archive:
        return read_archive(self.content, self._supply.max_input)

    @property
    def file(self) -> InputFile:
        if type(self.value) is not InputFile:
            raise Inapplicable("the side must be given a path; use --corpus with --read path")
        return self.value

    def replaced(self, content: Any) -> object:
        """The input, with other content."""
        value, key = self.value, self._argument
        if type(value) is InputFile:
            return InputFile(value.name, content)
        content = type(self.content)(content)
        if key is None:
            return content
        return (
            {**value, key: content} if type(value) is dict else type(value)([*value[:key], content, *value[key + 1 :]])
        )

    def holding(self, make: Callable[..., Content], *args: object) -> Callable[[], bytes]:
        """The maker of a payload whose content is `make(*args)`."""
        return lambda: pack(self.replaced(make(*args)))

    def staged(self, fault: str, input: object = None, **details: object) -> Callable[[], bytes]:
        """The maker of a payload for a fault that only the worker can set up, around this input or another."""
        return lambda: pack(Staged(fault, input or _AsPacked(self._payload), **details))


def _unbreakable(name: str) -> Inapplicable:
    hint = "; for files use corpus(..., read='path')" if name.endswith("Path") else ""
    return Inapplicable(f"only bytes, text or a file can be broken, and the input is of type {name}{hint}")


class _FilesOnly(pickle.Unpickler):
    """The parent never imports the code under test, which any other class may belong to."""

    def find_class(self, module: str, name: str) -> type[InputFile]:
        if (module, name) != (InputFile.__module__, InputFile.__name__):
            raise _unbreakable(name)
        return InputFile


class _AsPacked:
    """Carries a payload, unopened, inside another."""

    def __init__(self, payload: bytes) -> None:
        self._payload = payload

    def __reduce__(self) -> tuple[Callable[[bytes], object], tuple[bytes]]:
        return pickle.loads, (self._payload,)

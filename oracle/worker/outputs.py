"""For wrappers that look at what a side gives or raises before it is frozen, as those of laws and scenarios do."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

from oracle.adapter import Adapter, Crashed, Rejected, Unavailable, Unsupported, context
from oracle.errors import OracleError
from oracle.values.freeze import MAX_ITEMS
from oracle.values.messages import message_of
from oracle.values.node import MAX_DEPTH, SCALARS
from oracle.values.payload import pack, unpack
from oracle.worker.answers import Answers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    Value = TypeVar("Value")

NOT_A_VERDICT = (Crashed, Unsupported, OracleError, Unavailable, MemoryError)
"""The errors that such a wrapper lets through untouched."""


def error_name(error: BaseException) -> str:
    """The kind that a rejection states, or else the error's class."""
    return (getattr(error, "kind", None) if isinstance(error, Rejected) else None) or type(error).__name__


def described(error: BaseException) -> str:
    """An error's name, and the first line of its message."""
    return ": ".join(filter(None, (error_name(error), message_of(error).strip().partition("\n")[0])))


def copied(value: Value) -> Value:
    """A copy of an input, since a side may change what it is given."""
    return value if type(value) in SCALARS else unpack(pack(value))


class Yielded(list):  # type: ignore[type-arg]
    """The items of a generator that also returned a value."""

    def __init__(self, items: list[object], returns: object) -> None:
        super().__init__(items)
        self.returns = returns


class Outputs(Answers):
    """The steps that make a value of an output, for code that must see the value before it is frozen."""

    def __init__(self, adapter: Adapter, parse: str | None, *, text: bool = True) -> None:
        """Without `text`, only bytes are parsed."""
        limits = {"max_depth": MAX_DEPTH, "max_items": MAX_ITEMS, "max_output": context.max_output}
        plain = {"normalize": (), "labels": None, "messages": False, "public": False}
        super().__init__(adapter, {**limits, **plain, "parse": parse})
        self._parse_text = text

    def finished(self, output: object) -> object:
        """Awaited, and with an iterator's items in a list, so that it can be read twice."""
        if type(output) in SCALARS:
            return output
        output = self._finished(output)
        if not isinstance(output, Iterator) or hasattr(output, "read"):
            return output
        returned: list[object] = []

        def read(iterator: Iterator[object]) -> Iterator[object]:
            returned.append((yield from iterator))  # type: ignore[func-returns-value]

        rest = read(output)
        items = list(islice(rest, MAX_ITEMS + 1))
        if not returned:
            return chain(items, rest)
        return items if returned[0] is None else Yielded(items, returned[0])

    def parsed(self, output: object) -> object:
        """An output that does not parse stays as it is, and the run reports it as such."""
        with suppress(ValueError):
            return self._parsed(output, lenient=False)
        return output

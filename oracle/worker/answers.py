"""Turns what a side returned or raised into the answer that goes to the parent."""

from __future__ import annotations

import errno
from contextlib import suppress

from oracle.adapter import Failed, Parts, Rejected, Unavailable, context, observed
from oracle.errors import OracleError
from oracle.values import payload as payloads
from oracle.values.alike import ColumnFreezer
from oracle.values.error_state import state_of
from oracle.values.fingerprint import fingerprint
from oracle.values.formats import parse
from oracle.values.freeze import Freezer, read_by_iterating
from oracle.values.messages import message_of
from oracle.values.node import OBJECT, OPAQUE, Node, headroom
from oracle.values.output import OutputFreezer
from oracle.values.wire import Dumper, TooLarge, digest, dump_frozen
from oracle.worker.errors import Sorter
from oracle.worker.identity import implementation, module_of
from oracle.worker.loading import resolve
from oracle.worker.sequences.responses import EACH_BODY, Responses
from oracle.worker.wrappers import Wrapper, innermost, overrides

TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from collections.abc import AsyncIterator, Awaitable, Generator, Iterator
    from typing import Any, Literal

    from oracle.adapter import Adapter
    from oracle.core.outcomes import Remarks
    from oracle.worker.overflow import Overflow
    from oracle.worker.protocol import Fields, RawAnswer

# Both sides would fail alike on a full disk, and that says nothing about either.
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_PUBLIC = "oracle.worker.diff.public:PublicFreezer"
_MAIN_PARTS = ("stdout", "body")

remarks: Remarks = {}
"""A wrapper adds to this while a case runs, and it leaves with that case's answer."""


def remark(topic: Literal["breaches", "shown", "warned", "logged"], first: str, second: str) -> None:
    """Add a pair to one of the running case's lists of remarks."""
    remarks.setdefault(topic, []).append((first, second))


def forget_extras() -> None:
    """Drop what was observed and remarked on since the last answer."""
    remarks.clear()  # type: ignore[attr-defined]  # every key is optional, which mypy does not consider
    observed.clear()


class Recorded:
    """An outcome that is frozen already, as the fields of `Outcome`. A side returns one to answer from a record."""

    def __init__(self, fields: Fields) -> None:
        self.fields = fields


def fields_of(answer: RawAnswer) -> Fields:
    """An answer in its long form, to which more can be added."""
    return answer if isinstance(answer, dict) else {"kind": "returned", "blob": answer}


class Answers:
    """An answer is the frozen value's bytes or, where there is more to say, a dict of the fields of `Outcome`."""

    def __init__(self, adapter: Adapter, settings: dict[str, Any]) -> None:
        self.detailed = False
        self._freezing = {name: settings[name] for name in ("max_depth", "max_items", "messages")}
        self._freezer: type[OutputFreezer] = resolve(_PUBLIC) if settings["public"] else ColumnFreezer
        self._max_output = settings["max_output"]
        self._dumps = Dumper(self._max_output).dumps
        self.send_through(None)
        self._parse = settings["parse"]
        self._parse_text = not (isinstance(adapter, Wrapper) and adapter.parses)
        self._gave: set[bool] = set()
        """Under --parse json, whether the side's outputs so far were text."""
        self._normalizers = [resolve(function) for function in settings["normalize"]]
        if overrides(innermost(adapter), "normalize"):
            self._normalizers.insert(0, adapter.normalize)
        self._label = resolve(settings["labels"])
        self._simple = not (self._parse or self._normalizers or self._label)
        self._sorter = Sorter(adapter.rejects, module_of(implementation(innermost(adapter))))
        self._loop: AbstractEventLoop | None = None

    def send_through(self, overflow: Overflow | None) -> None:
        """Write large outputs there. Their answers are then good for nothing but to be sent to the parent."""
        self._overflow = overflow
        self._dumps_output = Dumper(self._max_output, overflow=overflow).dumps

    def returned(self, output: object) -> RawAnswer:
        if type(output) is Recorded:
            fields = output.fields
            if fields.get("error") in context.unsupported:
                return {**fields, "kind": "unsupported"}
            return fields["blob"] if len(fields) == 2 and fields["kind"] == "returned" else fields.copy()
        if self._simple:
            try:
                blob = self._dumps_output(output)
            except TooLarge:
                blob = None
            if blob is not None:
                return blob
        try:
            output = self._finished(output)
        except BaseException as error:
            return self.raised(error)
        try:
            fields = self._fields(output, "returned")
        except MemoryError as error:
            return self.raised(error)
        return fields["blob"] if len(fields) == 2 else fields

    def raised(self, error: BaseException) -> Fields:
        if isinstance(error, (OracleError, Unavailable)):
            raise error
        if isinstance(error, OSError) and error.errno in _DISK_FULL:
            raise OracleError(f"case {context.case_id}: {error.strerror}", hint="free some space, or set TMPDIR")
        fields = self._sorter.describe(error, detailed=self.detailed)
        if isinstance(error, (Rejected, Failed)) and getattr(error, "output", None) is not None:
            parts = error.output if type(error.output) is Parts else ()
            fields["answers_in"] = next((name for name in _MAIN_PARTS if name in parts), "")
            fields.update(self._fields(error.output, fields["kind"]))
        if fields["error"] and (state := state_of(error, messages=self._freezing["messages"])):
            freezer = self._freezer(consume=False, **self._freezing)
            frozen = Node(OBJECT, "error", None, {name: freezer.whole(item) for name, item in sorted(state.items())})
            return _with_part(fields, "error", dump_frozen(frozen), freezer.faithful)
        return fields

    def with_argument(self, answer: RawAnswer, payload: bytes, argument: object) -> RawAnswer:
        """Add the argument to the answer, if the side changed it."""
        if payloads.pack(argument) == payload:
            return answer
        original = payloads.unpack(payload)
        if (plain := self._plain(argument)) is not None and plain == self._plain(original):
            return answer
        stored = self._fingerprint(argument, Freezer) != self._fingerprint(original, Freezer)
        changed = stored
        if plain is None:
            # Filling a cache changes nothing that a caller sees. A property that is a clock shows no change.
            after, before = (self._fingerprint(value, self._freezer) for value in (argument, original))
            changed = after != before and (stored or before == self._fingerprint(original, self._freezer))
        if not (changed or stored):
            return answer
        blob, faithful = self.freeze(argument, consume=False)
        fields = fields_of(answer).copy()
        if changed != stored:
            fields["changed_in_version_1"] = blob if stored else b""
        if changed:
            fields["argument"], fields["faithful"] = blob, faithful and fields.get("faithful", True)
        return fields

    def with_extras(self, answer: RawAnswer) -> Fields:
        """Add what was observed and remarked on while the case ran."""
        fields = fields_of(answer)
        fields = {**fields, "remarks": {**fields.get("remarks", {}), **remarks}}
        for name, parts in observed.items():
            fields = _with_part(fields, name, *self.freeze(parts))
        forget_extras()
        return fields

    def freeze(self, value: object, *, consume: bool = True) -> tuple[bytes, bool]:
        """The value's bytes, and whether they are faithful."""
        return self._frozen_by(self._freezer(consume=consume, **self._freezing), value)

    def _frozen_by(self, freezer: Freezer, value: object, *, is_output: bool = False) -> tuple[bytes, bool]:
        dumps, overflow = (self._dumps_output, self._overflow) if is_output else (self._dumps, None)
        try:
            blob = dumps(value)
            if blob is not None:
                return blob, True
            return dump_frozen(freezer.whole(value), self._max_output, overflow), freezer.faithful
        except TooLarge:
            return _opaque(value, f"it is larger than {self._max_output:,} bytes; see --max-output"), False

    def _plain(self, value: object) -> bytes | None:
        try:
            return self._dumps(value)
        except TooLarge:
            return None

    def _fingerprint(self, value: object, freezer: type[Freezer]) -> str:
        frozen = freezer(consume=False, **self._freezing).whole(value)
        with headroom():
            return fingerprint(frozen)

    def _finished(self, output: Any) -> Any:
        """Do the work that a coroutine or generator has put off, so that its errors are the side's own."""
        cls = type(output)
        if hasattr(cls, "__await__"):
            return self._finished(self._wait(output))
        if hasattr(cls, "__anext__"):
            output = self._items(output)
        elif cls.__name__ not in ("generator", "map", "filter"):
            return output
        try:
            return _resumed(next(output), output)
        except StopIteration as stop:
            return _ended(stop.value)

    def _wait(self, awaitable: Awaitable[object]) -> object:
        if self._loop is None:
            import asyncio

            self._loop = asyncio.new_event_loop()
        return self._loop.run_until_complete(awaitable)

    def _items(self, iterator: AsyncIterator[object]) -> Iterator[object]:
        while True:
            try:
                yield self._wait(iterator.__anext__())
            except StopAsyncIteration:
                return

    def _fields(self, output: object, kind: str) -> Fields:
        fields: Fields = {"kind": kind}
        step = f"--parse {self._parse}"
        if self._parse == "json" and self._parse_text and kind == "returned":
            self._refuse_text_among_values(output)
        parts = set(output) if type(output) is Parts else set()
        steps = set(output) if type(output) is Responses else None
        try:
            output = self._parsed(output, lenient=kind != "returned")
            if self._normalizers and kind == "returned":
                # No property is read here, since a normalizer is the way around one that is slow or does harm.
                stored, _ = self._frozen_by(Freezer(consume=False, **self._freezing), output)
                step, fields["raw"] = "normalize", digest(stored)
                for normalize in self._normalizers:
                    output = normalize(output)
            elif self._normalizers:
                output = self._normalized_if_possible(output)
        except Exception as error:
            return _broken(kind, output, step, error)
        main = "stdout" if "stdout" in parts else "body" if {"status", "body"} <= parts else None
        if main and isinstance(output, dict) and main in output and output.keys() <= parts:  # unless normalized away
            fields["main_part"] = main
        if steps and isinstance(output, dict) and output.keys() <= steps:
            fields["main_part"] = EACH_BODY
        freezer = self._freezer(**self._freezing)
        if self._label and read_by_iterating(type(output)):
            freezer.yielded = []
        # Frozen before it is labelled, since the label function may change it or use it up.
        fields["blob"], faithful = self._frozen_by(freezer, output, is_output=True)
        if freezer.yielded is not None:
            output = iter(freezer.yielded)
        if not faithful:
            fields["faithful"] = False
        try:
            if self._label and kind == "returned":
                fields["labels"] = self._labels(output)
            elif self._label and isinstance(output, dict) and output.get("stdout"):
                # A linter exits 1 with its warnings. What else comes with a refusal need not suit the function.
                with suppress(Exception):
                    fields["labels"] = self._labels(output["stdout"])
        except Exception as error:
            return _broken(kind, output, "the label function", error)
        return fields

    def _refuse_text_among_values(self, output: object) -> None:
        """A side that decodes JSON itself gives "1" for the string, which must not be read again as the number."""
        if output is not None and not isinstance(output, (bytes, bytearray, Parts, Responses)):
            self._gave.add(isinstance(output, str))
        if len(self._gave) > 1:
            hint = "if its strings are values too, give this side the setting parsed = true"
            raise OracleError(
                "it returns both text and other values, so --parse json cannot tell which to read", hint=hint
            )

    def _labels(self, output: object) -> tuple[str, ...]:
        labels = self._label(output)
        many = isinstance(labels, (list, tuple, set, frozenset))
        return tuple(sorted({str(x) for x in (labels if many else [labels]) if x is not None}))

    def _normalized_if_possible(self, output: object) -> object:
        # A normalizer is written for answers. What comes with a refusal may be anything, and is then compared as it is.
        try:
            normalized = output
            for normalize in self._normalizers:
                normalized = normalize(normalized)
        except Exception:
            return output
        return normalized

    def _parsed(self, output: object, *, lenient: bool) -> object:
        if type(output) is Responses:  # Bodies that are JSON have been read, and their strings are values.
            return {
                number: self._parsed(Parts(each), lenient=True) if type(each.get("body")) is bytes else each
                for number, each in output.items()
            }
        if type(output) is Parts:
            return {
                name: self._parsed(part, lenient=lenient or len(output) > 1) if name in _MAIN_PARTS else part
                for name, part in output.items()
            }
        if not self._parse or not isinstance(output, (str, bytes, bytearray) if self._parse_text else bytes):
            return output
        try:
            return parse(output if isinstance(output, str) else output.decode(), self._parse)
        except ValueError:
            if lenient:
                return output
            raise


def _resumed(first: object, rest: Iterator[object]) -> Generator[object, None, object]:
    yield first
    return (yield from rest)  # type: ignore[func-returns-value]


def _ended(result: object) -> Generator[object, None, object]:
    yield from ()
    return result


def _with_part(fields: Fields, name: str, blob: bytes, faithful: bool) -> Fields:
    parts = tuple(sorted({**dict(fields.get("observed", ())), name: blob}.items()))
    return {**fields, "observed": parts, "faithful": faithful and fields.get("faithful", True)}


def _broken(kind: str, output: object, step: str, error: Exception) -> Fields:
    why = f"{step} raised {type(error).__name__}: {message_of(error)[:300]}"
    return {"kind": kind, "blob": _opaque(output, why), "faithful": False, "remarks": {"unreadable": why}}


def _opaque(value: object, why: str) -> bytes:
    return dump_frozen(Node(OPAQUE, type(value).__name__, why))

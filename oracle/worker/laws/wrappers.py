"""What stands around a side in its worker, so that one case tries a law. Standard library of Python 3.9 only."""

from __future__ import annotations

import os
import tempfile
from contextlib import suppress

from oracle.adapter import Adapter, Parts, Rejected, context
from oracle.values.freeze import Freezer
from oracle.values.payload import unpack
from oracle.values.render import render
from oracle.values.wire import dump_frozen
from oracle.worker.answers import Recorded, remark
from oracle.worker.errors import out_of_scope
from oracle.worker.loading import load_side
from oracle.worker.outputs import NOT_A_VERDICT, Outputs, Yielded, copied, described, error_name
from oracle.worker.wrappers import Wrapper, overrides, run_one

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

NO_PREMISE = "the premise does not hold"
UNCHANGED = "the transform left the input as it was"
NEVER_CALLED = "the relation never called the side"
"""The reasons why a user's law says nothing of a case."""


def breach(title: str, detail: str = "") -> None:
    """The running case breaks the law. Cases are grouped by `title`, so what varies belongs in `detail`."""
    remark("breaches", title, detail)


def mention(topic: str, value: object) -> None:
    """Show a value with the finding. Findings are rerun, so the first pass need not pay for it."""
    if context.repeating:
        remark("shown", topic, shown(value))


def shown(value: object, limit: int = 200) -> str:
    """A short repr of a live value, for a report."""
    return render(Freezer(consume=False).whole(value), limit)


def placeholder(wanted: str) -> Recorded:
    """The reference's answer where the law needs none."""
    return Recorded({"kind": "returned", "blob": dump_frozen(wanted), "remarks": {"placeholder": True}})


class Trying(Wrapper):
    """A wrapper that looks at what the side gives."""

    def __init__(self, inner: Adapter, parse: str | None = None, text: bool = True) -> None:
        super().__init__(inner)
        self.outputs = Outputs(inner, parse, text=text)
        self.parses |= bool(parse)

    def output(self, input: object) -> object:
        return self.outputs.finished(run_one(self.inner, input))

    def answer(self, input: object) -> object:
        """The parsed output. A command that prints something has answered, whatever its status: linters exit 1."""
        try:
            output = self.output(input)
        except Rejected as refusal:
            if type(refusal.output) is not Parts or not refusal.output.get("stdout"):
                raise
            output = refusal.output["stdout"]
        return self.outputs.parsed(output)


class _Finishing(Trying):
    def run(self, input: object, /) -> object:
        return self.output(input)


def finishing(adapter: Adapter) -> Adapter:
    """A generator may refuse its input only at the end. A side with batches of its own keeps them."""
    return adapter if overrides(adapter, "run_batch") else _Finishing(adapter)


def uncached(adapter: Adapter) -> Adapter:
    """A stored answer would always equal itself."""
    context.cache = False
    return adapter


class Answering(Trying):
    """Gives the side's parsed output, even where a command exits with an error after printing it."""

    def run(self, input: object, /) -> object:
        return self.answer(copied(input))


class AsText(Trying):
    """Text reads better in a diff than bytes do, and a file's content can then equal a string."""

    def run(self, input: object, /) -> object:
        return as_text(self.answer(copied(input)))


def as_text(value: object) -> object:
    """Bytes as text where they are UTF-8, and any other value as it is."""
    with suppress(UnicodeDecodeError):
        return value.decode() if type(value) is bytes else value
    return value


class Idle(Wrapper):
    """A reference that never calls the side. It loads the side's code only since inputs may be of its classes."""

    repeatable = True
    notes = ()

    def __init__(self, inner: Adapter, wanted: str = "") -> None:
        super().__init__(inner)
        self.max_workers, self.calls_side = None, False
        self._answer = placeholder(wanted)

    def setup(self) -> None:
        pass

    def teardown(self) -> None:
        pass

    def version(self) -> None:
        return None

    def identity(self) -> str:
        return "idle"

    def run(self, input: object, /) -> object:
        return self._answer


class Echo(Idle):
    """Gives the input, or a corpus file's content."""

    def run(self, input: object, /) -> object:
        if isinstance(input, os.PathLike) and str(input).startswith(context.scratch or "\0"):
            with open(input, "rb") as file:
                return file.read()
        return input

    def normalize(self, output: object, /) -> object:
        return output


class RoundTrip(Trying):
    """Gives what the inverse makes of the side's output."""

    def __init__(self, inner: Adapter, inverse: Any, options: dict[str, Any], name: str) -> None:
        super().__init__(inner)
        self._inverse, self._name = load_side(inverse, (), options), name

    def setup(self) -> None:
        super().setup()
        self._inverse.setup()

    def teardown(self) -> None:
        self._inverse.teardown()
        super().teardown()

    def normalize(self, output: object, /) -> object:
        return output  # the side's own normalizer is for its output, not for what comes back

    def run(self, input: object, /) -> object:
        output = self.output(copied(input))
        mention("by way of", output)
        try:
            back = self.outputs.finished(run_one(self._inverse, output))
            return list(back) if type(back) is Yielded else back  # the input has no such part to compare with
        except NOT_A_VERDICT:
            raise
        except Exception as error:
            if out_of_scope(error):
                raise
            breach(f"does not round-trip: {self._name} cannot read its output: {error_name(error)}", described(error))
            raise


class Passes(Trying):
    """Runs the side on its own output, until it has run `count` times."""

    def __init__(self, inner: Adapter, count: int) -> None:
        super().__init__(inner)
        self._count = count

    def run(self, input: object, /) -> object:
        output = self._pass(copied(input))
        for _ in range(1, self._count):
            if isinstance(input, os.PathLike) and isinstance(output, (str, bytes)) and os.path.isfile(input):
                output = self._pass_as_file(output, os.path.basename(input))
            else:
                output = self._pass(output)
        return output

    def _pass(self, input: object) -> object:
        output = self.output(input)
        if "{}" not in (self.inner.name or ""):
            return output
        # A command that rewrites its file answers with that file, and says nothing where it leaves it alone.
        if type(output) is Parts and not output.get("stdout") and len(output.get("files", ())) == 1:
            return next(iter(output["files"].values()))
        if output == b"" and isinstance(input, os.PathLike):
            with open(input, "rb") as file:
                return file.read()
        return (input.encode() if type(input) is str else input) if output == b"" else output

    def _pass_as_file(self, content: str | bytes, name: str) -> object:
        from pathlib import Path

        with tempfile.TemporaryDirectory(dir=context.scratch) as folder:
            path = Path(folder, name)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
            return self._pass(path)


class Shipped(Wrapper):
    """A Python object as the side of a fresh interpreter, which alone can have a hash seed of its own."""

    def __init__(self, pickled: bytes, secrets: list[str]) -> None:
        side, options = unpack(pickled)
        super().__init__(load_side(side, (), options))
        if overrides(self.inner, "run"):
            self.run = self.inner.run  # type: ignore[method-assign]  # keeps its type hints and its parameters

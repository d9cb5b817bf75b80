"""Adapters that stand around another one."""

from __future__ import annotations

from oracle.adapter import Adapter
from oracle.errors import OracleError
from oracle.worker.loading import resolve

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any


class Wrapper(Adapter):
    """Passes everything on to `inner`. A subclass overrides `run`, and with that gives up the inner batching."""

    def __init__(self, inner: Adapter) -> None:
        self.inner = inner
        self.parses: bool = isinstance(inner, Wrapper) and inner.parses
        """True where its outputs have been through --parse, so that a str among them is a value."""
        self.calls_side: bool = not isinstance(inner, Wrapper) or inner.calls_side
        """False for a law's stand-in for a reference, which answers by itself."""
        self.name, self.rejects, self.max_workers = inner.name, inner.rejects, inner.max_workers
        self.shrinkable, self.takes_class_files = inner.shrinkable, inner.takes_class_files

    @property
    def repeatable(self) -> bool:  # type: ignore[override]
        return self.inner.repeatable

    @property
    def notes(self) -> Sequence[str]:  # type: ignore[override]
        return self.inner.notes

    def setup(self) -> None:
        self.inner.setup()

    def teardown(self) -> None:
        self.inner.teardown()

    def run(self, input: Any, /) -> object:
        return run_one(self.inner, input)

    def normalize(self, output: object, /) -> object:
        return self.inner.normalize(output)

    def reproduction(self, input: Any, /) -> str | None:
        return self.inner.reproduction(input)

    def version(self) -> str | None:
        return self.inner.version()

    def identity(self) -> str | None:
        return self.inner.identity()


class Unpacked(Wrapper):
    def __init__(self, inner: Adapter) -> None:
        super().__init__(inner)
        if overrides(inner, "run_batch") and not overrides(inner, "run"):
            hint = "run_batch gets each input whole; drop --unpack, or add run(self, *args)"
            raise OracleError(f"--unpack needs {type(inner).__name__} to define run()", hint=hint)

    def run(self, input: object, /) -> object:
        run: Any = self.inner.run
        if isinstance(input, dict):
            return run(**input)
        return run(*input) if isinstance(input, (list, tuple)) else run(input)


class Mapped(Wrapper):
    """Turns each case into this side's own kind of input."""

    def __init__(self, inner: Adapter, mapping: object) -> None:
        if isinstance(inner, Unpacked) and takes_whole_cases(inner.inner):
            inner = inner.inner  # --unpack is for the functions beside it
        super().__init__(inner)
        self._mapping = resolve(mapping)

    def run(self, input: object, /) -> object:
        return run_one(self.inner, self._mapping(input))

    def reproduction(self, input: object, /) -> str | None:
        return self.inner.reproduction(self._mapping(input))


class Debugged(Wrapper):
    """Stops in the debugger at the side's first line."""

    def run(self, input: object, /) -> object:
        import pdb

        return pdb.Pdb(skip=["oracle.worker.*"]).runcall(run_one, self.inner, input)


def takes_whole_cases(adapter: Adapter) -> bool:
    """Whether it is a bundled kind of side, whose `run` has one parameter."""
    owner = next(cls for cls in type(adapter).__mro__ if vars(cls).keys() & {"run", "side_kind"})
    return vars(owner).get("side_kind") not in (None, "golden") and not getattr(owner, "takes_arguments", False)


def overrides(adapter: Adapter, method: str) -> bool:
    return getattr(type(adapter), method) is not getattr(Adapter, method) or method in vars(adapter)


def innermost(adapter: Adapter) -> Adapter:
    while isinstance(adapter, Wrapper):
        adapter = adapter.inner
    return adapter


def run_one(adapter: Adapter, input: Any) -> Any:
    """Run one input, whichever of `run` and `run_batch` the adapter defines."""
    if overrides(adapter, "run"):
        return adapter.run(input)
    [output] = adapter.run_batch([input])
    if isinstance(output, BaseException):
        raise output
    return output

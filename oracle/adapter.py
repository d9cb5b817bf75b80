"""What the author of an adapter uses. Workers import this, so it needs only the standard library of Python 3.9."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence
    from types import ModuleType
    from typing import Any, Literal


class Adapter:
    """Runs one implementation on one input. Only `run` is required."""

    name: str | None = None
    """What reports call this side."""

    rejects: tuple[type[BaseException], ...] | type[BaseException] | None = None
    """The exception classes that mean "invalid input". Once set, any other exception is a failure."""

    max_workers: int | None = None
    """The most processes that may run this side at once. With 1, it gets its cases in order."""

    repeatable: bool = True
    """False where running a case again does harm. Findings are then neither rerun nor shrunk.

    It is read after every batch, so an adapter may turn it off when it first meets such a case.
    """

    in_turn: bool = False
    """True where `run_batch` yields each output when it has it, and no input can hold up an earlier one.

    A hang or crash is then pinned on the input whose turn it is, without running that input again.
    """

    shrinkable: bool = True
    """False where the side has answers only for the given inputs, as a recording does."""

    takes_class_files: bool = False
    """True where inputs are JVM classes, so that a corpus folder of jars means the classes inside them."""

    notes: Sequence[str] = ()
    """What a reader of the report must know about this side, such as what it leaves uncompared."""

    side_kind: str | None = None
    """Set by the bundled adapters only: the word that starts their side strings, such as "cmd"."""

    home: ModuleType | None = None
    """Set by the bundled adapters only: the user's module that they have imported, as `asgi:` does."""

    def setup(self) -> None:
        """Called once in each worker before its first case. Its time does not count toward any timeout."""

    def teardown(self) -> None:
        """Called once in each worker after its last case, unless the worker crashed or hung."""

    def run(self, input: Any, /) -> Any:
        """Return the implementation's output for one input, or raise."""
        raise NotImplementedError(f"{type(self).__name__} does not define run()")

    def run_batch(self, inputs: Sequence[Any], /) -> Iterable[Any]:
        """Override where many inputs at once are cheaper: give one output per input, in order.

        An exception in place of an output counts as raised by that case. A generator lets the time limit apply to
        each case in turn. If the batch raises, crashes or hangs, the cases left are run one at a time.
        """
        return map(self.run, inputs)

    def normalize(self, output: Any, /) -> Any:
        """Reduce an output to what should be compared."""
        return output

    def reproduction(self, input: Any, /) -> str | None:
        """One line for a POSIX shell that does what `run` does with this input, for a finding's report.

        It must not run the input. Called after `setup`. Credentials in the line are replaced by variables.
        """
        return None

    def version(self) -> str | None:
        """The version of the implementation, for the report. Called after `setup`."""
        return None

    def identity(self) -> str | None:
        """What this side really runs, such as a resolved command line. Called after `setup`.

        Two sides with one identity in one environment make a run hollow. The default is the adapter's class and
        the attributes that it had before `setup`.
        """
        return None


class Parts(dict):  # type: ignore[type-arg]
    """An output in several named parts, compared as a plain dict. `--parse` decodes its "stdout" or "body"."""


class Rejected(Exception):
    """The implementation refused this input as invalid.

    `output` is for a refusal that is also an answer, such as a linter's exit status and stdout. Where both sides
    give one, the two must match. `kind` stands in for the class name, as in "exit 1" or "HTTP 404".
    """

    def __init__(self, message: str = "", *, kind: str | None = None, output: Any = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.output = output


class Failed(Exception):
    """The implementation broke on this input. Two failures agree only where `kind`, the error's class, matches.

    `output` is what it gave before it broke, such as a command's stdout. Where both sides give one, the two must match.
    """

    def __init__(self, message: str = "", *, kind: str | None = None, output: Any = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.output = output


class Crashed(Exception):
    """A process that the adapter runs died on this input. It never agrees, even with another crash."""


class Unsupported(Exception):
    """This case is out of the side's scope. It is counted and not compared."""


class Unavailable(Exception):
    """This machine lacks the tool. The message should say how to install it."""


class Context:
    """What an adapter may know of the run that it is part of. Each worker fills in the one instance, `context`."""

    root: str = "."
    """The folder that relative paths resolve against: where the run began, or the config file's."""

    scratch: str | None = None
    """A folder for this worker alone, removed when the run ends."""

    side: str = ""
    """This side's name in the report. All its workers have the same, and no other side's do."""

    seed: int = 0
    timeout: float = 10.0
    jobs: int = 1
    max_output: int = 256 << 20

    cache: bool = True
    """False under `--no-cache`."""

    repeat_requests: bool = False
    """True under `--repeat-requests`: the user allows cases that change state to be rerun and shrunk."""

    unsupported: Sequence[str] = ()
    """The classes of error that `--unsupported` names."""

    repeating: bool = False
    """True while a case is rerun, shrunk or replayed."""

    in_place: bool = False
    """True where a fault lies in the input's path or beside it, so that a copy of the file would not do."""

    case_ids: Sequence[str] = ()
    """The ids of the inputs that `run_batch` was given. A shrunk input keeps the id of the case that it came from."""

    position: int = 0

    @property
    def case_id(self) -> str | None:
        """The id of the input that `run` was given. For a corpus it is the file's path."""
        return self.case_ids[self.position] if self.case_ids else None

    def observe(
        self, name: Literal["files", "response", "order", "steps", "printed"], parts: Mapping[Any, Any]
    ) -> None:
        """Add to the running case's answer, beside what it returns or raises. Rules name it by `name`, not `root`.

        "files" is what the case wrote, by path; a side that reports none wrote none. "response" is what came with
        the value, such as headers, and is compared where both sides report it. A `run_batch` that calls this must be
        a generator, and call it just before it yields that case's output. "order" is for SQL: see core/ties.py.
        "steps" is for a scenario: the state of each step's error, and the arguments that it changed. "printed"
        is a command's stderr, under --stderr.
        """
        observed.setdefault(name, {}).update(parts)


context = Context()

observed: dict[str, dict[Any, Any]] = {}
"""What `context.observe` was told in the running case. The worker empties it into that case's answer."""

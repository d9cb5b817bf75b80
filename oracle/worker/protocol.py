"""The types of what the parent and a worker send each other. Most workers import this only for type checking."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypedDict, Union

if TYPE_CHECKING:
    from oracle.core.outcomes import Remarks

Hook = tuple[object, tuple[object, ...]]
"""Something to call in the worker, or its "module:name", with arguments."""


class Fields(TypedDict, total=False):
    """The fields of an `Outcome`, which describes them, as plain data."""

    kind: str
    blob: bytes
    faithful: bool
    raw: bytes
    labels: tuple[str, ...]
    error: str
    message: str
    library: bool
    where: str
    projects: tuple[str, ...]
    bases: tuple[str, ...]
    traceback: str
    answers_in: str
    main_part: str
    partial: bool
    argument: bytes
    changed_in_version_1: bytes
    observed: tuple[tuple[str, bytes], ...]
    remarks: Remarks
    stdout: str
    stderr: str


RawAnswer = Union[bytes, Fields]
"""The bytes of a value that was returned or, where there is more to say, the outcome's fields."""


class Counter(Protocol):
    """One number that the parent can read: which case of its batch a worker is in."""

    def __getitem__(self, index: int, /) -> int: ...
    def __setitem__(self, index: int, value: int, /) -> None: ...


class ContextFields(TypedDict):
    """The values of `oracle.context` that hold for a worker's whole life."""

    root: str
    scratch: str
    side: str
    seed: int
    timeout: float
    jobs: int
    max_output: int
    cache: bool
    repeat_requests: bool
    unsupported: tuple[str, ...]


class Preparation(TypedDict):
    """What a worker needs before it imports its side. `Launch` and `Limits` describe the fields."""

    context: ContextFields
    target: object
    before: tuple[Hook, ...]
    files: Mapping[str, Any] | None
    max_depth: int


class Settings(Preparation):
    """All that a worker needs to load its side and to answer cases."""

    args: tuple[object, ...]
    options: dict[str, object]
    wrap: tuple[Hook, ...]
    watchers: Sequence[Hook]
    parse: str | None
    normalize: tuple[object, ...]
    labels: object
    messages: bool
    public: bool
    max_output: int
    max_items: int


class Start(TypedDict):
    """The first message to a worker that is no fork of the parent."""

    path: list[str]
    """The front of its import path."""
    variables: dict[str, str | None]
    """Environment variables to set, or with None to remove."""
    preparation: Preparation | None
    """Given where the side is imported before the settings are unpickled, so that a host holds nothing of them."""
    settings: bytes


class Batch(TypedDict):
    """Cases to run. Every later message from the parent is one."""

    ids: Sequence[str]
    payloads: Sequence[bytes]
    detailed: bool
    repeating: bool
    reproducing: bool
    followed: bool


class Lot(TypedDict):
    """The answers to the next cases of a batch."""

    answers: list[RawAnswer]
    last: bool
    seconds: float
    repeatable: bool
    notes: tuple[str, ...]


class Failure(TypedDict):
    """An error that ends the run. `missing` is true where this machine lacks a tool."""

    message: str
    hint: str | None
    missing: bool


Report = Union[
    tuple[Literal["hello"], Mapping[str, Any]],
    tuple[Literal["answers"], Lot],
    tuple[Literal["news"], list[object]],
    tuple[Literal["fatal"], Failure],
    tuple[Literal["waiting"], None],
]
"""What a worker sends: the fields of `Hello` once loaded, answers, and as it leaves what each watcher saw.

One that is kept for another comparison then says that it is waiting.
"""

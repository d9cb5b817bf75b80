"""The records that pass between the parent, the bridge that holds its Dask client, and the Dask workers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from attrs import frozen

if TYPE_CHECKING:
    from collections.abc import Sequence
    from pathlib import Path

    from oracle.core.outcomes import Answer
    from oracle.environments.side_version import Build
    from oracle.runner.launch import Launch, Limits

Where = Literal["any", "each", "all"]
"""A task for any one worker, a task for each, or a call on all that does not wait its turn."""
Refusal = tuple[str, str | None]
"""A Dask worker's error and hint. It is a plain tuple, so that a worker without oracle can send one."""


@frozen
class Order:
    """One side of one run."""

    launch: Launch
    limits: Limits
    build: Build
    scratch: Path
    """The run's folder on the machine where it began. It also tells one run from another."""
    switches: dict[str, str]


@frozen
class Load:
    """Asks a Dask worker to load a side."""

    order: Order


@frozen
class Run:
    """Asks a Dask worker to run cases. Its reply is `Answered`."""

    order: Order
    ids: Sequence[str]
    payloads: Sequence[bytes]
    detailed: bool
    repeating: bool


@frozen
class Leave:
    """Asks a Dask worker to tear a side down."""

    order: Order


@frozen
class Abandon:
    """Asks a Dask worker to end all that is left of the run which has this folder."""

    scratch: Path


Request = Load | Run | Leave | Abandon


@frozen
class Answered:
    """What came of a `Run`."""

    answers: list[Answer]
    """For the first cases of a batch: one at least, and all unless that took long."""
    seconds: float
    elapsed: float
    repeatable: bool
    notes: set[str]


@frozen
class Connect:
    """The parent's first message to the bridge. `threads` is the size of a local cluster."""

    address: str
    threads: int
    patience: float
    scratch: Path


@frozen
class Ask:
    """Has the bridge send a pickled `Request` to the cluster."""

    number: int
    where: Where
    request: bytes


@frozen
class Drop:
    """Withdraws an `Ask`."""

    number: int


@frozen
class Slots:
    """Tells the parent how many tasks the cluster can run at once."""

    count: int


@frozen
class Replies:
    """Gives the parent each worker's pickled reply to an `Ask`."""

    number: int
    replies: list[bytes]


@frozen
class Failed:
    """Tells the parent why an `Ask` failed or, without a number, why the cluster did."""

    number: int | None
    message: str
    hint: str | None


News = Slots | Replies | Failed

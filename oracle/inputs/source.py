"""What every kind of input has in common, and how a run selects from it."""

from __future__ import annotations

import heapq
import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Generator, Iterable, Iterator, Mapping, Sequence, Sized
from hashlib import blake2b
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from attrs import Factory, frozen

from oracle.errors import OracleError
from oracle.values.payload import pack

if TYPE_CHECKING:
    from oracle.runner.launch import Launch
    from oracle.runner.loop import Runner

_T = TypeVar("_T")
MAX_INPUT = 256 << 20
MAX_ARCHIVE = 4 << 30
OWN_COPY = (("oracle.worker.copies:OwnCopy", ()),)
"""The wrapper that gives each side its own copy of an input file, by path."""


@frozen(kw_only=True)
class Supply:
    """What a source needs to know of the run that it feeds."""

    seed: int = 0
    max_examples: int = 1000
    sample: int | None = None
    shard: tuple[int, int] | None = None
    """Which slice, from 1, of how many."""
    max_input: int = MAX_INPUT
    max_archive: int = MAX_ARCHIVE
    """The most bytes that one archive may expand to."""
    unpack: bool = False
    class_files: bool = False
    """True where a side takes class files, so that a folder of jars stands for the classes in them."""
    database: str | None = None
    """The dialect of the first side that runs SQL."""
    argument_keys: frozenset[str] = frozenset()
    """The keys of a case that become a command's arguments. A given case is never run with other values for them."""
    root: Path = Factory(Path.cwd)
    runner: Runner | None = None
    """What runs the workers that draw generated cases."""
    subject: Launch | None = None
    """How the first subject is started."""
    others: tuple[Launch, ...] = ()
    """The other sides' launches. Their signatures and literals also shape what is generated."""
    notes: list[str] = Factory(list)
    """Lines for the summary, such as why there were fewer cases than asked for."""

    def note(self, line: str) -> None:
        if line not in self.notes:
            self.notes.append(line)


@frozen
class Unusable:
    """Stands in for an input that no side can be given. Its case is counted and named as unsupported."""

    reason: str


Payload = bytes | Unusable
Offer = tuple[str, Payload | Callable[[], Payload]]
"""A case's id, and its payload or, where that is costly, the way to get it."""


class Source(ABC):
    """Yields cases in a fixed order."""

    generated = False
    unpack = False
    """True where each input is the arguments of a call. Only certain once the first case is out."""
    wrap: tuple[tuple[str, tuple[object, ...]], ...] = ()
    """Wrappers that every side needs for these inputs, as its outermost."""
    numbered = False
    """True where ids are positions, which are too many to remember and mean nothing beside another source's."""

    @property
    def exhaustive(self) -> bool:
        """Whether every run offers the same cases."""
        return not self.generated

    @abstractmethod
    def offers(self, supply: Supply) -> Iterator[Offer]:
        """Every case, under ids that differ, before sampling and sharding."""

    @abstractmethod
    def describe(self) -> str:
        """A few words that stay the same from run to run."""

    def count(self, supply: Supply) -> int | None:
        """About how many offers there are, if that is cheap to tell."""
        return None

    def size(self, supply: Supply) -> int | None:
        """About how many cases `stream` will yield."""
        total = self.count(supply)
        if supply.sample is not None:
            total = supply.sample if total is None else min(total, supply.sample)
        if total is None or supply.shard is None:
            return total
        return len(range(supply.shard[0] - 1, total, supply.shard[1]))

    def origin(self, case_id: str) -> Source:
        """The source, within any chain, that made this case."""
        return self

    def own_name(self, case_id: str) -> str:
        """The id of an offered case, without what was put in front to tell it from a namesake."""
        return case_id

    def shrink(
        self, case_id: str, payload: bytes, keeps: Callable[[bytes], bool], budget: int, supply: Supply
    ) -> bytes | None:
        """The smallest payload that `keeps` accepts within `budget` calls, or None where any shrinker will do."""
        return None

    def admitted(self, case_id: str, payloads: Sequence[bytes]) -> list[bytes]:
        """For a case that `shrink` keeps within bounds: those of the payloads that are known to be within them too."""
        return []

    def __repr__(self) -> str:
        return f"<inputs: {self.describe()}>"


def stream(source: Source, supply: Supply, *, whole: bool = False) -> Generator[tuple[str, Payload], None, None]:
    """The id and payload of each case that this run should compare. With `whole`, none is sampled or sharded away."""
    offers = source.offers(supply)
    chosen: Iterable[Offer] = offers
    try:
        if supply.sample is not None and not whole:
            chosen = sample(chosen, supply.sample, supply.seed)
        if supply.shard is not None and not whole:
            chosen = islice(chosen, supply.shard[0] - 1, None, supply.shard[1])
        limit = supply.max_input
        for case_id, payload in chosen:
            if callable(payload):
                yield case_id, payload()
            elif isinstance(payload, bytes) and len(payload) > limit:
                yield case_id, too_large(len(payload), supply)
            else:
                yield case_id, payload
    finally:
        # A run that stops early must still close the source's files and workers.
        getattr(offers, "close", lambda: None)()


def sample(offers: Iterable[tuple[str, _T]], size: int, seed: int) -> list[tuple[str, _T]]:
    """A seeded choice among things with ids, in their own order."""

    # Ranking by a hash of the id needs no count, and keeps most of a sample when the corpus grows.
    def rank(placed: tuple[int, tuple[str, _T]]) -> bytes:
        return blake2b(f"{seed}:{placed[1][0]}".encode(errors="surrogatepass"), digest_size=8).digest()

    return [offer for _, offer in sorted(heapq.nsmallest(size, enumerate(offers), key=rank))]


def too_large(size: int, supply: Supply) -> Unusable:
    """What stands for an input that is past --max-input."""
    return Unusable(f"the input has {size:,} bytes, past the limit of {supply.max_input:,}; raise --max-input")


def unique(case_id: str, taken: Container[str]) -> str:
    """`case_id`, or else the first free one of `2:case_id`, `3:case_id`... A prefix keeps a file's extension."""
    free, number = case_id, 1
    while free in taken:
        number += 1
        free = f"{number}:{case_id}"
    return free


class Values(Source):
    """The items of a Python iterable, numbered from 0."""

    numbered = True

    def __init__(self, values: Iterable[object]) -> None:
        self._values = values

    def offers(self, supply: Supply) -> Iterator[Offer]:
        # A set's own order changes with the hash seed.
        values = sorted(self._values, key=repr) if isinstance(self._values, set | frozenset) else self._values
        number = -1
        for number, value in enumerate(values):
            yield str(number), pack(value)
        if number < 0 and isinstance(values, Iterator):
            supply.note("the inputs are an iterator that gave nothing; if it was used before, pass a list")

    def count(self, supply: Supply) -> int | None:
        try:
            return len(self._values) if isinstance(self._values, Sized) else None
        except OverflowError:
            return None

    def describe(self) -> str:
        return f"a Python {type(self._values).__name__}"


class Named(Source):
    """The values of a mapping, with its keys as their ids."""

    def __init__(self, values: Mapping[object, object]) -> None:
        self._values = values

    def offers(self, supply: Supply) -> Iterator[Offer]:
        # Shards run on several machines, where one mapping may have been built in different orders.
        keys = sorted(self._values, key=repr) if supply.shard else list(self._values)
        taken = {key for key in keys if type(key) is str}
        for key in keys:
            case_id = key if type(key) is str else unique(str(key), taken)
            taken.add(case_id)
            yield case_id, pack(self._values[key])

    def count(self, supply: Supply) -> int:
        return len(self._values)

    def describe(self) -> str:
        return "a Python mapping"


def as_source(inputs: Any) -> Source:
    """The source for whatever a user gave as `inputs`."""
    if isinstance(inputs, Source):
        return inputs
    if isinstance(inputs, str | bytes | bytearray | os.PathLike):
        raise OracleError(
            f"inputs is a single {type(inputs).__name__}, {inputs!r:.60}, not a collection of inputs",
            hint="use corpus(path) for a case per file, cases(path) for a case per record, or [value] for one input",
        )
    if _is_strategy(inputs):
        from oracle.inputs.generated import from_strategy

        return from_strategy(inputs)
    if isinstance(inputs, Mapping):
        return Named(inputs)
    if isinstance(inputs, list | tuple) and inputs and (isinstance(inputs[0], Source) or _is_strategy(inputs[0])):
        raise OracleError(f"inputs is a list that holds {inputs[0]!r:.60}", hint="join several inputs with chain(...)")
    if type(inputs).__name__ == "DataFrame":
        hint = 'for a case per row use frame.to_dict("records"), and for one case use [frame]'
        raise OracleError("inputs is a data frame, which would give only the names of its columns", hint=hint)
    if isinstance(inputs, Iterable) or hasattr(type(inputs), "__getitem__"):
        return Values(inputs)
    hint = "give a list, a mapping of id to input, a Hypothesis strategy, corpus(...) or cases(...)"
    raise OracleError(f"inputs is not iterable: {inputs!r:.60}", hint="call it first" if callable(inputs) else hint)


def _is_strategy(value: object) -> bool:
    # Whoever holds a strategy has imported Hypothesis. Nobody else should wait for that import.
    strategies = sys.modules.get("hypothesis.strategies")
    return strategies is not None and isinstance(value, strategies.SearchStrategy)


def chain(*inputs: object) -> Source:
    """The cases of each of `inputs` in turn."""
    from oracle.inputs.chained import Chain

    return as_source(inputs[0]) if len(inputs) == 1 else Chain(map(as_source, inputs))

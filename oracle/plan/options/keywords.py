"""The types of the arguments of `compare`, `assert_agree`, `check` and `assert_holds`, for editors and type checkers.

Each keyword is the option of that name, which the reference and `oracle check --help` describe. None means "not given".
A test holds these to the records `Options` and `Laws`.
"""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from datetime import timedelta
from typing import Any, Literal, Protocol, TypeAlias, TypedDict, TypeVar

from oracle.adapter import Adapter
from oracle.core.rules import Errors
from oracle.inputs.source import Source
from oracle.plan.sides import Side


class Strategy(Protocol):
    """A Hypothesis strategy, described without importing Hypothesis."""

    def example(self) -> object: ...


Item = TypeVar("Item")
Many: TypeAlias = Item | Sequence[Item] | Set[Item]
ByPath: TypeAlias = Item | Mapping[str, Item] | Sequence[Item | Mapping[str, Item]]
"""A setting for the whole value, a mapping from paths to settings, or a list of both."""
Function: TypeAlias = str | Callable[..., object]
"""A function, or its name as "module:function" or "file.py:function"."""
SideLike: TypeAlias = Function | Adapter | Side
Inputs: TypeAlias = Source | Strategy | Iterable[object]
PathLike: TypeAlias = str | os.PathLike[str]
Time: TypeAlias = float | str | timedelta
"""Seconds, or a text such as "500ms" or "5m"."""
Size: TypeAlias = int | str
"""Bytes, or a text such as "64KB"."""
Percent: TypeAlias = float | str


class CompareKeywords(TypedDict, total=False):
    """The keywords of `compare` and `assert_agree`."""

    known: Mapping[Any, str] | tuple[Function, str] | Sequence[tuple[Function, str]] | None
    """Conditions under which a difference passes, each with its reason."""
    profile: str | None
    """A profile of the config file. The other keywords beat what it sets."""

    name: str | None
    vote: bool
    build: str | None
    corpus: Many[PathLike] | None
    include: Many[str] | None
    read: Literal["bytes", "text", "json", "path", "table", "polars", "arrow"] | None
    cases: Many[PathLike] | None
    generate: Many[str] | None
    grammar: Many[PathLike] | Mapping[str, PathLike] | None
    openapi: Many[PathLike] | None
    faults: Many[str] | None
    unpack: bool
    max_examples: int | None
    seed: int | Literal["random"] | None
    sample: int | None
    shard: str | tuple[int, int] | None
    max_time: Time | None
    search: Time | None
    parse: ByPath[str] | None
    ignore: Many[str] | None
    unordered: Many[str] | None
    key: ByPath[int | str | Sequence[int | str]] | None
    mask: Many[str | re.Pattern[str]] | None
    rel_tol: ByPath[float | str] | None
    abs_tol: ByPath[Time] | None
    pixel_tol: int | None
    loose_types: bool
    public: bool
    stderr: bool
    normalize: Many[Function] | None
    unsupported: Many[str | type[BaseException]] | None
    errors: Errors | None
    max_slowdown: float | None
    min_cases: int | None
    min_values: Percent | None
    max_unsupported: Percent | None
    labels: Function | None
    require_label: Many[str] | None
    unreachable_label: Many[str] | Mapping[str, str] | None
    cov: Many[str] | None
    min_cov: Percent | None
    optional: bool
    no_skip: bool
    timeout: Time | None
    jobs: int | None
    dask: str | None
    in_process: bool
    no_cache: bool
    no_shrink: bool
    shrink_time: Time | None
    repeat_requests: bool
    baseline: PathLike | None
    update: bool
    force: bool
    take_over: bool
    start_timeout: Time | None
    max_memory: Size | None
    max_input: Size | None
    max_output: Size | None
    max_archive: Size | None
    max_capture: Size | None
    max_depth: int | None
    max_items: int | None
    json: PathLike | None
    html: PathLike | None
    junit: PathLike | None
    markdown: PathLike | None


class CheckKeywords(CompareKeywords, total=False):
    """The keywords of `check` and `assert_holds`: those of `compare`, and the laws."""

    deterministic: bool
    round_trip: SideLike | Mapping[str, object] | None
    idempotent: bool
    invariant: Many[Function] | None
    same_under: Many[Function] | None
    relation: Many[Function] | None
    schema: PathLike | Mapping[str, object] | None
    exit_codes: str | int | Sequence[int] | None
    silent: bool
    text_in_json: SideLike | Mapping[str, object] | None
    must_accept: Many[str] | None
    must_reject: Many[str] | None
    expected: str | None
    fails_cleanly: bool
    restore: Function | None
    documented: PathLike | None

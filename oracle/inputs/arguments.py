"""A strategy for a command's arguments."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from oracle.errors import OracleError

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

    Words = Sequence[object] | SearchStrategy[object]


def argv(
    *flags: str | Sequence[str] | Mapping[str, Words],
    operands: Words = (),
    max_flags: int = 3,
    min_operands: int = 0,
    max_operands: int = 2,
    end_of_flags: bool = False,
) -> SearchStrategy[list[str]]:
    """A Hypothesis strategy for a command's arguments: some of the flags in any order, and then some of the operands.

    A flag is a string such as "-r" or "-k 2", or a mapping from flags to their values, as in {"-k": [1, 2]}. A flag
    that ends in "=" is joined to its value. Values and operands are a list or a strategy. No other flag is ever used:
    what a strategy gives is left out if it starts with "-", or is a path that leads out of the command's folder.
    With `end_of_flags`, "--" stands before the operands, and they may start with "-".
    """
    from hypothesis import strategies as st

    for name, count in {"max_flags": max_flags, "min_operands": min_operands, "max_operands": max_operands}.items():
        if type(count) is not int or count < 0:
            raise OracleError(f"argv() cannot have {name}={count!r}", hint="give a whole number, 0 or more")
    choices = list(_flags(flags))
    has_operands = isinstance(operands, st.SearchStrategy) or bool(operands)
    if not (choices or has_operands) or (min_operands and not has_operands):
        hint = "write it like argv('-r', {'-k': [1, 2]}, operands=['a.txt'])"
        raise OracleError(f"argv() has no {'operands' if choices else 'flags and no operands'} to draw", hint=hint)
    if isinstance(operands, Sequence) and not end_of_flags and (odd := list(filter(_is_flag, map(str, operands)))):
        hint = "list it among the flags, or pass end_of_flags=True"
        raise OracleError(f"the operand {odd[0]!r} would be read as a flag", hint=hint)
    # Lists of indexes make a flag come at most once, whatever its value.
    chosen = st.lists(st.sampled_from(range(len(choices))), max_size=max_flags, unique=True) if choices else st.just([])
    first = chosen.flatmap(lambda places: st.tuples(*(choices[place] for place in places)))
    last: SearchStrategy[list[str]] = st.just([])
    if has_operands:
        words = _words(operands, "operands", dashes=end_of_flags)
        last = st.lists(words, min_size=min_operands, max_size=max(min_operands, max_operands))

    def arguments(groups: Sequence[Sequence[str]], words: list[str]) -> list[str]:
        return [word for group in groups for word in group] + ["--"] * bool(end_of_flags and words) + words

    return st.builds(arguments, first, last)


def _flags(flags: Sequence[object]) -> Iterator[SearchStrategy[list[str]]]:
    """For each flag, a strategy for its words."""
    from hypothesis import strategies as st

    for flag in flags:
        if isinstance(flag, str):
            yield st.just(_split(flag))
        elif isinstance(flag, Mapping):
            yield from (_with_value(name, values) for name, values in flag.items())
        elif isinstance(flag, list):
            yield from _flags(flag)
        else:
            hint = "write a flag as '-r' or '-k 2', and one with a choice of values as {'-k': [1, 2]}"
            raise OracleError(f"argv() cannot use {flag!r:.60} as a flag", hint=hint)


def _with_value(flag: str, values: Words) -> SearchStrategy[list[str]]:
    *before, name = _split(flag)
    joined = name.endswith("=")
    words = _words(values, f"values of {flag}", dashes=joined)
    return words.map(lambda value: [*before, name + value] if joined else [*before, name, value])


def _split(flag: str) -> list[str]:
    try:
        if words := shlex.split(flag):
            return words
    except (ValueError, AttributeError):
        pass
    raise OracleError(f"argv() cannot read the flag {flag!r:.60}", hint="write it as in a shell, with matching quotes")


def _words(given: Words, what: str, *, dashes: bool) -> SearchStrategy[str]:
    """Listed words are the user's own choice. Drawn ones could be anything, so those that may do harm are left out."""
    from hypothesis import strategies as st

    if isinstance(given, st.SearchStrategy):
        return given.map(_word).filter(lambda word: _is_harmless(word) and (dashes or not _is_flag(word)))
    if isinstance(given, str | bytes) or not isinstance(given, Sequence) or not given:
        raise OracleError(f"argv() cannot draw the {what} from {given!r:.60}", hint="give a list or a strategy")
    return st.sampled_from(list(map(_word, given)))


def _word(value: object) -> str:
    return value.decode(errors="surrogateescape") if isinstance(value, bytes) else str(value)


def _is_flag(word: str) -> bool:
    return word.startswith("-") and word != "-"


def _is_harmless(word: str) -> bool:
    return "\0" not in word and not word.startswith(("/", "~")) and ".." not in word.split("/")

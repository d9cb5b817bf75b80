"""Pairs the rows of two tables: by position, by key, or in any order.

Hashes only propose pairs. The cells of every pair are compared afterwards, so two rows never agree by their hashes.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from attrs import Factory, frozen

from oracle.core.any_order import match_items
from oracle.core.places import Place
from oracle.core.tables.cells import Pairs, Shared
from oracle.core.tables.vectors import Hashes, Rows, combined
from oracle.core.tables.view import as_rows
from oracle.values.node import Frozen

if TYPE_CHECKING:
    from oracle.core.walk import Walk


def no_rows() -> Rows:
    return np.zeros(0, np.intp)


@frozen(eq=False)
class Matched:
    pairs: Pairs
    extra: Rows = Factory(no_rows)
    """The rows that only the subject has."""
    missing: Rows = Factory(no_rows)
    duplicates: Pairs = Factory(lambda: Pairs(no_rows(), no_rows()))
    """Each side's rows with a key that either side has more than once. They are not paired."""
    duplicate_keys: tuple[Hashes, Hashes] | None = None
    """The hash of each such row's key."""


def row_hashes(columns: Sequence[Shared], rows: Pairs) -> tuple[Hashes, Hashes]:
    found = [hashes for column in columns if (hashes := column.hashes(rows))]
    x, y = found[0] if found else (np.zeros(len(rows.ours), "u8"), np.zeros(len(rows.theirs), "u8"))
    for a, b in found[1:]:
        x, y = combined(x, a), combined(y, b)
    return x, y


def by_key(keys: Sequence[Shared], rows: Pairs) -> Matched:
    """`rows` are all those of both tables."""
    x, y = row_hashes(keys, rows)
    order = Pairs(_sorting(x), _sorting(y))
    a, b = x[order.ours], y[order.theirs]
    repeated = np.union1d(*(side[1:][side[1:] == side[:-1]] for side in (a, b)))
    if not len(repeated):
        return _in_turn(a, b, order)
    ours, theirs = np.isin(a, repeated), np.isin(b, repeated)
    found = _in_turn(a[~ours], b[~theirs], Pairs(order.ours[~ours], order.theirs[~theirs]))
    twice = Pairs(np.sort(order.ours[ours]), np.sort(order.theirs[theirs]))
    return Matched(found.pairs, found.extra, found.missing, twice, (x[twice.ours], y[twice.theirs]))


def _sorting(hashes: Hashes) -> Rows:
    """As `argsort`. Sorting the hashes with each row's number in their low bits is several times quicker."""
    bits = len(hashes).bit_length()
    dropped = max(int(hashes.max(initial=0)).bit_length() + bits - 64, 0)
    numbered = hashes >> np.uint64(dropped) << np.uint64(bits) | np.arange(len(hashes), dtype=np.uint64)
    numbered.sort()
    order = (numbered & np.uint64((1 << bits) - 1)).astype(np.intp)
    return order[hashes[order].argsort(kind="stable")] if dropped else order


def _in_turn(a: Hashes, b: Hashes, order: Pairs) -> Matched:
    """Pair the first row with each hash with the other side's first, and so on. `order` has sorted the hashes."""
    ours, theirs, extra, missing = order.ours, order.theirs, no_rows(), no_rows()
    if not np.array_equal(a, b):
        partner = b.searchsorted(a) + np.arange(len(a)) - a.searchsorted(a)
        paired = partner < b.searchsorted(a, "right")
        extra, missing = np.sort(ours[~paired]), np.sort(np.delete(theirs, partner[paired]))
        ours, theirs = ours[paired], theirs[partner[paired]]
    partners = np.full(theirs.max(initial=-1) + 1, -1)
    partners[theirs] = ours
    in_order = np.flatnonzero(partners >= 0)
    return Matched(Pairs(partners[in_order], in_order), extra, missing)


def in_any_order(walk: "Walk", columns: Sequence[Shared], rows: Pairs, row: Place) -> Matched:
    """Pair as many rows as can be, so that each pair agrees. `row` is the place of a row that is a dict."""
    x, y = row_hashes(columns, rows)
    amounts = [
        each.vectors for each in columns if each.vectors and each.may_vary and each.vectors[0].values.dtype.kind != "V"
    ]
    order = Pairs(*(np.lexsort([*(each[side].values for each in amounts), (x, y)[side]]) for side in (0, 1)))
    guess = _in_turn(x[order.ours], y[order.theirs], order)
    unsettled = np.zeros(len(guess.pairs), bool)
    for column in columns:
        unsettled[column.wrong(walk, guess.pairs)] = True
    if not unsettled.any() and not any(column.may_vary for column in columns):
        return guess
    # Under a tolerance, a row that is left over may need the partner of any other row with its hash.
    doubtful = np.concatenate([x[guess.extra], y[guess.missing], x[guess.pairs.ours[unsettled]]])
    settled = guess.pairs.only(~np.isin(x[guess.pairs.ours], doubtful))
    rest = Pairs(np.flatnonzero(np.isin(x, doubtful)), np.flatnonzero(np.isin(y, doubtful)))
    found, extra, missing = match_items(walk, *as_dicts(columns, rest), row)
    more = np.array(found, np.intp).reshape(-1, 2)
    pairs = Pairs(np.append(settled.ours, rest.ours[more[:, 0]]), np.append(settled.theirs, rest.theirs[more[:, 1]]))
    return Matched(pairs.only(pairs.theirs.argsort()), rest.ours[sorted(extra)], rest.theirs[sorted(missing)])


def as_dicts(columns: Sequence[Shared], rows: Pairs) -> tuple[list[dict[str, Frozen]], list[dict[str, Frozen]]]:
    """Some rows of each side, with their cells as they are compared."""
    if not columns:
        return [{} for _ in rows.ours], [{} for _ in rows.theirs]
    named, cells = [column.ours for column in columns], [column.cells(rows) for column in columns]
    return as_rows(named, [ours for ours, _ in cells]), as_rows(named, [theirs for _, theirs in cells])


def same_rows(columns: Sequence[Shared], rows: Pairs) -> bool:
    """A quick look at whether two tables may hold the same rows in some order."""
    x, y = row_hashes(columns, rows)
    return bool(combined(x, x).sum() == combined(y, y).sum())

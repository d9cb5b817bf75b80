"""Finds every stretch in which two long texts differ, in close to linear time."""

from collections.abc import Iterator
from itertools import pairwise
from typing import AnyStr

from oracle.support.align import Block, shared_ends, shared_start

_ANCHORS = (1024, 128, 16, 4)
"""The longest is tried first, since a short piece of a repetitive text also fits where it does not belong."""
_SHORTEST_SOUGHT = 16
"""A shorter piece turns up by chance, so it counts only where it is expected."""
_PROBES = (0.47, 0.29, 0.71, 0.13, 0.59, 0.83, 0.37, 0.97, 0, 1)
"""Where in the text to take an anchor from. Even steps could each land on one of several evenly spaced changes."""
_MOST_SPLITS = 20_000
_MOST_SEARCHED = 1 << 29


def stretches(left: AnyStr, right: AnyStr) -> Iterator[Block]:
    """The slices that differ, in order. The texts part where each begins, and are the same between them."""
    blocks = [*_split(left, right), (slice(len(left), None), slice(len(right), None))]
    i, j = blocks[0][0].start, blocks[0][1].start
    for (ours, theirs), following in pairwise(blocks):
        # An inserted " very" before a space is as much a "very " after it, and only there do the texts part.
        next_i, next_j = (side.start for side in following)
        shared = shared_start(left[i:next_i], right[j:next_j])
        i, j = i + shared, j + shared
        if (i < next_i and j < next_j) or (following is blocks[-1] and (i, j) != (next_i, next_j)):
            slid = max(0, i - ours.stop, j - theirs.stop)
            yield slice(i, ours.stop + slid), slice(j, theirs.stop + slid)
            i, j = next_i, next_j


def _split(left: AnyStr, right: AnyStr) -> Iterator[Block]:
    """Split both texts at a piece that they share, and then the halves, down to the slices that share none.

    Where the budget ends, what is left stays in one piece: a coarser answer, never a wrong one.
    """
    pending = [(0, left, 0, right)]
    splits = searched = 0
    while pending:
        i, ours, j, theirs = pending.pop()
        start, end = shared_ends(ours, theirs)
        i, ours, j, theirs = i + start, ours[start : len(ours) - end], j + start, theirs[start : len(theirs) - end]
        splits, searched = splits + 1, searched + len(ours) + len(theirs)
        if splits <= _MOST_SPLITS and searched <= _MOST_SEARCHED and (anchor := _anchor(ours, theirs)):
            a, b = anchor
            pending += [(i + a, ours[a:], j + b, theirs[b:]), (i, ours[:a], j, theirs[:b])]
        elif ours or theirs:
            yield slice(i, i + len(ours)), slice(j, j + len(theirs))


def _anchor(left: AnyStr, right: AnyStr) -> tuple[int, int] | None:
    """Where in each text a shared piece starts."""
    for size in (size for size in _ANCHORS if size <= min(len(left), len(right))):
        starts = [round((len(left) - size) * share) for share in _PROBES]
        # A piece that has kept its distance from either end is likelier to be the right one than any other copy.
        for shift in (0, len(right) - len(left)):
            for at in starts:
                if at + shift >= 0 and right.startswith(left[at : at + size], at + shift):
                    return at, at + shift
        for at in starts if size >= _SHORTEST_SOUGHT else ():
            piece, expected = left[at : at + size], at * len(right) // len(left)
            found = [
                each for each in (right.find(piece, expected), right.rfind(piece, 0, expected + size)) if each >= 0
            ]
            if found:
                return at, min((abs(each - expected), each) for each in found)[1]
    return None

"""Shrinks a frame or a series by its rows, then its columns, then its cells. Each column keeps its dtype."""

from collections.abc import Callable, Sequence

import numpy as np

from oracle.core.tables.view import Column
from oracle.triage.shrink_text import Shrinker, without_chunks
from oracle.values.node import ARRAY, Frozen, Node

Build = Callable[[Frozen], Frozen]
ShrinkCell = Callable[[Frozen, Build], Shrinker[Frozen, Frozen]]

_MOST_CELLS = 400
"""A table that is still larger has no budget left for each of its cells."""
_FIXED_VALUES = ("category", "Enum", "dictionary")


def shrink_table(node: Node, length: int, build: Build, shrink_cell: ShrinkCell) -> Shrinker[Frozen, Frozen]:
    """Returns `node` itself where nothing smaller fails."""
    whole = node
    if length and (yield build(_with_rows(whole, []))):
        node = _with_rows(whole, [])
    elif len(rows := (yield from without_chunks(range(length), lambda kept: build(_with_rows(whole, kept))))) < length:
        node = _with_rows(whole, rows)
    if type(node.content) is dict:
        names, wide = list(node.content), node
        kept = yield from without_chunks(names, lambda kept: build(_with_columns(wide, kept)))
        node = node if len(kept) == len(names) else _with_columns(wide, kept)
    arrays = _arrays(node)
    if sum(array.attrs["shape"][0] for array in arrays) <= _MOST_CELLS:
        for position in range(len(arrays)):
            node = yield from _shrink_cells(node, position, build, shrink_cell)
    return node


def _arrays(node: Node) -> list[Node]:
    if node.kind == ARRAY:
        return [node]
    content = node.content
    return [*content.values()] if type(content) is dict else content if type(content) is list else [content]


def _with_arrays(node: Node, arrays: Sequence[Node], **attrs: Frozen) -> Node:
    if node.kind == ARRAY:
        return arrays[0]
    content: Frozen = list(arrays) if type(node.content) is list else arrays[0] if arrays else {}
    if type(node.content) is dict:
        content = dict(zip(node.content, arrays, strict=True))
    return Node(node.kind, node.type, content, {**node.attrs, **attrs}, node.home)


def _with_content(array: Node, content: Frozen, length: int) -> Node:
    return Node(ARRAY, array.type, content if length else [], {**array.attrs, "shape": (length,)}, array.home)


def _taken(array: Node, rows: Sequence[int]) -> Node:
    if type(array.content) is bytes:
        return _with_content(
            array, np.frombuffer(array.content, array.attrs["dtype"]).take(rows).tobytes() if rows else [], len(rows)
        )
    return _with_content(array, [array.content[row] for row in rows], len(rows))


def _with_labels(index: Node, kept: Sequence[int]) -> Node:
    """A pandas index of only these positions. One that counts still counts from 0."""
    counts = Column("", (), index.content).counts_rows()
    return _with_arrays(index, [_taken(index.content, range(len(kept)) if counts else kept)])


def _with_rows(node: Node, rows: Sequence[int]) -> Node:
    index = {"index": _with_labels(node.attrs["index"], rows)} if "index" in node.attrs else {}
    return _with_arrays(node, [_taken(array, rows) for array in _arrays(node)], **index)


def _with_columns(node: Node, names: Sequence[Frozen]) -> Node:
    header = node.attrs["columns"]
    kept = [position for position, name in enumerate(node.content) if name in names]
    header = _with_arrays(header, [_taken(header.content, kept)]) if type(header) is Node else list(names)
    return Node(
        node.kind, node.type, {name: node.content[name] for name in names}, {**node.attrs, "columns": header}, node.home
    )


def _shrink_cells(node: Node, position: int, build: Build, shrink_cell: ShrinkCell) -> Shrinker[Frozen, Node]:
    arrays = _arrays(node)
    column = Column("", (), arrays[position])
    if column.dtype.startswith(_FIXED_VALUES) or (column.raw and np.dtype(column.dtype).kind not in "biuf"):
        return node
    cells = list(column.cells)

    def with_cell(row: int, cell: Frozen) -> Node:
        changed = [*cells[:row], cell, *cells[row + 1 :]]
        content = np.array(changed, object).astype(column.dtype).tobytes() if column.raw else changed
        array = _with_content(column.array, content, len(cells))
        return _with_arrays(node, [*arrays[:position], array, *arrays[position + 1 :]])

    for row, cell in enumerate(column.cells):
        # The most negative int of a dtype has no positive twin to shrink to.
        if type(cell) in (str, float, bool) or (
            type(cell) is int and cell not in (-(2**7), -(2**15), -(2**31), -(2**63))
        ):
            cells[row] = yield from shrink_cell(cell, lambda part, row=row: build(with_cell(row, part)))  # type: ignore[misc]
    unchanged = all(new is old for new, old in zip(cells, column.cells, strict=True))
    return node if unchanged else with_cell(0, cells[0])

"""A k-d tree that finds the points inside a box, and from which points can be taken out."""

from collections.abc import Iterator, Sequence
from operator import le, sub

Point = tuple[float, ...]

_LEAF = 8


def inside(point: Point, low: Point, high: Point) -> bool:
    return all(map(le, low, point)) and all(map(le, point, high))


class _Cell:
    __slots__ = ("halves", "high", "left_in", "low", "members", "parent")

    def __init__(self, low: Point, high: Point, parent: "_Cell | None") -> None:
        self.low, self.high, self.parent = low, high, parent
        self.halves: tuple[_Cell, ...] = ()
        self.members: list[int] = []
        self.left_in = 0


class Points:
    """Holds some of the given points, each known by its position among them. It starts with none."""

    def __init__(self, points: Sequence[Point], scales: Sequence[float]) -> None:
        """`scales` is about how wide the boxes will be along each axis."""
        self._points, self._scales = points, scales
        self._leaves: dict[int, _Cell] = {}
        self._held: set[int] = set()
        self._root = self._cell(list(range(len(points))), None)

    def add(self, position: int) -> None:
        if position not in self._held:
            self._held.add(position)
            self._count(position, 1)

    def remove(self, position: int) -> None:
        self._held.remove(position)
        self._count(position, -1)

    def within(self, low: Point, high: Point) -> Iterator[int]:
        """Points may be added and removed while this runs. One that is removed before its turn is not given."""
        cells = [self._root]
        while cells:
            cell = cells.pop()
            if cell.left_in and all(map(le, low, cell.high)) and all(map(le, cell.low, high)):
                cells += cell.halves
                for position in cell.members:
                    point = self._points[position]
                    if position in self._held and inside(point, low, high):
                        yield position

    def _count(self, position: int, change: int) -> None:
        cell: _Cell | None = self._leaves[position]
        while cell:
            cell.left_in += change
            cell = cell.parent

    def _cell(self, members: list[int], parent: _Cell | None) -> _Cell:
        axes = list(zip(*(self._points[position] for position in members), strict=True))
        cell = _Cell(tuple(map(min, axes)), tuple(map(max, axes)), parent)
        if len(members) <= _LEAF:
            cell.members = members
            self._leaves.update(dict.fromkeys(members, cell))
            return cell
        if axes:
            spreads = [width / scale for width, scale in zip(map(sub, cell.high, cell.low), self._scales, strict=True)]
            widest = spreads.index(max(spreads))
            members.sort(key=lambda position: self._points[position][widest])
        middle = len(members) // 2
        cell.halves = self._cell(members[middle:], cell), self._cell(members[:middle], cell)
        return cell

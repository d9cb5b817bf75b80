"""Sees a frozen frame, series, SQL result or list of records as a table: named columns of one length."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from attrs import evolve, frozen

from oracle.core.path_rules import PathRule
from oracle.core.paths import ANY, Path, Step
from oracle.core.places import Place
from oracle.values.node import ARRAY, OBJECT, Frozen, Node, elements, held_raw
from oracle.values.render import render

if TYPE_CHECKING:
    from numpy import intp
    from numpy.typing import NDArray

Library = Literal["pandas", "polars", "Arrow", "records"]
INDEX: Step = ("attr", "index")
ANY_ROW: Step = ("index", ANY)
_NUMBER = re.compile(r"(?a)[-+]?(\d{1,400}(\.\d*)?|\.\d+)([eE][-+]?\d+)?")


@frozen(slots=False, eq=False)
class Column:
    name: str
    path: Path
    """The steps to it from its table. A pandas index lies at `.index`."""
    array: Node

    @property
    def dtype(self) -> str:
        return str(self.array.attrs["dtype"])

    @property
    def raw(self) -> bool:
        """Whether its cells are the bytes of a numpy array."""
        return self.array.packed is None and type(self.array.content) is bytes

    @cached_property
    def cells(self) -> list[Frozen]:
        return list(elements(self.array))

    def at(self, rows: "NDArray[intp]") -> list[Frozen]:
        """The cells of some rows, without reading the others."""
        import numpy as np

        if not len(rows):
            return []
        if self.array.packed is not None:
            return self.array.packed.cells(rows)
        if self.raw:
            data = np.frombuffer(self.array.content, self.dtype)[rows].tobytes()
            return list(elements(Node(ARRAY, "ndarray", data, {"dtype": self.dtype, "shape": (len(rows),)})))
        return [self.cells[row] for row in rows.tolist()]

    def counts_rows(self) -> bool:
        """Whether it holds 0, 1, 2 and so on. Such labels belong to no row in particular."""
        if not (self.raw and self.dtype == "int64"):
            return self.array.attrs["shape"] == (0,) or (
                self.dtype == "int64" and self.cells == [*range(len(self.cells))]
            )
        import numpy as np

        labels = np.frombuffer(self.array.content, "int64")
        return bool((labels == np.arange(len(labels))).all())

    def place(self, table: Place, row: Step = ANY_ROW) -> Place:
        """The rules for its cells."""
        return table.cell(self.path[0], row)


@frozen(slots=False, eq=False)
class Table:
    library: Library
    length: int
    columns: Mapping[Path, Column]
    index: Node | None = None
    """A pandas frame's labels for its rows."""

    @property
    def labels(self) -> list[Column]:
        """The index as a column, and each level of it whose labels say less than it holds."""
        if self.index is None:
            return []
        levels = {name: item for name, item in self.index.attrs.items() if name.startswith("level_")}
        more = [Column(f"(index {name})", (INDEX, ("attr", name)), item) for name, item in levels.items()]
        return [Column("(index)", (INDEX,), self.index.content), *more]

    @cached_property
    def counts_rows(self) -> bool:
        """Whether its index only counts the rows. One with a name holds data, even if that is 0, 1, 2."""
        return self.index is not None and self.index.attrs["names"] == [None] and self.labels[0].counts_rows()

    def levels(self) -> list[tuple[Frozen, Node]]:
        """Each level of the index, after its name."""
        if self.index is None:
            return []
        names, labels = self.index.attrs["names"], self.index.content
        if "dtypes" not in self.index.attrs and len(names) == 1:
            return [(names[0], labels)]
        return [(name, _array([label[level] for label in elements(labels)])) for level, name in enumerate(names)]

    def named(self, name: str) -> Column | None:
        """The column, or else the level of the index, that `--key` means by a name."""
        levels = (Column(name, (INDEX,), cells) for level, cells in self.levels() if _level_name(level) == name)
        return next((each for each in self.columns.values() if each.name == name), None) or next(levels, None)

    def without_index(self) -> "Table":
        """With the index as columns, as other libraries hold it. Row numbers that have no name are left out."""
        columns: dict[Path, Column] = {}
        for level, cells in self.levels():
            if level is not None or not (self.length == 0 or _holds_ints(cells)):
                name = _level_name(level)
                while (("key", name),) in {**columns, **self.columns}:
                    name += " (index)"
                columns[("key", name),] = Column(name, (("key", name),), cells)
        return evolve(self, columns={**columns, **self.columns}, index=None)

    def with_labels(self) -> list[Column]:
        """All that makes up a row: its labels, unless they only count the rows, and its cells."""
        return [*([] if self.counts_rows else self.labels), *self.columns.values()]


def _level_name(level: Frozen) -> str:
    return "index" if level is None else str(level)


def _holds_ints(array: Node) -> bool:
    if array.attrs["dtype"] == "object":
        return all(type(cell) is int for cell in elements(array))
    return str(array.attrs["dtype"]).startswith(("int", "uint"))


def _array(cells: Sequence[Frozen]) -> Node:
    return Node(ARRAY, "ndarray", list(cells), {"dtype": "object", "shape": (len(cells),)})


def _is_column(value: Frozen) -> bool:
    if type(value) is not Node or value.kind != ARRAY or len(value.attrs["shape"]) != 1:
        return False
    return value.packed is not None or type(value.content) is list or held_raw(value.attrs["dtype"])


def _is_name(name: Frozen) -> bool:
    return type(name) in (str, int) or (type(name) is tuple and all(map(_is_name, name)))


def _table(library: Library, arrays: Mapping[Frozen, Node], index: Frozen = None, length: int = 0) -> Table | None:
    if index is not None and not (type(index) is Node and "names" in index.attrs and _is_column(index.content)):
        return None
    everything = [*arrays.values(), *([] if index is None else [index.content])]
    if not (all(map(_is_name, arrays)) and all(map(_is_column, everything))):
        return None
    lengths = {array.attrs["shape"][0] for array in everything} or {length}
    columns = [Column(str(name), (("key", name),), array) for name, array in arrays.items()]
    if len(lengths) > 1 or len({column.name for column in columns}) < len(columns):
        return None
    return Table(library, lengths.pop(), {column.path: column for column in columns}, index)


def frame_of(value: Frozen) -> Table | None:
    """A pandas or polars frame, or an Arrow table."""
    if type(value) is not Node or value.kind != OBJECT or "columns" not in value.attrs:
        return None
    header, content = value.attrs["columns"], value.content
    if type(content) is dict:
        labels, arrays = list(content), list(content.values())
    elif type(content) is list and content and all(map(_is_column, content)):  # its columns share a name
        labels = elements(header.content) if type(header) is Node and _is_column(header.content) else header
        arrays = content
    else:
        return None
    if type(labels) is not list or len(labels) != len(arrays):
        return None
    arrow = value.type in ("Table", "RecordBatch")
    library: Library = "pandas" if "index" in value.attrs else "Arrow" if arrow else "polars"
    return _table(library, dict(zip(_distinct_names(labels), arrays, strict=True)), value.attrs.get("index"))


def _distinct_names(labels: Sequence[Frozen]) -> Iterator[Frozen]:
    """A label that is an object, such as a date, is named by its text. A second column `a` is named `a (2)`."""
    taken: set[str] = set()
    for label in labels:
        first = name = label if _is_name(label) else render(label)
        count = 1
        while str(name) in taken:
            count += 1
            name = f"{first} ({count})"
        taken.add(str(name))
        yield name


def series_of(value: Frozen) -> Table | None:
    """A series or an Arrow array as a table of one column, which is called "value" where it has no name."""
    if type(value) is not Node or value.type not in ("Series", "Array", "ChunkedArray"):
        return None
    name = value.attrs.get("name")
    name = "value" if name in (None, "") else name
    if value.kind == ARRAY:
        return _table("polars" if value.type == "Series" else "Arrow", {name: value})
    return _table("pandas", {name: value.content}, value.attrs["index"]) if "index" in value.attrs else None


def result_of(value: Frozen) -> Table | None:
    """A SQL result that has its columns' names."""
    if type(value) is not dict or value.keys() != {"columns", "rows"}:
        return None
    names, rows = value["columns"], value["rows"]
    if not (type(names) is list and type(rows) is list and all(type(name) is str for name in names)):
        return None
    if len(set(names)) < len(names) or any(type(row) is not tuple or len(row) != len(names) for row in rows):
        return None
    return _table("records", {name: _array([row[i] for row in rows]) for i, name in enumerate(names)}, None, len(rows))


def records_of(value: Frozen) -> Table | None:
    """A list of dicts with the same keys, as parsed CSV is."""
    if type(value) is not list or not value or any(type(row) is not dict for row in value):
        return None
    if any(row.keys() != value[0].keys() for row in value):
        return None
    return _table("records", {name: _array([row[name] for row in value]) for name in value[0]}, None, len(value))


def csv_of(value: Frozen, place: Place) -> Table | None:
    """The table that `--parse csv` has made here. A tolerance that names a column says that its texts are numbers."""
    if not (place.csv and (table := records_of(value))):
        return None
    numbers = {
        path: Column(column.name, path, _array([_as_number(cell) for cell in column.cells]))
        for path, column in table.columns.items()
        if column.place(place).tolerance.covers_ints
    }
    return evolve(table, columns={**table.columns, **numbers})


def _as_number(cell: Frozen) -> Frozen:
    if type(cell) is not str or not _NUMBER.fullmatch(cell):
        return cell
    amount = float(cell)
    if abs(amount) >= 2**53 and cell.lstrip("+-").isdigit():
        return int(cell)
    return amount if math.isfinite(amount) else cell


def table_of(value: Frozen) -> Table | None:
    """Anything that `--loose-types` takes for a table."""
    return frame_of(value) or series_of(value) or result_of(value) or records_of(value)


def tables_to_compare(a: Frozen, b: Frozen, place: Place) -> tuple[Table, Table] | None:
    """Both as tables, where they are to be compared so and not as the objects, dicts or lists that they are."""
    if not place.tables:
        return None
    if (ours := csv_of(a, place)) and (theirs := csv_of(b, place)):
        return ours, theirs
    if type(a) is dict and type(b) is dict:
        ours, theirs = result_of(a), result_of(b)
        rows, unnamed = place.below(("key", "rows")), place.below(("key", ANY))
        if not (ours and theirs) or rows.unordered or rows.key or not place.json_only:
            return None
        named = any(place.below(path[0]) is not unnamed for path in ours.columns)
        # Other paths, such as `$.rows[*][1]`, need it as the dict that it is.
        return (ours, theirs) if named or place.key or not place.ruled else None
    if (ours := frame_of(a)) and (theirs := frame_of(b)):
        # A `root` path may put some columns in any order, and leave the others as they are.
        orders = [place.below(path[0]).unordered for path in ours.columns]
        in_part = not row_order(place) and any(rule and not rule.pattern.json for rule in orders)
        # Where columns share a name, a `root` path names them by position.
        in_part = in_part or (not place.json_only and list in (type(_content(a)), type(_content(b))))
        return None if in_part and ours.library == theirs.library else (ours, theirs)
    if (
        (place.loose_types or place.key)
        and Node in (type(a), type(b))
        and (ours := table_of(a))
        and (theirs := table_of(b))
    ):
        series = series_of(a) is not None, series_of(b) is not None
        if series[0] == series[1] and (ours.library != theirs.library or place.key):
            return ours, theirs
    return None


def _content(value: Frozen) -> Frozen:
    return value.content if type(value) is Node else value


def row_order(place: Place) -> str | None:
    """The name of the rule that lets a table's rows come in any order."""
    return rule.name if (rule := _reordering(place)) else None


def _reordering(place: Place) -> PathRule | None:
    """A `root` path to every column reorders the rows too. `$..*` does not: it means the lists below the table."""
    columns = place.below(("key", ANY)).unordered
    return place.key or place.unordered or (columns if columns and not columns.pattern.json else None)


class _Listed(Place):
    """A place whose members' places are given, and not worked out from paths."""

    def __init__(self, table: Place, members: Mapping[object, Place], other: Place) -> None:
        super().__init__((), table.tolerance, table._everywhere, table._known)
        self._members, self._other = members, other
        inner = [*members.values(), other]
        self.ruled = self.names_members = True
        self.tolerant = any(each.tolerant for each in inner)
        self.parses = any(each.parses for each in inner)
        self.checks_keys = any(each.checks_keys for each in inner)

    def below(self, step: Step, *aliases: Step) -> Place:
        return self._members.get(step[1], self._other)


def place_of_rows(columns: Sequence[Column], table: Place) -> Place:
    """The rules for a table that is written out as a list with a dict for each row."""
    row = _Listed(table, {column.name: column.place(table) for column in columns}, table.without_paths)
    rows = _Listed(table, {}, row)
    rows.unordered = _reordering(table)
    return rows


def as_rows(columns: Sequence[Column], cells: Sequence[Sequence[Frozen]]) -> list[dict[str, Frozen]]:
    names = [column.name for column in columns]
    return [dict(zip(names, row, strict=True)) for row in zip(*cells, strict=True)]


def with_rows(frame: Node, columns: Sequence[Column], rows: Sequence[Mapping[str, Frozen]]) -> Node:
    """A copy of a frame whose cells are those of `rows`. A column keeps its buffer where no cell was replaced."""
    arrays = {column.path: column.array for column in columns if column.path[0] != INDEX}
    attrs = dict(frame.attrs)
    for column, cells in zip(columns, zip(*(row.values() for row in rows), strict=True), strict=False):
        if list(cells) == column.cells:
            continue
        array = Node(ARRAY, column.array.type, list(cells), column.array.attrs)
        index = attrs.get("index")
        if column.path[0] != INDEX:
            arrays[column.path] = array
        elif index and len(column.path) == 1:
            attrs["index"] = Node(index.kind, index.type, array, index.attrs)
        elif index:
            attrs["index"] = Node(index.kind, index.type, index.content, {**index.attrs, column.path[1][1]: array})
    content = (
        dict(zip(frame.content, arrays.values(), strict=True)) if type(frame.content) is dict else [*arrays.values()]
    )
    return Node(frame.kind, frame.type, content, attrs)

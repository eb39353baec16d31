"""Reading a row for a tree: finding the cells that it tests, by name or by position."""

import dataclasses
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from typing import Any, TypeAlias

import attrs

from frozentree._model.cell_reader import CellReader
from frozentree._model.cells import PADDING, Cell
from frozentree._model.checks import distinct_nodes, splits_by_feature, tested_values
from frozentree._model.errors import DataError, WrongTypeError
from frozentree._model.messages import listed, shown
from frozentree._model.tree import Tree

Row: TypeAlias = Any
"""Cells in the order of the tree's features, or by name: in a mapping, or as an object's fields."""

_NOT_ROWS = str, bytes, bytearray, Set


class RowReader:
    """Reads the cells that a tree tests anywhere, whichever path the row will take.

    `tested` has the values that each feature is compared with. By default the nodes give them.
    """

    def __init__(self, tree: Tree, tested: Mapping[str, Set[Cell]] | None = None) -> None:
        if tested is None:
            splits = splits_by_feature(distinct_nodes(tree.root))
            tested = {name: {v for s in splits[name] for v in tested_values(s)} for name in splits}
        self.names = [feature.name for feature in tree.features]
        self.cells = [
            CellReader(f, at, tested[f.name])
            for at, f in enumerate(tree.features)
            if f.name in tested
        ]
        # What `read` needs of each reader, unpacked here for speed.
        self._places = [(c.name, c.position, c.holds == "number", c) for c in self.cells]

    def read(self, row: Any) -> dict[str, Cell]:
        """The tested cells, by name."""
        by_name = False
        if type(row) is not tuple and type(row) is not list:
            row = self._plain(row)
            by_name = type(row) is dict
        if not by_name and len(row) != len(self.names):
            raise self.wrong_width(len(row))
        cells: dict[str, Cell] = {}
        for name, position, numeric, reader in self._places:
            value = row[name if by_name else position]
            if numeric and (type(value) is float or type(value) is int) and value == value:
                cells[name] = value  # A plain number other than NaN is a cell already.
            else:
                cells[name] = reader.read(no_bom(value) if position == 0 else value)
        return cells

    def _plain(self, row: Any) -> Sequence[Any] | dict[str, Any]:
        """A list or a dict, from any other kind of row."""
        if fields := field_names(type(row)):
            return self.require({name: getattr(row, name) for name in fields})
        if hasattr(row, "__array_function__") and row.ndim == 1:
            return row.tolist() if row.dtype.kind in "fiu" else list(row)
        names = names_in(row)
        if names is None and hasattr(row, "keys") and not _is_table(row):
            names = self.numbered_names(len(row))  # Its keys are 0, 1, 2, ...
        if names is not None:
            by_name = dict(zip(names, _cells_in(row), strict=True))
            if len(by_name) < len(names):
                raise DataError(f"A name repeats among the row's ({listed(names)}).")
            return self.require(by_name)
        is_sequence = isinstance(row, Iterable) and not isinstance(row, _NOT_ROWS)
        if not is_sequence or _is_table(row):
            raise WrongTypeError(
                "A row is a sequence of cells, a mapping from names or a dataclass; "
                f"got {shown(row)}. For a whole table, use predict_many."
            )
        return list(_cells_in(row))

    def numbered_names(self, width: int) -> list[str] | None:
        """The labels 0, 1, 2, ... as names, if the tree was trained on columns with such labels."""
        labels = list(map(str, range(width)))
        return labels if set(self.names) <= set(labels) else None

    def require(self, by_name: dict[str, Any]) -> dict[str, Any]:
        """The values, with every tested feature under the tree's own spelling of its name."""
        if not (unmatched := [cell.name for cell in self.cells if cell.name not in by_name]):
            return by_name
        spare = by_name.keys() - self.names
        found = {name: matching_name(name, spare) for name in unmatched}
        if absent := [name for name, own in found.items() if own is None]:
            raise DataError(
                f"The tree tests {listed(absent)}, but the columns given are ({listed(by_name)})."
            )
        return by_name | {name: by_name[own] for name, own in found.items() if own is not None}

    def wrong_width(self, width: int) -> DataError:
        return DataError(
            f"Expected {len(self.names)} cells in a row, one for each of ({listed(self.names)}), "
            f"and got {width}. Leave out the label, or give the cells by name."
        )


def _is_table(row: object) -> bool:
    """Whether this is an array or a dataframe, with other than one dimension."""
    return len(getattr(row, "shape", (0,))) != 1


def field_names(kind: type) -> list[str]:
    """The fields of an attrs class or a dataclass, unless it is a container of cells itself."""
    if hasattr(kind, "__iter__"):
        return []
    if attrs.has(kind):
        return list(attrs.fields_dict(kind))
    return [f.name for f in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []


def names_in(row: Any) -> list[str] | None:
    """The names of a row's cells, if it has any."""
    if hasattr(row, "keys") and not _is_table(row):  # A mapping, or a row from pandas or SQLite.
        return column_names(row.keys())
    if isinstance(row, tuple) and hasattr(row, "__fields__"):  # A row from Spark.
        return column_names(row.__fields__)
    # A named tuple, or a record of a structured NumPy array.
    names = getattr(row, "_fields", None) or getattr(getattr(row, "dtype", None), "names", None)
    return column_names(names) if names else None


def _cells_in(row: Any) -> Iterable[Any]:
    return row.values() if isinstance(row, Mapping) else row


def column_names(labels: Iterable[object]) -> list[str] | None:
    """Labels as names. It is `None` for the 0, 1, 2, ... that pandas gives to unnamed columns."""
    given = list(labels)
    if given and given == list(range(len(given))):
        return None
    return [*(no_bom(str(label)) for label in given[:1]), *map(str, given[1:])]


def matching_name(name: str, names: Collection[str]) -> str | None:
    """The name itself if it is among `names`, or else the only one that differs just in padding."""
    if name in names:
        return name
    alike = [own for own in names if no_bom(own).strip(PADDING) == no_bom(name).strip(PADDING)]
    return alike[0] if len(alike) == 1 else None


def no_bom(cell: Any) -> Any:
    """The first cell of a file without its byte order mark, and the quotes that the mark hid."""
    if not isinstance(cell, str) or not cell.startswith("\ufeff"):
        return cell
    quoted = len(cell) > 2 and cell[1] == cell[-1] == '"'
    return cell[2:-1].replace('""', '"') if quoted else cell[1:]

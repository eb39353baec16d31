"""Reading a row for a tree: each cell as its column was read in training."""

from collections.abc import Iterable, Mapping, Sequence, Set
from datetime import date, datetime, time
from typing import Any, TypeAlias

from frozentree._model.cells import (
    HOLDS,
    Cell,
    Holds,
    is_marker,
    listed,
    parse_date,
    parse_number,
    shown,
    tidy,
    to_cell,
)
from frozentree._model.checks import distinct_nodes, splits_by_feature, tested_values
from frozentree._model.errors import DataError, WrongTypeError
from frozentree._model.tree import Tree

Row: TypeAlias = Iterable[Any] | Mapping[str, Any]
"""Cells in the order of the tree's features, or by name."""

_BOOLS = {"true": True, "false": False}
_WANTED = {
    "number": "a number",
    "text": "text",
    "bool": "True or False",
    "date": "a date (YYYY-MM-DD)",
    "datetime": "a date and time (ISO 8601)",
}


def read_as(holds: Holds, cell: Cell) -> Cell:
    """The cell as a column that holds this type reads it."""
    read = cell
    if isinstance(cell, str) and holds != "text":
        if is_marker(cell):
            return None
        if holds == "bool":
            read = _BOOLS.get(cell.strip().lower())
        else:
            read = parse_number(cell) if holds == "number" else parse_date(cell)
    if holds == "text" and cell is not None and not isinstance(cell, bool):
        return str(tidy(cell))
    if holds == "date" and isinstance(read, datetime):
        return read.date()
    if holds == "datetime" and type(read) is date:
        return datetime.combine(read, time())
    if cell is None or HOLDS.get(type(read)) == holds:
        return read
    raise DataError(f"{shown(cell)} is not {_WANTED[holds]}")


class CellReader:
    """Reads the cells of one feature that a tree tests."""

    def __init__(self, name: str, position: int, holds: Holds, tested: Set[Cell]) -> None:
        self.name, self.position, self.holds, self.tested = name, position, holds, tested
        texts = sorted(value for value in tested if isinstance(value, str))
        self._by_core = {text.strip(): text for text in texts}
        self._by_value = {parse_date(text) or parse_number(text): text for text in texts}

    def read(self, value: object) -> Cell:
        try:
            given = to_cell(value)
            cell = read_as(self.holds, given)
        except (DataError, WrongTypeError) as error:
            raise type(error)(
                f"Cannot read {self.name!r} as it was read in training: {str(error).rstrip('.')}."
            ) from None
        if isinstance(cell, str) and cell not in self.tested:
            # Sending " red" or 7 the way of unseen values, not of "red" or "007", would be a guess.
            twin = self._by_core.get(cell.strip())
            if not isinstance(given, str):
                twin = self._by_value.get(parse_date(cell) or given)
            if twin is not None:
                raise DataError(
                    f"{self.name!r} is {shown(given)}, but the tree knows {shown(twin)}. "
                    "Write it as it was written in training."
                )
        return cell


class RowReader:
    """Reads the cells that a tree tests anywhere, whichever path the row will take."""

    def __init__(self, tree: Tree) -> None:
        splits = splits_by_feature(distinct_nodes(tree.root))
        self.names = [feature.name for feature in tree.features]
        self.cells = [
            CellReader(f.name, at, f.holds, {v for s in splits[f.name] for v in tested_values(s)})
            for at, f in enumerate(tree.features)
            if f.holds and f.name in splits
        ]
        self._places = [(c.name, c.position, c.holds == "number", c) for c in self.cells]

    def read(self, row: Any) -> dict[str, Cell]:
        by_name = False
        if type(row) is not tuple and type(row) is not list:
            row = self._plain(row)
            by_name = type(row) is dict
        if not by_name and len(row) != len(self.names):
            raise self.wrong_width(len(row))
        cells = {}
        for name, position, numeric, reader in self._places:
            value = row[name if by_name else position]
            ready = numeric and (type(value) is float or type(value) is int) and value == value
            cells[name] = value if ready else reader.read(value)
        return cells

    def _plain(self, row: Any) -> Sequence[Any] | dict[str, Any]:
        """A list or a dict, from any other kind of row."""
        if hasattr(row, "__array_function__") and row.ndim == 1:
            return row.tolist() if row.dtype.kind in "fiu" else list(row)
        if (names := names_in(row)) is not None:
            by_name = dict(zip(names, cells_in(row), strict=True))
            if len(by_name) < len(names):
                raise DataError(f"A name repeats among the row's ({listed(names)}).")
            self.require(by_name)
            return by_name
        if (
            isinstance(row, str | bytes | bytearray | Set)
            or not isinstance(row, Iterable)
            or _is_table(row)
        ):
            raise WrongTypeError(
                f"A row is a sequence of cells or a mapping from names; got {shown(row)}. "
                "For a whole table, use predict_many."
            )
        return list(cells_in(row))

    def require(self, names: Mapping[str, object]) -> None:
        if absent := [cell.name for cell in self.cells if cell.name not in names]:
            raise DataError(
                f"The tree tests {listed(absent)}, but the columns given are ({listed(names)})."
            )

    def wrong_width(self, width: int) -> DataError:
        return DataError(
            f"Expected {len(self.names)} cells in a row, one for each of ({listed(self.names)}), "
            f"and got {width}. Leave out the label, or give the cells by name."
        )


def _is_table(row: object) -> bool:
    return len(getattr(row, "shape", (0,))) != 1


def names_in(row: Any) -> list[str] | None:
    """The names of a row's cells: it may be a mapping, a named tuple or a pandas row."""
    if hasattr(row, "keys") and not _is_table(row):
        return column_names(row.keys())
    return column_names(getattr(row, "_fields", ())) or None


def cells_in(row: Any) -> Iterable[Any]:
    return row.values() if isinstance(row, Mapping) else row


def column_names(labels: Iterable[object]) -> list[str] | None:
    """Labels as names. The 0, 1, 2, ... that pandas gives to unnamed columns are no names."""
    given = list(labels)
    return None if given and given == list(range(len(given))) else [str(label) for label in given]

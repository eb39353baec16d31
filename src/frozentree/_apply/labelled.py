"""A table with labels, read as a given tree read its own."""

from typing import Any, NamedTuple

import numpy as np

from frozentree._apply.routed_rows import names_for, tested_columns
from frozentree._model.cell_reader import CellReader
from frozentree._model.cells import Cell, is_marker, tidy
from frozentree._model.columns import Feature, Target
from frozentree._model.errors import DataError
from frozentree._model.messages import listed
from frozentree._model.reading import matching_name
from frozentree._model.tree import Tree, require_tree
from frozentree._table.containers import Data, RawTable, raw_table, require_same_order
from frozentree._table.frames import pandas_index
from frozentree._table.raw_columns import Array, RawColumn, as_coded, occurring
from frozentree._table.roles import column_name
from frozentree._table.typed_columns import amounts, by_class
from frozentree._table.typed_table import ColumnReader, TypedTable, column_of, filled_rows


class Labelled(NamedTuple):
    columns: dict[str, RawColumn]
    """The columns that the tree tests."""
    table: TypedTable
    """The labels and weights, with no columns. Its classes are the tree's and any new ones."""


def read_labelled(
    tree: Tree, data: Data, y: Any, target: str | int | None, weights: Any, repeats: Any = None
) -> Labelled:
    table = data if isinstance(data, RawTable) else raw_table(data)
    trained = require_tree(tree).target
    if not table.height:
        raise DataError("The table has no rows.")
    require_same_order(table.index, *map(pandas_index, (y, weights, repeats)))
    table = table._replace(names=names_for(tree, table), numbered=False)
    if y is None and table.names is None:
        y, table = _without_labels(table, len(tree.features), target)
    elif y is None:
        y = table.columns[place_of(table, trained.name if target is None else target, "target")]
    if isinstance(weights, str):
        weights = table.columns[place_of(table, weights, "weights")]
    if isinstance(repeats, str):
        repeats = table.columns[place_of(table, repeats, "repeats")]
    labels = column_of(y, trained.name, table.height)
    filled = filled_rows(table, labels, not any(is_marker(str(label)) for label in trained.classes))
    reader = ColumnReader(table.height, weights, repeats, filled)
    found = reader.check(trained.name, reader.of_kept(labels), lambda raw: _labels(raw, trained))
    reader.finish()
    assert found is not None
    columns = {name: reader.of_kept(raw) for name, raw in tested_columns(tree, table).items()}
    new = Target(trained.name, found[1], costs=trained.costs, loss=trained.loss)
    labelled = TypedTable(tree.features, [], new, found[0], reader.weights, reader.repeats)
    labelled.require_valid_targets()
    return Labelled(columns, labelled)


def _without_labels(
    table: RawTable, features: int, target: str | int | None
) -> tuple[Any, RawTable]:
    columns = list(table.columns)
    if len(columns) != features + 1:
        raise DataError(
            f"Expected rows of {features + 1} cells, the features and the label; "
            f"got {len(columns)}. Give the labels as y if they are apart."
        )
    at = -1 if target is None or isinstance(target, str) else place_of(table, target, "target")
    return columns.pop(at), table._replace(columns=columns)


def place_of(table: RawTable, column: str | int, option: str) -> int:
    names = table.names or [f"x{at}" for at in range(len(table.columns))]
    if isinstance(column, str) and matching_name(column, names) is None:
        raise DataError(
            f"The {'labels' if option == 'target' else option} should be in {column!r}, but the "
            f"columns are ({listed(names)}). Say where they are with {option}=."
        )
    return names.index(column_name(option, column, names))


def require_known_labels(tree: Tree, table: TypedTable) -> None:
    """Scoring a tree on labels that are all strange to it is surely a mistake."""
    known = tree.target.classes
    if len(known) > 1 and len(table.target.classes) > len(known) + 1:
        found = [table.target.classes[at] for at in np.unique(table.y)]
        if not set(found) & set(known):
            raise DataError(
                f"The labels are ({listed(found)}), but the tree's are ({listed(known)}). "
                "Check which column holds them, and how they are written."
            )


def _labels(raw: RawColumn, target: Target) -> tuple[Array, list[Cell]]:
    if not target.classes:
        return amounts(raw, "target"), []
    known, column = target.classes, as_coded(raw)
    reader = CellReader(Feature(target.name, "categorical", categories=known))
    cells: list[Any] = [reader.read(cell) for cell in occurring(column)]
    if reader.holds == "number":
        cells = [c if c is None else tidy(c) if type(known[0]) is int else float(c) for c in cells]
    codes = column.codes % len(cells)  # The code -1 means the last cell, before any are added.
    return by_class([*cells, *known], column._replace(codes=codes))

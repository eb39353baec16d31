"""A table with labels, read as a given tree read its own."""

from typing import Any, NamedTuple

import numpy as np

from frozentree._apply.predicting import tested_columns
from frozentree._model.cells import HOLDS, Cell, listed, tidy
from frozentree._model.columns import Target
from frozentree._model.errors import DataError
from frozentree._model.reading import CellReader
from frozentree._model.tree import Tree, require_tree
from frozentree._table.columns import amounts, class_labels
from frozentree._table.layout import as_names
from frozentree._table.raw import Array, Raw, as_coded, occurring
from frozentree._table.sheets import Data, Sheet, read_sheet
from frozentree._table.training import Reader, Table


class Labelled(NamedTuple):
    columns: dict[str, Raw]
    """Those that the tree tests."""
    table: Table
    """With no columns. Its classes are the tree's and any new ones."""


def read_labelled(tree: Tree, data: Data, y: Any, target: str | None, weights: Any) -> Labelled:
    sheet, own = read_sheet(data), require_tree(tree).target
    if not sheet.height:
        raise DataError("The table has no rows.")
    if y is None and sheet.names is None:
        y, sheet = sheet.columns[-1], sheet._replace(columns=sheet.columns[:-1])
        if len(sheet.columns) != len(tree.features):
            raise DataError(
                f"Expected {len(tree.features)} cells and then the label in each row; "
                f"got {len(sheet.columns) + 1} in all. Give the labels as y if they are apart."
            )
    elif y is None:
        y = _named(sheet, as_names(target or own.name)[0], "labels", "target= or y")
    if isinstance(weights, str):
        weights = _named(sheet, weights, "weights", "weights=")
    reader = Reader(sheet.height, weights)
    labels = reader.read(own.name, y, lambda raw: _labels(raw, own))
    reader.finish()
    assert labels is not None
    columns = {name: reader.of_kept(raw) for name, raw in tested_columns(tree, sheet).items()}
    new = Target(own.name, labels[1], costs=own.costs)
    return Labelled(columns, Table(tree.features, [], new, labels[0], reader.weights))


def _named(sheet: Sheet, name: str, what: str, how: str) -> Any:
    if name not in (names := sheet.names or []):
        raise DataError(
            f"The {what} should be in {name!r}, but the columns are ({listed(names)}). "
            f"Say where they are with {how}."
        )
    return sheet.columns[names.index(name)]


def _labels(raw: Raw, target: Target) -> tuple[Array, list[Cell]]:
    if not target.classes:
        return amounts(raw, "target"), []
    known, column = target.classes, as_coded(raw)
    reader = CellReader(target.name, 0, HOLDS[type(known[0])], set(known))
    cells: list[Any] = [reader.read(cell) for cell in occurring(column)]
    if reader.holds == "number":
        cells = [c if c is None else tidy(c) if type(known[0]) is int else float(c) for c in cells]
    # A row for each known class keeps it among the classes.
    codes = np.concatenate([column.codes % len(cells), len(cells) + np.arange(len(known))])
    labels, classes = class_labels(column._replace(cells=[*cells, *known], codes=codes), True)
    return labels[: -len(known)], classes

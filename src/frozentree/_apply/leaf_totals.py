"""What the rows of a table, with labels or without, add up to at each leaf."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from frozentree._apply.intervals import Estimate, from_rows
from frozentree._apply.labelled import read_labelled, require_known_labels
from frozentree._apply.leaf_ids import ids_by_node
from frozentree._apply.routed_rows import names_for, stops_of
from frozentree._engine.jit.signatures import Floats, Ints
from frozentree._engine.node_stats import MomentStats, measure
from frozentree._model.cells import Cell
from frozentree._model.reading import matching_name
from frozentree._model.tree import Tree, derived
from frozentree._table.containers import Data, RawTable, raw_table, read_column
from frozentree._table.raw_columns import gaps
from frozentree._table.typed_table import TypedTable


class LeafTotals:
    """`weights` has the weight at each leaf that a row reaches, by id. `rows` counts repeats."""

    def __init__(
        self, tree: Tree, data: Data, y: Any, target: str | int | None, weights: Any, repeats: Any
    ) -> None:
        table = raw_table(data)
        self.is_labelled = y is not None or target is not None or _has_labels(tree, table)
        if not self.is_labelled:  # Any label will do, for reading the rest in the usual way.
            y = [(tree.target.classes or [0])[0]] * table.height
        columns, self._table = read_labelled(tree, table, y, target, weights, repeats)
        require_known_labels(tree, self._table)
        self._ids = derived(tree, ids_by_node)[stops_of(tree, columns, len(self._table.y))]
        totals = np.bincount(self._ids, self._table.row_weights()).tolist()
        self.weights = {at: weight for at, weight in enumerate(totals) if weight}
        self.rows = (
            len(self._ids) if self._table.repeats is None else math.fsum(self._table.repeats)
        )

    @cached_property
    def _class_totals(self) -> Floats:
        table = self._table
        return np.bincount(table.y, table.row_weights(), len(table.target.classes))

    def overall(self, label: Cell) -> float:
        """The rate of a class, or the mean or quantile of the target, over all the rows."""
        if classes := self._table.target.classes:
            return float(self._class_totals[classes.index(label)] / self._class_totals.sum())
        [estimate] = _estimates(self._table, np.zeros_like(self._ids), lambda _: label)
        return estimate.observed or 0.0

    def estimates(self, label_at: Callable[[int], Cell]) -> dict[int, Estimate]:
        """For each leaf in `weights`. `label_at` gives the class whose rate is wanted there."""
        return dict(zip(self.weights, _estimates(self._table, self._ids, label_at), strict=True))


def _has_labels(tree: Tree, table: RawTable) -> bool:
    """A column of labels that is wholly empty, as it is until the outcomes are known, is none."""
    if (names := names_for(tree, table)) is None:
        return len(table.columns) > len(tree.features)
    if (name := matching_name(tree.target.name, names)) is None:
        return False
    return not gaps(read_column(table.columns[names.index(name)], name), False).all()


def _estimates(table: TypedTable, ids: Ints, label_at: Callable[[int], Cell]) -> Iterator[Estimate]:
    weights, classes = table.row_weights(), table.target.classes
    repeats = np.ones(len(ids)) if table.repeats is None else table.repeats
    order, sizes = np.lexsort((weights, table.y, ids)), np.bincount(ids)
    starts, position = sizes.cumsum() - sizes, {label: at for at, label in enumerate(classes)}
    stats = measure(table, order, np.zeros_like(sizes), starts, sizes)
    for at in np.flatnonzero(sizes).tolist():
        rows = order[starts[at] : starts[at] + sizes[at]]
        leaf_weights, targets = weights[rows], table.y[rows]
        if isinstance(stats, MomentStats):
            centre = float(stats.values(np.empty(0))[at])
            yield from_rows(targets, leaf_weights, repeats[rows], table.target.loss, centre)
        else:
            hits = targets == position[label_at(at)]
            yield from_rows(
                hits,
                leaf_weights,
                repeats[rows],
                None,
                float(leaf_weights[hits].sum() / leaf_weights.sum()),
            )

"""Adding up rows by the node, or the value, that they reach."""

from collections.abc import Iterator

import numpy as np

from frozentree._engine.array_tree import ArrayTree
from frozentree._engine.jit.signatures import Floats, Ints
from frozentree._table.typed_table import TypedTable


def target_sums(
    table: TypedTable, rows: Ints | slice, groups: Ints, n_groups: int, centre: float
) -> Floats:
    """For each group of these rows, the weight of each class.

    For regression, it is the weighted sums of 1, of the offset from `centre`, and of its square.
    Offsets from a typical target keep their precision when they are squared.
    """
    y, weights = table.y[rows], table.row_weights()[rows]
    if classes := len(table.target.classes):
        return np.bincount(groups * classes + y, weights, n_groups * classes).reshape(-1, classes)
    terms = (weights * (y - centre) ** power for power in range(3))
    return np.column_stack([np.bincount(groups, each, n_groups) for each in terms])


def ways_up(trees: ArrayTree, nodes: Ints, rows: Ints) -> Iterator[tuple[Ints, Ints]]:
    """The rows and their nodes, and then again after each step towards the roots."""
    while len(rows):
        yield nodes, rows
        has_parent = nodes >= trees.n_roots
        nodes, rows = trees.parents[nodes[has_parent]], rows[has_parent]

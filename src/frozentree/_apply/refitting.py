"""A tree's splits over new rows: what reaches each node, and what its leaves then become."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from frozentree._apply.labelled import Labelled
from frozentree._apply.routed_rows import codes_of
from frozentree._engine.array_tree import ArrayTree
from frozentree._engine.encoding import stacked
from frozentree._engine.from_nodes import splits_from_nodes
from frozentree._engine.jit.signatures import Ints
from frozentree._engine.leaf_values import constrained
from frozentree._engine.to_nodes import to_tree
from frozentree._model.cells import Cell, tidy
from frozentree._model.errors import DataError
from frozentree._model.messages import listed
from frozentree._model.nodes import Leaf, MultiwaySplit, nodes
from frozentree._model.reading import RowReader
from frozentree._model.tree import Tree, derived
from frozentree._table.raw_columns import RawColumn, as_coded, occurring
from frozentree._table.typed_table import TypedTable


def refitted_tree(tree: Tree, rows: Labelled, costs: Mapping[Any, float] | None) -> Tree:
    columns, table = rows
    if len(table.target.classes) > 2 and any(feature.monotonic for feature in tree.features):
        raise DataError(
            f"A monotonic tree has two classes, but with these rows it would have "
            f"{listed(table.target.classes)}."
        )
    return to_tree(constrained(refitted(tree, columns, table.with_costs(costs))[0]), tree.features)


def refitted(
    tree: Tree, columns: Mapping[str, RawColumn], table: TypedTable
) -> tuple[ArrayTree, Ints]:
    """The tree's splits with the stats of the table's targets, and the leaf of each row.

    `columns` are those that the tree tests. A category that has no branch gets a new leaf.
    """
    readers, size = derived(tree, RowReader).cells, len(table.y)
    multiway = {node.feature for node in nodes(tree.root) if isinstance(node, MultiwaySplit)}
    found = {
        reader.name: [tidy(reader.read(cell)) for cell in occurring(as_coded(columns[reader.name]))]
        for reader in readers
        if reader.name in multiway
    }
    arrays = splits_from_nodes(tree, found)
    pairs = zip(readers, arrays.encodings, strict=True)
    cells = stacked(
        [codes_of(columns[reader.name], reader, encoding) for reader, encoding in pairs], size
    )
    arrays, leaves = arrays.with_new_branches(cells)
    arrays = arrays.with_stats_of(table, leaves)
    values, index = arrays.values.copy(), {c: at for at, c in enumerate(table.target.classes)}
    for at in np.flatnonzero(arrays.stats.weights == 0).tolist():
        kept = _kept_value(arrays.nodes[at], index)
        values[at] = values[arrays.parents[at]] if kept is None else kept
    return attrs.evolve(arrays, values=values), leaves


def _kept_value(node: object, index: Mapping[Cell, int]) -> float | None:
    """A node that no row reaches keeps its answer, if that suits the target."""
    match node:
        case Leaf(answer) | MultiwaySplit(default=Leaf(answer)):
            if index:
                return index.get(answer) if type(answer) is type(next(iter(index))) else None
            return answer if isinstance(answer, int | float) and type(answer) is not bool else None
    return None

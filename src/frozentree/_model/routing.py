"""One row, one path: from the root to the leaf that answers for it."""

from collections.abc import Mapping
from typing import Any

from frozentree._model.cells import Cell, to_cell
from frozentree._model.errors import DataError, OptionError, TreeError
from frozentree._model.frozendict import FrozenDict
from frozentree._model.messages import listed, shown
from frozentree._model.nodes import BinarySplit, Leaf, MultiwaySplit, Node, probabilities_of
from frozentree._model.reading import Row, RowReader
from frozentree._model.tree import Tree, derived, require_tree


def read_row(tree: Tree, row: Row) -> dict[str, Cell]:
    """The cells that the tree tests, by name."""
    return derived(tree, RowReader).read(row)


def follow(split: BinarySplit | MultiwaySplit, cell: Cell) -> Node:
    """The node to which a split sends a cell."""
    if type(split) is BinarySplit:
        return split.left if split.condition.holds(cell) else split.right
    if (child := split.branches.get(cell, split.default)) is None:
        raise DataError(
            f"{split.feature!r} is {shown(cell)}, but the split on it has branches only for "
            f"{listed(split.branches)}. Give the split a default."
        )
    return child


def leaf_for(tree: Tree, row: Row) -> Leaf:
    """The leaf or default that answers for a row."""
    cells, node = read_row(tree, row), tree.root
    while type(node) is not Leaf:
        node = follow(node, cells[node.feature])
    return node


def classes_of(tree: Tree) -> tuple[Cell, ...]:
    """The classes, for a call that makes sense only where there are some."""
    if not require_tree(tree).target.classes:
        raise TreeError("A regression tree has no classes, so it gives no probabilities.")
    return tree.target.classes


def known_class(tree: Tree, label: object) -> Cell:
    """The option `label` as one of the tree's classes."""
    if (cell := to_cell(label)) not in classes_of(tree):
        raise OptionError(f"label is one of {listed(tree.target.classes)}; got {shown(label)}.")
    return cell


def predict(tree: Tree, row: Row) -> Any:
    """The label or number for one row, given in the order of the features or by name.

    >>> from frozentree import AtMost
    >>> tree = Tree(BinarySplit("age", AtMost(30), Leaf("no"), Leaf("yes")), ["age"])
    >>> predict(tree, (25,)), predict(tree, {"age": "41"})
    ('no', 'yes')
    """
    return leaf_for(tree, row).prediction


def predict_proba(tree: Tree, row: Row) -> Mapping[Any, float]:
    """The probability of each class for one row, in the order of `tree.target.classes`."""
    classes = classes_of(tree)
    shares = probabilities_of(leaf_for(tree, row))
    return FrozenDict({label: shares.get(label, 0.0) for label in classes})

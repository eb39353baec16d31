"""Scoring and refitting a tree on a table, which may be in memory, in DuckDB or in Spark."""

from collections.abc import Mapping
from typing import Any

import attrs

from frozentree._apply.evaluation import Evaluation, evaluation_of
from frozentree._apply.labelled import read_labelled
from frozentree._apply.refitting import refitted_tree
from frozentree._database.large_table import LargeTable
from frozentree._database.remote_table import RemoteTable, scoring_table
from frozentree._learn.options import check_number
from frozentree._model.tree import Tree
from frozentree._table.containers import Data


def evaluate(
    tree: Tree,
    data: Data,
    y: Any = None,
    *,
    target: str | int | None = None,
    weights: Any = None,
    repeats: Any = None,
    memory: int | None = None,
) -> Evaluation:
    """Score the tree. The labels are `y`, the column named as in training, or else the last.

    A table in DuckDB or Spark is fetched only if it fits in `memory` bytes. See `Options`.

    >>> from frozentree import AtMost, BinarySplit, Leaf
    >>> tree = Tree(BinarySplit("age", AtMost(30), Leaf("no"), Leaf("yes")), ["age"])
    >>> print(evaluate(tree, [(25, "no"), (28, "yes"), (41, "yes"), (50, "yes")]))
    accuracy 75.0%, AUC 0.833, log loss 9.011, Brier 0.250 on 4 rows
    """
    remote = in_database(tree, data, y, target, weights, repeats, memory)
    if remote and not remote.fits:
        from frozentree._database import summaries  # It needs PyArrow.

        found = summaries.evaluate_large(tree, LargeTable(remote, not tree.target.classes))
    else:
        rows = read_labelled(tree, remote.fetch() if remote else data, y, target, weights, repeats)
        found = evaluation_of(tree, rows)
    return found if weights is None else attrs.evolve(found, is_weighted=True)


def refit(
    tree: Tree,
    data: Data,
    y: Any = None,
    *,
    target: str | int | None = None,
    weights: Any = None,
    repeats: Any = None,
    costs: Mapping[Any, float] | None = None,
    memory: int | None = None,
) -> Tree:
    """The same splits, with stats and predictions from these rows, which are read as by `evaluate`.

    A category that is new to a multiway split gets a leaf of its own. A leaf that no row reaches
    keeps its prediction, with empty stats. `costs` defaults to the tree's own. The leaves of a
    monotonic tree are then put in order, as they are in growing.

    >>> from frozentree import AtMost, BinarySplit, Leaf
    >>> tree = Tree(BinarySplit("age", AtMost(30), Leaf("no"), Leaf("no")), ["age"])
    >>> refit(tree, [(25, "no"), (41, "yes")]).root.right
    Leaf('yes', stats=Counts(per_class={'yes': 1.0}))
    """
    if remote := in_database(tree, data, y, target, weights, repeats, memory):
        if not remote.fits:
            from frozentree._database import summaries  # It needs PyArrow.

            summary = summaries.summary_of(LargeTable(remote, not tree.target.classes), tree)
            return summaries.refit_to_summary(tree, summary, costs)
        data = remote.fetch()
    return refitted_tree(tree, read_labelled(tree, data, y, target, weights, repeats), costs)


def in_database(
    tree: Tree, data: Data, y: Any, target: Any, weights: Any, repeats: Any, memory: int | None
) -> RemoteTable | None:
    """What the tree reads of a table in DuckDB or Spark, or `None` if the table is in memory."""
    check_number("memory", memory, 0, whole=True)
    return scoring_table(tree, data, y, target, {"weights": weights, "repeats": repeats}, memory)

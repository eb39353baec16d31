"""Quinlan's C4.5, release 8: what it does to a tree after the engine has grown it."""

import math
from typing import Any, Unpack

import numpy as np

from frozentree._engine.array_tree import ArrayTree
from frozentree._engine.criteria import entropy
from frozentree._engine.encoding import as_matrix
from frozentree._engine.growing import CALL_STEPS, PLAIN_CALL_STEPS
from frozentree._engine.jit import policy
from frozentree._engine.jit.signatures import Floats, Ints
from frozentree._engine.kernels.structs import MULTIWAY, SearchOptions
from frozentree._engine.kernels.subtree_raising import (
    Confidence,
    Labels,
    Pruned,
    Sorting,
    Stack,
    raise_subtrees,
)
from frozentree._engine.node_stats import ClassStats
from frozentree._engine.packing import is_unordered
from frozentree._learn.job import Start, grow, table_for, with_relative_weights
from frozentree._learn.options import Options, refuse_options
from frozentree._learn.pruning import confidence_of
from frozentree._model.tree import Tree
from frozentree._table.containers import Data
from frozentree._table.typed_columns import ReadOptions

RAISE = policy.Kernel(raise_subtrees)
_SEARCH = SearchOptions(min_leaf=2.0, ratio_power=1.0, penalty=1.0, quinlan=True)


def c45(
    data: Data, y: Any = None, *, confidence: float | None = 0.25, **options: Unpack[Options]
) -> Tree:
    """Gain ratio, a branch for each category, and pessimistic pruning with subtree raising.

    Here `min_leaf` is the weight that two branches of each split must have, and is 2 by default.
    A lower `confidence` prunes more; `None` only collapses splits that mend no training error.
    `weights` are scaled to average 1, since their scale is no evidence; `repeats` are not.

    >>> from frozentree.datasets import play_tennis
    >>> c45(play_tennis()).root.feature
    'Outlook'
    """
    interval = None if confidence is None else confidence_of(confidence)
    refuse_options(options, "c45", "monotonic")
    table = with_relative_weights(table_for(data, y, options, ReadOptions()))
    weight = math.fsum(table.row_weights())
    # A column with nearly a value for each row would inflate the average gain.
    few = [not is_unordered(c) or len(c.levels) - 1 < 0.3 * weight for c in table.columns]
    averaged, start = np.array(few, dtype=np.int64) | (not any(few)), Start(table, options)
    tree = _collapsed(
        grow(start, entropy, MULTIWAY, _SEARCH, options, averaged), table.class_costs()
    )
    cells = tree.encoded(table.columns, len(table.y))
    if interval:
        origins = _pruned_origins(tree, cells, start, interval).tolist()
        grown, roots = tree, range(tree.n_roots)

        def placed(nodes: range) -> list[int]:
            return [origins[node] if origins[node] >= 0 else ~node for node in nodes]

        tree = tree.relinked(placed(roots), lambda node: placed(grown.children(node)))
    tree, leaves = tree.widened(cells, start.root_of_row)
    return start.finished(tree.measured(table, leaves))


def _collapsed(tree: ArrayTree, costs: Floats) -> ArrayTree:
    """Without the splits whose leaves make as many training errors as the split would alone."""
    assert isinstance(tree.stats, ClassStats)
    counts = tree.stats.counts.costed(costs)
    errors = counts.sums() - counts.greatest()
    return tree.cut(tree.summed_up(errors * (tree.n_children == 0)) >= errors - 1e-3 * costs.min())


def _pruned_origins(tree: ArrayTree, cells: Floats, start: Start, confidence: Confidence) -> Ints:
    """For each node, the split that it has after pruning and raising, or -1 if it is a leaf."""
    table, rows, size, top = start.table, len(cells), len(tree), tree.n_roots
    costs, routes = table.class_costs(), tree.routes
    tally = np.zeros(len(costs))
    labels = Labels(table.y.astype(np.int64), table.row_weights(), costs, costs.min(), tally)
    kinds = 4 * [np.int64] + [float, float, np.int64, float, float]
    stack = Stack(*(np.zeros(rows + size + 1, kind) for kind in kinds))
    stack.nodes[:top], stack.parents[:top] = range(top), -1
    stack.starts[1:top] = (ends := np.bincount(start.root_of_row).cumsum())[:-1]
    stack.ends[:top] = ends
    categories = np.array([*(len(own.levels) for own in table.columns), 0])
    room = categories[tree.splits.feature] * tree.splits.is_multiway
    new_leaves = 2 * size + np.append(0, room.cumsum())
    sorting = Sorting(
        np.tile(start.root_of_row.argsort(kind="stable"), 2),
        np.empty(rows, dtype=np.int64),
        np.empty(rows, dtype=np.int64),
        np.empty(rows, dtype=np.int32),
        new_leaves,
        np.zeros(new_leaves[-1], dtype=np.int64),
    )
    pruned = Pruned(*(np.zeros(new_leaves[-1], kind) for kind in 2 * [np.int64] + 2 * [float]))
    origins = np.where(tree.n_children, np.arange(size), -1)
    routes = routes._replace(links=routes.links.copy(), thresholds=routes.thresholds.copy())
    fixed = routes, as_matrix(cells), labels, stack, sorting, pruned, origins, confidence
    while top:
        is_compiled = policy.prepare([RAISE], 4 * tree.routing_steps(rows))
        budget = CALL_STEPS if is_compiled else PLAIN_CALL_STEPS
        top = policy.call(RAISE, is_compiled, *fixed, start.spare_leaves is None, top, budget)
        policy.count_plain(0 if is_compiled or not top else 8 * budget)
    return origins

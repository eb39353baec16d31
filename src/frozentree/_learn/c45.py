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
from frozentree._table.typed_table import TypedTable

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
    start = Start(table, options)
    grown = grow(start, entropy, MULTIWAY, _SEARCH, options, _averaged_columns(table))
    tree = _collapsed(grown, table.class_costs())
    cells = tree.encode(table.columns, len(table.y))
    if interval:
        tree = _rearranged(tree, _pruned_origins(tree, cells, start, interval))
    tree, leaves = tree.with_new_branches(cells, start.root_of_row)
    return start.finished(tree.with_stats_of(table, leaves))


def _averaged_columns(table: TypedTable) -> Ints:
    """Which columns count in the average gain. One with very many categories would inflate it."""
    most = 0.3 * math.fsum(table.row_weights())
    few = [not is_unordered(column) or len(column.levels) - 1 < most for column in table.columns]
    return np.array(few if any(few) else [True] * len(few), dtype=np.int64)


def _collapsed(tree: ArrayTree, costs: Floats) -> ArrayTree:
    """Without the splits whose leaves make as many training errors as the split would alone."""
    assert isinstance(tree.stats, ClassStats)
    counts = tree.stats.counts.costed(costs)
    errors = counts.sums() - counts.greatest()
    at_leaves = tree.subtree_sums(errors * (tree.n_children == 0))
    return tree.cut(at_leaves >= errors - 1e-3 * costs.min())


def _rearranged(tree: ArrayTree, origins: Ints) -> ArrayTree:
    """The tree with each node replaced by its origin, or by a leaf where that is -1."""
    replacements = np.where(origins >= 0, origins, ~np.arange(len(tree))).tolist()
    return tree.with_children(
        replacements[: tree.n_roots], lambda node: [replacements[at] for at in tree.children(node)]
    )


def _pruned_origins(tree: ArrayTree, cells: Floats, start: Start, confidence: Confidence) -> Ints:
    """For each node, the split that it has after pruning and raising, or -1 if it is a leaf."""
    table, costs, routes = start.table, start.table.class_costs(), tree.routes
    routes = routes._replace(links=routes.links.copy(), thresholds=routes.thresholds.copy())
    tally = np.zeros(len(costs))
    labels = Labels(table.y.astype(np.int64), table.row_weights(), costs, costs.min(), tally)
    stack, sorting = _stack_of_roots(tree, start.root_of_row), _sorting(tree, start)
    places = len(sorting.sizes)
    pruned = Pruned(*np.zeros((2, places), np.int64), *np.zeros((2, places)))
    origins, top = np.where(tree.n_children, np.arange(len(tree)), -1), tree.n_roots
    fixed = routes, as_matrix(cells), labels, stack, sorting, pruned, origins, confidence
    while top:
        is_compiled = policy.prepare([RAISE], 4 * tree.routing_steps(len(cells)))
        budget = CALL_STEPS if is_compiled else PLAIN_CALL_STEPS
        top = policy.call(RAISE, is_compiled, *fixed, start.spare_leaves is None, top, budget)
        policy.count_plain(0 if is_compiled or not top else 8 * budget)
    return origins


def _stack_of_roots(tree: ArrayTree, root_of_row: Ints) -> Stack:
    room, roots = len(root_of_row) + len(tree) + 1, tree.n_roots
    nodes, starts, ends, parents, heaviest = np.zeros((5, room), np.int64)
    errors, leaves, weights, ranks = np.zeros((4, room))
    nodes[:roots], parents[:roots] = range(roots), -1
    ends[:roots] = np.bincount(root_of_row).cumsum()
    starts[1:roots] = ends[: roots - 1]
    return Stack(nodes, starts, ends, parents, errors, leaves, heaviest, weights, ranks)


def _sorting(tree: ArrayTree, start: Start) -> Sorting:
    """A multiway split may get a new leaf for each category. Those are numbered after the nodes."""
    rows = len(start.root_of_row)
    categories = np.array([*(len(column.levels) for column in start.table.columns), 0])
    room = categories[tree.splits.feature] * tree.splits.is_multiway
    new_leaves = 2 * len(tree) + np.append(0, room.cumsum())
    return Sorting(
        rows=np.tile(start.root_of_row.argsort(kind="stable"), 2),
        spare=np.empty(rows, dtype=np.int64),
        batch=np.empty(rows, dtype=np.int64),
        stops=np.empty(rows, dtype=np.int32),
        new_leaves=new_leaves,
        sizes=np.zeros(new_leaves[-1], dtype=np.int64),
    )

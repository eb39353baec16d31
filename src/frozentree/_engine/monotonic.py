"""Fitting a tree's predictions to its features' monotonic constraints.

This is what guarantees them, whatever chose the splits and the values: at each split on a
constrained feature, no prediction on the lower side is left above any on the upper side.
"""

import attrs
import numpy as np

from frozentree._engine.array_tree import ArrayTree
from frozentree._engine.class_matrix import ClassMatrix
from frozentree._engine.jit.policy import Kernel
from frozentree._engine.jit.signatures import Floats, Ints
from frozentree._engine.kernels.constraints import FLAT, fit_isotonic
from frozentree._engine.node_stats import ClassStats
from frozentree._table.typed_table import class_costs


def directions(tree: ArrayTree) -> Ints:
    """For each node: 1 if its second child may not be below its first, -1 for the reverse, or 0.

    It is `FLAT` for a split of monotonic categories that does not follow their order.
    """
    splits = tree.splits
    signs = np.array([encoding.feature.monotonic for encoding in tree.encodings])
    nodes, found = np.flatnonzero(tree.n_children), np.zeros(len(tree), dtype=np.int64)
    found[nodes] = signs[splits.feature[nodes]]
    for node in np.flatnonzero((splits.last_key > splits.first_key) & (found != 0)).tolist():
        found[node] = FLAT if splits.is_multiway[node] else _group_direction(tree, node)
    return found


def _group_direction(tree: ArrayTree, node: int) -> int:
    """The direction of a split that sends a group of values left."""
    encoding, keys = tree.encodings[tree.splits.feature[node]], tree.keys_of(np.array([node]))
    left = {(encoding.levels or ())[int(key)] for key in keys[~np.isnan(keys)]}
    order, sign = encoding.feature.order, int(encoding.feature.monotonic)
    if not left or left == set(order):  # Only missing values are split off.
        return 0
    if left == set(order[: len(left)]):
        return sign
    return -sign if left == set(order[-len(left) :]) else FLAT


def isotonic(tree: ArrayTree, values: Floats) -> Floats:
    """The nearest values that obey the constraints. Only the leaves' values have any weight."""
    places, sizes = tree.preorder(), tree.subtree_sums(np.ones(len(tree), dtype=np.int64))
    second_child = np.minimum(tree.first_child + 1, len(tree) - 1)
    weights = tree.stats.weights * (tree.n_children == 0)
    fields = directions(tree), places[second_child], places + sizes, weights, values
    preorder = places.argsort()
    *layout, fitted = (field[preorder] for field in fields)
    Kernel(fit_isotonic)(4 * tree.routing_steps(len(tree)), *layout, fitted)
    return fitted.take(places)


def constrained_values(tree: ArrayTree) -> Floats:
    """What is constrained at each node: its number, or the probability of the last class."""
    if not isinstance(tree.stats, ClassStats):
        return tree.values
    return tree.shares().dense(2)[:, 1]


def with_constrained_values(tree: ArrayTree, values: Floats) -> ArrayTree:
    """The inverse of `constrained_values`. A node whose value is the same is left as it is."""
    if not isinstance(tree.stats, ClassStats):
        return attrs.evolve(tree, values=values)
    changed = values != constrained_values(tree)
    new = ClassMatrix.from_dense(np.column_stack([1 - values, values]) * changed[:, None])
    labels = np.where(changed, new.costed(class_costs(tree.target)).majority(), tree.values)
    return attrs.evolve(tree, values=labels, probabilities=new.or_else(tree.probabilities or new))


def is_monotonic(tree: ArrayTree) -> bool:
    return any(encoding.feature.monotonic for encoding in tree.encodings)


def made_monotonic(tree: ArrayTree) -> ArrayTree:
    return with_constrained_values(tree, isotonic(tree, constrained_values(tree)))

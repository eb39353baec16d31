"""Fitting a tree's predictions to its features' monotonic constraints.

This is what guarantees them, whatever chose the splits and the values: at each split on a
constrained feature, no prediction on the lower side is left above any on the upper side.
"""

import attrs
import numpy as np

from frozentree._engine.array_tree import ArrayTree
from frozentree._engine.jit.policy import Kernel
from frozentree._engine.jit.signatures import Floats, Ints
from frozentree._engine.kernels.constraints import FLAT, fit_isotonic
from frozentree._engine.node_stats import ClassMatrix, ClassStats
from frozentree._table.typed_table import class_costs


def directions(tree: ArrayTree) -> Ints:
    """For each node: 1 if its second child may not be below its first, -1 for the reverse, or 0."""
    splits, signs = tree.splits, np.array([*(e.feature.monotonic for e in tree.encodings), 0])
    found: Ints = np.where(tree.n_children, signs[splits.feature], 0)
    for node in np.flatnonzero((splits.last_key > splits.first_key) & (found != 0)).tolist():
        encoding, keys = tree.encodings[splits.feature[node]], tree.keys_of(np.array([node]))
        left = {(encoding.levels or ())[int(key)] for key in keys[~np.isnan(keys)]}
        order, size = encoding.feature.order, len(left)
        if splits.is_multiway[node]:
            found[node] = FLAT
        elif not left or left == set(order):
            found[node] = 0
        elif left != set(order[:size]):
            found[node] = -found[node] if left == set(order[-size:]) else FLAT
    return found


def isotonic(tree: ArrayTree, values: Floats) -> Floats:
    """The nearest values that obey the constraints. The leaves decide, and the splits follow."""
    places, sizes = tree.preorder(), tree.summed_up(np.ones(len(tree), dtype=np.int64))
    order, seconds = places.argsort(), np.minimum(tree.first_child + 1, len(tree) - 1)
    weights, fitted = tree.stats.weights * (tree.n_children == 0), values[order]
    layout = (
        field[order] for field in (directions(tree), places[seconds], places + sizes, weights)
    )
    Kernel(fit_isotonic)(4 * tree.routing_steps(len(tree)), *layout, fitted)
    return fitted[places] + 0.0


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
    own = ClassMatrix.from_dense(np.column_stack([1 - values, values]) * changed[:, None])
    labels = np.where(changed, own.costed(class_costs(tree.target)).majority(), tree.values)
    return attrs.evolve(tree, values=labels, probabilities=own.or_else(tree.probabilities or own))


def is_monotonic(tree: ArrayTree) -> bool:
    return any(encoding.feature.monotonic for encoding in tree.encodings)


def made_monotonic(tree: ArrayTree) -> ArrayTree:
    return with_constrained_values(tree, isotonic(tree, constrained_values(tree)))

"""Path-dependent TreeSHAP, in one walk of the tree for each batch of rows.

On the path to a leaf, let `share` be the product of the shares of the weight that took the
branches which test one feature, and `passes` be 1 if the row takes all those branches, or else 0.
That feature's Shapley value from the leaf is

    value * (passes - share) * the integral from 0 to 1 of the other features' factors,

where a feature's factor is `passes * t + share * (1 - t)`. Gauss-Legendre quadrature gives the
integral exactly, with a point for every two features on the path, and loses no precision at depth.

So each branch multiplies a running product by its feature's new factor over its old one. On the way
back up, it credits that feature with the sum of `value * product` over the leaves below, times the
change in `(passes - share) / factor`. Along a path, those changes add up to the formula above.
"""

from typing import NamedTuple

from frozentree._engine.jit.signatures import Floats, Int32s, Ints
from frozentree._engine.kernels.descent import (
    FEATURE,
    FIRST_CHILD,
    IF_MISSING,
    LAST_KEY,
    LINKS,
    Matrix,
    Routes,
    descend,
)


class Branches(NamedTuple):
    """Nodes below the root, in preorder. A default has the number at which `Routes` stops it."""

    nodes: Ints
    depths: Ints
    is_split: Ints
    features: Ints
    """The feature that the node's parent tests, as a position among all the tree's features."""
    shares: Floats
    """The node's share of its parent's weight."""
    values: Floats


class Quadrature(NamedTuple):
    points: Floats
    weights: Floats


class PathState(NamedTuple):
    """The path from the root. Each array has a part for each depth, which is described here."""

    branches: Ints
    earlier: Ints
    """The depth of the nearest branch above on the same feature, or else 0."""
    shares: Floats
    passes: Floats
    """One for each row of the batch."""
    taken: Int32s
    """For each row of the batch, the child to which the split at this depth sends it."""
    products: Floats
    """One for each point and row."""
    sums: Floats
    """One for each point and row."""


def add_shap_values(
    routes: Routes,
    matrix: Matrix,
    branches: Branches,
    rule: Quadrature,
    trail: PathState,
    latest: Ints,
    batch: Ints,
    first: int,
    last: int,
    out: Floats,
) -> None:
    """Add the rows from `first` up to `last`, which fill whole batches, to each feature's in `out`.

    `matrix` has just those rows, a column at a time. `latest` has the depth of each feature's last
    branch. It starts as 0s, and the trail as 1s.
    """
    size, rows = len(batch), len(out) // len(latest)
    for turn in range((last - first) // size):
        start, top = first + turn * size, 0
        cells = Matrix(matrix.values[turn * size :], 1, matrix.offsets)
        _route(routes, cells, 0, batch, trail.taken[:size])
        for at in range(len(branches.nodes) + 1):
            while top >= (branches.depths[at] if at < len(branches.nodes) else 1):
                feature = branches.features[trail.branches[top]]
                latest[feature] = trail.earlier[top]
                _leave(rule, trail, top, out[feature * rows + start :][:size])
                top -= 1
            if at < len(branches.nodes):
                top, feature = top + 1, branches.features[at]
                trail.branches[top], trail.earlier[top] = at, latest[feature]
                latest[feature] = top
                _enter(branches, rule, trail, top, size)
                if branches.is_split[at]:
                    taken = trail.taken[top * size :][:size]
                    _route(routes, cells, branches.nodes[at], batch, taken)


def _route(routes: Routes, cells: Matrix, split: int, batch: Ints, taken: Int32s) -> None:
    link = routes.links[LINKS * split :]
    if link[LAST_KEY]:
        for row in range(len(batch)):
            batch[row], taken[row] = row, split
        descend(routes, cells, 1, batch, taken)
        return
    # All the rows meet one threshold, so unlike in `descend`, the loop can be vectorised.
    column, threshold = cells.values[cells.offsets[link[FEATURE]] :], routes.thresholds[split]
    left, if_missing = link[FIRST_CHILD], link[IF_MISSING]
    for row in range(len(batch)):
        cell = column[row]
        taken[row] = if_missing if cell != cell else left + (cell > threshold)


def _enter(branches: Branches, rule: Quadrature, trail: PathState, depth: int, size: int) -> None:
    at, earlier, points = trail.branches[depth], trail.earlier[depth], len(rule.points)
    node, branch_share, value = branches.nodes[at], branches.shares[at], branches.values[at]
    before = trail.shares[earlier]
    share = trail.shares[depth] = before * branch_share
    passed, passes = trail.passes[earlier * size :], trail.passes[depth * size :]
    taken = trail.taken[(depth - 1) * size :]
    for row in range(size):
        passes[row] = passed[row] * (taken[row] == node)
    for point in range(points):
        t, place = rule.points[point], (depth * points + point) * size
        old_factor = t + before * (1 - t)
        if_failing, for_passing = share * (1 - t) / old_factor, t / old_factor
        above, products = trail.products[place - points * size :], trail.products[place:]
        sums = trail.sums[place:]
        for row in range(size):
            ratio = passes[row] * for_passing + (if_failing if passed[row] else branch_share)
            products[row] = product = above[row] * ratio
            sums[row] = product * value


def _leave(rule: Quadrature, trail: PathState, depth: int, out: Floats) -> None:
    earlier, points, size = trail.earlier[depth], len(rule.points), len(out)
    before, share = trail.shares[earlier], trail.shares[depth]
    passed, passes = trail.passes[earlier * size :], trail.passes[depth * size :]
    for point in range(points):
        t, weight, place = rule.points[point], rule.weights[point], (depth * points + point) * size
        old = (1 - before) / (t + before * (1 - t))
        if_passing = weight * ((1 - share) / (t + share * (1 - t)) - old)
        if_failing = weight * (-1 / (1 - t) - old)
        above, sums = trail.sums[place - points * size :], trail.sums[place:]
        for row in range(size):
            below = sums[row]
            out[row] += below * passed[row] * (if_passing if passes[row] else if_failing)
            above[row] += below

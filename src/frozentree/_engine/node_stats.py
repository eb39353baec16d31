"""The stats of a tree's nodes as arrays, and what each node would predict as a leaf."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from frozentree._engine.class_matrix import ClassMatrix
from frozentree._engine.criteria import lookup_of, regression_criterion
from frozentree._engine.jit import policy
from frozentree._engine.jit.policy import Kernel
from frozentree._engine.jit.signatures import Floats, Ints
from frozentree._engine.kernels.measuring import (
    MomentSums,
    NodeRanges,
    class_losses,
    count_classes,
    fit_leaves,
    sum_moments,
)
from frozentree._engine.kernels.structs import Criterion
from frozentree._engine.level_order import first_children, joined_ranges, levels_of, parents_of
from frozentree._engine.tallies import new_tallies
from frozentree._model.losses import quantile_level
from frozentree._table.typed_table import TypedTable


class ClassStats(NamedTuple):
    weights: Floats
    counts: ClassMatrix

    def take(self, nodes: Ints) -> Self:
        return type(self)(self.weights[nodes], self.counts.take(nodes))

    def values(self, costs: Floats) -> Floats:
        """The index of the class that it would cost most to miss."""
        return self.counts.costed(costs).majority().astype(float)

    def risks(self, criterion: Criterion | None, costs: Floats) -> Floats:
        """Each node's impurity, or else its error rate, times its share of the first's weight."""
        counts = self.counts.costed(costs)
        shares = counts._replace(values=counts.values / counts.values[: counts.edges[1]].sum())
        if criterion is None:
            is_missed = shares.classes != shares.majority()[shares.rows]
            return shares._replace(values=shares.values * is_missed).sums()
        risks, kernel = np.empty(len(self.weights)), Kernel(class_losses, criterion)
        tallies = new_tallies(criterion, len(costs), 0, np.empty(0))
        kernel(2 * len(shares.values), tallies, shares.edges, shares.values, risks)
        return risks


class MomentStats(NamedTuple):
    weights: Floats
    means: Floats
    variances: Floats
    losses: Floats | None = None
    """The mean loss, unless that is the variance."""
    quantiles: Floats | None = None

    def take(self, nodes: Ints) -> Self:
        fields: list[Any] = [None if field is None else field[nodes] for field in self]
        return type(self)(*fields)

    def values(self, costs: Floats) -> Floats:
        return self.means if self.quantiles is None else self.quantiles

    def risks(self, criterion: Criterion | None, costs: Floats) -> Floats:
        """Each node's mean loss, times its share of the first's weight."""
        losses = self.variances if self.losses is None else self.losses
        risks: Floats = self.weights * losses / self.weights[0]
        return risks


NodeStats = ClassStats | MomentStats


def measure(
    table: TypedTable, rows: Ints, n_children: Ints, starts: Ints, sizes: Ints
) -> NodeStats:
    """Each node has `sizes` of the table's rows. A leaf's are at `starts` in `rows`.

    Within a leaf they are in order of target and then weight, which makes every sum repeatable.
    """
    size, classes = len(n_children), len(table.target.classes)
    weights = np.empty(0) if table.weights is None else table.weights[rows]
    layout = NodeRanges(first_children(n_children), n_children, starts, starts + sizes, weights)
    if not classes:
        out = MomentSums(*np.empty((5, size)))
        Kernel(sum_moments)(len(rows) + 8 * size, layout, table.y[rows], out)
        stats = MomentStats(out.weights.copy(), out.means + 0.0, out.variances.copy())
        is_plain = table.target.loss == "squared_error"
        return stats if is_plain else _with_losses(stats, out.residues, table, rows, layout)
    room, labels = int(np.minimum(sizes, classes).sum()), table.y[rows].astype(np.int64)
    full = ClassMatrix(np.full(size + 1, room), np.empty(room, np.int64), np.empty(room))
    Kernel(count_classes)(len(rows) // 4 + 2 * room, layout, labels, np.zeros(classes), *full)
    used = slice(full.edges[0], None)
    counts = ClassMatrix(
        full.edges - used.start, full.classes[used].copy(), full.values[used].copy()
    )
    return ClassStats(counts.sums(), counts)


def _with_losses(
    stats: MomentStats, residues: Floats, table: TypedTable, rows: Ints, layout: NodeRanges
) -> MomentStats:
    """The stats with each node's mean loss, and its quantile if the tree predicts those."""
    criterion, sizes = regression_criterion(table.target.loss), layout.ends - layout.starts
    is_leaf = layout.n_children == 0
    rows = rows[joined_ranges(layout.starts[is_leaf], sizes[is_leaf])]
    lookup = lookup_of(criterion, table.target, np.empty(0), 0)
    kernel = Kernel(fit_leaves, criterion)

    def fit(targets: Floats, weights: Floats, runs: Ints, means: Floats) -> tuple[Floats, Floats]:
        """The value and the total loss of each run of sorted targets, if it were a leaf."""
        values, totals = means.copy(), np.zeros(len(runs))
        kernel(4 * len(targets), lookup, targets, weights, runs, values, totals)
        return values, totals

    leaf_rows = table.y[rows], table.row_weights()[rows]
    if quantile_level(table.target.loss) is None:
        # Rounding moved each mean, which shows in its parent's loss if the targets are far from 0.
        parent_means = stats.means[parents_of(layout.n_children)]
        rounding = stats.weights * residues * criterion.slopes(stats.means, parent_means)
        totals = _losses_about_means(fit, stats, layout, rounding, *leaf_rows)
    else:
        policy.prepare([kernel], sizes.sum())
        quantiles, totals = _quantiles_and_losses(fit, stats, layout, *leaf_rows)
        stats = stats._replace(quantiles=quantiles + 0.0)
    losses = np.divide(totals, stats.weights, out=totals, where=totals > 0)
    return stats._replace(losses=losses + 0.0)


_Fit = Callable[[Floats, Floats, Ints, Floats], tuple[Floats, Floats]]


def _losses_about_means(
    fit: _Fit,
    stats: MomentStats,
    layout: NodeRanges,
    rounding: Floats,
    targets: Floats,
    weights: Floats,
) -> Floats:
    """A split's total loss is its children's, plus that of their means about its own."""
    levels, parents = levels_of(layout.first_child), parents_of(layout.n_children)
    leaf_sizes = (layout.ends - layout.starts) * (layout.n_children == 0)
    children = slice(levels[0].stop, None)
    _, totals = fit(targets, weights, leaf_sizes, stats.means)
    totals += fit(stats.means[children], stats.weights[children], layout.n_children, stats.means)[1]
    for level in reversed(levels[1:]):
        np.add.at(totals, parents[level], totals[level] + rounding[level])
    return totals


def _quantiles_and_losses(
    fit: _Fit, stats: MomentStats, layout: NodeRanges, targets: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """A quantile needs a node's own rows in order. The rows climb the tree a level at a time."""
    sizes, parents = layout.ends - layout.starts, parents_of(layout.n_children)
    leaves, order = np.flatnonzero(layout.n_children == 0), np.lexsort((weights, targets))
    targets, weights, nodes = targets[order], weights[order], leaves.repeat(sizes[leaves])[order]
    quantiles, totals = np.empty((2, len(sizes)))
    for level in reversed(levels_of(layout.first_child)):
        here = np.flatnonzero(nodes >= level.start)
        by_node = np.sort(nodes[here] << 32 | here) & 0xFFFFFFFF
        quantiles[level], totals[level] = fit(
            targets[by_node], weights[by_node], sizes[level], stats.means[level]
        )
        nodes[here] = parents[nodes[here]]
    return quantiles, totals

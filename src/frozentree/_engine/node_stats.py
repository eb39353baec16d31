"""The stats of a tree's nodes as arrays, and what each node would predict as a leaf."""

from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from frozentree._engine.criteria import lookup_of, regression_criterion
from frozentree._engine.jit import policy
from frozentree._engine.jit.policy import Kernel
from frozentree._engine.jit.signatures import Flags, Floats, Ints
from frozentree._engine.kernels.measuring import (
    MomentSums,
    NodeRanges,
    class_losses,
    count_classes,
    fit_leaves,
    sum_moments,
)
from frozentree._engine.kernels.structs import Criterion
from frozentree._engine.tallies import new_tallies
from frozentree._model.losses import quantile_level
from frozentree._model.stats import TOLERANCE
from frozentree._table.typed_table import TypedTable


def spans(starts: Ints, sizes: Ints) -> Ints:
    """`range(start, start + size)` for each pair, joined."""
    offsets: Ints = (starts - sizes.cumsum() + sizes).repeat(sizes)
    return np.arange(len(offsets)) + offsets


class ClassMatrix(NamedTuple):
    """A sparse matrix with a row for each node and a column for each class.

    Row `i` has the entries from `edges[i]` up to `edges[i + 1]`, in order of class.
    """

    edges: Ints
    classes: Ints
    values: Floats

    @classmethod
    def from_dense(cls, matrix: Floats) -> Self:
        kept = matrix > 0
        return cls(np.append(0, kept.sum(axis=1).cumsum()), np.nonzero(kept)[1], matrix[kept])

    @property
    def sizes(self) -> Ints:
        return self.edges[1:] - self.edges[:-1]

    @property
    def rows(self) -> Ints:
        """The row of each entry."""
        return np.arange(len(self.edges) - 1).repeat(self.sizes)

    def take(self, rows: Ints) -> Self:
        sizes = self.edges[rows + 1] - self.edges[rows]
        entries = spans(self.edges[rows], sizes)
        return type(self)(np.append(0, sizes.cumsum()), self.classes[entries], self.values[entries])

    def without(self, rows: Flags) -> Self:
        """The matrix with the marked rows empty."""
        kept = ~rows[self.rows]
        edges = np.append(0, (self.sizes * ~rows).cumsum())
        return type(self)(edges, self.classes[kept], self.values[kept])

    def or_else(self, other: Self) -> Self:
        """The matrix with the other's rows in place of its empty ones."""
        if (has_own := self.sizes > 0).all():
            return self
        edges = np.append(self.edges, self.edges[-1] + other.edges[1:])
        both = type(self)(edges, *map(np.append, self[1:], other[1:]))
        return both.take(np.arange(len(has_own)) + len(has_own) * ~has_own)

    def dense(self, width: int) -> Floats:
        matrix = np.zeros((len(self.edges) - 1, width))
        matrix[self.rows, self.classes] = self.values
        return matrix

    def costed(self, costs: Floats) -> Self:
        return self._replace(values=self.values * costs[self.classes])

    def sums(self) -> Floats:
        return np.bincount(self.rows, self.values, len(self.edges) - 1).astype(float)

    def greatest(self) -> Floats:
        greatest = np.zeros(len(self.edges) - 1)
        np.maximum.at(greatest, self.rows, self.values)
        return greatest

    def majority(self) -> Ints:
        """Each row's first class of those that tie for the greatest value, or -1 if it is empty."""
        rows, classes = self.rows, np.full(len(self.edges) - 1, -1)
        tied = (self.values >= self.greatest()[rows] * (1 - TOLERANCE)).nonzero()[0][::-1]
        classes[rows[tied]] = self.classes[tied]  # Where a row repeats, the last assignment stays.
        return classes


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


def first_children(n_children: Ints) -> Ints:
    """For nodes that go level by level. The roots come first, and siblings are neighbours."""
    ends = n_children.cumsum()
    firsts: Ints = ends - n_children + (len(ends) - ends[-1])
    return firsts


def levels_of(first_child: Ints) -> list[slice]:
    """The nodes of each level, from the roots down."""
    edges = [0]
    while edges[-1] < len(first_child):
        edges.append(int(first_child[edges[-1]]))
    return [slice(*pair) for pair in pairwise(edges)]


def parents_of(n_children: Ints) -> Ints:
    """A root is its own parent."""
    below = np.arange(len(n_children)).repeat(n_children)
    return np.append(np.arange(len(n_children) - len(below)), below)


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
        return stats if is_plain else _with_losses(stats, table, rows, layout)
    room, labels = int(np.minimum(sizes, classes).sum()), table.y[rows].astype(np.int64)
    full = ClassMatrix(np.full(size + 1, room), np.empty(room, np.int64), np.empty(room))
    Kernel(count_classes)(len(rows) // 4 + 2 * room, layout, labels, np.zeros(classes), *full)
    used = slice(full.edges[0], None)
    counts = ClassMatrix(
        full.edges - used.start, full.classes[used].copy(), full.values[used].copy()
    )
    return ClassStats(counts.sums(), counts)


def _with_losses(
    stats: MomentStats, table: TypedTable, rows: Ints, layout: NodeRanges
) -> MomentStats:
    """The stats with each node's loss, and its quantile if the tree predicts those."""
    criterion, sizes = regression_criterion(table.target.loss), layout.ends - layout.starts
    leaves, parents = np.flatnonzero(layout.n_children == 0), parents_of(layout.n_children)
    rows, levels = rows[spans(layout.starts[leaves], sizes[leaves])], levels_of(layout.first_child)
    targets, weights = table.y[rows], table.row_weights()[rows]
    values, totals = stats.means.copy(), np.zeros(len(sizes))
    lookup, fit = lookup_of(criterion, table.target, np.empty(0), 0), Kernel(fit_leaves, criterion)
    if quantile_level(table.target.loss) is None:
        # About the mean, a split's loss is its children's plus that of their means about its own.
        between, below = np.zeros(len(sizes)), slice(levels[0].stop, None)
        fit(
            4 * len(rows),
            lookup,
            targets,
            weights,
            sizes * (layout.n_children == 0),
            values,
            totals,
        )
        children = stats.means[below], stats.weights[below], layout.n_children
        fit(4 * len(sizes), lookup, *children, values, between)
        totals += between
        for level in reversed(levels[1:]):
            np.add.at(totals, parents[level], totals[level].copy())
    else:  # A quantile needs each node's own rows in order, which are found a level at a time.
        order = np.lexsort((weights, targets))
        targets, weights, nodes = (
            targets[order],
            weights[order],
            leaves.repeat(sizes[leaves])[order],
        )
        policy.prepare([fit], sizes.sum())
        for level in reversed(levels):
            here = np.flatnonzero(nodes >= level.start)
            own = np.sort(nodes[here] << 32 | here) & 0xFFFFFFFF
            fit(
                len(own),
                lookup,
                targets[own],
                weights[own],
                sizes[level],
                values[level],
                totals[level],
            )
            nodes[here] = parents[nodes[here]]
        stats = stats._replace(quantiles=values + 0.0)
    return stats._replace(
        losses=np.divide(totals, stats.weights, out=totals, where=totals > 0) + 0.0
    )

"""The binary trees that one method grows on a batch of samples, and how they are pruned."""

import math
from functools import cached_property
from typing import Self

import attrs
import numpy as np

from frozentree._apply.scores import labels_of
from frozentree._engine.array_tree import ArrayTree
from frozentree._engine.class_matrix import ClassMatrix
from frozentree._engine.jit.signatures import Flags, Floats, Ints
from frozentree._engine.kernels.structs import SearchOptions
from frozentree._engine.monotonic import is_monotonic
from frozentree._engine.node_stats import ClassStats
from frozentree._engine.packing import Packed
from frozentree._learn.tune.batches import Batch
from frozentree._learn.tune.shrinkage import Estimates


class Forest:
    """Fully grown trees, in one `ArrayTree` with many roots."""

    def __init__(self, batch: Batch, trees: ArrayTree) -> None:
        self.batch, self.training, self.trees = batch, batch.training, trees

    @classmethod
    def grow(
        cls,
        batch: Batch,
        search: SearchOptions,
        packed: Packed | None = None,
        roots: Ints | None = None,
    ) -> Self:
        """From the batch's own roots, or from some nodes of a partly grown copy of its rows."""
        grower = batch.training.grower((packed or batch.packed).copy(), search)
        return cls(batch, grower.grow(batch.roots if roots is None else roots))

    @cached_property
    def root_of_node(self) -> Ints:
        numbers = np.arange(len(self.trees))
        roots: Ints = self.trees.path_sums(numbers * (numbers < self.trees.n_roots))
        return roots

    @property
    def sample_of_node(self) -> Ints:
        return self.batch.sample_of_root[self.root_of_node]

    @cached_property
    def risks(self) -> Floats:
        """Each node's training loss as a leaf. For classes it is the cost-weighted log loss."""
        if not isinstance(stats := self.trees.stats, ClassStats):
            return (stats.variances if stats.losses is None else stats.losses) * stats.weights
        counts = stats.counts.costed(self.training.costs)
        rows, values = counts.rows, np.maximum(counts.values, 1e-150)
        return np.bincount(rows, values * np.log(np.bincount(rows, values)[rows] / values))

    def alphas(self, spare_leaves: int | None) -> Floats:
        """The alpha from which each node is a leaf. It is 0 once a sample has no leaf to spare."""
        alphas = self.trees.alphas(self.risks)
        if spare_leaves is not None:
            order = np.lexsort((-alphas, self.sample_of_node))
            samples = self.sample_of_node[order]
            places = np.arange(len(order)) - samples.searchsorted(samples)
            alphas[order[places >= spare_leaves]] = 0.0
        return alphas

    def cuts(self, alpha: float, spare_leaves: int | None) -> Flags:
        """Which nodes are leaves, or are gone, once the trees are pruned."""
        return self.alphas(spare_leaves) <= alpha

    def held_out_leaves(self) -> Ints:
        """The leaf that each of the batch's held-out rows reaches."""
        return self.trees.route(self.batch.held_out_cells(self.trees), self.batch.held_out_roots)

    def pruned(self, alpha: float, shrinkage: float) -> ArrayTree:
        """The pruned trees, with shrunk answers at their leaves and the true targets' stats."""
        start, table = self.training.start, self.training.table
        trees = self.trees.cut(self.cuts(alpha, self.training.spare_leaves))
        estimates = Estimates(trees).shrunk(shrinkage)
        if table.target.classes:
            differ_from_stats = shrinkage or is_monotonic(trees)
            shares = ClassMatrix.from_dense(estimates) if differ_from_stats else None
            labels = labels_of(estimates, self.training.costs).astype(float)
            return attrs.evolve(trees, values=labels, probabilities=shares)
        if self.batch.samples[0].targets is not None:  # It was grown on denoised targets.
            cells = trees.encode(table.columns, len(table.y))
            trees = trees.with_stats_of(table, trees.route(cells, start.root_of_row))
        values = estimates[:, 0] + 0.0
        if table.target.loss == "poisson" and shrinkage:
            # Shrinking logarithms loses events. One factor restores the total, and keeps any order.
            exposures = trees.stats.weights * (trees.n_children == 0)
            if predicted := math.fsum(exposures * values):
                values *= math.fsum(exposures * trees.values) / predicted
        return attrs.evolve(trees, values=values)

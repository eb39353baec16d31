"""A forest's held-out losses at every shrinkage and every alpha, from one descent of the rows."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from frozentree._apply import scores
from frozentree._engine.criteria import row_losses
from frozentree._engine.jit.signatures import Floats, Ints
from frozentree._learn.row_sums import target_sums, ways_up
from frozentree._learn.tune.batches import Training
from frozentree._learn.tune.forest import Forest
from frozentree._learn.tune.shrinkage import Estimates

SHRINKAGES = 0.0, 0.6, 2.0, 6.0, 20.0, 60.0, 200.0, 600.0, 2000.0


class HeldOut(NamedTuple):
    """The nodes of a forest that held-out rows reach, and what `scores` needs of those rows."""

    estimates: Estimates
    stops: Ints
    """The node where each of those rows stops."""
    sums: Floats
    """The `target_sums` of the rows that pass through each node."""
    samples: Ints
    """The sample that each node was grown on."""
    first: Ints
    last: Ints
    """A node is a leaf at the alphas from position `first` in the grid up to before `last`."""

    def aucs(self, shrinkage: float, places: list[int]) -> Iterator[list[float]]:
        """For each sample that holds out both classes, its AUC at these places in the grid."""
        shares = self.estimates.shrunk(shrinkage)
        for sample in np.unique(self.samples):
            nodes = np.flatnonzero(self.samples == sample)
            leaves = (nodes[(self.first[nodes] <= at) & (at < self.last[nodes])] for at in places)
            if (self.sums[nodes].sum(axis=0) > 0).all():
                yield [scores.auc(shares[each], self.sums[each]) for each in leaves]


def alpha_grid(training: Training) -> Floats:
    """Alphas in steps of the root of 2, from a part of one row's loss to that of all the rows."""
    y, weights = training.table.y, training.weights
    whole, least = weights.sum() * np.log(len(training.costs) + 1), 0.2 * weights.mean()
    if not training.table.target.classes:
        target, mean = training.table.target, y[0] + np.average(y - y[0], weights=weights)
        whole = max(float((weights * row_losses(target, y, np.full(len(y), mean))).sum()), 1e-290)
        least = 1e-5 * whole / len(y)
    grid: Floats = least * 2 ** (np.arange(np.ceil(2 * np.log2(whole / least)) + 1) / 2)
    return grid


def loss_curves(forest: Forest, grid: Floats) -> tuple[dict[str, Floats], HeldOut]:
    """Each loss, the weight and the leaves, summed over the samples, by shrinkage and alpha."""
    first = grid.searchsorted(forest.alphas(forest.training.spare_leaves))
    last = first[forest.trees.parents]
    last[: forest.trees.n_roots] = len(grid)
    held_out = _held_out(forest, first, last)
    scored = np.flatnonzero(held_out.first < held_out.last)
    sums, ends = held_out.sums[scored], (held_out.first[scored], held_out.last[scored])

    def summed(values: Floats | None, ends: tuple[Ints, Ints] = ends) -> Floats:
        """At each alpha, the total over the nodes that are leaves there, or else their number."""
        begun, ended = (np.bincount(at, values, len(grid) + 1) for at in ends)
        return np.maximum(np.cumsum((begun - ended)[:-1], dtype=np.float64), 0.0)

    shrunk = map(held_out.estimates.shrunk, SHRINKAGES)
    if forest.training.table.target.loss == "squared_error":
        losses = [_losses(forest.training, estimates[scored], sums) for estimates in shrunk]
    else:
        losses = [{"loss": each[scored]} for each in _losses_by_row(forest, held_out, shrunk)]
    totals = {name: np.array([summed(each[name]) for each in losses]) for name in losses[0]}
    weight = forest.training.weights[forest.batch.held_out].sum()
    return totals | {"leaves": summed(None, (first, last))[None], "weight": weight}, held_out


def _held_out(forest: Forest, first: Ints, last: Ints) -> HeldOut:
    stops, table, rows = forest.held_out_leaves(), forest.training.table, forest.batch.held_out
    # Below a node that no row reaches, or that is a leaf at every alpha, there is nothing to score.
    cuts = (forest.trees.subtree_sums(np.bincount(stops, minlength=len(first))) == 0) | (first == 0)
    nodes, trees = forest.trees.kept(cuts), forest.trees.cut(cuts)
    # Each row has one cut node on its path, so a sum down the path gives that node's new number.
    new_numbers = np.zeros(len(first), dtype=np.int64)
    new_numbers[nodes[cuts[nodes]]] = np.flatnonzero(cuts[nodes])
    stops = forest.trees.path_sums(new_numbers)[stops]
    sums = target_sums(table, rows, stops, len(nodes), centre=table.y[0])
    return HeldOut(
        estimates=Estimates(trees),
        stops=stops,
        sums=trees.subtree_sums(sums.astype(float)),
        samples=forest.sample_of_node[nodes],
        first=first[nodes],
        last=last[nodes],
    )


def _losses(training: Training, estimates: Floats, sums: Floats) -> dict[str, Floats]:
    """Each node's losses, by the names that the report gives them."""
    table = training.table
    if not table.target.classes:
        return {"loss": scores.squared_error(estimates - table.y[0], sums)}
    labels = scores.labels_of(estimates, training.costs)
    losses = {
        "log_loss": scores.log_loss(estimates, sums),
        "brier": scores.brier(estimates, sums),
        "error": scores.missed(labels, sums),
    }
    if table.target.costs:
        losses["cost"] = scores.missed(labels, sums * table.class_costs())
    return losses


def _losses_by_row(forest: Forest, held_out: HeldOut, estimates: Iterable[Floats]) -> Floats:
    """Each node's loss under each set of estimates, for a loss that no sums give."""
    table, trees = forest.training.table, held_out.estimates.trees
    values = np.column_stack(list(estimates)).T
    if table.target.loss == "poisson":  # A fold without events must not make every loss infinite.
        values = np.maximum(values, 1e-9 * table.y.mean())
    losses, weights = np.zeros(values.shape), forest.training.weights
    for nodes, passing in ways_up(trees, held_out.stops, forest.batch.held_out):
        is_scored = held_out.first[nodes] < held_out.last[nodes]
        scored, rows = nodes[is_scored], passing[is_scored]
        y, row_weights = table.y[rows], weights[rows]
        for totals, answers in zip(losses, values, strict=True):
            np.add.at(totals, scored, row_weights * row_losses(table.target, y, answers[scored]))
    return losses

"""A forest's held-out losses at every shrinkage and every alpha, from one descent of the rows."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from frozentree._apply import scores
from frozentree._engine.criteria import row_losses
from frozentree._engine.jit.signatures import Floats, Ints
from frozentree._learn.tune.batches import Training
from frozentree._learn.tune.forest import Forest
from frozentree._learn.tune.shrinkage import Estimates

SHRINKAGES = 0.0, 0.6, 2.0, 6.0, 20.0, 60.0, 200.0, 600.0, 2000.0


class HeldOut(NamedTuple):
    """The nodes of a forest that held-out rows reach, and what `scores` needs of those rows."""

    estimates: Estimates
    places: Ints
    """Where each of those rows stops."""
    sums: Floats
    samples: Ints
    first: Ints
    last: Ints
    """A node is a leaf at the alphas from position `first` in the grid up to before `last`."""

    def aucs(self, shrinkage: float, places: list[int]) -> Iterator[list[float]]:
        """For each sample that holds out both classes, its AUC at these places in the grid."""
        shares = self.estimates.shrunk(shrinkage)
        for sample in np.unique(self.samples):
            own = np.flatnonzero(self.samples == sample)
            leaves = (own[(self.first[own] <= at) & (at < self.last[own])] for at in places)
            if (self.sums[own].sum(axis=0) > 0).all():
                yield [scores.auc(shares[nodes], self.sums[nodes]) for nodes in leaves]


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


def curves(forest: Forest, grid: Floats) -> tuple[dict[str, Floats], HeldOut]:
    """Each loss, the weight and the leaves, summed over the samples, by shrinkage and alpha."""
    first = grid.searchsorted(forest.alphas(forest.training.spare_leaves))
    last = first[forest.trees.parents]
    last[: forest.trees.n_roots] = len(grid)
    held_out = _held_out(forest, first, last)
    shown = np.flatnonzero(held_out.first < held_out.last)
    sums, ends = held_out.sums[shown], (held_out.first[shown], held_out.last[shown])

    def summed(values: Floats | None, ends: tuple[Ints, Ints] = ends) -> Floats:
        begun, ended = (np.bincount(at, values, len(grid) + 1) for at in ends)
        return np.maximum(np.cumsum((begun - ended)[:-1], dtype=np.float64), 0.0)

    each = map(held_out.estimates.shrunk, SHRINKAGES)
    if forest.training.table.target.loss == "squared_error":
        lines = [_losses(forest.training, estimates[shown], sums) for estimates in each]
    else:
        lines = [{"loss": own[shown]} for own in _losses_by_row(forest, held_out, each)]
    totals = {name: np.array([summed(line[name]) for line in lines]) for name in lines[0]}
    weight = forest.training.weights[forest.batch.held_out].sum()
    return totals | {"leaves": summed(None, (first, last))[None], "weight": weight}, held_out


def _held_out(forest: Forest, first: Ints, last: Ints) -> HeldOut:
    stops, training, rows = forest.held_out_leaves(), forest.training, forest.batch.held_out
    # Below a node that no row reaches, or that is a leaf at every alpha, there is nothing to score.
    cuts = (forest.trees.summed_up(np.bincount(stops, minlength=len(first))) == 0) | (first == 0)
    nodes, trees = forest.trees.kept(cuts), forest.trees.cut(cuts)
    own = np.zeros(len(first), dtype=np.int64)
    own[nodes[cuts[nodes]]] = np.flatnonzero(cuts[nodes])
    places = forest.trees.summed_down(own)[stops]
    y, weights = training.table.y[rows], training.weights[rows]

    if classes := len(training.costs):
        sums = np.bincount(places * classes + y, weights, len(nodes) * classes).reshape(-1, classes)
    else:  # Offsets from one target keep their precision when they are squared.
        powers = (weights * (y - training.table.y[0]) ** power for power in range(3))
        sums = np.column_stack([np.bincount(places, each, len(nodes)) for each in powers])
    return HeldOut(
        Estimates(trees),
        places,
        trees.summed_up(sums.astype(float)),
        forest.sample_of_node[nodes],
        first[nodes],
        last[nodes],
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
    losses, nodes, rows = np.zeros(values.shape), held_out.places, forest.batch.held_out
    while len(rows):  # A row counts at each node on its way back up.
        shown = held_out.first[nodes] < held_out.last[nodes]
        at, y, weights = nodes[shown], table.y[rows[shown]], forest.training.weights[rows[shown]]
        for total, own in zip(losses, values, strict=True):
            np.add.at(total, at, weights * row_losses(table.target, y, own[at]))
        nodes, rows = trees.parents[nodes[nodes >= trees.n_roots]], rows[nodes >= trees.n_roots]
    return losses

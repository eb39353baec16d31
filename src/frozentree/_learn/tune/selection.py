"""Choosing a tree's recipe, alpha and shrinkage by cross-validation."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from frozentree._engine.jit.signatures import Floats
from frozentree._engine.kernels.structs import SearchOptions
from frozentree._learn.tune.batches import Training
from frozentree._learn.tune.curves import SHRINKAGES, HeldOut, alpha_grid, loss_curves
from frozentree._learn.tune.ensemble import denoised
from frozentree._learn.tune.folds import Sample, effective_rows
from frozentree._learn.tune.forest import Forest
from frozentree._learn.tune.small_trees import SEARCH_STEPS, improved
from frozentree._model.losses import named_score
from frozentree._model.stats import TOLERANCE

Metric: TypeAlias = Literal["error", "log_loss", "auc"]


class Method(NamedTuple):
    """A named way to grow a tree, which the report calls a recipe."""

    name: str
    search: SearchOptions
    denoised: bool = False
    optimal: bool = False

    def samples(self, training: Training, samples: Sequence[Sample]) -> Sequence[Sample]:
        """The samples, with the targets that this method grows on."""
        return [denoised(training, s, self.search) if self.denoised else s for s in samples]


CLASSIFIERS = (
    Method("penalised entropy", SearchOptions(penalty=1.0, ratio_power=0.5)),
    # On noise, gain ratio peels off a row at a time, so its depth needs a bound.
    Method("gain ratio", SearchOptions(max_depth=50, ratio_power=1.0)),
)
REGRESSORS = (
    Method("denoised squared error", SearchOptions(penalty=1.0), denoised=True),
    Method("penalised squared error", SearchOptions(penalty=1.0)),
)
OPTIMAL = Method("optimal search", SearchOptions(), optimal=True)
_CLASSIFIER_SIZE_POWER, _REGRESSOR_SIZE_POWER = 0.05, 0.035
"""The loss is multiplied by the number of leaves, to at most this power."""
_SMOOTHING_PASSES = 6
_HANDICAP = 0.02
"""On each method after the first, since the better of two noisy scores flatters."""


class Choice(NamedTuple):
    """The winner of the cross-validation, with its scores on the held-out rows."""

    method: Method
    shrinkage: float
    alpha: float
    """As a total loss, not a mean."""
    leaves: float
    """The mean over the folds."""
    scores: dict[str, float]


def best_choice(
    training: Training,
    methods: Sequence[Method],
    samples: list[Sample],
    metric: Metric | None = None,
    report: Callable[[int], object] | None = None,
) -> Choice:
    """The method, shrinkage and alpha with the least penalised loss on the held-out rows.

    Losses are arrays with those three axes, so `[0, 0, -1]` is that of a lone leaf. A tie goes to
    the first method, the least shrinkage and the greatest alpha.
    """
    grid = alpha_grid(training)
    unvalidated = Choice(methods[-1], 0.0, 0.0, 1.0, {})
    if not samples:
        return unvalidated
    totals, held_out = _cross_validated(training, methods, samples, grid, report)
    if not totals["weight"].all():
        return unvalidated
    leaves, weight = totals.pop("leaves") / len(samples), totals.pop("weight")[:, None, None]
    means = {name: total / weight for name, total in totals.items()}
    classes = training.table.target.classes
    loss = means["log_loss"] if classes else means.pop("loss")
    power = _CLASSIFIER_SIZE_POWER if classes else _REGRESSOR_SIZE_POWER
    # What the mean loss rises by when the held-out rows together are one nat less likely.
    nat = (1 if classes else 2 * loss.min()) / effective_rows(training.table, samples)
    penalised = _penalised(loss, leaves, power, nat)
    if classes and metric != "log_loss":
        # A tree with worse probabilities than a lone leaf can do well on other scores only by luck.
        beats_lone_leaf = penalised <= penalised[0, 0, -1] * (1 + TOLERANCE)
        if metric == "auc":  # It ignores calibration, so log loss picks each alpha's shrinkage.
            beats_lone_leaf &= np.arange(len(SHRINKAGES))[:, None] == loss.argmin(
                axis=1, keepdims=True
            )
        by_metric = _metric_loss(training, metric, means, held_out)
        penalised = np.where(beats_lone_leaf, _penalised(by_metric, leaves, power, nat), np.inf)
    tied = np.argwhere(penalised <= penalised.min() * (1 + TOLERANCE)).tolist()
    at = method, shrinkage, alpha = tuple(min(tied, key=lambda at: (at[0], at[1], -at[2])))
    scores = {name: float(mean[at]) for name, mean in means.items()}
    if not classes:
        scores = named_score(training.table.target.loss, float(loss[at]))
    elif len(classes) == 2:
        scores["auc"] = float(_auc(held_out[method], SHRINKAGES[shrinkage], [alpha])[0])
    size = float(leaves[method, 0, alpha])
    return Choice(methods[method], SHRINKAGES[shrinkage], float(grid[alpha]), size, scores)


def _metric_loss(
    training: Training,
    metric: Metric | None,
    means: dict[str, Floats],
    held_out: list[list[HeldOut]],
) -> Floats:
    """1 - AUC, the error, or by default the error plus the log loss. Error counts any costs.

    Each alpha's AUC is the one at its shrinkage of least log loss.
    """
    if metric == "auc":
        calibrated, aucs = means["log_loss"].argmin(axis=1), np.empty_like(means["log_loss"])
        for method, nodes in enumerate(held_out):
            for shrinkage in np.unique(calibrated[method]).tolist():
                alphas = np.flatnonzero(calibrated[method] == shrinkage).tolist()
                aucs[method][:, alphas] = _auc(nodes, SHRINKAGES[shrinkage], alphas)
        return 1 - aucs
    error = means.get("cost", means["error"]) / training.mean_cost
    return error if metric == "error" else error + means["log_loss"]


def _cross_validated(
    training: Training,
    methods: Sequence[Method],
    samples: list[Sample],
    grid: Floats,
    report: Callable[[int], object] | None,
) -> tuple[dict[str, Floats], list[list[HeldOut]]]:
    """The totals of `loss_curves` by method, and for two classes what AUC needs of each method."""
    totals: dict[str, Floats] = {}
    held_out: list[list[HeldOut]] = [[] for _ in methods]
    # Methods that grow on the same targets share the work of packing them.
    for peer in {method.denoised: method for method in methods}.values():
        for batch in training.batches(peer.samples(training, samples)):
            for at, method in enumerate(methods):
                if method.denoised != peer.denoised:
                    continue
                forest = Forest.grow(batch, training.limited(method.search))
                if method.optimal:
                    forest = improved(forest, SEARCH_STEPS / len(samples))
                found, nodes = loss_curves(forest, grid)
                for name, total in found.items():
                    totals.setdefault(name, np.zeros((len(methods), *total.shape)))[at] += total
                if len(training.costs) == 2:
                    held_out[at].append(nodes)
                if report:
                    report(len(batch.samples))
    return totals, held_out


def _auc(held_out: list[HeldOut], shrinkage: float, places: list[int]) -> Floats:
    """The mean over the folds that hold out both classes; that of chance if none does."""
    aucs = [line for nodes in held_out for line in nodes.aucs(shrinkage, places)]
    mean: Floats = np.mean(aucs or [[0.5] * len(places)], axis=0)
    return mean


def _penalised(loss: Floats, leaves: Floats, power: float, nat: float) -> Floats:
    """The loss with two penalties on size, averaged over neighbouring alphas.

    One is relative, and buys a readable tree for a little loss. It fades with the share of the
    loss that any tree explains, or else it would hide weak signal. The other offsets what luck
    can gain on the held-out rows, which grows with the root of the number of leaves.
    """
    unsplit = max(float(loss[0, 0, -1]), 1e-300)
    # With a floor, the smallest of the trees that have no loss wins, whatever the rounding.
    loss = np.maximum(loss, TOLERANCE * unsplit)
    explained = max(1 - loss.min() / unsplit, 0.0)
    penalised: Floats = loss * leaves ** (power * explained) + 2 * nat * (np.sqrt(leaves) - 1)
    penalised[1:] *= 1 + _HANDICAP * explained
    # A lucky dip at one alpha counts for less than a broad valley.
    for _ in range(_SMOOTHING_PASSES):
        padded = np.concatenate([penalised[..., :1], penalised, penalised[..., -1:]], axis=-1)
        penalised = (padded[..., :-2] + 2 * penalised + padded[..., 2:]) / 4
    return penalised

"""The stats of a fitted scikit-learn tree's nodes, as far as its arrays determine them."""

import math
import sys
from typing import Any

import attrs

from frozentree._model.losses import LOSS_NAMES, Loss
from frozentree._model.stats import TOLERANCE, Counts, Moments, Stats, pooled_moments


def loss_of(estimator: Any) -> Loss:
    loss: Loss = estimator.criterion
    return loss if loss in LOSS_NAMES else "squared_error"


def directions_of(estimator: Any) -> list[int]:
    """Each column's monotonic constraint: 1, -1 or 0."""
    given = estimator.monotonic_cst
    return [0] * estimator.n_features_in_ if given is None else list(map(int, given))


def stats_of(estimator: Any, classes: list[Any], values: list[list[float]]) -> list[Stats | None]:
    """The stats of each node, or `None` where they cannot be known."""
    fitted, unclipped = estimator.tree_, _unclipped(estimator, [value[-1] for value in values])
    weights, impurities = fitted.weighted_n_node_samples.tolist(), fitted.impurity.tolist()
    stats: list[Stats | None] = [None] * len(values)
    if classes:
        for at in unclipped:
            shares = zip(classes, values[at], strict=True)
            stats[at] = Counts({label: _count(share * weights[at]) for label, share in shares})
    elif estimator.criterion in ("squared_error", "friedman_mse"):
        for at in unclipped:
            stats[at] = Moments(weights[at], values[at][0], max(impurities[at], 0.0))
    elif estimator.criterion in LOSS_NAMES:
        # The variance was not kept. It is 0 where a node's targets are all equal, which a loss of
        # 0 shows, and it follows from the children's where both are known.
        sizes, children = fitted.n_node_samples.tolist(), _children(fitted)
        for at in reversed(unclipped):
            value, loss = values[at][0], max(impurities[at], 0.0)
            parts = [part for child in children[at] if isinstance(part := stats[child], Moments)]
            if len(parts) == 2:
                moments = pooled_moments(parts)
            elif sizes[at] == 1 or loss <= 4 * sys.float_info.epsilon * abs(value):
                moments, loss = Moments(weights[at], value, 0), 0.0
            else:
                continue
            median = value if estimator.criterion == "absolute_error" else None
            stats[at] = attrs.evolve(moments, quantile=median, loss=loss)
    return stats


def _children(fitted: Any) -> list[tuple[int, ...]]:
    pairs = zip(fitted.children_left.tolist(), fitted.children_right.tolist(), strict=True)
    return [pair if pair[0] >= 0 else () for pair in pairs]


def _unclipped(estimator: Any, scores: list[float]) -> list[int]:
    """The nodes whose values are those of their own rows, parents first.

    A split on a monotonic feature bounds both its sides by the mean of their values. A value that
    lies on a bound may have been moved there.
    """
    directions, columns = directions_of(estimator), estimator.tree_.feature.tolist()
    if not any(directions):
        return list(range(len(scores)))
    bounds, unclipped = {0: (-math.inf, math.inf)}, []
    margin = TOLERANCE * max(map(abs, scores))
    for at, below in enumerate(_children(estimator.tree_)):
        low, high = bounds.pop(at)
        if low + margin < scores[at] < high - margin:
            unclipped.append(at)
        if below and (direction := directions[columns[at]]):
            lower, upper = below if direction > 0 else reversed(below)
            middle = scores[lower] / 2 + scores[upper] / 2
            bounds |= {lower: (low, middle), upper: (middle, high)}
        else:
            bounds |= dict.fromkeys(below, (low, high))
    return unclipped


def _count(weight: float) -> float:
    """The weight, rounded if it differs from a whole number only by rounding error."""
    return round(weight) if math.isclose(weight, round(weight), rel_tol=TOLERANCE) else weight

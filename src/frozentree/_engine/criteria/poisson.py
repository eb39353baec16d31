"""Half the Poisson deviance, for counts, and for rates with their exposures as weights."""

import math

import numpy as np

from frozentree._engine.criteria import moments
from frozentree._engine.jit.signatures import Floats, frexp
from frozentree._engine.kernels.structs import Tallies

NAME = "half deviance"
EXHAUSTIVE = True
statistics = moments
sweep = weighted_sweep = moments.summing_sweep

_LOG_2, _ROOT_HALF = math.log(2), math.sqrt(0.5)
_ZERO_MEAN = 1e-11 - 1
"""The offset of a mean that is 0 but for rounding."""


def scales(spread: float, mean: float) -> tuple[float, float]:
    """`Summary.scale` and `Summary.rescale`. Offsets are relative to the node's mean."""
    return 1 / max(mean, 1e-300), 1.0


def row_loss(offset: float) -> float:
    """`ratio * log(ratio) - offset`, where the ratio of a target to the mean is `1 + offset`.

    The logarithm is the series of `2 * atanh(z)`, which unlike `math.log` can be vectorised. Near
    a ratio of 1, its first term and the offset are combined by hand, so that nothing cancels.
    """
    fraction, power = frexp(max(1 + offset, 1e-300))
    is_low = fraction < _ROOT_HALF
    fraction, power = fraction * (1 + is_low), power - is_low
    excess = fraction - 1 if power else offset
    z = excess / (2 + excess)
    s = z * z
    tail = 2 / 13 + s * (2 / 15 + s * (2 / 17 + s * (2 / 19 + s * (2 / 21))))
    tail = z * s * (2 / 3 + s * (2 / 5 + s * (2 / 7 + s * (2 / 9 + s * (2 / 11 + s * tail)))))
    head = (1 + offset) * (2 * z + power * _LOG_2) - offset
    return (head if power else offset * z) + (1 + offset) * tail


def loss(stats: Floats, tallies: Tallies) -> float:
    return loss_of_sums(stats[0], stats[1])


def loss_of_sums(weight: float, offsets: float) -> float:
    """This leaves out each row's own term, which cancels in every gain.

    Rows that are all 0 may not be split off, since a rate of 0 calls any event impossible.
    """
    offset = offsets / weight
    loss = -weight * row_loss(offset)
    return loss if offset > _ZERO_MEAN else math.inf


def slopes(targets: Floats, predictions: Floats) -> Floats:
    """How fast each loss rises with its target. It is given as 0 where the target is 0."""
    ratios = np.divide(targets, predictions, out=np.ones(len(targets)), where=targets > 0)
    each: Floats = np.log(np.maximum(ratios, 1e-300))
    return each


def leaf(targets: Floats, weights: Floats, mean: float, lookup: Floats) -> tuple[float, float]:
    total = 0.0
    for at in range(len(targets) if mean > 0 else 0):
        total += weights[at] * row_loss((targets[at] - mean) / mean)
    return mean, max(total, 0.0) * mean


def losses(targets: Floats, predictions: Floats, lookup: Floats) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.where(targets > 0, targets * np.log(targets / predictions), 0.0)
    each: Floats = np.maximum(logs - targets + predictions, 0.0)
    return each

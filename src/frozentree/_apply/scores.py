"""The losses of nodes' estimates on the held-out rows that reach them.

Both arguments have a row for each node. `held_out` has the weight of each class, or for
regression the sums of weight times the target to the powers 0, 1 and 2.
"""

import numpy as np

from frozentree._engine.jit.signatures import Floats, Ints
from frozentree._model.stats import TOLERANCE

_LEAST_PROBABILITY = float(np.finfo(np.float64).eps)


def labels_of(shares: Floats, costs: Floats) -> Ints:
    """The class that it would cost most to miss: the first, of those that tie."""
    costly = shares * costs
    first: Ints = (costly >= costly.max(axis=1, keepdims=True) * (1 - TOLERANCE)).argmax(axis=1)
    return first


def squared_error(means: Floats, held_out: Floats) -> Floats:
    (weights, sums, squares), mean = held_out.T, means[:, 0]
    errors: Floats = squares - 2 * mean * sums + mean**2 * weights
    return errors


def log_loss(shares: Floats, held_out: Floats) -> Floats:
    return -_dot(held_out, np.log(np.maximum(shares, _LEAST_PROBABILITY)))


def brier(shares: Floats, held_out: Floats) -> Floats:
    weights: Floats = np.einsum("nk->n", held_out)
    errors: Floats = weights * (1 + _dot(shares, shares)) - 2 * _dot(held_out, shares)
    return errors * brier_scale(shares.shape[1])


def brier_scale(classes: int) -> float:
    """Squared errors are summed over the classes, but of two classes only one is counted."""
    return 0.5 if classes == 2 else 1.0


def missed(labels: Ints, held_out: Floats) -> Floats:
    """The weight of the rows that do not have their node's label."""
    wrong: Floats = np.einsum("nk->n", held_out) - held_out[np.arange(len(labels)), labels]
    return wrong


def auc(shares: Floats, held_out: Floats) -> float:
    """The area under the ROC curve of one tree's leaves, for two classes."""
    ranks = np.unique(shares[:, 1], return_inverse=True)[1]
    negative, positive = (np.bincount(ranks, weights) for weights in held_out.T)
    negative, positive = negative / negative.sum(), positive / positive.sum()
    return float((positive * (negative.cumsum() - negative / 2)).sum())


def _dot(one: Floats, two: Floats) -> Floats:
    products: Floats = np.einsum("nk,nk->n", one, two)
    return products

"""Any impurity that the user gives as a function of a node's class weights."""

import math

import numpy as np

from frozentree._engine.criteria import class_weights
from frozentree._engine.jit.signatures import Floats
from frozentree._engine.kernels.structs import Tallies, clear
from frozentree._model.columns import Target

NAME = "impurity"
EXHAUSTIVE = True
statistics = class_weights

_CACHED_BELOW = 512
"""With two classes, the results for whole weights below this are kept, since they recur."""


def lookup_table(target: Target, costed: Floats, size: int) -> Floats:
    """Room for the function's argument, which has every class in order, and then for a cache."""
    classes = len(target.classes)
    cache = _CACHED_BELOW * min(size + 1, _CACHED_BELOW) if classes == 2 and not len(costed) else 0
    return np.full(classes + cache, np.nan)


def loss(stats: Floats, tallies: Tallies) -> float:
    """This raises if the impurity is not finite, and the grower then names the weights."""
    classes, total = len(tallies.places), 0.0
    weights, cache = tallies.lookup[:classes], tallies.lookup[classes:]
    clear(weights)
    for place in range(len(stats)):
        weights[tallies.counts[place]] = stats[place]
        total += stats[place]
    at = -1
    if len(cache) and max(weights[0], weights[1]) < _CACHED_BELOW:
        at = int(weights[0]) * _CACHED_BELOW + int(weights[1])
    impurity = cache[at] if at >= 0 else math.nan
    if impurity != impurity:
        impurity = tallies.impurity(weights)
        if not abs(impurity) < math.inf:
            raise FloatingPointError
        if at >= 0:
            cache[at] = impurity
    return float(total * impurity)

"""Where a finished tree's predictions may differ from what its stats alone would give."""

import attrs
import numpy as np

from frozentree._engine.array_tree import ArrayTree
from frozentree._engine.jit.signatures import Floats
from frozentree._engine.monotonic import is_monotonic, made_monotonic
from frozentree._engine.node_stats import MomentStats
from frozentree._model.columns import Target
from frozentree._model.errors import DataError


def is_constrained(tree: ArrayTree) -> bool:
    """Whether `constrained` may change the tree."""
    return tree.target.loss == "poisson" or is_monotonic(tree)


def constrained(tree: ArrayTree) -> ArrayTree:
    """The tree with its Poisson rates above 0, and its monotonic features obeyed."""
    tree = with_positive_rates(tree)
    return made_monotonic(tree) if is_monotonic(tree) else tree


def with_positive_rates(tree: ArrayTree) -> ArrayTree:
    """The tree without a Poisson rate of 0, whose deviance would be infinite for any event.

    Growth makes no node without events, but splits that were chosen on other rows can. Such a node
    is estimated as in rpart, from a prior of one event at the rate of its nearest ancestor that has
    any. So its rate is below that ancestor's, and falls as its exposure grows.
    """
    if tree.target.loss != "poisson" or (tree.values > 0).all():
        return tree
    assert isinstance(tree.stats, MomentStats)
    priors = tree.stats.means.copy()
    require_events(tree.target, priors)
    for level in tree.levels:
        priors[level] = np.where(priors[level] > 0, priors[level], priors[tree.parents[level]])
    estimates = priors / (1 + priors * tree.stats.weights)
    return attrs.evolve(tree, values=np.where(tree.values > 0, tree.values, estimates))


def require_events(target: Target, rates: Floats) -> None:
    if not (rates > 0).any():
        raise DataError(f"{target.name!r} is 0 in every row, so it has no rate to predict.")

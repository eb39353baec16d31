"""Choosing a tree's top splits by the subtrees that they lead to, not by their own gain."""

import numpy as np

from frozentree._engine.kernels.splitting import DEPTH, START
from frozentree._engine.kernels.structs import SearchOptions
from frozentree._learn.tune.batches import Batch
from frozentree._learn.tune.forest import Forest
from frozentree._model.stats import TOLERANCE
from frozentree._table.raw_columns import Array

_LEVELS, _COLUMNS = 4, 5
"""In so many of the top levels, so many of the best columns are tried."""
_MARGIN = 2.0
"""A column beats one of greater gain only if it saves this many times alpha."""


def looked_ahead(batch: Batch, search: SearchOptions, alpha: float) -> Forest:
    """The final trees. Under `max_leaves`, looking ahead may count on leaves that do not fit."""
    ahead = _grown_ahead(batch, search, alpha)
    if (spare := batch.training.spare_leaves) is None:
        return ahead
    greedy = Forest.grow(batch, search)
    greedy_loss, ahead_loss = (_pruned(forest, alpha, spare)[0].sum() for forest in (greedy, ahead))
    return ahead if ahead_loss < greedy_loss * (1 - TOLERANCE) else greedy


def _grown_ahead(batch: Batch, search: SearchOptions, alpha: float) -> Forest:
    """At each top node, grow and prune a subtree from each of the best columns; keep the best."""
    packed = batch.packed.copy()
    grower = batch.training.grower(packed, search)
    pending, settled = batch.roots, []
    for _ in range(_LEVELS):
        if not len(pending):
            break
        depth = int(pending[:, DEPTH].min())
        level, pending = pending[pending[:, DEPTH] == depth], pending[pending[:, DEPTH] > depth]
        level = level[level[:, START].argsort()]
        searches = [search._replace(skip=skip, skip_depth=depth) for skip in range(_COLUMNS)]
        outcomes = [_pruned(Forest.grow(batch, each, packed, level), alpha) for each in searches]
        losses, leaves = map(np.array, zip(*outcomes, strict=True))
        losses[1:] += _MARGIN * alpha
        best = (losses <= losses.min(axis=0) * (1 + TOLERANCE)).argmax(axis=0)
        for at, skip in enumerate(best.tolist()):
            grower.search = searches[skip]
            children = grower.decide_some(level[at : at + 1], 0)
            if leaves[skip, at] > _MARGIN + 1:  # A smaller subtree has too little to gain.
                pending = np.concatenate([pending, children])
            else:
                settled.append(children)
    grower.search = search
    return Forest(batch, grower.grow_pending(np.concatenate([pending, *settled]), batch.roots))


def _pruned(forest: Forest, alpha: float, spare_leaves: int | None = None) -> tuple[Array, Array]:
    """For each tree once pruned: its training loss plus alpha for each leaf, and its leaves."""
    cuts = forest.cuts(alpha, spare_leaves)
    leaves = (kept := forest.trees.kept(cuts))[cuts[kept]]
    roots = forest.root_of_node[leaves]
    return np.bincount(roots, forest.risks[leaves] + alpha), np.bincount(roots)

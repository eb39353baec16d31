"""Denoising a regression target: a tree is grown on what an ensemble of trees predicts."""

import math

import numpy as np

from frozentree._engine.kernels.structs import SearchOptions
from frozentree._learn.tune.batches import Training
from frozentree._learn.tune.folds import Sample, shuffled
from frozentree._learn.tune.forest import Forest
from frozentree._learn.tune.shrinkage import Estimates

_FOLD_TREES, _FINAL_TREES = 8, 32
"""The size of the ensemble in a fold, and for the final tree."""
_SHARE, _SHRINKAGE = 0.7, 6.0
"""The share of the rows that each member sees, and how far its answers are shrunk."""


def denoised(training: Training, sample: Sample, search: SearchOptions) -> Sample:
    """The sample, with each target replaced by the mean answer of trees that saw a part of it."""
    rows, y = sample.rows, training.table.y
    part = math.ceil(_SHARE * len(rows))
    trees = _FOLD_TREES if len(sample.held_out) else _FINAL_TREES
    # Turns 0 to 2 deal the folds. Each member is scored on all the rows, as its held-out ones.
    members = [Sample(rows[shuffled(len(rows), 3 + at)[:part]], rows) for at in range(trees)]
    offsets, votes = np.zeros((2, len(y)))
    for batch in training.batches(members):
        forest = Forest.grow(batch, search)
        estimates = Estimates(forest.trees).shrunk(_SHRINKAGE)
        answers = estimates[forest.held_out_leaves(), 0]
        offsets += np.bincount(batch.held_out, answers - y[batch.held_out], len(y))
        votes += np.bincount(batch.held_out, minlength=len(y))
    offsets = (offsets / np.maximum(votes, 1))[rows]
    offsets -= np.average(offsets, weights=training.weights[rows])  # The mean stays true.
    return sample._replace(targets=y[rows] + offsets)

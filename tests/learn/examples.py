"""A table that several files of tests search."""

import numpy as np


def noisy(rows=400, columns=5):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, columns)).round(2)
    return X, (X[:, 0] * X[:, 1] + X[:, 2] / 2 + random.normal(size=rows) / 2 > 0).astype(int)

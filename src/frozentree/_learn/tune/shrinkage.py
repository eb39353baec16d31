"""Hierarchical shrinkage: each node's estimate is drawn towards those of its ancestors."""

import numpy as np

from frozentree._engine.array_tree import ArrayTree
from frozentree._engine.jit.signatures import Floats
from frozentree._engine.monotonic import is_monotonic, isotonic
from frozentree._engine.node_stats import ClassStats


class Estimates:
    """A row for each node of some binary trees: its value, or its class shares."""

    def __init__(self, trees: ArrayTree) -> None:
        self.trees, weights, parents = trees, trees.stats.weights, trees.parents
        if isinstance(trees.stats, ClassStats):
            self.unshrunk = trees.stats.counts.dense(len(trees.target.classes)) / weights[:, None]
        else:
            self.unshrunk = trees.stats.values(np.empty(0))[:, None]
        # The evidence for a step is twice the geometric mean of the split's two weights.
        siblings = np.maximum(weights[parents] - weights, 1e-100)
        self.evidence = 2 * np.sqrt(weights) * np.sqrt(siblings)
        self.evidence[: trees.n_roots] = weights[: trees.n_roots]

    def shrunk(self, shrinkage: float) -> Floats:
        """The estimates, with each step from a parent's divided by `1 + shrinkage / evidence`.

        Rates take their steps on a log scale. Any monotonic constraints are then applied.
        """
        if not shrinkage:
            shrunk = self.unshrunk
        elif self.trees.target.loss == "poisson":
            logs = np.log(np.maximum(self.unshrunk, 1e-300))
            shrunk = np.exp(self._damped(logs, shrinkage)) * (self.unshrunk > 0)
        else:
            shrunk = self._damped(self.unshrunk, shrinkage)
        if not is_monotonic(self.trees):
            return shrunk
        last = isotonic(self.trees, shrunk[:, -1])
        return np.column_stack([1 - last, last] if self.trees.target.classes else [last])

    def _damped(self, values: Floats, shrinkage: float) -> Floats:
        kept = (self.evidence / (self.evidence + shrinkage))[:, None]
        roots = slice(self.trees.n_roots)
        steps = (values - values.take(self.trees.parents, axis=0)) * kept
        steps[roots] = values[roots]
        shrunk: Floats = self.trees.path_sums(steps)
        if self.trees.target.classes:  # A well-supported step below a weak one can pass 0.
            np.maximum(shrunk, (values[roots] * (1 - kept[roots])).min(axis=0), out=shrunk)
            shrunk /= np.einsum("nk->n", shrunk)[:, None]
        return shrunk

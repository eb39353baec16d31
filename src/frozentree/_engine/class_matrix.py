"""A sparse matrix of the weight or the probability of each class at each node."""

from typing import NamedTuple, Self

import numpy as np

from frozentree._engine.jit.signatures import Flags, Floats, Ints
from frozentree._engine.level_order import joined_ranges
from frozentree._model.stats import TOLERANCE


class ClassMatrix(NamedTuple):
    """A sparse matrix with a row for each node and a column for each class.

    Row `i` has the entries from `edges[i]` up to `edges[i + 1]`, in order of class.
    """

    edges: Ints
    classes: Ints
    values: Floats

    @classmethod
    def from_dense(cls, matrix: Floats) -> Self:
        kept = matrix > 0
        return cls(np.append(0, kept.sum(axis=1).cumsum()), np.nonzero(kept)[1], matrix[kept])

    @property
    def sizes(self) -> Ints:
        return self.edges[1:] - self.edges[:-1]

    @property
    def rows(self) -> Ints:
        """The row of each entry."""
        return np.arange(len(self.edges) - 1).repeat(self.sizes)

    def take(self, rows: Ints) -> Self:
        sizes = self.edges[rows + 1] - self.edges[rows]
        entries = joined_ranges(self.edges[rows], sizes)
        return type(self)(np.append(0, sizes.cumsum()), self.classes[entries], self.values[entries])

    def without(self, rows: Flags) -> Self:
        """The matrix with the marked rows empty."""
        kept = ~rows[self.rows]
        edges = np.append(0, (self.sizes * ~rows).cumsum())
        return type(self)(edges, self.classes[kept], self.values[kept])

    def or_else(self, other: Self) -> Self:
        """The matrix with the other's rows in place of its empty ones."""
        if (has_own := self.sizes > 0).all():
            return self
        edges = np.append(self.edges, self.edges[-1] + other.edges[1:])
        both = type(self)(edges, *map(np.append, self[1:], other[1:]))
        return both.take(np.arange(len(has_own)) + len(has_own) * ~has_own)

    def dense(self, width: int) -> Floats:
        matrix = np.zeros((len(self.edges) - 1, width))
        matrix[self.rows, self.classes] = self.values
        return matrix

    def costed(self, costs: Floats) -> Self:
        return self._replace(values=self.values * costs[self.classes])

    def sums(self) -> Floats:
        return np.bincount(self.rows, self.values, len(self.edges) - 1).astype(float)

    def greatest(self) -> Floats:
        greatest = np.zeros(len(self.edges) - 1)
        np.maximum.at(greatest, self.rows, self.values)
        return greatest

    def majority(self) -> Ints:
        """Each row's first class of those that tie for the greatest value, or -1 if it is empty."""
        rows, classes = self.rows, np.full(len(self.edges) - 1, -1)
        tied = (self.values >= self.greatest()[rows] * (1 - TOLERANCE)).nonzero()[0][::-1]
        classes[rows[tied]] = self.classes[tied]  # Where a row repeats, the last assignment stays.
        return classes

"""Driving the histogram search, for a node whose rows were counted elsewhere."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from frozentree._engine.class_matrix import ClassMatrix
from frozentree._engine.jit import policy
from frozentree._engine.jit.signatures import Floats, Ints
from frozentree._engine.jit.user_function import UserFunction
from frozentree._engine.kernels.histogram_search import NodeHistograms, search_histograms
from frozentree._engine.kernels.structs import (
    MULTIWAY,
    ONE_VS_REST,
    THRESHOLD,
    Criterion,
    Histogram,
    SearchOptions,
    Summary,
)
from frozentree._engine.packing import in_safe_range, kinds_of
from frozentree._engine.tallies import new_tallies
from frozentree._engine.workspace import for_criterion, kernels_for, new_workspace
from frozentree._model.cells import midpoint
from frozentree._model.conditions import AtMost, Condition, Equals, OneOf
from frozentree._model.nodes import BinarySplit, Leaf, MultiwaySplit, Node
from frozentree._model.stats import outweighs
from frozentree._table.typed_table import TypedTable

SEARCH = policy.Kernel(search_histograms)
_STEPS_PER_STATISTIC = 8


class BinTotals(NamedTuple):
    """A node's histograms, with an entry for each bin and class that has any rows.

    The bins are the levels of all the columns, numbered one column after another.
    """

    bins: Ints
    classes: Ints
    rows: Floats
    weights: Floats
    offsets: Floats
    """For regression, the weighted sum of `(target - centre) * scale`."""
    squares: Floats
    """The weighted sum of the squares of the same."""
    lows: Floats
    highs: Floats
    """The range of the targets, or of the class indexes."""

    def take(self, entries: Ints) -> Self:
        return type(self)(*(field[entries] for field in self))


class HistogramSplitter:
    """`table` gives the target and each column's levels. Its rows are not read.

    In the columns that are `ranged`, a level is the greatest of the values in its bin.
    """

    def __init__(
        self,
        table: TypedTable,
        ranged: Sequence[bool],
        criterion: Criterion,
        splits: int,
        search: SearchOptions,
        impurity: UserFunction | None,
    ) -> None:
        self.columns, self.ranged, self.costs = table.columns, ranged, table.class_costs()
        self.criterion, self.impurity = criterion, impurity
        self.search = for_criterion(search, criterion)
        lookup = np.empty(len(self.costs) if impurity else 0)
        self.tallies = new_tallies(criterion, len(self.costs), 0, lookup, impurity)
        self.starts = np.cumsum([0, *(len(column.levels) for column in table.columns)])
        self.kinds = kinds_of(table.columns, splits)
        # Thresholds are scored by a kernel that otherwise serves only for groups of categories.
        kinds = {*self.kinds.tolist(), ONE_VS_REST}
        stages = kernels_for(criterion, search, kinds, True, len(self.costs))
        self.stages = stages.scorers, stages.best_two_groups
        self.kernels: list[Any] = [SEARCH, *filter(None, stages.scorers), stages.best_two_groups]

    def split(
        self, totals: BinTotals, depth: int, scale: float, leaf: Leaf
    ) -> tuple[Node, list[BinTotals]] | None:
        """The best split, over `leaf`, and its column's entries for each branch. Or else `None`."""
        if totals.lows.min() == totals.highs.max():
            return None
        bins, places = np.unique(totals.bins, return_inverse=True)
        node, stats = self._statistics(totals, places, scale)
        edges, branches = bins.searchsorted(self.starts), np.zeros(len(bins), np.int64)
        codes = bins - self.starts[:-1].repeat(sizes := np.diff(edges))
        joined = Histogram(stats.ravel(), np.bincount(places, totals.weights), codes, branches)
        columns = NodeHistograms(joined, edges, self.kinds, np.diff(self.starts) - 1)
        space = new_workspace(0, 2 * sizes.max(), self.tallies, np.ones_like(self.kinds))
        steps = _STEPS_PER_STATISTIC * stats.size
        is_compiled = not self.impurity and policy.prepare(self.kernels, steps)
        if not is_compiled:
            policy.count_plain(steps)
        job = self.search, node, columns, space.groupings, space.scores, depth
        if (column := policy.call(SEARCH, is_compiled, *self.stages, *job)) < 0:
            return None
        its_bins = slice(edges[column], edges[column + 1])
        entries = np.flatnonzero((its_bins.start <= places) & (places < its_bins.stop))
        children = grouped(totals.take(entries), branches[places[entries]])
        name, levels = self.columns[column].feature.name, self.columns[column].levels
        if self.kinds[column] == MULTIWAY:
            return MultiwaySplit(
                name, {levels[code]: leaf for code in codes[its_bins]}, leaf
            ), children
        left, right = (codes[its_bins][branches[its_bins] == side].tolist() for side in (0, 1))
        is_heavier = outweighs(children[0].weights.sum(), children[1].weights.sum())
        condition = self._condition(column, left, right, is_heavier)
        return BinarySplit(name, condition, leaf, leaf), children

    def _condition(
        self, column: int, left: list[int], right: list[int], left_is_heavier: bool
    ) -> Condition:
        levels: Any = self.columns[column].levels
        missing = len(levels) - 1
        if self.kinds[column] != THRESHOLD or left == [missing]:
            return OneOf([levels[code] for code in left]) if left[1:] else Equals(levels[left[0]])
        low, high = max(set(left) - {missing}), right[0]
        missing_left = missing in left or (left_is_heavier and missing not in right)
        if self.ranged[column]:
            return AtMost(levels[(low + high) // 2], missing_left)
        return AtMost(midpoint(levels[low], levels[high]), missing_left)

    def _statistics(self, totals: BinTotals, places: Ints, scale: float) -> tuple[Summary, Floats]:
        """The node's summary, and a histogram row for each bin, as the criterion has them.

        This is what the criterion's `summarise` and `accumulate` would give, if they had the rows.
        """
        costed = totals.weights * (self.costs[totals.classes] if len(self.costs) else 1.0)
        costed, unit = in_safe_range(costed)
        once = totals.bins < self.starts[1]  # The first column counts each row once.
        if len(self.costs):
            by_class = np.bincount(totals.classes[once], costed[once])
            present = np.flatnonzero(by_class)
            majority = int(ClassMatrix.from_dense(by_class[None]).majority()[0])
            index = present.searchsorted(np.arange(len(by_class)))
            index[present[0]], index[majority] = index[majority], 0  # The majority comes first.
            self.tallies.counts[index[present]] = present
            scale, stats = 1.0, np.zeros((places.max() + 1, len(present)))
            np.add.at(stats, (places, index[totals.classes]), costed)
        else:
            sums = np.bincount(places, costed), np.bincount(places, totals.offsets / unit)
            majority, stats = 0, np.column_stack(sums)
        loss = self.criterion.loss(stats[: places[once].max() + 1].sum(axis=0), self.tallies)
        impurity = abs(totals.squares[once].sum() / unit + loss)
        weights = totals.weights[once].sum(), costed[once].sum()
        node = Summary(
            False, *weights, stats.shape[1], majority, 0.0, scale, scale, loss, impurity, 0.0
        )
        return node, stats


def grouped(totals: BinTotals, groups: Ints, size: int = 0) -> list[BinTotals]:
    """The entries of each group, for at least `size` groups."""
    ends = np.bincount(groups, minlength=size).cumsum()
    return [totals.take(entries) for entries in np.split(groups.argsort(), ends[:-1])]

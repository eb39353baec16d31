"""Samples of a table's rows, packed for the engine so that a tree can be grown on each."""

from collections.abc import Iterator, Sequence

import numpy as np

from frozentree._engine.array_tree import ArrayTree
from frozentree._engine.criteria import entropy, regression_criterion
from frozentree._engine.growing import Grower
from frozentree._engine.jit.signatures import Floats, Ints
from frozentree._engine.kernels.structs import SUBSETS, SearchOptions
from frozentree._engine.packing import Packed, pack, ranges_of
from frozentree._learn.job import Start, limited
from frozentree._learn.options import Options
from frozentree._learn.tune.folds import Sample, rows_of
from frozentree._table.typed_table import TypedTable
from frozentree._threads import ThreadPool

_BATCH_CELLS = 2**22


class Training:
    """A table, the user's limits, and where growth starts."""

    def __init__(self, table: TypedTable, options: Options, pool: ThreadPool) -> None:
        self.table, self.options, self.pool = table, options, pool
        self.start = Start(table, options)
        self.spare_leaves = self.start.spare_leaves
        self.costs, self.weights = table.class_costs(), table.row_weights()
        self.mean_cost = 1.0
        if table.target.costs:  # Scaled so that the average row has a cost of 1.
            self.mean_cost = float(np.average(self.costs[table.y], weights=self.weights))
            self.costs /= self.mean_cost

    def limited(self, search: SearchOptions) -> SearchOptions:
        """The options within the user's limits, and no deeper than `max_leaves` can reach."""
        search = limited(search, self.options)
        if self.spare_leaves is None:
            return search
        deepest = int(self.start.depths.max()) + self.spare_leaves
        return search._replace(max_depth=min(search.max_depth, deepest))

    def grower(self, packed: Packed, search: SearchOptions) -> Grower:
        target = self.table.target
        criterion = entropy if target.classes else regression_criterion(target.loss)
        return Grower(packed, criterion, search, self.pool)

    def batches(self, samples: Sequence[Sample]) -> Iterator["Batch"]:
        """Small samples are grown together, since a call costs more than a small tree."""
        width = len(self.table.columns) + len(self.costs) + 1
        step = max(_BATCH_CELLS // (len(samples[-1].rows) * width), 1)
        return (Batch(self, samples[at : at + step]) for at in range(0, len(samples), step))


class Batch:
    """Samples stacked into one packed table. Each has a root for each leaf of `start`.

    `held_out` has their held-out rows, and `held_out_roots` the root at which each starts.
    """

    def __init__(self, training: Training, samples: Sequence[Sample]) -> None:
        self.training, self.samples, depths = training, samples, training.start.depths
        rows, roots = self._stacked([sample.rows for sample in samples])
        table = rows_of(training.table, rows)
        if targets := [sample.targets for sample in samples if sample.targets is not None]:
            table = table._replace(y=np.concatenate(targets))
        self.packed = pack(table, SUBSETS, training.pool, roots)
        filled, self.roots = ranges_of(roots, np.tile(depths, len(samples)))
        self.sample_of_root = filled // len(depths)
        held_out, roots = self._stacked([sample.held_out for sample in samples])
        known = np.isin(roots, filled)  # A root that no training row reached has no tree to score.
        self.held_out, self.held_out_roots = held_out[known], filled.searchsorted(roots[known])

    def held_out_cells(self, trees: ArrayTree) -> Floats:
        table = rows_of(self.training.table, self.held_out)
        return trees.encode(table.columns, len(table.y))

    def _stacked(self, parts: list[Ints]) -> tuple[Ints, Ints]:
        """The rows of all the parts, and the root of each."""
        rows, training = np.concatenate(parts), self.training
        samples = np.arange(len(parts)).repeat([len(part) for part in parts])
        return rows, samples * len(training.start.depths) + training.start.root_of_row[rows]

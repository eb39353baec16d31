"""Growing level by level from histograms, until the rows that are left can be fetched."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import count
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from frozentree._apply.labelled import read_labelled
from frozentree._database.binning import BinnedTable
from frozentree._database.duckdb_counter import DuckDbCounter
from frozentree._database.histograms import (
    NOWHERE,
    Extent,
    changed_table_error,
    class_extents,
    remainder,
    target_extents,
)
from frozentree._database.large_table import LABEL, LEAF, MOST_GROUPS, PREFIX, WEIGHT, LargeTable
from frozentree._database.sources import Arrow
from frozentree._database.spark_counter import SparkCounter
from frozentree._database.summaries import refit_to_summary, summary_of
from frozentree._engine.from_nodes import splits_from_nodes
from frozentree._engine.growing import Grower
from frozentree._engine.histogram_splits import BinTotals, HistogramSplitter
from frozentree._engine.jit.user_function import UserFunction
from frozentree._engine.kernels.structs import Criterion, SearchOptions
from frozentree._engine.packing import pack, ranges_of
from frozentree._engine.to_nodes import grafted, to_nodes, to_tree
from frozentree._model.cell_reader import CellReader
from frozentree._model.checks import checked_features, distinct_nodes
from frozentree._model.columns import Feature
from frozentree._model.nodes import Leaf, MultiwaySplit, Node
from frozentree._model.rewriting import with_parts
from frozentree._model.tree import Tree, trusted_tree
from frozentree._model.walking import fold, root_of, walk
from frozentree._table.containers import read_column
from frozentree._table.raw_columns import Coded, RawColumn, as_coded
from frozentree._table.typed_columns import Column, level_codes
from frozentree._threads import ThreadPool

WIDEST = 256
"""With more open leaves than this, routing costs more than fetching them a batch at a time."""

_BLANK = Leaf(NOWHERE)
"""A leaf of the tree so far. It gets its stats and its prediction at the end."""


class LeafState(NamedTuple):
    """A leaf of the tree so far. It is open until it is split, fetched or found to be final."""

    depth: int
    extent: Extent
    is_open: bool
    parent: BinTotals | None = None
    siblings: tuple[int, ...] = ()
    """If its histograms will be `parent` less its siblings', their positions less its own."""
    class_weights: Mapping[int, float] | None = None
    """The weight of each class index, if a split's histograms showed it."""
    grown: Node | None = None
    """What grew from its rows, once they were fetched."""


class LevelGrower:
    """`top` has the splits that were found by counting, and `leaves` the state of its leaves."""

    def __init__(
        self,
        large: LargeTable,
        binned: BinnedTable,
        criterion: Criterion,
        splits: int,
        search: SearchOptions,
        start: Node | Tree | None,
        impurity: UserFunction | None,
    ) -> None:
        self.large, self.binned, self.table = large, binned, binned.table
        self.criterion, self.splits, self.search = criterion, splits, search
        ranged = [own.edges is not None for own in binned.columns]
        self.splitter = HistogramSplitter(self.table, ranged, criterion, splits, search, impurity)
        self.impurity = impurity
        self.fetched: Arrow | None = None  # A regression's rows, if there was only one batch.
        self.top = self._tree(_BLANK)
        if start is not None:
            features = checked_features(distinct_nodes(root_of(start)), self.table.features)
            kept = trusted_tree(root_of(start), features, self.table.target)
            self.top = self._tree(refit_to_summary(kept, summary_of(large, kept)).root)
        depths = [len(path) for path, node in walk(self.top) if isinstance(node, Leaf)]
        router, size = self._router(range(len(depths))), len(depths)
        routed = large.routed(router, {})
        found = (
            class_extents(large, routed, size) if binned.labels else target_extents(routed, size)
        )
        self.leaves = list(map(self._leaf, depths, found))
        self.counter = (
            SparkCounter(large, binned, router, size)
            if large.source.is_spark
            else DuckDbCounter(large, binned)
        )

    def grow(self, pool: ThreadPool, report: Callable[[int], object] | None) -> Tree:
        """`report` is told how many more rows are done, counting each in part by its depth."""
        done = 0
        with closing(self.counter):
            while any(leaf.is_open for leaf in self.leaves):
                self._step(pool)
                before, done = done, self._rows_done()
                if report:
                    report(done - before)
        return self._measured()

    def _step(self, pool: ThreadPool) -> None:
        """Fetch a batch of the open leaves, or else split them all."""
        room = self.large.remote.room
        pending = {at: leaf.extent.rows for at, leaf in enumerate(self.leaves) if leaf.is_open}
        small = {at: rows for at, rows in pending.items() if rows <= room}
        if small and (sum(pending.values()) <= room or len(pending) > WIDEST):
            self._fetch(next(_batches(small, room)), pool)
        else:
            self._split(pending)

    def _rows_done(self) -> int:
        most, pending = self.search.max_depth, (leaf for leaf in self.leaves if leaf.is_open)
        return self.large.rows - sum(
            leaf.extent.rows * (most - leaf.depth) // most for leaf in pending
        )

    def _leaf(self, depth: int, extent: Extent) -> LeafState:
        can_split = extent.low < extent.high and extent.rows > 1 and bool(self.table.columns)
        return LeafState(depth, extent, can_split and depth < self.search.max_depth)

    def _split(self, pending: Mapping[int, int]) -> None:
        """Split or close every open leaf. `pending` has the rows of each, by position."""
        columns, labels = self.binned.columns, self.binned.labels
        # About how many groups a leaf's histograms can have. A regression's are twice as large.
        most = sum(len(own.keys) for own in columns) * (len(labels.keys) if labels else 2)
        sizes = {at: min(2 * rows * len(columns), most) for at, rows in pending.items()}
        batches = list(_batches(sizes, MOST_GROUPS))
        subtract = len(batches) == 1 and bool(labels) and not self.large.remote.per_row
        nodes, branches, below = {}, {}, {}
        for batch in batches:
            for at, totals in self._histograms(batch, subtract):
                leaf = self.leaves[at]
                below[at] = [leaf._replace(is_open=False, parent=None)]
                if found := self.splitter.split(totals, leaf.depth, leaf.extent.scale, _BLANK):
                    nodes[at], branches[at] = found
                    below[at] = self._children(leaf, branches[at], totals if subtract else None)
        self.counter.descend(branches)
        self.top = self._grafted(self.top, nodes)
        self.leaves = [new for at, leaf in enumerate(self.leaves) for new in below.get(at, [leaf])]

    def _histograms(self, batch: list[int], subtract: bool) -> Iterator[tuple[int, BinTotals]]:
        """The histograms of these leaves. With `subtract`, some come from their siblings'."""
        leaves = self.leaves
        siblings = {at: [at + step for step in leaves[at].siblings] for at in batch if subtract}
        asked = sorted({one for at in batch for one in siblings.get(at) or [at]})
        extents = {at: leaves[at].extent for at in asked}
        counted = self.counter.histograms(self._router(asked), extents)
        found = dict(zip(asked, counted, strict=True))
        for at in batch:
            parent, others = leaves[at].parent, [found[other] for other in siblings.get(at, ())]
            totals = remainder(parent, others) if parent and others else found[at]
            if totals.rows.sum() != leaves[at].extent.rows * len(self.table.columns):
                raise changed_table_error(self.large.source)
            yield at, totals

    def _children(
        self, leaf: LeafState, parts: list[BinTotals], parent: BinTotals | None
    ) -> list[LeafState]:
        """Given the `parent`, a child with half its rows or more will be found by subtraction."""
        children = []
        for at, part in enumerate(parts):
            mean = leaf.extent.centre + part.offsets.sum() / part.weights.sum() / leaf.extent.scale
            rows, low, high = int(part.rows.sum()), float(part.lows.min()), float(part.highs.max())
            child = self._leaf(leaf.depth + 1, Extent(rows, low, high, float(mean)))
            if self.binned.labels:
                classes, inverse = np.unique(part.classes, return_inverse=True)
                weights = zip(classes.tolist(), np.bincount(inverse, part.weights), strict=True)
                child = child._replace(class_weights=dict(weights))
            if parent and child.is_open and 2 * rows >= leaf.extent.rows:
                siblings = tuple(other - at for other in range(len(parts)) if other != at)
                child, parent = child._replace(parent=parent, siblings=siblings), None
            children.append(child)
        return children

    def _fetch(self, batch: list[int], pool: ThreadPool) -> None:
        """Grow these leaves to the end, in memory."""
        features, source = [column.feature for column in self.table.columns], self.large.source
        aliases = {f"{PREFIX}{at}": feature.name for at, feature in enumerate(features)}
        cells = {alias: source.quoted(name) for alias, name in aliases.items()}
        routed = self.large.routed(self._router(batch), cells).where(f"{LEAF} > {NOWHERE}")
        rows = routed.fetch().rename_columns(aliases)
        groups, leaves = rows[LEAF].to_numpy(), [self.leaves[at] for at in batch]
        if np.bincount(groups).tolist() != [leaf.extent.rows for leaf in leaves]:
            raise changed_table_error(source)
        table = read_labelled(self._tree(_BLANK), rows, None, LABEL, WEIGHT).table
        columns = [_column(own, read_column(rows[own.name], own.name)) for own in features]
        packed = pack(table._replace(columns=columns), self.splits, pool, groups)
        roots = ranges_of(groups, np.array([leaf.depth for leaf in leaves]))[1]
        grower = Grower(packed, self.criterion, self.search, pool, impurity=self.impurity)
        grown = to_nodes(grower.grow(roots))
        is_first = not any(leaf.grown for leaf in self.leaves)
        self.fetched = rows if is_first and not self.binned.labels else None
        for at, leaf, root in zip(batch, leaves, grown, strict=False):
            self.leaves[at] = leaf._replace(is_open=False, parent=None, grown=root)

    def _measured(self) -> Tree:
        """The finished tree. Stats that the histograms did not give take one last query."""
        grown = {at: leaf.grown for at, leaf in enumerate(self.leaves) if leaf.grown}
        if all(leaf.class_weights for leaf in self.leaves):
            return self._grafted(self._with_class_weights(), grown)
        summary = summary_of(self.large, self.top)
        tree = self._grafted(refit_to_summary(self.top, summary), grown)
        if self.fetched is None:
            return tree
        # Pooled from the leaves up, as in memory, the variances agree in their last digit too.
        others = summary.filter(~np.isin(summary[LEAF].to_numpy(), list(grown)))
        rows = pa.concat_tables([others, self.fetched], promote_options="default")
        return refit_to_summary(tree, rows)

    def _with_class_weights(self) -> Tree:
        """`top` with the stats of a table that has one row for each leaf and class."""
        arrays = splits_from_nodes(self.top, {})
        rows = [
            (node, label, weight)
            for node, leaf in zip(arrays.leaves_in_order(), self.leaves, strict=True)
            for label, weight in (leaf.class_weights or {}).items()
        ]
        nodes, labels, weights = map(np.array, zip(*rows, strict=True))
        table = self.table._replace(y=labels, weights=weights, repeats=None)
        return to_tree(arrays.with_stats_of(table, nodes), table.features)

    def _router(self, wanted: Sequence[int]) -> Tree:
        """A tree that numbers these leaves from 0, and sends every other row `NOWHERE`."""
        numbers, places = {at: Leaf(number) for number, at in enumerate(wanted)}, count()

        def routing(node: Node, below: tuple[Node, ...]) -> Node:
            if not below:
                return numbers.get(next(places), _BLANK)
            if all(child is _BLANK for child in below):
                return _BLANK
            default = (_BLANK,) if isinstance(node, MultiwaySplit) else ()
            return with_parts(node, below + default, None)

        return self._tree(fold(self.top, routing))

    def _grafted(self, tree: Tree, new: Mapping[int, Node]) -> Tree:
        """The tree with these nodes in place of the leaves at these positions."""
        arrays = splits_from_nodes(tree, {})
        ends = arrays.leaves_in_order()
        return self._tree(grafted(arrays, arrays.nodes, {ends[at]: new[at] for at in new}))

    def _tree(self, root: Node) -> Tree:
        return trusted_tree(root, self.table.features, self.table.target)


def _column(feature: Feature, raw: RawColumn) -> Column:
    """Read fetched cells as a feature whose type and categories are already known."""
    if feature.kind == "numeric" and not isinstance(raw, Coded):
        return Column(feature, raw)
    column, own = as_coded(raw), {category: category for category in feature.categories}
    cells = list(map(CellReader(feature).read, column.cells))
    return Column(feature, *level_codes([own.get(cell, cell) for cell in cells], column.codes))


def _batches(sizes: Mapping[int, int], most: int) -> Iterator[list[int]]:
    """The keys in order, cut wherever their sizes would add up to more than `most`."""
    batch: list[int] = []
    total = 0
    for at, size in sizes.items():
        if batch and total + size > most:
            yield batch
            batch, total = [], 0
        batch.append(at)
        total += size
    yield batch

"""Growing level by level from histograms, until the rows that are left can be fetched."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from frozentree._apply.labelled import read_labelled
from frozentree._database.binning import BinnedTable
from frozentree._database.histograms import NOWHERE, Extent, changed, extents, histograms, remainder
from frozentree._database.large_table import LABEL, LEAF, MOST_GROUPS, WEIGHT, LargeTable
from frozentree._database.sources import Arrow
from frozentree._database.summaries import refit_to_summary, summary_of
from frozentree._engine.from_nodes import splits_from_nodes
from frozentree._engine.growing import Grower
from frozentree._engine.histogram_splits import BinTotals, HistogramSplitter
from frozentree._engine.jit.user_function import UserFunction
from frozentree._engine.kernels.structs import Criterion, SearchOptions
from frozentree._engine.packing import pack, ranges_of
from frozentree._engine.to_nodes import grafted, to_nodes
from frozentree._model.cell_reader import CellReader
from frozentree._model.checks import checked_features, distinct_nodes
from frozentree._model.columns import Feature
from frozentree._model.nodes import Leaf, MultiwaySplit, Node
from frozentree._model.rewriting import with_parts
from frozentree._model.tree import Tree, trusted_tree
from frozentree._model.walking import fold, root_of, walk
from frozentree._table.containers import read_column
from frozentree._table.raw_columns import Coded, RawColumn, as_coded
from frozentree._table.typed_columns import Column, by_level
from frozentree._threads import ThreadPool

WIDEST = 256
"""With more open leaves than this, routing costs more than fetching them a batch at a time."""

_BLANK = Leaf(NOWHERE)
"""A leaf of the tree so far. The last query gives it its stats and its prediction."""


class LeafState(NamedTuple):
    depth: int
    extent: Extent
    is_open: bool
    parent: BinTotals | None = None
    siblings: tuple[int, ...] = ()
    """If its histograms are its parent's less its siblings', how far to the right each one is."""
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
        recipe: SearchOptions,
        start: Node | Tree | None,
        impurity: UserFunction | None,
    ) -> None:
        self.large, self.binned, self.table = large, binned, binned.table
        self.criterion, self.splits, self.recipe = criterion, splits, recipe
        ranged = [own.is_ranged for own in binned.columns]
        self.splitter = HistogramSplitter(self.table, ranged, criterion, splits, recipe, impurity)
        self.impurity = impurity
        self.fetched: Arrow | None = None  # For regression, if all came in one batch.
        self.top = self._tree(_BLANK)
        if start is not None:
            features = checked_features(distinct_nodes(root_of(start)), self.table.features)
            kept = trusted_tree(root_of(start), features, self.table.target)
            self.top = self._tree(refit_to_summary(kept, summary_of(large, kept)).root)
        depths = [len(path) for path, node in walk(self.top) if isinstance(node, Leaf)]
        routed = large.routed(self._router(range(len(depths))), {})
        found = extents(routed, len(depths), regression=not binned.labels)
        self.leaves = list(map(self._leaf, depths, found))

    def grow(self, pool: ThreadPool, report: Callable[[int], object] | None) -> Tree:
        """`report` is told how many more rows are done, counting each in part by its depth."""
        room, done, most = self.large.remote.room, 0, self.recipe.max_depth
        while pending := {at: own.extent.rows for at, own in enumerate(self.leaves) if own.is_open}:
            small = {at: rows for at, rows in pending.items() if rows <= room}
            if small and (sum(pending.values()) <= room or len(pending) > WIDEST):
                self._fetch(next(_batches(small, room)), pool)
            else:
                self._split(pending)
            left = sum(o.extent.rows * (most - o.depth) // most for o in self.leaves if o.is_open)
            if report:
                report(self.large.rows - left - done)
            done = self.large.rows - left
        return self._measured()

    def _leaf(self, depth: int, extent: Extent) -> LeafState:
        can_split = extent.low < extent.high and extent.rows > 1 and bool(self.table.columns)
        return LeafState(depth, extent, can_split and depth < self.recipe.max_depth)

    def _split(self, pending: Mapping[int, int]) -> None:
        """Decide every open leaf."""
        columns, labels = self.binned.columns, self.binned.labels
        most = sum(len(own.keys) for own in columns) * (len(labels.keys) if labels else 2)
        sizes = {at: min(2 * rows * len(columns), most) for at, rows in pending.items()}
        batches = list(_batches(sizes, MOST_GROUPS))
        subtract = len(batches) == 1 and bool(labels) and not self.large.remote.per_row
        nodes, below = {}, {}
        for batch in batches:
            for at, totals in self._histograms(batch, subtract):
                leaf = self.leaves[at]
                below[at] = [LeafState(leaf.depth, leaf.extent, is_open=False)]
                if found := self.splitter.split(totals, leaf.depth, leaf.extent.scale, _BLANK):
                    nodes[at], parts = found
                    below[at] = self._children(leaf, parts, totals if subtract else None)
        self.top = self._grafted(self.top, nodes)
        self.leaves = [new for at, leaf in enumerate(self.leaves) for new in below.get(at, [leaf])]

    def _histograms(self, batch: list[int], subtract: bool) -> Iterator[tuple[int, BinTotals]]:
        leaves = self.leaves
        siblings = {at: [at + step for step in leaves[at].siblings] for at in batch if subtract}
        asked = sorted({one for at in batch for one in siblings.get(at) or [at]})
        sizes = [leaves[at].extent for at in asked]
        counted = histograms(self.large, self.binned, self._router(asked), sizes)
        found = dict(zip(asked, counted, strict=True))
        for at in batch:
            parent, others = leaves[at].parent, [found[other] for other in siblings.get(at, ())]
            totals = remainder(parent, others) if parent and others else found[at]
            if totals.rows.sum() != leaves[at].extent.rows * len(self.table.columns):
                raise changed(self.large.source)
            yield at, totals

    def _children(
        self, leaf: LeafState, parts: list[BinTotals], parent: BinTotals | None
    ) -> list[LeafState]:
        """Given the `parent`, a child with half its rows or more will be found by subtraction."""
        children = []
        for at, part in enumerate(parts):
            mean = leaf.extent.centre + part.offsets.sum() / part.weights.sum() / leaf.extent.scale
            rows, ends = int(part.rows.sum()), (part.lows.min(), part.highs.max(), mean)
            child = self._leaf(leaf.depth + 1, Extent(rows, *map(float, ends)))
            if parent and child.is_open and 2 * rows >= leaf.extent.rows:
                siblings = tuple(other - at for other in range(len(parts)) if other != at)
                child, parent = child._replace(parent=parent, siblings=siblings), None
            children.append(child)
        return children

    def _fetch(self, batch: list[int], pool: ThreadPool) -> None:
        """Grow these leaves to the end, in memory."""
        features, source = [column.feature for column in self.table.columns], self.large.source
        aliases = {f"_ft_{at}": feature.name for at, feature in enumerate(features)}
        cells = {alias: source.quoted(name) for alias, name in aliases.items()}
        routed = self.large.routed(self._router(batch), cells).where(f"{LEAF} > {NOWHERE}")
        rows = routed.fetch().rename_columns(aliases)
        groups, leaves = rows[LEAF].to_numpy(), [self.leaves[at] for at in batch]
        if np.bincount(groups).tolist() != [leaf.extent.rows for leaf in leaves]:
            raise changed(source)
        table = read_labelled(self._tree(_BLANK), rows, None, LABEL, WEIGHT).table
        columns = [_column(own, read_column(rows[own.name], own.name)) for own in features]
        packed = pack(table._replace(columns=columns), self.splits, pool, groups)
        roots = ranges_of(groups, np.array([leaf.depth for leaf in leaves]))[1]
        grower = Grower(packed, self.criterion, self.recipe, pool, impurity=self.impurity)
        grown = to_nodes(grower.grow(roots))
        self.fetched = None if self.binned.labels or any(o.grown for o in self.leaves) else rows
        for at, leaf, root in zip(batch, leaves, grown, strict=False):
            self.leaves[at] = leaf._replace(is_open=False, parent=None, grown=root)

    def _measured(self) -> Tree:
        """The finished tree, with stats from one last query."""
        grown = {at: leaf.grown for at, leaf in enumerate(self.leaves) if leaf.grown}
        summary = summary_of(self.large, self.top)
        tree = self._grafted(refit_to_summary(self.top, summary), grown)
        if self.fetched is None:
            return tree
        # Pooled from the leaves up, as in memory, the variances agree in their last digit too.
        others = summary.filter(~np.isin(summary[LEAF].to_numpy(), list(grown)))
        rows = pa.concat_tables([others, self.fetched], promote_options="default")
        return refit_to_summary(tree, rows)

    def _router(self, wanted: Sequence[int]) -> Tree:
        """The tree that predicts a position among these leaves, without the splits it can spare."""
        numbers, places = {at: Leaf(number) for number, at in enumerate(wanted)}, count()

        def routing(node: Node, below: tuple[Node, ...]) -> Node:
            if not below:
                return numbers.get(next(places), _BLANK)
            if all(child is _BLANK for child in below):
                return _BLANK
            return with_parts(node, below + (_BLANK,) * isinstance(node, MultiwaySplit), None)

        return self._tree(fold(self.top, routing))

    def _grafted(self, tree: Tree, new: Mapping[int, Node]) -> Tree:
        """The tree with these nodes in place of the leaves at these positions."""
        arrays = splits_from_nodes(tree, {})
        ends = arrays.leaves_in_order()
        return self._tree(grafted(arrays, arrays.nodes, {ends[at]: new[at] for at in new}))

    def _tree(self, root: Node) -> Tree:
        return trusted_tree(root, self.table.features, self.table.target)


def _column(feature: Feature, raw: RawColumn) -> Column:
    """Some cells of a feature whose type and categories are settled."""
    if feature.kind == "numeric" and not isinstance(raw, Coded):
        return Column(feature, raw)
    column, own = as_coded(raw), {category: category for category in feature.categories}
    cells = list(map(CellReader(feature).read, column.cells))
    return Column(feature, *by_level([own.get(cell, cell) for cell in cells], column.codes))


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

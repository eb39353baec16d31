"""Histograms in DuckDB, by one query that groups the cells by leaf, class and bin."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from frozentree._database.binning import BinnedTable
from frozentree._database.histograms import (
    MOMENTS,
    NOWHERE,
    OFFSET,
    Extent,
    Splits,
    by_leaf,
    changed_table_error,
    offset_sql,
)
from frozentree._database.large_table import LABEL, LEAF, ROWS, WEIGHT, LargeTable
from frozentree._database.sources import Arrow
from frozentree._engine.histogram_splits import BinTotals
from frozentree._model.tree import Tree

GROUP, KEY = "_ft_group", "_ft_key"


class DuckDbCounter(NamedTuple):
    large: LargeTable
    binned: BinnedTable

    def histograms(self, router: Tree, wanted: Mapping[int, Extent]) -> list[BinTotals]:
        """The histograms of the leaves at these positions, which the router numbers from 0."""
        large, labels = self.large, self.binned.labels
        values = {column.alias: column.value for column in self.binned.with_labels}
        source = large.routed(router, values).where(f"{LEAF} > {NOWHERE}")
        by_row, asked = {GROUP: LEAF}, {ROWS: "COUNT(*)"}
        if large.remote.per_row or not labels:
            by_row[WEIGHT], asked[WEIGHT] = WEIGHT, f"SUM({WEIGHT})"
        if labels:  # A leaf and a label make one number, since fewer keys group faster.
            position = f"LIST_POSITION({labels.keys.tolist()}, {labels.key}) - 1"
            by_row[GROUP] = f"{LEAF} * {len(labels.keys)} + {position}"
        else:
            by_row |= {LABEL: LABEL, OFFSET: offset_sql(source, wanted.values())}
            asked |= MOMENTS
        keys = {column.alias: column.key for column in self.binned.columns}
        # Keys that get a step of their own are about a tenth faster than keys inside the list.
        rows = source.select(by_row | {GROUP: source.sql.fence.format(by_row[GROUP])} | keys)
        each_key = {KEY: f"UNNEST({source.array_of(keys)})"}
        cells = rows.select({name: name for name in by_row} | each_key)
        return self._decoded(cells.grouped([GROUP, KEY], asked).fetch(), len(wanted))

    def descend(self, splits: Splits) -> None:
        """There is nothing to record, since each query routes its rows from the root."""

    def close(self) -> None:
        """Nothing is cached."""

    def _decoded(self, found: Arrow, leaves: int) -> list[BinTotals]:
        columns, labels = self.binned.columns, self.binned.labels
        groups, keys, *totals = (column.to_numpy() for column in found.columns)
        known = np.concatenate([column.keys for column in columns])
        order = known.argsort()
        places = order.take(known[order].searchsorted(keys), mode="clip")
        if found[GROUP].null_count or (known[places] != keys).any():
            raise changed_table_error(self.large.source)
        starts = zip(columns, self.binned.starts, strict=True)
        bins = np.concatenate([column.codes + start for column, start in starts])[places]
        if labels:  # Several keys may be spellings of one class.
            nodes, positions = np.divmod(groups, len(labels.keys))
            groups = nodes * len(self.binned.table.target.classes) + labels.codes[positions]
        return by_leaf(self.binned, leaves, groups, bins, totals)

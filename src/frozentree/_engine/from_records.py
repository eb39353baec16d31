"""The records of growth as an `ArrayTree`, which tests the table's own values."""

from bisect import bisect_right
from typing import Any

import numpy as np

from frozentree._engine.array_tree import ArrayTree, new_splits
from frozentree._engine.encoding import Encoding
from frozentree._engine.jit.policy import Kernel
from frozentree._engine.jit.signatures import Floats, Ints
from frozentree._engine.kernels.descent import Splits
from frozentree._engine.kernels.measuring import describe_splits, is_heavier_left
from frozentree._engine.kernels.splitting import BRANCHES, COLUMN, END, HIGH, LOW, MISSING, START
from frozentree._engine.kernels.structs import (
    MISSING_ALONE,
    MISSING_LEFT,
    MISSING_UNSEEN,
    THRESHOLD,
)
from frozentree._engine.level_order import first_children
from frozentree._engine.node_stats import measure
from frozentree._engine.packing import Packed
from frozentree._model.cells import midpoint
from frozentree._table.typed_columns import Column


def from_records(packed: Packed, records: Ints, codes: Ints, round_down: bool) -> ArrayTree:
    """The records go level by level. `round_down` moves each threshold to a value of the table."""
    table, size, records = packed.table, len(records), records.astype(np.int32, copy=False)
    n_children, starts = records[:, BRANCHES].astype(np.int64), records[:, START].astype(np.int64)
    stats = measure(table, packed.listed_rows(), n_children, starts, records[:, END] - starts)
    first = first_children(n_children)
    beside = _values_beside_cuts(packed, records)
    splits = new_splits(size)
    layout = records.ravel(), packed.kinds, first, stats.weights, beside.ravel()
    Kernel(describe_splits)(5 * size, *layout, splits)
    # The first key is the one for a split of the missing values from the rest.
    keys = [np.array([np.nan]), np.where(codes < packed.most_bins, codes, np.nan)]

    encodings, flipped = [], set[int]()
    for at, (column, kind) in enumerate(zip(table.columns, packed.kinds.tolist(), strict=True)):
        levels = tuple(column.levels[:-1]) if column.levels else None
        if kind == THRESHOLD and (levels is not None or round_down):
            nodes = np.flatnonzero(splits.feature == at)
            if column.ranked:
                # Unseen categories go right, so the heavier side must be there.
                flipped |= {n for n in nodes.tolist() if is_heavier_left(stats.weights, first[n])}
                groups = [
                    _ordered_group(
                        column, int(beside[n].sum()) // 2, records[n, MISSING], n in flipped
                    )
                    for n in nodes.tolist()
                ]
                keys.append(_test_groups(splits, nodes, groups, sum(map(len, keys))))
            elif levels is None:
                values = np.sort(column.values)
                below = values.searchsorted(splits.threshold[nodes], "right") - 1
                splits.threshold[nodes] = values[below] + 0.0
            else:
                levels, splits.threshold[nodes] = _level_thresholds(
                    column, beside[nodes], round_down
                )
        encodings.append(Encoding(column.feature, levels))

    tree = ArrayTree(
        encodings=tuple(encodings),
        target=table.target,
        n_children=n_children,
        splits=splits,
        keys=np.concatenate(keys),
        stats=stats,
        values=stats.values(table.class_costs()),
    )
    if not flipped:
        return tree
    roots = range(tree.n_roots)
    return tree.with_children(roots, lambda at: tree.children(at)[:: -1 if at in flipped else 1])


def _values_beside_cuts(packed: Packed, records: Ints) -> Floats:
    """For each node, the values or the positions among the levels on both sides of its cut."""
    columns, features = packed.table.columns, records[:, COLUMN]
    cuts = np.append(packed.kinds == THRESHOLD, False).take(features).nonzero()[0]
    cuts = cuts.take(features[cuts].argsort())
    rows = packed.in_table(records.take(cuts, axis=0)[:, LOW : HIGH + 1].astype(np.intp))
    ends = np.bincount(features[cuts]).cumsum().tolist()
    values, beside = np.empty(rows.shape), np.empty((len(records), 2))
    for column, start, end in zip(columns, [0, *ends], ends, strict=False):
        if start < end:
            values[start:end] = column.values[rows[start:end]]
    beside[cuts] = values
    return beside


def _ordered_group(column: Column, last_low: int, missing: int, upper: bool) -> list[float]:
    """The codes of the ordered categories on one side of a cut."""
    edge = 0 if missing == MISSING_ALONE else last_low + 1
    codes = range(edge, len(column.levels) - 1) if upper else range(edge)
    has_missing = missing != MISSING_UNSEEN and upper != (missing in (MISSING_LEFT, MISSING_ALONE))
    return [*codes, np.nan] if has_missing else [*codes]


def _test_groups(splits: Splits, nodes: Ints, groups: list[list[float]], start: int) -> Floats:
    """Make each node test a group of codes in place of a threshold, and return the new keys."""
    edges = np.cumsum([start, *map(len, groups)])
    splits.first_key[nodes], splits.last_key[nodes] = edges[:-1], edges[1:]
    splits.missing_left[nodes], splits.threshold[nodes] = False, 0.0
    return np.array([code for group in groups for code in group], dtype=float)


def _level_thresholds(
    column: Column, beside: Floats, round_down: bool
) -> tuple[tuple[Any, ...], Ints]:
    """For dates or huge integers: the different thresholds in order, and each split's position."""
    levels: Any = column.levels[:-1]
    thresholds = [midpoint(levels[low], levels[high]) for low, high in beside.astype(int).tolist()]
    if round_down:
        thresholds = [levels[bisect_right(levels, value) - 1] for value in thresholds]
    distinct = sorted(set(thresholds))
    return tuple(distinct), np.array([bisect_right(distinct, value) - 1 for value in thresholds])

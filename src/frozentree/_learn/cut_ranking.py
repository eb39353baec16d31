"""The table of candidate cuts: every threshold on one feature, with its gain."""

from itertools import pairwise
from typing import Any, Unpack

import numpy as np

from frozentree._engine.array_tree import ArrayTree, new_splits
from frozentree._engine.class_matrix import ClassMatrix
from frozentree._engine.criteria import squared_error
from frozentree._engine.encoding import Encoding
from frozentree._engine.jit.signatures import Floats, Ints
from frozentree._engine.kernels.column_scores import split_information
from frozentree._engine.kernels.structs import at_least
from frozentree._engine.node_stats import ClassStats, MomentStats, NodeStats
from frozentree._engine.to_nodes import to_nodes
from frozentree._learn.job import limited, scoring, table_for
from frozentree._learn.options import Options, refuse_options
from frozentree._learn.ranking import GROWTH_OPTIONS, RankedSplit, Ranking, Score, in_rank_order
from frozentree._learn.row_sums import target_sums
from frozentree._model.cells import midpoint
from frozentree._model.errors import OptionError
from frozentree._model.messages import shown
from frozentree._model.stats import TOLERANCE, outweighs
from frozentree._table.containers import Data
from frozentree._table.typed_columns import Column, ReadOptions
from frozentree._table.typed_table import TypedTable


def rank_thresholds(
    data: Data,
    feature: str | int,
    *,
    y: Any = None,
    criterion: Score = "gini",
    **options: Unpack[Options],
) -> Ranking:
    """Every cut of a numeric feature that `cart` would try, by gain, with the best first.

    Missing values, if there are any, are tried on each side of each threshold, and alone.

    >>> print(rank_thresholds([(60, "no"), (70, "no"), (85, "yes"), (95, "no")], 0))
    Gini 0.375000
    split           gain  Gini after
    x0 <= 77.5  0.125000    0.250000
    x0 <= 65    0.041667    0.333333  tie
    x0 <= 90    0.041667    0.333333  tie
    """
    measure, search = scoring(criterion, squared_error=squared_error)
    refuse_options(options, "one node's splits", *GROWTH_OPTIONS)
    table = table_for(data, y, options, ReadOptions(measure is squared_error), feature, step=True)
    if not table.columns or table.columns[0].feature.kind != "numeric":
        raise OptionError(
            f"Only numbers and dates have thresholds, and {shown(feature)} was not read as either. "
            "For categories, use best_split."
        )
    [column], search = table.columns, limited(search, options)
    values, places = _distinct(column)
    has_missing = bool(places.max() == len(values))
    sums = target_sums(table, slice(None), places, len(values) + 1, _centre(table))
    sides = _sides_of_cuts(sums, has_missing)
    stats = _stats(table, np.vstack([sums.sum(axis=0), sides.reshape(-1, sums.shape[1])]))
    risks, weights = stats.risks(measure, table.class_costs()), stats.weights[1:].reshape(-1, 2)
    impurity, gains = float(risks[0]), np.maximum(risks[0] - risks[1::2] - risks[2::2], 0.0)
    if not len(sides):
        return Ranking((), criterion, impurity)
    encoding = Encoding(column.feature, tuple(midpoint(*pair) for pair in pairwise(values)))
    splits = to_nodes(_stumps(table, encoding, stats, has_missing))
    found = [
        RankedSplit(column.feature.name, split, gain, float(split_information(pair)), gain, 0)
        for split, gain, pair in zip(splits, gains.tolist(), weights, strict=False)
        if at_least(min(pair), search.min_leaf) and gain + TOLERANCE * impurity >= search.min_gain
    ]
    return Ranking(in_rank_order(found, impurity), criterion, impurity)


def _sides_of_cuts(sums: Floats, has_missing: bool) -> Floats:
    """The sums on the left and right of each cut, from those of each value and then of the missing.

    Any missing values go right and then left at each threshold, and are alone at the last cut.
    """
    present, missing = sums[:-1], sums[-1]
    # Each side is summed from its own end, since a difference of sums would lose small weights.
    left, right = present[:-1].cumsum(axis=0), present[:0:-1].cumsum(axis=0)[::-1]
    if not has_missing:
        return np.stack([left, right], axis=1)
    both_ways = np.stack([left, right + missing, left + missing, right], axis=1)
    return np.vstack([both_ways.reshape(-1, 2, len(missing)), [[missing, present.sum(axis=0)]]])


def _stumps(
    table: TypedTable, encoding: Encoding, stats: NodeStats, has_missing: bool
) -> ArrayTree:
    """A root for each cut. `stats` are the node's, and then those of each cut's two sides."""
    left, right = stats.weights[1::2], stats.weights[2::2]
    size, cuts = len(left), np.arange(len(left))
    splits = new_splits(3 * size)
    if has_missing:
        splits.threshold[:size], splits.missing_left[:size] = np.divmod(cuts, 2)
        splits.last_key[size - 1] = 1  # The last cut tests the only key, which is for missing.
    else:
        splits.threshold[:size] = cuts
        splits.missing_left[:size] = list(map(outweighs, left.tolist(), right.tolist()))
    stats = stats.take(np.append(np.zeros_like(cuts), np.arange(2 * size) + 1))
    return ArrayTree(
        encodings=(encoding,),
        target=table.target,
        n_children=np.repeat([2, 0], [size, 2 * size]),
        splits=splits,
        keys=np.array([np.nan]),
        stats=stats,
        values=stats.values(table.class_costs()),
    )


def _distinct(column: Column) -> tuple[list[Any], Ints]:
    """The values in order, and each row's position among them. A missing one is past the end."""
    codes, places = np.unique(column.values, return_inverse=True)
    cells = [column.levels[at] for at in codes] if column.levels else codes.tolist()
    return [cell for cell in cells if cell is not None and cell == cell], places


def _centre(table: TypedTable) -> float:
    """The target that is nearest to the mean."""
    return float(table.y[np.abs(table.y - np.average(table.y, weights=table.weights)).argmin()])


def _stats(table: TypedTable, sums: Floats) -> NodeStats:
    if table.target.classes:
        return ClassStats(sums.sum(axis=1), ClassMatrix.from_dense(sums))
    weights, (offsets, squares) = sums[:, 0], sums.T[1:] / sums[:, 0]
    return MomentStats(weights, _centre(table) + offsets, np.maximum(squares - offsets**2, 0.0))

"""The table of candidate cuts: every threshold on one feature, with its gain."""

from itertools import pairwise
from typing import Any, Unpack

import numpy as np

from frozentree._engine.array_tree import ArrayTree, new_splits
from frozentree._engine.criteria import squared_error
from frozentree._engine.encoding import Encoding
from frozentree._engine.jit.signatures import Floats, Ints
from frozentree._engine.kernels.column_scores import split_information
from frozentree._engine.node_stats import ClassMatrix, ClassStats, MomentStats, NodeStats
from frozentree._engine.to_nodes import to_nodes
from frozentree._learn.job import limited, scoring, table_for
from frozentree._learn.options import Options, refuse_options
from frozentree._learn.ranking import GROWTH_OPTIONS, RankedSplit, Ranking, Score, best_first
from frozentree._model.cells import midpoint, shown
from frozentree._model.errors import OptionError
from frozentree._model.stats import TOLERANCE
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
    measure, recipe = scoring(criterion, squared_error=squared_error)
    refuse_options(options, "one node's splits", *GROWTH_OPTIONS)
    table = table_for(data, y, options, ReadOptions(measure is squared_error), feature, step=True)
    if not table.columns or table.columns[0].feature.kind != "numeric":
        raise OptionError(
            f"Only numbers and dates have thresholds, and {shown(feature)} was not read as either. "
            "For categories, use best_split."
        )
    [column], recipe = table.columns, limited(recipe, options)
    values, places = _distinct(column)
    thresholds = tuple(midpoint(*pair) for pair in pairwise(values))
    has_gaps, totals = places.max() == len(values), _totals(table, places, len(values) + 1)
    # Each side is summed from its own end, since a difference of sums would lose small weights.
    gap, left, right = totals[-1], totals[:-2].cumsum(axis=0), totals[-2:0:-1].cumsum(axis=0)[::-1]
    sides, codes = np.stack([left, right + gap], axis=1), np.arange(len(thresholds))
    if has_gaps:
        both = np.hstack([sides, np.stack([left + gap, right], axis=1)]).reshape(-1, 2, len(gap))
        sides, codes = np.vstack([both, [[gap, totals[:-1].sum(axis=0)]]]), codes.repeat(2)
    size, whole = len(sides), totals.sum(axis=0, keepdims=True)
    stats = _stats(table, np.vstack([whole, sides.reshape(-1, len(gap))]))
    risks, weights = stats.risks(measure, table.class_costs()), stats.weights[1:].reshape(-1, 2)
    before, gains = float(risks[0]), np.maximum(risks[0] - risks[1::2] - risks[2::2], 0.0)
    if not size:
        return Ranking((), criterion, before)

    splits = new_splits(3 * size)
    splits.threshold[: len(codes)] = codes
    is_heavier = weights[:, 0] * (1 - TOLERANCE) > weights[:, 1]
    splits.missing_left[:size] = np.arange(size) % 2 if has_gaps else is_heavier
    splits.last_key[size - 1] = has_gaps  # The last cut then tests the one key, for missing.
    stats = stats.take(np.append(np.zeros(size, dtype=int), np.arange(2 * size) + 1))
    stumps = ArrayTree(
        encodings=(Encoding(column.feature, thresholds),),
        target=table.target,
        n_children=np.repeat([2, 0], [size, 2 * size]),
        splits=splits,
        keys=np.array([np.nan]),
        stats=stats,
        values=stats.values(table.class_costs()),
    )
    found = [
        RankedSplit(column.feature.name, split, gain, float(split_information(own)), gain, 0)
        for split, gain, own in zip(to_nodes(stumps), gains.tolist(), weights, strict=False)
        if min(own) >= recipe.min_leaf * (1 - TOLERANCE)
        and gain + TOLERANCE * before >= recipe.min_gain
    ]
    return Ranking(best_first(found, before), criterion, before)


def _distinct(column: Column) -> tuple[list[Any], Ints]:
    """The values in order, and each row's position among them. A missing one is past the end."""
    codes, places = np.unique(column.values, return_inverse=True)
    cells = [column.levels[at] for at in codes] if column.levels else codes.tolist()
    return [cell for cell in cells if cell is not None and cell == cell], places


def _totals(table: TypedTable, places: Ints, size: int) -> Floats:
    """For each value, each class's weight; or the weighted sums of 1, the offset and its square."""
    weights = table.row_weights()
    if width := len(table.target.classes):
        return np.bincount(places * width + table.y, weights, size * width).reshape(size, width)
    offsets = table.y - _centre(table)
    return np.column_stack([np.bincount(places, weights * offsets**n, size) for n in range(3)])


def _centre(table: TypedTable) -> float:
    """Offsets from a middling target keep their precision when they are squared."""
    return float(table.y[np.abs(table.y - np.average(table.y, weights=table.weights)).argmin()])


def _stats(table: TypedTable, totals: Floats) -> NodeStats:
    if table.target.classes:
        return ClassStats(totals.sum(axis=1), ClassMatrix.from_dense(totals))
    weights, (offsets, squares) = totals[:, 0], totals.T[1:] / totals[:, 0]
    return MomentStats(weights, _centre(table) + offsets, np.maximum(squares - offsets**2, 0.0))

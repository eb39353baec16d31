"""The search for a node's best split when only its histograms are known, and not its rows."""

from typing import NamedTuple

from frozentree._engine.jit.signatures import Ints, greatest
from frozentree._engine.kernels.categories import BestTwoGroups, Groupings, Scorers, multiway_gain
from frozentree._engine.kernels.column_scores import Scores, is_adjusted, pick_column, score_column
from frozentree._engine.kernels.structs import (
    MULTIWAY,
    NO_GAIN,
    ONE_VS_REST,
    THRESHOLD,
    Cut,
    Histogram,
    SearchOptions,
    Summary,
    clear,
)
from frozentree._engine.kernels.thresholds import first_best_cut, goes_right


class NodeHistograms(NamedTuple):
    """A histogram for each column. The bins of column `i` start at `edges[i]`."""

    joined: Histogram
    edges: Ints
    kinds: Ints
    missing_codes: Ints


def search_histograms(
    scorers: Scorers,
    best_two_groups: BestTwoGroups,
    search: SearchOptions,
    node: Summary,
    columns: NodeHistograms,
    groupings: Groupings,
    scores: Scores,
    depth: int,
) -> int:
    """Return the column to split on, or -1. The histograms are left with the branch of each bin."""
    for column in range(len(columns.kinds)):
        histogram, kind = _histogram_of(columns, column, node.width), columns.kinds[column]
        bins = len(histogram.codes)
        if bins < 2:
            cut = Cut(NO_GAIN, 0, bins, 0, 0)
        elif kind == THRESHOLD:
            has_missing = histogram.codes[bins - 1] == columns.missing_codes[column]
            cut = _best_cut(scorers, search.min_leaf, node, histogram, groupings, has_missing)
        elif kind == MULTIWAY:
            cut = Cut(
                multiway_gain(scorers, search, node, histogram, groupings, bins), 0, bins, 0, 0
            )
        else:
            gain = best_two_groups(
                scorers, search, node, histogram, groupings, bins, kind == ONE_VS_REST, True
            )
            cut = Cut(gain, 0, bins, 0, 0)
        scores.gains[column] = scores.scores[column] = cut.gain
        if is_adjusted(search) and cut.gain >= 0:
            branches = groupings.weights[: bins if kind == MULTIWAY else 2]
            clear(branches)
            for at in range(bins):
                branches[histogram.branches[at]] += histogram.weights[at]
            score_column(search, node, kind, cut, branches, scores, column)
    return pick_column(search, node, depth, scores)


def _histogram_of(columns: NodeHistograms, column: int, width: int) -> Histogram:
    start, end, joined = columns.edges[column], columns.edges[column + 1], columns.joined
    return Histogram(
        joined.stats[start * width : end * width],
        joined.weights[start:end],
        joined.codes[start:end],
        joined.branches[start:end],
    )


def _best_cut(
    scorers: Scorers,
    min_leaf: float,
    node: Summary,
    histogram: Histogram,
    groupings: Groupings,
    has_missing: bool,
) -> Cut:
    """Try each cut of an ordered column, with the bin of missing values last and then first."""
    bins, missing, best = len(histogram.codes), int(has_missing), NO_GAIN
    for turn in range(1 + missing):
        for at in range(bins):
            groupings.order[at] = (at + bins - turn) % bins
        gains = groupings.gains[turn * bins : (turn + 1) * bins]
        scorers.in_order(min_leaf, node, histogram, groupings, False, gains)
        best = max(best, greatest(gains))
    right = groupings.gains[: bins - missing]
    left = groupings.gains[bins + 1 : 2 * bins] if has_missing else right
    cut = first_best_cut(node, best, right, left, has_missing)
    for at in range(bins):
        histogram.branches[at] = int(goes_right(cut, at))
    return cut

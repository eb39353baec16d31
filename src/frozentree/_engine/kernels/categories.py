"""The searches of a category column, from a histogram with a bin for each category at the node.

Each returns the best gain, and leaves the branch of each bin in `histogram.branches`.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from frozentree._engine.jit.signatures import Floats, Ints, greatest, inner
from frozentree._engine.kernels.structs import (
    NO_GAIN,
    Criterion,
    Histogram,
    Rows,
    SearchOptions,
    Summary,
    Tallies,
    at_least,
    clear,
    first_at_least,
    gain_of,
    run_end,
    weight_of,
)
from frozentree._model.stats import TOLERANCE, outweighs

MOST_EXHAUSTIVE = 10
"""Up to this many categories, every subset can be tried."""
COMMON = 1 / 32
"""Past that, categories are sorted by their share of each class that is at least this common."""


class Groupings(NamedTuple):
    """One thread's memory for trying groups of bins."""

    tallies: Tallies
    stats: Floats
    """A histogram row for each group."""
    weights: Floats
    gains: Floats
    keys: Floats
    order: Ints
    branches: Ints


@inner
def fill_histogram(
    criterion: Criterion,
    rows: Rows,
    node: Summary,
    tallies: Tallies,
    cells: Ints,
    histogram: Histogram,
) -> int:
    """Fill the histogram from a node's sorted cells, and return the number of bins."""
    bins = at = 0
    while at < len(cells):
        rank, weight = cells[at] >> rows.rank_shift, 0.0
        stats = row_of(histogram.stats, node.width, bins)
        clear(stats)
        while at < len(cells) and cells[at] >> rows.rank_shift == rank:
            run = cells[at : run_end(cells, at, rows.class_shift)]
            criterion.statistics.accumulate(rows, node, tallies, run, stats)
            weight, at = weight + weight_of(rows, rows.weights, run), at + len(run)
        histogram.codes[bins], histogram.weights[bins] = rank, weight
        bins += 1
    return bins


def row_of(stats: Floats, width: int, at: int) -> Floats:
    return stats[at * width : at * width + width]


def _add(out: Floats, one: Floats, two: Floats) -> None:
    for at in range(len(out)):
        out[at] = one[at] + two[at]


@inner
def score_bins(
    criterion: Criterion, node: Summary, histogram: Histogram, groupings: Groupings, bins: int
) -> float:
    """The gain of a branch for each bin."""
    remaining = 0.0
    for at in range(bins):
        remaining += criterion.loss(row_of(histogram.stats, node.width, at), groupings.tallies)
    return gain_of(node.loss, remaining)


@inner
def score_in_order(
    criterion: Criterion,
    min_leaf: float,
    node: Summary,
    histogram: Histogram,
    groupings: Groupings,
    alone: bool,
    gains: Floats,
) -> None:
    """Score the cut after each bin in `groupings.order`, or each bin `alone` against the rest."""
    bins, width, order, weight_after = len(gains), node.width, groupings.order, groupings.weights
    clear(groupings.stats[(bins - 1) * width : (bins + 1) * width])
    weight_after[bins - 1] = weight_before = 0.0
    for at in range(bins - 1, 0, -1):
        one_bin = row_of(histogram.stats, width, order[at])
        _add(row_of(groupings.stats, width, at - 1), row_of(groupings.stats, width, at), one_bin)
        weight_after[at - 1] = weight_after[at] + histogram.weights[order[at]]
    before = row_of(groupings.stats, width, bins)
    for at in range(bins):
        one_bin = row_of(histogram.stats, width, order[at])
        right = row_of(groupings.stats, width, at)
        weight = histogram.weights[order[at]]
        lighter = min(weight_before + weight, weight_after[at])
        if alone:
            _add(right, right, before)
            lighter = min(weight, weight_after[at] + weight_before)
        _add(before, before, one_bin)
        weight_before, gains[at] = weight_before + weight, NO_GAIN
        if lighter > 0 and at_least(lighter, min_leaf):
            left_loss = criterion.loss(one_bin if alone else before, groupings.tallies)
            gains[at] = gain_of(node.loss, left_loss + criterion.loss(right, groupings.tallies))


@inner
def score_subsets(
    criterion: Criterion,
    min_leaf: float,
    node: Summary,
    histogram: Histogram,
    groupings: Groupings,
    bins: int,
) -> None:
    """Score each subset that holds bin 0. Bit `b` of its number says if it holds bin `b + 1`."""
    everything, width = (1 << bins) - 1, node.width
    losses, weights, gains = groupings.keys, groupings.weights, groupings.gains[: everything // 2]
    clear(groupings.stats[:width])
    weights[0] = 0.0
    for at in range(bins):
        one_bin = row_of(histogram.stats, width, at)
        for smaller in range(1 << at):
            subset = smaller | 1 << at
            stats = row_of(groupings.stats, width, subset)
            _add(stats, row_of(groupings.stats, width, smaller), one_bin)
            weights[subset] = weights[smaller] + histogram.weights[at]
            losses[subset] = criterion.loss(stats, groupings.tallies)
    for at in range(len(gains)):
        one, two = 2 * at + 1, everything - 2 * at - 1
        allowed = at_least(min(weights[one], weights[two]), min_leaf)
        gains[at] = gain_of(node.loss, losses[one] + losses[two]) if allowed else NO_GAIN


class Scorers(NamedTuple):
    """The kernels above, compiled for one criterion. Those that a job cannot reach are `None`."""

    bins: Callable[[Summary, Histogram, Groupings, int], float]
    in_order: Callable[[float, Summary, Histogram, Groupings, bool, Floats], None]
    subsets: Callable[[float, Summary, Histogram, Groupings, int], None]


BestTwoGroups = Callable[
    [Scorers, SearchOptions, Summary, Histogram, Groupings, int, bool, bool], float
]


def multiway_gain(
    scorers: Scorers,
    search: SearchOptions,
    node: Summary,
    histogram: Histogram,
    groupings: Groupings,
    bins: int,
) -> float:
    heavy = 0
    for at in range(bins):
        heavy, histogram.branches[at] = heavy + at_least(histogram.weights[at], search.min_leaf), at
    is_allowed = heavy >= (2 if search.quinlan else bins)
    return scorers.bins(node, histogram, groupings, bins) if is_allowed else NO_GAIN


@inner
def best_two_groups(
    scorers: Scorers,
    search: SearchOptions,
    node: Summary,
    histogram: Histogram,
    groupings: Groupings,
    bins: int,
    one_vs_rest: bool,
    locate: bool,
) -> float:
    """The best gain of two groups. Only if asked to `locate` them does it find their bins."""
    # With two statistics, the best group is a run of the sorted bins, unless a limit forbids it.
    sortable = node.width == 2 and not search.exhaustive
    for weight in histogram.weights[:bins]:
        sortable &= at_least(weight, search.min_leaf)
    best, gains = NO_GAIN, groupings.gains[:bins]
    if not one_vs_rest and 3 < bins <= MOST_EXHAUSTIVE and not sortable:
        scorers.subsets(search.min_leaf, node, histogram, groupings, bins)
        gains = groupings.gains[: (1 << bins - 1) - 1]
        best = greatest(gains)
        subset = 2 * first_at_least(gains, best - TOLERANCE * node.impurity) + 1 if best >= 0 else 0
        for at in range(bins):
            histogram.branches[at] = 1 - (subset >> at & 1)
    else:
        # With three bins or fewer, one of the two groups is a single bin.
        sorts = 0 if one_vs_rest or bins <= 3 else 1 if node.width == 2 else node.width
        # Each bin is first tried alone, but if sorting is exact, that can only settle a tie.
        for place in range(0 if sorts and sortable and not locate else -1, sorts):
            for at in range(bins):
                groupings.order[at] = at
            if place < 0 or _sort_by_share(node, histogram, groupings, bins, place, sortable):
                scorers.in_order(search.min_leaf, node, histogram, groupings, place < 0, gains)
                if locate:
                    _keep_best(node, histogram, groupings, gains, place < 0, one_vs_rest, best)
                best = max(best, greatest(gains))
    if locate and best >= 0 and (bins == 2 or not one_vs_rest):
        put_lighter_left(histogram.weights, histogram.branches[:bins])
    return best


def _sort_by_share(
    node: Summary, histogram: Histogram, groupings: Groupings, bins: int, place: int, exact: bool
) -> bool:
    """Sort the bins by mean, or by their share of one class. Return false if that class is rare."""
    keys, order, total = groupings.keys, groupings.order, 0.0
    for at in range(bins):
        stats, others = row_of(histogram.stats, node.width, at), 0.0
        for other in range(node.width):
            others += stats[other] * (other != place)
        if exact:
            keys[at] = others / stats[place] if stats[place] > 0 else math.inf
        else:  # A cut between equal keys may be the best, so rounding noise must not order them.
            keys[at] = math.floor(others / (stats[place] + abs(others)) * 2**30 + 0.5)
        total += stats[place]
    if place and not at_least(total, COMMON * node.costed):
        return False
    gap = 1
    while gap < bins // 3:  # Shell's sort, which needs no memory.
        gap = 3 * gap + 1
    while gap:
        for at in range(gap, bins):
            moved, to = order[at], at
            while to >= gap:
                other = order[to - gap]
                if keys[other] < keys[moved] or (keys[other] == keys[moved] and other < moved):
                    break
                order[to], to = other, to - gap
            order[to] = moved
        gap //= 3
    return True


def _keep_best(
    node: Summary,
    histogram: Histogram,
    groupings: Groupings,
    gains: Floats,
    alone: bool,
    one_vs_rest: bool,
    best: float,
) -> None:
    """Put the best of these groupings in `histogram.branches`, unless the one there beats it.

    Among ties, the winner is the subset that comes first when subsets are counted in binary.
    """
    bins, top, slack = len(gains), greatest(gains), TOLERANCE * node.impurity
    held, trial = histogram.branches, groupings.branches
    replace, enough = best < 0 or top > best + slack, max(max(top, best) - slack, 0.0)
    for step in range(bins):
        # Counting in binary meets the first bin alone, and then the others from the last.
        at = bins - step if step and alone and not one_vs_rest else step
        if gains[at] < enough:
            continue
        for place in range(bins):
            trial[groupings.order[place]] = place != at if alone else place > at
        last = bins - 1
        while last and trial[last] ^ trial[0] == held[last] ^ held[0]:
            last -= 1
        if replace or trial[last] != trial[0]:
            for place in range(bins):
                held[place] = trial[place]
        replace = False
        if alone or top <= slack:
            break


def put_lighter_left(weights: Floats, branches: Ints) -> None:
    """Unseen categories go right, so they join the heavier side. On a tie, bin 0 goes left."""
    first = branches[0]
    with_first = without = 0.0
    for at in range(len(branches)):
        with_first += weights[at] * (branches[at] == first)
        without += weights[at] * (branches[at] != first)
    first_goes_right = outweighs(with_first, without)
    for at in range(len(branches)):
        branches[at] = (branches[at] == first) == first_goes_right

"""The pinball loss of a quantile. Absolute error is twice that of the median.

A histogram cannot hold what this needs, so the kernels of `kernels.categories` have stand-ins here.
"""

import numpy as np

from frozentree._engine.criteria import order_statistics
from frozentree._engine.criteria.order_statistics import (
    LEVEL,
    SortedNode,
    empty_group,
    gain,
    least_loss,
    loss_at,
    move,
    pinball,
    quantile,
    sorted_node,
)
from frozentree._engine.jit.signatures import Floats, Ints, inner
from frozentree._engine.kernels.categories import Groupings
from frozentree._engine.kernels.structs import (
    NO_GAIN,
    Criterion,
    Histogram,
    Rows,
    Summary,
    Tallies,
    at_least,
    run_end,
    weight_of,
)
from frozentree._model.columns import Target
from frozentree._model.losses import quantile_level

NAME = "loss"
EXHAUSTIVE = True
HALVES = True
statistics = order_statistics


def lookup_table(target: Target, costed: Floats, size: int) -> Floats:
    return np.array([quantile_level(target.loss), 2.0 if target.loss == "absolute_error" else 1.0])


def leaf(targets: Floats, weights: Floats, mean: float, lookup: Floats) -> tuple[float, float]:
    value, total = quantile(targets, weights, lookup[LEVEL]), 0.0
    for at in range(len(targets)):
        total += weights[at] * pinball(targets[at] - value, lookup)
    return value, total


def losses(targets: Floats, predictions: Floats, lookup: Floats) -> Floats:
    each: Floats = pinball(targets - predictions, lookup)  # type: ignore[arg-type, assignment]
    return each


@inner
def weighted_sweep(
    criterion: Criterion, rows: Rows, node: Summary, tallies: Tallies, cells: Ints, gains: Floats
) -> None:
    ordered = sorted_node(tallies)
    empty_group(ordered)
    for at in range(len(cells) - 1):
        move(ordered, ordered.positions[cells[at] & rows.row_mask], 1.0)
        is_cut = (cells[at] ^ cells[at + 1]) >> rows.rank_shift
        gains[at] = gain(ordered, tallies.lookup, node.loss) if is_cut else NO_GAIN


@inner
def sweep(
    criterion: Criterion, rows: Rows, node: Summary, tallies: Tallies, cells: Ints, gains: Floats
) -> None:
    """Without weights, take rows out of a sorted linked list: its quantile moves a step at most.

    The list's items are the positions plus one, between two sentinels. `pivot` is the item at the
    quantile, with `below` items before it. The first pass leaves the right side of each cut in the
    list, and the second leaves the left.
    """
    ordered, lookup, size = sorted_node(tallies), tallies.lookup, len(cells)
    offsets, level = ordered.offsets, lookup[LEVEL]
    before, after = ordered.links[: size + 2], ordered.links[size + 2 :]
    for backwards in range(2):
        for at in range(size + 2):
            before[at], after[at] = at - 1, at + 1
        below = int(level * size)
        pivot = below + 1
        total, total_below = ordered.totals[2 * size + 1], ordered.totals[2 * below + 1]
        for remaining in range(size - 1, 0, -1):
            at = remaining if backwards else size - 1 - remaining
            gone = ordered.positions[cells[at] & rows.row_mask] + 1
            before[after[gone]], after[before[gone]] = before[gone], after[gone]
            is_below, total = gone < pivot, total - offsets[gone - 1]
            below, total_below = below - is_below, total_below - is_below * offsets[gone - 1]
            pivot = after[pivot] if gone == pivot else pivot
            if below > level * remaining or pivot > size:
                pivot, below = before[pivot], below - 1
                total_below -= offsets[pivot - 1]
            elif below + 1 < level * remaining:
                total_below += offsets[pivot - 1]
                pivot, below = after[pivot], below + 1
            value = offsets[pivot - 1]
            loss = loss_at(lookup, value, float(remaining), total, float(below), total_below)
            if backwards:
                is_cut = (cells[at - 1] ^ cells[at]) >> rows.rank_shift
                gains[at - 1] = abs(node.loss - gains[at - 1] - loss) if is_cut else NO_GAIN
            else:
                gains[at] = loss


@inner
def fill_histogram(
    criterion: Criterion,
    rows: Rows,
    node: Summary,
    tallies: Tallies,
    cells: Ints,
    histogram: Histogram,
) -> int:
    """Fill `links` with the positions bin by bin, and then where each bin starts among those.

    A bin's statistics are 1 and its quantile, so that sorting bins by mean sorts them by quantile.
    """
    ordered, size, bins, at = sorted_node(tallies), len(cells), 0, 0
    while at < size:
        end, costed = run_end(cells, at, rows.rank_shift), 0.0
        histogram.codes[bins], ordered.links[size + bins] = cells[at] >> rows.rank_shift, at
        histogram.weights[bins] = weight_of(rows, rows.weights, cells[at:end])
        wanted = tallies.lookup[LEVEL] * weight_of(rows, rows.costed, cells[at:end])
        for place in range(at, end):
            ordered.links[place] = position = ordered.positions[cells[place] & rows.row_mask]
            if place == at or not at_least(costed, wanted):
                histogram.stats[2 * bins] = 1.0
                histogram.stats[2 * bins + 1] = ordered.offsets[position]
            costed += ordered.weights[position]
        at, bins = end, bins + 1
    ordered.links[size + bins] = size
    return bins


def _move_bin(ordered: SortedNode, at: int, sign: float) -> None:
    starts = ordered.links[len(ordered.offsets) :]
    for position in ordered.links[starts[at] : starts[at + 1]]:
        move(ordered, position, sign)


@inner
def score_bins(
    criterion: Criterion, node: Summary, histogram: Histogram, groupings: Groupings, bins: int
) -> float:
    ordered, gained = sorted_node(groupings.tallies), node.loss
    empty_group(ordered)
    for at in range(bins):
        _move_bin(ordered, at, 1.0)
        gained -= least_loss(ordered, groupings.tallies.lookup, False)
        _move_bin(ordered, at, -1.0)
    return max(gained, 0.0)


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
    ordered, weight = sorted_node(groupings.tallies), 0.0
    empty_group(ordered)
    for place in range(len(gains)):
        at = groupings.order[place]
        _move_bin(ordered, at, 1.0)
        weight, gains[place] = histogram.weights[at] + (0.0 if alone else weight), NO_GAIN
        if (alone or place + 1 < len(gains)) and _sides_are_heavy(node, weight, min_leaf):
            gains[place] = gain(ordered, groupings.tallies.lookup, node.loss)
        if alone:
            _move_bin(ordered, at, -1.0)


def _sides_are_heavy(node: Summary, weight: float, min_leaf: float) -> bool:
    return at_least(weight, min_leaf) and at_least(node.weight, weight + min_leaf)


@inner
def score_subsets(
    criterion: Criterion,
    min_leaf: float,
    node: Summary,
    histogram: Histogram,
    groupings: Groupings,
    bins: int,
) -> None:
    """In Gray code order, in which each subset differs from the last by one bin.

    The subset of all the bins is scored too, but its gain is never read.
    """
    ordered, subset, weight = sorted_node(groupings.tallies), 0, histogram.weights[0]
    lookup = groupings.tallies.lookup
    empty_group(ordered)
    _move_bin(ordered, 0, 1.0)
    for step in range(1, (1 << bins - 1) + 1):
        is_allowed = _sides_are_heavy(node, weight, min_leaf)
        groupings.gains[subset] = gain(ordered, lookup, node.loss) if is_allowed else NO_GAIN
        at = 0  # The bit to flip is the lowest that is set in the step.
        while not step >> at & 1:
            at += 1
        if at + 1 < bins:
            subset ^= 1 << at
            sign = 1.0 if subset >> at & 1 else -1.0
            _move_bin(ordered, at + 1, sign)
            weight += sign * histogram.weights[at + 1]

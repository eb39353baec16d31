"""Monotonic constraints: which cuts the search may take, and the fit of the leaves afterwards.

A cut of a monotonic column must put its two means in the right order, and within the node's bounds.
Its children's bounds then meet halfway between those means. Other splits pass the bounds on.
"""

import math

from frozentree._engine.jit.signatures import Floats, Ints, inner
from frozentree._engine.kernels.structs import (
    MISSING_ALONE,
    NO_GAIN,
    Bounds,
    Cut,
    Rows,
    Summary,
    class_of,
)
from frozentree._engine.kernels.thresholds import goes_right
from frozentree._model.stats import TOLERANCE

FLAT = 2
"""The direction of a split whose branches are in no order, so that all must predict the same."""
_ROUNDING = 1e-12
"""Two means are level if they differ by at most this, on the scale of the node's targets."""


def _sums(rows: Rows, node: Summary, cells: Ints) -> tuple[float, float]:
    """The weight, and the weighted sum of the scaled targets or of being the last class."""
    weight = total = 0.0
    for cell in cells:
        row = cell & rows.row_mask
        row_weight = rows.weights[row] if len(rows.weights) else 1.0
        if len(rows.targets):
            total += row_weight * ((rows.targets[row] - node.centre) * node.scale)
        else:
            total += row_weight * class_of(rows, cell)
        weight += row_weight
    return weight, total


@inner
def constrain_cuts(
    rows: Rows, node: Summary, cells: Ints, bounds: Bounds, free: int, gains: Floats
) -> None:
    """Forbid each cut that breaks the constraint, unless an earlier cut already beats it.

    Cut `free` only splits off the missing values, so it is always allowed.
    """
    low = (bounds.low - node.centre) * node.scale - _ROUNDING
    high = (bounds.high - node.centre) * node.scale + _ROUNDING
    all_weight, all_total = _sums(rows, node, cells)
    weight = total = enough = 0.0
    done = 0
    for at in range(len(cells) - 1):
        if gains[at] >= enough and at != free:
            more = _sums(rows, node, cells[done : at + 1])
            weight, total, done = weight + more[0], total + more[1], at + 1
            left, right = total / weight, (all_total - total) / max(all_weight - weight, 1e-300)
            is_within = low <= min(left, right) and max(left, right) <= high
            if is_within and bounds.sign * (right - left) > _ROUNDING:
                enough = max(enough, gains[at] - TOLERANCE * node.impurity)
            else:
                gains[at] = NO_GAIN


@inner
def bound_children(
    rows: Rows, node: Summary, cells: Ints, bounds: Bounds, cut: Cut, starts: Ints, out: Floats
) -> None:
    """Write each child's two bounds at twice its start, which `starts` gives within the node."""
    for start in starts:
        out[2 * start], out[2 * start + 1] = bounds.low, bounds.high
    if bounds.sign and cut.missing != MISSING_ALONE:
        missing_weight, missing_total = _sums(rows, node, cells[cut.present :])
        means = 0.0
        for side in range(2):
            start, end = (cut.below, cut.present) if side else (0, cut.below)
            weight, total = _sums(rows, node, cells[start:end])
            share = 1.0 * (goes_right(cut, cut.present) == side)
            means += (total + share * missing_total) / (weight + share * missing_weight)
        # If the column is rising, this is the left child's high bound and the right child's low.
        rising = int(bounds.sign > 0)
        out[rising] = out[2 * starts[1] + 1 - rising] = node.centre + means / 2 / node.scale


def fit_isotonic(signs: Ints, middles: Ints, ends: Ints, weights: Floats, values: Floats) -> None:
    """Change the values least, by weighted squares, so that each signed split is in order.

    The nodes are in preorder. Node `i` has its second child at `middles[i]`, and the nodes below it
    end at `ends[i]`. Once a split's sides are each in order, clipping both at one level is optimal.
    """
    for node in range(len(signs) - 1, -1, -1):
        if signs[node] == FLAT:
            below, amounts = values[node : ends[node]], weights[node : ends[node]]
            level = _meeting_level(below, amounts, below, amounts, values[node])
            for at in range(len(below)):
                below[at] = level
        elif signs[node]:
            low, high = (node + 1, middles[node]), (middles[node], ends[node])
            if signs[node] < 0:
                low, high = high, low
            lower, upper = values[low[0] : low[1]], values[high[0] : high[1]]
            amounts = weights[low[0] : low[1]]
            level = _meeting_level(lower, amounts, upper, weights[high[0] : high[1]], values[node])
            for at in range(len(lower)):
                lower[at] = min(lower[at], level)
            for at in range(len(upper)):
                upper[at] = max(upper[at], level)


def _meeting_level(
    lower: Floats, lower_weights: Floats, upper: Floats, upper_weights: Floats, level: float
) -> float:
    """A level that is the mean of the lower values above it and the upper values below it.

    This is Newton's method from the level given. Its bracket keeps rounding from making it cycle.
    """
    least, most = -math.inf, math.inf
    for _ in range(2200):  # Enough to bisect the whole range of floats.
        weight = total = 0.0
        for at in range(len(lower)):
            pulled = lower_weights[at] * (lower[at] >= level)
            weight, total = weight + pulled, total + pulled * (lower[at] - level)
        for at in range(len(upper)):
            pulled = upper_weights[at] * (upper[at] <= level)
            weight, total = weight + pulled, total + pulled * (upper[at] - level)
        mean = level + total / weight if total else level
        if mean == level:
            break
        least, most = (level, most) if mean > level else (least, level)
        level = mean if least < mean < most else least / 2 + most / 2
        if not least < level < most:
            break
    return level

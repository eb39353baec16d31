"""The search of a sorted column for its best threshold."""

from collections.abc import Callable
from typing import NamedTuple

from frozentree._engine.jit.signatures import Floats, Ints, greatest
from frozentree._engine.kernels.structs import (
    LAST_CELL,
    MISSING_ALONE,
    MISSING_LEFT,
    MISSING_RIGHT,
    MISSING_UNSEEN,
    NO_GAIN,
    Bounds,
    Cut,
    Rows,
    Summary,
    Sweep,
    Tallies,
    at_least,
)
from frozentree._model.stats import TOLERANCE

ConstrainCuts = Callable[[Rows, Summary, Ints, Bounds, int, Floats], None]


class Buffers(NamedTuple):
    """One thread's memory, with room for every row of a node: twice over, for the gains."""

    gains: Floats
    cells: Ints


def best_threshold(
    sweep: Sweep,
    constrain: ConstrainCuts,
    rows: Rows,
    node: Summary,
    tallies: Tallies,
    buffers: Buffers,
    cells: Ints,
    min_leaf: float,
    bounds: Bounds,
    locate: bool,
    halves: bool,
) -> Cut:
    """The column's best gain and, if asked to locate it, the first cut that ties with it."""
    size = present = len(cells)
    while not (cells[present - 1] ^ LAST_CELL) >> rows.rank_shift:
        present -= 1
    missing, best = size - present, NO_GAIN
    for turn in range(2 if missing else 1):
        if turn:  # The same sweep tries missing values on the left, once they are moved there.
            for at in range(size):
                buffers.cells[at] = cells[at + present if at < missing else at - missing]
            cells = buffers.cells[:size]
        gains = buffers.gains[turn * size : (turn + 1) * size]
        sweep(rows, node, tallies, cells, gains)
        gains[size - 1] = NO_GAIN
        if min_leaf > 0:
            _forbid_light_sides(rows, cells, min_leaf, gains)
        if bounds.sign:
            constrain(rows, node, cells, bounds, (missing if turn else present) - 1, gains)
        best = max(best, greatest(gains))
    if best < 0 or not locate:
        return Cut(best, 0, present, MISSING_UNSEEN, 0)
    right = buffers.gains[:present]
    left = buffers.gains[size + missing : 2 * size] if missing else right
    if halves and best <= TOLERANCE * node.impurity:
        _forbid_lower_half(right[: present - 1], left)
    return first_best_cut(node, best, right, left, missing > 0)


def _forbid_lower_half(right: Floats, left: Floats) -> None:
    """Forbid the allowed cuts that come before the middle one."""
    allowed = at = 0
    for cut in range(len(right)):
        allowed += max(right[cut], left[cut]) >= 0
    while allowed > 2:
        allowed -= 2 * (max(right[at], left[at]) >= 0)
        right[at] = left[at] = NO_GAIN
        at += 1


def _forbid_light_sides(rows: Rows, cells: Ints, min_leaf: float, gains: Floats) -> None:
    last = len(cells) - 1
    for backwards in range(2):
        weight = 0.0
        for step in range(last):
            at = last - step if backwards else step
            weight += rows.weights[cells[at] & rows.row_mask] if len(rows.weights) else 1.0
            if at_least(weight, min_leaf):
                break
            gains[at - backwards] = NO_GAIN


def first_best_cut(
    node: Summary, best: float, right: Floats, left: Floats, has_missing: bool
) -> Cut:
    """`right` and `left` have the gain of the cut after each value, with missing ones there."""
    present, enough, choices = len(right), max(best - TOLERANCE * node.impurity, 0.0), 0
    for at in range(present):
        choices += (right[at] >= 0) | (left[at] >= 0)
    for at in range(present - 1):
        if right[at] >= enough or left[at] >= enough:
            side = MISSING_RIGHT if right[at] >= enough else MISSING_LEFT
            return Cut(best, at + 1, present, side if has_missing else MISSING_UNSEEN, choices)
    return Cut(best, 0, present, MISSING_ALONE, choices)


def rows_beside(rows: Rows, cells: Ints, cut: Cut) -> tuple[int, int]:
    """The rows whose values the threshold lies between."""
    return cells[max(cut.below - 1, 0)] & rows.row_mask, cells[cut.below] & rows.row_mask


def goes_right(cut: Cut, at: int) -> bool:
    """Whether the value at this position in the column that was cut goes right."""
    if at < cut.present:
        return at >= cut.below
    return cut.missing == MISSING_RIGHT

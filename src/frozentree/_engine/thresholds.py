"""Kernels that search a sorted column for its best threshold.

Cut `i` puts the first `i + 1` words on the left.
"""

from typing import NamedTuple

import numpy as np

from frozentree._engine.arrays import (
    GINI,
    LARGEST_WORD,
    MISSING_ALONE,
    MISSING_LEFT,
    MISSING_RIGHT,
    MISSING_UNSEEN,
    NO_GAIN,
    SQUARED_ERROR,
    Floats,
    Ints,
    Recipe,
    Rows,
    Scratch,
    Summary,
    label_of,
    offset_of,
    rank_of,
    row_of,
    run_end,
    weight_of,
)
from frozentree._engine.scoring import EMPTY, at_least, first_tied, greatest, joined, loss


class Cut(NamedTuple):
    """The first `below` of a node's `present` words are at most the threshold.

    For a category column, `present` is the number of bins, and the rest is in the scratch.
    """

    gain: float
    below: int
    present: int
    missing: int
    choices: int
    """How many thresholds were allowed."""


def best_threshold(
    rows: Rows, recipe: Recipe, scratch: Scratch, node: Summary, words: Ints, locate: bool
) -> Cut:
    """The column's best gain and, if asked to locate it, the first cut that ties with it."""
    size = present = len(words)
    while rank_of(rows, words[present - 1]) == rank_of(rows, LARGEST_WORD):
        present -= 1
    absent = size - present
    best, line = NO_GAIN, words
    for turn in range(2 if absent else 1):
        if turn:  # The same scan tries missing values on the left, once they are moved there.
            line = scratch.spare[:size]
            for at in range(size):
                line[at] = words[at - absent]
        gains = scratch.gains[turn * size : (turn + 1) * size]
        _score_cuts(rows, recipe, scratch, node, line, gains)
        best = max(best, greatest(gains))
    if best < 0 or not locate:
        return Cut(best, 0, present, MISSING_UNSEEN, 0)
    right, left = scratch.gains[:size], scratch.gains[size + absent : 2 * size]
    choices = 0
    for at in range(present):
        choices += max(right[at], left[at] if absent else NO_GAIN) >= 0
    if not absent:
        return Cut(best, first_tied(right, best, node.slack) + 1, size, MISSING_UNSEEN, choices)
    enough = max(best - node.slack, 0.0)
    for at in range(present - 1):
        if right[at] >= enough or left[at] >= enough:
            side = MISSING_RIGHT if right[at] >= enough else MISSING_LEFT
            return Cut(best, at + 1, present, side, choices)
    return Cut(best, 0, present, MISSING_ALONE, choices)


def _score_cuts(
    rows: Rows, recipe: Recipe, scratch: Scratch, node: Summary, words: Ints, gains: Floats
) -> None:
    """Three sweeps give the same gains. Each is the fastest for some kind of node."""
    criterion, middle = recipe.criterion, len(words) // 2
    long_runs = len(words) > 64 and not rank_of(rows, words[middle] ^ words[middle + 16])
    if rows.weighted:
        _sweep_both_ways(rows, criterion, scratch, node, words, gains)
    elif criterion == SQUARED_ERROR or (criterion == GINI and node.slots == 2 and not long_runs):
        _sweep_means(rows, criterion, node, words, gains)
    else:
        _sweep_counts(rows, criterion, scratch, node, words, gains)
    least = recipe.min_leaf
    if recipe.quinlan:
        least = max(least, min(0.1 * node.weight / len(scratch.tally), 25.0))
    last = len(words) - 1
    gains[last] = NO_GAIN
    for side in range(2 if least > 0 else 0):
        weight = 0.0
        for step in range(last):
            weight += weight_of(rows, words[last - step if side else step])
            if at_least(weight, least):
                break
            gains[last - 1 - step if side else step] = NO_GAIN


def _sweep_means(rows: Rows, criterion: int, node: Summary, words: Ints, gains: Floats) -> None:
    """The common case, in a form that vectorises: no weights, and one number to a row.

    Gini on two classes is twice the squared error of a target that is 0 or 1.
    """
    size = len(words)
    if criterion == SQUARED_ERROR:
        factor, total = float(size), 0.0
        for at in range(size):
            total += offset_of(rows, node, words[at])
            gains[at] = total
    else:
        factor, others = 2.0 * size, 0
        for at in range(size):
            others += label_of(rows, words[at]) != node.major
            gains[at] = others
    mean = gains[size - 1] / size
    for at in range(size - 1):
        left = float(at + 1)
        excess = gains[at] - left * mean
        gain = factor * excess * excess / (left * (size - left))
        gains[at] = gain if rank_of(rows, words[at] ^ words[at + 1]) else NO_GAIN


def _sweep_counts(
    rows: Rows, criterion: int, scratch: Scratch, node: Summary, words: Ints, gains: Floats
) -> None:
    """No weights, so counts are exact: move each run of rows from the right side to the left."""
    size, table = len(words), rows.n_log_n
    whole = left = at = 0  # For Gini, sums of squared counts.
    scratch.passed[: node.slots] = 0
    for total in scratch.totals[: node.slots]:
        whole += total * total
    right, gain = whole, 0.0
    gains[:] = NO_GAIN
    while True:
        end = run_end(rows, words, at)
        if end == size:
            return
        slot, run = np.uint64(scratch.slot_of[label_of(rows, words[at])]), end - at
        had = scratch.passed[slot]
        remains, scratch.passed[slot] = scratch.totals[slot] - had - run, had + run
        if criterion == GINI:
            left += run * (2 * had + run)
            right -= run * (2 * remains + run)
        else:
            in_class = _rise(table, had, run) - _rise(table, remains, run)
            gain += in_class - (_rise(table, at, run) - _rise(table, size - end, run))
        if rank_of(rows, words[at] ^ words[end]):
            if criterion == GINI:
                before, after = float(end), float(size - end)
                gain = (left * after + right * before) / (before * after) - whole / size
            gains[end - 1] = abs(gain)  # Only rounding can make it negative.
        at = end


def _rise(table: Floats, start: int, run: int) -> float:
    rise: float = table[np.uint64(start + run)] - table[np.uint64(start)]
    return rise


def _sweep_both_ways(
    rows: Rows, criterion: int, scratch: Scratch, node: Summary, words: Ints, gains: Floats
) -> None:
    """Any weights. Each side is summed from its own end, so that nothing cancels."""
    last, table, tally = len(words) - 1, rows.n_log_n, scratch.tally
    for backwards in range(2):
        tally[: node.slots] = 0.0
        group = EMPTY
        at, step = (last, -1) if backwards else (0, 1)
        for _ in range(last):
            word = words[np.uint64(at)]
            stake = rows.stakes[row_of(rows, word)]
            if criterion == SQUARED_ERROR:
                group = group[0] + stake, group[1] + stake * offset_of(rows, node, word), 0.0
            else:
                slot = scratch.slot_of[label_of(rows, word)]
                lesser, had = slot, group[1]
                if node.slots > 2:  # With two classes, the group itself is the tally.
                    lesser, had = min(slot, 1), tally[np.uint64(slot)]
                    tally[np.uint64(slot)] = had + stake
                group = joined(criterion, table, group, lesser, had, stake)
            at += step
            cut = np.uint64(at + backwards - 1)
            if rank_of(rows, word ^ words[np.uint64(at)]) == 0:
                gains[cut] = NO_GAIN
            elif backwards:
                gains[cut] = abs(node.loss - gains[cut] - loss(criterion, table, group))
            else:
                gains[cut] = loss(criterion, table, group)

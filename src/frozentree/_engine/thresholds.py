"""Kernels that search a sorted column for its best threshold.

Cut `i` puts the first `i + 1` words on the left.
"""

from typing import NamedTuple

from frozentree._engine.arrays import (
    ENTROPY,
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
    stake_of,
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
        _score_cuts(rows, recipe, scratch.tally, scratch.slot_of, node, line, gains)
        best = max(best, greatest(gains))
    if best < 0 or not locate:
        return Cut(best, 0, present, MISSING_UNSEEN, 0)
    right, left = scratch.gains[:size], scratch.gains[size + absent : 2 * size]
    choices = 0
    for at in range(present):
        choices += right[at] >= 0 or (absent > 0 and left[at] >= 0)
    if not absent:
        return Cut(best, first_tied(right, best, node.slack) + 1, size, MISSING_UNSEEN, choices)
    enough = max(best - node.slack, 0.0)
    for at in range(present - 1):
        if right[at] >= enough or left[at] >= enough:
            side = MISSING_RIGHT if right[at] >= enough else MISSING_LEFT
            return Cut(best, at + 1, present, side, choices)
    return Cut(best, 0, present, MISSING_ALONE, choices)


def _score_cuts(
    rows: Rows,
    recipe: Recipe,
    tally: Floats,
    slot_of: Ints,
    node: Summary,
    words: Ints,
    gains: Floats,
) -> None:
    if rows.weighted or node.slots > 2 or recipe.criterion == ENTROPY:
        _sweep_both_ways(rows, recipe.criterion, tally, slot_of, node, words, gains)
    else:
        _compare_means(rows, recipe.criterion, node, words, gains)
    least = recipe.min_leaf
    if recipe.quinlan:
        least = max(least, min(0.1 * node.weight / len(tally), 25.0))
    last = len(words) - 1
    gains[last] = NO_GAIN
    for side in range(2 if least > 0 else 0):
        weight = 0.0
        for step in range(last):
            weight += weight_of(rows, words[last - step if side else step])
            if at_least(weight, least):
                break
            gains[last - 1 - step if side else step] = NO_GAIN


def _compare_means(rows: Rows, criterion: int, node: Summary, words: Ints, gains: Floats) -> None:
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


def _sweep_both_ways(
    rows: Rows,
    criterion: int,
    tally: Floats,
    slot_of: Ints,
    node: Summary,
    words: Ints,
    gains: Floats,
) -> None:
    """Any criterion and weights. Each side is summed from its own end, so nothing cancels."""
    last, table = len(words) - 1, rows.n_log_n
    for backwards in range(2):
        tally[: node.slots] = 0.0
        group = EMPTY
        at, step = (last, -1) if backwards else (0, 1)
        for _ in range(last):
            word, stake = words[at], stake_of(rows, words[at])
            if criterion == SQUARED_ERROR:
                group = group[0] + stake, group[1] + stake * offset_of(rows, node, word), 0.0
            else:
                slot = slot_of[label_of(rows, word)]
                group = joined(criterion, table, group, slot == 0, tally[slot], stake)
                tally[slot] += stake
            at += step
            if rank_of(rows, word ^ words[at]) == 0:
                gains[at + backwards - 1] = NO_GAIN
            elif backwards:
                gains[at] = max(node.loss - gains[at] - loss(criterion, table, group), 0.0)
            else:
                gains[at - 1] = loss(criterion, table, group)

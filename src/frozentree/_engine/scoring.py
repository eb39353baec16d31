"""Kernels for impurity. A criterion is a case in `joined` and a case in `loss`.

A group of rows is summed up in three numbers, which grow in constant time with each row:

- for classes, the stake of the node's commonest class, that of the rest, and a sum over the rest.
  With the commonest kept apart, no formula subtracts two large numbers, and a nearly pure node is
  scored as precisely as any;
- for regression, the stake, and the sum of stake times offset from the node's mean.
"""

import math
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

from frozentree._engine.arrays import (
    GINI,
    NO_GAIN,
    SQUARED_ERROR,
    Floats,
    Ints,
    Recipe,
    Rows,
    Scratch,
    Summary,
    label_of,
    row_of,
    run_end,
    stake_of,
    total_of,
)
from frozentree._model.stats import TOLERANCE

Group: TypeAlias = tuple[float, float, float]
EMPTY = (0.0, 0.0, 0.0)
LN_2 = math.log(2)


def n_log_n(table: Floats, n: float) -> float:
    if len(table):
        found: float = table[np.uint64(np.int64(n))]
        return found
    return n * math.log2(n) if n > 0 else 0.0


def joined(
    criterion: int, table: Floats, group: Group, lesser: int, had: float, stake: float
) -> Group:
    """The group with more of one class, of which it `had` some. `lesser` is 0 or 1."""
    major, rest, mix = group
    minor = stake * lesser  # Arithmetic, since a branch here could not be predicted.
    if criterion == GINI:
        mix += minor * (rest - had)  # The pairs of rows from two different lesser classes.
    else:
        mix += n_log_n(table, had + minor) - n_log_n(table, had)
    return major + (stake - minor), rest + minor, mix


def loss(criterion: int, table: Floats, group: Group) -> float:
    """Impurity times stake; for regression, less a constant that cancels in every gain."""
    major, rest, mix = group
    if criterion == SQUARED_ERROR:
        return -rest * (rest / major)
    if criterion == GINI:
        return 2 * (major * rest + mix) / (major + rest)
    if len(table) or major <= rest:
        return n_log_n(table, major + rest) - n_log_n(table, major) - mix
    return rest * math.log2(major + rest) + major * math.log1p(rest / major) / LN_2 - mix


def loss_of_line(criterion: int, table: Floats, line: Floats) -> float:
    """The loss of one line of a count table."""
    group = line[0], line[1], 0.0
    if criterion != SQUARED_ERROR:
        group = line[0], 0.0, 0.0
        for slot in range(1, len(line)):
            group = joined(criterion, table, group, 1, 0.0, line[slot])
    return loss(criterion, table, group)


def loss_of_classes(criterion: int, stakes: Iterable[float]) -> float:
    """For callers in Python. Of shares that add up to 1, it is the entropy or the Gini index."""
    line: Any = sorted(stakes, reverse=True)
    return float(loss_of_line(criterion, line[:0], line)) if len(line) > 1 else 0.0


def split_information(weights: Floats) -> float:
    """The entropy of the branches' weights."""
    total = heaviest = rest = bits = 0.0
    for weight in weights:
        total += weight
        rest += min(weight, heaviest)
        heaviest = max(weight, heaviest)
    for weight in weights:
        others = rest if weight == heaviest else total - weight
        bits += weight / total * math.log1p(min(others / weight, 1e300)) / LN_2
    return bits


def at_least(value: float, limit: float) -> bool:
    return value >= limit * (1 - TOLERANCE)


def greatest(gains: Floats) -> float:
    # Floats that are not negative sort as their bits do, and a maximum of integers vectorises.
    best = -1
    for at in range(len(gains)):
        best = max(best, int(np.float64(gains[at]).view(np.int64)))
    return float(np.int64(best).view(np.float64)) if best >= 0 else NO_GAIN


def first_tied(gains: Floats, best: float, slack: float) -> int:
    at = 0
    while gains[at] < max(best - slack, 0.0):
        at += 1
    return at


def summarise(rows: Rows, recipe: Recipe, scratch: Scratch, place: Ints) -> Summary:
    """Sum up the node at (start, end, depth)."""
    start, end, depth = place[0], place[1], place[2]
    words = rows.words[-1, start:end]
    weight = total_of(rows, rows.weights, words)
    slots, major, centre, scale = 2, 0, 0.0, 1.0
    if recipe.criterion == SQUARED_ERROR:
        impure, stake, centre, scale, own, impurity = _sum_targets(rows, words)
    else:
        slots, major, stake = _count_classes(rows, scratch, words)
        impure = slots > 1
        own = (
            loss_of_line(recipe.criterion, rows.n_log_n, scratch.sums[0, :slots]) if impure else 0.0
        )
        impurity = own
    can_split = impure and depth < recipe.max_depth and at_least(weight, 2 * recipe.min_leaf)
    slack = TOLERANCE * max(impurity, 0.0)
    return Summary(
        start, end, depth, can_split, weight, stake, slots, major, centre, scale, own, slack
    )


def _sum_targets(rows: Rows, words: Ints) -> tuple[bool, float, float, float, float, float]:
    """Rows are listed in order of target, so the first and last give the range."""
    lowest = rows.targets[row_of(rows, words[0])]
    spread = rows.targets[row_of(rows, words[-1])] - lowest
    scale = 1 / max(spread, 1e-300)
    stake = above = off_centre = squares = 0.0
    for at in range(len(words)):
        stake += stake_of(rows, words[at])
        above += stake_of(rows, words[at]) * (rows.targets[row_of(rows, words[at])] - lowest)
    centre = lowest + above / stake
    for at in range(len(words)):
        offset = (rows.targets[row_of(rows, words[at])] - centre) * scale
        off_centre += stake_of(rows, words[at]) * offset
        squares += stake_of(rows, words[at]) * offset * offset
    own = loss(SQUARED_ERROR, rows.n_log_n, (stake, off_centre, 0.0))
    return spread > 0, stake, centre, scale, own, squares + own


def _count_classes(rows: Rows, scratch: Scratch, words: Ints) -> tuple[int, int, float]:
    """Give each class here a slot, and leave their stakes in the first line of `sums`."""
    line, slot_of = scratch.sums[0], scratch.slot_of
    first = major = label_of(rows, words[0])
    slots = at = 0
    total = 0.0
    while at < len(words):  # Rows are listed in order of label.
        end = run_end(rows, words, at)
        label, stake = label_of(rows, words[at]), total_of(rows, rows.stakes, words[at:end])
        at = end
        line[slots], slot_of[label] = stake, slots
        if not at_least(line[slot_of[major]], stake):
            major = label
        total += stake
        slots += 1
    slot = slot_of[major]
    line[0], line[slot] = line[slot], line[0]
    slot_of[first], slot_of[major] = slot, 0
    for slot in range(slots):
        scratch.totals[slot] = 0 if rows.weighted else line[slot]
    return slots, major, total

"""Kernels that search a category column, from a count table with a line (a *bin*) per category.

A search leaves its answer in `scratch.bin_branches`: the branch that each bin takes.
"""

import math

from frozentree._engine.arrays import (
    MULTIWAY,
    NO_GAIN,
    ONE_VS_REST,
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
    run_end,
    stake_of,
    total_of,
)
from frozentree._engine.scoring import at_least, first_tied, greatest, loss_of_line

EXHAUSTIVE = 10
"""Up to this many categories, every subset can be tried."""
COMMON = 1 / 32
"""Past that, categories are sorted by their share of each class that is this common."""


def count_bins(rows: Rows, recipe: Recipe, scratch: Scratch, node: Summary, words: Ints) -> int:
    """Fill the count table from a node's sorted words, and return the number of bins."""
    bins = at = 0
    regression = recipe.criterion == SQUARED_ERROR
    while at < len(words):
        rank, weight = rank_of(rows, words[at]), 0.0
        line = scratch.counts[bins, : node.slots]
        line[:] = 0.0
        while at < len(words) and rank_of(rows, words[at]) == rank:
            run = words[at : run_end(rows, words, at)]
            at += len(run)
            weight += total_of(rows, rows.weights, run)
            slot = 0 if regression else scratch.slot_of[label_of(rows, run[0])]
            line[slot], moment = total_of(rows, rows.stakes, run), 0.0
            if regression:
                for place in range(len(run)):
                    moment += stake_of(rows, run[place]) * offset_of(rows, node, run[place])
                line[1] = moment
        scratch.bin_codes[bins], scratch.bin_weights[bins] = rank, weight
        bins += 1
    return bins


def best_grouping(
    table: Floats, recipe: Recipe, scratch: Scratch, node: Summary, style: int, bins: int
) -> float:
    """The best gain from the count table. At a binary split, branch 0 is the left."""
    if style == MULTIWAY:
        return _multiway(table, recipe, scratch, node, bins)
    unhindered = True
    for at in range(bins):
        unhindered &= at_least(scratch.bin_weights[at], recipe.min_leaf)
    sortable = node.slots == 2 and unhindered
    best = NO_GAIN
    if style != ONE_VS_REST and 3 < bins <= EXHAUSTIVE and not sortable:
        best = _every_subset(table, recipe, scratch, node, bins)
    else:
        # With three bins or fewer, one of the two groups is a lone bin.
        lone_only = style == ONE_VS_REST or bins <= 3
        for slot in range(-1, 0 if lone_only else 1 if node.slots == 2 else node.slots):
            if _arrange(scratch, node, bins, slot, sortable):
                gains = scratch.gains[:bins]
                _score_in_order(table, recipe, scratch, node, slot < 0, gains)
                best = _adopt_best(scratch, node, gains, slot < 0, style == ONE_VS_REST, best)
    if best >= 0 and (style != ONE_VS_REST or bins == 2):
        _put_lighter_left(scratch, bins)
    return best


def _add(out: Floats, one: Floats, two: Floats) -> None:
    for slot in range(len(out)):
        out[slot] = one[slot] + two[slot]


def _multiway(table: Floats, recipe: Recipe, scratch: Scratch, node: Summary, bins: int) -> float:
    gain, heavy = node.loss, 0
    for at in range(bins):
        gain -= loss_of_line(recipe.criterion, table, scratch.counts[at, : node.slots])
        heavy += at_least(scratch.bin_weights[at], recipe.min_leaf)
        scratch.bin_branches[at] = at
    return max(gain, 0.0) if heavy >= (2 if recipe.quinlan else bins) else NO_GAIN


def _every_subset(
    table: Floats, recipe: Recipe, scratch: Scratch, node: Summary, bins: int
) -> float:
    """Bit `b` of a subset says whether it holds bin `b`."""
    everything = (1 << bins) - 1
    losses, weights = scratch.gains[everything + 1 :], scratch.bin_keys
    scratch.sums[0, : node.slots] = weights[0] = 0.0
    for at in range(bins):
        for smaller in range(1 << at):
            subset = smaller | 1 << at
            line = scratch.sums[subset, : node.slots]
            _add(line, scratch.sums[smaller, : node.slots], scratch.counts[at, : node.slots])
            weights[subset] = weights[smaller] + scratch.bin_weights[at]
            losses[subset] = loss_of_line(recipe.criterion, table, line)
    gains = scratch.gains[: everything // 2]
    for at in range(len(gains)):
        one, two = 2 * at + 1, everything - 2 * at - 1
        allowed = at_least(min(weights[one], weights[two]), recipe.min_leaf)
        gains[at] = max(node.loss - losses[one] - losses[two], 0.0) if allowed else NO_GAIN
    best = greatest(gains)
    if best >= 0:
        subset = 2 * first_tied(gains, best, node.slack) + 1
        for at in range(bins):
            scratch.bin_branches[at] = 1 - (subset >> at & 1)
    return best


def _arrange(scratch: Scratch, node: Summary, bins: int, slot: int, exact: bool) -> bool:
    """Sort the bins by mean, or by share of one slot, if it is common. Slot -1 sorts nothing."""
    keys, order = scratch.bin_keys, scratch.bin_order[:bins]
    stake = 0.0
    for at in range(bins):
        order[at] = at
        if slot >= 0:
            line, others = scratch.counts[at, : node.slots], 0.0
            for other in range(node.slots):
                others += line[other] * (other != slot)
            if exact:
                keys[at] = others / line[slot] if line[slot] > 0 else math.inf
            else:  # A cut between equal keys may be the best, so noise must not order them.
                keys[at] = math.floor(others / (line[slot] + abs(others)) * 2**30 + 0.5)
            stake += line[slot]
    if slot < 0 or (slot > 0 and not at_least(stake, COMMON * node.stake)):
        return slot < 0
    gap = 1
    while gap < bins // 3:  # Shell's sort, which needs no memory.
        gap = 3 * gap + 1
    while gap:
        for at in range(gap, bins):
            moved, to = order[at], at
            while to >= gap and (keys[order[to - gap]], order[to - gap]) > (keys[moved], moved):
                order[to] = order[to - gap]
                to -= gap
            order[to] = moved
        gap //= 3
    return True


def _score_in_order(
    table: Floats, recipe: Recipe, scratch: Scratch, node: Summary, lone: bool, gains: Floats
) -> None:
    """Score each bin against the rest if `lone`, or else each cut after it in `bin_order`."""
    bins, order, after = len(gains), scratch.bin_order, scratch.branch_weights
    scratch.sums[bins - 1, : node.slots] = after[bins - 1] = 0.0
    for at in range(bins - 1, 0, -1):
        line = scratch.counts[order[at], : node.slots]
        _add(scratch.sums[at - 1, : node.slots], scratch.sums[at, : node.slots], line)
        after[at - 1] = after[at] + scratch.bin_weights[order[at]]
    before, weight_before = scratch.sums[bins, : node.slots], 0.0
    before[:] = 0.0
    for at in range(bins):
        left, right = scratch.counts[order[at], : node.slots], scratch.sums[at, : node.slots]
        own = scratch.bin_weights[order[at]]
        if lone:
            _add(right, right, before)
        _add(before, before, left)
        lighter = (
            min(own, after[at] + weight_before) if lone else min(weight_before + own, after[at])
        )
        weight_before += own
        gains[at] = NO_GAIN
        if lighter > 0 and at_least(lighter, recipe.min_leaf):
            losses = loss_of_line(recipe.criterion, table, left if lone else before)
            gains[at] = max(node.loss - losses - loss_of_line(recipe.criterion, table, right), 0.0)


def _adopt_best(
    scratch: Scratch, node: Summary, gains: Floats, lone: bool, first_wins: bool, best: float
) -> float:
    """Put the best of these groupings in `bin_branches`, unless the one there beats it."""
    bins, top = len(gains), greatest(gains)
    held, trial = scratch.bin_branches, scratch.cursors
    replace = best < 0 or top > best + node.slack
    enough = max(max(top, best) - node.slack, 0.0)
    for step in range(bins):
        # Counting subsets in binary meets the first bin alone, and then the others from the last.
        at = (bins - step) % bins if lone and not first_wins else step
        if gains[at] < enough:
            continue
        for place in range(bins):
            trial[scratch.bin_order[place]] = place != at if lone else place > at
        last = bins - 1
        while last and trial[last] ^ trial[0] == held[last] ^ held[0]:
            last -= 1
        if replace or trial[last] != trial[0]:
            for place in range(bins):
                held[place] = trial[place]
        replace = False
        if lone or top <= node.slack:
            break
    return max(top, best)


def _put_lighter_left(scratch: Scratch, bins: int) -> None:
    """Unseen categories go right, so they join the heavier side. On a tie, bin 0 goes left."""
    branches = scratch.bin_branches
    first = branches[0]
    with_first = without = 0.0
    for at in range(bins):
        with_first += scratch.bin_weights[at] * (branches[at] == first)
        without += scratch.bin_weights[at] * (branches[at] != first)
    first_goes_right = not at_least(without, with_first)
    for at in range(bins):
        branches[at] = (branches[at] == first) == first_goes_right

"""The loss of a leaf and of the best *stump*, a tree of one split, on each side of 32 splits.

Each split has a lane, and a row's mask has a bit for each split that it is inside. So one sweep of
a chain tries all its cuts below all the splits.
"""

from collections.abc import Callable
from typing import NamedTuple

from frozentree._engine.jit.lanes import (
    Lanes,
    if_at_least,
    lanes_at,
    larger,
    masked,
    put_lanes,
    smaller,
)
from frozentree._engine.jit.signatures import Floats, Int16s, Int32s, Ints, inner
from frozentree._engine.optimal.chains import ROW, Chains, chain_at, count_of, is_cut_after

LEAF, STUMP, WEIGHT, RESULTS = 0, 2, 4, 6
"""The groups of lanes in the results. Each is for the inside, and the next for the outside."""


class RowTerms(NamedTuple):
    """What each row adds to the sums of a sweep."""

    labels: Int32s
    classes: int
    weights: Floats
    values: Floats
    """The cost-weighted count, negative for the second of two classes; or weight times target."""
    squares: Floats
    """For regression, weight times the square of the target."""
    weights16: Int16s
    values16: Int16s
    """The same in 16 bits, which are faster, for a small table whose rows all count as 1."""


class SweepMemory(NamedTuple):
    """One thread's memory for sweeping."""

    masks: Int32s
    """For each row, a bit for each lane whose split it is inside."""
    floats: Floats
    """Four groups of lanes for each class, and two for each cut of a chain."""
    counts16: Int16s
    """The same, for sweeps in 16 bits."""
    results: Floats


Scorer = Callable[[Chains, int, RowTerms, SweepMemory, float], None]
"""Fills the results from the first so many chains, given the least weight of a stump's leaves."""


@inner
def score_two_counts(
    chains: Chains, count: int, rows: RowTerms, memory: SweepMemory, min_leaf: float
) -> None:
    _two_classes(chains, count, rows.values16, memory.masks, memory.results)


@inner
def score_two_weights(
    chains: Chains, count: int, rows: RowTerms, memory: SweepMemory, min_leaf: float
) -> None:
    _two_classes(chains, count, rows.values, memory.masks, memory.results)


@inner
def score_counts(
    chains: Chains, count: int, rows: RowTerms, memory: SweepMemory, min_leaf: float
) -> None:
    _any_classes(
        chains, count, rows, rows.values16, rows.weights16, memory, memory.counts16, min_leaf
    )


@inner
def score_weights(
    chains: Chains, count: int, rows: RowTerms, memory: SweepMemory, min_leaf: float
) -> None:
    _any_classes(chains, count, rows, rows.values, rows.weights, memory, memory.floats, min_leaf)


def _sides(cells: Ints, masks: Int32s, amounts: Floats) -> tuple[Lanes, Lanes]:
    """The sums inside and outside."""
    inside = outside = masked(0, amounts[0])
    for cell in cells:
        mask, amount = masks[cell & ROW], amounts[cell & ROW]
        inside, outside = inside + masked(mask, amount), outside + masked(~mask, amount)
    return inside, outside


def _two_classes(chains: Chains, count: int, values: Floats, masks: Int32s, out: Floats) -> None:
    """The best cut is where the running lead of one class over the other is highest or lowest."""
    zero = masked(0, values[0])
    high_in = low_in = high_out = low_out = zero
    for chain in range(count):
        cells, inside, outside = chain_at(chains, chain), zero, zero
        for at in range(len(cells)):
            mask, value = masks[cells[at] & ROW], values[cells[at] & ROW]
            inside, outside = inside + masked(mask, value), outside + masked(~mask, value)
            if is_cut_after(cells, at):
                high_in, low_in = larger(high_in, inside), smaller(low_in, inside)
                high_out, low_out = larger(high_out, outside), smaller(low_out, outside)
    cells, second = chain_at(chains, count_of(chains)), 0
    while second < len(cells) and values[cells[second] & ROW] > 0:  # They are listed by class.
        second += 1
    first_in, first_out = _sides(cells[:second], masks, values)
    second_in, second_out = _sides(cells[second:], masks, values)
    second_in, second_out = zero - second_in, zero - second_out
    put_lanes(out, LEAF, smaller(first_in, second_in))
    put_lanes(out, LEAF + 1, smaller(first_out, second_out))
    put_lanes(out, STUMP, smaller(first_in - high_in, second_in + low_in))
    put_lanes(out, STUMP + 1, smaller(first_out - high_out, second_out + low_out))


def _tally(lanes: Floats, place: int, mask: int, value: float) -> tuple[Lanes, Lanes]:
    """Add a row to one class's sums inside and outside, and return those."""
    inside = lanes_at(lanes, place) + masked(mask, value)
    outside = lanes_at(lanes, place + 1) + masked(~mask, value)
    put_lanes(lanes, place, inside)
    put_lanes(lanes, place + 1, outside)
    return inside, outside


def _any_classes(
    chains: Chains,
    count: int,
    rows: RowTerms,
    values: Floats,
    weights: Floats,
    memory: SweepMemory,
    lanes: Floats,
    min_leaf: float,
) -> None:
    """The best stump is the one whose two majorities weigh most.

    A sweep out finds the majority before each cut, and a sweep back finds the one after it. `lanes`
    holds pairs of groups, for inside and outside: each class's running sum, then from `totals` its
    total, and then a stack with the majority before each cut.
    """
    masks, labels, zero = memory.masks, rows.labels, masked(0, values[0])
    totals, listing = 2 * rows.classes, chain_at(chains, count_of(chains))
    for place in range(2 * totals):
        put_lanes(lanes, place, zero)
    best_in = best_out = zero
    for cell in listing:
        row = cell & ROW
        inside, outside = _tally(lanes, totals + 2 * labels[row], masks[row], values[row])
        best_in, best_out = larger(best_in, inside), larger(best_out, outside)
    all_in, all_out = _sides(listing, masks, values)
    put_lanes(memory.results, LEAF, all_in - best_in)
    put_lanes(memory.results, LEAF + 1, all_out - best_out)
    weight_in, weight_out = _sides(listing[: len(listing) * (min_leaf > 0)], masks, weights)
    for chain in range(count):
        cells, top = chain_at(chains, chain), 2 * totals
        if not len(cells):
            continue
        most_in = most_out = zero
        for at in range(len(cells)):
            row = cells[at] & ROW
            inside, outside = _tally(lanes, 2 * labels[row], masks[row], values[row])
            most_in, most_out = larger(most_in, inside), larger(most_out, outside)
            if is_cut_after(cells, at):
                put_lanes(lanes, top, most_in)
                put_lanes(lanes, top + 1, most_out)
                top += 2
        most_in = most_out = zero
        for place in range(totals):
            put_lanes(lanes, place, lanes_at(lanes, totals + place) - lanes_at(lanes, place))
        for place in range(0, totals, 2):
            most_in = larger(most_in, lanes_at(lanes, place))
            most_out = larger(most_out, lanes_at(lanes, place + 1))
        before_in, before_out = _sides(cells[: len(cells) * (min_leaf > 0)], masks, weights)
        at = len(cells) - 1
        while at >= 0:
            row = cells[at] & ROW
            if is_cut_after(cells, at):
                top -= 2
                inside = most_in + lanes_at(lanes, top)
                outside = most_out + lanes_at(lanes, top + 1)
                if min_leaf > 0:
                    inside = _if_heavy(inside, before_in, weight_in, min_leaf)
                    outside = _if_heavy(outside, before_out, weight_out, min_leaf)
                best_in, best_out = larger(best_in, inside), larger(best_out, outside)
                if top == 2 * totals:
                    break
            inside, outside = _tally(lanes, 2 * labels[row], masks[row], values[row])
            most_in, most_out = larger(most_in, inside), larger(most_out, outside)
            if min_leaf > 0:
                before_in = before_in - masked(masks[row], weights[row])
                before_out = before_out - masked(~masks[row], weights[row])
            at -= 1
        for place in range(totals):
            put_lanes(lanes, place, zero)
    put_lanes(memory.results, STUMP, all_in - best_in)
    put_lanes(memory.results, STUMP + 1, all_out - best_out)
    put_lanes(memory.results, WEIGHT, weight_in)
    put_lanes(memory.results, WEIGHT + 1, weight_out)


def _if_heavy(gain: Lanes, before: Lanes, weight: Lanes, min_leaf: float) -> Lanes:
    """The gain, or 0 where a side of the cut is lighter than `min_leaf`."""
    return if_at_least(gain, smaller(before, weight - before), min_leaf)


@inner
def score_moments(
    chains: Chains, count: int, rows: RowTerms, memory: SweepMemory, min_leaf: float
) -> None:
    """Squared error. The sides take turns, so that the lanes of one fit in the registers."""
    listing, zero = chain_at(chains, count_of(chains)), masked(0, 0.0)
    for side in range(2):
        weight = total = squares = best = zero
        for cell in listing:
            row = cell & ROW
            mask = memory.masks[row] ^ -side  # For the outside, this flips every bit.
            weight = weight + masked(mask, rows.weights[row])
            total = total + masked(mask, rows.values[row])
            squares = squares + masked(mask, rows.squares[row])
        mean = total / larger(weight, 1e-300)
        floor = larger(weight * weight * 1e-15, 1e-300)  # Less than this is rounding.
        for chain in range(count):
            cells, before, running = chain_at(chains, chain), zero, zero
            for at in range(len(cells)):
                row = cells[at] & ROW
                mask = memory.masks[row] ^ -side
                before = before + masked(mask, rows.weights[row])
                running = running + masked(mask, rows.values[row])
                if is_cut_after(cells, at):
                    excess = running - before * mean
                    gain = excess * excess / larger(before * (weight - before), floor)
                    best = larger(best, _if_heavy(gain, before, weight, min_leaf))
        leaf = squares - total * mean
        put_lanes(memory.results, LEAF + side, leaf)
        put_lanes(memory.results, STUMP + side, leaf - best * weight)
        put_lanes(memory.results, WEIGHT + side, weight)

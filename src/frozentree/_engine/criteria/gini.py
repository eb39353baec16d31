"""The Gini index: the chance that two rows, drawn with replacement, differ in class."""

from frozentree._engine.criteria import class_weights
from frozentree._engine.jit.signatures import Floats, Ints, inner
from frozentree._engine.kernels.structs import (
    Criterion,
    Rows,
    Summary,
    Tallies,
    class_of,
    run_end,
)
from frozentree._engine.kernels.sweeps import gains_from_sums, incremental_sweep, start_counting

NAME = "Gini"
statistics = class_weights
weighted_sweep = incremental_sweep


def loss(stats: Floats, tallies: Tallies) -> float:
    lookup, others, mix = tallies.lookup, 0.0, 0.0
    for weight in stats[1:]:
        others, mix = others + weight, mix + mix_added(lookup, others, 0.0, weight)
    return loss_of_sums(lookup, stats[0], others, mix)


def mix_added(lookup: Floats, others: float, had: float, added: float) -> float:
    """The mix counts the pairs of rows from two different minority classes."""
    return added * (others - had)


def loss_of_sums(lookup: Floats, majority: float, others: float, mix: float) -> float:
    return 2 * (majority * others + mix) / (majority + others)


@inner
def sweep(
    criterion: Criterion, rows: Rows, node: Summary, tallies: Tallies, cells: Ints, gains: Floats
) -> None:
    """Two classes take a running count, unless long runs of one value are quicker to jump."""
    size, shift, middle = len(cells), rows.rank_shift, len(cells) // 2
    has_long_runs = size > 64 and not (cells[middle] ^ cells[middle + 16]) >> shift
    if node.width == 2 and not has_long_runs:
        # On two classes, Gini is twice the squared error of a target that is 0 or 1.
        class_bits = rows.class_mask << rows.class_shift
        majority, others = node.majority << rows.class_shift, 0
        for at in range(size):
            others += cells[at] & class_bits != majority
            gains[at] = others
        gains_from_sums(cells, shift, 2.0, gains)
        return
    # Move each run of equal cells to the left, and keep both sides' sums of squared counts.
    start_counting(node, tallies, gains)
    passed, totals = tallies.counts, tallies.counts[node.width :]
    whole = left = at = 0
    for total in totals[: node.width]:
        whole += total * total
    right = whole
    while True:
        end = run_end(cells, at, rows.class_shift)
        if end == size:
            return
        place, run = tallies.places[class_of(rows, cells[at])], end - at
        had = passed[place]
        passed[place] = had + run
        left += run * (2 * had + run)
        right -= run * (2 * (totals[place] - had) - run)
        before, after = float(end), float(size - end)
        if (cells[at] ^ cells[end]) >> shift:  # Only rounding can make the gain negative.
            gains[end - 1] = abs((left * after + right * before) / (before * after) - whole / size)
        at = end

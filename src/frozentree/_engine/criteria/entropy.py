"""Entropy: the bits that it takes to tell a row's class, on average."""

import math

from frozentree._engine.criteria import class_weights
from frozentree._engine.jit.signatures import Floats, Ints, inner
from frozentree._engine.kernels.structs import Criterion, Rows, Summary, Tallies, class_of, run_end
from frozentree._engine.kernels.sweeps import incremental_sweep, start_counting
from frozentree._model.columns import Target

NAME = "entropy"
statistics = class_weights
weighted_sweep = incremental_sweep

_LOG_2 = math.log(2)


def loss(stats: Floats, tallies: Tallies) -> float:
    lookup, others, mix = tallies.lookup, 0.0, 0.0
    for weight in stats[1:]:
        others, mix = others + weight, mix + _n_log_n(lookup, weight)
    return loss_of_sums(lookup, stats[0], others, mix)


def mix_added(lookup: Floats, others: float, had: float, added: float) -> float:
    """The mix is the sum of `n * log2(n)` over the minority classes."""
    return _n_log_n(lookup, had + added) - _n_log_n(lookup, had)


def loss_of_sums(lookup: Floats, majority: float, others: float, mix: float) -> float:
    """For a large majority without a lookup table, `log1p` keeps the digits that would cancel."""
    if len(lookup) or majority <= others:
        return _n_log_n(lookup, majority + others) - _n_log_n(lookup, majority) - mix
    of_majority = majority * math.log1p(others / majority) / _LOG_2
    return others * math.log2(majority + others) + of_majority - mix


def _n_log_n(lookup: Floats, n: float) -> float:
    if len(lookup):
        found: float = lookup[int(n)]
        return found
    return n * math.log2(n) if n > 0 else 0.0


def lookup_table(target: Target, costed: Floats, size: int) -> Floats:
    """`n * log2(n)` for each count, if weights are whole and the table would not dwarf the job."""
    import numpy as np  # Explaining a tree uses `loss`, and must work without NumPy.

    total = costed.sum() if len(costed) else size
    counts = np.arange(0 if total > 8 * size or (costed % 1).any() else total + 1, dtype=float)
    table: Floats = counts * np.log2(np.maximum(counts, 1))
    return table


@inner
def sweep(
    criterion: Criterion, rows: Rows, node: Summary, tallies: Tallies, cells: Ints, gains: Floats
) -> None:
    """Move each run of equal cells to the left, and add what that changes to the gain."""
    start_counting(node, tallies, gains)
    passed, totals, lookup = tallies.counts, tallies.counts[node.width :], tallies.lookup
    size, at, gain = len(cells), 0, 0.0
    while True:
        end = run_end(cells, at, rows.class_shift)
        if end == size:
            return
        place, run = tallies.places[class_of(rows, cells[at])], end - at
        had = passed[place]
        remains, passed[place] = totals[place] - had - run, had + run
        in_class = (lookup[had + run] - lookup[had]) - (lookup[remains + run] - lookup[remains])
        in_all = (lookup[end] - lookup[at]) - (lookup[size - at] - lookup[size - end])
        gain += in_class - in_all
        if (cells[at] ^ cells[end]) >> rows.rank_shift:
            gains[end - 1] = abs(gain)  # Only rounding can make it negative.
        at = end

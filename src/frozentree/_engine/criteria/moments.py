"""The statistics for regression: the weight, and the weighted sum of offsets from the mean."""

import math
from typing import Any

from frozentree._engine.jit.signatures import Floats, Ints, inner
from frozentree._engine.kernels.structs import NO_GAIN, Rows, Summary, Tallies, gain_of

MEMORY = 2
"""The floats that a thread needs for each row."""
_TWO_LOG_2 = 2 * math.log(2)


def summarise(criterion: Any, rows: Rows, tallies: Tallies, cells: Ints) -> Summary:
    """The cells are in order of target, so the first and the last give the range."""
    targets, weights, mask = rows.targets, rows.costed, rows.row_mask
    lowest = targets[cells[0] & mask]
    spread = targets[cells[len(cells) - 1] & mask] - lowest
    weight = costed = above = offsets = losses = 0.0
    for cell in cells:
        row_weight = weights[cell & mask] if len(weights) else 1.0
        weight += rows.weights[cell & mask] if len(weights) else 1.0
        costed += row_weight
        above += row_weight * (targets[cell & mask] - lowest)
    centre = lowest + above / costed
    scale, rescale = criterion.scales(spread, centre)
    for cell in cells:
        row_weight = weights[cell & mask] if len(weights) else 1.0
        offset = (targets[cell & mask] - centre) * scale
        offsets += row_weight * offset
        losses += row_weight * criterion.row_loss(offset)
    tallies.totals[0], tallies.totals[1] = costed, offsets
    loss = criterion.loss(tallies.totals[:2], tallies) if spread else 0.0
    impurity = max(losses + loss, 0.0)
    bit = _TWO_LOG_2 * impurity / weight  # If the targets are normally distributed.
    return Summary(spread == 0, weight, costed, 2, 0, centre, scale, rescale, loss, impurity, bit)


def accumulate(rows: Rows, node: Summary, tallies: Tallies, cells: Ints, stats: Floats) -> None:
    """Add cells to a histogram row."""
    weight, offsets = stats[0], stats[1]
    for cell in cells:
        row = cell & rows.row_mask
        row_weight = rows.costed[row] if len(rows.costed) else 1.0
        weight += row_weight
        offsets += row_weight * ((rows.targets[row] - node.centre) * node.scale)
    stats[0], stats[1] = weight, offsets


@inner
def summing_sweep(
    criterion: Any, rows: Rows, node: Summary, tallies: Tallies, cells: Ints, gains: Floats
) -> None:
    """As `general_sweep`, with the sums in a loop of their own so that the rest is vectorised."""
    last = len(cells) - 1
    weights, sums = tallies.running[:last], tallies.running[last : 2 * last]
    for backwards in range(2):
        weight = total = 0.0
        at, step = (last, -1) if backwards else (0, 1)
        for _ in range(last):
            row = cells[at] & rows.row_mask
            row_weight = rows.costed[row] if len(rows.costed) else 1.0
            weight += row_weight
            total += row_weight * ((rows.targets[row] - node.centre) * node.scale)
            weights[at - backwards], sums[at - backwards], at = weight, total, at + step
        for cut in range(last):
            loss = criterion.loss_of_sums(weights[cut], sums[cut])
            gains[cut] = gains[cut] + loss if backwards else loss
    for cut in range(last):
        gain = gain_of(node.loss, gains[cut])
        gains[cut] = gain if (cells[cut] ^ cells[cut + 1]) >> rows.rank_shift else NO_GAIN

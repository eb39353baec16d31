"""Squared error, whose impurity is the variance of the targets."""

from frozentree._engine.criteria import moments
from frozentree._engine.jit.signatures import Floats, Ints, inner
from frozentree._engine.kernels.structs import Criterion, Rows, Summary, Tallies
from frozentree._engine.kernels.sweeps import gains_from_sums

NAME = "variance"
statistics = moments
weighted_sweep = moments.summing_sweep


def scales(spread: float, mean: float) -> tuple[float, float]:
    """`Summary.scale` and `Summary.rescale`. Offsets are relative to the range of the targets."""
    scale = 1 / max(spread, 1e-300)
    return scale, scale


def row_loss(offset: float) -> float:
    return offset * offset


def losses(targets: Floats, predictions: Floats, lookup: Floats) -> Floats:
    each: Floats = (targets - predictions) ** 2
    return each


def loss(stats: Floats, tallies: Tallies) -> float:
    return loss_of_sums(stats[0], stats[1])


def loss_of_sums(weight: float, offsets: float) -> float:
    """This leaves out the sum of squares, which cancels in every gain."""
    return -offsets * (offsets / weight)


@inner
def sweep(
    criterion: Criterion, rows: Rows, node: Summary, tallies: Tallies, cells: Ints, gains: Floats
) -> None:
    targets, mask, centre, scale, total = rows.targets, rows.row_mask, node.centre, node.scale, 0.0
    for pair in range(len(cells) // 2):  # Two rows at a time halve the wait for each addition.
        first = (targets[cells[2 * pair] & mask] - centre) * scale
        second = (targets[cells[2 * pair + 1] & mask] - centre) * scale
        gains[2 * pair] = total + first
        gains[2 * pair + 1] = total = total + (first + second)
    if len(cells) & 1:
        gains[len(cells) - 1] = total + (targets[cells[len(cells) - 1] & mask] - centre) * scale
    gains_from_sums(cells, rows.rank_shift, 1.0, gains)

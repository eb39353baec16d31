"""The statistics for quantiles: a node's targets in order, and a group of them that can change.

No few sums give a group's quantile. So the group is kept in a Fenwick tree over the sorted targets,
where adding a row and finding the quantile, of the group or of the rest, each take O(log n).
"""

from typing import NamedTuple

from frozentree._engine.jit.signatures import Floats, Ints
from frozentree._engine.kernels.structs import Criterion, Rows, Summary, Tallies, at_least, clear

MEMORY = 6
"""The floats, and the integers, that a thread needs for each row."""

LEVEL, FACTOR = range(2)
"""The lookup table: the quantile's level, and what the pinball loss is multiplied by."""
_NATS_PER_BIT = 0.693


class SortedNode(NamedTuple):
    """The node in hand, by *position* in order of target. It is a view of a thread's `Tallies`."""

    offsets: Floats
    """Each target less the node's quantile, over the range of the targets."""
    weights: Floats
    totals: Floats
    """Before each position, the weight and the weighted sum of offsets."""
    group: Floats
    """The same pairs for the group, as a Fenwick tree. The first pair is for all of the group."""
    positions: Ints
    """The position of each row."""
    links: Ints
    """Room for two integers for each position, and some to spare."""


def sorted_node(tallies: Tallies) -> SortedNode:
    """`tallies.counts` starts with the number of rows at the node."""
    floats, room, size = tallies.running, len(tallies.running) // MEMORY, tallies.counts[0]
    return SortedNode(
        floats[:size],
        floats[room : room + size],
        floats[2 * room : 2 * room + 2 * size + 2],
        floats[4 * room : 4 * room + 2 * size + 2],
        tallies.counts[1 : room + 1],
        tallies.counts[room + 1 :],
    )


def summarise(criterion: Criterion, rows: Rows, tallies: Tallies, cells: Ints) -> Summary:
    """The cells are in order of target. Offsets are from the quantile, so that little cancels."""
    tallies.counts[0] = size = len(cells)
    node, weight, costed, lookup = sorted_node(tallies), 0.0, 0.0, tallies.lookup
    for at in range(size):
        row = cells[at] & rows.row_mask
        node.positions[row], node.offsets[at] = at, rows.targets[row]
        node.weights[at] = rows.costed[row] if len(rows.costed) else 1.0
        weight += rows.weights[row] if len(rows.weights) else 1.0
    centre = quantile(node.offsets, node.weights, lookup[LEVEL])
    spread = node.offsets[size - 1] - node.offsets[0]
    scale, total, loss = 1 / max(spread, 1e-300), 0.0, 0.0
    node.totals[0] = node.totals[1] = 0.0
    for at in range(size):
        node.offsets[at] = offset = (node.offsets[at] - centre) * scale
        costed, total = costed + node.weights[at], total + node.weights[at] * offset
        node.totals[2 * at + 2], node.totals[2 * at + 3] = costed, total
        loss += node.weights[at] * pinball(offset, lookup)
    bit = _NATS_PER_BIT * loss / weight  # If the targets have the distribution of this loss.
    return Summary(spread == 0, weight, costed, 2, 0, centre, scale, 1.0, loss, loss, bit)


def quantile(targets: Floats, weights: Floats, level: float) -> float:
    """The quantile of sorted targets. Where a whole gap between two would do, it is the middle."""
    total = below = 0.0
    for weight in weights:
        total += weight
    for at in range(len(targets) - 1):
        below += weights[at]
        if at_least(below, level * total):
            is_tie = at_least(level * total, below)
            return float(targets[at] / 2 + targets[at + 1] / 2 if is_tie else targets[at])
    return float(targets[len(targets) - 1])


def pinball(miss: float, lookup: Floats) -> float:
    """The loss of a prediction that is `miss` below its target."""
    loss: float = lookup[FACTOR] * miss * (lookup[LEVEL] - (miss < 0))
    return loss


def loss_at(
    lookup: Floats, value: float, weight: float, total: float, below: float, total_below: float
) -> float:
    """The loss of predicting a value, from the weight and sum of all rows and of those below it."""
    loss: float = lookup[LEVEL] * (total - value * weight) + (value * below - total_below)
    return float(lookup[FACTOR] * loss)


def empty_group(node: SortedNode) -> None:
    clear(node.group)


def move(node: SortedNode, position: int, sign: float) -> None:
    """Add a row to the group, or with a sign of -1 take it out."""
    weight = sign * node.weights[position]
    offsets, at = weight * node.offsets[position], position + 1
    node.group[0], node.group[1] = node.group[0] + weight, node.group[1] + offsets
    while at <= len(node.offsets):
        node.group[2 * at] += weight
        node.group[2 * at + 1] += offsets
        at += at & -at


def least_loss(node: SortedNode, lookup: Floats, rest: bool) -> float:
    """The loss of the group, or of the rest of the node, at its own quantile.

    This descends the Fenwick tree to the quantile's position. A sum over the rest is the whole
    node's less the group's, which `whole` and `sign` express without a branch.
    """
    size, whole, sign = len(node.offsets), 1.0 * rest, -1.0 if rest else 1.0
    weight = whole * node.totals[2 * size] + sign * node.group[0]
    total = whole * node.totals[2 * size + 1] + sign * node.group[1]
    at, step, wanted, in_weight, in_total = 0, 1, lookup[LEVEL] * weight, 0.0, 0.0
    while 2 * step < size:
        step *= 2
    while step:
        if at + step < size:
            more = in_weight + node.group[2 * (at + step)]
            if whole * node.totals[2 * (at + step)] + sign * more < wanted:
                at += step
                in_weight, in_total = more, in_total + node.group[2 * at + 1]
        step >>= 1
    below = whole * node.totals[2 * at] + sign * in_weight
    total_below = whole * node.totals[2 * at + 1] + sign * in_total
    return loss_at(lookup, node.offsets[at], weight, total, below, total_below)


def gain(node: SortedNode, lookup: Floats, loss: float) -> float:
    """The gain of splitting the group from the rest."""
    return max(loss - least_loss(node, lookup, False) - least_loss(node, lookup, True), 0.0)

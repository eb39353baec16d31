"""Finishing a tree: its thresholds, and the stats of every node from its leaves up."""

from typing import Any, NamedTuple

from frozentree._engine.jit.signatures import Floats, Int32s, Ints
from frozentree._engine.kernels.descent import Splits
from frozentree._engine.kernels.splitting import COLUMN, FIELDS, HIGH, LOW, MISSING
from frozentree._engine.kernels.structs import (
    MISSING_ALONE,
    MISSING_LEFT,
    MISSING_UNSEEN,
    MULTIWAY,
    THRESHOLD,
    Criterion,
    Tallies,
)
from frozentree._model.cells import halfway
from frozentree._model.stats import outweighs


class NodeRanges(NamedTuple):
    """Nodes, each before its children. A leaf has a range of rows, in order of target."""

    first_child: Ints
    n_children: Ints
    starts: Ints
    ends: Ints
    weights: Floats
    """For each row, or empty if all are 1."""


class MomentSums(NamedTuple):
    """Arrays with an entry for each node."""

    weights: Floats
    sums: Floats
    means: Floats
    residues: Floats
    """What rounding took from each mean, without which a pooled variance would be off."""
    variances: Floats


def describe_splits(
    records: Int32s, kinds: Ints, first_child: Ints, weights: Floats, beside: Floats, out: Splits
) -> None:
    """Fill `out` from the records of growth. `beside` has the two values beside each node's cut."""
    for node in range(len(first_child)):
        record = records[FIELDS * node :]
        out.feature[node] = column = record[COLUMN]
        if column >= 0 and kinds[column] == THRESHOLD:
            side = record[MISSING]
            out.threshold[node] = halfway(beside[2 * node] + 0.0, beside[2 * node + 1] + 0.0)
            out.last_key[node] = side == MISSING_ALONE  # Key 0 is the missing value.
            out.missing_left[node] = side == MISSING_LEFT
            if side == MISSING_UNSEEN:
                out.missing_left[node] = is_heavier_left(weights, first_child[node])
        elif column >= 0:
            out.first_key[node], out.last_key[node] = record[LOW] + 1, record[HIGH] + 1
            out.is_multiway[node] = kinds[column] == MULTIWAY


def is_heavier_left(weights: Floats, left: int) -> bool:
    return outweighs(weights[left], weights[left + 1])


def count_classes(
    nodes: NodeRanges, labels: Ints, tally: Floats, edges: Ints, classes: Ints, counts: Floats
) -> None:
    """Fill a sparse matrix from its end. `tally` has a zero for each class."""
    for node in range(len(nodes.starts) - 1, -1, -1):
        lowest, highest, first = len(tally), -1, nodes.first_child[node]
        if nodes.n_children[node]:
            for at in range(edges[first], edges[first + nodes.n_children[node]]):
                tally[classes[at]] += counts[at]
                lowest, highest = min(lowest, classes[at]), max(highest, classes[at])
        elif nodes.starts[node] < nodes.ends[node]:
            lowest, highest = labels[nodes.starts[node]], labels[nodes.ends[node] - 1]
            for row in range(nodes.starts[node], nodes.ends[node]):
                tally[labels[row]] += nodes.weights[row] if len(nodes.weights) else 1.0
        at = edges[node + 1]
        while highest >= lowest:
            if tally[highest] > 0:
                at -= 1
                classes[at], counts[at], tally[highest] = highest, tally[highest], 0.0
            highest -= 1
        edges[node] = at


def class_losses(
    criterion: Criterion, tallies: Tallies, edges: Ints, counts: Floats, out: Floats
) -> None:
    """The loss of each row of a sparse matrix. This moves each row's greatest count first."""
    for node in range(len(out)):
        row = counts[edges[node] : edges[node + 1]]
        for at in range(len(row)):
            if row[at] > row[0]:
                row[0], row[at] = row[at], row[0]
        out[node] = criterion.loss(row, tallies) if len(row) > 1 and row[0] > 0 else 0.0


def fit_leaves(
    criterion: Any,
    lookup: Floats,
    targets: Floats,
    weights: Floats,
    sizes: Ints,
    values: Floats,
    losses: Floats,
) -> None:
    """Each run of sorted targets as a leaf: its value, which starts as its mean, and total loss."""
    start = 0
    for node in range(len(sizes)):
        end = start + sizes[node]
        if end > start:
            run, amounts = targets[start:end], weights[start:end]
            values[node], losses[node] = criterion.leaf(run, amounts, values[node], lookup)
        start = end


def sum_moments(nodes: NodeRanges, targets: Floats, out: MomentSums) -> None:
    for node in range(len(nodes.starts) - 1, -1, -1):
        first = nodes.first_child[node]
        if nodes.n_children[node]:
            moments = _pooled(out, first, first + nodes.n_children[node])
        else:
            moments = _of_rows(targets, nodes.weights, nodes.starts[node], nodes.ends[node])
        out.weights[node], out.sums[node], out.means[node], residue, squares = moments
        out.residues[node], out.variances[node] = residue, max(squares - residue * residue, 0.0)


def _of_rows(
    targets: Floats, weights: Floats, start: int, end: int
) -> tuple[float, float, float, float, float]:
    """Equal targets are added as one, so that a weight of k gives exactly what k copies give."""
    weight = total = mean = residue = squares = 0.0
    for second_pass in range(2):
        at = start
        while at < end:
            target, run = targets[at], 0.0
            while at < end and targets[at] == target:
                run, at = run + (weights[at] if len(weights) else 1.0), at + 1
            if second_pass:
                residue += run / weight * (target - mean)
                squares += run / weight * (target - mean) * (target - mean)
            else:
                mean = (total + run * target) / (weight + run) if weight else target
                weight, total = weight + run, total + run * target
    return weight, total, mean, residue, squares


def _pooled(out: MomentSums, first: int, last: int) -> tuple[float, float, float, float, float]:
    weight = total = mean = residue = squares = 0.0
    all_equal = True
    for child in range(first, last):
        if out.weights[child]:
            all_equal &= not weight or out.means[child] == mean
            weight, total = weight + out.weights[child], total + out.sums[child]
            mean = out.means[child]
    mean = mean if all_equal else total / weight
    for child in range(first, last):
        if out.weights[child]:
            gap = out.means[child] - mean + out.residues[child]
            residue += out.weights[child] / weight * gap
            squares += out.weights[child] / weight * (out.variances[child] + gap * gap)
    return weight, total, mean, residue, squares

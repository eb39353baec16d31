"""Kernels that finish a grown tree: its thresholds, and the stats of every node."""

from typing import NamedTuple

from frozentree._engine.arrays import Floats, Ints, Rows, label_of, row_of, weight_of
from frozentree._model.cells import halfway


class Shape(NamedTuple):
    """Nodes, each before its children, which are neighbours. A leaf has a range of rows."""

    starts: Ints
    ends: Ints
    first_children: Ints
    branches: Ints


class Measures(NamedTuple):
    weights: Floats
    sums: Floats
    means: Floats
    residues: Floats
    """What rounding took from each mean, without which a pooled variance would be off."""
    variances: Floats
    edges: Ints
    """Node `i` has the entries from `edges[i]` up to `edges[i + 1]` of the next two."""
    labels: Ints
    counts: Floats
    tally: Floats
    """Zeros, one for each class."""


def place_thresholds(lows: Floats, highs: Floats, out: Floats) -> None:
    for at in range(len(out)):
        out[at] = halfway(lows[at] + 0.0, highs[at] + 0.0)


def measure(rows: Rows, shape: Shape, out: Measures) -> None:
    for node in range(len(shape.starts) - 1, -1, -1):
        words = rows.words[-1, shape.starts[node] : shape.ends[node]]
        first, branches = shape.first_children[node], shape.branches[node]
        if len(out.tally):
            _count(rows, out, node, words, first, first + branches)
        elif branches:
            _pool_moments(out, node, first, first + branches)
        else:
            _moments(rows, out, node, words)


def _count(rows: Rows, out: Measures, node: int, words: Ints, first: int, last: int) -> None:
    lowest, highest = len(out.tally), -1
    for at in range(out.edges[first], out.edges[last]) if last > first else range(0):
        out.tally[out.labels[at]] += out.counts[at]
        lowest, highest = min(lowest, out.labels[at]), max(highest, out.labels[at])
    at = 0
    while last == first and at < len(words):
        label, weight = label_of(rows, words[at]), 0.0
        while at < len(words) and label_of(rows, words[at]) == label:
            weight += weight_of(rows, words[at])
            at += 1
        out.tally[label] += weight
        lowest, highest = min(lowest, label), max(highest, label)
    at, total = out.edges[node + 1], 0.0
    for label in range(highest, lowest - 1, -1):
        if out.tally[label] > 0:
            at -= 1
            out.labels[at], out.counts[at] = label, out.tally[label]
            total += out.tally[label]
            out.tally[label] = 0.0
    out.edges[node], out.weights[node] = at, total


def _moments(rows: Rows, out: Measures, node: int, words: Ints) -> None:
    """Equal targets are added as one, so that a weight of k gives exactly what k copies give."""
    weight = total = mean = residue = variance = 0.0
    for second_pass in range(2):
        at = 0
        while at < len(words):
            target, run = rows.targets[row_of(rows, words[at])], 0.0
            while at < len(words) and rows.targets[row_of(rows, words[at])] == target:
                run += weight_of(rows, words[at])
                at += 1
            if second_pass:
                residue += run / weight * (target - mean)
                variance += run / weight * (target - mean) * (target - mean)
            else:
                mean = (total + run * target) / (weight + run) if weight else target
                weight, total = weight + run, total + run * target
    out.weights[node], out.sums[node] = weight, total
    out.means[node], out.residues[node] = mean, residue
    out.variances[node] = max(variance - residue * residue, 0.0)


def _pool_moments(out: Measures, node: int, first: int, last: int) -> None:
    weight = total = mean = residue = variance = 0.0
    alike = True
    for child in range(first, last):
        if out.weights[child]:
            alike &= not weight or out.means[child] == mean
            weight, total = weight + out.weights[child], total + out.sums[child]
            mean = out.means[child]
    mean = mean if alike else total / weight
    for child in range(first, last):
        if out.weights[child]:
            gap = out.means[child] - mean + out.residues[child]
            residue += out.weights[child] / weight * gap
            variance += out.weights[child] / weight * (out.variances[child] + gap * gap)
    out.weights[node], out.sums[node] = weight, total
    out.means[node], out.residues[node] = mean, residue
    out.variances[node] = max(variance - residue * residue, 0.0)

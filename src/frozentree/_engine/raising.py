"""Kernels for C4.5's pruning, which edits a tree's routes and sends rows down them again."""

import math
from typing import NamedTuple

from frozentree._engine.arrays import LARGEST_WORD, Floats, Ints
from frozentree._engine.routing import TESTED, Cells, Routes, cell_at, move
from frozentree._engine.scoring import at_least

MARGIN = 0.1
"""A simpler tree wins unless it is estimated to make this many more errors."""


class Confidence(NamedTuple):
    level: float
    z: float
    """The normal deviate that leaves `level` in the upper tail."""


class Examples(NamedTuple):
    cells: Cells
    labels: Ints
    weights: Floats
    costs: Floats


class Twigs(NamedTuple):
    """Working memory. Rows with a value that has no branch make a leaf with a number of its own."""

    first_new_leaves: Ints
    """For each split, the number of that leaf for the first category."""
    listed: Ints
    spare: Ints
    active: Ints
    stops: Ints
    """For each row."""
    sizes: Ints
    """Zeros, for each node and new leaf."""
    groups: Ints
    """Lines of (node, start, end), after the nodes that are still on the stack."""
    parents: Ints
    """For each node on the stack, its parent's place."""
    below: Floats
    """For each node on the stack, what its finished children add up to."""
    tally: Floats


ERRORS, LEAVES, LARGEST, LARGEST_WEIGHT = range(4)


def estimated_errors(confidence: Confidence, weight: float, stake: float, missed: float) -> float:
    """The top of a confidence interval on a leaf's errors, as wide as its true weight says."""
    seen = missed * weight / stake
    errors, z = weight, confidence.z
    counted = max(seen, 1.0) + 0.5
    if counted < weight:  # Wilson's limit, with a continuity correction.
        spread = z * math.sqrt(counted * (1 - counted / weight) + z * z / 4)
        errors = weight * (counted + z * z / 2 + spread) / (weight + z * z)
    if seen < 1:  # The limit is exact for no errors, and a line is drawn from there to one.
        none = weight * (1 - confidence.level ** (1 / weight))
        errors = none + seen * (max(errors, 1.0) - none)
    return errors * stake / weight


def prune_some(
    routes: Routes,
    examples: Examples,
    twigs: Twigs,
    confidence: Confidence,
    may_widen: bool,
    top: int,
    budget: int,
) -> int:
    """Work on the `top` stacked nodes, children first, for `budget` rows. Return those left."""
    links, below = routes.links, twigs.below
    while top and budget > 0:
        at = top - 1
        node, start, end = twigs.groups[at, 0], twigs.groups[at, 1], twigs.groups[at, 2]
        is_split = _is_split(routes, node)
        budget -= end - start
        opening = is_split and not below[at, LEAVES]
        first = node if opening else int(below[at, LARGEST])
        last = top
        if is_split and (opening or _is_split(routes, first)):
            last = _group(routes, examples, twigs, first, top, 1 if opening else LARGEST_WORD)
        if opening:
            twigs.parents[top:last], below[top:last] = at, 0.0
            top = last
            continue
        errors, weight = _as_leaf(examples, twigs, confidence, at)
        leaves = 1.0
        if is_split:
            raised = (
                0.0 if last > top and (may_widen or last - top <= below[at, LEAVES]) else math.inf
            )
            for group in range(top, last):
                raised += _as_leaf(examples, twigs, confidence, group)[0]
            if errors <= min(raised, below[at, ERRORS]) + MARGIN:
                links[node, TESTED] = -1
            elif raised <= below[at, ERRORS] + MARGIN:
                for field in range(links.shape[1]):
                    links[node, field] = links[first, field]
                routes.thresholds[node], below[at] = routes.thresholds[first], 0.0
                continue
            else:
                errors, leaves = below[at, ERRORS], below[at, LEAVES]
        top -= 1
        if twigs.parents[at] >= 0:
            _report(below[twigs.parents[at]], node, errors, leaves, weight)
    return top


def _is_split(routes: Routes, node: int) -> bool:
    return bool(node < len(routes.links) and routes.links[node, TESTED] >= 0)


def _report(parent: Floats, node: int, errors: float, leaves: float, weight: float) -> None:
    parent[ERRORS] += errors
    parent[LEAVES] += leaves
    most = parent[LARGEST_WEIGHT]
    if not at_least(most, weight) or (at_least(weight, most) and node > parent[LARGEST]):
        parent[LARGEST], parent[LARGEST_WEIGHT] = node, weight


def _group(
    routes: Routes, examples: Examples, twigs: Twigs, node: int, top: int, levels: int
) -> int:
    """Send the top node's rows down from `node`, and stack a group for each place they reach."""
    start, size = twigs.groups[top - 1, 1], len(routes.thresholds)
    rows, stops, sizes = twigs.listed[start : twigs.groups[top - 1, 2]], twigs.stops, twigs.sizes
    for at in range(len(rows)):
        twigs.active[at] = twigs.spare[at] = rows[at]
        stops[rows[at]] = node
    move(routes, examples.cells, levels, twigs.active[: len(rows)], stops)
    last = top
    for row in rows:
        if stops[row] >= size:
            split = stops[row] - size
            value = cell_at(examples.cells, row, routes.links[split, TESTED])
            stops[row] = twigs.first_new_leaves[split] + int(value)
        if not sizes[stops[row]]:
            twigs.groups[last, 0] = stops[row]
            last += 1
        sizes[stops[row]] += 1
    for group in twigs.groups[top:last]:
        group[1], group[2] = start, start + sizes[group[0]]
        sizes[group[0]], start = start, group[2]
    for row in twigs.spare[: len(rows)]:
        twigs.listed[sizes[stops[row]]] = row
        sizes[stops[row]] += 1
    for group in twigs.groups[top:last]:
        sizes[group[0]] = 0
    return last


def _as_leaf(
    examples: Examples, twigs: Twigs, confidence: Confidence, group: int
) -> tuple[float, float]:
    """A group's estimated errors, and its weight."""
    rows = twigs.listed[twigs.groups[group, 1] : twigs.groups[group, 2]]
    weight = stake = most = 0.0
    for row in rows:
        twigs.tally[examples.labels[row]] += examples.weights[row]
    for row in rows:
        label = examples.labels[row]
        own = twigs.tally[label] * examples.costs[label]
        weight, stake, most = weight + twigs.tally[label], stake + own, max(most, own)
        twigs.tally[label] = 0.0
    return estimated_errors(confidence, weight, stake, stake - most), weight

"""C4.5's pruning, which replaces a split by a leaf, or by its heaviest branch with all its rows."""

import math
from typing import NamedTuple

from frozentree._engine.jit.signatures import Floats, Int32s, Ints
from frozentree._engine.kernels.descent import FEATURE, LINKS, Matrix, Routes, descend
from frozentree._engine.kernels.structs import LAST_CELL, at_least

MARGIN = 0.1 + 1e-9
"""A simpler tree wins unless it is estimated to make this many more of the cheapest errors.

The excess keeps rounding from deciding an exact tie.
"""


class Confidence(NamedTuple):
    """How pessimistic the estimate of errors is."""

    level: float
    z: float
    """The normal deviate that leaves `level` in the upper tail."""


class Labels(NamedTuple):
    """Each row's class and weight, and each class's cost."""

    classes: Ints
    weights: Floats
    costs: Floats
    least_cost: float
    tally: Floats
    """A zero for each class."""


class Stack(NamedTuple):
    """The nodes in hand, each with a range of `Sorting.rows` and its children's totals so far."""

    nodes: Ints
    starts: Ints
    ends: Ints
    parents: Ints
    """The place of each node's parent in the stack, or -1."""
    errors: Floats
    leaves: Floats
    heaviest: Ints
    """The heaviest child so far, with its weight and its rank among the branches."""
    heaviest_weights: Floats
    heaviest_ranks: Floats


class Pruned(NamedTuple):
    """For each node and new leaf that is finished: its range of rows, and its subtree's totals."""

    starts: Ints
    ends: Ints
    errors: Floats
    leaves: Floats


class Sorting(NamedTuple):
    """Memory for sorting rows by where they stop. Those without a branch make a *new leaf*."""

    rows: Ints
    """Twice as long as the table. The second half is for the rows that a raising would move."""
    spare: Ints
    batch: Ints
    stops: Int32s
    """The node or new leaf that each row reached."""
    new_leaves: Ints
    """For each split, the number of its first category's new leaf. That for missing comes last."""
    sizes: Ints
    """A zero for each node and new leaf."""


def estimated_errors(confidence: Confidence, weight: float, costed: float, missed: float) -> float:
    """The top of a confidence interval on a leaf's errors, as wide as its true weight says."""
    seen = missed * weight / costed
    errors, z = weight, confidence.z
    counted = max(seen, 1.0) + 0.5
    if counted < weight:  # Wilson's limit, with a continuity correction.
        spread = z * math.sqrt(counted * (1 - counted / weight) + z * z / 4)
        errors = weight * (counted + z * z / 2 + spread) / (weight + z * z)
    if seen < 1:  # The limit is exact for no errors, and a line is drawn from there to one.
        none = weight * (1 - confidence.level ** (1 / weight))
        errors = none + seen * (max(errors, 1.0) - none)
    return errors * costed / weight


def raise_subtrees(
    routes: Routes,
    matrix: Matrix,
    labels: Labels,
    stack: Stack,
    sorting: Sorting,
    pruned: Pruned,
    origins: Ints,
    confidence: Confidence,
    may_widen: bool,
    top: int,
    budget: int,
) -> int:
    """Prune the `top` stacked nodes, children first, for `budget` rows. Return how many are left.

    This edits `routes`, and notes in `origins` which split each node now has, or -1 for none.
    Unless `may_widen`, a branch is not raised if its new leaves would make the subtree larger.
    """
    margin = MARGIN * labels.least_cost
    while top and budget > 0:
        at = top - 1
        node, heaviest = stack.nodes[at], stack.heaviest[at]
        rows, is_split = sorting.rows[stack.starts[at] : stack.ends[at]], _is_split(origins, node)
        budget -= len(rows)
        if is_split and not stack.leaves[at]:  # Its children have not been pruned yet.
            top = _push(routes, matrix, stack, sorting, node, top, 1)
            continue
        errors, weight = _as_leaf(labels, confidence, rows, rows[:0])
        leaves = 1.0
        if is_split:
            raised = raised_leaves = math.inf
            if _is_split(origins, heaviest):
                raised, raised_leaves = _raised(
                    routes, matrix, labels, stack, sorting, pruned, confidence, top
                )
            raised = raised if may_widen or raised_leaves <= stack.leaves[at] else math.inf
            if errors <= min(raised, stack.errors[at]) + margin:
                origins[node] = routes.links[LINKS * node + FEATURE] = -1
            elif raised <= stack.errors[at] + margin:
                for field in range(LINKS):
                    routes.links[LINKS * node + field] = routes.links[LINKS * heaviest + field]
                origins[node] = origins[heaviest]
                routes.thresholds[node] = routes.thresholds[heaviest]
                stack.errors[at] = stack.leaves[at] = stack.heaviest_weights[at] = 0.0
                continue  # The raised branch is pruned again, now with all the rows.
            else:
                errors, leaves = stack.errors[at], stack.leaves[at]
        pruned.starts[node], pruned.ends[node] = stack.starts[at], stack.ends[at]
        pruned.errors[node], pruned.leaves[node] = errors, leaves
        top -= 1
        if stack.parents[at] >= 0:
            split, rank = origins[stack.nodes[stack.parents[at]]], float(node)
            if sorting.new_leaves[split] < sorting.new_leaves[split + 1]:
                rank = float(_new_leaf(routes, matrix, sorting, split, rows[0]))
            _add_to_parent(stack, pruned, at, weight, rank)
    return top


def _is_split(origins: Ints, node: int) -> bool:
    return bool(node < len(origins) and origins[node] >= 0)


def _add_to_parent(stack: Stack, pruned: Pruned, at: int, weight: float, rank: float) -> None:
    """Add a finished node to its parent's totals. The higher rank wins a tie for heaviest."""
    node, parent = stack.nodes[at], stack.parents[at]
    stack.errors[parent] += pruned.errors[node]
    stack.leaves[parent] += pruned.leaves[node]
    most = stack.heaviest_weights[parent]
    is_later = rank > stack.heaviest_ranks[parent]
    if not at_least(most, weight) or (at_least(weight, most) and is_later):
        stack.heaviest[parent], stack.heaviest_weights[parent] = node, weight
        stack.heaviest_ranks[parent] = rank


def _raised(
    routes: Routes,
    matrix: Matrix,
    labels: Labels,
    stack: Stack,
    sorting: Sorting,
    pruned: Pruned,
    confidence: Confidence,
    top: int,
) -> tuple[float, float]:
    """The estimated errors and the leaves of the top node's heaviest branch, given all its rows.

    Only the other branches' rows are sent down it, and only the leaves that they reach change.
    """
    rows, heaviest = sorting.rows, stack.heaviest[top - 1]
    stack.starts[top] = end = len(sorting.spare)
    for at in range(stack.starts[top - 1], stack.ends[top - 1]):
        if not pruned.starts[heaviest] <= at < pruned.ends[heaviest]:
            rows[end], end = rows[at], end + 1
    stack.ends[top] = end
    errors, leaves = pruned.errors[heaviest], pruned.leaves[heaviest]
    for at in range(top + 1, _push(routes, matrix, stack, sorting, heaviest, top + 1, LAST_CELL)):
        leaf, added = stack.nodes[at], rows[stack.starts[at] : stack.ends[at]]
        had = rows[pruned.starts[leaf] : pruned.ends[leaf]]
        errors += _as_leaf(labels, confidence, had, added)[0] - pruned.errors[leaf]
        leaves += len(had) == 0
    return errors, leaves


def _new_leaf(routes: Routes, matrix: Matrix, sorting: Sorting, split: int, row: int) -> int:
    """A row's category at a multiway split, as the number of the new leaf that it would make."""
    offset = matrix.offsets[routes.links[LINKS * split + FEATURE]]
    cell = matrix.values[row * matrix.row_step + offset]
    leaf: int = (
        sorting.new_leaves[split] + int(cell) if cell == cell else sorting.new_leaves[split + 1] - 1
    )
    return leaf


def _push(
    routes: Routes, matrix: Matrix, stack: Stack, sorting: Sorting, node: int, top: int, levels: int
) -> int:
    """Send the top node's rows down from `node`, and stack each place that they reach."""
    start, size = stack.starts[top - 1], len(routes.thresholds)
    stops, sizes = sorting.stops, sorting.sizes
    rows, last = sorting.rows[start : stack.ends[top - 1]], top
    for at in range(len(rows)):
        sorting.batch[at] = sorting.spare[at] = rows[at]
        stops[rows[at]] = node
    descend(routes, matrix, levels, sorting.batch[: len(rows)], stops)
    for row in rows:
        if stops[row] >= size:
            stops[row] = _new_leaf(routes, matrix, sorting, stops[row] - size, row)
        if not sizes[stops[row]]:
            stack.nodes[last], last = stops[row], last + 1
        sizes[stops[row]] += 1
    for at in range(top, last):
        stack.starts[at], stack.ends[at] = start, start + sizes[stack.nodes[at]]
        sizes[stack.nodes[at]], start, stack.parents[at] = start, stack.ends[at], top - 1
        stack.errors[at] = stack.leaves[at] = stack.heaviest_weights[at] = 0.0
    for row in sorting.spare[: len(rows)]:
        sorting.rows[sizes[stops[row]]] = row
        sizes[stops[row]] += 1
    for at in range(top, last):
        sizes[stack.nodes[at]] = 0
    return last


def _as_leaf(labels: Labels, confidence: Confidence, rows: Ints, more: Ints) -> tuple[float, float]:
    """The estimated errors of a leaf with both lots of rows, and its weight."""
    tally, weight, costed, most = labels.tally, 0.0, 0.0, 0.0
    for lot in range(2):
        for row in more if lot else rows:
            tally[labels.classes[row]] += labels.weights[row]
    for lot in range(2):
        for row in more if lot else rows:
            label = labels.classes[row]
            cost = tally[label] * labels.costs[label]
            weight, costed, most = weight + tally[label], costed + cost, max(most, cost)
            tally[label] = 0.0
    return estimated_errors(confidence, weight, costed, costed - most), weight

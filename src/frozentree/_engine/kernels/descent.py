"""Taking many rows down a tree. Cells are floats, with NaN for a missing value.

A split's *keys* are the codes of the categories that it lists.
"""

import math
from typing import NamedTuple

from frozentree._engine.jit.signatures import Bools, Floats, Int32s, Ints
from frozentree._engine.kernels.structs import LAST_CELL

FEATURE, FIRST_CHILD, IF_MISSING, OTHERWISE, FIRST_KEY, LAST_KEY, KEY_STEP, LEFT_SET = range(8)
"""A node's links. `FEATURE` is -1 at a leaf. Its key `i` leads to `FIRST_CHILD + i * KEY_STEP`.

`LEFT_SET` has a bit for each category that goes left, which is tested without a branch that the
processor could mispredict. It is -1 if the keys do not fit in it, and must be searched.
"""
LINKS = 8
_SET_SIZE = 31


class Routes(NamedTuple):
    """A node without keys sends a cell up to its threshold to its first child, or else its second.

    A row that has no branch at node `i` stops at `len(thresholds) + i`. One more leaf, at the end
    of `links`, stands for all those places.
    """

    links: Int32s
    thresholds: Floats
    keys: Floats
    has_keys: bool


class Splits(NamedTuple):
    """What each node tests: its range of keys if it has one, and otherwise its threshold."""

    feature: Int32s
    first_key: Int32s
    last_key: Int32s
    is_multiway: Bools
    missing_left: Bools
    threshold: Floats

    def take(self, nodes: Ints) -> "Splits":
        return Splits(*(field.take(nodes) for field in self))


class Matrix(NamedTuple):
    """A cell is at `row * row_step + offsets[feature]`."""

    values: Floats
    row_step: int
    offsets: Ints


def link_nodes(
    splits: Splits, first_child: Ints, n_children: Ints, is_category: Bools, out: Routes
) -> bool:
    """Fill the links of every split, and return whether any has keys."""
    size, has_keys = len(first_child), False
    for node in range(size):
        link, child = out.links[LINKS * node :], first_child[node]
        first = splits.first_key[node]
        last = splits.last_key[node]
        multiway = splits.is_multiway[node]
        link[FEATURE], link[FIRST_CHILD] = splits.feature[node] if n_children[node] else -1, child
        link[OTHERWISE] = size + node if multiway else child + 1
        link[FIRST_KEY], link[LAST_KEY], link[KEY_STEP], link[LEFT_SET] = first, 0, multiway, 0
        missing_has_branch, out.thresholds[node] = (
            splits.missing_left[node] > 0,
            splits.threshold[node],
        )
        if n_children[node] and first < last:
            has_keys, link[LAST_KEY], out.thresholds[node] = True, last, math.nan
            missing_has_branch = out.keys[last - 1] != out.keys[last - 1]
            link[LEFT_SET] = -1
            if is_category[link[FEATURE]] and not multiway:
                link[LEFT_SET] = _as_set(out.keys[first : last - missing_has_branch])
        last_branch = child + (n_children[node] - 1) * multiway
        link[IF_MISSING] = last_branch if missing_has_branch else link[OTHERWISE]
    out.links[LINKS * size + FEATURE] = -1
    return has_keys


def _as_set(codes: Floats) -> int:
    bits = 0
    for code in codes:
        bits |= 1 << int(code) if code < _SET_SIZE else -1
    return bits


def route(routes: Routes, matrix: Matrix, batch: Ints, nodes: Int32s) -> None:
    """Move each row from its node in `nodes` to the one where it stops."""
    start = 0
    while start < len(nodes):
        end, moving = min(start + len(batch), len(nodes)), 0
        for row in range(start, end):
            batch[moving] = row
            moving += routes.links[LINKS * nodes[row] + FEATURE] >= 0
        descend(routes, matrix, LAST_CELL, batch[:moving], nodes)
        start = end


def descend(routes: Routes, matrix: Matrix, levels: int, batch: Ints, nodes: Int32s) -> None:
    """Take a batch of rows, which are at splits, so many levels down. This overwrites `batch`.

    They descend together, so that the processor overlaps their chains of loads.
    """
    moving = len(batch)
    for at in range(moving):
        batch[at] = batch[at] << 32 | nodes[batch[at]]  # A row, and the node that it is at.
    while moving and levels:
        # Each call is compiled apart, so a tree of thresholds alone gets a shorter loop.
        if routes.has_keys:
            moving = _step(routes, matrix, True, batch[:moving], nodes)
        else:
            moving = _step(routes, matrix, False, batch[:moving], nodes)
        levels -= 1


def _step(routes: Routes, matrix: Matrix, has_keys: bool, batch: Ints, nodes: Int32s) -> int:
    """Go down one level. Gather the rows that are still at splits, and count them."""
    links, size, moving = routes.links, len(routes.thresholds), 0
    for at in range(len(batch)):
        row, node = batch[at] >> 32, batch[at] & 0xFFFFFFFF
        link = links[LINKS * node :]
        cell = matrix.values[row * matrix.row_step + matrix.offsets[link[FEATURE]]]
        reached = link[FIRST_CHILD] + 1 - (cell <= routes.thresholds[node])
        if cell != cell:
            reached = link[IF_MISSING]
        elif has_keys and link[LEFT_SET] < 0:
            reached = _look_up(routes.keys, link, cell)
        elif has_keys:  # An unseen category, or a code over 30, tests bit 31, which is never set.
            code = int(min(max(cell, -1.0), float(_SET_SIZE))) & _SET_SIZE
            reached -= link[LEFT_SET] >> code & 1
        batch[at] += reached - node
    for pair in batch:
        batch[moving] = pair
        nodes[pair >> 32] = node = pair & 0xFFFFFFFF
        moving += links[LINKS * (min(node, size) if has_keys else node) + FEATURE] >= 0
    return moving


def _look_up(keys: Floats, link: Int32s, cell: float) -> int:
    at, size = link[FIRST_KEY] + 0, link[LAST_KEY] - link[FIRST_KEY]
    while size > 1:
        half = size >> 1
        at += half * (keys[at + half] <= cell)
        size -= half
    child: int = link[FIRST_CHILD] + (at - link[FIRST_KEY]) * link[KEY_STEP]
    return child if keys[at] == cell else link[OTHERWISE] + 0

"""The kernel that takes many rows to their leaves. Cells are floats, with NaN for missing."""

from typing import NamedTuple

import numpy as np

from frozentree._engine.arrays import LARGEST_WORD, Floats, Ints

TESTED, FIRST, IF_MISSING, OTHERWISE, FIRST_KEY, LAST_KEY = range(6)
"""A node's links. `TESTED` is its column, or -1 where a row stops; the next three are nodes."""


class Routes(NamedTuple):
    """A node with no keys sends a cell up to its threshold to `FIRST`, and others to the next."""

    links: Ints
    thresholds: Floats
    keys: Floats
    """Sorted within each node."""
    destinations: Ints
    """For each key."""


class Cells(NamedTuple):
    """A cell is at `row * row_step + offsets[column]`."""

    values: Floats
    row_step: int
    offsets: Ints


def route(routes: Routes, cells: Cells, active: Ints, nodes: Ints) -> None:
    """Move each row from its node in `nodes` to the one where it stops."""
    for batch in range(0, len(nodes), len(active)):
        moving = 0
        for row in range(batch, min(batch + len(active), len(nodes))):
            active[moving] = row
            moving += int(routes.links[nodes[row], TESTED] >= 0)
        move(routes, cells, LARGEST_WORD, active[:moving], nodes)


def move(routes: Routes, cells: Cells, levels: int, active: Ints, nodes: Ints) -> None:
    """Take the active rows, which are at splits, so many levels down. This uses up `active`.

    They descend together, so that the processor overlaps their chains of loads. Indices are
    unsigned, which spares Numba a test for counting from the end.
    """
    links, moving = routes.links, np.uint64(len(active))
    for at in range(len(active)):
        active[at] = active[at] << 32 | nodes[active[at]]  # A row, and the node that it is at.
    while moving and levels:
        size, moving, levels = moving, np.uint64(0), levels - 1
        for at in range(size):
            row, node = active[at] >> 32, active[at] & 0xFFFFFFFF
            cell = cell_at(cells, row, links[node, TESTED])
            reached = links[node, FIRST] + 1 - (cell <= routes.thresholds[node])
            if cell != cell:
                reached = links[node, IF_MISSING]
            elif links[node, LAST_KEY]:
                reached = _look_up(routes, links[node], cell)
            active[at] = row << 32 | reached
        for at in range(size):
            word = active[at]
            nodes[np.uint64(word >> 32)], active[moving] = word & 0xFFFFFFFF, word
            moving += np.uint64(links[word & 0xFFFFFFFF, TESTED] >= 0)


def cell_at(cells: Cells, row: int, column: int) -> float:
    cell: float = cells.values[np.uint64(row * cells.row_step + cells.offsets[np.uint32(column)])]
    return cell


def _look_up(routes: Routes, link: Ints, cell: float) -> int:
    at, size = np.int64(link[FIRST_KEY]), np.int64(link[LAST_KEY] - link[FIRST_KEY])
    while size > 1:
        half = size >> 1
        at += half * (routes.keys[at + half] <= cell)
        size -= half
    found: int = routes.destinations[at] if routes.keys[at] == cell else link[OTHERWISE]
    return found

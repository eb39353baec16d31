"""The kernel that takes many rows to their leaves. Cells are floats, with NaN for missing."""

from typing import NamedTuple

import numpy as np

from frozentree._engine.arrays import Floats, Ints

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


def route(routes: Routes, cells: Cells, levels: int, active: Ints, nodes: Ints) -> None:
    """Move each row from its node in `nodes` to the one where it stops, or `levels` down.

    A batch of rows descends together, so that the processor overlaps their chains of loads.
    Indices are unsigned, which spares Numba a test for counting from the end.
    """
    links = routes.links
    for batch in range(0, len(nodes), len(active)):
        moving = np.uint64(0)
        for row in range(batch, min(batch + len(active), len(nodes))):
            active[moving] = row
            moving += np.uint64(links[nodes[row], TESTED] >= 0)
        for _ in range(levels):
            if not moving:
                break
            batch_size, moving = moving, np.uint64(0)
            for at in range(batch_size):
                row = active[at]
                node = np.uint32(nodes[np.uint64(row)])
                offset = cells.offsets[np.uint32(links[node, TESTED])]
                cell = cells.values[np.uint64(row * cells.row_step + offset)]
                reached = links[node, FIRST] + 1 - (cell <= routes.thresholds[node])
                if cell != cell:
                    reached = links[node, IF_MISSING]
                elif links[node, LAST_KEY]:
                    reached = _look_up(routes, links[node], cell)
                nodes[np.uint64(row)], active[moving] = reached, row
                moving += np.uint64(links[np.uint32(reached), TESTED] >= 0)


def _look_up(routes: Routes, link: Ints, cell: float) -> int:
    at, size = np.int64(link[FIRST_KEY]), np.int64(link[LAST_KEY] - link[FIRST_KEY])
    while size > 1:
        half = size >> 1
        at += half * (routes.keys[at + half] <= cell)
        size -= half
    found: int = routes.destinations[at] if routes.keys[at] == cell else link[OTHERWISE]
    return found

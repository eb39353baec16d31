"""The kernel that takes many rows to their leaves. Cells are floats, with NaN for missing."""

from typing import NamedTuple

import numpy as np

from frozentree._engine.arrays import Floats, Ints

TESTED, FIRST, IF_MISSING, OTHERWISE, FIRST_KEY, LAST_KEY = range(6)
"""A node's links. `TESTED` is its column, or -1 where a row stops; the next three are nodes."""


class Routes(NamedTuple):
    """A node with no keys sends a cell to `FIRST`, if at most its threshold, or else to the next."""

    links: Ints
    thresholds: Floats
    keys: Floats
    """Sorted within each node."""
    destinations: Ints
    """For each key."""


def route(
    routes: Routes,
    cells: Floats,
    row_step: int,
    column_step: int,
    levels: int,
    active: Ints,
    nodes: Ints,
) -> None:
    """Move each row from its node in `nodes` to the one where it stops, or `levels` down.

    A batch of rows descends together, so that the processor overlaps their chains of loads.
    """
    links = routes.links
    for batch in range(0, len(nodes), len(active)):
        moving = 0
        for row in range(batch, min(batch + len(active), len(nodes))):
            active[moving] = row
            moving += int(links[nodes[row], TESTED] >= 0)
        for _ in range(levels):
            if not moving:
                break
            kept = 0
            for at in range(moving):
                row = active[at]
                node = np.uint32(nodes[np.uint64(row)])
                cell = cells[
                    np.uint64(row * row_step + np.int64(links[node, TESTED]) * column_step)
                ]
                reached = links[node, FIRST] + (not cell <= routes.thresholds[node])
                if cell != cell:
                    reached = links[node, IF_MISSING]
                elif links[node, LAST_KEY]:
                    reached = _look_up(routes, links[node], cell)
                nodes[np.uint64(row)], active[np.uint64(kept)] = reached, row
                kept += int(links[np.uint32(reached), TESTED] >= 0)
            moving = kept


def _look_up(routes: Routes, link: Ints, cell: float) -> int:
    at, size = np.int64(link[FIRST_KEY]), np.int64(link[LAST_KEY] - link[FIRST_KEY])
    while size > 1:
        half = size >> 1
        at += half * (routes.keys[at + half] <= cell)
        size -= half
    found: int = routes.destinations[at] if routes.keys[at] == cell else link[OTHERWISE]
    return found

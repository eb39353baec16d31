"""Marking the branch that each row takes, and moving every column's cells to match."""

from typing import NamedTuple

from frozentree._engine.jit.signatures import Flags, Int32s, Ints, inner
from frozentree._engine.kernels.structs import Cut, Histogram, Rows, run_end
from frozentree._engine.kernels.thresholds import goes_right


class Marks(NamedTuple):
    """The split of the node in hand."""

    goes_right: Flags
    """Whether each row goes right at a split with two branches."""
    branch: Int32s
    """The branch that each row takes at a split with more."""
    edges: Ints
    """Where each branch starts within the node, and where the last ends."""


def mark_threshold(rows: Rows, cells: Ints, cut: Cut, marks: Marks) -> None:
    right = 0
    for at in range(len(cells)):
        side = goes_right(cut, at)
        marks.goes_right[cells[at] & rows.row_mask] = side
        right += side
    marks.edges[0], marks.edges[1], marks.edges[2] = 0, len(cells) - right, len(cells)


@inner
def mark_categories(
    rows: Rows, cells: Ints, histogram: Histogram, branches: int, marks: Marks
) -> None:
    edges = marks.edges
    for branch in range(branches + 1):
        edges[branch] = 0
    at = category = 0
    while at < len(cells):
        branch, end = histogram.branches[category], run_end(cells, at, rows.rank_shift)
        for cell in cells[at:end]:
            if branches == 2:
                marks.goes_right[cell & rows.row_mask] = branch
            else:
                marks.branch[cell & rows.row_mask] = branch
        edges[branch + 1] += end - at
        at, category = end, category + 1
    for branch in range(branches):
        edges[branch + 1] += edges[branch]


def partition_in_two(cells: Ints, row_mask: int, goes_right: Flags, spare: Ints) -> None:
    """Each cell is written to both sides and one side advances, so no branch is mispredicted."""
    right = 0
    for at in range(len(cells)):
        cell = cells[at]
        cells[at - right] = spare[right] = cell
        right += goes_right[cell & row_mask]
    tail = cells[len(cells) - right :]
    for at in range(right):
        tail[at] = spare[at]


@inner
def partition_in_many(cells: Ints, row_mask: int, marks: Marks, ends: Ints, spare: Ints) -> None:
    """`ends` has room for the position that each branch has reached."""
    for branch in range(len(ends)):
        ends[branch] = marks.edges[branch]
    for cell in cells:
        branch = marks.branch[cell & row_mask]
        spare[ends[branch]] = cell
        ends[branch] += 1
    for at in range(len(cells)):
        cells[at] = spare[at]

"""A tree as a nested partition of its rows, from an `ArrayTree` and back to one."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from frozentree._engine.array_tree import ArrayTree
from frozentree._engine.from_records import from_records
from frozentree._engine.jit.signatures import Flags, Ints
from frozentree._engine.kernels.categories import put_lighter_left
from frozentree._engine.kernels.structs import (
    LAST_CELL,
    MISSING_ALONE,
    MISSING_LEFT,
    MISSING_RIGHT,
    MISSING_UNSEEN,
    THRESHOLD,
    Cut,
    Rows,
)
from frozentree._engine.kernels.thresholds import goes_right, rows_beside
from frozentree._engine.packing import Packed

_Test = tuple[int, int, int]
"""The `LOW`, `HIGH` and `MISSING` fields of a record of growth."""


class Partition(NamedTuple):
    """Some rows of a packed table and, unless they are a leaf, two sides in either order."""

    rows: Ints
    column: int = -1
    sides: tuple["Partition", ...] = ()

    def leaves(self) -> list["Partition"]:
        return [leaf for side in self.sides for leaf in side.leaves()] or [self]

    def height(self) -> int:
        return max((side.height() + 1 for side in self.sides), default=0)

    def replaced(self, new: Mapping[int, "Partition"]) -> "Partition":
        """The tree with new subtrees, given by the `id` of the old ones."""
        if id(self) in new:
            return new[id(self)]
        return self._replace(sides=tuple(side.replaced(new) for side in self.sides))


def partitions_of(packed: Packed, trees: ArrayTree, spans: Sequence[slice]) -> list[Partition]:
    """How each tree divides the rows of its range of positions."""
    listing = packed.cells[-1] & packed.rows.row_mask
    starts = np.empty(len(listing), np.int64)
    for root, span in enumerate(spans):
        starts[packed.in_table(listing[span])] = root
    leaves = trees.route(trees.encode(packed.table.columns, len(listing)), starts)
    places = trees.preorder()
    place_of_row = places[leaves[packed.in_table(np.arange(len(listing)))]]

    def divided(node: int, rows: Ints) -> Partition:
        if not trees.n_children[node]:
            return Partition(rows)
        left, right = trees.children(node)
        is_left = place_of_row[rows] < places[right]
        sides = divided(left, rows[is_left]), divided(right, rows[~is_left])
        return Partition(rows, int(trees.splits.feature[node]), sides)

    return [divided(root, listing[span]) for root, span in enumerate(spans)]


def as_array_tree(packed: Packed, trees: Sequence[Partition], spans: Sequence[slice]) -> ArrayTree:
    """The trees, with their splits written as growth would write them."""
    listing, codes = np.empty(len(packed.table.y), np.int64), list[int]()
    records, nodes = [], [(tree, span.start, 0) for tree, span in zip(trees, spans, strict=True)]

    @cache
    def cell_of_row(column: int) -> Ints:
        cells = np.empty(len(listing), np.int64)
        cells[packed.cells[column] & packed.rows.row_mask] = packed.cells[column]
        return cells

    for node, start, depth in nodes:  # The list grows as it is read, level by level.
        end, test = start + len(node.rows), (0, 0, 0)
        if node.sides:
            cells = np.sort(cell_of_row(node.column)[node.rows])
            sides = np.isin(cells & packed.rows.row_mask, node.sides[1].rows)
            if packed.kinds[node.column] == THRESHOLD:
                lowest_goes_right, test = _threshold_test(packed.rows, cells, sides)
            else:
                lowest_goes_right, test = _category_test(packed.rows, cells, sides, codes)
            left, right = node.sides if sides[0] == lowest_goes_right else node.sides[::-1]
            nodes += (left, start, depth + 1), (right, start + len(left.rows), depth + 1)
        else:
            listing[start:end] = node.rows
        records.append((start, end, depth, node.column, len(node.sides), *test))
    listed = packed._replace(cells=listing[None])
    return from_records(listed, np.array(records, np.int64), np.array(codes, np.int64), False)


def _threshold_test(rows: Rows, cells: Ints, sides: Flags) -> tuple[bool, _Test]:
    """From a node's sorted cells and their sides: whether the first goes right, and the test."""
    present = int(np.count_nonzero((cells ^ LAST_CELL) >> rows.rank_shift))
    below = int(np.count_nonzero(sides[:present] == sides[0]))
    if below == present:
        below, missing = 0, MISSING_ALONE
    elif present == len(cells):
        missing = MISSING_UNSEEN
    else:
        missing = MISSING_LEFT if sides[-1] == sides[0] else MISSING_RIGHT
    cut = Cut(0.0, below, present, missing, 0)
    return goes_right(cut, 0), (*rows_beside(rows, cells, cut), missing)


def _category_test(rows: Rows, cells: Ints, sides: Flags, codes: list[int]) -> tuple[bool, _Test]:
    """As `_threshold_test`. This appends the categories that go left to `codes`."""
    categories, firsts, bins = np.unique(
        cells >> rows.rank_shift, return_index=True, return_inverse=True
    )
    weights = np.bincount(bins, rows.weights[cells & rows.row_mask] if len(rows.weights) else None)
    branches, start = sides[firsts], len(codes)
    put_lighter_left(weights, branches)
    codes += categories[~branches].tolist()
    return bool(branches[0]), (start, len(codes), 0)

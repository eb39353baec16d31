"""Every binary split of some rows, as the cuts of *chains*.

A chain is a list of cells, each with a rank in its high half and a row in its low half. A *cut* is
a position where the rank changes, or the chain's end. The rows before it are *inside* the split,
and all the others are outside, so the inside only grows along a chain.

Each way to order a column gives two chains: up from its lowest value, and down from its highest.
Both stop short of the commonest value, whose rows then cost nothing to sweep.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from frozentree._engine.jit.policy import Kernel
from frozentree._engine.jit.signatures import Flags, Ints
from frozentree._engine.kernels.structs import LAST_CELL, THRESHOLD, run_end
from frozentree._engine.packing import Packed

ROW, RANK_SHIFT = 2**32 - 1, 32

MOST_LEVELS = 8
"""Every subset is tried of up to this many categories, counting a missing value as one."""
_MOST_CELLS = 2**25
"""A table whose subsets would take more cells than this is searched as if it had many levels."""
_MOST_CLASSES = 8
"""With more levels, they are put in order of their share of each of this many commonest classes."""


class Chains(NamedTuple):
    cells: Ints
    edges: Ints
    """Where each chain starts and ends. One more follows the last chain, and lists all the rows."""


def chain_at(chains: Chains, at: int) -> Ints:
    return chains.cells[chains.edges[at] : chains.edges[at + 1]]


def count_of(chains: Chains) -> int:
    """The number of chains, which is also the position of the listing of all the rows."""
    return len(chains.edges) - 2


def is_cut_after(cells: Ints, at: int) -> bool:
    return at + 1 == len(cells) or bool((cells[at] ^ cells[at + 1]) >> RANK_SHIFT)


def tie_key(chain: int, cut: int) -> int:
    """Of equal splits, the least key wins: the first column, and then the lowest threshold.

    An odd chain runs down from the highest value, so its later cuts come first.
    """
    return chain << RANK_SHIFT | (ROW - cut if chain & 1 else cut)


def restrict(chains: Chains, cells: Ints, keep: bool, marks: Flags, out: Chains) -> None:
    """Copy the chains with only the rows of these cells, or with all but those."""
    for cell in chain_at(chains, count_of(chains)):
        marks[cell & ROW] = not keep
    for cell in cells:
        marks[cell & ROW] = keep
    size = out.edges[0] = 0
    for at in range(len(chains.edges) - 1):
        for cell in chain_at(chains, at):
            out.cells[size] = cell
            size += marks[cell & ROW]
        out.edges[at + 1] = size


def fill_chains(orders: Ints, size: int, shift: int, row_mask: int, out: Chains) -> None:
    """Make two chains of each `size` sorted packed cells.

    They stop at the run of equal values from `low` to `high`. That is the longest run, if it has
    over an eighth of the rows, and otherwise the last.
    """
    end = out.edges[0] = 0
    for order in range(len(orders) // size):
        cells = orders[order * size : (order + 1) * size]
        at = low = high = 0
        while at < size:
            after = run_end(cells, at, shift)
            if after - at > max(high - low, size // 8) or (after == size and not high):
                low, high = at, after
            at = after
        for down in range(2):
            rank, previous = 0, cells[size - 1 if down else 0]
            for step in range(size - high if down else low):
                cell = cells[size - 1 - step if down else step]
                rank += (cell ^ previous) >> shift != 0
                out.cells[end], previous = rank << RANK_SHIFT | cell & row_mask, cell
                end += 1
            out.edges[2 * order + down + 1] = end


def chains_of(packed: Packed, span: slice) -> tuple[Chains, Ints, bool]:
    """The chains of a range of positions, the column of each, and whether they hold every split."""
    cells, rows = packed.cells[:, span], packed.rows
    size, shift = cells.shape[1], rows.rank_shift
    room = _MOST_CELLS // (size * max(np.count_nonzero(packed.kinds != THRESHOLD), 1))
    orders, columns, has_all_splits = [], [], True
    for column, (column_cells, kind) in enumerate(zip(cells, packed.kinds.tolist(), strict=False)):
        if kind == THRESHOLD:
            orderings = [column_cells]
            missing = size - column_cells.searchsorted(LAST_CELL >> shift << shift)
            if 0 < missing < size:  # They are also tried below all the values.
                orderings.append(np.roll(column_cells, missing))
        else:
            categories, levels = np.unique(column_cells >> shift, return_inverse=True)
            count = len(categories)
            if count <= MOST_LEVELS and len(_subset_ranks(count)) <= max(room, 2):
                ranks = _subset_ranks(count)
            else:
                ranks, has_all_splits = list(_likely_ranks(packed, column_cells, levels)), False
            unranked = column_cells & (1 << shift) - 1
            orderings = [np.sort(each[levels] << shift | unranked) for each in ranks]
        orders += orderings
        columns += [column] * 2 * len(orderings)
    joined = np.concatenate([*orders, np.empty(0, np.int64)])
    chains = Chains(np.empty(len(joined) + size, np.int64), np.empty(len(columns) + 2, np.int64))
    Kernel(fill_chains)(2 * len(joined), joined, size, shift, rows.row_mask, chains)
    chains.edges[-1] = end = chains.edges[-2] + size
    chains.cells[end - size : end] = cells[-1] & rows.row_mask
    kept = _distinct(chains)
    if not kept.all():
        lengths = np.diff(chains.edges)
        edges = np.append(0, (lengths * kept).cumsum())
        chains = Chains(chains.cells[:end][kept.repeat(lengths)], edges)
    return chains, np.array(columns, np.int64), has_all_splits


def _distinct(chains: Chains) -> Flags:
    """False for a chain of one cut that repeats an earlier one, as one-hot columns do in pairs."""
    kept, seen = np.ones(len(chains.edges) - 1, dtype=bool), set()
    for at in range(count_of(chains)):
        cells = chain_at(chains, at)
        if len(cells) and not cells[-1] >> RANK_SHIFT:
            rows = np.sort(cells).tobytes()
            kept[at] = rows not in seen
            seen.add(rows)
    return kept


@cache
def _subset_ranks(levels: int) -> list[Ints]:
    """Rankings of the levels whose cuts give each way to make two groups.

    These are de Bruijn's symmetric chains of the subsets that leave out the last level.
    """
    nests = [[frozenset[int]()]]
    for level in range(levels - 1):
        longer = [[*nest, nest[-1] | {level}] for nest in nests]
        shorter = [[subset | {level} for subset in nest[:-1]] for nest in nests if len(nest) > 1]
        nests = longer + shorter
    return [
        np.array([sum(level not in subset for subset in nest) for level in range(levels)], np.int64)
        for nest in nests
    ]


def _likely_ranks(packed: Packed, cells: Ints, levels: Ints) -> Iterator[Ints]:
    """Rankings of the levels by their mean target, or by their share of each common class."""
    rows = packed.rows
    weights = rows.costed[cells & rows.row_mask] if len(rows.costed) else np.ones(len(cells))
    if len(rows.targets):
        targets = [rows.targets[cells & rows.row_mask]]
    else:
        classes = cells >> rows.class_shift & rows.class_mask
        common = np.argsort(-np.bincount(classes, weights), kind="stable")[:_MOST_CLASSES]
        targets = [classes == each for each in common[: 1 if len(common) == 2 else None]]
    for each in targets:
        means = np.bincount(levels, weights * each) / np.bincount(levels, weights)
        yield means.argsort(kind="stable").argsort()

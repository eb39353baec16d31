"""A table as sorted packed cells, in an order that does not depend on that of its rows."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from frozentree._engine.jit.signatures import Floats, Ints
from frozentree._engine.kernels.structs import LAST_CELL, THRESHOLD, Rows
from frozentree._model.errors import DataError
from frozentree._table.typed_columns import Column
from frozentree._table.typed_table import TypedTable
from frozentree._threads import ThreadPool

MOST_COUNTS = 2**28
"""The limit on categories times classes, which is the size of a histogram."""
_BLOCK_CELLS = 2**16
_NOTHING = np.empty(0)


class Packed(NamedTuple):
    """A table, ready to grow."""

    table: TypedTable
    cells: Ints
    """A row of packed cells for each column, and one more that lists the table's rows.

    Each is sorted within every node, so growing reorders them.
    """
    rows: Rows
    kinds: Ints
    """How each column splits."""
    averaged: Ints
    """Whether each column counts towards C4.5's average gain."""
    signs: Ints
    """Each column's monotonic direction, or nothing if none has one."""
    bounds: Floats
    """With `signs`, a pending node's lower bound is at `2 * start`, and its upper bound is next."""
    order: Ints | None
    """The table's row for each row number in the cells, if the two differ."""
    unit: float
    """The power of two by which `rows.costed` was divided, to keep its products in range."""

    def copy(self) -> "Packed":
        return self._replace(cells=self.cells.copy(), bounds=self.bounds.copy())

    def in_table(self, rows: Ints) -> Ints:
        return rows if self.order is None else self.order.take(rows)

    def listed_rows(self) -> Ints:
        """The table's row at each position."""
        return self.in_table(self.cells[-1] & self.rows.row_mask)

    @property
    def most_bins(self) -> int:
        return max((len(c.levels) for c in self.table.columns if is_unordered(c)), default=0)


def is_unordered(column: Column) -> bool:
    return column.feature.kind == "categorical" and not column.ranked


def kinds_of(columns: Sequence[Column], splits: int) -> Ints:
    """How each column splits, if `splits` is how categories do."""
    return np.array([splits if is_unordered(c) else THRESHOLD for c in columns], dtype=np.int64)


def pack(table: TypedTable, splits: int, pool: ThreadPool, groups: Ints | None = None) -> Packed:
    """`splits` is how categories split. Each of the rows' `groups` gets a range of positions."""
    size, width, classes = len(table.y), len(table.columns), len(table.target.classes)
    row_bits, class_bits = max(size - 1, 1).bit_length(), max(classes - 1, 0).bit_length()
    # Sums run over targets and weights alone, so sorting by those makes every sum repeatable.
    order = None
    if table.weights is not None:
        order = np.lexsort((table.weights, table.y))
    elif not classes:
        order = np.argsort(table.y)
    y = table.y if order is None else table.y[order]
    weights, costed, unit = _scaled_weights(table, y, order)
    layout = (1 << row_bits) - 1, row_bits, (1 << class_bits) - 1, row_bits + class_bits
    signs = [column.feature.monotonic for column in table.columns]
    packed = Packed(
        table=table,
        cells=np.empty((width + 1, size), dtype=np.int64),
        rows=Rows(_NOTHING if classes else y, weights, costed, *layout),
        kinds=kinds_of(table.columns, splits),
        averaged=np.ones(width, dtype=np.int64),
        signs=np.array(signs if any(signs) else [], dtype=np.int64),
        bounds=np.tile([-np.inf, np.inf], size) if any(signs) else _NOTHING,
        order=order,
        unit=unit,
    )
    _check_size(packed)
    listing = packed.cells[-1]
    listing[slice(None) if order is None else order] = np.arange(size)
    if classes:
        listing |= table.y.astype(np.int64) << row_bits
    step = max(_BLOCK_CELLS // size, 1)
    numbers = [at for at, column in enumerate(table.columns) if not column.levels]
    coded = [at for at, column in enumerate(table.columns) if column.levels]
    jobs = [
        partial(pack_block, packed, columns[at : at + step])
        for pack_block, columns in ((_pack_numbers, numbers), (_pack_levels, coded))
        for at in range(0, len(columns), step)
    ]
    pool = pool if size * width > 2 * _BLOCK_CELLS else ThreadPool(1)
    pool.map(lambda _, job: job(), jobs)
    listing.sort()
    if groups is not None and groups.min() < groups.max():
        keys = groups[packed.in_table(np.arange(size))].astype(np.int64) << 32
        pool.map(lambda _, cells: _group(cells, keys, packed.rows.row_mask), list(packed.cells))
    return packed


def _group(cells: Ints, keys: Ints, row_mask: int) -> None:
    """Sort the cells by their rows' keys, and then as before."""
    cells[:] = cells[np.sort(keys[cells & row_mask] | np.arange(len(cells))) & 0xFFFFFFFF]


def ranges_of(groups: Ints, depths: Ints) -> tuple[Ints, Ints]:
    """The groups that have rows, and the start, end and depth of each once they are packed."""
    sizes = np.bincount(groups, minlength=len(depths))
    filled, ends = sizes.nonzero()[0], sizes.cumsum()
    return filled, np.array([ends - sizes, ends, depths]).T.take(filled, axis=0)


def _check_size(packed: Packed) -> None:
    size, classes = len(packed.table.y), len(packed.table.target.classes)
    if packed.rows.rank_shift + packed.rows.class_shift > 62:
        raise DataError(
            f"{size:,} rows of {classes} classes are too many to hold in memory here: rows squared "
            "times classes must stay below 2**59. Grow the tree in DuckDB or Spark."
        )
    if packed.most_bins * classes > MOST_COUNTS:
        raise DataError(
            f"A column of {packed.most_bins - 1:,} categories times {classes:,} classes is past "
            f"the limit of {MOST_COUNTS:,}. Ignore that column, or merge its rare categories."
        )


def _scaled_weights(table: TypedTable, y: Ints, order: Ints | None) -> tuple[Floats, Floats, float]:
    """The weights, the cost-weighted ones, and the unit of those."""
    if table.weights is None and not table.target.costs:
        return _NOTHING, _NOTHING, 1.0
    weights = costed = np.ones(len(y)) if table.weights is None else table.weights[order]
    if table.target.costs:
        costed = weights * table.class_costs()[y]
    return weights, *in_safe_range(costed)


def in_safe_range(weights: Floats) -> tuple[Floats, float]:
    """The weights divided by a power of two that keeps their products in range, and that power."""
    most = float(weights.max())
    unit = 1.0 if 2**-30 < most < 2**30 else math.ldexp(1, math.frexp(most)[1])
    return np.maximum(weights / unit, 1e-140), unit


def _missing_rank(shift: int) -> int:
    """The rank bits of a missing cell, which are all set."""
    return LAST_CELL >> shift << shift


def _pack_levels(packed: Packed, block: list[int]) -> None:
    """A level's position is its rank. Cells that fit in 32 bits sort in half the time."""
    columns, shift = [packed.table.columns[at] for at in block], packed.rows.rank_shift
    missing = [len(column.levels) - 1 << shift for column in columns]
    kind: Any = np.int32 if max(missing) + (1 << shift) <= 2**31 else np.int64
    cells = np.array([column.values for column in columns], dtype=kind)
    cells <<= shift
    cells |= packed.cells[-1].astype(kind)
    cells.sort(axis=1)
    packed.cells[block] = cells
    for at, first, last in zip(block, missing, cells[:, -1].tolist(), strict=True):
        if last >= first:
            packed.cells[at, packed.cells[at].searchsorted(first) :] |= _missing_rank(shift)


def _pack_numbers(packed: Packed, block: list[int]) -> None:
    """A float's leading bits serve as its rank, since integers sort several times faster."""
    shift = packed.rows.rank_shift
    keys = _sort_keys(np.array([packed.table.columns[at].values for at in block], float), shift)
    in_place = block[-1] - block[0] < len(block)  # Neighbouring columns need no copy.
    cells = packed.cells[block[0] : block[-1] + 1] if in_place else np.empty_like(keys)
    np.bitwise_and(keys, -1 << shift, out=cells)
    lossy = (cells != keys).any(axis=1)
    cells |= packed.cells[-1]
    cells.sort(axis=1)
    for at in lossy.nonzero()[0].tolist():
        _rerank_collisions(packed, cells[at], keys[at])
    if not in_place:
        packed.cells[block] = cells


def _sort_keys(floats: Floats, shift: int) -> Ints:
    """Turn the floats, in place, into integers that sort as they do, with missing ones last."""
    keys, missing, negative = floats.view(np.int64), np.isnan(floats), np.signbit(floats)
    if negative.any():  # From a sign and a size to two's complement, which also joins the zeros.
        keys &= LAST_CELL
        keys *= 1 - 2 * negative.view(np.int8)
    keys[missing] = _missing_rank(shift)
    return keys


def _rerank_collisions(packed: Packed, cells: Ints, keys: Ints) -> None:
    """Where different keys share their leading bits, sort them out and number the ranks afresh."""
    shift, tied = packed.rows.rank_shift, np.zeros(len(cells), dtype=bool)
    tied[1:] = ties_previous = (cells[1:] ^ cells[:-1]).view(np.uint64) < 1 << shift
    tied[:-1] |= ties_previous
    tied_cells = cells[tied]
    tied_keys = keys.take(packed.in_table(tied_cells & packed.rows.row_mask))
    if np.count_nonzero(tied_keys[1:] == tied_keys[:-1]) == np.count_nonzero(ties_previous):
        return
    order = tied_keys.argsort(kind="stable")
    cells[tied] = tied_cells[order]
    ranks = keys  # This reuses the keys' memory.
    ranks[0], ranks[1:] = 0, 1
    ranks[np.flatnonzero(tied)[1:][np.diff(tied_keys[order]) == 0]] = 0
    np.cumsum(ranks, out=ranks)
    ranks <<= shift
    present = cells.searchsorted(_missing_rank(shift))
    cells[:present] &= (1 << shift) - 1
    cells[:present] |= ranks[:present]

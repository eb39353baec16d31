"""What runs on Spark's executors: packing binned rows into blocks, and counting the blocks.

This module is sent by value, so it must import nothing but NumPy and PyArrow. Spark moves one
large binary cell far faster than many small cells, so arrays travel as the bytes of `np.save`.
"""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

_Array: TypeAlias = Any
_Batches: TypeAlias = Iterator[Any]
"""Arrow record batches."""

BLOCK_CELLS = 2**22
_MERGES = (np.add, np.add, np.add, np.add, np.minimum, np.maximum)
"""How each field of `Totals.values` is combined."""


class Exact(NamedTuple):
    """A column's sorted keys, and the code of each."""

    keys: _Array
    codes: _Array

    def find(self, keys: _Array) -> tuple[_Array, _Array]:
        """The code of each key, and whether the key is known."""
        places = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
        return self.codes[places], self.keys[places] == keys


class Ranges(NamedTuple):
    """The greatest number of each bin. Two more bins follow, for greater numbers and for NaN."""

    edges: _Array

    def find(self, numbers: _Array) -> tuple[_Array, _Array]:
        return self.edges.searchsorted(numbers) + np.isnan(numbers), np.True_


class Level(NamedTuple):
    """One level of splits, over the codes of bins.

    A row at leaf `i` moves to leaf `children[starts[i] + code]`, by its code in `columns[i]`.
    """

    columns: _Array
    starts: _Array
    children: _Array


class Request(NamedTuple):
    """What one pass counts. A row's group is its leaf's number and its class."""

    levels: Sequence[Level]
    numbers: _Array
    """The number of each leaf among those that are wanted, or -1."""
    widths: Sequence[int]
    """How many bins each column has."""
    classes: int
    """0 for regression, which has a centre and a scale for each wanted leaf."""
    centres: _Array
    scales: _Array


class Totals(NamedTuple):
    """One column's histograms. An entry's key is `group * width + code`.

    `values` has the rows, then the weights if there are any, and then for regression the offsets,
    squares, lows and highs.
    """

    keys: _Array
    values: Sequence[_Array]


def pack(lookups: Sequence[Exact | Ranges], code_type: str, batches: _Batches) -> _Batches:
    """Each block has the codes of the first columns as one matrix, and then the other columns."""
    pending, cells = [], 0
    for batch in batches:
        pending.append(_coded(lookups, code_type, batch))
        cells += batch.num_rows * batch.num_columns
        if cells >= BLOCK_CELLS:
            yield _block(pending)
            pending, cells = [], 0
    if cells:
        yield _block(pending)


def _coded(lookups: Sequence[Exact | Ranges], code_type: str, batch: Any) -> list[_Array]:
    """A row with an unknown key is dropped, so that the driver finds that the table has changed."""
    columns = [column.to_numpy(zero_copy_only=False) for column in batch.columns]
    codes, known = np.empty((len(lookups), len(batch)), code_type), np.ones(len(batch), bool)
    for at, lookup in enumerate(lookups):
        codes[at], is_known = lookup.find(columns[at])
        known &= is_known
    arrays = [codes, *columns[len(lookups) :]]
    return arrays if known.all() else [array.compress(known, axis=-1) for array in arrays]


def _block(batches: Sequence[Sequence[_Array]]) -> Any:
    arrays = (np.concatenate(parts, axis=-1) for parts in zip(*batches, strict=True))
    return pa.record_batch({"arrays": [_to_bytes(arrays)]})


def count(request: Request, batches: _Batches) -> _Batches:
    """The totals of one partition's blocks, as a row for each column."""
    found: list[Totals] = []
    for batch in batches:
        partition = batch["partition"][0].as_py()
        for cell in batch["arrays"]:
            counted = _counted(request, *_from_bytes(cell))
            found = list(map(_merged, zip(found, counted, strict=True)) if found else counted)
    if found:
        yield from _to_table(partition, found).to_batches()


def _counted(request: Request, codes: _Array, *numbers: _Array) -> Iterator[Totals]:
    """`codes` has each feature, the class if there is one, and the leaf at which a row starts.

    `numbers` has the weights if there are any, and then a regression's targets.
    """
    height, leaves = codes.shape[1], codes[-1].astype(np.intp)
    cells, every_row = codes.ravel(), np.arange(height)
    for columns, starts, children in request.levels:
        own_codes = cells.take((columns * height).take(leaves) + every_row)
        leaves = children.take(starts.take(leaves) + own_codes)
    groups = request.numbers.take(leaves)
    rows = np.flatnonzero(groups >= 0)
    groups, values = groups.take(rows), [own.take(rows) for own in numbers]
    if request.classes:
        groups = groups * request.classes + codes[-2].take(rows)
    else:
        weights, targets = values
        offsets = (targets - request.centres[groups]) * request.scales[groups]
        values = [weights, weights * offsets, weights * offsets * offsets, targets, targets]
    for column, width in zip(codes, request.widths, strict=False):
        yield _by_key(groups * width + column.take(rows), [None, *values])


def _by_key(keys: _Array, values: Sequence[_Array]) -> Totals:
    """Combine the entries that have the same key, in their order. `None` stands for all ones."""
    size = int(keys.max(initial=0)) + 1
    if size <= 8 * len(keys):
        distinct, places = np.arange(size), keys
    else:  # Most of an array with a place for every key would be empty.
        distinct, places = np.unique(keys, return_inverse=True)
    totals = []
    for merge, own in zip(_MERGES, values, strict=False):
        if merge is np.add:
            totals.append(np.bincount(places, own, len(distinct)))
        else:
            totals.append(np.full(len(distinct), np.inf if merge is np.minimum else -np.inf))
            merge.at(totals[-1], places, own)
    filled = np.flatnonzero(totals[0])
    return Totals(distinct[filled], [own[filled] for own in totals])


def _merged(parts: Iterable[Totals]) -> Totals:
    keys, values = zip(*parts, strict=True)
    return _by_key(np.concatenate(keys), [np.concatenate(own) for own in zip(*values, strict=True)])


def merge(partitions: int, table: Any) -> Any:
    """The totals of up to so many neighbouring partitions, as those of one."""
    return _to_table(table["partition"][0].as_py() // partitions, added_up(table))


def added_up(table: Any) -> list[Totals]:
    """Each column's totals. Partitions are added in order, so floats always round the same way."""
    parts: dict[int, list[Totals]] = {}
    table = table.sort_by([("column", "ascending"), ("partition", "ascending")])
    for column, cell in zip(table["column"].to_pylist(), table["arrays"], strict=True):
        keys, *values = _from_bytes(cell)
        parts.setdefault(column, []).append(Totals(keys, values))
    return list(map(_merged, parts.values()))


def _to_table(partition: int, columns: Sequence[Totals]) -> Any:
    return pa.table({
        "partition": [partition] * len(columns),
        "column": range(len(columns)),
        "arrays": [_to_bytes([keys, *values]) for keys, values in columns],
    })  # fmt: skip


def _to_bytes(arrays: Iterable[_Array]) -> bytes:
    file = io.BytesIO()
    for array in arrays:
        np.save(file, array)
    return file.getvalue()


def _from_bytes(cell: Any) -> Iterator[_Array]:
    file = io.BytesIO(data := cell.as_py())
    while file.tell() < len(data):
        yield np.load(file)

"""A whole table taken down a tree: each column read and encoded once, and the rows in chunks."""

import math
from collections.abc import Mapping

import numpy as np

from frozentree._engine.array_tree import ROUTE, ArrayTree
from frozentree._engine.encoding import Encoding, stacked
from frozentree._engine.from_nodes import from_nodes
from frozentree._engine.jit import policy
from frozentree._engine.jit.signatures import Floats, Ints
from frozentree._model.cell_reader import CellReader
from frozentree._model.errors import DataError
from frozentree._model.reading import RowReader
from frozentree._model.routing import follow
from frozentree._model.tree import Tree, derived
from frozentree._table.containers import Data, RawTable, raw_table, read_columns
from frozentree._table.diagnostics import warn_of_lost_categories
from frozentree._table.inference import usual_numbers
from frozentree._table.raw_columns import Array, Coded, RawColumn, as_coded
from frozentree._threads import ThreadPool

_CHUNK_CELLS = 2**18
_THREADED_ROWS = 4000


def arrays_of(tree: Tree) -> ArrayTree:
    """The arrays that the tree was grown as, or else those of its nodes."""
    return derived(tree, from_nodes)


def reader_of(tree: Tree) -> RowReader:
    return derived(tree, _reader)


def _reader(tree: Tree) -> RowReader:
    """The arrays say what the tree tests, which saves walking its nodes."""
    arrays = arrays_of(tree)
    tested = [arrays.encodings[at] for at in arrays.tested]
    return RowReader(tree, {e.feature.name: set(e.levels or ()) for e in tested})


def names_for(tree: Tree, table: RawTable) -> list[str] | None:
    return reader_of(tree).numbered_names(len(table.columns)) if table.numbered else table.names


def tested_columns(tree: Tree, table: RawTable) -> dict[str, RawColumn]:
    """The columns that the tree tests, found by name if they have names, or else by position."""
    reader = reader_of(tree)
    if not table.height:
        return {cell.name: np.empty(0) for cell in reader.cells}
    names = names_for(tree, table)
    if names is None and len(table.columns) != len(reader.names):
        raise reader.wrong_width(len(table.columns))
    by_name = reader.require(dict(zip(names or reader.names, table.columns, strict=True)))
    given = {cell.name: by_name[cell.name] for cell in reader.cells}
    columns = dict(zip(given, read_columns(given, table.height, None), strict=True))
    for cell in reader.cells if table.index is not None else ():
        warn_of_lost_categories(cell, columns[cell.name])
    return columns


def codes_of(raw: RawColumn, reader: CellReader, encoding: Encoding) -> Floats:
    if encoding.levels is None and not isinstance(raw, Coded):
        return raw
    column = as_coded(raw)
    if encoding.levels is None and (numbers := usual_numbers(column.cells)) is not None:
        return numbers.take(column.codes)
    codes = np.full(len(column.cells), np.nan)
    for at, cell in enumerate(column.cells):
        try:
            codes[at] = encoding.code(reader.read(cell))
        except DataError as error:
            if len(rows := np.flatnonzero(column.codes % len(codes) == at)):
                raise DataError(f"Row {rows[0]} (counting from 0): {error}") from None
    return codes.take(column.codes)


def tested_codes(tree: Tree, columns: Mapping[str, RawColumn]) -> tuple[list[Floats], Ints]:
    """The codes of each column that the tree tests, and each feature's position among those."""
    arrays = arrays_of(tree)
    pairs = zip(reader_of(tree).cells, arrays.tested, strict=True)
    codes = [codes_of(columns[reader.name], reader, arrays.encodings[at]) for reader, at in pairs]
    places = np.zeros(len(arrays.encodings), dtype=np.int64)
    places[arrays.tested] = range(len(codes))
    return codes, places


def stops_in(tree: Tree, data: Data) -> Ints:
    """As `stops_of`, for a user's table."""
    table = raw_table(data, keep_blank=True)
    return stops_of(tree, tested_columns(tree, table), table.height, table.matrix)


def stops_of(
    tree: Tree, columns: Mapping[str, RawColumn], size: int, matrix: Array | None = None
) -> Ints:
    """The node of `arrays_of(tree)` that answers for each row. `matrix` may be the table."""
    arrays, readers = arrays_of(tree), reader_of(tree).cells
    codes, places = tested_codes(tree, columns)
    stops = np.zeros(size, dtype=np.int32)
    if not codes:
        return stops
    are_raw = all(new is columns[reader.name] for new, reader in zip(codes, readers, strict=True))
    # An array of numbers is copied by whole rows, unless most of its columns are not tested.
    if matrix is not None and are_raw and _is_compact(matrix, len(codes)):
        places[arrays.tested] = [reader.position for reader in readers]
    else:
        matrix = None
    step = min(max(_CHUNK_CELLS // len(codes), 128), max(math.ceil(size / 2), _THREADED_ROWS))

    def route_chunk(_: int, start: int) -> None:
        # Either copy reads memory in order, and leaves the cells in the processor's cache.
        rows = slice(start, min(start + step, size))
        if matrix is None:
            cells = stacked([column[rows] for column in codes], rows.stop - start)
        else:
            cells = matrix[rows].astype(float)
        stops[rows] = arrays.route(cells, columns=places)

    _ = arrays.routes  # They are made here, or else each thread would make its own.
    with ThreadPool(None if policy.prepare([ROUTE], arrays.routing_steps(size)) else 1) as pool:
        pool.map(route_chunk, range(0, size, step))
    if arrays.nodes is not None and arrays.splits.is_multiway.any():
        _require_defaults(tree, columns, stops)
    return stops


def _is_compact(matrix: Array, tested: int) -> bool:
    return matrix.dtype.kind in "fiu" and matrix.shape[1] <= 4 * tested


def _require_defaults(tree: Tree, columns: Mapping[str, RawColumn], stops: Ints) -> None:
    """Raise the error that `predict` would, if a row stops at a split that has no default."""
    arrays, readers = arrays_of(tree), {reader.name: reader for reader in reader_of(tree).cells}
    for stop in np.unique(stops[arrays.n_children[stops] > 0]).tolist():
        if (split := arrays.nodes[stop]).default is None:
            column = as_coded(columns[split.feature])
            cell = column.cells[column.codes[(stops == stop).argmax()]]
            follow(split, readers[split.feature].read(cell))

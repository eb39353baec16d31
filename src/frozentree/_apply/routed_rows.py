"""A whole table taken down a tree: each column read and encoded once, and the rows in chunks."""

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
from frozentree._table.containers import RawTable, read_columns
from frozentree._table.diagnostics import warn_of_lost_categories
from frozentree._table.inference import usual_numbers
from frozentree._table.raw_columns import Array, Coded, RawColumn, as_coded
from frozentree._threads import ThreadPool

_CHUNK_CELLS = 2**17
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
    return RowReader(tree, {own.feature.name: set(own.levels or ()) for own in tested})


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


def stops_of(
    tree: Tree, columns: Mapping[str, RawColumn], size: int, matrix: Array | None = None
) -> Ints:
    """The node of `arrays_of(tree)` that answers for each row. `matrix` may be the table."""
    arrays, readers = arrays_of(tree), reader_of(tree).cells
    pairs = list(zip(readers, arrays.tested, strict=True))
    codes = [codes_of(columns[own.name], own, arrays.encodings[at]) for own, at in pairs]
    as_given = all(new is columns[own.name] for new, own in zip(codes, readers, strict=True))
    if (
        matrix is None
        or not as_given
        or matrix.dtype.kind not in "fiu"
        or matrix.shape[1] > 4 * len(codes)
    ):
        matrix = None
    places = np.zeros(len(arrays.encodings), dtype=np.int64)
    places[arrays.tested] = range(len(codes)) if matrix is None else [r.position for r in readers]
    stops, step = np.zeros(size, dtype=np.int32), max(_CHUNK_CELLS // max(len(codes), 1), 128)
    step = min(step, max(-(-size // 2), _THREADED_ROWS))

    def route_chunk(_: int, start: int) -> None:
        # Either copy reads memory in order, and leaves the cells in the processor's cache.
        rows = slice(start, min(start + step, size))
        if matrix is None:
            cells = stacked([column[rows] for column in codes], rows.stop - start)
        else:
            cells = matrix[rows].astype(float)
        stops[rows] = arrays.route(cells, columns=places)

    if codes:
        with ThreadPool(None if policy.prepare([ROUTE], arrays.routing_steps(size)) else 1) as pool:
            pool.map(route_chunk, range(0, size, step))
    if arrays.nodes is not None and arrays.splits.is_multiway.any():  # A default may be absent.
        for stop in np.unique(stops[arrays.n_children[stops] > 0]).tolist():
            if (split := arrays.nodes[stop]).default is None:
                column, reader = as_coded(columns[split.feature]), {r.name: r for r in readers}
                cell = column.cells[column.codes[(stops == stop).argmax()]]
                follow(split, reader[split.feature].read(cell))  # This raises the usual error.
    return stops

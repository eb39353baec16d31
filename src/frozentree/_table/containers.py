"""Any container of rows, as columns that are read only when they are asked for."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import chain, combinations
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from frozentree._model.errors import DataError, WrongTypeError
from frozentree._model.messages import listed, shown
from frozentree._model.reading import column_names, field_names, names_in, no_bom
from frozentree._table.frames import (
    frame_columns,
    from_pandas,
    from_series,
    is_native_text,
    is_pandas_column,
    pandas_index,
)
from frozentree._table.raw_columns import Array, RawColumn, from_array, from_sequence
from frozentree._threads import ThreadPool

Data: TypeAlias = Any
"""Rows (sequences, mappings, or attrs or dataclass instances), a NumPy array or a dataframe."""

FILE_HINT = (
    "If it came from a file, check the delimiter that the file was read with, and look for a "
    "delimiter at the end of a line, or a title line above the header."
)
_THREADED_ROWS = 10_000


class RawTable(NamedTuple):
    """A table's columns, each still in the form that it came in."""

    names: list[str] | None
    columns: Sequence[Any]
    height: int
    first_row: Sequence[Any] = ()
    """The first row, if the rows have no names, since it may be a header."""
    keyed: bool = False
    """The rows are mappings, so no column is the last."""
    matrix: Array | None = None
    """The whole table, if it is one array."""
    numbered: bool = False
    """The columns have no names, but the labels 0, 1, 2, ..."""
    index: Any = None
    """The row labels, if it is a pandas dataframe."""


class _AbsentColumn(NamedTuple):
    """Stands for a column that some mappings lack. That is an error only if it is read."""

    row: int


def raw_table(data: Data, *, keep_blank: bool = False) -> RawTable:
    """The short rows that `csv` makes of blank lines are skipped unless `keep_blank`."""
    table = _raw_table(data, keep_blank)
    if table.names and len(set(table.names)) < len(table.names):
        repeated = [name for name, times in Counter(table.names).items() if times > 1]
        raise DataError(f"More than one column is named {listed(repeated)}. Rename or drop one.")
    if len(table.first_row) and (first := no_bom(cell := table.first_row[0])) is not cell:
        return table._replace(columns=[[first, *table.columns[0][1:]], *table.columns[1:]])
    return table


def require_same_order(*row_labels: Any) -> None:
    """Rows are matched by position, which is wrong if pandas labels them alike in another order."""
    indexes = [index for index in row_labels if index is not None]
    for one, other in combinations(indexes, 2):
        if len(one) == len(other) and not one.equals(other) and _same_labels(one, other):
            raise DataError(
                "The table, its labels or its weights have the same pandas index in different "
                "orders, but rows are matched by position. Put them in one order, as with "
                "y.loc[X.index], or pass y.to_numpy() if the positions are right."
            )


def _same_labels(one: Any, other: Any) -> bool:
    return bool(one.nlevels == other.nlevels and one.isin(other).all() and other.isin(one).all())


def _raw_table(data: Data, keep_blank: bool) -> RawTable:
    if isinstance(data, np.ndarray):
        return _from_array(data)
    if isinstance(data, str | bytes | os.PathLike):
        raise WrongTypeError(
            f"Expected a table; got {shown(data)}. Read a file with csv, pandas or Polars first."
        )
    if isinstance(data, Mapping):
        raise WrongTypeError(
            "Expected rows; got one mapping. Put a lone row in a list, "
            "or make a dataframe of a mapping of columns."
        )
    if not isinstance(data, list | tuple) and (frame := frame_columns(data)):
        names = column_names(frame[0])
        return RawTable(names, *frame[1:], numbered=names is None, index=pandas_index(data))
    if hasattr(data, "toarray"):
        raise WrongTypeError("Sparse matrices are not supported. Convert it with .toarray().")
    if not isinstance(data, Iterable):
        raise WrongTypeError(f"Expected rows, an array or a dataframe; got {shown(data)}.")
    return _from_rows(list(data), keep_blank)


def _from_array(array: Array) -> RawTable:
    if array.dtype.names:
        return RawTable(list(array.dtype.names), [array[n] for n in array.dtype.names], len(array))
    if array.ndim != 2:
        raise DataError(
            f"A table has rows and columns, but this array's shape is {array.shape}. "
            "Use .reshape(-1, 1) for one column, or .reshape(1, -1) for one row."
        )
    if np.ma.isMaskedArray(array):
        return RawTable(None, list(array.T), len(array))
    array = np.asarray(array)
    return RawTable(None, list(array.T), len(array), array[0] if len(array) else (), matrix=array)


def _from_rows(rows: list[Any], keep_blank: bool) -> RawTable:
    types = set(map(type, rows))
    if any((fields := {kind: field_names(kind) for kind in types}).values()):
        return _from_objects(rows, fields)
    for kind in types:
        if issubclass(kind, str | bytes | Set) or not hasattr(kind, "__len__"):
            at = list(map(type, rows)).index(kind)
            raise WrongTypeError(
                f"A row is a sequence of cells or a mapping, but row {at} is {shown(rows[at])}."
                + (" If this is one row, put it in a list." if at == 0 else "")
            )
    if not rows:
        return RawTable(None, [], 0)
    if any(issubclass(kind, Mapping) for kind in types):
        return _from_mappings(rows)
    if len(set(map(len, rows))) > 1:
        rows = _without_blank_lines(rows, keep_blank)
    names = names_in(rows[0])
    if names and (len(types) > 1 or hasattr(rows[0], "keys")):  # Each row has names of its own.
        each = list(map(names_in, rows))
        if any(its_names not in (names, None) for its_names in each):
            pairs = zip(each, rows, strict=True)
            by_name = [dict(zip(its_names or names, row, strict=True)) for its_names, row in pairs]
            return _from_mappings(by_name)
    columns = _transposed(rows)
    first_row = () if names else [column[0] for column in columns]
    numbered = names is None and hasattr(rows[0], "keys")
    return RawTable(names, columns, len(rows), first_row, numbered=numbered)


def _from_objects(rows: list[Any], fields: Mapping[type, list[str]]) -> RawTable:
    """Rows that are attrs or dataclass instances. `fields` has the names for each type of row."""
    names = fields[type(rows[0])]
    if all(its_names == names for its_names in fields.values()):
        return RawTable(names, [list(map(attrgetter(name), rows)) for name in names], len(rows))
    if plain := [at for at, row in enumerate(rows) if not fields[type(row)]]:
        raise WrongTypeError(
            f"Some rows are attrs or dataclass instances, but row {plain[0]} is "
            f"{shown(rows[plain[0]])}."
        )
    return _from_mappings([{n: getattr(row, n) for n in fields[type(row)]} for row in rows])


def _transposed(rows: list[Any]) -> list[list[Any]]:
    cells, width = list(chain.from_iterable(rows)), len(rows[0])
    return [cells[at::width] for at in range(width)]


def _without_blank_lines(rows: list[Any], keep_blank: bool) -> list[Any]:
    """The rows of the usual length. Any other row is refused unless it is blank."""
    [(usual, _)] = Counter(len(row) for row in rows if not _is_blank(row)).most_common(1) or [
        (0, 0)
    ]
    for at, row in enumerate(rows):
        if len(row) != usual and (keep_blank or not _is_blank(row)):
            raise DataError(
                f"The rows are ragged: most have {usual} cells, but row {at} (counting from 0) has "
                f"{len(row)}: {shown(row)}. {FILE_HINT}"
            )
    return [row for row in rows if len(row) == usual]


def _is_blank(row: Any) -> bool:
    return all(isinstance(cell, str) and not cell.strip() for cell in row)


def _from_mappings(rows: list[Any]) -> RawTable:
    for at, row in enumerate(rows):
        if not isinstance(row, Mapping):
            raise WrongTypeError(f"Some rows are mappings, but row {at} is {shown(row)}.")
        if None in row:  # Where csv.DictReader puts the cells that have no heading.
            raise DataError(f"Row {at} has more cells than there are names. {FILE_HINT}")
    times = Counter(chain.from_iterable(rows))
    columns = [
        list(map(itemgetter(key), rows))
        if times[key] == len(rows)
        else _AbsentColumn(next(at for at, row in enumerate(rows) if key not in row))
        for key in times
    ]
    names = column_names(times)
    return RawTable(names, columns, len(rows), keyed=True, numbered=names is None)


def read_columns(columns: Mapping[str, Any], rows: int, threads: int | None) -> list[RawColumn]:
    """Long columns of text are read on threads, since Arrow and Polars code them outside Python."""
    if rows < _THREADED_ROWS or sum(map(is_native_text, columns.values())) < 2:
        return [read_column(values, name) for name, values in columns.items()]
    with ThreadPool(threads) as pool:
        return pool.map(lambda _, name: read_column(columns[name], name), list(columns))


def read_column(values: Any, name: str) -> RawColumn:
    """One column of a raw table, or the labels or weights that were given apart."""
    try:
        if isinstance(values, np.ndarray) and values.ndim == 1:
            return from_array(values)
        if is_pandas_column(values):
            return from_pandas(values)
        if isinstance(values, _AbsentColumn):
            raise DataError(
                f"The rows are ragged: row {values.row} (counting from 0) has no {name!r}. "
                "Use None for a missing value."
            )
        if isinstance(values, list | tuple):
            return from_sequence(values)
        shape: Sequence[int] = getattr(values, "shape", (0,))
        if len(shape) == 2 and shape[1] == 1:
            return read_column(raw_table(values).columns[0], name)
        is_ordered = isinstance(values, Iterable) and not isinstance(values, Set | Mapping)
        if len(shape) != 1 or not is_ordered or isinstance(values, str | bytes):
            raise WrongTypeError(f"expected one value for each row; got {shown(values)}.")
        return from_series(values)
    except WrongTypeError as error:
        raise WrongTypeError(f"In {name!r}, {error}") from None
    except OverflowError:  # Arrow has dates that Python has not.
        raise DataError(f"{name!r} has a date out of range: years go from 1 to 9999.") from None

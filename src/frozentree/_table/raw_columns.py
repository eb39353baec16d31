"""A column as it was handed over: plain numbers, or its distinct cells and a code for each row."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from frozentree._model.cells import EXACT_INTEGERS, Cell, folded, is_marker, to_cell

Array: TypeAlias = NDArray[Any]


class Coded(NamedTuple):
    """Row `i` holds `cells[codes[i]]`. A cell may be listed twice, or be in no row."""

    cells: list[Cell]
    codes: Array
    declared: bool = False
    """Whether the dataframe's type for the column is a category type."""
    ordered: bool = False
    """Whether that type has an order, which `cells` then follows."""
    all_occur: bool = False
    """Whether every cell but `None` is known to be in some row, which saves looking."""


RawColumn: TypeAlias = Array | Coded
"""An array holds numbers that a float can hold exactly, with NaN for missing."""

_INTEGERS = {int, np.int64, np.int32}
_FLOATS = {float, np.float64, np.float32}
_NONE = type(None)


def from_array(values: Array) -> RawColumn:
    if type(values) is not np.ndarray and np.ma.isMaskedArray(values):
        return from_sequence(list(values))
    kind = values.dtype.kind
    if kind == "f" or (kind in "iu" and _exact(values)):
        return values
    if kind == "b":
        return Coded([False, True], values.astype(np.intp))
    if kind == "M":
        distinct, codes = np.unique(values.astype("datetime64[us]"), return_inverse=True)
        # NumPy gives an int for a year past 9999, which `to_cell` refuses below.
        if int not in map(type, moments := distinct.tolist()):
            return coded(moments, codes)
    return from_sequence(list(values) if kind in "mM" else values.tolist())


def from_sequence(values: Sequence[Any]) -> RawColumn:
    types = set(map(type, values))
    if types <= _FLOATS:
        return np.fromiter(values, np.float64, len(values))
    if types <= _FLOATS | {_NONE}:
        return np.array(values, dtype=np.float64)
    if types <= _INTEGERS | _FLOATS | {_NONE}:
        numbers = np.array(values, dtype=None if types <= _INTEGERS else object)
        if numbers.dtype.kind == "O" and _exact(numbers[numbers.astype(bool)]):
            return numbers.astype(np.float64)
        if numbers.dtype.kind == "i" and _exact(numbers):
            return numbers
    if types == {str}:
        texts, codes = _factorise(values)
        # Only blank text changes on becoming a cell.
        cells = texts if all(map(str.strip, texts)) else list(map(to_cell, texts))
        return Coded(cells, codes, all_occur=True)
    if types <= {str, bytes, float, _NONE}:
        return coded(*_factorise(values), all_occur=True)
    # The type is part of the key, since True == 1.
    keys, codes = _factorise([(type(cell), cell) for cell in map(to_cell, values)])
    return Coded([cell for _, cell in keys], codes)


def _exact(numbers: Array) -> bool:
    if numbers.dtype.kind in "iu" and len(numbers):  # This has less overhead than min and max.
        least, most = numbers.item(numbers.argmin()), numbers.item(numbers.argmax())
        return bool(least >= -EXACT_INTEGERS and most <= EXACT_INTEGERS)
    with np.errstate(invalid="ignore"):
        return not ((numbers > EXACT_INTEGERS) | (numbers < -EXACT_INTEGERS)).any()


def _factorise(values: Sequence[Any]) -> tuple[list[Any], Array]:
    code_of: dict[Any, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(code_of.__getitem__, values), np.intp, len(values))
    return list(code_of), codes


def coded(values: Iterable[Any], codes: Array, all_occur: bool = False) -> Coded:
    """A coded column in which the code -1 means missing."""
    return Coded([*map(to_cell, values), None], codes, False, False, all_occur)


def as_coded(column: RawColumn) -> Coded:
    if isinstance(column, Coded):
        return column
    numbers = column.astype(np.float64)
    least, most = (numbers.min(), numbers.max()) if len(numbers) else (np.nan, np.nan)
    if least > -(2**31) and most < least + 256 < 2**31 and (numbers == np.rint(numbers)).all():
        # A short run of whole numbers needs no sorting.
        run = np.arange(least, most + 1).astype(column.dtype)
        return coded(run.tolist(), (numbers - least).astype(np.intp))
    distinct, codes = np.unique(column, return_inverse=True)
    return coded(distinct.tolist(), codes)


def take(column: RawColumn, rows: Array) -> RawColumn:
    if isinstance(column, Coded):
        return column._replace(codes=column.codes[rows], all_occur=False)
    return column[rows]


def occurring(column: Coded) -> list[Cell]:
    """The column's cells, with `None` in place of those that no row holds."""
    if column.all_occur:
        return column.cells
    used = np.zeros(len(column.cells), dtype=bool)
    used[column.codes] = True
    return [cell if use else None for cell, use in zip(column.cells, used.tolist(), strict=True)]


def gaps(column: RawColumn, markers: bool) -> Array:
    """Which rows are missing, or with `markers`, spell a marker other than "None"."""
    if not isinstance(column, Coded):
        return np.isnan(column)
    missing = [
        cell is None
        or (markers and type(cell) is str and is_marker(cell) and folded(cell) != "none")
        for cell in column.cells
    ]
    return np.array(missing, dtype=bool).take(column.codes)


def height(column: RawColumn) -> int:
    return len(column.codes if isinstance(column, Coded) else column)

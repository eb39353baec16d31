"""Bins for a numeric column with many values, which SQL can find without a long search.

The column is cut at its median, and each part at its own, until even steps across each stretch
share the rows out fairly. A step is a power of two, so dividing by it is exact, and SQL puts every
value in the bin that the edges give.
"""

import math
from datetime import date, datetime, time, timedelta
from typing import Any, NamedTuple

import numpy as np

from frozentree._engine.jit.signatures import Floats, Ints
from frozentree._export.sql_dialects import Dialect
from frozentree._model.cells import EXACT_INTEGERS, Cell
from frozentree._table.typed_columns import Column

CROWDED = 4
"""No bin has more than this many times its share of the rows, apart from its commonest value."""
_EPOCH, _MICROSECOND = datetime(1970, 1, 1), timedelta(microseconds=1)


class Grid(NamedTuple):
    edges: list[Cell]
    """The greatest cell of each bin. Two more bins follow, for greater cells and missing ones."""
    doubles: Floats
    """The edges as doubles, in which a date or a datetime is its microseconds since 1970."""
    sql: str
    """The bin of a cell."""


def grid_for(column: Column, counts: Ints, bins: int, x: str, dialect: Dialect) -> Grid:
    """About `bins` bins for a column whose cells stand for `counts` rows. `x` names it in SQL."""
    values, example = column.values, column.levels[0] if column.levels else 0.0
    if column.levels:
        values = np.array([*map(_number, column.levels[:-1]), math.nan])[values]
    values = values.astype(np.float64) + 0.0  # Adding 0 turns -0.0 into 0.0.
    finite = np.isfinite(values)
    numbers, places = np.unique(values[finite], return_inverse=True)
    shares = np.bincount(places, counts[finite]) * (bins / counts[finite].sum())

    def at_most(at: int) -> str:
        return f"{x} <= {dialect.literal(float(numbers[at]))}"

    def stretch(after: int, last: int, first_bin: int) -> tuple[list[float], str]:
        """The edges and the SQL of the bins above `numbers[after]`, up to `numbers[last]`."""
        low, high = numbers[[after, last]].tolist()
        inside = slice(after + 1, last + 1)
        step = _step(low, high, shares[inside])
        if _is_crowded(np.ceil(numbers[inside] / step), shares[inside]):
            half = int(shares[inside].cumsum().searchsorted(shares[inside].sum() / 2))
            median = min(after + 1 + half, last - 1)
            lower, below = stretch(after, median, first_bin)
            upper, above = stretch(median, last, first_bin + len(lower))
            return lower + upper, f"CASE WHEN {at_most(median)} THEN {below} ELSE {above} END"
        multiples = range(int(low // step) + 1, 1 - int(-high // step))
        # A tiny positive number, divided by a large step, would round to 0.
        raised = f"IF({x} > 0 AND {x} < 1, 1, {x})" if low < 1 < step and high > 0 else x
        multiple = f"CAST(CEIL({raised} / {dialect.literal(step)}) AS BIGINT)"
        edges = [min(at * step, high) for at in multiples]
        return edges, f"{multiple} + {first_bin - multiples.start}"

    last = len(numbers) - 1
    edges, within = stretch(0, last, 1) if last else ([], "0")
    edges = [float(numbers[0]), *edges]
    return Grid(
        [_greatest(edge, example) for edge in edges],
        np.array(edges),
        f"CASE WHEN {at_most(0)} THEN 0 WHEN {at_most(last)} THEN {within} "
        f"WHEN {x} IS NULL THEN {len(edges) + 1} ELSE {len(edges)} END",
    )


def _step(low: float, high: float, shares: Floats) -> float:
    """The least power of two that gives the stretch no more than its share of the bins."""
    steps = max(float(shares.sum() - shares.max()), 1.0)
    least = max(high / steps - low / steps, math.ulp(max(high, -low)))
    return 2.0 ** math.ceil(math.log2(min(least, 2.0**1023)))


def _is_crowded(bins: Floats, shares: Floats) -> bool:
    _, starts = np.unique(bins, return_index=True)
    beside_commonest = np.add.reduceat(shares, starts) - np.maximum.reduceat(shares, starts)
    return bool(beside_commonest.max() > CROWDED)


def _number(value: Any) -> float:
    """A number as a double, and a date or a datetime as its microseconds since 1970."""
    if type(value) is date:
        value = datetime.combine(value, time())
    return float((value - _EPOCH) // _MICROSECOND if isinstance(value, date) else value)


def _greatest(edge: float, example: Any) -> Cell:
    """The greatest cell of the example's kind whose `_number` is at most the edge."""
    if isinstance(example, float) or (isinstance(example, int) and abs(edge) < EXACT_INTEGERS):
        return edge
    # Whole numbers round down to the edge until about halfway to the next double.
    whole = (math.floor(edge) + math.floor(math.nextafter(edge, math.inf))) // 2
    if float(whole) > edge:
        whole -= 1
    if isinstance(example, int):
        return whole
    moment = _EPOCH + whole * _MICROSECOND
    return moment if isinstance(example, datetime) else moment.date()

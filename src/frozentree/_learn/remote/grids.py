"""Bins for a numeric column with many values, which SQL can find without a long search.

The column is cut at a few quantiles, and each stretch between two of them into even steps. A step
is a power of two, so dividing by it is exact, and a bin holds just what its edges say.
"""

import math
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from frozentree._formats.sql_dialects import Dialect
from frozentree._model.cells import EXACT_INTEGERS, Cell
from frozentree._table.raw import Array

STRETCHES = 32
_EPOCH, _MICROSECOND = datetime(1970, 1, 1), timedelta(microseconds=1)


class Grid(NamedTuple):
    """Bin 0 ends at the first knot. Between knots, `x` is in bin `ceil(x / step) + shift`."""

    knots: list[float]
    stretches: list[tuple[float, int]]
    """A step and a shift for each."""
    edges: list[Cell]

    def sql(self, x: str, dialect: Dialect) -> str:
        """The bin of a double. After those with edges come greater values, and then missing."""
        size = len(self.edges)
        found = [
            "0",
            *(
                f"CAST(CEIL({x} / {dialect.literal(step)}) AS BIGINT) + {shift}"
                for step, shift in self.stretches
            ),
            f"CASE WHEN {x} IS NULL THEN {size + 1} ELSE {size} END",
        ]

        def search(low: int, high: int) -> str:
            if low == high:
                return found[low]
            at = (low + high) // 2
            test = f"{x} <= {dialect.literal(self.knots[at])}"
            return f"CASE WHEN {test} THEN {search(low, at)} ELSE {search(at + 1, high)} END"

        return search(0, len(self.knots))


def grid(values: Sequence[Any], weights: Array, bins: int) -> Grid:
    """About `bins` bins for these sorted values, which are numbers, dates or datetimes."""
    numbers = np.array(list(map(_number, values)))
    finite, parts = np.isfinite(numbers), min(STRETCHES, bins)
    # Quantiles are closer towards the ends, where an outlier would stretch the steps.
    shares = (1 - np.cos(np.linspace(0, math.pi, parts + 1))) / 2
    at_shares = np.quantile(numbers[finite], shares, weights=weights[finite], method="inverted_cdf")
    knots: list[float] = np.unique(at_shares).tolist()
    edges, stretches, each = knots[:1], [], bins // parts
    for low, high in pairwise(knots):
        least = max(high / each - low / each, math.ulp(max(high, -low)))
        step = 2.0 ** math.ceil(math.log2(min(least, 2.0**1023)))
        first, last = math.floor(low / step) + 1, math.ceil(high / step)
        stretches.append((step, len(edges) - first))
        edges += [min(at * step, high) for at in range(first, last + 1)]
    return Grid(knots, stretches, [_greatest(edge, values) for edge in edges])


def _number(value: Any) -> float:
    if type(value) is date:
        value = datetime.combine(value, time())
    return float((value - _EPOCH) // _MICROSECOND if isinstance(value, date) else value)


def _greatest(edge: float, values: Sequence[Any]) -> Cell:
    """The greatest cell like these values whose `_number` is at most the edge."""
    example = values[0]
    if isinstance(example, float) or (isinstance(example, int) and abs(edge) < EXACT_INTEGERS):
        return edge
    whole = (math.floor(edge) + math.floor(math.nextafter(edge, math.inf))) // 2
    whole -= float(whole) > edge
    if isinstance(example, int):
        return whole
    moment = _EPOCH + whole * _MICROSECOND
    return moment if isinstance(example, datetime) else moment.date()

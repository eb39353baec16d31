"""Sets of one feature's cells, as bit masks over the few cells that a tree can tell apart."""

import math
from bisect import bisect_right
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime
from itertools import count, pairwise
from typing import Any

from frozentree._model.cell_reader import CellReader
from frozentree._model.cells import EXACT_INTEGERS, Cell, to_cell
from frozentree._model.checks import tested_values
from frozentree._model.columns import Feature
from frozentree._model.conditions import AtMost
from frozentree._model.errors import DataError
from frozentree._model.nodes import MultiwaySplit, Split

_EXTREMES: dict[str | None, tuple[Any, Any]] = {
    "number": (-math.inf, math.inf),
    "date": (date.min, date.max),
    "datetime": (datetime.min, datetime.max),
}


class CellSets:
    """Bit `i` of a mask stands for `cells[i]`, and for every cell that all splits treat alike.

    The cells that have an order come first, from the lowest, and `ordered` is their mask. The
    missing cell is last.
    """

    def __init__(self, feature: Feature, splits: Iterable[Split]) -> None:
        tested = {value for split in splits for value in tested_values(split)} - {None}
        reader = CellReader(feature, tested=tested)
        distinct = _distinct_cells(reader)
        if feature.kind == "numeric":
            ordered, unordered = distinct, []
        else:
            ordered = [cell for cell in feature.order if _can_occur(reader, cell)]
            in_order = set(ordered)
            unordered = [cell for cell in distinct if cell not in in_order]
        self.cells: list[Any] = [*ordered, *unordered, None]
        self.ordered, self._every = (1 << len(ordered)) - 1, (1 << len(self.cells)) - 1
        self._positions = {cell: at for at, cell in enumerate(self.cells)}
        self._known: dict[int, list[int]] = {}

    def example(self, mask: int) -> Any:
        """A cell of a mask. `cells[0]` is the last choice, as it may be -inf, which reads badly."""
        return self.cells[first_bit(mask & ~1 or mask)]

    def has_masks(self, split: Split) -> bool:
        """Whether `masks` has already worked them out."""
        return id(split) in self._known

    def masks(self, split: Split) -> list[int]:
        """The cells that go to each child of a split, and then those that have no branch."""
        if id(split) not in self._known:
            self._known[id(split)] = self._masks(split)
        return self._known[id(split)]

    def _masks(self, split: Split) -> list[int]:
        if isinstance(split, MultiwaySplit):
            branches = [self._mask([value]) for value in split.branches]
            return [*branches, self._every ^ self._mask(split.branches)]
        if isinstance(test := split.condition, AtMost):
            missing = len(self.cells) - 1
            n_left = bisect_right(self.cells, test.threshold, hi=missing)
            left = ((1 << n_left) - 1) | (test.missing << missing)
        else:
            left = self._mask(tested_values(split))
        return [left, self._every ^ left]

    def _mask(self, cells: Iterable[Cell]) -> int:
        # Setting the bits of an int one by one would take quadratic time.
        bits = bytearray(len(self.cells) // 8 + 1)
        for cell in cells:
            byte, bit = divmod(self._positions[cell], 8)
            bits[byte] |= 1 << bit
        return int.from_bytes(bits, "little")


def first_bit(mask: int) -> int:
    return last_bit(mask & -mask)


def last_bit(mask: int) -> int:
    return mask.bit_length() - 1


def _can_occur(reader: CellReader, cell: Cell) -> bool:
    """Whether a row can have this cell: reading neither refuses it nor makes it another."""
    return cell in reader.known or (not reader.has_intervals and reader.read(cell) == cell)


def _distinct_cells(reader: CellReader) -> list[Any]:
    """The tested cells, and one from each range or group of cells that no test tells apart."""
    if reader.holds == "bool":
        return [False, True]
    if reader.holds == "text":
        new = next(text for n in count(1) if not reader.match(text := f"unseen {n}"))
        return [*sorted(reader.known), *([] if reader.has_intervals else [new])]
    bounds: list[Any] = sorted({*reader.tested, *_EXTREMES[reader.holds]})
    inner = (_between(low, high) for low, high in pairwise(bounds))
    return sorted([*bounds, *(cell for cell in inner if cell is not None)])


def _between(low: Any, high: Any) -> Any:
    """A cell above `low` and below `high`, or `None` if there is no such cell."""
    cell: Any
    if isinstance(low, date):
        cell = low + low.resolution
    elif low == -math.inf:
        cell = 0 if high > 0 else math.ceil(high) - 1
    elif (cell := math.floor(low) + 1) >= high and abs(low) < EXACT_INTEGERS:
        cell = (low + high) / 2
    with suppress(DataError):  # The integer is too long to be a cell.
        return to_cell(cell) if low < cell < high else None
    return None

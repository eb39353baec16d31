"""The tests that a binary split can make of one cell."""

from collections.abc import Iterable
from typing import Any, TypeAlias, final

import attrs

from frozentree._model.cells import Cell, Ordered, in_order, of_one_type, to_cell
from frozentree._model.errors import TreeError, WrongTypeError
from frozentree._model.messages import listed, shown


def _threshold(value: Ordered) -> Ordered:
    cell = to_cell(value)
    if cell is None or isinstance(cell, str | bool):
        raise TreeError(
            f"A threshold is a number, a date or a datetime; got {shown(value)}. "
            "Test a category with Equals or OneOf."
        )
    return cell


def _outcome(value: bool) -> bool:
    if not isinstance(cell := to_cell(value), bool):
        raise WrongTypeError(f"missing is True or False; got {shown(value)}.")
    return cell


def _values(values: Iterable[Any]) -> frozenset[Cell]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise WrongTypeError(f"OneOf takes a set of values; got {shown(values)}. Use Equals.")
    if not (cells := in_order(map(to_cell, values))):
        raise TreeError("OneOf needs at least one value.")
    if not of_one_type(cells):
        raise WrongTypeError(f"OneOf takes values of one type; got {listed(cells)}.")
    return frozenset(cells)


@final
@attrs.frozen(weakref_slot=False)
class AtMost:
    """`value <= threshold`, with `missing` as the outcome for a missing value.

    The threshold is a number, a date or a datetime, and type checkers take it for any of them.
    """

    threshold: Any = attrs.field(converter=_threshold)
    missing: bool = attrs.field(default=False, converter=_outcome)

    def holds(self, cell: Any) -> bool:
        """Whether a row with this cell goes left."""
        return self.missing if cell is None else cell <= self.threshold


@final
@attrs.frozen(weakref_slot=False)
class Equals:
    """The cell is this value. `Equals(None)` reads "is missing"."""

    value: Any = attrs.field(converter=to_cell)

    def holds(self, cell: Cell) -> bool:
        """Whether a row with this cell goes left."""
        return bool(cell == self.value)


@final
@attrs.frozen(repr=False, weakref_slot=False)
class OneOf:
    """The cell is one of these values, of which `None` may be one."""

    values: frozenset[Cell] = attrs.field(converter=_values)

    def holds(self, cell: Cell) -> bool:
        """Whether a row with this cell goes left."""
        return cell in self.values

    def __repr__(self) -> str:
        return f"OneOf({{{listed(in_order(self.values), most=30)}}})"


Condition: TypeAlias = AtMost | Equals | OneOf
"""What a binary split tests. The union is closed, so a `match` over it can be exhaustive."""

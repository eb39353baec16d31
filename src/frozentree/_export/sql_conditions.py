"""The SQL for one test of a cell, exact even for infinities and for integers past 2**53."""

import math
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from frozentree._export.if_chains import CellTest, Relation
from frozentree._export.output_columns import is_double
from frozentree._export.sql_dialects import Dialect
from frozentree._model.cells import EXACT_INTEGERS, Cell
from frozentree._model.errors import FormatError

_LARGEST_DECIMAL = 10**38 - 1


class Operand(NamedTuple):
    """What the tests of a feature compare, and how they write the values to compare it with."""

    sql: str
    literal: Callable[[Any], str]
    integer: str = ""  # The cell's exact integer, which tests of large numbers try first.
    finite: bool = False  # Whether the cell can never be infinite.


def is_large(value: Cell) -> bool:
    """Whether an integer might compare otherwise with the value once rounded to a double."""
    if isinstance(value, float):
        return EXACT_INTEGERS <= abs(value) < math.inf
    return isinstance(value, int) and abs(value) >= EXACT_INTEGERS


def condition_sql(test: CellTest, operand: Operand, dialect: Dialect) -> str:
    """The condition for a WHEN. It is true where the test passes, and else false or NULL."""
    cell, relation, values = operand.sql, test.relation, test.values
    if not values:
        return f"{cell} IS NULL" if test.missing else f"{cell} IS NOT NULL"
    if len(values) > dialect.syntax.items:
        raise FormatError(
            f"A split on {test.feature!r} lists {len(values):,} values, "
            f"and {dialect.name} allows {dialect.syntax.items:,}."
        )
    if operand.finite:  # A test against infinity has the same outcome for every number.
        values = tuple(value for value in values if value not in (math.inf, -math.inf))
        if not values and relation in ("<=", ">"):
            always_passes = (relation, *test.values) in (("<=", math.inf), (">", -math.inf))
            relation = "not in" if always_passes else "in"
    if operand.integer and any(map(is_large, values)):
        compared = _compare_large(operand, relation, values)
    else:
        compared = _compare(cell, relation, list(map(operand.literal, values)))
    return f"{compared} OR {cell} IS NULL" if test.missing else compared


def _compare(cell: str, relation: Relation, literals: Sequence[str]) -> str:
    if not literals:  # SQL has no empty list. Like a list, this gives NULL for a missing cell.
        return f"{cell} {'<>' if relation == 'in' else '='} {cell}"
    if len(literals) > 1:
        return f"{cell} {relation.upper()} ({', '.join(literals)})"
    operator = {"in": "=", "not in": "<>"}.get(relation, relation)
    return f"{cell} {operator} {literals[0]}"


def _compare_large(operand: Operand, relation: Relation, values: Sequence[Cell]) -> str:
    """Integers are compared with integers, and doubles with doubles."""
    numbers = [value for value in values if isinstance(value, int | float)]
    if relation in ("<=", ">"):
        [threshold] = numbers
        integers = [int(max(-_LARGEST_DECIMAL, min(threshold, _LARGEST_DECIMAL)))]
        doubles = [_double_at_most(threshold)]
    else:
        integers = [int(n) for n in numbers if abs(n) <= _LARGEST_DECIMAL and n == int(n)]
        doubles = [float(n) for n in numbers if is_double(n)]
    exact = _compare(operand.integer, relation, list(map(operand.literal, integers)))
    rounded = _compare(operand.sql, relation, list(map(operand.literal, doubles)))
    return f"COALESCE({exact}, {rounded})"


def _double_at_most(number: int | float) -> float:
    """The greatest double that is not above the number."""
    nearest = float(max(-sys.float_info.max, min(number, sys.float_info.max)))
    return nearest if nearest <= number else math.nextafter(nearest, -math.inf)

"""Training rows in exact numbers: how they are counted and partitioned, and how ties are broken."""

import math
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias, TypeVar

from frozentree._model.cells import Cell, in_order, to_cell
from frozentree._model.conditions import Condition
from frozentree._model.errors import WrongTypeError
from frozentree._model.stats import TOLERANCE

T = TypeVar("T")
Exact: TypeAlias = int | Fraction
Rows: TypeAlias = Sequence[Sequence[Any]]

TIE = Fraction(TOLERANCE)


class Example(NamedTuple):
    """A row's cells by name, its label or number, its weight, and the cost of missing its label.

    `bounds` are those that the monotonic splits above have set on the means of further cuts.
    """

    cells: Mapping[str, Cell]
    target: Any
    weight: Exact
    cost: Exact = 1
    bounds: tuple[float | Exact, float | Exact] = (-math.inf, math.inf)


Examples: TypeAlias = Sequence[Example]


def exact(number: float) -> Exact:
    """The same number, in a type whose arithmetic never rounds."""
    return int(number) if number == int(number) else Fraction(number)


def plain_rows(rows: Rows) -> tuple[tuple[Any, ...], ...]:
    """The rows as tuples of built-in values, with `None` for NaN."""
    is_frame, rows = hasattr(rows, "columns"), list(rows)
    if is_frame or any(isinstance(row, str | Mapping) for row in rows):
        raise WrongTypeError(
            "Expected rows that are sequences of cells, with the target last. "
            "For a pandas dataframe, pass list(frame.itertuples(index=False))."
        )
    return tuple(tuple(map(to_cell, row)) for row in rows)


def read_examples(
    rows: Rows,
    names: Sequence[str],
    weights: Sequence[float] | None = None,
    regression: bool = False,
    costs: Mapping[Any, float] | None = None,
) -> Examples:
    """The rows as examples, without those of weight 0."""
    return [
        Example(
            dict(zip(names, cells, strict=True)),
            exact(target) if regression else target,
            exact(times),
            exact((costs or {}).get(target, 1)),
        )
        for (*cells, target), times in zip(
            plain_rows(rows), [1] * len(rows) if weights is None else weights, strict=True
        )
        if times
    ]


def weight(examples: Examples) -> Exact:
    """How many rows the examples stand for."""
    return sum(example.weight for example in examples)


def cost(examples: Examples) -> Exact:
    """The cost-weighted count, which is what it would cost to get every example wrong."""
    return sum(example.weight * example.cost for example in examples)


def by_label(examples: Examples, total: Callable[[Examples], Exact]) -> dict[Cell, Exact]:
    """The `weight` or the `cost` of each label's examples, with the labels in sorted order."""
    labels = in_order({example.target for example in examples})
    return {label: total([e for e in examples if e.target == label]) for label in labels}


def values(examples: Examples, name: str) -> list[Cell]:
    """The distinct cells of a column, in sorted order with missing last."""
    return in_order({example.cells[name] for example in examples})


def partition(examples: Examples, name: str, condition: Condition | None) -> list[Examples]:
    """The examples that go left and right or, with no condition, those of each of `values`."""
    if condition is None:
        return [[e for e in examples if e.cells[name] == v] for v in values(examples, name)]
    left = [e for e in examples if condition.holds(e.cells[name])]
    return [left, [e for e in examples if not condition.holds(e.cells[name])]]


def at_least(amount: Exact, bound: float | Exact) -> bool:
    """Whether the amount reaches the bound, or comes within the tolerance of it."""
    return amount >= bound or amount >= Fraction(bound) * (1 - TIE)


def first_best(options: Sequence[T], key: Callable[[T], Exact], slack: Exact) -> T:
    """The first option whose key is within `slack` of the greatest. This breaks every tie."""
    enough = max(map(key, options)) - slack
    return next(option for option in options if key(option) >= enough)

"""Strategies for training tables whose cells the learners take just as they are."""

import math
from collections.abc import Collection, Sequence
from datetime import date, datetime
from itertools import accumulate, chain, compress, cycle, islice, product, repeat
from operator import getitem
from random import Random
from string import ascii_lowercase, ascii_uppercase
from typing import Any, final

import attrs
from hypothesis import assume
from hypothesis import strategies as st

from frozentree._model.cells import Cell, in_order
from frozentree._model.errors import OptionError
from frozentree._model.messages import listed
from frozentree._model.routing import predict
from frozentree._model.tree import Tree
from frozentree._table.diagnostics import differ_in_most_rows
from frozentree.reference.examples import plain_rows, read_examples, values
from frozentree.reference.from_rows import default_names, infer_feature
from frozentree.testing._cell_strategies import (
    ANY_FLOAT,
    CELLS,
    FLOATS,
    INTEGERS,
    WEIGHTS,
    WORDS,
    one_in,
)
from frozentree.testing._tree_strategies import tree_over

_TYPES = (int, float, str, bool, date, datetime)
_DRAWN_ONE_BY_ONE = 60
"""Hypothesis limits the choices in one example, so a longer table is made from a drawn seed."""


def _frozen_weights(weights: Sequence[float] | None) -> tuple[float, ...] | None:
    return None if weights is None else tuple(weights)


@final
@attrs.frozen
class Table:
    """Rows with the target last, a weight for each or `None`, and the tree that labelled them.

    NumPy's and pandas's cells become built-in ones, and NaN becomes `None`.

    >>> print(Table([(1.5, "A"), (math.nan, "B")], weights=[2, 1]))
    rows = [
        (1.5, 'A'),
        (None, 'B'),
    ]
    weights = [2, 1]
    """

    rows: tuple[tuple[Any, ...], ...] = attrs.field(converter=plain_rows)
    weights: tuple[float, ...] | None = attrs.field(default=None, converter=_frozen_weights)
    hidden: Tree | None = None

    def __str__(self) -> str:
        weights = [] if self.weights is None else [f"weights = {list(self.weights)}"]
        return "\n".join(["rows = [", *(f"    {row}," for row in self.rows), "]", *weights])


@st.composite
def tables(
    draw: st.DrawFn,
    *,
    types: Collection[type] = _TYPES,
    missing: bool = True,
    awkward: bool = True,
    weights: bool = False,
    regression: bool = False,
    min_rows: int = 1,
    max_rows: int = 20,
    min_columns: int = 1,
    max_columns: int = 3,
    min_values: int = 1,
    max_values: int = 6,
    max_classes: int = 3,
) -> Table:
    """Tables whose columns draw on a few values each, so that ties and repeated rows are common.

    Each column has one of the `types`, and chooses among `min_values` to `max_values` values, and
    `None` if `missing`. `awkward` allows neighbouring floats, infinities, integers past 2**53,
    quotes in text, and targets that are tiny or far from zero. `weights` gives most tables weights:
    whole, fractional and zero. No text column differs in so many rows as to be an identifier.
    """
    if not types or not set(types) <= set(_TYPES):
        known = ", ".join(kind.__name__ for kind in _TYPES)
        raise OptionError(f"types are some of the classes {known}; got {listed(types)}.")
    if min(min_rows, min_columns, min_values, max_classes) < 1:
        raise OptionError("min_rows, min_columns, min_values and max_classes are at least 1.")
    # Numbers and text have the most ways to go wrong, so they come up most often.
    choices = [kind for kind in (int, float, str) * 2 + _TYPES if kind in types]
    kinds = draw(st.lists(st.sampled_from(choices), min_size=min_columns, max_size=max_columns))
    pools = []  # The values that each column may take, then the targets, and then the weights.
    for kind in kinds:
        pool = draw(_distinct_values(kind, draw(st.integers(min_values, max_values)), awkward))
        pools.append([*pool, None] if missing and draw(st.booleans()) else pool)
    if regression:
        pools.append(draw(_targets(awkward)))
    else:
        # A first row of nothing but text could be taken for a header.
        labels = [range(max_classes)] if set(kinds) == {str} else _label_sets(max_classes)
        classes = draw(st.integers(min(2, max_classes), max_classes))
        pools.append(list(draw(st.sampled_from(labels)))[:classes])
    if one_in(draw, 5) and min_rows <= len(parity := _parity_rows(pools)) <= max_rows:
        return Table(parity)
    weighted = weights and draw(st.integers(0, 3)) > 0
    pools.append(draw(st.lists(WEIGHTS | st.just(0), min_size=2, max_size=4)) if weighted else [1])
    drawn = draw(_rows_from(pools, min_rows, max_rows))
    times = [row[-1] for row in drawn]
    if not any(times):
        times[0] = 1
    return _without_identifiers(Table([row[:-1] for row in drawn], times if weighted else None))


def _without_identifiers(table: Table) -> Table:
    """Reject a table of which the learners would leave a column out, with or without weights."""
    for rows in table.rows, compress(table.rows, table.weights or repeat(1)):
        for column in zip(*(row[:-1] for row in rows), strict=True):
            texts = [cell for cell in column if isinstance(cell, str)]
            assume(not differ_in_most_rows(len(texts), len(set(texts))))
    return table


def _parity_rows(pools: Sequence[Sequence[Any]]) -> list[tuple[Any, ...]]:
    """Rows like XOR's, where no first split gains anything. Random rows are seldom like that."""
    *columns, targets = (pool[:2] for pool in pools)
    # Only the first three columns vary, so there are at most eight rows.
    choices = [range(len(column) if at < 3 else 1) for at, column in enumerate(columns)]
    return [
        (*map(getitem, columns, bits), targets[sum(bits) % len(targets)])
        for bits in product(*choices)
    ]


def _label_sets(most: int) -> list[Sequence[Cell]]:
    """Up to `most` labels of each type: text, numbers and bools."""
    letters = [ascii_uppercase[n % 26] * (n // 26 + 1) for n in range(most)]
    return [letters, range(most), [False, True]]


def _distinct_values(kind: type, size: int, awkward: bool) -> st.SearchStrategy[list[Any]]:
    """Up to `size` distinct values of one type. The first option for each type is plain."""

    def some(cells: st.SearchStrategy[Any]) -> st.SearchStrategy[list[Any]]:
        drawn = min(size, _DRAWN_ONE_BY_ONE)
        return st.lists(cells, min_size=drawn, max_size=drawn, unique=True)

    def next_floats(start: float) -> list[float]:
        steps = accumulate([math.inf] * (size - 1), math.nextafter, initial=start)
        return [number + 0.0 for number in steps]

    options: list[st.SearchStrategy[list[Any]]]
    if kind is int:
        runs = st.sampled_from(INTEGERS).map(lambda start: list(range(start, start + size)))
        options = [
            st.just(list(range(size))),
            runs,
            some(st.sampled_from(INTEGERS) | st.integers()),
        ]
    elif kind is float:
        tenths = st.just([n / 10 for n in range(1, size + 1)])
        edges = st.sampled_from(FLOATS)
        options = [tenths, edges.map(next_floats), some(edges | ANY_FLOAT)]
    elif kind is str:
        letters = st.just(list(ascii_lowercase[:size]))
        options = [letters, st.permutations(WORDS).map(lambda words: list(words[:size]))]
    elif kind is bool:
        options = [st.just([False, True][:size])]
    elif kind is date:
        options = [some(CELLS["date"])]
    else:  # A column of nothing but midnights would be read as dates.
        options = [some(CELLS["datetime"].map(lambda at: at.replace(hour=at.hour or 1)))]
    return st.one_of(options) if awkward else options[0]


def _targets(awkward: bool) -> st.SearchStrategy[list[float]]:
    """A few targets for a regression. Awkward ones may be close together and far from zero."""

    def spread(offset: float, step: float, counts: list[int]) -> list[float]:
        return [offset + step * count for count in counts]

    counts = st.lists(st.integers(0, 9), min_size=2, max_size=6, unique=True)
    if not awkward:
        return st.builds(spread, st.just(0.0), st.just(1.0), counts)
    offsets, steps = st.sampled_from([0.0, 3.3, -1e9]), st.sampled_from([1.0, 0.1, 1e-9])
    anything = st.lists(st.floats(-1e12, 1e12), min_size=2, max_size=6)
    return st.builds(spread, offsets, steps, counts) | anything


@st.composite
def _rows_from(
    draw: st.DrawFn, pools: Sequence[Sequence[Any]], least: int, most: int
) -> list[tuple[Any, ...]]:
    """Rows with a value from each pool."""
    if most <= _DRAWN_ONE_BY_ONE:
        row = st.tuples(*map(st.sampled_from, pools))
        # Hypothesis seldom draws a long list. Three lists joined are longer, and shrink as well.
        lists = [draw(st.lists(row, min_size=size, max_size=most)) for size in (least, 0, 0)]
        return list(chain(*lists))[:most]
    size, random = draw(st.integers(least, most)), Random(draw(st.integers(min_value=0)))
    return [tuple(map(random.choice, pools)) for _ in range(size)]


@st.composite
def with_weights(draw: st.DrawFn, base: st.SearchStrategy[Table]) -> Table:
    """The tables of `base`. Most of those that have no weights are given some."""
    table = draw(base)
    if table.weights is not None or draw(st.integers(0, 3)) == 0:
        return table
    pattern = [draw(WEIGHTS), *draw(st.lists(WEIGHTS | st.just(0), min_size=1, max_size=6))]
    weights = list(islice(cycle(pattern), len(table.rows)))
    return _without_identifiers(attrs.evolve(table, weights=weights))


def targets_of(table: Table) -> set[Any]:
    """The targets of the rows that have any weight."""
    return {row[-1] for row in compress(table.rows, table.weights or repeat(1))}


def for_poisson(table: Table) -> Table:
    """The table with targets that Poisson loss allows: none below 0, and not all of them 0.

    A target that is tiny beside the largest becomes 0, since a sum in floats may lose it.
    """
    largest = max(map(abs, targets_of(table)))

    def count(target: float) -> float:
        if largest < 1e-100:
            return 1.0
        return abs(target) if abs(target) > largest * 1e-5 else 0.0

    return Table([(*cells, count(target)) for *cells, target in table.rows], table.weights)


def separable_tables(base: st.SearchStrategy[Table] | None = None) -> st.SearchStrategy[Table]:
    """The tables of `base`, or of `tables()`, changed so that equal rows have equal targets."""

    def relabel(table: Table) -> Table:
        targets = {row[:-1]: row[-1] for row in reversed(table.rows)}
        return Table([(*row[:-1], targets[row[:-1]]) for row in table.rows], table.weights)

    return (tables() if base is None else base).map(relabel)


@st.composite
def hidden_tree_tables(draw: st.DrawFn, base: st.SearchStrategy[Table] | None = None) -> Table:
    """The tables of `base`, or of `tables()`, labelled by a small tree, kept as `hidden`."""
    table = draw(tables() if base is None else base)
    names = default_names(table.rows)
    examples = read_examples(table.rows, names)
    columns = [
        (infer_feature(examples, name, {}), [v for v in values(examples, name) if v is not None])
        for name in names
    ]
    hidden = tree_over(draw, columns, in_order({row[-1] for row in table.rows}))
    labelled = [(*row[:-1], predict(hidden, row[:-1])) for row in table.rows]
    return Table(labelled, table.weights, hidden)

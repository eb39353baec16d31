"""A table to learn from: every column typed, or one message with all that is wrong."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from frozentree._model.cell_reader import CellReader
from frozentree._model.cells import Cell, tidy
from frozentree._model.columns import Feature, Kind, Target, costed
from frozentree._model.errors import DataError, FrozenTreeError
from frozentree._model.messages import shown
from frozentree._table import diagnostics, review
from frozentree._table.containers import RawTable, read_column, read_columns
from frozentree._table.diagnostics import Fault
from frozentree._table.raw_columns import Array, Coded, RawColumn, as_coded, gaps, height, take
from frozentree._table.roles import Roles
from frozentree._table.typed_columns import (
    Column,
    ReadOptions,
    amounts,
    class_labels,
    feature_column,
    is_regression_target,
    ranks,
    with_codes_as_categories,
)

T = TypeVar("T")


class TypedTable(NamedTuple):
    """The rows that have any weight."""

    features: tuple[Feature, ...]
    columns: list[Column]
    """The features that are not unused."""
    target: Target
    y: Array
    """Each row's position in `target.classes`, or its number."""
    weights: Array | None
    """Each row's weight times its repeats, or `None` if all are 1."""
    repeats: Array | None = None
    """How many identical rows each stands for, or `None` if all are 1."""
    groups: Array | None = None
    """Each row's position among the sorted values of `groups=`."""
    times: Array | None = None
    """The same for `time=`."""

    def row_weights(self) -> Array:
        return np.ones(len(self.y)) if self.weights is None else self.weights

    def class_costs(self) -> Array:
        return class_costs(self.target)

    def require_valid_targets(self) -> None:
        if self.target.loss == "poisson" and self.y.min() < 0:
            raise DataError(
                f"The Poisson loss is for counts and rates, but {self.target.name!r} has "
                f"{self.y.min():g}, which is negative."
            )

    def with_costs(self, costs: Mapping[Any, float] | None) -> "TypedTable":
        return self._replace(target=costed(self.target, costs))


def class_costs(target: Target) -> Array:
    """The cost of missing each of `target.classes`."""
    return np.array([target.costs.get(label, 1.0) for label in target.classes])


class ColumnReader:
    """Reads columns, without the rows of weight 0, and gathers their faults.

    `kept` has the positions of the rows to read, or is `None` for all of them.
    """

    def __init__(
        self, rows: int, weights: Any = None, repeats: Any = None, kept: Array | None = None
    ) -> None:
        self.rows, self.kept = rows, kept
        self.faults: list[str] = []
        given, times = self._factor("weight", weights), self._factor("repeat", repeats)
        product = given if times is None else times if given is None else given * times
        if product is not None and not product.all():
            if not len(heavy := np.flatnonzero(product)):
                raise DataError("Every weight is zero, so the table has no rows.")
            self.kept = heavy if kept is None else kept[heavy]
            product, times = product[heavy], None if times is None else times[heavy]
        self.weights, self.repeats = (
            None if values is None or (values == 1).all() else values for values in (product, times)
        )

    def _factor(self, what: str, values: Any) -> Array | None:
        if values is None:
            return None
        given = self.read(f"{what}s", values, partial(_unambiguous_amounts, what=what, least=0))
        self.finish()
        return given

    def read(self, name: str, values: Any, typed: Callable[[RawColumn], T]) -> T | None:
        return self.check(name, self.of_kept(column_of(values, name, self.rows)), typed)

    def check(
        self, name: str, raw: RawColumn, typed: Callable[[RawColumn], T], note: str = ""
    ) -> T | None:
        """The typed column, or `None` if it has a fault, which `finish` reports with the note."""
        try:
            return typed(raw)
        except Fault as fault:
            place = "".join(self._place(as_coded(raw), cell) for cell in fault.cell)
            self.faults.append(f"{name!r} {fault.problem}{place}. {fault.fix}.{note}")
            return None

    def of_kept(self, raw: RawColumn) -> RawColumn:
        return raw if self.kept is None else take(raw, self.kept)

    def _place(self, column: Coded, cell: Cell) -> str:
        texts = [c if c is None else str(tidy(c)).strip() for c in (cell, *column.cells)]
        matches = np.array([text == texts[0] for text in texts[1:]])
        at = int(matches[column.codes].argmax())
        row = at if self.kept is None else self.kept[at]
        return f": row {row} (counting from 0) is {'empty' if cell is None else shown(cell)}"

    def finish(self) -> None:
        if len(self.faults) > 1:
            raise DataError(
                "\n- ".join([f"{len(self.faults)} columns are at fault:", *self.faults])
            )
        if self.faults:
            raise DataError(self.faults[0])


def column_of(values: Any, name: str, rows: int) -> RawColumn:
    raw = read_column(values, name)
    if height(raw) != rows:
        raise DataError(f"{name!r} has {height(raw)} values for {rows} rows.")
    return raw


def filled_rows(table: RawTable, labels: RawColumn, markers_are_gaps: bool) -> Array | None:
    """The positions of the rows that are not wholly empty, or `None` if that is all of them."""
    empty = gaps(labels, markers_are_gaps)
    for values in table.columns:
        if not empty.any():
            return None
        with suppress(FrozenTreeError):  # A column that cannot be read may well be ignored.
            empty &= gaps(read_column(values, ""), markers_are_gaps)
    if empty.all():
        raise DataError("The table has no rows that are not empty.")
    return np.flatnonzero(~empty) if empty.any() else None


def _unambiguous_amounts(raw: RawColumn, what: str, **limits: float) -> Array:
    if isinstance(raw, Coded):
        diagnostics.refuse_ambiguous_points(raw.cells, versions=False)
    return amounts(raw, what, **limits)


def read_table(
    table: RawTable,
    roles: Roles,
    kinds: Mapping[str, Kind],
    reading: ReadOptions,
    start: Mapping[str, CellReader],
    threads: int | None,
) -> TypedTable:
    """`kinds` is what the options say that columns are, and `start` how a given tree reads some."""
    wanted = {name: given for name, given in roles.features.items() if kinds.get(name) != "unused"}
    if not wanted:
        raise DataError("The table has no feature columns: all are ignored.")
    per_row, target_kind = roles.per_row, kinds.get(roles.target_name)
    labels, filled = column_of(roles.target, roles.target_name, table.height), None
    if reading.has_real_rows:
        filled = filled_rows(table, labels, target_kind != "categorical")
    reader = ColumnReader(table.height, per_row.get("weights"), per_row.get("repeats"), filled)
    raw_columns = dict(zip(wanted, read_columns(wanted, table.height, threads), strict=True))
    stated = {name for name, raw in raw_columns.items() if isinstance(raw, Coded) and raw.declared}
    stated.update(kinds, start)

    def typed_feature(name: str, raw: RawColumn) -> Column:
        column = feature_column(name, raw, kinds.get(name), reading, start.get(name))
        if name in stated or not reading.few_numbers_are_categories:
            return column
        rows = height(raw) if reader.repeats is None else reader.repeats.sum()
        return with_codes_as_categories(column, rows)

    read = [
        reader.check(name, reader.of_kept(raw), partial(typed_feature, name))
        for name, raw in raw_columns.items()
    ]
    typed_target = partial(_target, kind=target_kind, regression=reading.regression)
    note = f" It {review.ASSUMED_TARGET}." if roles.target_is_assumed else ""
    found = reader.check(roles.target_name, reader.of_kept(labels), typed_target, note)
    groups, times = (
        reader.read(option, per_row[option], partial(ranks, ordered=option == "time"))
        if option in per_row
        else None
        for option in ("groups", "time")
    )
    reader.finish()
    assert found is not None
    y, classes = found
    if filled is not None and float not in map(type, tidied := list(map(tidy, classes))):
        classes = tidied  # An empty row makes pandas read whole numbers as floats.
    target = Target(roles.target_name, classes)

    columns = {c.feature.name: c for c in read if c and c.feature.kind != "unused"}
    if kinds.keys().isdisjoint(columns):
        review.refuse_data_as_names([column.feature for column in columns.values()], target)
    inferred = [c for name, c in columns.items() if name not in stated and name != roles.only]
    for name in review.review_features(
        inferred, len(wanted) == 1, reading.is_identifier_in_database
    ):
        del columns[name]
    if table.names and reading.has_real_rows:
        unnamed = [c for name, c in columns.items() if name not in kinds and name not in start]
        review.warn_of_leaks(unnamed, target, y)
    if not target_kind:
        review.review_target(target, y, roles.target_is_assumed)
    features = tuple(
        columns[name].feature if name in columns else Feature(name, "unused")
        for name in roles.features
    )
    used = list(columns.values())
    return TypedTable(features, used, target, y, reader.weights, reader.repeats, groups, times)


def _target(raw: RawColumn, kind: Kind | None, regression: bool | None) -> tuple[Array, list[Cell]]:
    if regression is None:
        regression = kind == "numeric" if kind else is_regression_target(raw)
    if not regression:
        return class_labels(raw, kind == "categorical")
    if kind:
        return amounts(raw, "target"), []
    numbers = _unambiguous_amounts(raw, "target")
    diagnostics.refuse_total(numbers)
    return numbers, []

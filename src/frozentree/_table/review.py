"""The checks on a table whose columns are all typed: identifiers, a lost header, a wrong target."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from frozentree._model.cells import HOLDS
from frozentree._model.columns import Feature, Target
from frozentree._model.errors import DataError
from frozentree._model.messages import listed, shown
from frozentree._model.stats import TOLERANCE
from frozentree._table import diagnostics
from frozentree._table.diagnostics import warn
from frozentree._table.inference import distinct_texts, spelled_type
from frozentree._table.raw_columns import Array
from frozentree._table.typed_columns import Column

ASSUMED_TARGET = "is the target only because it is the last column. Name another with target="
_CLEAR_TREND = 5.0
_UNLESS_MEANT = "Clean the column, or name it in categorical= if that is meant"


def review_features(
    columns: Sequence[Column], is_alone: bool, is_identifier: Callable[[Column], bool] | None
) -> list[str]:
    """Warn of the columns that are doubtful, and return the names of the identifiers.

    A feature that `is_alone` is never taken for row numbers. `is_identifier` is a further test.
    """
    identifiers = []
    for column in columns:
        name, texts = column.feature.name, distinct_texts(column.levels)
        numbers = np.empty(0) if is_alone else _numbers(column)
        if (
            diagnostics.is_identifier(column.values, len(texts))
            or (diagnostics.names_an_identifier(name) and diagnostics.are_serial_numbers(numbers))
            or (is_identifier and is_identifier(column))
        ):
            identifiers.append(name)
        elif diagnostics.are_row_numbers(numbers):
            warn(
                f"{name!r} looks like row numbers. Name it in ignore= if so, and otherwise in "
                "numeric=."
            )
        elif doubt := diagnostics.rival_spellings(texts):
            warn(f"{name!r} {doubt}. {_UNLESS_MEANT}.")
    if identifiers:
        warn(
            "These columns look like identifiers or row numbers, which say nothing of new rows, "
            f"so they are left out: {listed(identifiers, most=100)}. Name a column in ignore= to "
            "end this warning, or in categorical= or numeric= to use it."
        )
    return identifiers


def _numbers(column: Column) -> Array:
    """The column's numbers in any order, or none if it is plain that they do not all differ."""
    if column.feature.holds != "number" or 0 < len(column.levels) <= len(column.values):
        return np.empty(0)
    return np.array(column.levels[:-1], dtype=object) if column.levels else column.values


def review_target(target: Target, y: Array, is_assumed: bool) -> None:
    """Warn if the last column is unlikely to be the target, or if a class has two spellings."""
    texts, may_be_wrong = distinct_texts(target.classes), is_assumed and len(y) > 1
    if may_be_wrong and y.min() == y.max():
        warn(f"{target.name!r} has only one value, and {ASSUMED_TARGET}.")
    elif may_be_wrong and diagnostics.is_identifier(y, len(texts)):
        warn(f"{target.name!r} differs in nearly every row, and {ASSUMED_TARGET}.")
    elif doubt := diagnostics.rival_spellings(texts):
        warn(f"{target.name!r} {doubt}. {_UNLESS_MEANT}.")


def warn_of_leaks(columns: Sequence[Column], target: Target, y: Array) -> None:
    """A feature may be the labels, left in by mistake. A few rows could agree by chance."""
    for column in columns if len(y) >= 20 else ():
        if _equals_target(column, target, y) and y.min() < y.max():
            warn(
                f"{column.feature.name!r} equals the target in every row. If it is the target, "
                "name it in ignore=. If not, name it in categorical= or numeric=."
            )


def _equals_target(column: Column, target: Target, y: Array) -> bool:
    """The first row mostly rules it out, which saves comparing the rest."""
    first = column.values.item(0)
    if column.levels or not target.classes:
        is_alike = first == y.item(0) and tuple(column.levels[:-1]) == target.classes
        return is_alike and np.array_equal(column.values, y)
    is_alike = first == target.classes[y.item(0)]
    return is_alike and np.array_equal(column.values, np.array(target.classes)[y])


def warn_of_reversed_directions(
    columns: Sequence[Column],
    target: Target,
    y: Array,
    weights: Array | None,
    repeats: Array | None,
) -> None:
    """With classes such as "bad" and "good", `monotonic=` may have been meant for the first."""
    texts = distinct_texts(target.classes)
    constrained = [column for column in columns if column.feature.monotonic]
    if not constrained or not texts or spelled_type(texts) != "text":
        return
    weights, repeats = (np.ones(len(y)) if each is None else each for each in (weights, repeats))
    trend = sum(c.feature.monotonic * _trend(c, y, weights, repeats) for c in constrained)
    if trend < -_CLEAR_TREND * math.sqrt(len(constrained)):
        first, last = map(shown, texts)
        warn(
            f"monotonic= is about the probability of {last}, which sorts last, but the rows "
            f"clearly run the other way. If it was meant for {first}, swap 1 and -1. "
            "To end this warning, make the target True for one class and False for the other."
        )


def _trend(column: Column, y: Array, weights: Array, repeats: Array) -> float:
    """The weighted rank correlation of a column with two classes, in standard errors."""
    values = column.values
    present = values < len(column.levels) - 1 if column.levels else ~np.isnan(values)
    ranks, labels = np.unique(values[present], return_inverse=True)[1], y[present]
    shares = weights[present] / weights[present].sum()
    ranks, labels = ranks - shares @ ranks, labels - shares @ labels
    if (spread := math.sqrt((shares @ ranks**2) * (shares @ labels**2))) < TOLERANCE:
        return 0.0
    error = math.sqrt(shares @ (shares / repeats[present]))  # One over the root of Kish's count.
    return float(shares @ (ranks * labels) / spread / error)


def refuse_data_as_names(features: list[Feature], target: Target) -> None:
    """A file without a header loses its first row to the names; joined files repeat theirs."""
    name, classes = target.name, target.classes
    holds = HOLDS[type(classes[0])] if classes else "number"
    if not diagnostics.could_be_among(name, holds, classes):
        return
    among = [f.name for f in features if diagnostics.could_be_among(f.name, f.holds, f.categories)]
    # Whole numbers alone are names often enough: years, or what is left of pandas's 0, 1, 2, ...
    if 2 * len(among) > len(features) and not all(map(str.isdigit, [*among, name])):
        raise DataError(
            f"The column names ({listed([*among, name])}) look like values of their columns. "
            "Either the table has no header and its first row was taken for one (in pandas, pass "
            "header=None; in Polars, has_header=False), or a header is among the rows. If "
            "neither, name one of the features in categorical= or numeric=."
        )

"""A raw column to a typed one: a feature, a target or the weights."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from frozentree._model.cell_reader import BOOLS, CellReader, read_as
from frozentree._model.cells import EXACT_INTEGERS, Cell, Holds, folded, in_order, parse_date, tidy
from frozentree._model.columns import Feature, Kind
from frozentree._model.errors import DataError
from frozentree._table import diagnostics, inference
from frozentree._table.diagnostics import Fault
from frozentree._table.raw_columns import Array, Coded, RawColumn, as_coded, occurring

LARGEST = 1e100
"""The limit on a weight or a regression target, so that sums of squares stay finite."""

_WANTED = {"number": "a number", "bool": "True or False"}


class Column(NamedTuple):
    """A feature's values: numbers with NaN for missing, or else positions in `levels`."""

    feature: Feature
    values: Array
    levels: Sequence[Cell] = ()
    """In order, with `None` always last."""
    ranked: bool = False
    """The categories are in their declared order, and split in it."""


class ReadOptions(NamedTuple):
    """Where learners differ in how they read a column."""

    regression: bool | None = False
    """`None` leaves it to `is_regression_target`."""
    few_numbers_are_categories: bool = False
    keep_declared_order: bool = False
    is_identifier_in_database: Callable[[Column], bool] | None = None
    """For columns that only stand in for a database's: whether the real one is an identifier."""

    @property
    def has_real_rows(self) -> bool:
        """A database's stand-in has the values of each column, but not side by side in rows."""
        return self.is_identifier_in_database is None


def feature_column(
    name: str,
    raw: RawColumn,
    kind: Kind | None,
    reading: ReadOptions,
    start: CellReader | None = None,
) -> Column:
    """`kind` is what the options say that the column is, and `start` how a given tree reads it."""
    named_categorical = kind == "categorical"
    kind = start.kind if start else kind
    if not isinstance(raw, Coded):
        if raw[0] != raw[0] and np.isnan(raw).all():
            return Column(Feature(name, "unused"), raw)
        if kind != "categorical" and (not start or start.holds == "number"):
            return Column(Feature(name, "numeric", holds="number"), raw)
        raw = as_coded(raw)
    if raw.declared and kind is None:
        kind = "categorical"
    ranked = raw.ordered and kind == "categorical" and reading.keep_declared_order
    cells = raw.cells if ranked else occurring(raw)
    if kind is None:
        diagnostics.refuse_ambiguous_points(cells)
    if kind != "categorical" and (numbers := inference.usual_numbers(cells)) is not None:
        return feature_column(name, numbers.take(raw.codes), kind, reading, start)
    cells = _known_cells(cells, start) if start else _typed_cells(cells, kind, named_categorical)
    if (holds := inference.common_type(cells)) is None:
        return Column(Feature(name, "unused"), raw.codes)
    if kind == "categorical" or holds in ("text", "bool"):
        cells = _one_number_type(cells) if holds == "number" else cells
        values, levels = level_codes(cells, raw.codes, ranked)
        return Column(Feature(name, "categorical", categories=levels[:-1]), values, levels, ranked)
    if holds == "number" and not any(type(c) is int and abs(c) > EXACT_INTEGERS for c in cells):
        numbers = np.array(cells, dtype=np.float64).take(raw.codes)
        return Column(Feature(name, "numeric", holds=holds), numbers)
    return Column(Feature(name, "numeric", holds=holds), *level_codes(cells, raw.codes))


def _typed_cells(cells: list[Any], kind: Kind | None, named_categorical: bool) -> list[Cell]:
    """The cells, all of the one type that they hold or spell."""
    holds = inference.common_type(cells)
    if holds == "text":
        cells = inference.cleaned_texts(cells, named_categorical)
        holds = _type_of_text(inference.distinct_texts(cells), kind)
    if holds is None or holds == "text":
        return cells
    if holds == "bool" and kind == "numeric":
        raise Fault("holds bools, which are categories", "Take it out of numeric=")
    cells = _read_all(holds, cells)
    return _read_all("date", cells) if holds == "datetime" and inference.are_days(cells) else cells


def _type_of_text(texts: list[str], kind: Kind | None) -> Holds:
    if kind == "numeric":
        return "datetime" if any(map(parse_date, texts)) else "number"
    spelled = inference.spelled_type(texts)
    if spelled == "bool":
        return "bool" if inference.are_mixed_bools(texts) else "text"
    if spelled == "text" and kind is None:
        diagnostics.refuse_malformed_numbers(texts)
    return "text" if kind else spelled


def _known_cells(cells: list[Cell], start: CellReader) -> list[Cell]:
    """The cells as a given tree reads them. Categories that are new to it are read as usual."""
    if start.holds != "text":
        return _read_all(start.holds, cells, "The splits of start= need that")
    matches = [None if cell is None else start.match(cell) for cell in cells]
    if not any(matches):
        return _typed_cells(cells, "categorical", False)
    texts = inference.cleaned_texts(cells, False)
    # A bare node lists no categories, so where the table has "a" too, "A" is another category.
    present = set() if start.categories else set(texts)
    pairs = zip(matches, texts, strict=True)
    return [text if match is None or match in present else match for match, text in pairs]


def _read_all(holds: Holds, cells: list[Cell], fix: str = "Clean it") -> list[Cell]:
    read: list[Cell] = []
    try:
        read.extend(read_as(holds, cell) for cell in cells)
    except DataError:
        wanted = _WANTED.get(holds, "an ISO date")
        raise Fault(f"has a cell that is not {wanted}", fix, cells[len(read)]) from None
    return read


def _one_number_type(cells: list[Any]) -> list[Cell]:
    """The numbers as ints if all are whole, and otherwise as floats."""
    whole = [tidy(cell) for cell in cells]
    if not any(isinstance(cell, float) for cell in whole):
        return whole
    return [c if c is None or abs(c) > EXACT_INTEGERS else float(c) for c in cells]


def level_codes(cells: list[Cell], codes: Array, ranked: bool = False) -> tuple[Array, list[Cell]]:
    """Each row's position among the distinct cells, and those cells."""
    present = [cell for cell in dict.fromkeys(cells) if cell is not None]
    levels = [*(present if ranked else in_order(present)), None]
    position = {level: at for at, level in enumerate(levels)}
    return np.array([position[cell] for cell in cells], dtype=np.int32).take(codes), levels


def with_codes_as_categories(column: Column, rows: float) -> Column:
    """The column as categories if it holds a few whole numbers, and otherwise as it is."""
    if column.feature.holds != "number":
        return column
    # The first rows mostly rule it out, which saves finding all the distinct values.
    if not inference.are_codes(column.levels or column.values[:100].tolist(), rows):
        return column
    coded = Coded(list(column.levels), column.values) if column.levels else as_coded(column.values)
    if not inference.are_codes(occurring(coded), rows):
        return column
    return feature_column(column.feature.name, coded, "categorical", ReadOptions())


def ranks(raw: RawColumn, ordered: bool) -> Array:
    """Each row's position among the sorted values of a column of groups, or of times."""
    is_text = isinstance(raw, Coded) and not (ordered and not raw.ordered)
    options = ReadOptions(keep_declared_order=ordered)
    column = feature_column("", raw, "categorical" if is_text else "numeric", options)
    values = column.values
    missing = values == len(column.levels) - 1 if column.levels else np.isnan(values)
    if column.feature.kind == "unused" or missing.any():
        raise _missing("value", raw, missing)
    return np.unique(values, return_inverse=True)[1]


def is_regression_target(raw: RawColumn) -> bool:
    """Whether a target is for regression: it has fractions, or over 100 different numbers."""
    try:
        column = feature_column("", raw, None, ReadOptions())
    except Fault:  # Reading it as labels reports what is wrong with labels.
        return False
    if column.feature.holds != "number" or column.feature.kind != "numeric":
        return False
    numbers = np.unique(column.values[np.isfinite(column.values)])
    if len(numbers) > diagnostics.MOST_NUMBER_LABELS or (numbers % 1).any():
        return True
    if len(numbers) > 10:
        problem = f"holds {len(numbers)} different whole numbers, which may be classes or amounts"
        raise Fault(problem, 'Pass task="classification" or task="regression"')
    return False


def class_labels(raw: RawColumn, named_categorical: bool) -> tuple[Array, list[Cell]]:
    """Each row's position among the sorted classes, and the classes."""
    column = as_coded(raw)
    cells = occurring(column)
    holds = inference.common_type(cells)
    if holds == "text":
        cells = _text_labels(cells, named_categorical)
    elif holds and len(set(map(type, cells)) - {type(None)}) > 1:
        cells = _read_all(holds, cells)
        cells = _one_number_type(cells) if holds == "number" else cells
    labels, classes = by_class(cells, column)
    if not named_categorical:
        diagnostics.refuse_measurements(classes)
    return labels, classes


def _text_labels(cells: list[Cell], named_categorical: bool) -> list[Cell]:
    """The labels as they are written, but a class that is written in several ways gets one."""
    texts = inference.cleaned_texts(cells, named_categorical)
    bools = inference.spelled_type(inference.distinct_texts(texts)) == "bool"
    keys = [BOOLS[folded(text)] if bools and text else text for text in texts]
    written: dict[Cell, set[str]] = {}
    for key, cell in zip(keys, cells, strict=True):
        written.setdefault(key, set()).add(str(tidy(cell)))
    label = {
        key: max(map(str.strip, ways) if len(ways) > 1 else ways) for key, ways in written.items()
    }
    return [None if key is None else label[key] for key in keys]


def by_class(cells: list[Cell], column: Coded) -> tuple[Array, list[Cell]]:
    """As `level_codes` for the column's `cells` as they were read. None may be missing."""
    labels, (*classes, _) = level_codes(cells, column.codes)
    if labels.max() == len(classes):
        raise _missing("label", column, labels == len(classes))
    return labels, classes


def _missing(what: str, raw: RawColumn, missing: Array) -> Fault:
    column = as_coded(raw)
    cell, fix = column.cells[column.codes[missing.argmax()]], "Drop such rows, or fill them in"
    if what in ("label", "target") and 2 * missing.sum() > len(missing):
        fix += ". If another column is the one to predict, give target="
    if missing.all():
        fix += ". In a file, look for a delimiter at the end of each line but the header"
    elif what == "label" and cell is not None:
        fix += ". If that is a class, name the target in categorical="
    elif what == "label" and missing.sum() > 1 and inference.common_type(column.cells) == "text":
        fix = (
            "pandas reads a class named None or NA as missing, unless read_csv is given "
            f"keep_default_na=False, na_values=['']. If that is not the cause: {fix}"
        )
    return Fault(f"has a missing {what}", fix, cell)


def amounts(raw: RawColumn, what: str, least: float = -LARGEST) -> Array:
    """A regression target, or weights, as floats."""
    if isinstance(raw, Coded):
        values = _floats(occurring(raw), what)[raw.codes]
    else:
        values = raw.astype(np.float64) + 0.0
    if len(bad := np.flatnonzero(~((values >= least) & (values <= LARGEST)))):
        if np.isnan(values[bad[0]]):
            raise _missing(what, raw, np.isnan(values))
        column = as_coded(raw)
        raise Fault(
            f"has a {what} that is {'negative, ' * (least == 0)}not finite or too large",
            f"Each must be from {least:g} to {LARGEST:g}",
            column.cells[column.codes[bad[0]]],
        )
    return values


def _floats(cells: list[Cell], what: str) -> Array:
    if (usual := inference.usual_numbers(cells)) is not None:
        return usual
    texts = inference.distinct_texts(inference.cleaned_texts(cells, False))
    if inference.spelled_type(texts) == "bool":
        cells = _read_all("bool", cells)
    numbers: list[Any] = _read_all("number", cells, f"A {what} must be a number here")
    capped = [n if n is None else max(-2 * LARGEST, min(n, 2 * LARGEST)) for n in numbers]
    return np.array(capped, dtype=np.float64)

"""Applying `classes`, `monotonic` and the loss to a table that has been read."""

from collections.abc import Iterable, Mapping
from typing import Any

import attrs
import numpy as np

from frozentree._engine.leaf_values import require_events
from frozentree._model.cell_reader import CellReader
from frozentree._model.cells import to_cell
from frozentree._model.columns import Feature, Target
from frozentree._model.errors import DataError, OptionError, TreeError, WrongTypeError
from frozentree._model.losses import Loss
from frozentree._model.messages import listed, shown
from frozentree._table.containers import read_column
from frozentree._table.raw_columns import Coded
from frozentree._table.roles import as_names, column_name
from frozentree._table.typed_columns import Column
from frozentree._table.typed_table import TypedTable


def with_classes(table: TypedTable, classes: Iterable[Any] | None) -> TypedTable:
    """The table with these as its classes, which must include every label that it has."""
    if classes is None:
        return table
    if not (found := table.target.classes):
        raise OptionError("classes= is for classification. Leave it out of a regression.")
    try:
        target = Target(table.target.name, classes)
    except (TreeError, WrongTypeError) as error:
        raise OptionError(f"classes= lists the labels. {error}") from None
    index = {label: at for at, label in enumerate(target.classes)}
    if not index:
        raise OptionError("classes= lists the labels, so it cannot be empty.")
    reader = CellReader(Feature(target.name, "categorical", categories=target.classes))
    places = [index.get(reader.read(label), -1) for label in found]
    if others := [label for label, at in zip(found, places, strict=True) if at < 0]:
        raise DataError(f"The labels {listed(others)} are not among classes= ({listed(index)}).")
    return table._replace(target=target, y=np.array(places, dtype=np.int32)[table.y])


def require_sorted_classes(target: Target, labels: Any, classes: Iterable[Any] | None) -> None:
    """`monotonic` is about the last class in sorted order, which a stated order may contradict."""
    raw = read_column(labels, target.name)
    declared = raw.cells if isinstance(raw, Coded) and raw.ordered else []
    stated = map(to_cell, classes) if isinstance(classes, list | tuple) else declared
    first, last = target.classes
    if [label for label in stated if label in target.classes] == [last, first]:
        raise OptionError(
            f"monotonic= is about the probability of {shown(last)}, which sorts last, but the "
            f"classes are given with {shown(first)} last. To say which is meant, make the target "
            "True for that class and False for the other."
        )


def with_loss(table: TypedTable, loss: Loss) -> TypedTable:
    table = table._replace(target=attrs.evolve(table.target, loss=loss))
    table.require_valid_targets()
    if loss == "poisson":
        require_events(table.target, table.y)
    return table


def with_constraints(
    table: TypedTable, monotonic: Mapping[str, int] | None, categorical: Any
) -> TypedTable:
    """The table with each constrained column in order, and its direction in its feature."""
    if not (signs := _signs(monotonic, [feature.name for feature in table.features])):
        return table
    if len(classes := table.target.classes) not in (0, 2):
        hint = " Name both in classes=." if len(classes) == 1 else ""
        raise OptionError(
            f"monotonic= is for regression or two classes, but {table.target.name!r} has "
            f"{len(classes)}: {listed(classes)}.{hint}"
        )
    named = set(signs) if categorical is True else as_names(categorical or None)
    columns = [
        _constrained(column, signs.get(column.feature.name, 0), column.feature.name in named)
        for column in table.columns
    ]
    features = {f.name: f for f in (*table.features, *(column.feature for column in columns))}
    return table._replace(features=tuple(features.values()), columns=columns)


def _signs(monotonic: Mapping[str, int] | None, names: list[str]) -> dict[str, int]:
    """The features that `monotonic=` constrains, with their directions."""
    rule = "monotonic= maps a feature's name to 1 (rising), -1 (falling) or 0"
    if not isinstance(monotonic, Mapping | None):
        raise WrongTypeError(f"{rule}; got {shown(monotonic)}.")
    for name, sign in (given := monotonic or {}).items():
        if isinstance(sign, bool) or not np.isscalar(sign) or sign not in (-1, 0, 1):
            raise OptionError(f"{rule}; got {shown(sign)} for {shown(name)}.")
    signs = {column_name("monotonic", name, names): int(sign) for name, sign in given.items()}
    return {name: sign for name, sign in signs.items() if sign}


def _constrained(column: Column, sign: int, named_categorical: bool) -> Column:
    """The column with a direction. Numbers that were read as categories become numeric."""
    if not sign:
        return column
    feature = column.feature
    if column.ranked or feature.holds == "bool":
        ordered = attrs.evolve(feature, monotonic=sign, order=column.levels[:-1])
        return column._replace(feature=ordered, ranked=True)
    if feature.holds == "text" or named_categorical:
        raise OptionError(
            f"monotonic= names {feature.name!r}, whose categories have no order. Give it an "
            'ordered category type (a pandas Categorical or a Polars Enum), with splits="subsets".'
        )
    numeric = Feature(feature.name, "numeric", holds=feature.holds, monotonic=sign)
    return column._replace(feature=numeric)

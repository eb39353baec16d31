"""The steps of the textbook algorithm, each as a function of its own."""

from collections.abc import Iterable, Mapping
from typing import Any, Unpack

import numpy as np

from frozentree._engine.criteria import CLASS_CRITERIA
from frozentree._engine.criteria.class_weights import loss_of_weights
from frozentree._learn.options import Options
from frozentree._learn.ranking import ranking_and_leaf
from frozentree._model.cells import Cell, tidy
from frozentree._model.errors import DataError
from frozentree._model.frozendict import FrozenDict
from frozentree._model.messages import listed
from frozentree._model.stats import heaviest
from frozentree._table.containers import Data, raw_table, read_column
from frozentree._table.frames import pandas_index
from frozentree._table.inference import cleaned_texts, common_type
from frozentree._table.raw_columns import as_coded, height
from frozentree._table.roles import column_name
from frozentree._table.typed_columns import class_labels
from frozentree._table.typed_table import ColumnReader

_COUNTS = "To give counts or shares, pass a mapping, such as {'yes': 9, 'no': 5} or a Counter."


def entropy(labels: Iterable[Any]) -> float:
    """The bits that it takes to tell a label, on average.

    `labels` has a label for each row, or is a mapping from each label to its count.

    >>> entropy(["yes", "no"]), round(entropy({"yes": 9, "no": 5}), 3)
    (1.0, 0.94)
    """
    return loss_of_weights(CLASS_CRITERIA["entropy"], _class_shares(labels).values())


def gini(labels: Iterable[Any]) -> float:
    """The chance that two labels, drawn with replacement, differ.

    >>> gini(["yes", "no"])
    0.5
    """
    return loss_of_weights(CLASS_CRITERIA["gini"], _class_shares(labels).values())


def majority(labels: Iterable[Any]) -> Cell:
    """The commonest label; on a tie, the first in sorted order.

    >>> majority(["yes", "no"])
    'no'
    """
    if not (shares := _shares(labels)):
        raise DataError("There are no labels, so there is no majority.")
    return heaviest(shares, {})


def _class_shares(labels: Iterable[Any]) -> dict[Cell, float]:
    """As `_shares`, but fractions are refused, since they are probably shares and not labels."""
    shares = _shares(labels)
    fractions = [label for label in shares if isinstance(tidy(label), float)]
    if fractions and not isinstance(labels, Mapping):
        raise DataError(f"Expected labels, but got fractions ({listed(fractions)}). {_COUNTS}")
    return shares


def _holds_labels(index: Any) -> bool:
    """Whether a pandas index is more than row numbers."""
    return index is not None and (index.name is not None or index.dtype.kind != "i")


def _shares(labels: Iterable[Any]) -> dict[Cell, float]:
    """Each label's share of the rows, in sorted order. They are read as a learner's target is."""
    counts = list(labels.values()) if isinstance(labels, Mapping) else None
    if getattr(labels, "name", None) == "count" and _holds_labels(pandas_index(labels)):
        raise DataError(f"Expected labels, but this looks like value_counts(). {_COUNTS}")
    raw = read_column(labels if counts is None else list(labels), "labels")
    if not height(raw):
        return {}
    reader = ColumnReader(height(raw), counts)
    found = reader.check("labels", reader.of_kept(raw), lambda raw: class_labels(raw, True))
    reader.finish()
    assert found is not None
    totals = np.bincount(found[0], reader.weights)
    return dict(zip(found[1], (totals / totals.sum()).tolist(), strict=True))


def partition(rows: Data, column: str | int) -> Mapping[Cell, Any]:
    """The rows for each value of a column, in sorted order of value. Rows keep all their cells.

    Each part is a tuple of rows or, from an array or a dataframe, a table of that kind.

    >>> partition([(1, "yes"), (0, "no"), (1, "no")], 0)
    {0: ((0, 'no'),), 1: ((1, 'yes'), (1, 'no'))}
    """
    yields_rows = isinstance(rows, Iterable) and not isinstance(rows, str | Mapping)
    if yields_rows and not hasattr(rows, "shape"):
        rows = [tuple(row) if type(row) is list else row for row in rows if not _is_blank(row)]
    table = raw_table(rows, keep_blank=True)
    if not table.height:
        return FrozenDict({})
    names = table.names or [f"x{at}" for at in range(len(table.columns))]
    name = column_name("column", column, names)
    coded = as_coded(read_column(table.columns[names.index(name)], name))
    is_text = common_type(coded.cells) == "text"
    cells = cleaned_texts(coded.cells, named_categorical=False) if is_text else coded.cells
    groups: dict[Cell, list[int]] = {}
    for at, code in enumerate(coded.codes.tolist()):
        groups.setdefault(cells[code], []).append(at)
    return FrozenDict({value: _taken(rows, places) for value, places in groups.items()})


def _is_blank(row: Any) -> bool:
    """`csv.reader` gives an empty list for a blank line."""
    return type(row) is list and not row


def _taken(rows: Data, places: list[int]) -> Any:
    if isinstance(rows, list):
        return tuple(rows[at] for at in places)
    # pandas and PyArrow pick rows with `take`; NumPy and Polars, by indexing.
    return rows.take(places) if hasattr(rows, "iloc") or hasattr(rows, "num_rows") else rows[places]


def information_gain(rows: Data, column: str | int, **options: Unpack[Options]) -> float:
    """How much splitting on a column, as `id3` would, lowers the labels' entropy.

    >>> from frozentree.datasets import play_tennis
    >>> round(information_gain(play_tennis(), "Outlook"), 3)
    0.247
    """
    ranking, _ = ranking_and_leaf(rows, None, column, "entropy", "multiway", options)
    return ranking[0].gain if ranking else 0.0


def gain_ratio(rows: Data, column: str | int, **options: Unpack[Options]) -> float:
    """The information gain over the entropy of the branches' sizes.

    >>> from frozentree.datasets import play_tennis
    >>> round(gain_ratio(play_tennis(), "Outlook"), 3)
    0.156
    """
    ranking, _ = ranking_and_leaf(rows, None, column, "gain_ratio", "multiway", options)
    return ranking[0].gain_ratio if ranking else 0.0

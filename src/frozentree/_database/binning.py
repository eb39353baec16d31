"""What each column is, by the usual rules, and the bins in which its values are counted."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from frozentree._database.grids import grid_for
from frozentree._database.large_table import PREFIX, ROWS, LargeTable, without_row_numbers
from frozentree._database.sources import Arrow
from frozentree._engine.jit.signatures import Floats, Ints
from frozentree._model.cell_reader import CellReader
from frozentree._model.cells import Cell
from frozentree._model.columns import Feature
from frozentree._model.errors import DataError
from frozentree._table import diagnostics
from frozentree._table.containers import read_column
from frozentree._table.raw_columns import Coded, gaps
from frozentree._table.typed_columns import Column, ReadOptions
from frozentree._table.typed_table import TypedTable

BINS = 1024
MOST_CATEGORIES = 10_000
"""The most categories that a column may have, unless `bins` is more."""
STACKED_CELLS = 2**20
"""Short columns share a query up to this many cells, since planning costs more than counting."""


class ValueCounts(NamedTuple):
    """A column's values, the rows with each, and their keys. Only a complete list has keys."""

    cells: Any
    counts: Ints
    keys: Ints | None


class Binning(NamedTuple):
    """How a column is counted: each of `keys` belongs to the bin at the same place in `codes`.

    `value` is SQL over the table, and `key` is SQL over that value under the name `alias`. No two
    columns share a key. An exact value's key is a hash of 63 bits, so the odds that two in a
    million collide are 1 in 10**7.
    """

    alias: str
    value: str
    key: str
    keys: Ints
    codes: Ints
    levels: Sequence[Cell]
    """The value of each bin, with `None` last. For a range, it is the greatest value."""
    edges: Floats | None = None
    """For ranges, the greatest `value` of each bin but the last two."""


class BinnedTable(NamedTuple):
    table: TypedTable
    """The features, the target and the levels of each column. Its rows are not the real ones."""
    columns: list[Binning]
    labels: Binning | None
    """`None` for regression."""

    @property
    def with_labels(self) -> list[Binning]:
        return [*self.columns, self.labels] if self.labels else self.columns

    @property
    def starts(self) -> Ints:
        """The first bin of each column, when all are numbered one column after another."""
        return np.cumsum([0, *(len(column.levels) for column in self.columns[:-1])])


def binned(
    large: LargeTable,
    read: Callable[[Arrow, ReadOptions], TypedTable],
    reading: ReadOptions,
    bins: int | None,
) -> BinnedTable:
    """Bin each column. To learn its type, `read` is given a small table with the same values."""
    bins = int(bins or BINS)
    values = _value_counts(large, max(bins, MOST_CATEGORIES))
    # There is room for repeats, since some column rules go by the share of values that differ.
    height = min(large.rows, 2 * max(50, *(len(own.counts) for own in values.values())))
    stand_ins = dict.fromkeys(large.remote.names, pa.nulls(height))
    stand_ins |= {name: _stand_in(values[name], name, height) for name in large.remote.types}

    def is_identifier(column: Column) -> bool:
        return values[column.feature.name].keys is None and _is_identifier(large, column)

    with without_row_numbers():
        table = read(pa.table(stand_ins), reading._replace(is_identifier_in_database=is_identifier))

    columns = [_binning(large, own, values[own.feature.name], bins) for own in table.columns]
    pairs = zip(table.columns, columns, strict=True)
    table = table._replace(columns=[column._replace(levels=own.levels) for column, own in pairs])
    if not table.target.classes:
        return BinnedTable(table, columns, None)
    labels = Column(Feature(large.remote.target, "categorical"), table.y, table.target.classes)
    return BinnedTable(table, columns, _binning(large, labels, values[large.remote.target], bins))


def _binning(large: LargeTable, column: Column, found: ValueCounts, bins: int) -> Binning:
    """`column` was read from `_stand_in`, so it starts with each of the values that were found."""
    column = column._replace(values=column.values[: len(found.counts)])
    feature, codes, levels, source = column.feature, column.values, column.levels, large.source
    at = large.places[feature.name]
    alias = f"{PREFIX}{at}"
    if not levels:
        numbers, codes = np.unique(codes.astype(float) + 0.0, return_inverse=True)
        levels = [*numbers[~np.isnan(numbers)].tolist(), None]
    if feature.kind == "numeric" and (found.keys is None or len(levels) - 1 > bins):
        return _ranges(large, column, found.counts, bins)
    if found.keys is None:
        raise DataError(
            f"{feature.name!r} has over {max(bins, MOST_CATEGORIES):,} categories, too many to "
            f"count in {source.name}. Leave it out, merge its rare categories, or raise bins=."
        )
    key = _key(large, feature.name, at, alias)
    return Binning(alias, source.quoted(feature.name), key, found.keys, codes, levels)


def _ranges(large: LargeTable, column: Column, counts: Ints, bins: int) -> Binning:
    """Bins that each hold a range of numbers. A key is the column's place and then the code."""
    feature, at = column.feature, large.places[column.feature.name]
    alias, value = f"{PREFIX}{at}", large.read(CellReader(feature))
    if feature.holds != "number":
        value = large.source.sql.microseconds.format(value)
    grid = grid_for(column, counts, bins, alias, large.source.dialect)
    levels, first_key = [*grid.edges, math.inf, None], at << 32
    value = f"CAST({value} AS DOUBLE)"
    key = f"{first_key} + {grid.sql}"
    codes = np.arange(len(levels))
    return Binning(alias, value, key, first_key + codes, codes, levels, grid.doubles)


def _value_counts(large: LargeTable, most: int) -> dict[str, ValueCounts]:
    """Each column's values if it has at most `most`, and otherwise a sample of them.

    The rows of the sample are picked by their cells alone, so their order makes no difference.
    """
    source, names = large.source, list(large.types)
    row_hash = source.sql.hash.format(", ".join(map(source.quoted, names)))
    chosen = source.where(f"{row_hash} % {math.ceil(large.rows / (8 * most))} = 0")
    sample = chosen.grouped(names, {ROWS: "COUNT(*)"}).fetch()
    found = {name: ValueCounts(sample[name], sample[ROWS].to_numpy(), None) for name in names}
    by_type: dict[str, list[str]] = {}
    for name, kind in source.native_types().items():
        raw = read_column(sample[name], name)
        if len(np.unique(raw.codes if isinstance(raw, Coded) else raw)) <= most:
            by_type.setdefault(kind, []).append(name)
    size = max(1, STACKED_CELLS // large.rows)
    for alike in by_type.values():
        for start in range(0, len(alike), size):
            found.update(_commonest_values(large, alike[start : start + size], most))
    return found


def _commonest_values(
    large: LargeTable, names: Sequence[str], most: int
) -> Iterator[tuple[str, ValueCounts]]:
    """Count the values of columns of one type, in one query. Past `most`, they get no keys."""
    source, places = large.source, [large.places[name] for name in names]
    cells = source.stacked(dict(zip(places, map(source.quoted, names), strict=True)))
    key = _key(large, names[0], "place", "cell")
    keyed = cells.select({"place": "place", "cell": "cell", "id": key})
    counted = keyed.grouped(["place", "cell", "id"], {"minus_rows": "-COUNT(*)"})
    ordered = counted.ordered("place", "minus_rows", "id")
    found = ordered.limit(most + 1 if len(names) == 1 else len(names) * large.rows).fetch()
    starts = found["place"].to_numpy().searchsorted([*places, places[-1] + 1]).tolist()
    for name, (start, end) in zip(names, pairwise(starts), strict=True):
        own = found[start:end][: most + 1]
        keys = own["id"].to_numpy() if len(own) <= most else None
        yield name, ValueCounts(own["cell"], -own["minus_rows"].to_numpy(), keys)


def _key(large: LargeTable, name: str, place: int | str, value: str) -> str:
    """The SQL for the key of an exact value, in the column of this name and place."""
    # DuckDB gives its widest numbers a hash under which 0 and -1 collide.
    value = large.source.text(value) if "decimal" in large.types[name] else value
    return large.source.sql.hash.format(f"{place}, {value}")


def _stand_in(values: ValueCounts, name: str, height: int) -> Any:
    """A column with each value once, then as many of their repeats as fit, missing ones last."""
    order = gaps(read_column(values.cells, name), markers=True).argsort(kind="stable")
    ends = np.minimum(np.cumsum(values.counts[order] - 1), height - len(order))
    rows = np.append(np.arange(len(order)), order.repeat(np.diff(ends, prepend=0)))
    return values.cells.take(np.resize(rows, height))


def _is_identifier(large: LargeTable, sampled: Column) -> bool:
    """Whether the whole of a column is an identifier, which its sample cannot show."""
    source, feature = large.source, sampled.feature
    name, column = feature.name, source.quoted(feature.name)
    if feature.holds == "text":
        filled = source.where(f"NOT {large.remote.is_empty(name)}")
        distinct = f"COUNT(DISTINCT {source.unpadded(column)})"
        return diagnostics.differ_in_most_rows(*filled.totals("COUNT(*)", distinct))
    are_whole = feature.holds == "number" and (sampled.values == np.floor(sampled.values)).all()
    if are_whole and diagnostics.names_an_identifier(name) and len(large.remote.features) > 1:
        return source.totals(f"COUNT(DISTINCT {column})") == [large.rows]
    return False

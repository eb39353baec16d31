"""What is known of the rows at each leaf of a tree, and the SQL that adds them up."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from frozentree._database.binning import BinnedTable
from frozentree._database.large_table import LABEL, LEAF, ROWS, WEIGHT, LargeTable
from frozentree._database.sources import Source
from frozentree._engine.histogram_splits import BinTotals, grouped
from frozentree._engine.jit.signatures import Floats, Ints
from frozentree._model.errors import DataError

NOWHERE = -1
"""The leaf of the rows that a query does not want."""

OFFSET = "_ft_offset"
MOMENTS = {
    "offsets": f"SUM({WEIGHT} * {OFFSET})",
    "squares": f"SUM({WEIGHT} * {OFFSET} * {OFFSET})",
    "lows": f"MIN({LABEL})",
    "highs": f"MAX({LABEL})",
}
"""The aggregates of a group's regression targets, named as in `BinTotals`."""

Splits = Mapping[int, Sequence[BinTotals]]
"""For each leaf that was split, by position, the split column's histogram in each branch."""


class Extent(NamedTuple):
    """How many rows a leaf has, and the range and the mean of their targets or class indexes."""

    rows: int = 0
    low: float = 0.0
    high: float = 0.0
    mean: float = 0.0

    @property
    def centre(self) -> float:
        """The mean, kept in range despite rounding."""
        return max(self.low, min(self.mean, self.high))

    @property
    def scale(self) -> float:
        return 1 / max(self.high - self.low, 1e-300)


def target_extents(routed: Source, leaves: int) -> list[Extent]:
    """The extent of the regression targets at each leaf."""
    mean = f"SUM({WEIGHT} * {LABEL}) / SUM({WEIGHT})"
    asked = {ROWS: "COUNT(*)", "low": MOMENTS["lows"], "high": MOMENTS["highs"], "mean": mean}
    columns = routed.grouped([LEAF], asked).fetch().to_pydict().values()
    found = {leaf: Extent(*extent) for leaf, *extent in zip(*columns, strict=True)}
    return [found.get(leaf, Extent()) for leaf in range(leaves)]


def class_extents(large: LargeTable, routed: Source, leaves: int) -> list[Extent]:
    """Only the rows are counted, so every leaf is taken to have several classes."""
    if leaves == 1:
        return [Extent(large.rows, 0, 1)]
    found = routed.grouped([LEAF], {ROWS: "COUNT(*)"}).fetch().to_pydict()
    rows = dict(zip(found[LEAF], found[ROWS], strict=True))
    return [Extent(rows.get(leaf, 0), 0, 1) for leaf in range(leaves)]


def offset_sql(source: Source, leaves: Iterable[Extent]) -> str:
    """Targets are centred and scaled at each leaf, so that their squares lose no precision."""
    centre, scale = (
        source.sql.element.format(source.array_of(map(source.dialect.literal, numbers)), LEAF)
        for numbers in zip(*((leaf.centre, leaf.scale) for leaf in leaves), strict=True)
    )
    return f"({LABEL} - {centre}) * {scale}"


def changed_table_error(source: Source) -> DataError:
    return DataError(
        f"Two queries in {source.name} found different rows. The table must hold still "
        "while the tree grows: store it first if it is sampled, random or being written to."
    )


def by_leaf(
    binned: BinnedTable, leaves: int, groups: Ints, bins: Ints, totals: Sequence[Floats]
) -> list[BinTotals]:
    """The histograms of each leaf, from an entry for each group and bin.

    A group is `leaf * classes + class`, or for regression just the leaf. `totals` has the rows,
    then the weights if there are any, and then a regression's `MOMENTS`.
    """
    rows, zeros = totals[0].astype(float), np.zeros(len(bins), int)
    if not binned.labels:
        return grouped(BinTotals(bins, zeros, rows, *totals[1:]), groups, leaves)
    nodes, classes = np.divmod(groups, len(binned.table.target.classes))
    weights = totals[1] if len(totals) > 1 else rows
    entries = BinTotals(bins, classes, rows, weights, zeros, zeros, lows=classes, highs=classes)
    return grouped(entries, nodes, leaves)


def remainder(parent: BinTotals, siblings: Sequence[BinTotals]) -> BinTotals:
    """A child's histograms by subtraction, which is exact only for unweighted classes."""
    parts = parent, *(sibling._replace(rows=-sibling.rows) for sibling in siblings)
    totals = BinTotals(*map(np.concatenate, zip(*parts, strict=True)))
    keys = totals.bins << 32 | totals.classes
    _, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
    rows = np.bincount(inverse, totals.rows)
    return totals.take(firsts[rows > 0])._replace(weights=rows[rows > 0], rows=rows[rows > 0])

"""Histograms in Spark, where an SQL aggregate costs many times as much for a cell as NumPy does.

The rows are binned once, and cached as blocks of small codes. Each level then routes and counts
the blocks on the executors, with the functions of `spark_tasks`.
"""

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from frozentree._database import spark_tasks
from frozentree._database.binning import BinnedTable, Binning
from frozentree._database.histograms import NOWHERE, Extent, Splits, by_leaf, changed_table_error
from frozentree._database.large_table import LABEL, LEAF, WEIGHT, LargeTable
from frozentree._database.sources import Source
from frozentree._database.spark_tasks import Exact, Level, Ranges, Request
from frozentree._engine.histogram_splits import BinTotals
from frozentree._model.errors import DataError, MissingExtraError, needs_extra
from frozentree._model.tree import Tree

MOST_PARTITIONS = 4
"""The driver adds up the totals of at most this many partitions."""
MERGED_AT_ONCE = 16
"""Where there are more, executors first add them up, this many at a time."""

_TOTALS = "partition long, column long, arrays binary"
_NO_PYTHON = re.compile(r"No module named \S+|PYTHON_VERSION_MISMATCH|Cannot run program \S+")


class SparkCounter:
    """`router` numbers the `leaves` at which rows start. The first count caches the rows."""

    def __init__(self, large: LargeTable, binned: BinnedTable, router: Tree, leaves: int) -> None:
        from pyspark import cloudpickle

        cloudpickle.register_pickle_by_value(spark_tasks)
        self.large, self.binned, self.router, self.leaves = large, binned, router, leaves
        self.first_leaves, self.widths = leaves, [len(own.levels) for own in binned.columns]
        self.levels: list[Level] = []
        self.blocks: Any = None
        self.partitions = 0
        self.starts = binned.starts

    def histograms(self, router: Tree, wanted: Mapping[int, Extent]) -> list[BinTotals]:
        """The histograms of the leaves at these positions. `descend` has made `router` needless."""
        numbers = np.full(self.leaves + 1, NOWHERE)
        numbers[list(wanted)] = range(len(wanted))
        centres, scales = np.array([(leaf.centre, leaf.scale) for leaf in wanted.values()]).T
        classes = len(self.binned.table.target.classes)
        request = Request(self.levels, numbers, self.widths, classes, centres, scales)
        with _python_tasks(self.large.source):
            if self.blocks is None:
                self._cache()
            found = self._counted(request)
        return self._decoded(spark_tasks.added_up(found), len(wanted))

    def descend(self, splits: Splits) -> None:
        """Record a level. The rows of a leaf that was not split go `NOWHERE`, and stay there."""
        columns, starts = np.zeros((2, self.leaves + 1), np.int64)
        tables, end, child = [np.full(self.widths[0], NOWHERE, np.int32)], self.widths[0], 0
        for leaf in range(self.leaves):
            if leaf not in splits:
                child += 1
                continue
            column = self.starts.searchsorted(splits[leaf][0].bins[0], "right") - 1
            tables.append(np.full(self.widths[column], NOWHERE, np.int32))
            columns[leaf], starts[leaf] = column, end
            end += self.widths[column]
            for branch in splits[leaf]:
                tables[-1][branch.bins - self.starts[column]] = child
                child += 1
        self.levels.append(Level(columns, starts, np.concatenate(tables)))
        self.leaves = child

    def close(self) -> None:
        if self.blocks is not None:
            with self.large.source.explaining_failure():
                self.blocks.unpersist(blocking=True)

    def _cache(self) -> None:
        """Read the table once, into the blocks that `spark_tasks.count` takes."""
        coded, is_regression = self.binned.with_labels, not self.binned.labels
        routed = self.large.routed(self.router, {own.alias: own.value for own in coded})
        columns = {own.alias: own.key if own.edges is None else own.alias for own in coded}
        columns[LEAF] = LEAF
        if is_regression or self.large.remote.per_row:
            columns[WEIGHT] = WEIGHT
        if is_regression:
            columns[LABEL] = LABEL
        lookups = [*map(_lookup, coded), Ranges(np.arange(self.first_leaves))]
        code_type = np.min_scalar_type(max(self.first_leaves, *(len(o.levels) for o in coded)))
        pack = partial(spark_tasks.pack, lookups, code_type.name)
        blocks = routed.select(columns).native.mapInArrow(pack, "arrays binary")
        self.blocks = blocks.selectExpr("SPARK_PARTITION_ID() AS partition", "arrays").persist()
        self.partitions = 1 + (self.blocks.selectExpr("MAX(partition)").first()[0] or 0)

    def _counted(self, request: Request) -> Any:
        from pyspark.sql.functions import expr

        totals = self.blocks.mapInArrow(partial(spark_tasks.count, request), _TOTALS)
        partitions, at_once = self.partitions, MERGED_AT_ONCE
        while partitions > MOST_PARTITIONS:
            neighbours = totals.groupBy(expr(f"partition DIV {at_once}"))
            totals = neighbours.applyInArrow(lambda own: spark_tasks.merge(at_once, own), _TOTALS)
            partitions = -(-partitions // at_once)
        return totals.toArrow()

    def _decoded(self, columns: Sequence[spark_tasks.Totals], leaves: int) -> list[BinTotals]:
        if not columns:
            raise changed_table_error(self.large.source)
        sizes = [len(own.keys) for own in columns]
        keys = np.concatenate([own.keys for own in columns])
        groups, codes = np.divmod(keys, np.repeat(self.widths, sizes))
        totals = list(map(np.concatenate, zip(*(own.values for own in columns), strict=True)))
        return by_leaf(self.binned, leaves, groups, codes + self.starts.repeat(sizes), totals)


def _lookup(column: Binning) -> Exact | Ranges:
    if column.edges is not None:
        return Ranges(column.edges)
    order = column.keys.argsort()
    return Exact(column.keys[order], column.codes[order])


@contextmanager
def _python_tasks(source: Source) -> Iterator[None]:
    """Run the block's tasks in a suitable Python, and explain the failure if there is none."""
    with needs_extra("spark"):
        import_module("pandas")  # PySpark will not send Arrow batches to Python without it.
    # Left to itself, a local session starts whichever python3 is first on the path.
    context: Any = getattr(source.native.sparkSession, "sparkContext", None)  # Connect has none.
    is_replaced = context and context.master.startswith("local") and context.pythonExec == "python3"
    if is_replaced:
        context.pythonExec = sys.executable
    try:
        with source.explaining_failure():
            yield
    except DataError as error:
        if not (cause := _NO_PYTHON.search(str(error.__cause__))):
            raise
        raise MissingExtraError(
            f"Spark's executors could not run Python ({cause[0].rstrip(':')}). To count rows, they "
            f"need Python 3.{sys.version_info.minor} with NumPy, PyArrow and pandas. "
            "Name that Python in PYSPARK_PYTHON before the session starts."
        ) from error
    finally:
        if is_replaced:
            context.pythonExec = "python3"

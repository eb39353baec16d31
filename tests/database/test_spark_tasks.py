"""The executors' functions need no Spark, so they are held to a plain count of the rows here."""

import math
from collections import defaultdict
from unittest import mock

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from frozentree._database import spark_tasks
from frozentree._database.spark_tasks import Exact, Level, Ranges, Request

WIDTH = 300
SCHEMA = pa.schema({"a": "int64", "b": "double", "leaf": "int32", "w": "double", "y": "double"})
LOOKUPS = [Exact(np.array([-5, 7, 9]), np.array([1, 0, 1])), Ranges(np.arange(WIDTH - 2))]
START = Ranges(np.arange(2))
# Leaf 0 is split by the first column, and leaf 1 is closed. Only the right child is wanted.
LEVEL = Level(np.array([0, 0, 0]), np.array([2, 0, 0]), np.array([-1, -1, 0, 1]))
REQUEST = Request([LEVEL], np.array([-1, 0, -1, -1]), [2, WIDTH], 0, np.ones(1), np.full(1, 0.5))


def counted(partitions):
    """Each row is a key, a number, a starting leaf, a weight and a target."""
    tables = []
    for at, rows in enumerate(partitions):
        batches = pa.table(list(zip(*rows, strict=True)), schema=SCHEMA).to_batches(3)
        with mock.patch.object(spark_tasks, "BLOCK_CELLS", 20):
            blocks = list(spark_tasks.pack([*LOOKUPS, START], "uint16", batches))
        numbered = [block.append_column("partition", pa.array([at])) for block in blocks]
        tables.append(pa.Table.from_batches(spark_tasks.count(REQUEST, numbered)))
    return tables


def partitions_of(weights, targets):
    ranged = st.integers(-2, 2 * WIDTH).map(lambda halves: halves / 2) | st.none()
    rows = st.tuples(st.sampled_from([-5, 7, 9, 99]), ranged, st.integers(0, 1), weights, targets)
    return st.lists(st.lists(rows, min_size=1, max_size=30), min_size=1, max_size=4)


def as_lists(totals):
    return [np.column_stack([keys, *values]).tolist() for keys, values in totals]


@given(partitions_of(st.sampled_from([0.5, 1.0, 3.0]), st.integers(-9, 9).map(float)))
def test_the_totals_are_those_of_the_wanted_rows_with_known_keys(partitions):
    columns = defaultdict(list), defaultdict(list)
    for exact, ranged, leaf, weight, y in (row for rows in partitions for row in rows):
        if leaf == 0 and exact in (-5, 9):
            bin_ = WIDTH - 1 if ranged is None else min(max(math.ceil(ranged), 0), WIDTH - 2)
            for column, code in zip(columns, (1, bin_), strict=True):
                column[code].append((weight, (y - 1) / 2, y))

    def entry(code, rows):
        w, offsets, y = np.array(rows).T
        return [code, len(rows), w.sum(), w @ offsets, w @ offsets**2, y.min(), y.max()]

    found = spark_tasks.added_up(pa.concat_tables(counted(partitions)))
    assert as_lists(found) == [[entry(*item) for item in sorted(own.items())] for own in columns]


@given(partitions_of(st.floats(1e-9, 1e9), st.floats(-1e9, 1e9)), st.data())
def test_sums_do_not_depend_on_the_order_in_which_partitions_arrive(partitions, data):
    tables = counted(partitions)
    shuffled = pa.concat_tables(data.draw(st.permutations(tables)))
    expected = as_lists(spark_tasks.added_up(pa.concat_tables(tables)))
    assert as_lists(spark_tasks.added_up(shuffled)) == expected
    assert as_lists(spark_tasks.added_up(spark_tasks.merge(4, shuffled))) == expected

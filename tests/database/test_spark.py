"""Spark has its own SQL and its own counting, so these try each query on each kind of column."""

import math
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest

import frozentree as ft
from frozentree._database import level_growth, spark_counter, spark_tasks
from tests.database.engines import AMOUNTS, CLASSES, VALUES, mixed

pytestmark = pytest.mark.spark

TEXT = next(name for name in VALUES if "'" in name)


@pytest.fixture(autouse=True)
def leaves_nothing_behind(spark):
    def state():
        context, cache = spark.sparkContext, spark._jsparkSession.sharedState().cacheManager()
        cached = cache.isEmpty(), context._jsc.getPersistentRDDs().size()
        return cached, context.pythonExec, spark.conf.getAll

    before = state()
    yield
    assert state() == before


def test_every_kind_of_column_gives_the_tree_grown_in_memory(in_spark):
    table, options = mixed(), CLASSES | {"max_depth": 4, "costs": {"mid": 2}}
    assert ft.cart(in_spark(table), memory=0, **options) == ft.cart(table, **options)


def test_a_weighted_regression_tree_is_the_one_grown_in_memory(in_spark):
    table = mixed(200, ["real", TEXT])
    options = AMOUNTS | {"ignore": "label", "weights": "copies", "max_depth": 3}
    there = ft.regression_tree(in_spark(table), memory=0, **options)
    assert there == ft.regression_tree(table, **options)


def test_start_is_grown_further_and_wide_levels_are_fetched_in_part(in_spark, monkeypatch):
    monkeypatch.setattr(level_growth, "WIDEST", 2)
    table = mixed(200, ["real", "whole", "flag"])
    start = ft.MultiwaySplit("whole", {1: ft.Leaf("low"), 99: ft.Leaf("mid")})
    options = {"ignore": "amount", "weights": "copies", "start": start, "max_depth": 3}
    assert ft.cart(in_spark(table), memory=32 * 7 * 15, **options) == ft.cart(table, **options)


def test_many_partitions_are_added_up_on_the_executors(in_spark, monkeypatch):
    monkeypatch.setattr(spark_counter, "MOST_PARTITIONS", 2)
    monkeypatch.setattr(spark_counter, "MERGED_AT_ONCE", 2)
    table, options = mixed(200, ["real", "whole"]), AMOUNTS | {"max_depth": 2}
    frame = in_spark(table).repartition(6, "whole")  # Some partitions are empty.
    assert ft.regression_tree(frame, memory=0, **options) == ft.regression_tree(table, **options)


def test_the_cache_is_dropped_when_growth_is_interrupted(spark):
    def interrupt(weights):
        if spark.sparkContext._jsc.getPersistentRDDs().size():
            raise KeyboardInterrupt
        return 0.0

    with pytest.raises(KeyboardInterrupt):
        ft.cart(spark.range(20).selectExpr("id AS x", "id % 2 AS y"), memory=0, criterion=interrupt)


def test_executors_without_a_suitable_python_are_told_what_they_need(spark, monkeypatch, tmp_path):
    frame = spark.range(20).selectExpr("id AS x", "id % 2 AS y")
    with monkeypatch.context() as patch:
        patch.setattr(spark.sparkContext, "pythonExec", str(tmp_path / "python"))
        with pytest.raises(ft.MissingExtraError, match=r"NumPy, PyArrow.*PYSPARK_PYTHON"):
            ft.cart(frame, memory=0)


def test_the_tasks_load_where_frozentree_is_not_installed(spark):
    from pyspark import cloudpickle

    ft.cart(spark.range(20).selectExpr("id AS x", "id % 2 AS y"), memory=0, max_depth=0)
    sent = spark_tasks.pack, spark_tasks.count, spark_tasks.merge, spark_tasks.Level(1, 2, 3)
    load = "import pickle, sys; sys.modules['frozentree'] = None; pickle.load(sys.stdin.buffer)"
    done = subprocess.run([sys.executable, "-c", load], input=cloudpickle.dumps(sent))
    assert done.returncode == 0


def test_rows_are_fetched_once_they_fit(in_spark):
    table = mixed(120, ["whole", "flag", TEXT])
    table = pa.concat_tables([table, table.take([0] * 200)])
    frame, here = in_spark(table), ft.id3(table, **CLASSES)
    assert ft.id3(frame, memory=32 * 7 * 319, **CLASSES) == here
    assert ft.id3(frame, **CLASSES) == here


def test_columns_of_many_values_are_cut_at_quantiles_as_in_duckdb(in_spark, connection):
    numbers = np.random.default_rng(0).permuted(np.tile(np.arange(2000), (3, 1)), axis=1)
    start = datetime(2020, 1, 1, tzinfo=UTC)
    odd = {0: -math.inf, 1: math.nan, 2: None, 1999: math.inf}
    table = pa.table({
        "real": [odd.get(n, math.exp(n / 300)) for n in numbers[0].tolist()],
        "day": [date(1968, 1, 1) + timedelta(days=n) for n in numbers[1].tolist()],
        "zoned": [start + timedelta(minutes=n) for n in numbers[2].tolist()],
        "y": (numbers > 400).all(axis=0),
    })  # fmt: skip
    tree = ft.cart(in_spark(table), memory=0, bins=256, max_depth=3)
    assert ft.evaluate(tree, table).accuracy > 0.99
    assert tree == ft.refit(tree, table)
    assert tree == ft.cart(connection.from_arrow(table), memory=0, bins=256, max_depth=3)


def test_unseen_categories_are_counted_as_in_memory(in_spark):
    tree = ft.cart(pa.table({"x": [*"bcd"] * 2, "y": [0, 1, 1] * 2}))
    table = pa.table({"x": [*"bcd", "a", "z", " C", "NA", None], "y": [1] * 8})
    assert ft.evaluate(tree, in_spark(table), memory=0).unseen == 2


def test_evaluate_and_refit_agree_with_memory(in_spark):
    new = mixed(seed=1)
    frame, tree = in_spark(new), ft.id3(mixed(60), max_depth=2, **CLASSES)
    there, here = ft.evaluate(tree, frame, memory=0), ft.evaluate(tree, new)
    assert (there.confusion, there.unseen) == (here.confusion, here.unseen)
    assert there.scores == pytest.approx(here.scores)
    assert ft.refit(tree, frame, memory=0) == ft.refit(tree, new)
    tree = ft.regression_tree(mixed(60), max_depth=2, **AMOUNTS)
    scores = ft.evaluate(tree, frame, weights="copies", memory=0).scores
    assert dict(scores) == pytest.approx(dict(ft.evaluate(tree, new, weights="copies").scores))


def test_collations_and_other_types_give_the_tree_grown_in_memory(spark):
    columns = {
        "letter": "ARRAY('a', 'A', ' b', 'NA')[id % 4] COLLATE UTF8_LCASE",
        "bytes": "CAST(ARRAY('x', 'é')[id % 7 % 2] AS BINARY)",
        "long": "CAST(id % 3 / 7 AS DECIMAL(38, 20))",
        "zoned": "TIMESTAMP_SECONDS(86400 * (id % 5))",
        "name": "MD5(STRING(id))",
        "copies": "STRING(id % 11)",
        "y": "ARRAY('p', 'P', 'q')[(id % 4 + id % 7 % 2 + id % 3 + id % 5) % 3] COLLATE UTF8_LCASE",
    }
    cells = [f"IF(id > 1, {sql}, NULL) AS `{name}`" for name, sql in columns.items()]
    frame, options = spark.range(200).selectExpr(*cells), {"repeats": "copies", "max_depth": 4}
    with pytest.warns(ft.FrozenTreeWarning, match="left out: 'name'|counted apart"):
        assert ft.cart(frame, memory=0, **options) == ft.cart(frame.toArrow(), **options)
    options["ignore"] = "name"
    assert ft.c45(frame, **options) == ft.c45(frame.toArrow(), **options)


def test_a_failed_query_raises_and_leaves_nothing_behind(spark):
    frame = spark.range(20).selectExpr("IF(id = 3, RAISE_ERROR('broken'), id) AS x", "id % 2 AS y")
    with pytest.raises(ft.DataError, match=r"(?s)failed in Spark.*broken"):
        ft.cart(frame, memory=0)
    assert not spark.catalog.listTables()
    assert not frame.is_cached

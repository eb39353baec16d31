"""A tree of depth 8 from ten columns of Parquet: through DuckDB, through Spark, and by MLlib.

python -m tests.benchmarks.large [--rows 5000000] [--bins N] [--folder DIR] [duckdb spark mllib]

All are given the same number of bins: 32 and then 1,024, unless `--bins` says otherwise.
Each runs in a process of its own, on every core. Starting a session and compiling are not timed:
each first grows a tree from the 500,000 held-out rows. `--folder` keeps the files between runs.
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import duckdb

import frozentree as ft
from tests.database.engines import spark_session

DEPTH, HELD_OUT = 8, 500_000
NAMES = [f"x{at}" for at in range(10)]


def write(path, first, rows):
    """Uniform and skewed doubles, and a label that follows six of them, with noise."""
    if path.exists():
        return
    uniform = [f"(HASH(HASH(n * 11 + {at})) >> 11) / 2 ** 53" for at in range(11)]
    cells = [
        f"{u} AS x{at}" if at % 2 else f"-LN(1 - {u}) AS x{at}" for at, u in enumerate(uniform)
    ]
    score = "x0 * x1 + SIN(6 * x3) + IF(x2 > 1, x5, -x5) - 0.3 * x4 + 0.5 * (x10 - 1)"
    duckdb.sql(f"""
        SELECT {", ".join(NAMES)}, CAST({score} > 0 AS INTEGER) AS y
        FROM (SELECT {", ".join(cells)} FROM range({first}, {first + rows}) AS numbers(n))
    """).write_parquet(str(path))


def frozen(read, bins):
    def accuracy(tree, path):
        return ft.evaluate(tree, read(path)).accuracy

    # With no memory to fetch rows into, even the held-out table takes the way of a large one.
    return lambda path: ft.cart(read(path), max_depth=DEPTH, bins=bins, memory=0), accuracy


def through_duckdb(bins):
    duckdb.execute("SET enable_progress_bar = false")
    return frozen(duckdb.read_parquet, bins)


def session():
    return spark_session(**{"spark.master": "local[*]", "spark.driver.memory": "8g"})


def through_spark(bins):
    return frozen(session().read.parquet, bins)


def by_mllib(bins):
    from pyspark.ml.classification import DecisionTreeClassifier
    from pyspark.ml.feature import VectorAssembler

    spark, assembler = session(), VectorAssembler(inputCols=NAMES, outputCol="features")
    learner = DecisionTreeClassifier(labelCol="y", maxDepth=DEPTH, maxBins=bins, seed=0)

    def read(path):
        return assembler.transform(spark.read.parquet(path))

    def accuracy(model, path):
        return model.transform(read(path)).where("prediction = y").count() / HELD_OUT

    return lambda path: learner.fit(read(path)), accuracy


WAYS = {"duckdb": through_duckdb, "spark": through_spark, "mllib": by_mllib}


def run(way, bins, train, test):
    grow, accuracy = WAYS[way](bins)
    grow(test)
    start = time.perf_counter()
    model = grow(train)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # On Linux. Java's is apart.
    memory = f"{peak:.2f} GB" if way == "duckdb" else ""
    return f"{bins:>7,} bins{seconds:>8.1f} s  accuracy {accuracy(model, test):.4f}  {memory}"


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("ways", nargs="*", default=list(WAYS))
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--bins", type=int, action="append")
    parser.add_argument("--folder", type=Path)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = given.folder or Path(temporary)
        train, test = folder / f"{given.rows}.parquet", folder / "held_out.parquet"
        jobs = [(write, test, 0, HELD_OUT), (write, train, HELD_OUT, given.rows)]
        for bins in given.bins or (32, 1024):
            jobs += [(run, way, bins, str(train), str(test)) for way in given.ways]
        for job in jobs:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                if result := process.submit(*job).result():
                    print(f"{job[1]:<8}{given.rows:>12,} rows{result}", flush=True)


if __name__ == "__main__":
    main()

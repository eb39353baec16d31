"""Exports: their time on 100,000 nodes, or their agreement with predict on a folder of tables.

python -m tests.benchmarks.exports
python -m tests.benchmarks.exports FOLDER [TABLE ...]

The folder has an index.tsv of each table's name, file and task. A tenth of the cells are blanked
before growing; the rows that are scored have other gaps, and categories that the tree never saw.
"""

import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import frozentree as ft
from frozentree._model.cells import to_cell
from tests.formats import engines, postgres


def balanced(leaves):
    level = [ft.Leaf(at / 7) for at in range(leaves)]
    while len(level) > 1:
        pairs = enumerate(zip(level[::2], level[1::2], strict=False))
        splits = [ft.BinarySplit(f"x{at % 20}", ft.AtMost(at / 10), *two) for at, two in pairs]
        level = splits + level[2 * len(splits) :]
    return ft.Tree(level[0], [f"x{at}" for at in range(20)])


def time_exports():
    exports = {name: partial(ft.to_sql, dialect=name) for name in ("duckdb", "sqlite")}
    exports |= {"python": ft.to_python, "onnx": ft.to_onnx}
    for export in exports.values():
        export(balanced(2))
    for leaves in (5_000, 50_000):
        for shape, tree in ("balanced", balanced(leaves)), ("deep", engines.staircase(leaves)):
            for name, export in exports.items():
                if (name, shape) != ("onnx", "deep"):
                    start = time.perf_counter()
                    export(tree)
                    print(
                        f"{2 * leaves} nodes, {shape}, {name}: {time.perf_counter() - start:.2f} s"
                    )


def check_table(path, task, ways):
    frame, random = (
        pd.read_csv(path, keep_default_na=False, na_values=[""]),
        np.random.default_rng(0),
    )
    data, y = frame.iloc[:, :-1], frame.iloc[:, -1]
    data = data.astype(dict.fromkeys(data.select_dtypes(exclude="number"), object))
    training = data.mask(random.random(data.shape) < 0.1)
    scored = data.mask(random.random(data.shape) < 0.1)
    for name in scored.select_dtypes(exclude="number"):
        if pd.api.types.infer_dtype(scored[name]) == "string":
            scored[name] = scored[name].mask(random.random(len(scored)) < 0.05, "never seen")
    rows = [tuple(map(to_cell, row)) for row in scored.itertuples(index=False)]
    learn = ft.regression_tree if task == "regression" else ft.cart
    for splits in ("subsets", "multiway"):
        tree = learn(training, y, splits=splits, max_leaves=2000)
        for way in ways:
            engines.assert_agrees(way, tree, rows)
        print(f"{path.name}, {splits}: {len(ft.leaves(tree))} leaves agree on {len(rows)} rows")


def check_tables(folder, names):
    with postgres.server() as connection:
        ways = [engines.SQLite(), engines.DuckDB(), engines.Postgres(connection)]
        for table in pd.read_csv(folder / "index.tsv", sep="\t").itertuples():
            if table.name in names or not names:
                check_table(
                    folder / table.file, table.task, [*ways, engines.Python(), engines.Onnx()]
                )


if __name__ == "__main__":
    if sys.argv[1:]:
        check_tables(Path(sys.argv[1]), sys.argv[2:])
    else:
        time_exports()

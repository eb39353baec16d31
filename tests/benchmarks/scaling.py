"""Everything else that users call, at two sizes ten times apart, to show what is not linear.

    python -m tests.benchmarks.scaling [WORD ...] [--scale 0.1]

The parts are "trees", "tables", "interfaces" and "laws". Given words, it runs only the parts that
they name and the lines that hold one of them. `--scale` multiplies every size. Each figure is the
milliseconds of one run on compiled kernels, after a run at the smaller size that is not timed.
"""

import argparse
import dataclasses
import gc
import pickle
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl

import frozentree as ft
from frozentree import reference
from frozentree._engine.jit import policy
from frozentree.sklearn import TreeClassifier, TreeRegressor
from frozentree.testing import laws
from frozentree.testing.strategies import Table
from tests.benchmarks.common import best_time

NAMES = [f"x{at}" for at in range(8)]
RISING = {"x0": 1, "x1": 1}


@cache
def table(rows, target="label"):
    """Noisy rows of 8 numbers, and a label or a positive amount that rises with the first three."""
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, len(NAMES)))
    signal = x[:, :3].sum(axis=1) + 2 * random.normal(size=rows)
    return x, signal > 0 if target == "label" else np.exp(signal / 4)


@cache
def tree_of(nodes):
    return ft.cart(*table(4 * nodes), max_leaves=nodes // 2)


@cache
def monotonic_tree_of(nodes):
    return ft.regression_tree(*table(2 * nodes, "amount"), max_leaves=nodes // 2, monotonic=RISING)


def fresh(tree):
    """An equal tree that shares nothing and has nothing cached."""
    return pickle.loads(pickle.dumps(tree))


def on_a_tree(call, grown=tree_of):
    return lambda nodes: partial(call, fresh(grown(nodes)))


def on_a_table(call, change=lambda x, y: (x, y)):
    return lambda rows: partial(call, *change(*table(rows)))


TREES = {
    "hash": on_a_tree(hash),
    "pickle": on_a_tree(pickle.dumps),
    "==": lambda nodes: partial(fresh(tree_of(nodes)).__eq__, fresh(tree_of(nodes))),
    "prune": on_a_tree(partial(ft.prune, alpha=1e-5)),
    "pruning_path": on_a_tree(ft.pruning_path),
    "prune_pessimistic": on_a_tree(ft.prune_pessimistic),
    "prune_reduced_error": on_a_tree(lambda tree: ft.prune_reduced_error(tree, *table(10_000))),
    "simplify": on_a_tree(ft.simplify),
    "refit": on_a_tree(lambda tree: ft.refit(tree, *table(10_000))),
    "diff": on_a_tree(lambda tree: ft.diff(tree, ft.without_stats(tree))),
    "first predict_many": on_a_tree(lambda tree: ft.predict_many(tree, table(10_000)[0])),
    "first evaluate": on_a_tree(lambda tree: ft.evaluate(tree, *table(10_000))),
    "first leaf_ids": on_a_tree(lambda tree: ft.leaf_ids(tree, table(10_000)[0])),
    "first shap_values": on_a_tree(lambda tree: ft.shap_values(tree, table(10_000)[0][:256])),
    "segments": on_a_tree(ft.segments),
    "segments of new rows": on_a_tree(lambda tree: ft.segments(tree, *table(10_000))),
    "rules": on_a_tree(ft.rules),
    "importances": on_a_tree(ft.importances),
    "to_text": on_a_tree(ft.to_text),
    "to_svg": on_a_tree(ft.to_svg),
    "to_dot": on_a_tree(ft.to_dot),
    "to_sql": on_a_tree(ft.to_sql),
    "to_python": on_a_tree(ft.to_python),
    "to_onnx": on_a_tree(ft.to_onnx),
    "monotonic, prune": on_a_tree(partial(ft.prune, alpha=1e-5), monotonic_tree_of),
    "monotonic, refit": on_a_tree(
        lambda tree: ft.refit(tree, *table(10_000, "amount")), monotonic_tree_of
    ),
    "monotonic, from_json": lambda n: partial(ft.from_json, ft.to_json(monotonic_tree_of(n))),
    "tree_is_monotonic": on_a_tree(laws.tree_is_monotonic, monotonic_tree_of),
}


def categories(classes, x, _):
    """A column with a category for every 10 rows, which mostly decides the class."""
    random, rows = np.random.default_rng(0), len(x)
    codes = random.integers(rows // 10, size=rows)
    y = (codes + random.integers(2, size=rows) * (random.random(rows) < 0.3)) % classes
    return pd.DataFrame({"code": [f"c{code}" for code in codes], "x": x[:, 0]}), y


def mostly_missing(x, y):
    return np.where(np.random.default_rng(1).random(x.shape) < 0.9, np.nan, x), y


def a_fifth_with_counts(x, y):
    """Under absolute error, few different targets make most splits tie."""
    x = x[: len(x) // 5]
    return x, np.random.default_rng(1).poisson(np.exp(x[:, 0] / 2))


def datetimes(x, y):
    return pd.DataFrame({"at": pd.to_datetime(1e9 + 1e7 * x[:, 0], unit="s")}), y


TABLES = {
    "cart": on_a_table(ft.cart),
    "cart, max_leaves": on_a_table(lambda x, y: ft.cart(x, y, max_leaves=len(x) // 20)),
    "cart, sorted columns": on_a_table(ft.cart, lambda x, y: (np.sort(x, axis=0), y)),
    "cart, constant columns": on_a_table(ft.cart, lambda x, y: (np.ones_like(x), y)),
    "cart, mostly missing": on_a_table(ft.cart, mostly_missing),
    "cart, a category for 10 rows": on_a_table(ft.cart, partial(categories, 2)),
    "cart, the same with 7 classes": on_a_table(ft.cart, partial(categories, 7)),
    "id3, a category for 10 rows": on_a_table(ft.id3, partial(categories, 2)),
    "cart, datetimes": on_a_table(partial(ft.cart, max_depth=8), datetimes),
    "cart, numbers as text": on_a_table(ft.cart, lambda x, y: (x.astype(str), y)),
    "absolute_error on counts, a fifth of the rows": on_a_table(
        partial(ft.regression_tree, criterion="absolute_error"), a_fifth_with_counts
    ),
    "c45": on_a_table(ft.c45),
    "tune": on_a_table(ft.tune),
    "shap_values": on_a_table(lambda x, _: ft.shap_values(tree_of(1000), x)),
    "rank_thresholds": on_a_table(lambda x, y: ft.rank_thresholds(x, 0, y=y)),
}


def as_tuples(columns):
    return tuple(zip(*(column.tolist() for column in columns.values()), strict=True))


def as_dataclasses(columns):
    row = dataclasses.make_dataclass("Row", columns)
    return [row(*cells) for cells in as_tuples(columns)]


CONTAINERS = {
    "tuples": as_tuples,
    "dicts": lambda columns: [dict(zip(columns, row, strict=True)) for row in as_tuples(columns)],
    "dataclasses": as_dataclasses,
    "pandas": pd.DataFrame,
    "Polars": pl.DataFrame,
}


@cache
def arguments(interface, rows, target):
    """The data, and the keyword that says where any target is."""
    x, y = table(rows, target or "label")
    if interface not in CONTAINERS:
        return x, {"y": y} if target else {}
    columns = dict(zip(NAMES, x.T, strict=True))
    if not target:
        return CONTAINERS[interface](columns), {}
    return CONTAINERS[interface](columns | {"y": y}), {
        "target": "y"
    } if interface == "dicts" else {}


class Call(NamedTuple):
    """A function of a table, the target that it needs, and any estimator's method that does it."""

    function: object
    target: str | None = "label"
    method: object = None

    def through(self, interface, rows):
        function = self.method if interface == "estimator" else self.function
        data, keywords = arguments(interface, rows, self.target)
        return function and partial(function, data, **keywords)


def classifier(learner, **options):
    return Call(partial(learner, **options), "label", fit(TreeClassifier, learner, **options))


def regressor(learner, **options):
    return Call(partial(learner, **options), "amount", fit(TreeRegressor, learner, **options))


def fit(estimator, learner, monotonic=None, task=None, **options):
    """The estimator's way to the same tree. It tells the learner the task itself."""
    model = estimator(learner, monotonic_cst=monotonic, **options)
    return lambda data, y: model.fit(data, y).tree_


@cache
def fitted():
    return TreeClassifier(max_leaves=500).fit(*table(4000))


def with_a_tree(function, target, method=None):
    return Call(lambda data, **keywords: function(fitted().tree_, data, **keywords), target, method)


def with_a_value_per_row(learner, option, values):
    return Call(
        lambda data, **keywords: learner(data, **keywords, **{option: values(np.arange(len(data)))})
    )


def gini(counts):
    return 1 - ((counts / counts.sum()) ** 2).sum()


INTERFACES = {
    "cart": classifier(ft.cart),
    "cart, monotonic": classifier(ft.cart, monotonic=RISING),
    "cart, a function as criterion": classifier(ft.cart, criterion=gini),
    "cart, classes": Call(partial(ft.cart, classes=[False, True])),
    "cart, repeats": with_a_value_per_row(ft.cart, "repeats", lambda row: 1 + row % 3),
    "regression_tree, monotonic": regressor(ft.regression_tree, monotonic=RISING),
    "regression_tree, poisson": regressor(ft.regression_tree, criterion="poisson"),
    "regression_tree, absolute_error": regressor(ft.regression_tree, criterion="absolute_error"),
    "regression_tree, Quantile": regressor(ft.regression_tree, criterion=ft.Quantile(0.9)),
    "optimal_tree, depth 2": classifier(ft.optimal_tree, max_depth=2),
    "optimal_tree, regression": regressor(ft.optimal_tree, max_depth=2, task="regression"),
    "optimal_report, 3 leaves": Call(partial(ft.optimal_report, max_leaves=3)),
    "tune, monotonic": classifier(ft.tune, monotonic=RISING),
    "tune, poisson": regressor(ft.tune, criterion="poisson"),
    "tune, metric": Call(partial(ft.tune, metric="auc")),
    "tune, groups": with_a_value_per_row(ft.tune, "groups", lambda row: row // 10),
    "tune, time": with_a_value_per_row(ft.tune, "time", lambda row: row),
    "rank_thresholds": Call(partial(ft.rank_thresholds, feature="x0")),
    "leaf_ids": with_a_tree(ft.leaf_ids, None, lambda data: fitted().apply(data)),
    "shap_values": with_a_tree(ft.shap_values, None),
    "segments": with_a_tree(ft.segments, "label"),
    "evaluate": with_a_tree(ft.evaluate, "label"),
}


def on_few_values(call):
    """The reference tries every split, so its rows have three columns of five values."""

    def prepare(rows):
        x, y = table(rows)
        cells = x[:, :3].round().clip(-2, 2).tolist()
        return partial(call, [(*row, label) for row, label in zip(cells, y.tolist(), strict=True)])

    return prepare


def is_optimal(rows):
    laws.tree_is_optimal(
        partial(ft.optimal_tree, max_depth=2), Table(rows), laws.Recipe(max_depth=2)
    )


LAWS = {
    "check_table": on_few_values(lambda rows: laws.check_table(ft.cart, Table(rows))),
    "tree_is_optimal": on_few_values(is_optimal),
    "reference.c45": on_few_values(reference.c45),
    "reference.optimal_tree": on_few_values(partial(reference.optimal_tree, max_depth=2)),
    "reference.pruning_path": on_few_values(lambda rows: reference.pruning_path(ft.cart(rows))),
    "reference.prune": on_few_values(lambda rows: reference.prune(ft.cart(rows), 0.01)),
    "reference.prune_pessimistic": on_few_values(lambda r: reference.prune_pessimistic(ft.cart(r))),
    "reference.prune_reduced_error": on_few_values(
        lambda rows: reference.prune_reduced_error(ft.cart(rows), rows[::2])
    ),
    "reference.shap_values": on_few_values(
        lambda rows: reference.shap_values(ft.cart(rows), rows[0][:-1], True)
    ),
}


class Part(NamedTuple):
    """A printed table. Each line has, for each column, a function from a size to a call to time."""

    size: int
    unit: str
    columns: list
    lines: dict


def one_column(size, unit, jobs):
    return Part(size, unit, ["ms"], {name: [job] for name, job in jobs.items()})


WAYS = [*CONTAINERS, "NumPy", "estimator"]
PARTS = {
    "trees": one_column(10_000, "nodes", TREES),
    "tables": one_column(10_000, "rows", TABLES),
    "interfaces": Part(
        2_000,
        "rows",
        WAYS,
        {name: [partial(call.through, way) for way in WAYS] for name, call in INTERFACES.items()},
    ),
    "laws": one_column(100, "rows", LAWS),
}


def finished(call):
    """A tree makes its nodes on first use, and that work is timed too."""
    result = call()
    return result.root if isinstance(result, ft.Tree) else result


def seconds_for(call):
    gc.freeze()  # Or the collector would charge the call for the tables and trees cached here.
    return best_time(partial(finished, call), 0, least=1)


def timings(prepare, sizes):
    """The milliseconds at each size, or nothing if there is no such call."""
    if not (warm_up := prepare(sizes[0])):
        return ""
    finished(warm_up)
    seconds = (seconds_for(prepare(size)) for size in sizes)
    return " / ".join(f"{each * 1e3:,.{0 if each > 0.01 else 1}f}" for each in seconds)


def main(words, scale):
    for title, part in PARTS.items():
        whole = not words or title in words
        names = [name for name in part.lines if whole or any(word in name for word in words)]
        sizes = [round(part.size * scale * times) for times in (1, 10)]
        if names:
            print(f"\n| {sizes[0]:,} / {sizes[1]:,} {part.unit} | {' | '.join(part.columns)} |")
            print("|---|" + "--:|" * len(part.columns))
        for name in names:
            cells = (timings(prepare, sizes) for prepare in part.lines[name])
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--scale", type=float, default=1)
    with policy.compiled(True):
        main(**vars(parser.parse_args()))

"""Times every way of growing and predicting beside scikit-learn, from input to finished nodes.

    python -m tests.benchmarks.speed [FOLDER] [--only PART ...] [--chart FILE.svg]

Each time is the best of at least two runs (one, for scikit-learn at a million rows). With a folder
of tables, those are timed too. YDF, XGBoost and LightGBM take part if they are installed.
"""

import argparse
import contextlib
import importlib.util
import math
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification, make_regression
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import frozentree as ft
from tests.benchmarks.common import best_time, geometric_mean, nodes, tables

ROWS = 100_000


def generated(rows=ROWS, columns=20, **options):
    return make_classification(rows, columns, n_informative=10, random_state=1, **options)


def race(name, ours, theirs, least=2):
    return name, best_time(ours, 0.5), best_time(theirs, 0.3, least)


def growing(name, x, y, ours=None, theirs=None, weights=None, least=2):
    return race(
        name,
        partial(nodes, ft.cart, x, y, weights=weights, **ours or {}),
        lambda: DecisionTreeClassifier(**theirs or ours or {}).fit(x, y, sample_weight=weights),
        least,
    )


def headline():
    yield growing("cart, 100,000 x 20", *generated())


def peers():
    """One tree each, as deep and with as many leaves as ours, at each library's default binning."""
    x, y = generated()
    tree = ft.cart(x, y)
    depth, leaves, ours = ft.depth(tree), len(ft.leaves(tree)), partial(nodes, ft.cart, x, y)
    if importlib.util.find_spec("ydf"):
        import ydf

        learner = ydf.CartLearner("y", max_depth=depth + 1, min_examples=1, validation_ratio=0.0)
        columns = {f"x{at}": column for at, column in enumerate(x.T)} | {"y": y}
        yield race("  against YDF", ours, lambda: learner.train(columns, verbose=0))
    if importlib.util.find_spec("xgboost"):
        import xgboost

        model = xgboost.XGBRegressor(
            n_estimators=1, max_depth=depth, min_child_weight=0, reg_lambda=0
        )
        yield race("  against XGBoost", ours, lambda: model.fit(x, y))
    if importlib.util.find_spec("lightgbm"):
        import lightgbm

        booster = lightgbm.LGBMRegressor(
            n_estimators=1, max_depth=depth, num_leaves=leaves, min_child_samples=1, verbose=-1
        )
        yield race("  against LightGBM", ours, lambda: booster.fit(x, y))


PEAK_MEMORY = """
import sys, numpy, frozentree
x, y = numpy.load(sys.argv[1]).values()
frozentree.cart(x[:5000], y[:5000])
def kilobytes(field):
    return next(int(line.split()[1]) for line in open("/proc/self/status") if field in line)
before = kilobytes("VmRSS")
frozentree.cart(x, y).root
print(f"(peak extra memory: {(kilobytes('VmHWM') - before) * 1024 / x.nbytes:.2f} x the input)")
"""


def million():
    x, y = generated(1_000_000)
    if sys.platform == "linux":
        with tempfile.NamedTemporaryFile(suffix=".npz") as file:
            np.savez(file.name, x, y)
            subprocess.run([sys.executable, "-c", PEAK_MEMORY, file.name], check=True)
    yield growing("cart, 1,000,000 x 20", x, y, least=1)


def options():
    x, y = generated(60_000, 25)
    yield growing("entropy, 60,000 x 25", x, y, {"criterion": "entropy"})
    weights = np.random.default_rng(0).random(len(y)) + 0.1
    yield growing("fractional weights, 60,000 x 25", x, y, weights=weights)
    yield growing("7 classes", *generated(n_classes=7))
    x, y = generated()
    yield growing("depth 6", x, y, {"max_depth": 6})
    fit = partial(DecisionTreeClassifier().fit, x, y)
    yield race("tune, against one fit", partial(nodes, ft.tune, x, y), fit, least=1)
    x, y = make_regression(60_000, 15, noise=10, random_state=1)
    yield race(
        "regression, 60,000 x 15, min_leaf=5",
        partial(nodes, ft.regression_tree, x, y, min_leaf=5),
        lambda: DecisionTreeRegressor(min_samples_leaf=5).fit(x, y),
    )


def shapes():
    yield growing("wide, 1,500 x 800, 5 classes", *generated(1500, 800, n_classes=5))
    yield growing("100 classes", *generated(n_classes=100), least=1)
    x, y = generated()
    yield growing("columns of 9 values", np.floor(x).clip(-4, 4), y)
    rows = [(*row, label) for row, label in zip(x.tolist(), y.tolist(), strict=True)]
    yield race(
        "100,000 tuples",
        partial(nodes, ft.cart, rows),
        lambda: DecisionTreeClassifier().fit([row[:-1] for row in rows], [row[-1] for row in rows]),
    )


def predicting():
    x, y = generated(120_000, 25)
    frame = pd.DataFrame(x).add_prefix("c")
    for name, data in ("dataframe", frame), ("array", x):
        ours, theirs = ft.cart(data[:60_000], y[:60_000]), DecisionTreeClassifier()
        theirs.fit(data[:60_000], y[:60_000])
        new = data[60_000:]
        yield race(
            f"predict_many, 60,000 x 25 {name}",
            partial(ft.predict_many, ours, new),
            partial(theirs.predict, new),
        )
    rows = x[-1000:].tolist()
    name, *times = race(
        "predict, one row",
        lambda: [ft.predict(ours, row) for row in rows],
        lambda: [theirs.predict([row]) for row in rows],
    )
    yield name, *(seconds / len(rows) for seconds in times)


def losses():
    x, y = make_regression(ROWS, 20, noise=10, random_state=1)
    counts = np.random.default_rng(0).poisson(np.exp(y / y.std()))
    signs = [1] * 5 + [0] * 15
    rising = {f"x{at}": sign for at, sign in enumerate(signs)}
    for name, target, ours, theirs in [
        ("Poisson", counts, {"criterion": "poisson"}, None),
        ("absolute error", y, {"criterion": "absolute_error"}, None),
        ("monotonic in 5 columns", y, {"monotonic": rising}, {"monotonic_cst": signs}),
    ]:
        model = DecisionTreeRegressor(min_samples_leaf=5, **theirs or ours)
        grow = partial(nodes, ft.regression_tree, x, target, min_leaf=5, **ours)
        yield race(f"{name}, min_leaf=5", grow, partial(model.fit, x, target), least=1)
    x, y = generated()
    theirs = best_time(partial(DecisionTreeClassifier(min_samples_leaf=5).fit, x, y), 0, least=1)
    for name, function in ("a loop", gini_by_loop), ("array arithmetic", gini_by_arrays):
        ours = best_time(partial(nodes, ft.cart, x, y, criterion=function, min_leaf=5))
        yield f"own Gini as {name}, min_leaf=5", ours, theirs


def gini_by_loop(weights):
    total = squares = 0.0
    for weight in weights:
        total, squares = total + weight, squares + weight * weight
    return 1 - squares / total**2


def gini_by_arrays(weights):
    return 1 - ((weights / weights.sum()) ** 2).sum()


OUR_PROCESS = """
import sys, pandas, frozentree
table = pandas.read_csv(sys.argv[1])
frozentree.predict_many(getattr(frozentree, sys.argv[2])(table), table)
"""
THEIR_PROCESS = """
import sys, pandas
from sklearn.tree import DecisionTreeClassifier
table = pandas.read_csv(sys.argv[1])
x = pandas.get_dummies(table.iloc[:, :-1])
DecisionTreeClassifier().fit(x, table.iloc[:, -1]).predict(x)
"""


def processes():
    """A new interpreter that reads a file, grows a tree and predicts: with no cache, then with."""
    sizes = [("cart", rows, text) for rows in (1250, 5000, 10_000, 50_000) for text in (0, 5)]
    for learner, rows, text in [*sizes, ("tune", 1000, 0), ("tune", 1000, 5)]:
        with tempfile.TemporaryDirectory() as folder:
            x, y = generated(rows, 19)
            table, path = pd.DataFrame(x).add_prefix("c").assign(y=y), f"{folder}/table.csv"
            for name in table.columns[:text]:
                table[name] = pd.qcut(table[name], 6, labels=list("fbdaec"))
            table.to_csv(path, index=False)

            def run(code, learner=learner, path=path, folder=folder):
                command = [sys.executable, "-c", code, path, learner]
                subprocess.run(command, check=True, env=os.environ | {"NUMBA_CACHE_DIR": folder})

            name = f"{learner}, {rows:,} x 20" + f", {text} of text" * bool(text)
            theirs = best_time(partial(run, THEIR_PROCESS))
            yield f"first process: {name}", best_time(partial(run, OUR_PROCESS), 0, 1), theirs
            yield f"later process: {name}", best_time(partial(run, OUR_PROCESS)), theirs


def real(folder):
    """Both sides start from one dataframe. Each table is also timed on a sample of 500 rows."""
    races = {}
    for name, task, whole in tables(folder):
        sample = whole.sample(min(500, len(whole)), random_state=0)
        for size, frame in ("real tables", whole), ("500 rows of them", sample):
            for work, times in on_a_table(frame, task == "regression").items():
                races.setdefault(f"{size}, {work}", []).append(times)
                report(f"({name}: {size}, {work})", *times)
    for name, times in races.items():
        yield name, *map(geometric_mean, zip(*times, strict=True))


def on_a_table(frame, regression):
    """scikit-learn gets one-hot columns, or its own categories where those are faster."""
    learner = ft.regression_tree if regression else ft.cart
    model = DecisionTreeRegressor if regression else DecisionTreeClassifier
    x, y = frame.iloc[:, :-1], frame.iloc[:, -1]
    is_text = [dtype.kind not in "ifb" for dtype in x.dtypes]

    def theirs(predicts):
        def run(coded, **options):
            fitted = model(**options).fit(coded, y)
            return fitted.predict(coded) if predicts else fitted

        times = [best_time(lambda: run(pd.get_dummies(x)), 0.1)]
        with contextlib.suppress(TypeError, ValueError):  # Not every version or table allows them.
            if any(is_text):
                times.append(best_time(partial(run, x, categorical_features=is_text), 0.1))
        return min(times)

    return {
        "to nodes": (best_time(partial(nodes, learner, x, y), 0.1), theirs(False)),
        "to predictions": (best_time(lambda: ft.predict_many(learner(x, y), x), 0.1), theirs(True)),
    }


def report(name, ours, theirs):
    print(f"| {name} | {ours * 1e3:,.4g} | {theirs * 1e3:,.5g} | {theirs / ours:.1f} |", flush=True)


def chart(results):
    """Bars of how many times faster, on a logarithmic scale."""
    parts = []
    for at, (name, ours, theirs) in enumerate(results):
        top, length = 30 + 20 * at, max(200 * math.log10(theirs / ours), 1)
        parts += [
            f'<text x="260" y="{top + 11}" text-anchor="end">{escape(name.strip())}</text>',
            f'<rect x="268" y="{top}" width="{length:.0f}" height="14" fill="#0072b2"/>',
            f'<text x="{274 + length:.0f}" y="{top + 11}">{theirs / ours:.1f}</text>',
        ]
    title = "Times faster than scikit-learn, or than the library named (logarithmic)"
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="780" height="{40 + 20 * len(results)}" '
        'font-family="sans-serif" font-size="12">\n'
        '<rect width="100%" height="100%" fill="white"/>\n'
        f'<text x="268" y="18" font-weight="bold">{title}</text>\n'
        + "\n".join(parts)
        + "\n</svg>\n"
    )


def main():
    parts = [headline, peers, million, options, losses, shapes, predicting, processes, real]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--only", nargs="+", choices=[part.__name__ for part in parts])
    parser.add_argument("--chart", type=Path)
    arguments, results = parser.parse_args(), []
    ft.precompile()
    print("| work | frozentree, ms | other, ms | times faster |\n|---|--:|--:|--:|")
    for part in parts if arguments.folder else parts[:-1]:
        if not arguments.only or part.__name__ in arguments.only:
            for result in real(arguments.folder) if part is real else part():
                report(*result)
                results += [result] * (part is not processes)
    if arguments.chart:
        arguments.chart.write_text(chart(results))


if __name__ == "__main__":
    main()

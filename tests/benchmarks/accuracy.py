"""Five-fold scores of `tune` on a folder of tables, and its time beside a scikit-learn grid search.

    python -m tests.benchmarks.accuracy FOLDER [--seed N] [--time]

If the folder has a `peers.tsv` (columns name, peer, loss, brier, leaves), scores are also given as
geometric means of the ratio to its `rpart_tuned` rows, with 0.01 added to error rates and Brier
scores so that near-perfect tables do not dominate. Those rows are for seed 0.
"""

import argparse
import math
from pathlib import Path

import numpy as np
import pandas as pd

import frozentree as ft
from tests.benchmarks.common import best_time, geometric_mean, tables


def cross_validated(frame, task, seed):
    """Error rate or RMSE, Brier score, and the mean number of leaves."""
    folds = np.random.RandomState(seed).permutation(len(frame)) % 5
    loss = brier = leaves = 0
    for fold in range(5):
        tree = ft.tune(frame[folds != fold], task=task)
        scores, share = ft.evaluate(tree, frame[folds == fold]), (folds == fold).mean()
        loss += share * (scores.rmse**2 if task == "regression" else scores.error)
        brier += share * scores.scores.get("brier", math.nan)
        leaves += len(ft.leaves(tree)) / 5
    return math.sqrt(loss) if task == "regression" else loss, brier, leaves


def score(folder, seed):
    path = Path(folder, "peers.tsv")
    peers = pd.read_csv(path, sep="\t").set_index(["peer", "name"]) if path.exists() else None
    ratios = {}
    print(f"{'':20}{'loss':>12}{'Brier':>9}{'leaves':>9}   and over tuned rpart's")
    for name, task, frame in tables(folder):
        ours = cross_validated(frame, task, seed)
        line = f"{name:20}{ours[0]:12.5g}{ours[1]:9.4f}{ours[2]:9.1f}"
        if peers is not None:
            added = np.array([0, 0, 0] if task == "regression" else [0.01, 0.01, 0])
            theirs = peers.loc["rpart_tuned", name][["loss", "brier", "leaves"]].to_numpy()
            ratios.setdefault(task, []).append((ours + added) / (theirs + added))
            line += "".join(f"{ratio:7.2f}" for ratio in ratios[task][-1])
        print(line, flush=True)
    for task, each in ratios.items():
        loss, brier, leaves = map(geometric_mean, zip(*each, strict=True))
        print(f"{task}: loss {loss:.3f}, Brier {brier:.3f}, leaves {leaves:.2f}")


def grid_search(frame, task):
    from sklearn.model_selection import GridSearchCV
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    features, target = pd.get_dummies(frame.iloc[:, :-1]), frame.iloc[:, -1]
    regression = task == "regression"
    alphas = np.geomspace(1e-5, 3e-2, 7) * (target.var() if regression else 1)
    tree = (DecisionTreeRegressor if regression else DecisionTreeClassifier)(random_state=0)
    return GridSearchCV(tree, {"ccp_alpha": [0, *alphas]}, n_jobs=-1).fit(features, target)


def race(folder):
    ratios = []
    for name, task, frame in tables(folder):
        if not ratios:
            grid_search(frame[:100], task)  # Starts its worker processes.
        ours = best_time(lambda: ft.tune(frame, task=task), 0.2)  # noqa: B023
        theirs = best_time(lambda: grid_search(frame, task), 0.2, least=1)  # noqa: B023
        ratios.append(theirs / ours)
        print(f"{name:20}{ours:8.3f} s{theirs:8.3f} s{ratios[-1]:7.1f}x", flush=True)
    print(f"geometric mean {geometric_mean(ratios):.1f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--time", action="store_true")
    arguments = parser.parse_args()
    race(arguments.folder) if arguments.time else score(arguments.folder, arguments.seed)

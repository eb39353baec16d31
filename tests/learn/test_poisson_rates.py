"""A Poisson tree never predicts 0, even where its splits were chosen on other rows."""

import math

import duckdb
import numpy as np
import pandas as pd
import pytest

import frozentree as ft

START = ft.BinarySplit(
    "x",
    ft.AtMost(1.5),
    ft.BinarySplit("x", ft.AtMost(0.5), ft.Leaf(0), ft.Leaf(0)),
    ft.BinarySplit("x", ft.AtMost(9), ft.Leaf(0), ft.Leaf(0)),
)
BUSY = pd.DataFrame({"x": [0.0, 1.0, 2.0], "years": [1, 1, 1], "y": [1.0, 2.0, 3.0]})
QUIET = pd.DataFrame({"x": [0.0, 1.0, 2.0], "years": [2, 6, 4], "y": [0.0, 0.0, 1.5]})
POISSON = {"criterion": "poisson", "weights": "years"}


def rates(tree):
    return [leaf.prediction for leaf in ft.leaves(tree)]


def test_a_leaf_without_events_gets_one_event_at_the_rate_of_an_ancestor():
    # The root has a rate of 0.5, so one event takes 2 years. No row reaches the last leaf.
    tree = ft.regression_tree(QUIET, start=START, **POISSON)
    assert rates(tree) == pytest.approx([1 / (2 + 2), 1 / (2 + 6), 1.5, 1.5])
    assert [leaf.stats.mean for leaf in ft.leaves(tree)[:2]] == [0, 0]
    assert rates(ft.prune(tree, max_leaves=2)) == pytest.approx([1 / (2 + 8), 1.5])


@pytest.mark.parametrize("table", [QUIET, duckdb.from_df(QUIET)], ids=["memory", "database"])
def test_refitting_leaves_no_infinite_deviance(table):
    tree = ft.refit(ft.regression_tree(BUSY, **POISSON), table, weights="years", memory=0)
    assert rates(tree) == pytest.approx([1 / 4, 1 / (1 / 0.6 + 6), 1.5])
    assert math.isfinite(ft.evaluate(tree, BUSY).poisson_deviance)
    assert ft.from_json(ft.to_json(tree)) == tree


def test_such_leaves_are_then_put_in_order():
    tree = ft.regression_tree(QUIET, start=START, monotonic={"x": 1}, **POISSON)
    assert rates(tree)[:2] == pytest.approx([(2 / 4 + 6 / 8) / 8] * 2)


def test_tune_gives_the_leaves_of_start_a_rate_however_it_shrinks():
    x = np.arange(200) % 8 + 0.25
    frame = pd.DataFrame({"x": x, "y": np.random.default_rng(0).poisson(x * (x > 2))})
    report = ft.tune_report(frame, criterion="poisson", start=START)
    assert report.shrinkage > 0
    assert rates(report.tree)[:2] == pytest.approx([1 / (1 / frame.y.mean() + 25)] * 2)


def test_refitting_on_no_events_at_all_is_refused():
    with pytest.raises(ft.DataError, match="0 in every row"):
        ft.refit(ft.regression_tree(BUSY, **POISSON), QUIET.assign(y=0.0))


def test_a_rate_that_vanishes_beside_its_parents_leaves_the_deviance_finite():
    start = ft.BinarySplit("x0", ft.AtMost(0), ft.Leaf(0.0), ft.Leaf(0.0))
    tree = ft.regression_tree([(0, 1e-300), (1, 2e99)], criterion="poisson", start=start)
    assert tree.root.stats.loss == pytest.approx(1e99 * math.log(2))

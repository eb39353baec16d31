"""Floats that agree in their leading bits are still told apart, and limits are stated."""

import numpy as np
import pytest

import frozentree as ft
from frozentree._engine import packing
from frozentree._engine.jit import policy


@pytest.mark.parametrize("origin", [1.0, -1e9, 0.0])
def test_neighbouring_floats_are_ranked_exactly_among_ties_and_missing_values(origin):
    random = np.random.default_rng(0)
    steps = random.integers(-200, 200, 2000)
    x = np.append(origin + steps * np.spacing(abs(origin)), [np.nan, np.inf, -np.inf, np.nan])
    y = np.append(steps // 50 % 2, [0, 1, 0, 0])
    tree = ft.cart(x[:, None], y)
    same_order = ft.cart(np.append(steps, [np.nan, 999, -999, np.nan])[:, None], y)
    assert (ft.predict_many(tree, x[:, None]) == y).all()
    assert [leaf.stats for leaf in ft.leaves(tree)] == [
        leaf.stats for leaf in ft.leaves(same_order)
    ]


def test_the_two_zeros_are_one_value():
    assert ft.depth(ft.cart(np.array([[0.0], [-0.0]]), ["A", "B"])) == 0


def test_a_count_table_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(packing, "MOST_COUNTS", 8)
    with pytest.raises(ft.DataError, match="3 categories times 3 classes"):
        ft.cart([("a", "A"), ("b", "B"), ("c", "C")])


@pytest.mark.parametrize("scale", [1e-200, 1e-20, 1e90])
def test_weights_of_any_size_give_the_same_splits(scale):
    rows = [(x % 7, x % 5, "AB"[x % 3 == 0]) for x in range(40)]
    scaled = ft.cart(rows, weights=[scale * (1 + x % 2) for x in range(40)])
    plain = ft.cart(rows, weights=[1 + x % 2 for x in range(40)])
    assert ft.without_stats(scaled) == ft.without_stats(plain)


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_a_class_of_tiny_weight_is_still_split_off_at_the_right_place(criterion):
    rows = [(x, "AB"[x >= 30]) for x in range(40)]
    weights = [1e-20 if x >= 30 else 1.1 for x in range(40)]
    assert ft.cart(rows, weights=weights, criterion=criterion).root.condition.threshold == 29.5


def test_a_limit_that_overflows_on_the_scale_of_tiny_targets_gives_a_leaf_and_no_warning():
    with policy.compiled(False):
        assert ft.depth(ft.regression_tree([(0, 0.0), (1, 1e-289)], min_gain=0.05)) == 0


def test_levels_that_need_more_than_32_bits_give_the_tree_of_their_positions():
    days = np.random.default_rng(0).permutation(40_000)
    dates, numbers = np.datetime64("2000-01-01") + days, days.astype(float)
    dates[:9], numbers[:9], y = np.datetime64("NaT", "D"), np.nan, days // 9000 % 2
    by_date, by_number = (ft.cart(x[:, None], y, numeric="x0") for x in (dates, numbers))
    assert (ft.leaf_ids(by_date, dates[:, None]) == ft.leaf_ids(by_number, numbers[:, None])).all()
    assert ft.evaluate(by_date, dates[:, None], y).error < 0.001

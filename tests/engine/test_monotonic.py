"""The limits on a monotonic tree: on its cuts, on its children, and on its leaves."""

import numpy as np
import pandas as pd
import pytest

import frozentree as ft
from frozentree._engine.jit.policy import Kernel
from frozentree._engine.kernels import constraints
from frozentree._engine.kernels.structs import (
    MISSING_ALONE,
    MISSING_LEFT,
    MISSING_RIGHT,
    NO_GAIN,
    Bounds,
    Cut,
)
from frozentree.reference.bounds import isotonic
from frozentree.testing import laws
from tests.engine.test_gains import gini, node_of, run

pytestmark = pytest.mark.filterwarnings("ignore::frozentree.FrozenTreeWarning")

TARGETS = pytest.mark.parametrize("criterion", [gini, "squared_error"], ids=["shares", "means"])
WEIGHINGS = pytest.mark.parametrize("weighing", ["none", "fractions"])
SIGNS = pytest.mark.parametrize("sign", [1, -1])


def means_beside(node, left):
    return [np.average(node.y[side], weights=node.weights[side]) for side in (left, ~left)]


def allowed_cuts(node, bounds, gains, free=-1):
    given = np.array([*gains, NO_GAIN], dtype=float)
    arguments = node.packed.rows, node.summary, node.packed.cells[0], bounds, free, given
    run(Kernel(constraints.constrain_cuts), *arguments)
    return np.flatnonzero(given >= 0).tolist()


@TARGETS
@WEIGHINGS
@SIGNS
@pytest.mark.parametrize("rows", [9, 12, 20])
def test_a_cut_needs_its_means_in_order_and_within_the_bounds(criterion, weighing, sign, rows):
    node = node_of(criterion, weighing, rows, rows)
    means = np.array([means_beside(node, node.x <= at) for at in range(rows - 1)])
    in_order = sign * (means[:, 1] - means[:, 0]) > 1e-9
    for low, high in [(-np.inf, np.inf), *np.sort(means)]:  # A mean may equal its bound.
        within = (means.min(axis=1) > low - 1e-9) & (means.max(axis=1) < high + 1e-9)
        expected = np.flatnonzero(in_order & within).tolist()
        assert allowed_cuts(node, Bounds(low, high, sign), [0] * (rows - 1)) == expected
    assert allowed_cuts(node, Bounds(0, 0, sign), [0] * (rows - 1), free=3) == [3]


@SIGNS
def test_a_forbidden_cut_cannot_win_a_tie_with_an_earlier_one(sign):
    node, bounds = node_of(gini, "none", 20, 20), Bounds(-np.inf, np.inf, sign)
    expected = allowed_cuts(node, bounds, [0] * 19)
    nearly_equal = node.summary.impurity * (1 - 4e-12 * np.arange(19))
    assert 0 < len(expected) < 19
    assert allowed_cuts(node, bounds, nearly_equal) == expected


@TARGETS
@WEIGHINGS
@pytest.mark.parametrize("sign", [1, -1, 0])
@pytest.mark.parametrize("missing", [MISSING_LEFT, MISSING_RIGHT, MISSING_ALONE])
def test_the_childrens_bounds_meet_halfway_between_their_means(criterion, weighing, sign, missing):
    node, out = node_of(criterion, weighing, 12, 12), np.zeros(24)
    left = (node.x < 4) | ((node.x >= 9) & (missing == MISSING_LEFT))
    start, cut = int(left.sum()), Cut(0, 4, 9, missing, 0)
    arguments = node.packed.rows, node.summary, node.packed.cells[0], Bounds(-5, 50, sign), cut
    run(Kernel(constraints.bound_children), *arguments, np.array([0, start]), out)
    middle = np.mean(means_beside(node, left))
    expected = [[-5, middle], [middle, 50]][:: sign or 1]
    if not sign or missing == MISSING_ALONE:
        expected = [[-5, 50]] * 2
    assert out.reshape(-1, 2)[[0, start]] == pytest.approx(np.array(expected))


@pytest.mark.parametrize("seed", range(12))
def test_refitted_leaves_are_the_nearest_that_are_in_order(seed):
    random, signs = np.random.default_rng(seed), {"x0": 1, "x1": -1}
    X = random.integers(0, 4, (64, 3)) + 0.5
    rising = X[:, 0] - X[:, 1] + random.normal(size=64)
    tree = ft.regression_tree(X, rising, monotonic=signs, max_depth=4)
    y = random.normal(size=64) ** 3 - rising * (seed % 3)
    fitted = ft.refit(tree, X, y, weights=random.choice([0.125, 1, 30], 64))
    expected = isotonic(fitted.root, fitted.features, fitted.target)
    laws.trees_match(ft.Tree(expected, fitted.features, fitted.target), fitted)


GRADES = pd.DataFrame(
    {
        "grade": pd.Categorical([*"dcba", None], [*"dcba"], ordered=True),
        "y": [8.0, 4.0, 2.0, 2.0, 4.0],
    }
)
LEAF = ft.Leaf(0)


@pytest.mark.parametrize(
    ("group", "falling", "rising"),
    [
        ("d", [8, 3, 3, 3, 3], [4] * 5),
        ("a", [4.5, 4.5, 4.5, 2, 4.5], [4] * 5),
        (["b", "a", None], [6, 6, 8 / 3, 8 / 3, 8 / 3], [4] * 5),
        ("da", [4] * 5, [4] * 5),
        ("b", [4] * 5, [4] * 5),
    ],
)
def test_a_group_of_categories_is_held_to_its_place_in_their_order(group, falling, rising):
    test = ft.OneOf(list(group)) if len(group) > 1 else ft.Equals(group)
    start = ft.BinarySplit("grade", test, LEAF, LEAF)
    for sign, expected in (-1, falling), (1, rising):
        tree = ft.regression_tree(GRADES, monotonic={"grade": sign}, start=start, max_depth=1)
        assert ft.predict_many(tree, GRADES).tolist() == pytest.approx(expected)


@SIGNS
@pytest.mark.parametrize("test", [ft.Equals(None), ft.OneOf([*"dcba"])])
def test_missing_values_may_predict_anything(sign, test):
    start, frame = ft.BinarySplit("grade", test, LEAF, LEAF), GRADES.assign(y=[1, 1, 1, 1, 6.5])
    tree = ft.regression_tree(frame, monotonic={"grade": sign}, start=start)
    assert ft.predict_many(tree, frame).tolist() == [1, 1, 1, 1, 6.5]


def test_a_branch_for_each_category_gets_one_prediction():
    start = ft.MultiwaySplit("grade", dict.fromkeys("dcba", LEAF))
    tree = ft.regression_tree(GRADES, monotonic={"grade": -1}, start=start)
    assert ft.predict_many(tree, GRADES).tolist() == [4] * 5


@pytest.mark.parametrize("scale", [1e-30, 1.0, 1e30])
def test_leaves_meet_at_one_level_from_any_start_and_at_any_scale_of_weight(scale):
    for start in -5.0, 0.5, 5.0:
        values = np.array([start, 0, -1, 5, 0, 1, -5.0])
        weights = np.array([0, 0, 100, 1, 0, 100, 1]) * scale
        signs, ends = np.array([1, 0, 0, 0, 0, 0, 0]), np.array([7, 4, 3, 4, 7, 6, 7])
        middles = np.array([4, 3, 0, 0, 6, 0, 0])
        run(Kernel(constraints.fit_isotonic), signs, middles, ends, weights, values)
        assert values[weights > 0].tolist() == pytest.approx([-1, 0, 1, 0], abs=1e-12)

"""`optimal_tree` finds what brute force finds, compiled or not, and its reports are true."""

import math
from functools import partial

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import frozentree as ft
from frozentree import reference
from frozentree._engine.jit import policy
from frozentree.testing import laws
from frozentree.testing.laws import Recipe
from frozentree.testing.strategies import Table, tables
from tests.laws.cases import costs_for, run, share

pytestmark = pytest.mark.filterwarnings("ignore::frozentree.FrozenTreeWarning")


@st.composite
def problems(draw, depths, max_leaves=(None, None, 2, 3, 4, 5, 6), **shape):
    """A table, and the options of `optimal_tree`."""
    regression = draw(st.booleans())
    table = draw(tables(regression=regression, weights=draw(st.booleans()), **shape))
    return table, {
        "task": "regression" if regression else "classification",
        "max_depth": draw(st.sampled_from(depths)),
        "max_leaves": draw(st.sampled_from(max_leaves)),
        "min_leaf": draw(st.sampled_from([None, None, 2, 3, 1.3])),
    }


GAP_BESIDE_ONE_VALUE = {"task": "regression", "max_depth": 2, "max_leaves": None, "min_leaf": None}


def recipe_of(options):
    criterion = "squared_error" if options["task"] == "regression" else "gini"
    limits = options["max_depth"], options["max_leaves"], options["min_leaf"] or 0
    return Recipe(criterion, "subsets", *limits)


def loss_of(tree):
    """From the stats of the leaves."""
    if not tree.target.classes:
        return math.fsum(leaf.stats.variance * leaf.stats.weight for leaf in ft.leaves(tree))
    return math.fsum(
        count * tree.target.costs.get(label, 1)
        for leaf in ft.leaves(tree)
        for label, count in leaf.stats.per_class.items()
        if label != leaf.prediction
    )


@share(1.5)
@example((Table([(None, 0.0), (1, 1.0), (0, 0.0)]), GAP_BESIDE_ONE_VALUE))
@given(problems([2, 1, 0], max_rows=16, max_values=5) | problems([3], max_rows=10, max_values=3))
def test_no_tree_is_better_in_any_row_order_compiled_or_not(problem):
    table, options = problem
    learner = partial(ft.optimal_tree, **options)
    laws.tree_is_optimal(learner, table, recipe_of(options))
    laws.tree_is_repeatable(run(learner, True), table, uncompiled=run(learner, False))


@share(1.5)
@given(
    problems([2], awkward=False, min_rows=12, max_rows=24, min_values=3, max_values=5)
    | problems([3, 4], awkward=False, min_rows=8, max_rows=14, min_values=2, max_values=2),
    st.data(),
)
def test_the_loss_and_the_leaves_are_those_of_brute_force(problem, data):
    table, options = problem
    costs = data.draw(costs_for(table)) if options["task"] == "classification" else None
    options |= {"weights": table.weights, "costs": costs}
    expected = reference.optimal_tree(table.rows, **options)
    report = ft.optimal_report(table.rows, **options)
    assert report.proved
    assert report.lower_bound == report.loss == pytest.approx(loss_of(expected))
    assert loss_of(report.tree) == pytest.approx(report.loss)
    assert len(ft.leaves(report.tree)) == len(ft.leaves(expected))


NUMBERS = {"types": [int], "missing": False, "awkward": False, "min_rows": 8, "min_values": 3}
EQUAL_MEANS_BUT_FOR_ROUNDING = Table([(0, 3.0), (0, 3.0), (0, 0.0), (1, 2.0)], [0.1, 0.5, 0.3, 0.5])


@example((EQUAL_MEANS_BUT_FOR_ROUNDING, {"task": "regression", "max_depth": 1}))
@given(
    problems([1, 2], [None], max_values=8, **NUMBERS)
    | problems([3], [None], max_values=4, max_columns=2, **NUMBERS)
)
def test_ties_go_to_the_first_column_and_the_lowest_threshold(problem):
    table, options = problem
    expected = reference.optimal_tree(table.rows, weights=table.weights, **options)
    laws.trees_match(expected, ft.optimal_tree(table.rows, weights=table.weights, **options))


def least_loss(X, y, depth, leaves, min_leaf, regression):
    """Brute force in NumPy, which can take more rows than the reference."""
    best = ((y - y.mean()) ** 2).sum() if regression else len(y) - np.bincount(y).max()
    if not depth or leaves == 1 or not best:
        return best
    most = min(2 ** (depth - 1), leaves - 1)
    for column in X.T:
        for left in column <= np.unique(column)[:-1, None]:
            if min(left.sum(), (~left).sum()) >= min_leaf:
                for own in range(min(leaves - most, most), most + 1):
                    sides = (left, own), (~left, leaves - own)
                    below = (
                        least_loss(X[rows], y[rows], depth - 1, n, min_leaf, regression)
                        for rows, n in sides
                    )
                    best = min(best, sum(below))
    return best


@share(0.5)
@given(
    st.integers(0, 999),
    st.sampled_from(
        [(2, 4, 30, 2), (2, 3, 30, 2), (3, 8, 7, 2), (3, 5, 6, 2), (4, 16, 3, 3), (4, 7, 2, 5)]
    ),
    st.sampled_from([2, 4, 30]),
    st.sampled_from([1, 6]),
)
def test_the_bounds_drop_no_better_tree_among_many_thresholds(seed, size, classes, min_leaf):
    random, (depth, leaves, values, columns) = np.random.default_rng(seed), size
    X, y = random.integers(0, values, (60, columns)), random.integers(0, classes, 60)
    task = "regression" if classes == 30 else "classification"
    options = {"task": task, "max_depth": depth, "max_leaves": leaves, "min_leaf": min_leaf}
    expected = least_loss(X, y, depth, leaves, min_leaf, classes == 30)
    with policy.compiled(True):
        assert ft.optimal_report(X, y, **options).loss == pytest.approx(expected)


@share(0.6)
@given(
    problems([2, 3, 4], awkward=False, min_rows=30, max_rows=60, min_values=4, max_values=7),
    st.sampled_from([0, 1e-5, 1e-4, 3e-4]),
)
def test_a_search_that_is_cut_short_lies_between_the_greedy_tree_and_its_bound(problem, effort):
    table, options = problem
    options["weights"] = table.weights
    short = ft.optimal_report(table.rows, effort=effort, **options)
    longer = ft.optimal_report(table.rows, effort=0.005, **options)
    greedy = ft.regression_tree if options.pop("task") == "regression" else ft.cart
    assert short.loss == pytest.approx(loss_of(short.tree))
    assert short.lower_bound <= longer.loss * (1 + 1e-9)
    assert short.loss <= loss_of(greedy(table.rows, **options)) * (1 + 1e-9)
    assert not short.proved or short == longer


def test_the_law_catches_a_greedy_tree():
    table = Table([(x, "AB"[x in (1, 2, 3, 6, 7)]) for x in (0, 1, 2, 3, 4, 5, 6, 7)])
    laws.tree_is_optimal(partial(ft.optimal_tree, max_depth=2), table, Recipe(max_depth=2))
    with pytest.raises(AssertionError, match=r"(?s)Law 12 is broken.*The loss is \d, but .* has 0"):
        laws.tree_is_optimal(partial(ft.cart, max_depth=2), table, Recipe(max_depth=2))
    with pytest.raises(AssertionError, match="Law 6 is broken"):
        laws.tree_is_optimal(partial(ft.optimal_tree, max_depth=2), table, Recipe(max_depth=1))

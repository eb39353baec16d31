"""Cost-complexity, pessimistic and reduced-error pruning."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import frozentree as ft
from frozentree import OptionError, TreeError
from frozentree.datasets import penguins, play_tennis
from tests.learn.books import MELONS

STEPS = [(1, 0), (2, 2), (3, 10), (4, 14)]
RARE = [("a", "well")] * 8 + [("b", "well")] * 3 + [("b", "ill")] * 2


def size(tree):
    return len(ft.leaves(tree))


@pytest.mark.parametrize("risk", ["gini", "entropy", None])
def test_the_path_is_scikit_learns_where_nothing_ties(risk):
    random = np.random.default_rng(0)
    x = random.normal(size=(200, 3)).astype(np.float32)
    y, weights = x[:, 0] + x[:, 1] ** 2 + random.normal(size=200), random.uniform(1, 2, 200)
    if risk:
        y, peer = np.digitize(y, [0, 2]), DecisionTreeClassifier(criterion=risk, max_depth=4)
        path = ft.pruning_path(
            ft.cart(x, y, criterion=risk, max_depth=4, weights=weights), risk=risk
        )
    else:
        peer = DecisionTreeRegressor(max_depth=4)
        path = ft.pruning_path(ft.regression_tree(x, y, max_depth=4, weights=weights))
    expected = peer.set_params(random_state=0).cost_complexity_pruning_path(x, y, weights)
    assert len(path) > 8
    assert [step.alpha for step in path] == pytest.approx(expected.ccp_alphas)
    assert [step.risk for step in path] == pytest.approx(expected.impurities)


def test_the_path_of_a_regression_tree_is_in_variance():
    path = ft.pruning_path(ft.regression_tree(STEPS))
    expected = [(0, 4, 0), (0.5, 3, 0.5), (2, 2, 2.5), (30.25, 1, 32.75)]
    assert [(step.alpha, step.leaves, step.risk) for step in path] == expected


def test_a_multiway_split_is_priced_per_leaf_that_it_adds():
    path = ft.pruning_path(ft.id3(play_tennis()), risk="error")
    assert [step.leaves for step in path] == [5, 1]
    assert (path[1].alpha, path[1].risk) == pytest.approx((5 / 14 / 4, 5 / 14))


@pytest.mark.parametrize("risk", ["gini", "entropy", "error"])
@pytest.mark.parametrize("learner", [ft.id3, ft.cart])
def test_each_step_of_the_path_begins_at_its_alpha(learner, risk):
    tree = learner(penguins())
    path = ft.pruning_path(tree, risk=risk)
    sizes = [step.leaves for step in path]
    assert [size(ft.prune(tree, step.alpha, risk=risk)) for step in path] == sizes
    assert [size(ft.prune(tree, step.alpha * 0.9999, risk=risk)) for step in path[1:]] == sizes[:-1]


def test_a_size_picks_the_largest_tree_of_the_path_that_fits():
    tree = ft.regression_tree(STEPS)
    assert [leaf.prediction for leaf in ft.leaves(ft.prune(tree, max_leaves=3))] == [1, 10, 14]
    assert size(ft.prune(tree, 2, max_leaves=3)) == size(ft.prune(tree, 0, max_leaves=2)) == 2
    assert ft.prune(tree, max_leaves=99) == tree


def test_what_is_not_cut_is_shared():
    tree = ft.regression_tree(STEPS)
    assert ft.prune(tree, max_leaves=3).root.right is tree.root.right


def test_pruning_honours_the_trees_costs_or_new_ones():
    plain, costly = ft.id3(RARE), ft.id3(RARE, costs={"ill": 5})
    assert size(ft.prune(plain, 0, risk="error")) == size(ft.prune_pessimistic(plain)) == 1
    assert ft.prune(costly, 0, risk="error") == ft.prune_pessimistic(costly) == costly
    assert ft.prune(plain, 0, risk="error", costs={"ill": 5}) == costly
    assert ft.prune_reduced_error(plain, RARE, costs={"ill": 5}) == costly
    assert ft.prune(costly, 0, costs={}) == plain


def test_a_split_for_one_row_is_pruned_pessimistically_but_not_one_for_ten():
    rows = [("n", "democrat")] * 6 + [("y", "democrat")] * 9 + [("u", "republican")]
    assert ft.prune_pessimistic(ft.id3(rows)) == ft.id3(rows, max_depth=0)
    assert ft.prune_pessimistic(ft.id3(rows * 10)) == ft.id3(rows * 10)


def test_zhous_melon_tree_improves_as_in_his_book():
    order = [4, 0, 1, 2, 3, 5, 6]  # His root ties with the first column, so it goes first.
    rows = [{MELONS.names[at]: row[at] for at in order} for row in MELONS.rows]
    training = [rows[number - 1] for number in (1, 2, 3, 6, 7, 10, 14, 15, 16, 17)]
    held_out = [rows[number - 1] for number in (4, 5, 8, 9, 11, 12, 13)]
    tree = ft.id3(training, target="好瓜")
    assert tree.root.feature == "脐部"
    assert ft.evaluate(tree, held_out).accuracy == pytest.approx(3 / 7)
    assert ft.evaluate(ft.prune_reduced_error(tree, held_out), held_out).accuracy == pytest.approx(
        5 / 7
    )


def test_reduced_error_keeps_only_splits_that_do_strictly_better():
    tree, held_out = ft.regression_tree(STEPS), [(1, 1), (2, 1), (3, 10), (4, 14)]
    assert ft.prune_reduced_error(tree, held_out) == ft.prune(tree, max_leaves=3)
    assert ft.prune_reduced_error(tree, STEPS, weights=[0, 0, 1, 1]) == ft.prune(tree, max_leaves=3)
    assert ft.prune_reduced_error(tree, [(1,), (2,), (3,), (4,)], [0, 2, 10, 14]) == tree


def test_a_held_out_category_with_no_branch_counts_as_the_default():
    tree = ft.id3([("a", "A"), ("a", "A"), ("b", "B")])
    assert ft.prune_reduced_error(tree, [("b", "B"), ("c", "B"), ("c", "A")]) == tree


@pytest.mark.parametrize(
    ("prune", "error", "message"),
    [
        (ft.prune, OptionError, "needs alpha= or max_leaves="),
        (lambda tree: ft.prune(tree, -1), OptionError, "alpha"),
        (lambda tree: ft.prune(tree, max_leaves=0), OptionError, "max_leaves"),
        (lambda tree: ft.pruning_path(tree, risk="mse"), OptionError, "risk is one of"),
        (lambda tree: ft.prune(ft.without_stats(tree), 0), TreeError, "refit first"),
        (lambda tree: ft.prune(tree.root, 0), ft.WrongTypeError, "Expected a Tree"),
        (ft.prune_pessimistic, TreeError, "For a regression tree, use prune"),
    ],
)
def test_pruning_says_what_it_lacks(prune, error, message):
    with pytest.raises(error, match=message):
        prune(ft.regression_tree(STEPS))

"""The same splits over new rows."""

import pytest

import frozentree as ft
from frozentree import Counts, Leaf, Moments
from frozentree.datasets import penguins
from tests.apply.examples import AGE, COLOUR


@pytest.mark.parametrize("learner", [ft.id3, ft.cart, ft.c45])
def test_the_training_rows_give_the_tree_back(learner):
    tree = learner(penguins())
    assert ft.refit(ft.without_stats(tree), penguins()) == tree


def test_new_rows_give_new_stats_and_answers_under_the_same_splits():
    tree = ft.refit(AGE, [(20, "yes"), (25, "no"), (41, "maybe")], weights=[2.5, 1, 1])
    assert tree.root.condition == AGE.root.condition
    assert tree.root.left == Leaf("yes", stats=Counts({"yes": 2.5, "no": 1}))
    assert tree.root.stats == Counts({"yes": 2.5, "no": 1, "maybe": 1})
    assert tree.target.classes == ("maybe", "no", "yes")


def test_a_leaf_that_no_row_reaches_keeps_its_answer():
    tree = ft.refit(AGE, [(20, "no")])
    assert tree.root.right == Leaf("yes", stats=Counts({}))
    assert ft.predict_proba(tree, [41]) == {"no": 0, "yes": 1}
    assert ft.prune(tree, 0).root == tree.root.left


def test_a_regression_tree_gets_new_means():
    tree = ft.refit(ft.regression_tree([(0, 0), (1, 10)]), [(0, 1), (0, 3)])
    assert tree.root.left == Leaf(2.0, stats=Moments(2, 2, 1))
    assert (tree.root.right.prediction, tree.root.right.stats.weight) == (10, 0)


def test_a_new_category_gets_a_leaf_and_the_default_is_the_new_majority():
    tree = ft.refit(COLOUR, [("blue", "C"), ("blue", "C"), (None, "A")])
    assert ft.to_nested_dict(tree) == {"colour": {"blue": "C", "green": "B", "red": "A", None: "A"}}
    assert ft.predict(tree, ["pink"]) == "C"


def test_costs_are_kept_unless_new_ones_are_given():
    rows = [(20, "no"), (20, "no"), (20, "yes")]
    costly = ft.refit(AGE, rows, costs={"yes": 3})
    assert costly.root.left == Leaf("yes", stats=Counts({"no": 2, "yes": 1}))
    assert ft.refit(costly, rows) == costly
    assert ft.refit(costly, rows, costs={}) == ft.refit(AGE, rows)


def test_a_leafs_own_probabilities_give_way_to_the_new_shares():
    tree = ft.Tree(Leaf("A", probabilities={"A": 0.9, "B": 0.1}), ["x"])
    assert ft.predict_proba(ft.refit(tree, [(0, "A"), (0, "B")]), [0]) == {"A": 0.5, "B": 0.5}

from hypothesis import given
from hypothesis import strategies as st

import frozentree as ft
from frozentree import (
    DEFAULT,
    AtMost,
    BinarySplit,
    Counts,
    Equals,
    Leaf,
    Moments,
    MultiwaySplit,
    Tree,
    reference,
)
from frozentree.testing.laws import pruning_only_shrinks
from frozentree.testing.strategies import rows, trees
from tests.model.examples import A, B, counted, stump


def simplified(left, right):
    return ft.simplify(Tree(BinarySplit("x", AtMost(0), left, right), ["x", "z"])).root


def test_simplify_merges_the_two_leaves_that_a_learner_keeps_apart():
    tree = reference.cart([(0, "A")] * 3 + [(1, "A"), (1, "A"), (1, "B")])
    assert len(ft.leaves(tree)) == 2
    assert ft.simplify(tree).root == counted("A", A=5, B=1)


def test_simplify_merges_subtrees_with_the_same_rules_and_pools_their_counts():
    def below(a, b):
        return BinarySplit("z", AtMost(0), counted("a", a=a), counted("b", b=b))

    assert simplified(below(1, 2), below(10, 20)) == below(11, 22)


def test_simplify_pools_probabilities_by_weight():
    smoothed = Leaf("a", stats=Counts({"a": 1}), probabilities={"a": 0.5, "b": 0.5})
    assert simplified(smoothed, counted("a", a=3)).probabilities == {"a": 0.875, "b": 0.125}
    assert simplified(smoothed, A) == Leaf("a", probabilities={"a": 0.75, "b": 0.25})


def test_simplify_pools_moments():
    low, high = (Leaf(1.0, stats=Moments(2, 1e9 + mean, 1)) for mean in (0, 2))
    assert simplified(low, high) == Leaf(1.0, stats=Moments(4, 1e9 + 1, 2))
    assert simplified(low, Leaf(1.0, stats=Moments(1, 1e308, 0))) == Leaf(1.0)


def test_simplify_keeps_a_split_whose_default_answers_differently():
    tree = Tree(MultiwaySplit("x", {0: A, 1: A}, B), ["x"])
    assert ft.simplify(tree).root is tree.root
    assert ft.simplify(ft.replace_at(tree, (DEFAULT,), A)).root == A
    assert ft.simplify(stump(Equals(0))) == stump(Equals(0))


@given(trees(), st.data())
def test_simplify_changes_no_prediction_adds_no_leaf_and_is_idempotent(tree, data):
    pruning_only_shrinks(tree, data.draw(st.lists(rows(tree), min_size=4, max_size=4)))


def test_simplify_does_not_pool_counts_with_moments():
    mixed = Leaf(1, stats=Moments(1, 1, 0)), Leaf(1, stats=Counts({1: 1}))
    assert ft.simplify(BinarySplit("x", AtMost(0), *mixed)) == Leaf(1)

import numpy as np
import pytest
from hypothesis import given
from sklearn.datasets import make_classification, make_regression
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import frozentree as ft
from frozentree import Leaf, Target, Tree, reference
from frozentree.testing.strategies import trees
from tests.explain.examples import chain, means, tennis


def test_importances_are_the_textbook_gains_weighted_by_rows():
    gains = {"Humidity": 5 * 0.970951, "Wind": 5 * 0.970951, "Outlook": 14 * 0.246750}
    shares = {name: gain / sum(gains.values()) for name, gain in gains.items()}
    found = ft.importances(tennis(), criterion="entropy")
    assert dict(found) == pytest.approx({**shares, "Temperature": 0}, abs=1e-6)


@pytest.mark.parametrize(
    ("target", "impure", "pure"),
    [
        (
            Target("y", loss="poisson"),
            ft.Moments(1, 1, 1, loss=1.7e308),
            ft.Moments(1, 1, 0, loss=0),
        ),
        (Target("y"), ft.Moments(1e-300, 1, 1), ft.Moments(1e300, 2, 0)),
        (
            Target("y", [0, 1], costs={0: 1.7e308, 1: 1.7e308}),
            ft.Counts({0: 1, 1: 1}),
            ft.Counts({1: 1}),
        ),
    ],
)
def test_shares_add_up_to_1_for_figures_at_the_limits_of_a_float(target, impure, pure):
    leaf = Leaf(1, stats=pure)
    split = ft.BinarySplit("x", ft.AtMost(0), leaf, leaf, stats=impure)
    root = ft.MultiwaySplit("z", dict.fromkeys(range(4), split), stats=impure)
    assert ft.importances(Tree(root, ["x", "z"], target)) == {"x": 1, "z": 0}


def test_importances_print_largest_first():
    assert str(ft.importances(tennis())).split("\n") == [
        "Humidity     0.373  #######",
        "Wind         0.373  #######",
        "Outlook      0.253  #####",
        "Temperature  0.000",
    ]


@pytest.mark.parametrize(
    ("learner", "make", "criterion"),
    [
        (DecisionTreeClassifier(), make_classification, "gini"),
        (DecisionTreeClassifier(criterion="entropy"), make_classification, "entropy"),
        (DecisionTreeRegressor(), make_regression, "gini"),
    ],
)
def test_importances_are_those_of_scikit_learn_for_the_same_tree(learner, make, criterion):
    model = learner.set_params(random_state=0).fit(*make(200, 6, random_state=0))
    found = ft.importances(ft.from_sklearn(model), criterion=criterion)
    assert [found[f"x{at}"] for at in range(6)] == pytest.approx(model.feature_importances_)


def test_a_cost_counts_as_copies_of_the_rows_with_that_label():
    rows = [("a", "p", "A"), ("a", "q", "B"), ("b", "p", "B"), ("b", "q", "B"), ("b", "p", "B")]
    plain, copied = reference.id3(rows), reference.id3([*rows, rows[0], rows[0]])
    costly = Tree(plain.root, plain.features, Target("y", ("A", "B"), costs={"A": 3}))
    assert dict(ft.importances(costly)) == pytest.approx(dict(ft.importances(copied)))
    assert ft.importances(costly) != ft.importances(plain)


def test_rounding_noise_is_not_taken_for_gain():
    parts = {k: Leaf("B", stats=ft.Counts({"A": 0.1 * k, "B": 0.2 * k})) for k in range(1, 8)}
    for scale in range(1, 30):
        stats = ft.Counts({"A": 2.8 * (1 + scale * 1e-16), "B": 5.6})
        assert ft.importances(Tree(ft.MultiwaySplit("x", parts, stats=stats), ["x"])) == {"x": 0}


@pytest.mark.parametrize("scale", [1e-9, 1e-200, 1e-310, 1e100])
def test_the_scale_of_the_targets_does_not_matter(scale):
    def node(*targets):
        variance = np.var(targets) * scale * scale
        return ft.Moments(len(targets), np.mean(targets) * scale, variance)

    low, middle, high = (Leaf(y * scale, stats=node(y)) for y in (1.0, 3.0, 8.0))
    below = ft.BinarySplit("b", ft.AtMost(0), low, middle, stats=node(1, 3))
    tree = Tree(ft.BinarySplit("a", ft.AtMost(0), below, high, stats=node(1, 3, 8)), ["a", "b"])
    assert dict(ft.importances(tree)) == pytest.approx({"a": 24 / 26, "b": 2 / 26})


def test_rounding_noise_in_tiny_means_is_not_taken_for_gain():
    assert ft.importances(means(1e-200, np.nextafter(1e-200, 1))) == {"x": 0}


@given(trees(stats="consistent"))
def test_shares_are_in_order_and_add_up_to_one_or_nothing(tree):
    found = ft.importances(tree)
    assert set(found) == {feature.name for feature in tree.features}
    assert list(found.values()) == sorted(map(abs, found.values()), reverse=True)
    assert round(sum(found.values()), 9) in (0, 1)
    assert hash(found) == hash(ft.importances(tree))


def test_an_edited_tree_is_refused_with_the_fix():
    with pytest.raises(ft.TreeError, match="refit"):
        ft.importances(ft.replace_at(tennis(), ("Rain",), Leaf("No")))


def test_an_unknown_criterion_is_refused():
    with pytest.raises(ft.OptionError, match="'entropy', 'gini'"):
        ft.importances(tennis(), criterion="gain")


def test_importances_work_at_depth_2000():
    assert ft.importances(chain(2000)) == {"x": 1}

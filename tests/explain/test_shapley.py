"""SHAP values, held to their definition by subsets."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import frozentree as ft
from frozentree import AtMost, BinarySplit, Leaf, Moments, MultiwaySplit, Tree, reference
from frozentree._apply import shap_arrays
from frozentree._engine.jit import policy
from frozentree.datasets import penguins, play_tennis
from frozentree.testing import strategies
from tests.apply.examples import AGE

ONE = Moments(1, 0, 0)


def assert_as_defined(tree, rows):
    found = ft.shap_values(tree, rows)
    values, bases = np.atleast_3d(found.values), found.base_values.reshape(len(rows), -1)
    answers = [rule.prediction for rule in ft.rules(tree) if not tree.target.classes]
    slack = 1e-12 * max([1, *map(abs, answers)])
    for at, row in enumerate(rows):
        for output, label in enumerate(tree.target.classes or [None]):
            base, expected = reference.shap_values(tree, row, label)
            ours = [bases[at, output], *values[at, :, output]]
            assert ours == pytest.approx([*map(float, [base, *expected.values()])], abs=slack)


@settings(max_examples=2 * settings().max_examples)
@given(st.data(), strategies.trees(stats="consistent"))
def test_the_values_are_those_of_the_definition(data, tree):
    assert_as_defined(tree, data.draw(st.lists(strategies.rows(tree), min_size=1, max_size=3)))


@pytest.mark.parametrize("is_compiled", [False, True])
@pytest.mark.parametrize("learner", [ft.cart, ft.id3])
def test_a_grown_tree_agrees_on_gaps_and_unseen_categories(learner, is_compiled):
    tree = learner([(*row[-4:], row[0]) for row in penguins()[::4] if None not in row], max_depth=4)
    rows = [penguins()[0][-4:], (None,) * 4, (*penguins()[200][-4:-1], "Emperor")]
    with policy.compiled(is_compiled):
        assert_as_defined(tree, rows)


def test_branches_that_no_row_reached_in_training_are_explained():
    tree = ft.refit(ft.id3(play_tennis()), [d for d in play_tennis() if d.Outlook != "Rain"])
    assert_as_defined(tree, [day[:-1] for day in play_tennis()[2:7]])


def test_a_split_without_a_default_refuses_only_the_rows_that_reach_it():
    branches = {"a": Leaf(2.0, stats=ONE), "b": Leaf(6.0, stats=ONE)}
    wide = MultiwaySplit("c", branches, stats=Moments(2, 4, 4))
    tree = Tree(BinarySplit("x", AtMost(0), Leaf(1.0, stats=ONE), wide), ["x", "c"])
    assert_as_defined(tree, [(0, "z")])
    with pytest.raises(ft.DataError, match="branches only for"):
        ft.shap_values(tree, [(1, "z")])


def test_values_add_up_to_the_prediction_in_a_very_deep_tree():
    names, node = [f"x{at}" for at in range(150)], Leaf(0.0, stats=ONE)
    for at in range(1500):
        stats, leaf = Moments(at + 2, 0, 0), Leaf(at % 7 + 1.0, stats=ONE)
        node = BinarySplit(names[at % 150], AtMost(-at), leaf, node, stats=stats)
    tree = Tree(node, names)
    rows = -np.random.default_rng(0).random((4, 150)) * [[0], [100], [700], [1500]]
    with policy.compiled(True):
        found = ft.shap_values(tree, rows)
    totals = found.values.sum(axis=1) + found.base_values
    assert totals == pytest.approx(ft.predict_many(tree, rows), abs=1e-9)


def test_batches_and_threads_change_nothing(monkeypatch):
    tree = ft.cart(penguins())
    with policy.compiled(True):
        whole = ft.shap_values(tree, penguins())
        monkeypatch.setattr(shap_arrays, "_BATCH_ROWS", 5)
        monkeypatch.setattr(shap_arrays, "_JOB_CELLS", 100)
        assert ft.shap_values(tree, penguins()) == whole
    totals = whole.values.sum(axis=1) + whole.base_values
    assert totals == pytest.approx(ft.predict_proba_many(tree, penguins()), abs=1e-12)


def test_the_result_is_a_frozen_value():
    tree = ft.cart([(0, 5, "no"), (1, 5, "yes")], features=["a", "b"])
    found = pickle.loads(pickle.dumps(ft.shap_values(tree, [(1, 5)])))
    assert {found} == {ft.shap_values(tree, [(1, 0)])} != {ft.shap_values(tree, [(0, 5)])}
    assert not found.values.flags.writeable
    assert str(found).splitlines()[1:] == ["    no  yes", "a  0.5  0.5", "b    0    0"]
    assert ft.shap_values(tree, []).values.shape == (0, 2, 2)


def test_a_tree_without_stats_is_refused():
    with pytest.raises(ft.TreeError, match="refit"):
        ft.shap_values(AGE, [(25,)])

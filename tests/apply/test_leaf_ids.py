"""The number of each row's leaf."""

from hypothesis import given
from hypothesis import strategies as st

import frozentree as ft
from frozentree._export.if_chains import IfChains
from frozentree.datasets import play_tennis
from frozentree.sklearn import TreeClassifier, TreeRegressor
from frozentree.testing import strategies


@given(st.data(), strategies.trees())
def test_leaves_and_defaults_are_numbered_as_in_the_exports(data, tree):
    rows = data.draw(st.lists(strategies.rows(tree), max_size=6))
    places = {path: at for at, (path, _) in enumerate(ft.walk(tree))}
    paths = [tuple(s for s in ft.explain(tree, row).path if s is not ft.DEFAULT) for row in rows]
    assert ft.leaf_ids(tree, rows).tolist() == [IfChains(tree).numbers[places[p]] for p in paths]


def test_a_grown_trees_defaults_come_after_its_leaves():
    rows = [("Sunny", "Hot", "Normal", "Weak"), ("Fog", "Hot", "High", "Weak")]
    rows += [("Rain", "Hot", "High", "Gale"), ("Sunny", "Hot", "Dry", "Weak")]
    assert ft.leaf_ids(ft.id3(play_tennis()), rows).tolist() == [4, 5, 6, 7]


def test_the_estimators_apply_gives_leaf_ids():
    for model in TreeClassifier(), TreeRegressor():
        assert model.fit([[1], [2], [3]], [5, 6, 7]).apply([[3], [0], [2]]).tolist() == [2, 0, 1]

"""The strategies give what they promise, and reach the cases that they exist for."""

import math

import pytest
from hypothesis import Phase, find, given, settings
from hypothesis import strategies as st

import frozentree as ft
from frozentree import AtMost, BinarySplit, Leaf, MultiwaySplit, Tree, reference
from frozentree._model.nodes import children
from frozentree.testing._table_strategies import with_weights
from frozentree.testing.strategies import hidden_tree_tables, rows, separable_tables, tables, trees


def reaches(strategy, condition):
    """Raises unless some drawn value meets the condition."""
    return find(strategy, condition, settings=settings(max_examples=500, phases=[Phase.generate]))


@given(trees(), st.data())
def test_a_tree_answers_for_each_of_its_rows(tree, data):
    answers = {getattr(node, "default", node) for _, node in ft.walk(tree)}
    known = [leaf.prediction for leaf in answers if isinstance(leaf, Leaf)]
    assert ft.predict(tree, data.draw(rows(tree))) in known


@given(trees(stats="consistent", defaults=True, max_depth=2))
def test_trees_honour_their_options(tree):
    assert ft.depth(tree) <= 2
    for _, node in ft.walk(tree):
        assert getattr(node, "default", True)
        if below := children(node):
            assert node.stats.weight == pytest.approx(sum(child.stats.weight for child in below))


@pytest.mark.parametrize(
    "wanted",
    [
        lambda node: isinstance(node, MultiwaySplit) and node.default is None,
        lambda node: isinstance(node, Leaf) and node.probabilities,
        lambda node: isinstance(getattr(node, "condition", None), ft.OneOf),
        lambda node: isinstance(node.stats, ft.Moments),
    ],
)
def test_trees_have_every_kind_of_node(wanted):
    assert reaches(trees(), lambda tree: any(wanted(node) for _, node in ft.walk(tree)))


@pytest.mark.parametrize(
    "wanted",
    [
        lambda tree: tree.target.loss == "poisson",
        lambda tree: getattr(tree.root.stats, "quantile", None) is not None,
        lambda tree: any(f.monotonic and f.order for f in tree.features),
        lambda tree: (
            len({leaf.prediction for leaf in ft.leaves(tree)}) > 1
            and any(f.monotonic and f.name == tree.root.feature for f in tree.features)
        ),
    ],
    ids=["poisson", "quantile", "ordered categories", "a claim that says something"],
)
def test_trees_have_losses_and_monotonic_features(wanted):
    assert reaches(trees(), wanted)


@pytest.mark.parametrize("cell", [0.15, math.nextafter(0.15, 1), None])
def test_rows_fall_on_a_threshold_just_past_it_and_are_missing(cell):
    tree = Tree(BinarySplit("x", AtMost(0.15), Leaf("A"), Leaf("B")), ["x"])
    assert reaches(rows(tree), lambda row: row == (cell,))


def test_rows_hold_unseen_categories_where_there_is_a_default():
    tree = Tree(MultiwaySplit("x", {"a": Leaf("A")}, Leaf("B")), ["x"])
    assert reaches(rows(tree), lambda row: row[0] not in ("a", None))


@given(tables(types=[float], missing=False, weights=True, min_rows=3, max_rows=9, max_columns=2))
def test_tables_honour_their_options(table):
    assert 3 <= len(table.rows) <= 9
    assert {type(cell) for row in table.rows for cell in row[:-1]} == {float}
    assert {len(row) for row in table.rows} in ({2}, {3})
    assert table.weights is None or any(table.weights)


def test_tables_shrink_to_the_least_that_shows_a_fault():
    smallest = find(tables(), lambda table: len({row[-1] for row in table.rows}) > 1)
    assert [len(row) for row in smallest.rows] == [2, 2]


@given(separable_tables())
def test_equal_rows_of_a_separable_table_have_equal_labels(table):
    assert len({row[:-1] for row in table.rows}) == len(set(table.rows))


@given(hidden_tree_tables())
def test_the_hidden_tree_gives_every_label(table):
    assert all(ft.predict(table.hidden, row[:-1]) == row[-1] for row in table.rows)


@pytest.mark.parametrize(
    "impossible", [tables(types=[bytes]), tables(min_rows=0), trees(stats="some")]
)
def test_an_impossible_option_is_refused_with_the_choices(impossible):
    with pytest.raises(ft.OptionError, match=r"(some|one) of|at least 1"):
        reaches(impossible, bool)


MANY_WORDS = tables(types=[str], min_values=26, max_values=26, min_rows=10, weights=True)


@given(MANY_WORDS | with_weights(MANY_WORDS))
def test_no_drawn_column_is_left_out_as_an_identifier(table):
    for weights in None, table.weights:
        tree = ft.cart(table.rows, weights=weights, max_depth=0, target="y")
        assert reference.cart(table.rows, weights=weights, max_depth=0).features == tree.features

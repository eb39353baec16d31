from types import MappingProxyType

import attrs
import pytest
from hypothesis import example, given

import frozentree as ft
from frozentree import AtMost, Equals, Leaf, MultiwaySplit, OneOf, Target, Tree
from frozentree.testing.strategies import trees
from tests.model.examples import A, chain, stump

FISH = {"no surfacing": {0: "no", 1: {"flippers": {0: "no", 1: "yes"}}}}
SIDES = {"feature": "x", "left": "a", "right": "b"}


def test_the_textbook_fish_tree_is_read_predicts_and_is_written_back():
    tree = ft.from_nested_dict(FISH, ["no surfacing", "flippers"], "fish")
    assert [ft.predict(tree, row) for row in [(1, 1), (1, 0), (0, 1)]] == ["yes", "no", "no"]
    assert tree.target == Target("fish", ["no", "yes"])
    assert repr(ft.to_nested_dict(tree)) == repr(FISH)


@pytest.mark.parametrize(
    ("condition", "fields"),
    [
        (Equals("red"), {"value": "red"}),
        (Equals(None), {"value": None}),
        (OneOf({None, "red", "blue"}), {"values": ["blue", "red", None]}),
        (AtMost(1.5, missing=True), {"threshold": 1.5, "missing": True}),
    ],
)
def test_each_condition_has_its_form(condition, fields):
    assert ft.to_nested_dict(stump(condition)) == SIDES | fields
    assert ft.from_nested_dict(SIDES | fields, ["x"]) == stump(condition)


def test_missing_may_be_left_out_and_any_mapping_will_do():
    nested = MappingProxyType(SIDES | {"threshold": 1})
    assert ft.from_nested_dict(nested, ["x"]) == stump(AtMost(1))


def test_a_lone_leaf_is_a_bare_label():
    assert ft.to_nested_dict(Tree(A, [])) == "a"
    assert ft.from_nested_dict("a", []) == Tree(A, [])


def test_a_feature_and_its_values_may_be_named_like_the_keys_of_a_binary_split():
    nested = {"feature": {"feature": "a", "left": "b", "right": "a", "value": "b"}}
    assert ft.to_nested_dict(ft.from_nested_dict(nested, ["feature"])) == nested


RISING_ONLY_BY_ITS_COUNTS = Tree(
    ft.BinarySplit("x", AtMost(0), Leaf("b"), Leaf("a", stats=ft.Counts({"b": 1}))),
    [ft.Feature("x", "numeric", monotonic=1)],
    Target("y", ["a", "b"]),
)


@example(RISING_ONLY_BY_ITS_COUNTS)
@given(trees())
def test_a_round_trip_loses_only_stats_defaults_and_probabilities(tree):
    def bare(node):
        if isinstance(node, Leaf):
            return Leaf(node.prediction)
        return attrs.evolve(node, default=None) if isinstance(node, MultiwaySplit) else node

    expected = ft.without_stats(ft.rewrite(tree, bare))  # This drops any claim that it breaks.
    assert ft.from_nested_dict(ft.to_nested_dict(tree), expected.features, tree.target) == expected


def test_a_monotonic_claim_that_rested_on_the_lost_stats_is_refused():
    tree = RISING_ONLY_BY_ITS_COUNTS
    with pytest.raises(ft.TreeError, match="not monotonic in 'x'"):
        ft.from_nested_dict(ft.to_nested_dict(tree), tree.features, tree.target)


def test_a_shared_subtree_is_written_as_separate_dicts():
    shared = MultiwaySplit("z", {0: A})
    nested = ft.to_nested_dict(MultiwaySplit("x", {0: shared, 1: shared}))
    assert nested["x"][0] is not nested["x"][1]


def test_a_dict_that_stands_in_many_places_is_read_once():
    nested = "a"
    for _ in range(100):
        nested = {"x": {0: nested, 1: nested}}
    root = ft.from_nested_dict(nested, ["x"]).root
    assert root.branches[0] is root.branches[1]


def test_depth_is_no_obstacle():
    tree = chain(5000)
    assert ft.from_nested_dict(ft.to_nested_dict(tree), ["x"]) == tree


@pytest.mark.parametrize(
    ("nested", "message"),
    [
        ({}, "At nested: A split is"),
        ({"x": "a"}, "At nested: Expected a dict from each value of 'x'"),
        ({"x": {}}, "At nested: A multiway split needs"),
        ({0: {0: "a"}}, "At nested: A column's name is text"),
        ({"x": {0: "a", 1: None}}, "At nested['x'][1]: A leaf predicts"),
        ({"x": {0: SIDES | {"value": 1, "right": []}}}, "At nested['x'][0]['right']: []"),
        ({"x": {0: SIDES | {"threshold": "low"}}}, "At nested['x'][0]: A threshold is"),
        (SIDES, "At nested: A split is"),
        (SIDES | {"value": 1, "missing": True}, "At nested: A split is"),
    ],
)
def test_a_fault_is_refused_with_its_place(nested, message):
    with pytest.raises(ft.FormatError) as error:
        ft.from_nested_dict(nested, ["x"])
    assert str(error.value).startswith(message)


def test_a_dict_that_contains_itself_is_refused():
    nested = {"x": {}}
    nested["x"][0] = nested
    with pytest.raises(ft.FormatError, match=r"nested\['x'\]\[0\]: This dict contains itself"):
        ft.from_nested_dict(nested, ["x"])

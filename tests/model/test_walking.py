import pickle

import pytest
from hypothesis import given

import frozentree as ft
from frozentree import DEFAULT, LEFT, RIGHT, Leaf
from frozentree.testing.strategies import trees
from tests.model.examples import SUNNY, WEATHER, A, chain


def test_walk_gives_parents_first_left_to_right_and_no_defaults():
    assert [path for path, _ in ft.walk(WEATHER)] == [
        (),
        ("overcast",),
        ("rain",),
        ("rain", "strong"),
        ("rain", "weak"),
        ("sunny",),
        ("sunny", LEFT),
        ("sunny", RIGHT),
    ]


@pytest.mark.parametrize(("tree", "depth", "leaves"), [(A, 0, 1), (SUNNY, 1, 2), (WEATHER, 2, 5)])
def test_a_tree_or_a_node_has_a_depth_and_leaves(tree, depth, leaves):
    assert (ft.depth(tree), len(ft.leaves(tree))) == (depth, leaves)


@given(trees())
def test_walk_leaves_and_depth_agree(tree):
    walked = list(ft.walk(tree))
    assert ft.leaves(tree) == tuple(node for _, node in walked if isinstance(node, ft.Leaf))
    assert ft.depth(tree) == max(len(path) for path, _ in walked)


def test_fold_goes_left_to_right_with_children_first_and_skips_defaults():
    def words(node, below):
        seen.append(name := node.prediction if isinstance(node, Leaf) else node.feature)
        return f"{name}({' '.join(below)})" if below else name

    seen = []
    assert ft.fold(WEATHER, words) == "outlook(yes wind(no yes) humidity(yes no))"
    assert seen == ["yes", "no", "yes", "wind", "yes", "no", "humidity", "outlook"]


def test_the_sides_are_no_branch_values_and_survive_pickling():
    assert not {LEFT, RIGHT, DEFAULT} & {"left", "right", "default", 0, 1, None}
    assert pickle.loads(pickle.dumps(LEFT)) is LEFT


def test_walking_works_at_depth_2_000():
    tree = chain(2000)
    assert (ft.depth(tree), len(ft.leaves(tree)), sum(1 for _ in ft.walk(tree))) == (
        2000,
        2001,
        4001,
    )


def test_what_is_no_tree_is_refused():
    with pytest.raises(ft.WrongTypeError, match="Expected a Tree"):
        ft.leaves({"x": {0: "a"}})

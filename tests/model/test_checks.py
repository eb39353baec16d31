from datetime import date, datetime

import pytest

import frozentree as ft
from frozentree import (
    AtMost,
    BinarySplit,
    Counts,
    Equals,
    Feature,
    Leaf,
    Moments,
    MultiwaySplit,
    OneOf,
    Target,
    Tree,
)
from tests.model.examples import WEATHER, A, B, stump


def split(condition, left=A, right=B):
    return BinarySplit("x", condition, left, right)


@pytest.mark.parametrize(
    ("condition", "kind", "holds"),
    [
        (AtMost(1), "numeric", "number"),
        (AtMost(date.min), "numeric", "date"),
        (AtMost(datetime.min), "numeric", "datetime"),
        (Equals(1), "categorical", "number"),
        (Equals(True), "categorical", "bool"),
        (OneOf({"red", None}), "categorical", "text"),
    ],
)
def test_a_bare_name_takes_its_kind_from_the_splits(condition, kind, holds):
    assert stump(condition).features == (Feature("x", kind, holds=holds),)


def test_a_name_that_is_never_tested_is_unused_and_a_lone_string_is_one_name():
    assert WEATHER.features[-1] == Feature("day", "unused")
    assert Tree(A, "age").features == (Feature("age", "unused"),)


@pytest.mark.parametrize(
    ("root", "classes"),
    [
        (split(AtMost(1), Leaf(20), Leaf(10)), (10, 20)),
        (split(AtMost(1), Leaf(20), Leaf(10.5)), ()),
        (Leaf(1, stats=Moments(1, 1, 0)), ()),
        (Leaf(1.5, stats=Counts({1.5: 2, 2.5: 1})), (1.5, 2.5)),
        (Leaf("a", probabilities={"a": 0.5, "b": 0.5}), ("a", "b")),
        (MultiwaySplit("x", {0: A}, B), ("a", "b")),
    ],
)
def test_a_bare_target_takes_its_classes_from_the_nodes(root, classes):
    assert Tree(root, ["x"]).target == Target("y", classes)


@pytest.mark.parametrize(
    ("root", "features", "target", "message"),
    [
        (split(AtMost(1)), ["z"], "y", r"splits on 'x', but its features are \('z'\)"),
        (A, ["x", "x"], "y", "'x' repeats"),
        (split(AtMost(1)), [Feature("x", "categorical")], "y", "no thresholds"),
        (split(AtMost(1)), [Feature("x", "unused")], "y", "'unused'"),
        (split(AtMost(1), split(Equals("red"))), ["x"], "y", "holds number values.*'red'"),
        (split(Equals(1), split(Equals(True))), ["x"], "y", "holds number values.*True"),
        (split(AtMost(1), Leaf(1), Leaf(True)), ["x"], "y", "one type"),
        (A, [], Target("y", ["b"]), "has 'a', but 'y' is one of 'b'"),
        (MultiwaySplit("x", {0: A}, B), ["x"], Target("y", ["a"]), "has 'b'"),
        (Leaf("a", stats=Counts({"b": 1})), [], Target("y", ["a"]), "has 'b'"),
        (Leaf(True), [], Target("y", [0, 1]), "has True"),
        (A, [], Target("y"), "is a number"),
        (Leaf(float("inf")), [], "y", "finite"),
        (Leaf(1, stats=Moments(1, 1, 0)), [], Target("y", [1]), "Moments to one without"),
        (Leaf(1, stats=Counts({1: 1})), [], Target("y"), "belong to a tree with classes"),
    ],
)
def test_a_tree_that_makes_no_sense_is_refused(root, features, target, message):
    with pytest.raises(ft.TreeError, match=message):
        Tree(root, features, target)


@pytest.mark.parametrize("arguments", [("a", []), (A, None), (A, [0]), (A, [], 0), (A, {"x", "z"})])
def test_parts_of_the_wrong_type_are_refused(arguments):
    with pytest.raises(ft.WrongTypeError):
        Tree(*arguments)


def test_a_shared_subtree_is_checked_and_hashed_once():
    node = A
    for level in range(100):
        node = split(AtMost(level), node, node)
    assert len({Tree(node, ["x"]), Tree(node, ["x"])}) == 1

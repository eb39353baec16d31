import copy
import dataclasses
import math
import pickle
import sys
from datetime import date

import attrs
import numpy as np
import pytest
from hypothesis import given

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
from frozentree._model.stats import heaviest
from frozentree.testing.strategies import trees
from tests.model.examples import RAIN, SUNNY, WEATHER, A, B, chain

VALUES = [
    A,
    SUNNY,
    RAIN,
    WEATHER,
    AtMost(1),
    Equals(1),
    OneOf({1, 2}),
    RAIN.stats,
    Moments(1, 2, 3),
]
VALUES += [WEATHER.features[0], Target("y", ["a"], costs={"a": 2}), RAIN.branches]


@pytest.mark.parametrize("value", VALUES, ids=lambda value: type(value).__name__)
def test_a_value_is_frozen_slotted_final_hashable_and_picklable(value):
    for field in getattr(value, "__attrs_attrs__", ()):
        with pytest.raises(AttributeError):
            setattr(value, field.name, None)
    assert not hasattr(value, "__dict__")
    assert type(value).__final__
    assert {pickle.loads(pickle.dumps(value)), copy.deepcopy(value)} == {value}


def test_the_dicts_and_sets_given_are_copied_and_cannot_be_changed():
    branches, values, counts, names = {0: A}, {1, 2}, {"a": 1}, ["x"]
    tree = Tree(MultiwaySplit("x", branches, stats=Counts(counts)), names)
    condition = OneOf(values)
    assert names == ["x"]
    for given_one in (branches, values, counts, names):
        given_one.clear()
    assert (tree.root.branches, tree.root.stats.per_class) == ({0: A}, {"a": 1})
    assert condition.values == frozenset({1, 2})
    with pytest.raises(TypeError):
        tree.root.branches[1] = B


@pytest.mark.parametrize(
    "change",
    ["del m[0]", "m.clear()", "m.pop(0)", "m.popitem()", "m.setdefault(1)", "m.update({1: A})"],
)
def test_no_method_of_a_dict_changes_the_branches(change):
    branches = MultiwaySplit("x", {0: A}).branches
    with pytest.raises(ft.WrongTypeError, match="cannot be changed"):
        exec(change, {"m": branches, "A": A})
    assert branches == {0: A}


def test_a_union_of_branches_is_new_frozen_and_sorted():
    split = MultiwaySplit("x", {1: A, 2: A})
    more = split.branches
    more |= {2: B, 0: B}
    assert list(more.items()) == [(0, B), (1, A), (2, B)]
    assert {more, {0: B, 1: B} | split.branches | {2: B}} == {more}
    assert attrs.evolve(split, branches=more) == MultiwaySplit("x", {0: B, 1: A, 2: B})
    assert split.branches == {1: A, 2: A}


def test_asdict_gives_plain_data():
    leaf = {"prediction": "a", "stats": {"per_class": {"a": 1.0}}, "probabilities": None}
    plain = attrs.asdict(ft.id3([("p", "a"), ("q", "b")]).root)
    assert plain["branches"]["p"] == leaf
    assert type(plain["branches"]) is type(plain["stats"]["per_class"]) is dict


def test_astuple_and_a_dataclass_can_rebuild_a_mapping():
    assert attrs.astuple(Counts({"a": 1})) == ({"a": 1},)
    holder = dataclasses.make_dataclass("Holder", ["shares"])
    assert dataclasses.asdict(holder(Counts({"a": 1}).shares)) == {"shares": {"a": 1}}


def test_branches_are_sorted_with_missing_last_whatever_order_they_came_in():
    one = MultiwaySplit("x", {math.nan: A, np.int64(2): B, 1: A})
    two = MultiwaySplit("x", {1: A, 2: B, None: A})
    assert (one, hash(one), repr(one)) == (two, hash(two), repr(two))
    assert list(one.branches) == [1, 2, None]


def test_class_and_mapping_patterns_match():
    match WEATHER:
        case Tree(
            MultiwaySplit(feature, {"sunny": BinarySplit(_, AtMost(cut), Leaf(left)), **rest})
        ):
            found = feature, cut, left, list(rest)
    assert found == ("outlook", 75, "yes", ["overcast", "rain"])


@pytest.mark.parametrize(
    ("node", "change"),
    [
        (A, {"prediction": "b"}),
        (A, {"probabilities": {"a": 1}}),
        (A, {"stats": Counts({"a": 1})}),
        (SUNNY, {"feature": "x"}),
        (SUNNY, {"condition": AtMost(75, True)}),
        (SUNNY, {"left": SUNNY.right, "right": SUNNY.left}),
        (SUNNY, {"stats": None}),
        (RAIN, {"feature": "x"}),
        (RAIN, {"default": A}),
        (RAIN, {"branches": dict(zip("pq", RAIN.branches.values(), strict=True))}),
        (RAIN, {"stats": None}),
    ],
)
def test_every_field_counts_in_equality(node, change):
    assert attrs.evolve(node) == node
    assert attrs.evolve(node, **change) != node


@given(trees())
def test_any_tree_survives_pickling_with_its_types_and_hash(tree):
    again = pickle.loads(pickle.dumps(tree))
    assert (again, hash(again), ft.to_json(again)) == (tree, hash(tree), ft.to_json(tree))


def test_equality_hash_repr_pickle_and_copy_work_at_depth_100_000():
    tree = chain(100_000)
    again = pickle.loads(pickle.dumps(tree))
    assert again == tree
    assert hash(again) == hash(tree)
    assert copy.copy(tree) is copy.deepcopy(tree) is tree
    assert "..." in repr(tree)
    assert len(repr(tree)) < 2000


def test_a_difference_at_the_very_bottom_is_seen():
    assert chain(2000, "a") != chain(2000, "b")


def test_a_small_repr_is_the_call_that_makes_the_node():
    assert (
        eval(
            repr(WEATHER.root),
            {
                name: getattr(ft, name)
                for name in ("Leaf", "Counts", "AtMost", "BinarySplit", "MultiwaySplit")
            },
        )
        == WEATHER.root
    )


def test_the_repr_of_a_wide_split_is_cut():
    wide = repr(MultiwaySplit("x", dict.fromkeys(range(10_000), A)))
    assert "..." in wide
    assert len(wide) < 2000


@pytest.mark.parametrize(
    ("make", "arguments", "error"),
    [
        (Leaf, [None], ValueError),
        (Leaf, [math.nan], ValueError),
        (Leaf, [["a"]], TypeError),
        (lambda: Leaf("a", stats={"a": 1}), [], TypeError),
        (lambda: Leaf("a", probabilities={"a": 0.5}), [], ValueError),
        (BinarySplit, [0, AtMost(1), A, B], TypeError),
        (BinarySplit, ["x", 1, A, B], TypeError),
        (BinarySplit, ["x", AtMost(1), "a", B], TypeError),
        (BinarySplit, ["x", AtMost(1), A, None], TypeError),
        (MultiwaySplit, ["x", {}], ValueError),
        (MultiwaySplit, ["x", [A]], TypeError),
        (MultiwaySplit, ["x", {0: "a"}], TypeError),
        (MultiwaySplit, ["x", {0: A, "0": B}], TypeError),
        (MultiwaySplit, ["x", {"": A, None: B}], ValueError),
        (MultiwaySplit, ["x", {0: A}, SUNNY], TypeError),
        (AtMost, ["low"], ValueError),
        (AtMost, [True], ValueError),
        (AtMost, [math.nan], ValueError),
        (AtMost, [1, "left"], TypeError),
        (OneOf, ["red"], TypeError),
        (OneOf, [set()], ValueError),
        (OneOf, [{1, date.min}], TypeError),
        (Counts, [{"a": -1}], ValueError),
        (Counts, [{"a": "1"}], TypeError),
        (Counts, [{"a": 10**5000}], ValueError),
        (Counts, [{"a": sys.float_info.max, "b": 9e291, "c": 9e291}], ValueError),
        (Moments, [1, math.inf, 0], ValueError),
        (Moments, [1, 0, -1], ValueError),
        (Feature, ["x", "ordinal"], ValueError),
        (lambda: Feature("x", "numeric", holds="text"), [], ValueError),
        (Target, ["y", "ab"], TypeError),
        (Target, ["y", [1, True]], ValueError),
        (Target, ["y", ["a", None]], ValueError),
        (lambda: Target("y", ["a"], costs={"a": 0}), [], ValueError),
        (lambda: Target("y", ["a"], costs={"b": 2}), [], ValueError),
        (lambda: Target("y", ["a"], costs={"b": 1}), [], ValueError),
    ],
)
def test_a_senseless_value_is_refused_with_our_error_of_the_expected_kind(make, arguments, error):
    with pytest.raises(error) as raised:
        make(*arguments)
    assert isinstance(raised.value, ft.FrozenTreeError)


def test_counts_leave_out_empty_classes_and_give_weight_and_shares():
    counts = Counts({"b": 3, "a": 1, "c": 0})
    assert counts == Counts({"a": 1.0, "b": 3.0})
    assert (counts.weight, counts.shares) == (4, {"a": 0.25, "b": 0.75})


def test_a_target_sorts_its_classes_and_forgets_costs_of_one():
    assert Target("y", ["b", "a", "b"], costs={"a": 1}) == Target("y", ("a", "b"))


def test_a_majority_tied_within_rounding_goes_to_the_first_label_and_costs_sway_it():
    assert heaviest({"a": 0.3, "b": 0.1 + 0.2}, {}) == "a"
    assert heaviest({"a": 3, "b": 2}, {"b": 2}) == "b"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [np.float16, np.float32, np.float64])
def test_stats_take_a_numpy_float_of_any_width_if_it_is_finite(kind):
    assert Moments(kind(2), kind(-0.5), kind(1)) == Moments(2, -0.5, 1)
    with pytest.raises(ft.TreeError, match="finite"):
        Moments(1, kind("inf"), 0)

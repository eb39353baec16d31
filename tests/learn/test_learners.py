"""Small tables that tree learners often get wrong, and the options that all learners share."""

import math

import pytest

import frozentree as ft
from frozentree import AtMost, BinarySplit, Counts, Equals, Leaf, Moments, MultiwaySplit, OneOf
from frozentree.datasets import fish, penguins, play_tennis

CLASSIFIERS = [ft.id3, ft.cart, ft.c45, ft.tune]
XOR = [(0, 0, "A"), (0, 1, "B"), (1, 0, "B"), (1, 1, "A")]
ABOVE_ONE = math.nextafter(1, 2)


def size(tree):
    return len(ft.leaves(tree))


@pytest.mark.parametrize("learner", [ft.id3, ft.cart])
def test_a_split_of_no_gain_is_made(learner):
    tree = learner(XOR)
    assert (size(tree), ft.evaluate(tree, XOR).error) == (4, 0)


def test_a_column_stays_available_below_a_binary_split():
    assert size(ft.id3([("red", "A"), ("green", "B"), ("blue", "C")], splits="one_vs_rest")) == 3


def test_the_callers_list_of_names_is_left_alone():
    names = ["a", "b"]
    ft.id3(XOR, features=names)
    assert names == ["a", "b"]


@pytest.mark.parametrize(
    "rows",
    [
        [("a", "A"), ("b", "A"), (None, "B")],
        [(7.5, "A"), (7.5, "A"), (math.nan, "B"), (math.nan, "B")],
    ],
)
def test_being_missing_can_be_the_best_split(rows):
    assert ft.cart(rows).root.condition == Equals(None)


@pytest.mark.parametrize(
    ("low", "high", "threshold"),
    [
        (0.0, 5e-8, 2.5e-8),
        (20240303, 20240304, 20240303.5),
        (2**53, 2**53 + 1, 2**53),
        (ABOVE_ONE, math.nextafter(ABOVE_ONE, 2), ABOVE_ONE),
        (1e308, 1.7e308, 1.35e308),
        (0.1, 0.2, 0.15),
        (1.0, math.inf, 1.0),
        (-math.inf, 1.0, -math.inf),
    ],
)
def test_any_two_numbers_are_told_apart_also_after_saving(low, high, threshold):
    tree = ft.from_json(ft.to_json(ft.cart([(low, "A"), (high, "B")])))
    assert tree.root.condition.threshold == threshold
    assert ft.predict_many(tree, [(low,), (threshold,), (high,)]).tolist() == ["A", "A", "B"]


def test_a_printed_threshold_separates_its_rows():
    assert "x0 <= 0.002: A" in str(ft.cart([(0.001, "A"), (0.003, "B")]))


@pytest.mark.parametrize(("base", "step"), [(0, 1e-9), (1e9, 1)])
def test_small_differences_between_targets_are_split(base, step):
    tree = ft.regression_tree([(x, base + step * (x > 1)) for x in range(4)])
    assert [leaf.prediction for leaf in ft.leaves(tree)] == [base, base + step]
    assert tree.root.stats.variance == pytest.approx(step**2 / 4, rel=1e-12, abs=0)


def test_equal_targets_make_one_leaf_of_no_variance():
    tree = ft.regression_tree([(x, 3.3) for x in range(3)])
    assert tree.root == Leaf(3.3, stats=Moments(3, 3.3, 0))


@pytest.mark.parametrize("learner", [*CLASSIFIERS, ft.regression_tree])
def test_the_first_of_two_equal_columns_wins(learner):
    rows = [(x // 2, x // 2, int(x > 19)) for x in range(40)]
    assert learner(rows, features=["b", "a"]).root.feature == "b"


@pytest.mark.parametrize("weight", [1, 0.1])
def test_the_lowest_of_tied_thresholds_wins_at_any_scale_of_weight(weight):
    tree = ft.cart([(x, "AB"[x % 2]) for x in range(10, 16)], max_depth=1, weights=[weight] * 6)
    assert tree.root.condition.threshold == 10.5


def test_limits_count_weight():
    assert size(ft.cart([(0, "A"), (1, "B")], weights=[5, 5], min_leaf=3)) == 2
    assert size(ft.cart([(0, "A"), (1, "B")], weights=[5, 2.5], min_leaf=3)) == 1


def test_leaves_of_one_label_are_merged_only_on_request():
    tree = ft.cart([(0, "A")] * 3 + [(1, "A"), (1, "A"), (1, "B")])
    assert (size(tree), size(ft.simplify(tree))) == (2, 1)


def test_a_threshold_learns_the_side_of_missing_values():
    tree = ft.cart([(1.5, "A"), (math.nan, "A"), (math.nan, "A"), (8, "B"), (9, "B")])
    assert tree.root.condition == AtMost(4.75, missing=True)


@pytest.mark.parametrize("learner", [ft.id3, ft.cart, ft.c45])
@pytest.mark.parametrize(
    ("few", "many"), [("red", "green"), ("green", "red"), (0.5, 1.5), (1.5, 0.5)]
)
def test_what_a_node_never_saw_goes_with_most_rows(learner, few, many):
    tree = learner([(few, "A")] * 2 + [(many, "B")] * 3)
    assert ft.predict(tree, ["blue" if isinstance(few, str) else None]) == "B"


def test_cart_groups_categories_and_can_be_told_not_to():
    rows = [(letter, "AB"[letter in "bd"]) for letter in "abcde"]
    assert ft.cart(rows).root.condition == OneOf({"b", "d"})
    assert ft.cart(rows, splits="one_vs_rest").root.condition == Equals("b")
    assert ft.cart(rows, splits="multiway", criterion="entropy") == ft.id3(rows)


def test_the_best_leaves_are_split_first():
    rows = [(1, 0), (2, 1), (3, 100), (4, 110)]
    leaves = ft.leaves(ft.regression_tree(rows, max_leaves=3))
    assert [leaf.prediction for leaf in leaves] == [0.5, 100, 110]


def test_a_split_that_does_not_fit_is_not_made():
    sizes = [size(ft.id3(play_tennis(), max_leaves=most)) for most in (1, 2, 3, 4, 5, 10**30)]
    assert sizes == [1, 1, 3, 4, 5, 5]


def test_depth_counts_from_zero_and_gain_is_that_at_the_node():
    assert [ft.depth(ft.id3(fish(), max_depth=most)) for most in (0, 1, 2, 10**30)] == [0, 1, 2, 2]
    assert [size(ft.id3(play_tennis(), min_gain=least)) for least in (0.24, 0.25)] == [5, 1]


@pytest.mark.parametrize("learner", CLASSIFIERS)
def test_none_is_the_same_as_leaving_an_option_out(learner):
    assert learner(fish(), **dict.fromkeys(ft.Options.__annotations__)) == learner(fish())


@pytest.mark.parametrize("learner", CLASSIFIERS)
@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"min_samples_leaf": 2}, TypeError, "no option 'min_samples_leaf'.*min_leaf"),
        ({"max_depth": -1}, ValueError, "max_depth .* at least 0; got -1"),
        ({"max_depth": 2.0}, TypeError, "max_depth is a whole number"),
        ({"max_leaves": 0}, ValueError, "max_leaves .* at least 1"),
        ({"max_leaves": True}, TypeError, "max_leaves"),
        ({"min_leaf": "2"}, TypeError, "min_leaf"),
        ({"min_leaf": 10**400}, ValueError, "min_leaf"),
        ({"min_gain": math.nan}, ValueError, "min_gain is a finite"),
        ({"threads": -1}, ValueError, "threads"),
        ({"start": "flippers"}, TypeError, "start is a node or a tree"),
        ({"costs": {"maybe": 2}}, ValueError, "costs.*'maybe'.*'no', 'yes'"),
        ({"costs": {"no": 0}}, ValueError, "cost"),
        ({"costs": {"no": math.inf}}, ValueError, "cost"),
        ({"costs": [1, 2]}, TypeError, "costs"),
    ],
)
def test_a_bad_option_is_refused_by_name(learner, options, error, message):
    with pytest.raises(error, match=message) as caught:
        learner(fish(), **options)
    assert isinstance(caught.value, ft.FrozenTreeError)


def test_an_unknown_choice_lists_the_known_ones():
    with pytest.raises(ft.OptionError, match="criterion is one of 'entropy', 'gini', 'gain_ratio'"):
        ft.cart(fish(), criterion="log_loss")
    with pytest.raises(ft.OptionError, match="splits is one of 'multiway'"):
        ft.regression_tree([(1, 1)], splits="binary")


def test_regression_takes_no_costs():
    with pytest.raises(ft.OptionError, match="costs"):
        ft.regression_tree([(1, 2)], costs={2: 5})


@pytest.mark.parametrize("learner", CLASSIFIERS)
def test_costs_change_the_answer_but_not_the_counts_or_probabilities(learner):
    tree = learner([(0, "well")] * 15 + [(0, "ill")] * 5, costs={"ill": 4})
    assert (tree.root.prediction, tree.root.stats) == ("ill", Counts({"well": 15, "ill": 5}))
    assert ft.predict_proba(tree, [0]) == {"ill": 0.25, "well": 0.75}
    assert tree.target.costs == {"ill": 4}


def test_costs_steer_the_split():
    rows = [(1, "A"), (2, "B"), (3, "C")]
    assert ft.cart(rows).root.condition.threshold == 1.5
    assert ft.cart(rows, costs={"C": 5}).root.condition.threshold == 2.5


@pytest.mark.parametrize("learner", CLASSIFIERS)
def test_the_splits_of_start_are_kept_and_its_leaves_grown(learner):
    tree = learner(penguins(), start=ft.best_split(penguins(), "sex"))
    assert (tree.root.feature, list(tree.root.branches)) == ("sex", ["female", "male", None])
    assert ft.evaluate(tree, penguins()).accuracy > 0.95
    assert tree.root.stats.weight == 344


def test_start_gains_the_branches_that_it_lacks():
    start = MultiwaySplit("Outlook", {"Sunny": Leaf("Yes")})
    assert ft.id3(play_tennis(), start=start) == ft.id3(play_tennis())


def test_a_column_is_read_as_start_needs_it():
    start = BinarySplit("flippers", AtMost(0.5), Leaf("no"), Leaf("no"))
    assert [f.kind for f in ft.id3(fish(), start=start).features] == ["categorical", "numeric"]


@pytest.mark.parametrize("learner", [*CLASSIFIERS, ft.regression_tree])
def test_a_leaf_of_start_that_no_row_reaches_still_gives_a_possible_answer(learner):
    start = BinarySplit("x0", AtMost(0), Leaf("anything"), Leaf("anything"))
    tree = learner([(1, 5), (2, 5)], start=start)
    assert ft.predict(ft.from_json(ft.to_json(tree)), [-1]) == 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_depth": 1}, "start has depth 2, over max_depth=1"),
        ({"max_leaves": 4}, "start has 5 leaves"),
        ({"ignore": "Wind"}, "'Wind'"),
    ],
)
def test_a_start_that_breaks_another_option_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        ft.id3(play_tennis(), start=ft.id3(play_tennis()), **options)


def test_a_start_on_another_tables_columns_is_refused():
    with pytest.raises(ft.TreeError, match="'Outlook'"):
        ft.id3(fish(), start=ft.best_split(play_tennis()))


@pytest.mark.parametrize("learner", CLASSIFIERS)
def test_a_bar_is_shown_only_on_request_and_runs_to_its_end(learner, capsys):
    tree = learner(play_tennis())
    assert capsys.readouterr() == ("", "")
    assert learner(play_tennis(), progress=True) == tree
    assert "100%" in capsys.readouterr().err.split("\r")[-1]

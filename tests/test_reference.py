"""The reference on tables whose trees are known from textbooks or can be worked out on paper."""

import math
from functools import partial

import pytest

import frozentree as ft
from frozentree import LEFT, RIGHT, AtMost, Equals, Moments, OneOf, reference
from frozentree.datasets import fish, play_tennis
from frozentree.reference.impurity import entropy
from frozentree.reference.post_pruning import upper_limit
from frozentree.testing.laws import Recipe, check_learner
from tests.learn.books import GOLF

WEATHER = ("Outlook", "Temperature", "Humidity", "Wind")
XOR = [(0, 0, "A"), (0, 1, "B"), (1, 0, "B"), (1, 1, "A")]


def labelled(cells, labels):
    return list(zip(cells, labels, strict=True))


def test_id3_grows_the_textbook_tree_for_fish():
    tree = reference.id3(fish(), features=("no surfacing", "flippers"))
    nested = {"no surfacing": {0: "no", 1: {"flippers": {0: "no", 1: "yes"}}}}
    assert ft.to_nested_dict(tree) == nested


@pytest.mark.parametrize("criterion", ["entropy", "gini", "gain_ratio"])
def test_tennis_is_decided_by_outlook_then_by_wind_or_humidity(criterion):
    root = reference.id3(play_tennis(), features=WEATHER, criterion=criterion).root
    below = [getattr(child, "feature", None) for child in root.branches.values()]
    assert (root.feature, below) == ("Outlook", [None, "Wind", "Humidity"])


def test_one_vs_rest_parts_overcast_days_from_the_rest():
    root = reference.id3(play_tennis(), features=WEATHER, splits="one_vs_rest").root
    assert (root.feature, root.condition) == ("Outlook", Equals("Overcast"))


def test_entropy_is_right_far_past_the_digits_of_a_float():
    assert float(entropy([9, 5])) == pytest.approx(0.940286, abs=1e-6)
    assert abs(entropy([1] * 8) - 3) < 1e-38


def test_xor_is_learnt_though_the_first_split_gains_nothing():
    assert len(ft.leaves(reference.cart(XOR))) == 4


@pytest.mark.parametrize(
    ("cells", "labels", "condition"),
    [
        ([0.1, 0.2], "AB", AtMost(0.15)),
        ([2**53, 2**53 + 1], "AB", AtMost(2**53)),
        ([-math.inf, 0.0, 0.0], "ABB", AtMost(-math.inf)),
        ([7.5, 7.5, None, None], "AABB", Equals(None)),
        ([1.5, None, None, 8, 9], "AAABB", AtMost(4.75, missing=True)),
        ([1, 1, 2], "AAB", AtMost(1.5, missing=True)),
        (range(10, 16), "ABABAB", AtMost(10.5)),
        (["red"] * 2 + ["green"] * 3, "AABBB", Equals("red")),
        (["a", "b", "c", None], "ABBA", OneOf({"a", None})),
    ],
)
def test_the_first_split_follows_the_rules_for_ties_and_missing_values(cells, labels, condition):
    assert reference.cart(labelled(cells, labels)).root.condition == condition


def test_variance_is_exact_far_from_zero():
    tree = reference.regression_tree([(x, 1e9 + x // 2) for x in range(4)])
    assert tree.root.stats == Moments(4, 1e9 + 0.5, 0.25)


def test_max_leaves_makes_the_most_useful_split_first():
    tree = reference.regression_tree(labelled(range(4), [0, 1, 100, 110]), max_leaves=3)
    ends = [path for path, node in ft.walk(tree) if isinstance(node, ft.Leaf)]
    assert ends == [(LEFT,), (RIGHT, LEFT), (RIGHT, RIGHT)]


def test_a_split_with_too_many_branches_to_fit_is_not_made():
    assert ft.depth(reference.id3(labelled("abc", "ABC"), max_leaves=2)) == 0


def test_limits_count_weight():
    rows = labelled([0, 1], "AB")
    depths = [ft.depth(reference.cart(rows, weights=[w, 5], min_leaf=3)) for w in (2, 3)]
    assert depths == [0, 1]


def test_an_ignored_column_is_never_split():
    assert reference.cart(XOR, ignore=["x0"]).root.feature == "x1"


def test_an_option_that_the_reference_lacks_is_refused_and_not_ignored():
    with pytest.raises(ft.WrongTypeError, match="no option 'start'"):
        reference.cart(XOR, start=ft.Leaf("A"))
    with pytest.raises(ft.WrongTypeError, match="no option 'criterion'"):
        reference.c45(XOR, criterion="gini")


def test_an_unknown_criterion_is_refused_and_not_taken_for_entropy():
    with pytest.raises(ft.OptionError, match="criterion is one of"):
        reference.cart(XOR, criterion="Gini")


def test_a_cost_changes_the_answer_and_not_the_counts():
    root = reference.cart(labelled([0, 0, 0], "AAB"), costs={"B": 3}).root
    assert root == ft.Leaf("B", stats=ft.Counts({"A": 2, "B": 1}))


def test_c45_grows_quinlans_tree_for_golf():
    tree = reference.c45(GOLF.rows, features=WEATHER)
    sunny = tree.root.branches["Sunny"]
    assert (tree.root.feature, len(ft.leaves(tree))) == ("Outlook", 5)
    assert (sunny.feature, sunny.condition.threshold) == ("Humidity", 75)


def test_c45_raises_the_heaviest_branch_and_counts_it_again():
    rows = [tuple(row) for row in ("auA", "auA", "auB", "buA", "buB", "buB", "bvB", "bvB")]
    assert reference.c45(rows, confidence=None).root.feature == "x1"
    assert reference.c45(rows).root == reference.id3(rows, ignore=["x1"]).root


@pytest.mark.parametrize("rows", [1, 6, 9])
def test_no_errors_have_the_chance_of_the_confidence_level_at_their_upper_limit(rows):
    assert (1 - upper_limit(0, rows, 0.25) / rows) ** rows == pytest.approx(0.25)


def test_the_upper_limit_is_z_deviations_above_the_errors_and_a_half():
    limit = upper_limit(5, 14, 0.25)
    assert (limit - 5.5) / math.sqrt(limit * (1 - limit / 14)) == pytest.approx(0.67449, abs=1e-5)


def test_the_pruning_path_cuts_the_weakest_link_first():
    tree = reference.regression_tree(labelled(range(4), [0, 2, 10, 14]))
    assert reference.pruning_path(tree) == (
        (0, 4, 0),
        (0.5, 3, 0.5),
        (2, 2, 2.5),
        (30.25, 1, 32.75),
    )
    assert [len(ft.leaves(reference.prune(tree, alpha))) for alpha in (0.49, 0.5)] == [4, 3]


def test_reduced_error_keeps_only_a_split_that_beats_a_leaf():
    tree = reference.cart(labelled([0, 0, 1], "AAB"))
    assert reference.prune_reduced_error(tree, labelled([1], "B")) == tree
    assert ft.depth(reference.prune_reduced_error(tree, labelled([1, 1], "AB"))) == 0


@pytest.mark.parametrize(
    ("criterion", "weights", "answer", "loss"),
    [
        ("absolute_error", [1, 1, 1, 1], 3, 2.25),
        ("absolute_error", [1, 1, 1, 2], 4, 2.6),
        ("absolute_error", [0.1, 0.2, 0.3, 0], 3, 7 / 6),  # 0.1 + 0.2 ties with 0.3.
        (ft.Quantile(0.9), [1, 1, 1, 1], 8, 0.425),
        (ft.Quantile(0.25), [1, 1, 1, 1], 1.5, 0.6875),
        (ft.Quantile(1 - 1e-12), [1, 1, 1, 1], 8, 0),
    ],
)
def test_a_quantile_is_a_target_or_halfway_between_two(criterion, weights, answer, loss):
    root = reference.regression_tree(
        labelled([0] * 4, [1, 2, 4, 8]), criterion=criterion, weights=weights
    ).root
    assert root.prediction == root.stats.quantile == answer
    assert root.stats.loss == pytest.approx(loss, abs=1e-9)


def test_poisson_loss_is_half_the_deviance_and_no_leaf_has_a_rate_of_zero():
    tree = reference.regression_tree(labelled(range(3), [0, 2, 8]), criterion="poisson")
    left, right = ft.leaves(tree)
    assert (left.prediction, right.prediction, tree.target.loss) == (1, 8, "poisson")
    assert left.stats == Moments(2, 1, 1, loss=math.log(2))


def test_pruning_goes_by_the_trees_own_loss():
    tree = reference.regression_tree(labelled([0, 0, 1], [1, 1, 10]), criterion="absolute_error")
    assert reference.pruning_path(tree) == ((0, 2, 0), (3, 1, 3))
    assert reference.prune(tree, 3).root.prediction == 1
    # By squared error, the one large count would save the split.
    held_out = labelled([1, 1, 1], [1, 1, 100])
    assert ft.depth(reference.prune_reduced_error(tree, held_out)) == 0


def test_a_criterion_is_given_the_cost_weighted_count_of_every_class_in_order():
    given = set()

    def noting(counts):
        given.add(tuple(counts))
        return 0.0

    reference.cart(
        labelled([0, 1], "CA"), criterion=noting, classes=["C", "B", "A"], costs={"C": 3}
    )
    assert given == {(1, 0, 3), (1, 0, 0), (0, 0, 3)}


def test_a_cut_that_goes_the_wrong_way_is_not_made_unless_it_parts_the_missing():
    rows = labelled([0, 1, None], [5, 1, 3])
    assert ft.depth(reference.regression_tree(rows[:2], monotonic={"x0": 1})) == 0
    assert ft.depth(reference.regression_tree(rows[:2], monotonic={"x0": -1})) == 1
    tree = reference.regression_tree([*rows[:2], (None, -50)], monotonic={"x0": 1})
    assert (tree.root.condition, ft.depth(tree)) == (Equals(None), 1)


def test_leaves_that_cross_meet_at_their_mean_and_keep_true_stats():
    rows = [(0, "a", 0)] * 5 + [(0, "b", 13), (1, "a", 10), (1, "b", 10)]
    tree = reference.regression_tree(rows, weights=[1] * 6 + [2.5, 2.5], monotonic={"x0": 1})
    found = [(leaf.prediction, leaf.stats.mean) for leaf in ft.leaves(tree)]
    assert found == [(10.5, 13), (0, 0), (10.5, 10)]


def test_a_cut_whose_means_pass_the_midpoint_of_a_cut_above_is_not_made():
    def size(low):
        rows = [(0, 1, 0), (1, 0, low), (1, 1, 20 - low)]
        options = {"weights": [9, 1, 1], "monotonic": {"x0": 1, "x1": 1}}
        return len(ft.leaves(reference.regression_tree(rows, **options)))

    assert [size(5), size(4.9)] == [3, 2]


def test_only_a_leaf_that_is_moved_has_its_own_probabilities():
    rows = [(0, "a", "no")] * 5 + [(0, "b", "yes")] + [(1, "a", "yes")] * 2 + [(1, "a", "no")]
    tree = reference.cart(rows, monotonic={"x0": 1})
    shares = {"no": 0.25, "yes": 0.75}
    assert [leaf.probabilities for leaf in ft.leaves(tree)] == [shares, None, shares]


def test_medians_in_the_wrong_order_are_pooled():
    rows = labelled([0, 0, 0, 1, 1, 1], [2, 2, 2, 1, 1, 99])
    tree = reference.regression_tree(rows, criterion="absolute_error", monotonic={"x0": 1})
    found = [(leaf.prediction, leaf.stats.quantile) for leaf in ft.leaves(tree)]
    assert found == [(1.5, 2), (1.5, 1)]


@pytest.mark.parametrize("monotonic", [None, {"x0": -1}])
@pytest.mark.parametrize("criterion", ["squared_error", "poisson", ft.Quantile(0.75), "gini"])
def test_the_reference_obeys_the_laws(criterion, monotonic):
    recipe = Recipe(criterion, monotonic=monotonic)
    learn = reference.regression_tree if recipe.regression else reference.cart
    check_learner(partial(learn, criterion=criterion, monotonic=monotonic), recipe, examples=10)

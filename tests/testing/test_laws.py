"""Each clause of each law fails when it should."""

from functools import partial, reduce
from operator import add
from types import SimpleNamespace

import attrs
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import strategies as st

import frozentree as ft
from frozentree import AtMost, BinarySplit, Counts, Leaf, MultiwaySplit, Tree, reference
from frozentree._model.tree import derived, trusted_tree
from frozentree.testing import laws
from frozentree.testing._tree_laws import _reachable
from frozentree.testing.laws import Recipe
from frozentree.testing.strategies import Table

STEPS = Table([(0, "A"), (1, "B"), (2, "A"), (3, "B")])
STUMP = Tree(BinarySplit("x0", AtMost(1), Leaf("A"), Leaf("B")), ["x0"])


def broken(law, words):
    return pytest.raises(AssertionError, match=f"(?s)Law {law} is broken.*{words}")


def always(root, features=("x0",)):
    return lambda rows, weights=None: Tree(root, features)


def test_a_leaf_that_predicts_the_median_has_too_great_an_error():
    with broken(1, "error of 9, where 6 is possible"):
        laws.error_is_least(
            always(Leaf(0.0)), Table([(0, 0), (0, 0), (0, 3)]), Recipe("squared_error")
        )


def test_a_tree_with_limits_need_not_fit():
    laws.check_table(partial(reference.cart, max_depth=1), STEPS, Recipe(max_depth=1))
    with broken(1, "error of 1"):
        laws.check_table(partial(reference.cart, max_depth=1), STEPS)


@pytest.mark.parametrize(
    ("recipe", "answer", "words"),
    [
        (Recipe(max_depth=0), 3, "error of 2, where 1 is possible"),
        (Recipe("squared_error", min_leaf=2), 0.0, "error of 9, where 6 is possible"),
        (Recipe("poisson"), 3.0, "error of 6, where 3.29584 is possible"),
    ],
)
def test_a_leaf_that_may_not_be_split_must_still_give_the_best_answer(recipe, answer, words):
    with broken(1, words):
        laws.error_is_least(always(Leaf(answer)), Table([(0, 0), (1, 0), (2, 3)]), recipe)


@pytest.mark.parametrize(
    "limit", [{"max_depth": 1}, {"max_leaves": 2}, {"min_leaf": 1}, {"min_gain": 0.1}]
)
def test_a_learner_may_not_stop_before_a_limit_stops_it(limit):
    with broken(1, "error of 1, but the split .*threshold=0.5.* is allowed, and leaves 0"):
        laws.error_is_least(always(Leaf("A")), Table(STEPS.rows[:2]), Recipe(**limit))


@pytest.mark.parametrize("limit", [{}, {"max_depth": 1}])
def test_a_learner_may_drop_a_split_whose_leaves_agree(limit):
    table = Table([(0, "A"), (1, "A"), (1, "A"), (1, "B")])
    laws.check_table(always(Leaf("A")), table, Recipe(**limit))


@pytest.mark.parametrize(
    "limit", [{"max_depth": 0}, {"max_leaves": 1}, {"min_leaf": 2}, {"min_gain": 0.2}]
)
def test_under_limits_a_learner_may_stop_where_no_allowed_split_gains(limit):
    laws.check_table(always(Leaf("A")), STEPS, Recipe(**limit))


def test_only_a_tree_without_limits_must_fit_equal_targets_to_the_last_bit():
    rounded, table = always(Leaf(0.1 + 0.2)), Table([(0, 0.3), (1, 0.3)])
    laws.error_is_least(rounded, table, Recipe("squared_error", max_depth=1))
    with broken(1, "where 0 is possible"):
        laws.error_is_least(rounded, table, Recipe("squared_error"))


def test_a_mean_that_depends_on_the_order_of_the_rows_is_said_to_be_rounding():
    def added_in_order(rows):
        return Tree(Leaf(reduce(add, (y for _, y in rows)) / len(rows)), ["x0"])

    with broken(3, "the leaf 0.20000000000000004 became the leaf 0.1999.*math.fsum"):
        laws.tree_is_repeatable(added_in_order, Table([(0, 0.1), (0, 0.2), (0, 0.3)]))


@pytest.mark.parametrize(
    ("table", "recipe", "words"),
    [
        (STEPS, Recipe("mse"), "criterion is one of"),
        (STEPS, Recipe(splits="binary"), "splits is one of"),
        (STEPS, "gini", "Expected a Recipe"),
        (STEPS.rows, Recipe(), r"Table\(rows\)"),
    ],
)
def test_a_wrong_recipe_or_table_is_refused_and_blames_no_learner(table, recipe, words):
    with pytest.raises(ft.FrozenTreeError, match=words):
        laws.check_table(reference.cart, table, recipe)


def test_a_tree_must_have_a_feature_for_each_column():
    with broken(2, "but a row has 1"):
        laws.splits_are_best(always(Leaf("A"), ["x0", "y"]), STEPS)


def test_a_split_must_separate_some_rows():
    with broken(2, "separates no rows"):
        laws.splits_are_best(always(BinarySplit("x0", AtMost(9), Leaf("A"), Leaf("B"))), STEPS)


def test_a_later_split_that_ties_with_the_first_is_a_best_one_too():
    laws.splits_are_best(always(BinarySplit("x0", AtMost(2), Leaf("A"), Leaf("B"))), STEPS)
    with broken(2, "threshold=0.5"):
        laws.splits_are_best(always(STUMP.root), STEPS)


def test_gain_is_not_gain_ratio():
    table = Table([("a", "p", 0), ("b", "p", 0), ("c", "q", 1), ("d", "q", 1)])
    with broken(2, "scores 0.5, but the multiway split on 'x1' scores 1"):
        laws.splits_are_best(reference.id3, table, Recipe("gain_ratio", "multiway"))


@pytest.mark.parametrize(("categories", "classes", "exact"), [(10, 3, 1), (26, 2, 1), (11, 3, 0)])
def test_the_best_subset_is_demanded_only_where_it_can_be_found_fast(categories, classes, exact):
    table = Table([(chr(97 + n), n % classes) for n in range(categories)])
    check = partial(
        laws.splits_are_best, partial(reference.cart, splits="one_vs_rest", max_depth=1), table
    )
    if exact:
        with broken(2, "OneOf"):
            check()
    else:
        check()


def test_another_route_must_give_the_same_features():
    renamed = partial(reference.cart, features=["z"], max_depth=0)
    with broken(3, "With renamed.*name='z'"):
        laws.tree_is_repeatable(partial(reference.cart, max_depth=0), STEPS, renamed=renamed)


def test_counting_rows_in_place_of_weight_is_not_repeating_them():
    with broken(4, "With copies"):
        laws.weights_are_repeats(
            lambda rows, weights=None: reference.cart(rows), Table(STEPS.rows, [2, 1, 1, 1])
        )


def test_a_hidden_least_weight_makes_scale_matter():
    with broken(4, "times 0.1"):
        laws.weights_are_repeats(partial(reference.cart, min_leaf=1), Table(STEPS.rows, [1] * 4))


def test_a_cut_at_the_mean_depends_on_more_than_order():
    def at_mean(rows):
        cut = AtMost(sum(x for x, _ in rows) / len(rows))
        return Tree(BinarySplit("x0", cut, Leaf("A"), Leaf("B")), ["x0"])

    with broken(5, "partitions its rows differently"):
        laws.only_order_matters(at_mean, STEPS)


def test_stats_must_be_those_of_the_rows():
    with broken(6, "but its rows give"):
        laws.stats_and_limits_hold(always(Leaf("A", stats=Counts({"A": 2, "B": 3}))), STEPS)


@pytest.mark.parametrize(
    "limit", [{"max_depth": 2}, {"max_leaves": 3}, {"min_leaf": 2}, {"min_gain": 0.2}]
)
def test_a_limit_that_is_passed_is_named(limit):
    laws.stats_and_limits_hold(partial(reference.cart, **limit), STEPS, Recipe(**limit))
    with broken(6, *limit):
        laws.stats_and_limits_hold(reference.cart, STEPS, Recipe(**limit))


def test_a_format_must_keep_the_types_of_cells():
    def tree_on(value):
        return Tree(MultiwaySplit("x0", {value: Leaf("A")}), ["x0"])

    with broken(7, "loads as"):
        laws.saving_loses_nothing(tree_on(1), load=lambda _: tree_on(1.0))


def test_a_format_must_save_the_same_document_twice():
    stamps = iter("12")
    with broken(7, "first as '1', and then as '2'"):
        laws.saving_loses_nothing(STUMP, lambda _: next(stamps), lambda _: STUMP)


def test_a_way_to_predict_is_named_with_the_row_on_which_it_differs():
    def strict(tree, rows):
        return ["A" if x < 1 else "B" for (x,) in rows]

    laws.predictions_agree(STUMP, [(0,), (2,)], strict=strict)
    with broken(8, r"For \(1,\), predict gives 'A' and strict 'B'"):
        laws.predictions_agree(STUMP, [(0,), (1,)], strict=strict)
    with broken(8, "0 answers for 1 rows"):
        laws.predictions_agree(STUMP, [(0,)], silent=lambda tree, rows: [])


def test_a_pruner_may_not_add_a_leaf():
    with broken(9, "regrow takes 2 leaves to 4"):
        laws.pruning_only_shrinks(STUMP, [], regrow=lambda _: reference.cart(STEPS.rows))


def test_simplifying_must_keep_answers_and_finish_in_one_go():
    def shallower(tree):
        return reference.cart(STEPS.rows, max_depth=ft.depth(tree) - 1)

    with broken(9, "changes 'B' to 'A'"):
        laws.pruning_only_shrinks(STUMP, [(2,)], lambda t: attrs.evolve(t, root=Leaf("A")))
    with broken(9, "and from that"):
        laws.pruning_only_shrinks(reference.cart(STEPS.rows), [], shallower)


def test_deleting_from_a_list_of_names_is_changing_an_argument():
    assert laws.arguments_are_unchanged(sorted, ["b", "a"]) == ["a", "b"]
    with broken(10, r"became \['a'\].*\['a', 'b'\]"):
        laws.arguments_are_unchanged(lambda features: features.pop(), features=["a", "b"])


@attrs.frozen
class Slotted:
    held: object


@pytest.mark.parametrize(
    "wrap",
    [
        lambda array: array,
        lambda array: (1, [{"key": array}]),
        lambda array: SimpleNamespace(inner=Slotted(array)),
    ],
    ids=["bare", "in containers", "in objects"],
)
def test_writing_to_an_array_that_a_tree_has_cached_is_changing_an_argument(wrap):
    tree, array = attrs.evolve(STUMP), np.array([np.nan, 1.0])
    derived(tree, lambda _: wrap(array))
    laws.arguments_are_unchanged(ft.predict_many, tree, [(0,)])  # It may cache more.
    with broken(10, r"has cached became array\(\[0., 0.\]\).*nan"):
        laws.arguments_are_unchanged(lambda trees: array.fill(0), trees=[tree])


def test_a_tree_keeps_its_own_arrays_where_law_10_looks():
    tree = attrs.evolve(STUMP)
    ft.predict_many(tree, [(0,)])
    assert any(array.size for array in _reachable(np.ndarray, tree._derived))


def test_a_pair_of_rows_out_of_order_is_shown_though_each_cut_looks_right():
    # The right side is the higher on average, and wherever z is at most 0.
    sides = (BinarySplit("z", AtMost(0), Leaf(a), Leaf(b)) for a, b in [(0.0, 5.0), (9.0, 4.0)])
    tree = Tree(BinarySplit("x", AtMost(1), *sides), ["x", "z"])
    laws.tree_is_monotonic(tree)
    with broken(11, r"As 'x' rises, the answer falls from 5.0 for \{'x': 1.* to 4.0 for \{'x': "):
        laws.tree_is_monotonic(tree, {"x": 1})
    with broken(11, "the answer rises from 0.0 for .* to 9.0 for"):
        laws.tree_is_monotonic(tree, {"x": -1})


def test_a_false_claim_about_probabilities_is_found_though_no_label_changes():
    sides = (Leaf("A", stats=Counts({"A": 3, "B": n})) for n in (2, 1))
    tree = Tree(BinarySplit("x0", AtMost(1), *sides), ["x0"])
    laws.tree_is_monotonic(tree, {"x0": -1})
    claims = (attrs.evolve(tree.features[0], monotonic=1),)
    with broken(11, "falls from 0.4 for .* to 0.25 for"):
        laws.tree_is_monotonic(trusted_tree(tree.root, claims, tree.target))


def test_a_learner_that_forgets_to_clip_its_leaves_is_not_monotonic():
    def unclipped(rows):
        root = reference.regression_tree(rows, monotonic={"x0": 1}).root
        return ft.rewrite(
            Tree(root, ["x0", "x1"]),
            lambda n: Leaf(n.stats.mean, stats=n.stats) if isinstance(n, Leaf) else n,
        )

    table = Table([(0, 0, 0)] * 9 + [(0, 1, 11)] + [(1, 0, 10)] * 9 + [(1, 1, 10)])
    with broken(11, "falls from 11.0"):
        laws.check_table(unclipped, table, Recipe("squared_error", monotonic={"x0": 1}))


@pytest.mark.parametrize(
    ("recipe", "words"),
    [
        (Recipe("squared_error", monotonic={"x0": -1}), "out of order"),
        (Recipe("poisson"), "targets are all 0"),
    ],
)
def test_a_split_that_the_recipe_forbids_is_not_a_best_one(recipe, words):
    with broken(2, words):
        laws.splits_are_best(reference.regression_tree, Table([(0, 0), (1, 5)]), recipe)


def test_each_loss_has_its_own_best_split_answer_and_stats():
    recipe, one_leaf = Recipe("absolute_error"), Table([(0, 0), (0, 0), (0, 3)])
    with broken(1, "error of 4, where 3 is possible"):
        laws.error_is_least(reference.regression_tree, one_leaf, recipe)
    with broken(2, "threshold=2.5"):
        table = Table(list(enumerate([0, 0, 0, 5, 5, 5, 16])))
        laws.splits_are_best(reference.regression_tree, table, recipe)
    with broken(6, "quantile=0.0, loss=1.0"):
        laws.stats_and_limits_hold(reference.regression_tree, one_leaf, recipe)


def test_trees_that_differ_only_in_their_probabilities_do_not_match():
    one, two = (Tree(Leaf("A", probabilities={"A": p, "B": 1 - p}), ["x"]) for p in (0.6, 0.7))
    with pytest.raises(AssertionError, match="The trees differ"):
        laws.trees_match(one, two)


def test_trees_match_through_rounding_but_not_through_a_wrong_mean():
    def grown(target):
        return reference.regression_tree([(0, 0), (1, target)])

    laws.trees_match(grown(0.3), grown(0.1 + 0.2))
    with pytest.raises(AssertionError, match="The trees differ"):
        laws.trees_match(grown(0.3), grown(0.3001))


def test_law_2_lets_many_categories_be_grouped_for_more_gain_at_a_lower_ratio():
    numbers = [4, None, 7, 7, 4, 2, 3, 1, 5, None, 2, 6, 5, 7, 1, None, 5, 4, None, 2]
    rows = list(zip("lmfjikaihidhgedickcb", numbers, "GXLVAAGCFXGBCTVNSWVW", strict=True))
    tree = ft.cart(rows, criterion="gain_ratio", max_depth=1)
    assert tree.root.feature == "x1"
    laws.splits_are_best(lambda _: tree, Table(rows), Recipe("gain_ratio", max_depth=1))


def test_nan_and_numpy_cells_are_read_as_the_learners_read_them():
    rows = np.array([[2, 5, 1], [np.nan, 5, 0], [3, 5, 1], [np.nan, 5, 0]])
    assert Table(rows) == Table([(2, 5, 1), (None, 5, 0), (3, 5, 1), (None, 5, 0)])
    laws.check_table(ft.regression_tree, Table(rows), Recipe("squared_error"))
    laws.trees_match(reference.regression_tree(rows), ft.regression_tree(rows))


@pytest.mark.parametrize("read", [Table, reference.cart])
@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame, list, lambda _: ["ab", "cd"]])
def test_what_is_not_rows_of_cells_is_refused(read, container):
    with pytest.raises(ft.WrongTypeError, match="sequences of cells"):
        read(container([{"ab": 1, "cd": 0}, {"ab": 2, "cd": 1}]))


@pytest.mark.parametrize("criterion", ["squared_error", "poisson"])
def test_a_regression_on_tables_of_labels_is_told_how_to_draw_numbers(criterion):
    with pytest.raises(ft.DataError, match="regression=True"):
        laws.check_learner(ft.regression_tree, Recipe(criterion), st.just(Table([(1, "A")])))

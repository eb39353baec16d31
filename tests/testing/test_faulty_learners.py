"""The laws pass a right learner, and catch each of the faults that listings usually have."""

import re
from functools import partial

import pytest

from frozentree import reference
from frozentree.testing.laws import Recipe, check_learner, check_table
from frozentree.testing.strategies import Table, tables
from tests.testing.textbook import learner

CATEGORIES = tables(types=[str], missing=False, awkward=False, min_values=2, max_values=3)
NUMBERS = tables(types=[float], missing=False)
WEIGHTED = tables(types=[str, float], missing=False, weights=True)
MULTIWAY, ONE_VS_REST = Recipe("gini", "multiway"), Recipe("entropy", "one_vs_rest")


def following(recipe, fault=None):
    return learner(fault, criterion=recipe.criterion, splits=recipe.splits)


@pytest.mark.parametrize("recipe", [MULTIWAY, ONE_VS_REST])
def test_a_right_learner_passes_though_its_thresholds_and_ties_are_its_own(recipe):
    check_learner(following(recipe), recipe, WEIGHTED)


@pytest.mark.parametrize(
    ("fault", "recipe", "drawn", "law"),
    [
        ("Gini of a feature", MULTIWAY, CATEGORIES, "2"),
        ("the smallest gain", ONE_VS_REST, CATEGORIES, "2"),
        ("no best feature is -1", MULTIWAY, CATEGORIES, "2"),
        ("a column used once", ONE_VS_REST, CATEGORIES, "1|2"),
        ("float32", ONE_VS_REST, NUMBERS, "1|2"),
        ("< for <=", ONE_VS_REST, NUMBERS, "1|2"),
        ("ties by row order", MULTIWAY, CATEGORIES, "3"),
        ("stopping at zero gain", MULTIWAY, CATEGORIES, "1"),
        ("changing the input", MULTIWAY, CATEGORIES, "10"),
    ],
)
def test_a_fault_is_found_and_shown_on_a_small_table(fault, recipe, drawn, law):
    with pytest.raises(AssertionError, match=f"Law ({law}) is broken") as failure:
        check_learner(following(recipe, fault), recipe, drawn, examples=1000)
    assert len(re.findall(r"^    \(", str(failure.value), re.M)) <= 6


@pytest.mark.parametrize("drawn", [None, CATEGORIES], ids=["default tables", "given tables"])
def test_a_learner_that_takes_weights_and_ignores_them_fails(drawn):
    with pytest.raises(AssertionError, match=r"(?s)Law [1246] is broken.*weights = "):
        check_learner(lambda rows, weights=None: reference.cart(rows), tables=drawn)


def test_a_learner_that_takes_no_weights_is_given_none():
    check_learner(lambda rows: reference.cart(rows), tables=CATEGORIES, examples=10)


def test_a_learner_that_cannot_take_a_drawn_cell_is_told_how_to_draw_others():
    with pytest.raises(TypeError) as failure:
        check_learner(lambda rows: reference.cart(sorted(rows)))
    assert re.search(r"(?s)rows = .*None.*missing=False", failure.value.__notes__[0])


def test_the_default_tables_have_every_column_that_a_monotonic_recipe_names():
    recipe = Recipe("squared_error", monotonic={"x3": 1})
    learn = partial(reference.regression_tree, monotonic=recipe.monotonic)
    check_learner(learn, recipe, examples=5)
    with pytest.raises(AssertionError, match="Law 2 is broken"):
        check_learner(reference.regression_tree, recipe)


def test_a_failure_gives_the_law_the_node_the_better_split_and_the_table():
    table = Table([("a", "c", 0), ("a", "d", 0), ("b", "d", 1)])
    with pytest.raises(AssertionError) as failure:
        check_table(learner("the smallest gain"), table, Recipe("gini", "one_vs_rest"))
    assert str(failure.value).splitlines() == [
        "Law 2 is broken: every split is a best one.",
        "At (), the split 'x1' Equals(value='c') scores 0.111111111111, "
        "but the split 'x0' Equals(value='b') scores 0.444444444444.",
        "rows = [",
        "    ('a', 'c', 0),",
        "    ('a', 'd', 0),",
        "    ('b', 'd', 1),",
        "]",
    ]
